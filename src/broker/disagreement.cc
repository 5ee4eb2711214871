#include "broker/disagreement.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "broker/assignment.h"
#include "broker/names.h"

namespace escrow::broker {

store::ByName<Wish> combine_wishes(const Members::Roster& roster) {
  store::ByName<Wish> wishes;
  for (const auto& [connection, member] : roster) {
    for (const auto& [topic, interest] : member.topics) {
      Wish& wish = wishes[topic];
      const Filter filter = interest.filter ? *interest.filter : Filter();
      if (std::ranges::find(wish.filters, filter) == wish.filters.end()) wish.filters.push_back(filter);
      // Pull consumers report a policy that is not the one they follow.
      if (member.push) wish.start = member.start;
      wish.broadcast = wish.broadcast && member.broadcast;
    }
  }
  return wishes;
}

std::string describe_disagreement(const Members::Roster& roster, const Clients& clients, const Topics& topics) {
  std::map<std::string_view, const Member*> by_id;
  for (const auto& [connection, member] : roster) by_id[clients.at(connection).id] = &member;

  std::vector<std::string> reports;
  for (const auto& [name, wish] : combine_wishes(roster)) {
    if (wish.broadcast || names::is_retry_topic(name)) continue;
    const store::Topic* topic = topics.find(name);
    const std::size_t queues = topic == nullptr ? 0 : topic->config.read_queues;
    std::vector<std::string> stands;
    std::vector<std::uint16_t> unread;
    bool differs = wish.filters.size() > 1;
    for (const auto& [id, member] : by_id) {
      if (const auto interest = member->topics.find(name); interest != member->topics.end()) {
        stands.push_back(fmt::format("{} wants '{}'", id, excerpt(interest->second.expression)));
        continue;
      }
      differs = true;
      const auto share = allocate_queues(Allocation::kBlocks, queues, by_id.size(), stands.size());
      if (member->has_share) unread.insert(unread.end(), share.begin(), share.end());
      stands.push_back(fmt::format("{} does not subscribe", id));
    }
    if (!differs) continue;
    reports.push_back(fmt::format("on topic {}, {}", name, fmt::join(stands, ", ")));
    if (!unread.empty()) reports.back() += fmt::format(", which leaves queues {} unread", fmt::join(unread, " "));
  }
  return fmt::format("{}", fmt::join(reports, "; "));
}

}  // namespace escrow::broker
