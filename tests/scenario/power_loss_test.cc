#include <random>
#include <set>

#include "store/page_file.h"
#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using wire::ResultCode;

constexpr int kQueues = 2;
constexpr int kMaxRetries = 1;

app::Settings hurried() {
  app::Settings settings = small_segments();
  settings.segment_size = 32 * kKiB;
  settings.retention = 2s;
  settings.transaction_check_max = 3;
  return settings;
}

// Random work against a broker that keeps crashing, and a model of what it has promised. A request that the crash
// leaves unanswered throws, so the model learns only what a client would.
class Ordeal {
 public:
  explicit Ordeal(std::uint64_t seed) : random_(seed) {
    node_.cache_pages = 8;
    node_.tail_bytes = 32 * kKiB;
    create_topic(node_, "orders", kQueues);
    billing_.subscribe("orders");
    for (int queue = 0; queue < kQueues; ++queue) billing_.commit("orders", queue, 0);
  }

  void work_until_crash() {
    node_.disk.halt_after(pick(250));
    try {
      while (!node_.disk.halted()) act();
    } catch (const store::IndexDamaged&) {
      must_rebuild_ = true;
    } catch (const std::runtime_error&) {
      if (!node_.disk.halted()) throw;
    }
    crash();
    if (pick(3) == 0) {
      node_.disk.halt_after(pick(12));
      const Status started = start();
      EXPECT_TRUE(started || node_.disk.halted()) << started.error().message;
      crash();
    }
    must(start());
    reconnect();
  }

  void expect_every_promise_kept() {
    // A torn index page may be met at any time, and then the real broker rebuilds too.
    try {
      drain();
    } catch (const store::IndexDamaged&) {
      must_rebuild_ = true;
      must(start());
      reconnect();
      drain();
    }
    EXPECT_THAT(promised_, ::testing::IsEmpty());
    EXPECT_NE(segments_on(node_.disk).front(), first_segment_);
  }

 private:
  struct Open {
    SimHalf half;
    std::string name;
    Say verdict = Say::kUnknown;  // Once it has been sent, answered or not.
  };
  using Attempt = std::pair<std::string, int>;

  std::uint64_t pick(std::uint64_t count) { return random_() % count; }
  int any_queue() { return static_cast<int>(pick(kQueues)); }
  static std::string body_of(const std::string& name) { return padded(name, 20 + std::stoul(name) * 37 % 700); }

  void crash() {
    node_.kill();
    if (pick(3) != 0) return node_.disk.lose_power(random_());
    node_.disk.halt_after(kGiB);  // Only the process died, and what it had not synced is still at risk.
  }

  Status start() {
    node_.kill();
    if (std::exchange(must_rebuild_, false) || pick(12) == 0) delete_indexes(node_.disk);
    try {
      return node_.start();
    } catch (const store::IndexDamaged&) {
      must_rebuild_ = true;
      return start();
    }
  }

  void reconnect() {
    shop_.reconnect();
    billing_.reconnect();
    billing_.heartbeat();
  }

