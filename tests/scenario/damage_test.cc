#include <random>
#include <set>

#include "broker/broker.h"
#include "support/sim_repair.h"
#include "wire/batch.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using store::Finding;
using store::TxnState;
using ::testing::IsEmpty;
using wire::RequestCode;
using wire::ResultCode;
using Fate = Finding::Fate;
using Subject = Finding::Subject;

std::string name_in(const std::string& body) { return body.substr(0, body.find('.')); }

std::string text_of(const store::RepairPlan& plan) {
  std::string text = fmt::format("indexed up to {}, ends at {}", plan.indexed.value, plan.salvage.end.value);
  for (const Finding& finding : plan.findings) {
    text += fmt::format("\nsubject {} fate {}: {}/{} {} to {}, {}", static_cast<int>(finding.subject),
                        static_cast<int>(finding.fate), finding.name, finding.queue, finding.first, finding.last,
                        finding.remark);
  }
  return text;
}

// A random history, random damage to the files that it leaves, and a model of what must come of that.
class Wreck {
 public:
  explicit Wreck(std::uint64_t seed) : random_(seed) {
    node_.tail_bytes = 16 * kKiB;
    node_.config.retention = pick(2) == 0 ? 3s : 1000h;
    restart();
    create_topic(node_, "orders", 2);
    billing_.subscribe("orders");
    for (int step = 0; step < 90; ++step) act();
    node_.config.retention = 1000h;  // From here on, only damage may take anything away.
    node_.stop();
    restart();
    fill_segments(node_, 2);
    node_.jump(11s);
    for (std::uint64_t step = pick(40); step > 0; --step) act();
    const std::uint64_t ending = pick(3);
    if (ending == 1) node_.advance(600ms);  // Until then, a power cut leaves no proof that the last batch was synced.
    before_ = view();
    for (auto& [name, sent] : sent_) sent.body = body_of(sent);
    if (ending == 0) node_.stop();
    ending == 1 ? node_.lose_power(random_()) : node_.kill();
  }

  void damage_derived_files() {
    for (std::uint64_t count = 1 + pick(3); count > 0; --count) {
      const std::vector<std::string> files = files_in(node_.disk, "index", "");
      if (!files.empty()) damage("index", files[pick(files.size())]);
    }
  }

  void expect_unaided_recovery() {
    for (const std::string name : {"synced", "reserve"}) {
      if (pick(2) == 0 && !files_in(node_.disk, "log", name).empty()) damage("log", name);
    }
    EXPECT_TRUE(must(start_and_view()) == before_);
  }

  void damage_log() {
    for (std::uint64_t count = 1 + pick(2); count > 0; --count) {
      const std::vector<std::string> names = segments_on(node_.disk);
      damage("log", pick(3) == 0 ? names.back() : names[pick(names.size())]);
    }
    if (const std::uint64_t choice = pick(6); choice == 0) {
      damage_derived_files();
    } else if (choice < 3) {
      delete_indexes(node_.disk);
    }
  }

  void expect_all_or_an_error() {
    const auto files = all_files(node_.disk);
    if (const auto seen = start_and_view()) {
      EXPECT_TRUE(*seen == before_);
    } else {
      EXPECT_THAT(seen.error().message, ::testing::ContainsRegex("\\.log at byte [0-9]+: .*escrow store repair"));
    }
    node_.kill();
    replace_files(node_.disk, files);
  }

  void repair() {
    const auto files = all_files(node_.disk);
    plan_ = must(plan_repair(node_));
    ASSERT_TRUE(all_files(node_.disk) == files);
    for (std::uint64_t steps = pick(20); !plan_.findings.empty(); steps += pick(10)) {
      node_.disk.halt_after(steps);
      const Status done = carry_out(node_, plan_);
      ASSERT_TRUE(done || node_.disk.halted()) << done.error().message;
      node_.disk.lose_power(random_());
      if (!files_in(node_.disk, "log", ".jsonl").empty()) break;
      ASSERT_FALSE(done);
      // Either it has not begun, or nothing starts until it is finished.
      if (log::unfinished_repair(node_.disk.folder("log"))) {
        EXPECT_THAT(node_.start(), Fails(Fault::kCorrupt, "repair was interrupted"));
      } else {
        for (const auto& [path, bytes] : files) ASSERT_TRUE(all_files(node_.disk).at(path) == bytes) << path;
      }
    }
    const auto repaired = all_files(node_.disk);
    for (const auto& [path, bytes] : files) {
      const auto aside = repaired.find(path + ".before-repair-1");
      EXPECT_TRUE(!path.ends_with(".log") || (aside != repaired.end() ? aside->second : repaired.at(path)) == bytes);
    }
    EXPECT_THAT(must(plan_repair(node_)).findings, IsEmpty());
  }

