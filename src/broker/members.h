#pragma once

#include <map>
#include <set>

#include "broker/clients.h"
#include "broker/deadlines.h"
#include "broker/filter.h"
#include "broker/groups.h"

namespace escrow::broker {

// One topic of a consumer's heartbeat.
struct Interest {
  std::string filter_type;
  std::string expression;
  std::int64_t version = 0;
  Result<Filter> filter;  // Set by `join`. A bad one is reported to each pull.
};

// A consumer, as its heartbeat describes it.
struct Member {
  bool push = false;
  bool broadcast = false;
  bool has_share = true;  // Of the queues. Otherwise it receives from them all.
  store::StartPolicy start = store::StartPolicy::kUnknown;
  store::ByName<Interest> topics;
};

// Members of one group want different messages of a topic.
struct Dispute {
  std::vector<Filter> filters;
  Timestamp since;
};

// The stored filter of a group whose members disagree. It matches everything, and tells no member's own wish.
constexpr std::string_view kDisputedFilter;

// The connected members of consumer groups.
class Members {
 public:
  Members(Context& context, const Clients& clients, Topics& topics, Groups& groups);

  Status join(ConnectionId connection, std::string_view group, Member member);
  void leave(ConnectionId connection, std::string_view group);
  // A heartbeat lists all the groups of a client. Go never says otherwise that one of its consumers has stopped.
  void leave_all_but(ConnectionId connection, const std::set<std::string>& groups);
  void disconnect(ConnectionId connection);

  // The client ids among which `asker` should divide the queues, sorted.
  std::vector<std::string> client_ids(std::string_view group, ConnectionId asker);
  // The connection is consuming for the group, whether or not it has sent a heartbeat.
  void note_activity(std::string_view group, ConnectionId connection);

  using Roster = std::map<ConnectionId, Member>;
  [[nodiscard]] const Roster& roster(std::string_view group) const;
  [[nodiscard]] const Dispute* dispute(std::string_view group, std::string_view topic) const;

  // Who wants what, if the members differ. Otherwise empty.
  [[nodiscard]] std::string_view disagreement(std::string_view group) const;
  [[nodiscard]] std::vector<std::string> groups_of(ConnectionId connection) const;

  void run();
  [[nodiscard]] Timestamp next_work() const { return reviews_.next(); }

 private:
  // After a broken connection or a restart, clients go on consuming for up to 30 s before their next heartbeat says
  // who they are. While there is such a stranger, the members that went missing keep their share of the queues.
  struct Live {
    Roster roster;
    std::set<ConnectionId> strangers;
    store::ByName<Timestamp> missing;  // Client ids, and until when they are remembered.
    std::vector<std::string> announced_ids;
    store::ByName<Dispute> disputes;
    store::ByName<Timestamp> unwanted_since;  // Stored subscriptions that no member has.
    std::string reported;
    Timestamp logged_at;
    Timestamp next_review = kNever;
    Timestamp remind_at = kNever;
  };

  [[nodiscard]] Status check_room(const store::Group& group, ConnectionId connection, const Member& member) const;
  void review(const std::string& group, bool topics_changed = false);
  void review_subscriptions(const store::Group& group, Live& live);
  void review_at(const std::string& group, Live& live, Timestamp at);
  void notify(const std::string& group, const Live& live);
  void remove(ConnectionId connection, const std::string& group, bool may_return);

  Context& context_;
  const Clients& clients_;
  Topics& topics_;
  Groups& groups_;
  store::ByName<Live> live_;
  std::map<ConnectionId, std::set<std::string>> groups_of_;
  Deadlines<std::string> reviews_;
  std::size_t weight_ = 0;  // Of all rosters, against limits::kSubscriptions.
};

}  // namespace escrow::broker
