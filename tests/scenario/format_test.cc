#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "broker/broker.h"
#include "log/scanner.h"
#include "support/sim_repair.h"
#include "wire/batch.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using wire::RequestCode;
using Files = std::map<std::string, std::string>;
namespace fs = std::filesystem;

constexpr const char* kViewFile = "view.txt";
// The time at which every fixture is opened. It is after all that is in them, and before anything there falls due.
const Timestamp kOpenedAt = from_epoch_millis(1'800'000'000'000) + 100h;

fs::path fixture_of(std::uint32_t version) {
  return fmt::format("{}/tests/fixtures/format-{}", ESCROW_SOURCE_DIR, version);
}

Files read_fixture(std::uint32_t version) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(fixture_of(version))) {
    if (!entry.is_regular_file()) continue;
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    files[entry.path().lexically_relative(fixture_of(version))] = bytes.str();
  }
  return files;
}

app::Settings fixture_settings() {
  app::Settings settings = tiny_segments();
  settings.timer_max_delay = 200h;
  return settings;
}

std::string view_of_queues(SimNode& node) {
  std::string view;
  for (const store::Topic& topic : node.broker().context.catalog().topics()) {
    const store::TopicConfig& config = topic.config;
    if (config.name == kUnowedTopic || std::ranges::none_of(topic.queues, &store::Queue::end)) continue;
    view += fmt::format("topic {}: {} queues\n", config.name, config.read_queues);
    for (SimMessage& message : read_topic(node, config.name)) {
      view += fmt::format("  {}/{} id {} attempt {} at {} keys '{}': {}\n", message.queue, message.offset, message.id,
                          message.attempt, epoch_millis(message.stored_at), message.properties["KEYS"], message.body);
      EXPECT_THAT(bodies_of(look_up_id(node.connect(), message.id)), ::testing::ElementsAre(message.body));
    }
  }
  return view;
}

std::string view_of_groups(const store::Catalog& catalog) {
  std::string view;
  for (const std::string name : {"billing", "workers"}) {
    const store::Group& group = *catalog.group(name);
    view += fmt::format("group {}: {} retries\n", name, group.config.max_retries);
    for (const auto& [topic, subscription] : group.subscriptions) {
      view += fmt::format("  subscribes to {} with {}\n", topic, subscription.filter);
    }
    for (const auto& [key, offset] : group.offsets) {
      view += fmt::format("  offset in {}/{}: {}\n", key.topic.value, key.queue, offset);
    }
    for (const auto& [key, holder] : group.locks) view += fmt::format("  {} locks queue {}\n", holder, key.queue);
    for (const auto& [key, window] : group.windows) {
      for (const auto& [offset, lease] : window.leases) {
        view += fmt::format("  lease on {}/{} until {}\n", key.queue, offset, epoch_millis(lease.until));
      }
    }
  }
  return view;
}

// What the folder holds, and then what comes of it once every transaction is committed and every timer is due.
std::string view_of(SimNode& node) {
  store::Store& store = node.broker().context.store;
  std::string view = view_of_queues(node) + view_of_groups(store.catalog());
  std::vector<TxnId> open;
  for (TxnId id(1); id < store.txns().next_id(); ++id.value) {
    const store::Txn txn = store.txns().get(id);
    if (txn.half().value < store.start().value && !txn.status.open()) continue;
    view += fmt::format("transaction {}: half {} state {} source {} span {}\n", id.value, txn.half().value,
                        static_cast<int>(txn.status.state), static_cast<int>(txn.status.source), txn.span);
    if (txn.status.undecided() && !txn.follows) open.push_back(id);
  }
  for (const TxnId id : open) must(node.broker().transactions.intervene(id, broker::Answer::kCommit, "ann"));
  node.jump(70h);
  view += "in the end:";
  for (const std::string topic : {"orders", "%RETRY%billing"}) {
    for (const std::string& body : bodies_in(node, topic)) view += fmt::format(" '{}'", body);
  }
  return view + '\n';
}

