#include <gmock/gmock.h>

#include <list>
#include <random>

#include "cluster/lobby.h"
#include "support/fake_tcp.h"

namespace escrow::testing {
namespace {

std::string framed(std::string_view text) {
  Buffer frame;
  frame.append_big_endian(static_cast<std::uint32_t>(text.size()));
  frame.append(text);
  return std::string(frame.view());
}

// Three lobbies, whose protocol answers each frame with the node's name and the frame, a step later.
class LobbyTest : public ::testing::Test {
 protected:
  struct Echo final : net::Session {
    Echo(LobbyTest& its_test, net::Link& its_link, std::string its_node)
        : test(its_test), link(its_link), node(std::move(its_node)) {
      test.sessions.push_back(this);
    }
    ~Echo() override { std::erase(test.sessions, this); }
    std::size_t receive(std::string_view input) override {
      std::string_view rest = input;
      while (rest.size() >= 4 && rest.size() >= 4 + big_endian(load<std::uint32_t>(rest.data()))) {
        const std::string_view text = rest.substr(4, big_endian(load<std::uint32_t>(rest.data())));
        held += framed(node + std::string(text));
        rest.remove_prefix(4 + text.size());
      }
      return input.size() - rest.size();
    }
    [[nodiscard]] bool idle() const override { return held.empty(); }

    LobbyTest& test;
    net::Link& link;
    std::string node;
    std::string held;
  };

  LobbyTest() {
    elect("a");
    for (const std::string name : {"a", "b", "c"}) {
      const auto serve = [this, name](net::Link& link, const cluster::Caller&) {
        return std::make_unique<Echo>(*this, link, name);
      };
      const auto dial = [this, name](const cluster::NodeInfo& node, cluster::Errand errand, const auto& factory) {
        auto& [near, far] = wires.emplace_back();
        errand.from = name;
        near.session = factory(near);
        far.session = lobbies.at(node.release).open_passed(far, errand);
      };
      lobbies.try_emplace(name, cluster::Lobby::Options{name, 0, Millis(1000), serve, dial}, view);
    }
    step();
  }

  void elect(const std::string& node) {
    cluster::View next{.shards = {{.state = {cluster::Epoch(++epoch), {node}}}}};
    for (const std::string name : {"a", "b", "c"}) next.nodes[name].release = name;
    view = std::make_shared<cluster::View>(next);
    leader = node;
  }

  FakeTcp& connect(const std::string& node) {
    FakeTcp& client = clients.emplace_back();
    client.far.port = static_cast<std::uint16_t>(clients.size());
    client.session = lobbies.at(node).open(client, {});
    return client;
  }

  void step(int count = 1) {
    for (; count > 0; --count) {
      now += Millis(1);
      for (Echo* session : sessions) {
        if (!stalled) session->link.output().append(std::exchange(session->held, {}));
      }
      for (auto& [name, lobby] : lobbies) lobby.turn(now, {view, name == leader});
      for (auto& [near, far] : wires) {
        near.carry_to(far, random() % most_carried);
        far.carry_to(near, random() % most_carried);
      }
      for (FakeTcp& client : clients) client.deliver();
    }
  }

  static std::vector<std::string> replies_to(const FakeTcp& client) {
    std::vector<std::string> replies;
    for (std::string_view rest = client.out.view(); !rest.empty(); rest.remove_prefix(4 + replies.back().size())) {
      replies.emplace_back(rest.substr(4, big_endian(load<std::uint32_t>(rest.data()))));
    }
    return replies;
  }

  const std::string unreadable{"\x7F\0\0\0", 4};
  std::mt19937 random{7};
  std::size_t most_carried = 40;
  bool stalled = false;
  Timestamp now = from_epoch_millis(1'800'000'000'000);
  std::uint64_t epoch = 0;
  std::string leader;
  std::shared_ptr<const cluster::View> view;
  std::vector<Echo*> sessions;
  std::map<std::string, cluster::Lobby> lobbies;
  std::list<std::pair<FakeTcp, FakeTcp>> wires;
  std::list<FakeTcp> clients;
};

TEST_F(LobbyTest, AFollowerPassesAClientThroughWithItsAddress) {
  FakeTcp& client = connect("b");
  client.in.append(framed("1"));
  step(20);
  EXPECT_THAT(replies_to(client), ::testing::ElementsAre("a1"));
  ASSERT_EQ(sessions.size(), 1U);
  EXPECT_EQ(sessions.front()->link.remote(), client.far);
  client.close();
  step(5);
  EXPECT_TRUE(sessions.empty());
}

TEST_F(LobbyTest, HandoversUnderLoadLoseAndRepeatNothing) {
  constexpr int kRequests = 1500;
  std::string stream;
  for (int i = 0; i < kRequests; ++i) stream += framed(std::to_string(i));
  std::vector<std::string_view> unsent(3, stream);
  for (const char* node : {"a", "b", "c"}) connect(node);
  const auto trickle = [&] {
    auto client = clients.begin();
    for (std::string_view& rest : unsent) {
      const std::string_view piece = rest.substr(0, random() % 9);
      (client++)->in.append(piece);
      rest.remove_prefix(piece.size());
    }
    step();
  };
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 50; ++i) trickle();
    cluster::Lobby& old = lobbies.at(leader);
    while (!old.stop_requests() || !old.check_answered()) trickle();
    if (round % 5 == 0) {
      old.resume();
      continue;
    }
    old.step_down();
    elect(std::string(1, static_cast<char>('a' + (random() % 3))));
  }
  for (int i = 0; i < 3000; ++i) trickle();