  void expect_losses_listed() {
    const View after = must(start_and_view());
    for (const auto& [place, stored] : before_) {
      SCOPED_TRACE(stored.body.substr(0, 10));
      const auto found = after.find(place);
      if (found != after.end() && found->second.id < plan_.salvage.end.value) {
        EXPECT_TRUE(found->second == stored);
        EXPECT_FALSE(is_listed(place));
        continue;
      }
      const LogPosition record(stored.id);
      EXPECT_TRUE(is_lost(stored.position) || (is_lost(record) && record >= plan_.indexed)) << "it was sound";
      // Nothing tells of a queue's last messages if no index and no later record does.
      const bool is_last = std::ranges::none_of(after, [&, &place = place](const auto& other) {
        return other.first.first == place.first && other.first > place && other.second.id < plan_.salvage.end.value;
      });
      EXPECT_TRUE(is_listed(place) || (is_last && std::max(stored.position, record) >= plan_.indexed));
    }
  }

  // Every producer says COMMIT from now on, as one does whose transaction an operator has rolled back.
  void expect_no_surprise_delivery() {
    shop_.reconnect();
    shop_.heartbeat();
    for (int round = 0; round < 3; ++round) {
      node_.jump(2h);
      for (const SimCheck& check : shop_.take_checks()) shop_.answer_check(check.half, Say::kCommit);
    }
    std::map<std::string, std::set<std::uint64_t>> ids;
    for (const auto& [name, id] : consumed_) ids[name].insert(id);
    for (const View& each : {before_, view()}) {
      for (const auto& [place, stored] : each) ids[name_in(stored.body)].insert(stored.id);
    }
    const bool doubtful_timers = lists(plan_, Subject::kTimers, Fate::kInDoubt);
    for (const auto& [name, sent] : sent_) {
      SCOPED_TRACE(name);
      const std::size_t count = ids[name].size();
      if (count > (sent.withdrawn ? 0U : 1U)) {
        EXPECT_TRUE(sent.delayed && doubtful_timers && !(sent.withdrawn && sent.txn));
      } else if (count == 0 && !sent.withdrawn) {
        const bool listed = lists(plan_, Subject::kTransactions, Fate::kLost, sent.txn.value) ||
                            lists(plan_, Subject::kTransactions, Fate::kParked, sent.txn.value) ||
                            lists(plan_, Subject::kTransactions, Fate::kParked, sent.lead.value) ||
                            (sent.delayed && lists(plan_, Subject::kTimers, Fate::kLost));
        EXPECT_TRUE(listed || (sent.body && is_lost(sent.body) && sent.body >= plan_.indexed) ||
                    (sent.delayed && has_loss_beyond_index()));
      }
    }
  }

  void expect_a_healthy_log() {
    expect_rebuild_changes_nothing();
    node_.stop();
    node_.config.retention = 1h;
    restart();
    billing_.subscribe("orders");
    const std::string newest = segments_on(node_.disk).back();
    const std::uint64_t parked = store_of(node_).txns().parked().size();
    fill_segments(node_, 2 * segments_on(node_.disk).size());
    node_.jump(2h);
    for (int round = 0; round < 400 && segments_on(node_.disk).front() <= newest; ++round) node_.jump(250ms);
    EXPECT_GT(segments_on(node_.disk).front(), newest);
    EXPECT_EQ(store_of(node_).txns().parked().size(), parked);
    node_.stop();
    node_.config.retention = 1000h;
    restart();
    expect_rebuild_changes_nothing();
  }

  [[nodiscard]] const store::RepairPlan& plan() const { return plan_; }

 private:
  struct Stored {
    std::uint64_t id = 0;
    std::string body;
    LogPosition position;  // Of the body.

    bool operator==(const Stored& other) const { return id == other.id && body == other.body; }
  };
  using Place = std::pair<store::QueueKey, QueueOffset>;
  using View = std::map<Place, Stored>;
  struct Sent {
    TxnId txn;
    TxnId lead;
    bool delayed = false;
    bool withdrawn = false;  // Rolled back, or recalled.
    LogPosition body;        // Of an open transaction.
  };
  struct Open {
    SimHalf half;
    std::vector<std::string> names;
  };

  std::uint64_t pick(std::uint64_t count) { return random_() % count; }

  void restart() {
    node_.kill();
    must(node_.start());
    shop_.reconnect();
    billing_.reconnect();
  }

  std::string next_name() { return std::to_string(sent_.size() + 1); }
  std::string body_for(const std::string& name) { return padded(name, 10 + pick(400)); }