void make_history(SimNode& node) {
  const Fields never_checked{{"CHECK_IMMUNITY_TIME_IN_SECONDS", "9000000"}};
  SimProducer shop(node);
  SimConsumer billing(node, "billing");
  create_topic(node, "orders", 1);
  billing.subscribe("orders", "*");
  for (const char* body : {"retried", "dead", "discarded"}) shop.send("orders", body);
  const std::vector<SimMessage> failed = billing.consume("orders");
  billing.send_back(failed.at(1), 0);
  billing.send_back(failed.at(2), 0);
  shop.send("orders", "carried", {{"KEYS", "order-1"}});
  shop.send_half("orders", "carried half", never_checked);
  ASSERT_EQ(shop.send("orders", "carried timer", delayed_by(120h)).remark, "");
  ASSERT_NO_FATAL_FAILURE(expire_everything(node));
  node.jump(kOpenedAt - node.now - 2s);

  const store::QueueKey dead{node.broker().topics.find("%DLQ%billing")->config.id};
  ASSERT_TRUE(node.broker().retries.discard(dead, 1, node.broker().context.store.entry(dead, 1).id));
  shop.reconnect();
  billing.reconnect();
  billing.heartbeat();
  billing.send_back(read_topic(node, "orders").back(), 16, 18);
  billing.link->call(RequestCode::kLockBatchMq, {},
                     R"({"consumerGroup":"billing","clientId":"consumer","mqSet":[{"topic":"orders","queueId":0}]})");
  shop.send("orders", "lost to damage");
  const std::int64_t lost = read_topic(node, "orders").back().id;
  shop.end(shop.send_half("orders", "committed", {{"KEYS", "order-2"}}), Say::kCommit);
  shop.end(shop.send_half("orders", "rolled back"), Say::kRollback);
  const Received recalled = shop.send("orders", "recalled", delayed_by(1h));
  shop.link->call(RequestCode::kRecallMessage,
                  {{"topic", "orders"}, {"recallHandle", recalled.fields.at("recallHandle")}});
  shop.send_half("orders", "holds its key", {*never_checked.begin(), {"ESCROW_ORDER_KEY", "k"}});
  shop.end(shop.send_half("orders", "held", {{"ESCROW_ORDER_KEY", "k"}}), Say::kCommit);
  const Fields lead =
      shop.half_fields("orders", {*never_checked.begin(), {"ESCROW_TOPIC", "orders"}, {"ESCROW_QUEUE", "0"}});
  Buffer parts;
  for (const char* body : {"lead", "follower"})
    wire::append_batch_entry(parts, {.body = body, .properties = lead.at("i")});
  ASSERT_EQ(shop.link->call(RequestCode::kSendHalves, lead, parts.view()).remark, "");
  const store::QueueKey orders{node.broker().topics.find("orders")->config.id};
  const store::Lease lease{.given_at = node.now, .until = node.now + 1h, .deliveries = 1};
  node.broker().context.store.append(store::LeasesSet{"workers", orders, 4, true, {{3, lease}}});
  node.stop();

  damage_log(node.disk, static_cast<std::uint64_t>(lost));
  must(carry_out(node, must(plan_repair(node))));
  must(node.start());
  fill_segments(node, 1);
  node.jump(kOpenedAt - node.now);
  node.stop();
}

std::set<int> record_types_in(SimDisk& disk) {
  std::set<int> types;
  const log::Survey survey = must(log::survey(disk.folder("log"), {}));
  for (LogPosition position : survey.segments) {
    auto segment = must(log::Scanner::open(disk.folder("log"), position, OpenMode::kRead));
    while (const auto record = must(segment.record_at(position, survey.salt))) {
      types.insert(record->type);
      position = log::position_after(*record);
    }
  }
  return types;
}

// With ESCROW_WRITE_FIXTURE set, this is the generator.
TEST(Format, TheFixturesHistoryUsesEveryTypeOfRecord) {
  SimNode node(fixture_settings());
  ASSERT_NO_FATAL_FAILURE(make_history(node));
  std::set<int> all{log::kSegmentHeader, log::kMark, log::kSegmentEnd, log::kGap};
  for (int type = log::kFirstUserType; type <= static_cast<int>(store::Type::kLeasesSet); ++type) all.insert(type);
  ASSERT_EQ(record_types_in(node.disk), all);
  if (std::getenv("ESCROW_WRITE_FIXTURE") == nullptr) return;

  Files files = all_files(node.disk);
  std::erase_if(files, [](const auto& file) {
    return file.first.find("repair") != std::string::npos || file.first.ends_with("reserve");
  });
  must(node.start());
  files[kViewFile] = view_of(node);
  const fs::path folder = fixture_of(log::kFormatVersion);
  fs::remove_all(folder);
  for (const auto& [path, bytes] : files) {
    fs::create_directories((folder / path).parent_path());
    std::ofstream(folder / path, std::ios::binary) << bytes;
  }
}

TEST(Format, TheFixtureOfEveryVersionOpensWholeWithAndWithoutItsIndexes) {
  for (std::uint32_t version = 1; version <= log::kFormatVersion; ++version) {
    for (const bool with_indexes : {true, false}) {
      SCOPED_TRACE(fmt::format("version {}, indexes {}", version, with_indexes));
      Files files = read_fixture(version);
      const std::string expected = files.extract(kViewFile).mapped();
      SimNode node(fixture_settings());
      node.kill();
      replace_files(node.disk, files);
      if (!with_indexes) delete_indexes(node.disk);
      node.now = kOpenedAt;
      EXPECT_THAT(must(plan_repair(node)).findings, ::testing::IsEmpty());
      must(node.start());
      EXPECT_EQ(view_of(node), expected);
    }
  }
}

// A newer build may have begun any of the last segments, and its indexes are of no use to this one.
TEST(Format, AFolderFromANewerVersionIsRefusedUntouched) {
  SimNode node(fixture_settings());
  fill_segments(node, 4);
  node.stop();
  node.disk.flip_bit("index", "checkpoint", 8);
  std::vector<std::string> names = segments_on(node.disk);
  std::ranges::reverse(names);
  for (const std::string& name : names) {
    std::string bytes = node.disk.read_file("log", name);
    const auto salt = load<log::Salt>(bytes.data() + 20);
    std::string payload = log::segment_header_payload(salt);
    store_at(payload.data() + 8, log::kFormatVersion + 1);
    log::write_record(bytes.data(), salt, *log::parse_segment_name(name), log::kSegmentHeader, {payload});
    node.disk.write_file("log", name, bytes);
    const Files before = all_files(node.disk);
    EXPECT_THAT(node.start(), Fails(Fault::kUnsupported, "needs a newer Escrow"));
    EXPECT_THAT(plan_repair(node), Fails(Fault::kUnsupported, "needs a newer Escrow"));
    EXPECT_TRUE(all_files(node.disk) == before);
  }
}

}  // namespace
}  // namespace escrow::testing