  for (const FakeTcp& client : clients) {
    const std::vector<std::string> replies = replies_to(client);
    ASSERT_EQ(replies.size(), kRequests);
    std::set<char> answerers;
    for (int i = 0; i < kRequests; ++i) {
      ASSERT_EQ(replies[i].substr(1), std::to_string(i));
      answerers.insert(replies[i][0]);
    }
    EXPECT_EQ(answerers.size(), 3U);
  }
}

TEST_F(LobbyTest, ClientsOfADeposedLeaderAreToldToRetry) {
  stalled = true;
  for (const char* node : {"a", "b"}) connect(node).in.append(framed("1"));
  step(20);
  lobbies.at("a").step_down();
  elect("c");
  step(300);
  for (const FakeTcp& client : clients) {
    EXPECT_THAT(replies_to(client), ::testing::ElementsAre(unreadable));
    EXPECT_TRUE(client.was_reset);
  }
}

TEST_F(LobbyTest, AnOutageCutsOffOnlyThoseThatAreOwedAnAnswer) {
  FakeTcp& content = connect("a");
  content.in.append(framed("1"));
  step(20);
  stalled = true;
  FakeTcp& owed = connect("b");
  owed.in.append(framed("2"));
  step(20);
  lobbies.at("a").give_up_answers();
  step(20);
  EXPECT_THAT(replies_to(content), ::testing::ElementsAre("a1"));
  EXPECT_THAT(replies_to(owed), ::testing::ElementsAre(unreadable));
}

TEST_F(LobbyTest, AClientIsTakenFromALeaderThatIsSilentAndReplaced) {
  FakeTcp& client = connect("b");
  client.in.append(framed("1"));
  step(20);
  most_carried = 1;
  elect("c");
  step(600);
  EXPECT_TRUE(client.was_reset);
}

TEST_F(LobbyTest, WithoutALeaderARequestWaitsThreeSeconds) {
  leader = {};
  step();
  FakeTcp& first = connect("b");
  first.in.append(framed("1"));
  step(2500);
  FakeTcp& second = connect("b");
  second.in.append(framed("2"));
  EXPECT_TRUE(first.out.empty());
  step(1000);
  EXPECT_TRUE(first.was_reset);
  elect("c");
  step(20);
  EXPECT_THAT(replies_to(second), ::testing::ElementsAre("c2"));
}

TEST_F(LobbyTest, ARequestWhoseClientGaveUpWaitingIsNotPassedOn) {
  leader = {};
  step();
  FakeTcp& client = connect("b");
  client.in.append(framed("1"));
  step(500);
  client.left = true;
  elect("c");
  step(20);
  EXPECT_THAT(replies_to(client), ::testing::ElementsAre(unreadable));
}

TEST_F(LobbyTest, AStoppingFollowerWaitsForTheAnswersThatItsClientsAreOwed) {
  stalled = true;
  FakeTcp& client = connect("b");
  client.in.append(framed("1"));
  step(20);
  lobbies.at("b").leave();
  step(300);
  EXPECT_TRUE(client.out.empty());
  stalled = false;
  step(300);
  EXPECT_THAT(replies_to(client), ::testing::ElementsAre("a1", unreadable));
  EXPECT_TRUE(lobbies.at("b").empty());
}

TEST_F(LobbyTest, NeitherSideOfAPassThroughIsReadFasterThanTheOtherTakes) {
  FakeTcp& client = connect("b");
  client.full = true;
  client.in.append(framed("1"));
  step(20);
  EXPECT_TRUE(wires.front().first.paused);
  client.full = false;
  most_carried = 1;
  client.in.append(framed(std::string(kMiB, 'x')));
  step(2);
  EXPECT_FALSE(wires.front().first.paused);
  EXPECT_TRUE(client.paused);
  most_carried = kMiB;
  step(20);
  EXPECT_FALSE(client.paused);
  EXPECT_EQ(replies_to(client).size(), 2U);
}

TEST_F(LobbyTest, AClientCannotSendTheMarkOfItsNode) {
  FakeTcp& client = connect("b");
  client.in.append(framed(""));
  step(20);
  EXPECT_TRUE(client.closed);
  EXPECT_TRUE(client.out.empty());
}

}  // namespace
}  // namespace escrow::testing