  void act() {
    const std::uint64_t choice = pick(20);
    const std::string name = next_name();
    const int queue = static_cast<int>(pick(2));
    if (choice < 3) {
      shop_.send("orders", body_for(name), {}, queue);
      sent_[name] = {};
    } else if (choice < 5) {
      const Received reply = shop_.send("orders", body_for(name), delayed_by(Millis(1000 + pick(40'000))), queue);
      sent_[name] = {.delayed = true, .withdrawn = pick(3) == 0};
      if (!sent_[name].withdrawn) return;
      shop_.link->call(RequestCode::kRecallMessage,
                       {{"topic", "orders"}, {"recallHandle", reply.fields.at("recallHandle")}});
    } else if (choice < 10) {
      prepare(choice == 9 ? 3 : 1);
    } else if (choice < 14) {
      if (!open_.empty()) decide(pick(open_.size()));
    } else if (choice < 15) {
      for (const SimMessage& message : read_topic(node_, "orders")) {
        if (message.queue != 0) continue;
        consumed_.emplace(name_in(message.body), message.id);
        billing_.commit("orders", 0, message.offset + 1);
      }
    } else if (choice < 18) {
      shop_.send(kUnowedTopic, padded("filler", 5000));
    } else {
      node_.jump(Millis(pick(4000)));
    }
  }

  void prepare(std::uint64_t count) {
    const bool delayed = count == 1 && pick(4) == 0;
    Fields properties{{"CHECK_IMMUNITY_TIME_IN_SECONDS", "3600"}, {"ESCROW_TOPIC", "orders"}, {"ESCROW_QUEUE", "0"}};
    if (delayed) properties["ESCROW_DELAY_MS"] = "9000";
    const Fields fields = shop_.half_fields("orders", properties, static_cast<int>(pick(2)));
    Open open;
    Buffer parts;
    for (std::uint64_t part = 0; part < count; ++part) {
      sent_[open.names.emplace_back(next_name())] = {.delayed = delayed};
      const std::string packed = part == 0 ? fields.at("i") : shop_.half_fields("orders", properties).at("i");
      wire::append_batch_entry(parts, {.body = body_for(open.names.back()), .properties = packed});
    }
    open.half = SimProducer::half_of(
        fields, count == 1 ? shop_.link->call(RequestCode::kSendMessageV2, fields, body_for(open.names[0]))
                           : shop_.link->call(RequestCode::kSendHalves, fields, parts.view()));
    for (std::uint64_t part = 0; part < count; ++part) {
      Sent& sent = sent_[open.names[part]];
      sent.lead = row_of(open.half);
      sent.txn = TxnId(sent.lead.value + part);
    }
    open_.push_back(std::move(open));
  }

  void decide(std::size_t index) {
    const bool commits = pick(3) != 0;
    EXPECT_EQ(shop_.end(open_[index].half, commits ? Say::kCommit : Say::kRollback), ResultCode::kSuccess);
    for (const std::string& name : open_[index].names) sent_[name].withdrawn = !commits;
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  LogPosition body_of(const Sent& sent) {
    const store::Txn txn = store_of(node_).txns().get(sent.txn);
    return txn.status.open() ? txn.delivery.body : LogPosition();
  }

  // By topic id, since a repair may have to make a name up.
  View view() {
    View seen;
    for (const store::Topic& topic : store_of(node_).catalog().topics()) {
      if (topic.config.deleted || std::ranges::none_of(topic.queues, &store::Queue::end)) continue;
      for (const SimMessage& message : read_topic(node_, topic.config.name)) {
        const store::QueueKey key{topic.config.id, static_cast<std::uint16_t>(message.queue)};
        seen[{key, message.offset}] = {static_cast<std::uint64_t>(message.id), message.body,
                                       store_of(node_).entry(key, message.offset).delivery.body};
      }
    }
    return seen;
  }

  // As `escrow serve` does, it rebuilds the indexes if it meets a damaged page.
  Result<View> start_and_view() {
    node_.kill();
    try {
      ESCROW_TRY(node_.start());
      return view();
    } catch (const store::IndexDamaged&) {
      node_.kill();
      delete_indexes(node_.disk);
      return start_and_view();
    } catch (const std::runtime_error& refused) {
      return Error{Fault::kCorrupt, refused.what()};
    }
  }

  void damage(const std::string& folder, const std::string& name) {
    std::string bytes = node_.disk.read_file(folder, name);
    const std::size_t used = bytes.find_last_not_of('\0') + 1;
    const std::size_t at = pick(8) == 0 || used == 0 ? pick(40) : pick(used);
    const std::uint64_t choice = pick(8);
    if (choice == 0 || at >= bytes.size()) return node_.disk.delete_file(folder, name);
    if (choice == 1) return node_.disk.truncate_file(folder, name, pick(2) == 0 ? at : at / kPageSize * kPageSize);
    if (choice >= 4) return node_.disk.flip_bit(folder, name, at, static_cast<int>(pick(8)));
    for (std::size_t i = at, end = std::min(bytes.size(), at + 1 + pick(2000)); i < end; ++i) {
      bytes[i] = choice == 2 ? '\0' : static_cast<char>(random_());
    }
    node_.disk.write_file(folder, name, bytes);
  }

  [[nodiscard]] bool is_lost(LogPosition position) const {
    return position < plan_.salvage.survey.segments.front() ||
           std::ranges::any_of(
               plan_.salvage.holes,
               [&](const log::Hole& hole) { return hole.begin <= position && position < hole.end; });
  }

  [[nodiscard]] bool has_loss_beyond_index() const {
    return !plan_.indexed || (!plan_.salvage.holes.empty() && plan_.salvage.holes.back().end > plan_.indexed);
  }

  bool is_listed(const Place& place) {
    return std::ranges::any_of(plan_.findings, [&](const Finding& finding) {
      const auto offset = static_cast<std::uint64_t>(place.second);
      return finding.subject == Subject::kMessages && finding.fate == Fate::kLost &&
             store_of(node_).catalog().topic(finding.name)->config.id == place.first.topic &&
             finding.queue == place.first.queue && finding.first <= offset && offset <= finding.last;
    });
  }

  void expect_rebuild_changes_nothing() {
    const View seen = view();
    const std::uint64_t open = store_of(node_).txns().open().size();
    node_.stop();
    delete_indexes(node_.disk);
    restart();
    EXPECT_TRUE(view() == seen);
    EXPECT_EQ(store_of(node_).txns().open().size(), open);
  }

  std::mt19937_64 random_;
  SimNode node_{tiny_segments()};
  SimProducer shop_{node_};
  SimConsumer billing_{node_, "billing"};
  std::map<std::string, Sent> sent_;
  std::vector<Open> open_;
  std::map<std::string, std::uint64_t> consumed_;  // These may have expired since.
  View before_;
  store::RepairPlan plan_;
};

TEST(Damage, DerivedFilesAreRebuiltUnaided) {
  for (std::uint64_t seed = 1; seed <= seed_count(10) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Wreck wreck(seed);
    wreck.damage_derived_files();
    wreck.expect_unaided_recovery();
  }
}

TEST(Damage, ADamagedLogIsReportedAndItsRepairListsWhatIsLost) {
  std::set<std::pair<Subject, Fate>> seen;
  for (std::uint64_t seed = 1; seed <= seed_count(30) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Wreck wreck(seed);
    wreck.damage_log();
    wreck.expect_all_or_an_error();
    ASSERT_NO_FATAL_FAILURE(wreck.repair());
    SCOPED_TRACE(text_of(wreck.plan()));
    wreck.expect_losses_listed();
    wreck.expect_no_surprise_delivery();
    wreck.expect_a_healthy_log();
    for (const Finding& finding : wreck.plan().findings) seen.emplace(finding.subject, finding.fate);
  }
  for (const Subject subject : {Subject::kBytes, Subject::kMessages, Subject::kTransactions}) {
    EXPECT_TRUE(seen.contains({subject, Fate::kLost}));
  }
  EXPECT_TRUE(seen.contains({Subject::kTransactions, Fate::kParked}));
}

TEST(Damage, ADoubtedHalfThatCannotBeReadIsParkedAndNotRolledBack) {
  SimNode node(tiny_segments());
  SimProducer producer(node);
  const SimHalf half = producer.send_half("orders", "its database may yet commit");
  node.advance(6s);
  producer.answer_check(half, Say::kRollback);
  fill_segments(node, 2);
  node.stop();
  node.disk.flip_bit("log", segments_on(node.disk).front(), half.id + 20);
  must(node.start());
  producer.reconnect();
  producer.heartbeat();
  node.advance(2min);
  EXPECT_EQ(node.broker().context.store.txns().parked().size(), 1U);
}

TEST(Damage, ASegmentThatVanishesUnderTheBrokerIsReported) {
  SimNode node(tiny_segments());
  SimProducer(node).send("orders", "gone");
  fill_segments(node, 2);
  node.stop();
  must(node.start());
  const std::string first = segments_on(node.disk).front();
  node.disk.delete_file("log", first);
  EXPECT_THROW(bodies_in(node, "orders"), std::runtime_error);
  EXPECT_GT(node.log_lines_with(first + " at byte 0: the file is missing"), 0U);
}

}  // namespace
}  // namespace escrow::testing