  void act() {
    const std::uint64_t choice = pick(20);
    const std::string name = std::to_string(++sent_);
    if (choice < 4) {
      const Millis delay(choice < 2 ? 0 : 1 + pick(20'000));
      earliest_[name] = node_.now + delay;
      const Fields properties = delay > 0ms ? delayed_by(delay) : Fields();
      if (shop_.send("orders", body_of(name), properties, any_queue()).code == 0) promise({name, 0});
    } else if (choice < 8) {
      const std::array<Fields, 3> kinds{Fields(), Fields{{"ESCROW_DELAY_MS", "5000"}},
                                        Fields{{"ESCROW_ORDER_KEY", std::to_string(order_key_)}}};
      // A half whose answer is lost would hold back its key for good, so a crash there retires the key.
      ++order_key_;
      open_.push_back({shop_.send_half("orders", body_of(name), kinds[pick(3)], any_queue()), name});
      --order_key_;
    } else if (choice < 11) {
      if (!open_.empty()) decide(pick(open_.size()));
    } else if (choice < 12) {
      consume("orders", any_queue(), true);
    } else if (choice < 13) {
      consume("%RETRY%billing", 0, true);
    } else if (choice < 17) {
      shop_.send(kUnowedTopic, padded("filler"));
    } else {
      node_.jump(Millis(pick(3000)));
    }
  }

  void promise(const Attempt& attempt) {
    if (!seen_.contains(attempt)) promised_.insert(attempt);
  }

  void decide(std::size_t index) {
    Open& open = open_[index];
    const bool repeated = open.verdict != Say::kUnknown;
    if (!repeated) open.verdict = pick(3) == 0 ? Say::kRollback : Say::kCommit;
    if (open.verdict == Say::kCommit) earliest_.emplace(open.name, node_.now);
    // A repeat may find that the transaction was decided and has expired since.
    const ResultCode result = shop_.end(open.half, open.verdict);
    EXPECT_TRUE(result == ResultCode::kSuccess || repeated) << "lost the half of " << open.name;
    if (open.verdict == Say::kCommit) promise({open.name, 0});
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  void receive(const std::string& topic, const SimMessage& message) {
    const std::string name = message.body.substr(0, message.body.find('.'));
    ASSERT_EQ(message.body, body_of(name));
    ASSERT_TRUE(earliest_.contains(name)) << name << " was never committed";
    EXPECT_GE(message.stored_at, earliest_[name]) << name;
    const std::string place = fmt::format("{}/{}/{}", topic, message.queue, message.offset);
    const std::pair identity(name, message.id);
    EXPECT_EQ(places_.emplace(place, identity).first->second, identity) << place;
    const std::string& first_place = seen_.emplace(Attempt(name, message.attempt), place).first->second;
    EXPECT_EQ(first_place, place) << name << " is in its queue twice";
    promised_.erase({name, message.attempt});
  }

  // True if there is more.
  bool consume(const std::string& topic, int queue, bool may_fail) {
    const Received pulled = billing_.pull(topic, queue, billing_.query_offset(topic, queue).number("offset"));
    if (!pulled.fields.contains("nextBeginOffset")) throw std::runtime_error(pulled.remark);
    for (const SimMessage& message : messages_in(pulled.body)) {
      receive(topic, message);
      const Attempt next(message.body.substr(0, message.body.find('.')), message.attempt + 1);
      if (!may_fail || pick(4) != 0 || !sent_back_.insert(next).second) continue;
      EXPECT_EQ(billing_.send_back(message, kMaxRetries).remark, "");
      promise(next);
    }
    billing_.commit(topic, queue, pulled.number("nextBeginOffset"));
    return pulled.result() != ResultCode::kPullNotFound;
  }

  void drain() {
    while (!open_.empty()) decide(0);
    node_.jump(1min);
    node_.jump(1min);
    for (const auto& [topic, queue] : {std::pair("orders", 0), {"orders", 1}, {"%RETRY%billing", 0}}) {
      while (consume(topic, queue, false)) {
      }
    }
    for (const SimMessage& message : read_topic(node_, "%DLQ%billing")) receive("%DLQ%billing", message);
  }

  std::mt19937_64 random_;
  SimNode node_{hurried()};
  SimProducer shop_{node_};
  SimConsumer billing_{node_, "billing"};
  const std::string first_segment_ = segments_on(node_.disk).front();
  bool must_rebuild_ = false;

  int sent_ = 0;
  int order_key_ = 0;
  std::vector<Open> open_;
  std::map<std::string, Timestamp> earliest_;  // Of each message that may be delivered at all.
  std::set<Attempt> promised_;                 // Acknowledged, and not yet seen.
  std::set<Attempt> sent_back_;
  std::map<Attempt, std::string> seen_;
  std::map<std::string, std::pair<std::string, std::int64_t>> places_;
};

TEST(PowerLoss, NothingAcknowledgedIsLostNothingRolledBackArrivesAndNothingIsQueuedTwice) {
  for (std::uint64_t seed = 1; seed <= seed_count(4) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Ordeal ordeal(seed);
    for (int crashes = 0; crashes < 15; ++crashes) ordeal.work_until_crash();
    ordeal.expect_every_promise_kept();
  }
}

}  // namespace
}  // namespace escrow::testing
