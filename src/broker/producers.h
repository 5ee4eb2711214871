#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "broker/clients.h"

namespace escrow::broker {

// A producer group's name as transactions store it.
using GroupHash = std::uint64_t;

// The connected producers, and which of them to ask about a transaction.
class Producers {
 public:
  Producers(Context& context, const Clients& clients) : context_(context), clients_(clients) {}

  // `topic` is one that it has sent a half to, if any.
  void enrol(ConnectionId connection, std::string_view group, TopicId topic = {});
  void leave(ConnectionId connection, std::string_view group);
  void disconnect(ConnectionId connection);

  [[nodiscard]] std::vector<ConnectionId> members(std::string_view group) const;
  [[nodiscard]] bool is_member(ConnectionId connection, GroupHash group) const;
  [[nodiscard]] std::string_view name_of(GroupHash group) const { return groups_.at(group).name; }

  [[nodiscard]] bool has_members(GroupHash group) const { return groups_.contains(group); }
  [[nodiscard]] std::vector<std::string> groups_of(ConnectionId connection) const;
  // The groups that have two members with no topic in common, with those two.
  struct Strangers {
    std::string group;
    std::array<std::pair<ConnectionId, TopicId>, 2> members;
  };
  [[nodiscard]] std::vector<Strangers> unrelated_members() const;

  // Picks the producer to ask and takes one of its slots, or returns zero if the transaction must wait.
  // `sender` is the connection that sent the half, if that is known.
  ConnectionId take_slot(TxnId id, const store::Txn& txn, ConnectionId sender);
  // Frees the slot, on an answer or because the check was not sent after all.
  void free_slot(ConnectionId connection, GroupHash group, TxnId id);
  void expire_slots();
  [[nodiscard]] Timestamp next_expiry() const { return next_expiry_; }

  // Whether a waiting transaction may have found a producer since the last call.
  bool take_news() { return std::exchange(news_, false); }

 private:
  struct Slot {
    TxnId txn;
    Timestamp expires;
    std::uint32_t bytes = 0;
  };
  struct Producer {
    absl::flat_hash_set<TopicId> topics;
    std::vector<Slot> slots;  // Unanswered checks, oldest first.
    std::uint64_t slot_bytes = 0;
    bool silent = false;  // It let a check expire, and has answered none since.
  };
  struct Group {
    std::string name;
    absl::flat_hash_map<ConnectionId, Producer> members;
  };

  void remove(ConnectionId connection, GroupHash group);
  [[nodiscard]] bool has_room(ConnectionId connection, const Producer& producer) const;

  Context& context_;
  const Clients& clients_;
  absl::flat_hash_map<GroupHash, Group> groups_;
  absl::flat_hash_map<ConnectionId, absl::flat_hash_set<GroupHash>> groups_of_;
  std::size_t enrolments_ = 0;
  Timestamp next_expiry_ = kNever;
  bool news_ = false;
};

}  // namespace escrow::broker
