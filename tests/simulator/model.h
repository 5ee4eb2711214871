#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "simulator/plan.h"

namespace escrow::simulator {

// The states that a transaction may be in, as a set: after a crash nobody knows whether a step that was not
// acknowledged took place. A plain send is a transaction that is born committed.
using States = unsigned;
constexpr States kAbsent = 1;
constexpr States kUndecided = 2;
constexpr States kDoubted = 4;  // A check has said ROLLBACK, which a COMMIT may yet overturn.
constexpr States kRolledBack = 8;
constexpr States kCommitted = 16;

enum class Word : std::uint8_t { kUnknown, kCommit, kFinalRollback, kInferredRollback };
enum class Response : std::uint8_t { kAccepted, kConflict, kNotFound };

struct Place {
  std::size_t queue = 0;  // In `Model::queues`.
  std::int64_t offset = 0;
  auto operator<=>(const Place&) const = default;
};

struct Letter;

// What one send stores, all or none.
struct Parcel {
  std::size_t number = 0;
  std::vector<Letter*> letters;
  Millis first_check_after{};

  States states = kAbsent;
  std::uint64_t txn = 0;  // These two as the broker last gave them.
  std::uint64_t position = 0;
  Timestamp stored_at = kNever;
  Timestamp committed_at = kNever;
  int checks = 0;
  bool discussed = false;  // There has been a check or a verdict.
  bool ever_doubted = false;
  bool overruled = false;  // An operator has decided it without regard to the database.
  bool delivered = false;
};

// One message.
struct Letter {
  std::size_t number = 0;
  Parcel* parcel = nullptr;
  std::size_t topic = 0;
  bool wanted = false;  // It has `kWantedTag`.
  int order_key = 0;    // These two are zero for none.
  int message_group = 0;
  Millis delay{};
  std::string properties;
  std::string body;

  std::optional<Place> place;
  struct Share {
    bool received = false;
    // Entries in the group's retry and dead-letter queues.
    int repeats_asked = 0;
    int repeats_promised = 0;
    int repeats_seen = 0;
  };
  std::array<Share, kGroups.size()> shares;
  int times_buried = 0;  // For the group that leases.

  [[nodiscard]] int lane() const { return order_key != 0 ? order_key : -message_group; }
};

// A message as a client got it.
struct Sighting {
  std::int64_t offset = 0;
  std::uint64_t id = 0;
  std::string_view properties;
  std::string_view body;
};

// The promises, stated without any of the broker's code. It is told what clients ask and what they are answered, in
// the order that the broker answers, and throws a Violation when no correct broker could have done that.
class Model {
 public:
  enum class Kind : std::uint8_t { kTopic, kRetries, kDeadLetters };
  struct Slot {
    Letter* letter = nullptr;
    std::uint64_t id = 0;
    bool maybe_discarded = false;
    bool discarded = false;
  };
  struct Queue {
    std::string topic;
    int number = 0;
    Kind kind = Kind::kTopic;
    std::size_t owner = 0;                                 // The index of its topic, or else of its group.
    std::vector<Slot> slots;                               // What has been seen, by offset.
    std::array<std::int64_t, kGroups.size()> committed{};  // The furthest that each group has ever committed.
    std::int64_t read_to = 0;                              // By pulls.

    [[nodiscard]] bool is_read_by(std::size_t group) const {
      return kind == Kind::kTopic || (kind == Kind::kRetries && owner == group);
    }
  };

  Model(World& world, const Plan& plan);

  Parcel& new_parcel();
  Letter& new_letter(Parcel& parcel, std::size_t body_size);
  Letter& letter_in(const Sighting& sighting);

  // What the model has been told is tentative until an answer that was held for it leaves the broker.
  [[nodiscard]] std::size_t mark() const { return acknowledged_ + tentative_.size(); }
  void acknowledged(std::size_t mark);
  void crashed();
  void tentatively(Task if_acknowledged, Task if_crashed) {
    tentative_.push_back({std::move(if_acknowledged), std::move(if_crashed)});
  }
  void restarted(const std::function<bool(std::uint64_t txn)>& is_open);
  void queue_ends(const Queue& queue, std::int64_t end) const;

  void stored_plain(Parcel& parcel, std::uint64_t position);
  void stored_half(Parcel& parcel, std::uint64_t txn, std::uint64_t position);
  void asked(Parcel& parcel, std::uint64_t txn);
  // The log before `retained_from` has been given up.
  void told(Parcel& parcel, Word word, Response response, std::uint64_t retained_from);
  void recalled(Parcel& parcel);

  Letter& see(Place place, const Sighting& sighting);
  // A pull went from `from` up to `next`. For dead letters `group` is their owner.
  void pulled(std::size_t group, std::size_t queue, std::int64_t from, std::int64_t next,
              std::span<const Sighting> got);
  void committing(std::size_t group, Place place);
  void resumes_at(std::size_t group, Place place) const;
  void sent_back(std::size_t group, Place place, bool found);
  void discarded(Place place, bool found, bool replayed);
  void looked_up(const Letter& letter, bool found, bool was_in_queue) const;

  // Once the broker has nothing open: the first thing that is still owed, or nothing.
  [[nodiscard]] std::string debt() const;
  void check_order() const;
  void check_against_database(const Parcel& parcel, bool committed_there, bool has_barrier) const;

  std::deque<Parcel> parcels;
  std::deque<Letter> letters;
  std::vector<Queue> queues;
  bool resized = false;  // Then an order key may have moved to another queue.

 private:
  struct Tentative {
    Task if_acknowledged;
    Task if_crashed;
  };

  void change(Parcel& parcel, States from, States to);
  void expect_repeat(std::size_t group, Letter& letter);
  void see_first_delivery(Letter& letter, Place place);
  [[nodiscard]] bool is_owed(std::size_t group, Place place) const;
  [[nodiscard]] Slot& slot(Place place) { return queues[place.queue].slots[static_cast<std::size_t>(place.offset)]; }
  [[nodiscard]] std::string name_of(Place place) const;

  World& world_;
  const Plan& plan_;
  std::deque<Tentative> tentative_;
  std::size_t acknowledged_ = 0;
  std::uint64_t highest_txn_ = 0;  // That has been acknowledged.
};

}  // namespace escrow::simulator
