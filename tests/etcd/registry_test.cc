#include "etcd/registry.h"

#include <future>

#include "base/logging.h"
#include "etcd/mirror.h"
#include "servers.h"
#include "support/results.h"

namespace escrow::testing {
namespace {

using cluster::Epoch;
using cluster::Listings;
using cluster::ShardState;
using etcd::Options;
using ::testing::HasSubstr;
using ::testing::Not;
using Node = std::unique_ptr<cluster::Registry>;

std::mutex said_mutex;
std::vector<std::string> said;

std::ptrdiff_t times_said(std::string_view words) {
  const std::lock_guard lock(said_mutex);
  return std::ranges::count_if(said, [&](const std::string& line) { return line.find(words) != std::string::npos; });
}

// Nothing listens at a node's address, and the registry never dials it.
Options settings(std::vector<std::string> endpoints, const std::string& node = "a", std::uint16_t port = 0) {
  const auto address = Endpoint::parse("127.0.0.1", port != 0 ? port : static_cast<std::uint16_t>(10'000 + node[0]));
  return {.endpoints = std::move(endpoints),
          .cluster_name = "shop",
          .broker_name = "orders",
          .node = node,
          .info = {.address = *address, .shard_step = 100},
          .shards = 2};
}

// What a call says once a busy machine no longer gets in its way.
template <class Call>
auto patiently(const Call& call) {
  std::optional<decltype(call())> result;
  eventually([&] { return result.emplace(call()) || result->error().fault != Fault::kUnavailable; });
  return std::move(*result);
}

Result<Node> try_enter(const Options& options) {
  return patiently([&] { return etcd::join(options); });
}
Node enter(const Options& options) { return must(try_enter(options)); }
Node enter(const Etcd& etcd, const std::string& node) { return enter(settings({etcd.url()}, node)); }

Status transfer(const Node& node, std::size_t shard, const std::string& to) {
  return patiently([&] { return node->request_transfer(shard, to); });
}
Status drain(const Node& node, const std::string& name, bool draining = true) {
  return patiently([&] { return node->set_draining(name, draining); });
}
Status forget(const Node& node, const std::string& name) {
  return patiently([&] { return node->remove_node(name); });
}
Status grow(const Node& node, std::size_t count) {
  return patiently([&] { return node->grow(count); });
}

// The first of `nodes` leads. The ids need all 64 bits.
ShardState led_by(std::uint64_t epoch, const std::string& nodes) {
  ShardState state{Epoch(epoch)};
  for (const char name : nodes) {
    state.nodes.emplace_back(1, name);
    state.in_sync.push_back({state.nodes.back(), cluster::ReplicaId(UINT64_MAX - static_cast<unsigned char>(name))});
  }
  state.leader = state.in_sync.front();
  std::ranges::sort(state.nodes);
  std::ranges::sort(state.in_sync);
  return state;
}

cluster::Shard shard_of(const Node& node, std::size_t shard = 0) { return node->view()->shards.at(shard); }

void install(const Node& node, const ShardState& state, std::size_t shard = 0) {
  eventually([&] { return shard_of(node, shard).state == state; },
             [&] {
               if (const auto now = shard_of(node, shard); now.state != state) node->propose(shard, now.version, state);
             });
}

std::shared_ptr<Listings> topics(int count, const std::string& stem = "topic") {
  auto listings = std::make_shared<Listings>();
  for (int i = 0; i < count; ++i) (*listings)[stem + std::to_string(i)] = {4, 8, i % 2 == 0, i % 3 == 0, i % 5 == 0};
  return listings;
}

// Only the watch brings topics, so this shows that the reader's works.
void pass_topics(const Node& leader, const Node& reader, const std::shared_ptr<Listings>& listings) {
  leader->publish(0, shard_of(leader).state.epoch, listings);
  eventually([&] { return *reader->view()->topics[0] == *listings; });
}

void await_trouble(const Node& node, const std::string& words, int line = __builtin_LINE()) {
  eventually([&] { return node->view()->trouble.find(words) != std::string::npos; }, [] {}, line);
}
void await_health(const Node& node) {
  eventually([&] { return node->view()->trouble.empty(); });
}
bool is_alive(const Node& node, const std::string& name) {
  const auto view = node->view();
  return view->node(name) != nullptr && view->node(name)->alive;
}

// ---- Joining ----

TEST(Joining, FoundsTheClusterOnceAndRegistersEachNode) {
  const Etcd etcd;
  Options first = settings({" " + etcd.url().substr(7) + "/"});
  first.info = {*Endpoint::parse("::1", 10912), 100, 9880, true, 3, 2, "1.2.3"};
  EXPECT_FALSE(must(etcd::find_cluster(first)));
  EXPECT_EQ(etcd.revision(), "1");

  auto racing = std::async(std::launch::async, [&] { return enter(etcd, "b"); });
  Node a = enter(first);
  const Node b = racing.get();
  EXPECT_TRUE(a->view()->cluster);
  EXPECT_EQ(a->view()->cluster, b->view()->cluster);
  EXPECT_EQ(must(etcd::find_cluster(first)), a->view()->cluster);
  EXPECT_EQ(etcd.about("/escrow/shop/cluster", "version"), "1");
  EXPECT_FALSE(shard_of(a, 1).version);
  EXPECT_TRUE(a->view()->topics.at(1)->empty());

  eventually([&] { return is_alive(b, "a"); });
  a.reset();
  eventually([&] { return !is_alive(b, "a"); });
  const cluster::NodeInfo info = *b->view()->node("a");
  EXPECT_EQ(info.address, first.info.address);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {}", info.shard_step, info.http_port, info.https, info.replicas,
                        info.min_in_sync, info.release),
            "100 9880 true 3 2 1.2.3");

  first.cluster_name = "shop2";
  EXPECT_EQ(enter(first)->view()->nodes.size(), 1);
}

TEST(Joining, RaisesTheShardsAndRefusesAnotherBrokerName) {
  const Etcd etcd;
  Options options = settings({etcd.url()});
  for (const auto& [asked, got] : {std::pair(2U, 2U), {5, 5}, {1, 5}}) {
    options.shards = asked;
    EXPECT_EQ(enter(options)->view()->shards.size(), got);
  }
  options.node = "b";
  options.shards = 6;
  options.broker_name = "bills";
  EXPECT_THAT(try_enter(options), Fails(Fault::kConflict, "has the brokerName 'orders', but this node has 'bills'"));
  EXPECT_THAT(etcd.get("/escrow/shop/cluster"), HasSubstr(R"("shards":5)"));
  EXPECT_EQ(etcd.get("/escrow/shop/nodes/b"), "");
}

TEST(Joining, RefusesTheNameOfALivingNodeAndChangesNothing) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  Options twin = settings({etcd.url()}, "a", 20'000);
  twin.shards = 3;
  const std::string before = etcd.revision();
  EXPECT_THAT(try_enter(twin), Fails(Fault::kConflict, "a node named 'a' is running at 127.0.0.1:10097"));
  EXPECT_EQ(etcd.revision(), before);
}

TEST(Joining, TakesOverItsOwnAddressThoughTheLeaseLives) {
  const Etcd etcd;
  Node earlier = enter(etcd, "a");
  const Node later = enter(etcd, "a");
  await_trouble(earlier, "has taken over the name 'a'");
  const std::string lease = etcd.about("/escrow/shop/alive/a", "lease");
  earlier.reset();
  EXPECT_NE(lease, "");
  EXPECT_EQ(etcd.about("/escrow/shop/alive/a", "lease"), lease);
}

TEST(Joining, WaitsForASilentNodeWhichNeverTakesTheNameBack) {
  const Etcd etcd;
  Relay relay(etcd.port());
  Node old = enter(settings({relay.url()}));
  relay.cut();
  await_trouble(old, "gives no answer");
  // A renewal that was under way may be seen once.
  Result<Node> successor = try_enter(settings({etcd.url()}, "a", 20'000));
  if (!successor) successor = try_enter(settings({etcd.url()}, "a", 20'000));
  must(std::move(successor)).reset();
  eventually([&] { return etcd.about("/escrow/shop/alive/a", "lease").empty(); });

  const std::string before = etcd.revision();
  relay.mend();
  await_trouble(old, "the node at 127.0.0.1:20000 has taken over the name 'a'");
  EXPECT_THAT(old->grow(3), Fails(Fault::kUnavailable, "taken over"));
  old.reset();
  EXPECT_EQ(etcd.revision(), before);
}

TEST(Joining, ALapsedLeaseIsReplacedAndAStopRevokesIt) {
  const Etcd etcd;
  Node a = enter(etcd, "a");
  const std::string first = etcd.about("/escrow/shop/alive/a", "lease");
  etcd.call("lease/revoke", R"({"ID":")" + first + R"("})");
  std::string second;
  eventually([&] { return !(second = etcd.about("/escrow/shop/alive/a", "lease")).empty(); });
  EXPECT_NE(second, first);
  // A node that happens to be in trouble as it stops leaves its lease to lapse.
  eventually([&] {
    if (!a) a = enter(etcd, "a");
    a.reset();
    return etcd.about("/escrow/shop/alive/a", "lease").empty();
  });
}

// ---- Bad settings ----

TEST(Settings, EndpointsMayBeTypedInManyWays) {
  const auto read = [](const std::string& typed, const std::string& ca_file = "") {
    const auto urls = etcd::parse_endpoints({.endpoints = {typed, " "}, .ca_file = ca_file});
    return urls ? urls->at(0).text() : urls.error().message;
  };
  EXPECT_EQ(read("localhost"), "http://localhost:2379");
  EXPECT_EQ(read(" HTTPS://localhost:12379// "), "https://localhost:12379");
  EXPECT_EQ(read("[::1]"), "http://[::1]:2379");
  EXPECT_EQ(read("[::1]:1/", "ca.pem"), "https://[::1]:1");
  for (const char* bad : {"unix://localhost:1", "http://", ":2379", "localhost:", "localhost:0", "localhost:65536",
                          "localhost:1/v3", "::1", "[localhost]:1", "local host", "localhost:1;localhost:2"}) {
    EXPECT_EQ(read(bad), fmt::format("'{}' in etcdEndpoints is not like http://HOST:PORT", bad));
  }
  EXPECT_EQ(read("http://me:secret@localhost"), "etcdEndpoints must name no user; set etcdUser and etcdPassword");
  EXPECT_THAT(read("http://localhost", "ca.pem"), HasSubstr("must be https://"));
  EXPECT_EQ(read(""), "etcdEndpoints names no member of etcd");
}

TEST(Settings, ThoseThatMakeNoSenseAreNamed) {
  const auto with = [](const std::function<void(Options&)>& change) {
    Options options = settings({url_of(next_port()).substr(7)});
    change(options);
    return etcd::join(options);
  };
  EXPECT_THAT(with([](Options& o) { o.cluster_name = "a/b"; }), Fails(Fault::kInvalid, "brokerClusterName"));
  EXPECT_THAT(with([](Options& o) { o.shards = 65; }), Fails(Fault::kInvalid, "from 1 to 64 shards"));
  EXPECT_THAT(with([](Options& o) { o.user = "me"; }), Fails(Fault::kInvalid, "etcdUser and etcdPassword"));
  EXPECT_THAT(with([](Options& o) { o.key_file = "k"; }), Fails(Fault::kInvalid, "etcdCertFile and etcdKeyFile"));
  EXPECT_THAT(with([](Options& o) { o.ca_file = "/none.pem"; }), Fails(Fault::kInvalid, "/none.pem: No such file"));
}

TEST(Settings, AnUnreachableEtcdIsNamed) {
  const std::string one = url_of(next_port());
  const std::string two = url_of(next_port());
  EXPECT_THAT(etcd::join(settings({one, two})),
              Fails(Fault::kUnavailable,
                    "cannot reach etcd: " + one + " accepts no connection; " + two + " accepts no connection"));
}

TEST(Settings, AServerThatIsNotEtcdIsNamed) {
  httplib::Server server;
  std::atomic<std::size_t> turn = 0;
  const std::vector<std::pair<int, std::string>> answers{
      {404, "<html>"}, {200, "{}"}, {200, "[1]"}, {200, ""}, {500, R"({"code":"x","error":{}})"}};
  server.Post(".*", [&](const httplib::Request&, httplib::Response& response) {
    std::tie(response.status, response.body) = answers[turn];
  });
  const int port = next_port();
  ASSERT_TRUE(server.bind_to_port(own_host(), port));
  const std::jthread serving([&] { server.listen_after_bind(); });
  for (std::size_t i = 0; i < answers.size(); turn = ++i % answers.size()) {
    EXPECT_THAT(try_enter(settings({url_of(port)})), Fails(Fault::kInvalid, "not as the JSON gateway of etcd"));
  }
  server.stop();
}

// ---- Shards and topics ----

TEST(Proposals, OneOfEachRaceWinsAndAllAgree) {
  const Etcd etcd;
  std::vector<Node> nodes;
  for (const char* name : {"a", "b", "c"}) nodes.push_back(enter(etcd, name));
  std::atomic<bool> went_back = false;
  std::atomic<std::uint64_t> newest = 0;
  const auto subscription = nodes[0]->subscribe([&] {
    const std::uint64_t version = shard_of(nodes[0]).version.value;
    if (newest.exchange(version) > version) went_back = true;
  });
  for (std::uint64_t epoch = 1; epoch <= 20; ++epoch) {
    const std::array versions{shard_of(nodes[0], 0).version, shard_of(nodes[0], 1).version};
    const auto all_know = [&] {
      return std::ranges::all_of(nodes, [&](const Node& node) {
        return shard_of(node, 0).state.epoch == Epoch(epoch) && shard_of(node, 1).state.epoch == Epoch(epoch);
      });
    };
    eventually(all_know, [&] {
      for (std::size_t i = 0; i < 6; ++i) {
        nodes[i % 3]->propose(i % 2, versions[i % 2], led_by(epoch, std::string(1, "abc"[i % 3])));
      }
    });
    for (std::size_t i = 0; i < 6; ++i) ASSERT_EQ(shard_of(nodes[i % 3], i % 2).state, shard_of(nodes[0], i % 2).state);
  }
  EXPECT_EQ(etcd.about("/escrow/shop/shards/0", "version"), "20");
  EXPECT_EQ(etcd.about("/escrow/shop/shards/1", "version"), "20");
  EXPECT_EQ(etcd.about("/escrow/shop/shards/0", "mod_revision"), std::to_string(shard_of(nodes[0]).version.value));
  eventually([&] { return newest == shard_of(nodes[0]).version.value; });
  EXPECT_FALSE(went_back);
}

TEST(Proposals, AllShardsFitInOneTransaction) {
  const Etcd etcd;
  Relay relay(etcd.port());
  Options options = settings({relay.url()});
  options.shards = cluster::kMaxShards;
  const Node a = enter(options);
  const auto propose_all = [&] {
    for (std::size_t shard = 0; shard < options.shards; ++shard) a->propose(shard, {}, led_by(1, "abc"));
  };
  // They pile up behind a request that hangs.
  relay.forget_connections();
  eventually([&] { return std::ranges::count(a->view()->shards, cluster::Version(), &cluster::Shard::version) == 0; },
             propose_all);
  EXPECT_EQ(times_said("too many operations"), 0);
}

TEST(Proposals, OneWhoseAnswerIsLostTakesEffectOnce) {
  const Etcd etcd;
  Relay relay(etcd.port());
  const Node a = enter(settings({relay.url(), relay.url()}));
  relay.lose_an_answer();
  install(a, led_by(1, "ab"));
  install(a, led_by(2, "ba"));
  EXPECT_TRUE(relay.has_lost_it());
  EXPECT_EQ(etcd.about("/escrow/shop/shards/0", "version"), "2");

  relay.lose_an_answer();
  EXPECT_THAT(grow(a, 3), Succeeds());
  EXPECT_TRUE(relay.has_lost_it());
  EXPECT_EQ(etcd.about("/escrow/shop/cluster", "version"), "2");
}

TEST(Proposals, ThoseSentToAPausedEtcdCannotBothWin) {
  Etcd etcd;
  const Node a = enter(etcd, "a");
  Node b = enter(etcd, "b");
  etcd.pause();
  a->propose(0, {}, led_by(1, "a"));
  b->propose(0, {}, led_by(1, "b"));
  await_trouble(a, "gives no answer");
  await_trouble(b, "gives no answer");
  EXPECT_THAT(a->grow(3), Fails(Fault::kUnavailable, "cannot reach etcd"));
  b.reset();  // Its watch would wait for an hour.
  etcd.resume();
  eventually([&] { return static_cast<bool>(shard_of(a).version); }, [&] { a->propose(0, {}, led_by(1, "c")); });
  await_health(a);
  EXPECT_EQ(etcd.about("/escrow/shop/shards/0", "version"), "1");
  EXPECT_EQ(etcd.get("/escrow/shop/shards/0"), etcd::encode(shard_of(a).state));
}

TEST(Topics, AreWrittenAsDifferencesAndOnlyInTheirEpoch) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  install(a, led_by(1, "ab"));
  const auto many = topics(2100);  // More than a page, and many transactions.
  pass_topics(a, a, many);
  const Node b = enter(etcd, "b");
  EXPECT_TRUE(*b->view()->topics[0] == *many);

  pass_topics(a, b, topics(2101));  // After which no repeat of the first writes is under way.
  const std::string written = etcd.about("/escrow/shop/topics/0/topic7", "mod_revision");
  const auto changed = std::make_shared<Listings>(*many);
  changed->erase("topic1");
  (*changed)["topic2"].read_queues = 1;
  (*changed)["%RETRY%a/b|c"] = {1, 1};
  pass_topics(a, b, changed);
  EXPECT_EQ(etcd.about("/escrow/shop/topics/0/topic7", "mod_revision"), written);

  etcd.put("/escrow/shop/topics/0/topic7", "spoilt");
  eventually([&] { return etcd.get("/escrow/shop/topics/0/topic7") != "spoilt"; });

  install(b, led_by(2, "ba"));
  a->publish(0, Epoch(1), topics(1, "late"));
  pass_topics(b, a, topics(3));
  EXPECT_EQ(etcd.get("/escrow/shop/topics/0/late0"), "");
}

TEST(Topics, WaitForASecondShard) {
  const Etcd etcd;
  Options options = settings({etcd.url()});
  options.shards = 1;
  const Node a = enter(options);
  a->publish(0, Epoch(1), topics(3));
  install(a, led_by(1, "a"));
  a->publish(0, Epoch(1), topics(3));
  must(grow(a, 2));
  eventually([&] { return *a->view()->topics[0] == *topics(3); });
  EXPECT_GT(std::stoi(etcd.about("/escrow/shop/topics/0/topic0", "create_revision")),
            std::stoi(etcd.about("/escrow/shop/cluster", "mod_revision")));
}

// ---- Operators ----

TEST(Operators, ATransferLapsesWithItsEpochOrItsLease) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  for (const char* name : {"b", "c", "d"}) enter(etcd, name);
  install(a, led_by(1, "abd"));
  must(drain(a, "d"));
  EXPECT_THAT(transfer(a, 2, "b"), Fails(Fault::kNotFound, "no shard 2"));
  EXPECT_THAT(transfer(a, 0, "x"), Fails(Fault::kNotFound, "no node 'x'"));
  EXPECT_THAT(transfer(a, 0, "a"), Fails(Fault::kConflict, "already leads"));
  EXPECT_THAT(transfer(a, 0, "c"), Fails(Fault::kConflict, "not in sync"));
  EXPECT_THAT(transfer(a, 1, "b"), Fails(Fault::kConflict, "not in sync"));
  EXPECT_THAT(transfer(a, 0, "d"), Fails(Fault::kConflict, "draining"));

  must(transfer(a, 0, "b"));
  EXPECT_EQ(shard_of(a).transfer_to, "b");
  install(a, led_by(2, "ba"));
  EXPECT_EQ(shard_of(a).transfer_to, "");
  must(transfer(a, 0, "a"));
  EXPECT_EQ(shard_of(a).transfer_to, "a");
  eventually([&] { return shard_of(a).transfer_to.empty(); });
}

TEST(Operators, DrainAndRemoveNodes) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  Node b = enter(etcd, "b");
  install(a, led_by(1, "ab"), 1);
  EXPECT_THAT(drain(a, "x"), Fails(Fault::kNotFound, "no node 'x'"));
  EXPECT_THAT(forget(a, "x"), Fails(Fault::kNotFound, "no node 'x'"));
  EXPECT_THAT(forget(a, "b"), Fails(Fault::kConflict, "is running"));
  b.reset();
  eventually([&] { return !is_alive(a, "b"); });
  for (const bool draining : {true, true, false, true}) {
    must(drain(a, "b", draining));
    EXPECT_EQ(a->view()->node("b")->draining, draining);
  }
  EXPECT_THAT(forget(a, "b"), Fails(Fault::kConflict, "shard 1 is still placed on node 'b'"));
  install(a, led_by(1, "a"), 1);
  std::ignore = forget(a, "b");  // A second try, after a time-out, would not find it.
  EXPECT_EQ(a->view()->node("b"), nullptr);
  EXPECT_FALSE(enter(etcd, "b")->view()->node("b")->draining);
}

TEST(Operators, GrowTheCluster) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  const Node b = enter(settings({etcd.url()}, "b", 65'000));
  EXPECT_THAT(grow(a, 1), Fails(Fault::kConflict, "cannot fall"));
  EXPECT_THAT(grow(a, 65), Fails(Fault::kInvalid, "from 1 to 64"));
  EXPECT_THAT(grow(a, 7), Fails(Fault::kConflict, "the ports of node 'b'"));
  EXPECT_THAT(grow(a, 2), Succeeds());
  EXPECT_THAT(grow(a, 6), Succeeds());
  EXPECT_EQ(a->view()->topics.size(), 6);
  eventually([&] { return b->view()->shards.size() == 6; });
  install(b, led_by(1, "b"), 5);
}

// ---- Failures of etcd ----

TEST(Failures, AHungOrDeadMemberIsLeft) {
  Etcd etcd(3);
  const Node a = enter(settings({etcd.url(0), etcd.url(1), etcd.url(2)}));
  std::uint64_t epoch = 0;
  const auto works = [&] {
    install(a, led_by(++epoch, "a"));
    pass_topics(a, a, topics(static_cast<int>(epoch)));
  };
  works();
  etcd.pause(0);
  works();
  etcd.resume(0);
  etcd.kill(1);
  works();
  etcd.kill(2);
  await_trouble(a, "no leader");
  etcd.start(1);
  works();
  eventually([&] { return is_alive(a, "a"); });
}

TEST(Failures, AWatchThatStallsAloneIsReplaced) {
  const Etcd etcd;
  Relay relay(etcd.port());
  const Node a = enter(etcd, "a");
  const Node b = enter(settings({relay.url()}, "b"));
  install(a, led_by(1, "a"));
  pass_topics(a, b, topics(1));
  pass_topics(a, b, topics(2));
  relay.forget_connections();
  install(a, led_by(2, "a"));
  pass_topics(a, b, topics(3));
}

TEST(Failures, ARestartAndACompactionLoseNothing) {
  Etcd etcd;
  Relay relay(etcd.port());
  const Node a = enter(etcd, "a");
  const Node b = enter(settings({relay.url()}, "b"));
  install(a, led_by(1, "a"));
  pass_topics(a, b, topics(5));
  relay.cut();
  etcd.kill();
  await_trouble(a, "accepts no connection");
  EXPECT_EQ(shard_of(a).state, led_by(1, "a"));
  etcd.start();
  install(a, led_by(2, "a"));
  pass_topics(a, a, topics(2, "other"));
  etcd.call("kv/compaction", R"({"physical":true,"revision":")" + etcd.revision() + R"("})");
  relay.mend();
  eventually([&] { return *b->view()->topics[0] == *topics(2, "other") && shard_of(b).state == led_by(2, "a"); });
  await_health(b);

  // etcd keeps the stream of a cancelled watch open, so the client has to end it.
  etcd::Members members(settings({}), must(etcd::parse_endpoints(settings({etcd.url()}))));
  etcd::Gateway gateway(members);
  etcd::watch_range(gateway, 0, etcd::Layout("shop").all(), 1, [](const auto&) {
    ADD_FAILURE() << "events from before the compaction";
    return false;
  });
}

TEST(Failures, NothingIsWrittenIntoAWipedEtcd) {
  Etcd etcd;
  const Node a = enter(etcd, "a");
  install(a, led_by(1, "a"));
  const auto before = a->view();
  const auto said_before = times_said("as if it had been wiped");
  etcd.kill();
  std::filesystem::rename(etcd.data(), etcd.data() + ".kept");
  etcd.start();
  const auto meddle = [&] {
    a->propose(1, {}, led_by(1, "a"));
    a->publish(0, Epoch(1), topics(1));
  };
  eventually([&] { return a->view()->trouble.find("etcd holds no cluster") != std::string::npos; }, meddle);
  EXPECT_EQ(etcd.revision(), "1");

  Node stranger = enter(etcd, "b");
  eventually([&] { return a->view()->trouble.find("another cluster") != std::string::npos; }, meddle);
  EXPECT_THAT(a->grow(3), Fails(Fault::kUnavailable, "another cluster"));
  EXPECT_EQ(etcd.get("/escrow/shop/shards/1") + etcd.get("/escrow/shop/nodes/a"), "");
  EXPECT_EQ(a->view()->cluster, before->cluster);
  EXPECT_EQ(shard_of(a).version, before->shards[0].version);
  EXPECT_EQ(times_said("as if it had been wiped"), said_before + 1);

  stranger.reset();
  etcd.kill();
  std::filesystem::remove_all(etcd.data());
  std::filesystem::rename(etcd.data() + ".kept", etcd.data());
  etcd.start();
  install(a, led_by(2, "a"));
  await_health(a);
}

TEST(Failures, AnEarlierStateIsNeverShown) {
  Etcd etcd;
  const Node a = enter(etcd, "a");
  install(a, led_by(1, "ab"));
  etcd.kill();
  std::filesystem::copy(etcd.data(), etcd.data() + ".old", std::filesystem::copy_options::recursive);
  etcd.start();
  install(a, led_by(2, "a"));
  etcd.kill();
  std::filesystem::remove_all(etcd.data());
  std::filesystem::rename(etcd.data() + ".old", etcd.data());
  etcd.start();
  await_trouble(a, "an earlier state of this cluster");
  install(enter(etcd, "b"), led_by(3, "b"));
  EXPECT_THAT(a->grow(3), Fails(Fault::kUnavailable, "an earlier state"));
  EXPECT_EQ(shard_of(a).state, led_by(2, "a"));
}

TEST(Failures, KeysChangedByHandAreNamed) {
  const Etcd etcd;
  const Node a = enter(etcd, "a");
  install(a, led_by(1, "a"));
  etcd.put("/escrow/shop/from-a-later-release", "?");
  etcd.put("/escrow/shop/shards/0", R"({"epoch":-1})");
  await_trouble(a, "the value of /escrow/shop/shards/0 in etcd");
  EXPECT_THAT(try_enter(settings({etcd.url()}, "b")), Fails(Fault::kCorrupt, "/escrow/shop/shards/0"));
  etcd.put("/escrow/shop/shards/0", etcd::encode(led_by(1, "a")));
  await_health(a);

  etcd.call("kv/deleterange", R"({"key":")" + absl::Base64Escape("/escrow/shop/cluster") + R"("})");
  await_trouble(a, "etcd holds no cluster");
  EXPECT_THAT(try_enter(settings({etcd.url()}, "b")), Fails(Fault::kCorrupt, "but not /escrow/shop/cluster"));
}

TEST(Mirror, OnlyMovesForwardAndKeepsAnUnchangedView) {
  const etcd::Layout layout("shop");
  const auto at = [&](etcd::Revision revision) {
    return etcd::Entries{
        {layout.charter(), {etcd::encode(etcd::Charter{cluster::ClusterId(7), "orders", 1}), 2}},
        {layout.shard(0), {etcd::encode(led_by(static_cast<std::uint64_t>(revision), "a")), revision}}};
  };
  const auto event = [&](etcd::Revision revision) {
    return etcd::Event{layout.shard(0), at(revision)[layout.shard(0)]};
  };
  int changes = 0;
  etcd::Mirror mirror(layout, must(layout.decode(3, at(3))), [&] { ++changes; });
  must(mirror.take_state(3, 6, at(6)));
  const auto view = mirror.view();
  changes = 0;
  must(mirror.take_state(3, 5, at(5)));  // Overtaken by the answer above.
  must(mirror.take_events({event(4), event(5)}));
  must(mirror.take_state(6, 7, at(6)));  // Somebody else uses this etcd too.
  EXPECT_EQ(mirror.view(), view);
  EXPECT_EQ(changes, 0);
  must(mirror.take_events({event(6), event(8)}));
  EXPECT_EQ(mirror.view()->shards[0].version, cluster::Version(8));
  EXPECT_EQ(changes, 1);
  // A restore that raises etcd's revision.
  EXPECT_THAT(mirror.take_state(8, 1000, at(6)), Fails(Fault::kConflict, "an earlier state"));
}

// ---- TLS and users ----

void openssl(const TempFolder& folder, const std::string& words) {
  ESCROW_CHECK(std::system(fmt::format("cd '{}' && openssl {} 2>/dev/null", folder.path(), words).c_str()) == 0);
}

// The user `escrow` gets only the rights that docs/etcd.md asks for.
void turn_on_authentication(const Etcd& etcd) {
  for (const char* name : {"root", "escrow"}) {
    etcd.call("auth/user/add", fmt::format(R"({{"name":"{}","password":"sesame"}})", name));
    etcd.call("auth/role/add", fmt::format(R"({{"name":"{}"}})", name));
    etcd.call("auth/user/grant", fmt::format(R"({{"user":"{0}","role":"{0}"}})", name));
  }
  etcd.call("auth/role/grant",
            fmt::format(R"({{"name":"escrow","perm":{{"permType":"READWRITE","key":"{}","range_end":"{}"}}}})",
                        absl::Base64Escape("/escrow/shop/"), absl::Base64Escape("/escrow/shop0")));
  etcd.call("auth/enable", "{}");
}

Options as_user(Options options, const std::string& password = "sesame") {
  options.user = "escrow";
  options.password = password;
  return options;
}

TEST(Security, BothSidesShowCertificates) {
  const TempFolder folder;
  const auto certify = [&](const std::string& name, const std::string& more) {
    openssl(folder,
            fmt::format("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {0}.key -out {0}.pem {1}",
                        name, more));
  };
  const std::string issued = " -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
  certify("ca", "-subj /CN=authority");
  certify("stranger", "-subj /O=stranger");
  certify("server", "-subj /O=etcd -addext subjectAltName=IP:" + own_host() + issued);
  certify("client", "-subj /O=escrow" + issued);
  certify("named", "-subj /CN=" + own_host() + " -addext subjectAltName=DNS:elsewhere.invalid" + issued);
  const Etcd etcd(1,
                  {"--client-cert-auth", "--trusted-ca-file=" + folder.path_of("ca.pem"), "--bcrypt-cost=4",
                   "--cert-file=" + folder.path_of("server.pem"), "--key-file=" + folder.path_of("server.key")},
                  folder.path());
  const auto with = [&](const std::string& ca, const std::string& certificate, const std::string& key) {
    Options options = settings({etcd.url().substr(8)});
    options.ca_file = folder.path_of(ca + ".pem");
    if (certificate.empty()) return options;
    options.certificate_file = folder.path_of(certificate + ".pem");
    options.key_file = folder.path_of(key + ".key");
    return options;
  };
  const Node a = enter(with("ca", "client", "client"));
  install(a, led_by(1, "a"));
  pass_topics(a, a, topics(3));
  EXPECT_THAT(try_enter(with("stranger", "client", "client")), Fails(Fault::kForbidden, "is not trusted"));
  EXPECT_THAT(try_enter(with("ca", "", "")), Fails(Fault::kForbidden, "check etcdCertFile"));
  EXPECT_THAT(try_enter(with("ca", "stranger", "stranger")), Fails(Fault::kForbidden, "check etcdCertFile"));
  EXPECT_THAT(try_enter(with("ca", "client", "stranger")), Fails(Fault::kInvalid, "cannot use etcdKeyFile"));

  httplib::SSLServer impostor(folder.path_of("named.pem").c_str(), folder.path_of("named.key").c_str());
  const int port = next_port();
  ASSERT_TRUE(impostor.bind_to_port(own_host(), port));
  const std::jthread serving([&] { impostor.listen_after_bind(); });
  Options misled = with("ca", "", "");
  misled.endpoints = {url_of(port, "https")};
  EXPECT_THAT(try_enter(misled), Fails(Fault::kForbidden, "IP address mismatch"));
  impostor.stop();

  turn_on_authentication(etcd);
  EXPECT_THAT(try_enter(as_user(with("ca", "named", "named"))), Fails(Fault::kForbidden, "common name"));
  EXPECT_THAT(try_enter(as_user(with("ca", "client", "client"))), Succeeds());
}

TEST(Security, TheWrongSchemeIsNamed) {
  const Etcd etcd;
  const auto joined = etcd::join(settings({url_of(etcd.port(), "https")}));
  EXPECT_THAT(joined, Fails(Fault::kUnavailable, "wants http://"));
}

TEST(Security, AUserOutlastsTheStartOfAuthenticationAndARestart) {
  Etcd etcd(1, {"--bcrypt-cost=4"});
  const Node a = enter(as_user(settings({etcd.url()})));
  turn_on_authentication(etcd);
  install(a, led_by(1, "a"));
  pass_topics(a, a, topics(1));

  Options options = settings({etcd.url()}, "b");
  EXPECT_THAT(try_enter(options), Fails(Fault::kForbidden, "set etcdUser and etcdPassword"));
  const auto refused = try_enter(as_user(options, "hunter2"));
  ASSERT_THAT(refused, Fails(Fault::kForbidden, "etcdUser or etcdPassword is wrong"));
  EXPECT_THAT(refused.error().message, Not(HasSubstr("hunter2")));
  options.cluster_name = "other";
  EXPECT_THAT(try_enter(as_user(options)), Fails(Fault::kForbidden, "read and write the prefix /escrow/other/"));
  EXPECT_THAT(try_enter(as_user(settings({etcd.url()}, "a", 20'000))), Fails(Fault::kConflict, "is running at"));

  etcd.kill();
  etcd.start();
  install(a, led_by(2, "a"));
  pass_topics(a, a, topics(2));
  EXPECT_EQ(times_said("sesame") + times_said("hunter2"), 0);
}

TEST(Security, AnExpiredTokenIsRenewed) {
  const TempFolder folder;
  openssl(folder, "ecparam -genkey -noout -name prime256v1 -out key.pem");
  openssl(folder, "ec -in key.pem -pubout -out public.pem");
  const Etcd etcd(1, {"--bcrypt-cost=4", fmt::format("--auth-token=jwt,sign-method=ES256,ttl=2s,priv-key={},pub-key={}",
                                                     folder.path_of("key.pem"), folder.path_of("public.pem"))});
  turn_on_authentication(etcd);
  const Options options = as_user(settings({etcd.url()}));
  const Node a = enter(options);
  install(a, led_by(1, "a"));
  etcd::Members members(options, must(etcd::parse_endpoints(options)));
  etcd::Gateway gateway(members);
  const auto read = [&] { return etcd::transact(gateway, {.reads = {etcd::Layout("shop").all()}}); };
  must(patiently(read));

  // The node's token is no younger than this one.
  const std::string token = *members.token();
  eventually([&] { return etcd.post("kv/range", R"({"key":"AA=="})", token).status == 401; });
  must(patiently(read));
  EXPECT_NE(members.token(), token);
  install(a, led_by(2, "a"));
  pass_topics(a, a, topics(2));
}

}  // namespace
}  // namespace escrow::testing

int main(int count, char** arguments) {
  ::testing::InitGoogleMock(&count, arguments);
  if (std::getenv("ETCD_BIN") == nullptr) {
    std::cerr << "ETCD_BIN must name the etcd program. tests/drills/etcd sets it.\n";
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  escrow::say::redirect([](escrow::say::Level, std::string_view line) {
    const std::lock_guard lock(escrow::testing::said_mutex);
    escrow::testing::said.emplace_back(line);
  });
  const int status = RUN_ALL_TESTS();
  if (status != 0) {
    for (const std::string& line : escrow::testing::said) std::cerr << line << '\n';
  }
  return status;
}
