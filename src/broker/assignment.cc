#include "broker/assignment.h"

#include <algorithm>

#include "broker/directory.h"

namespace escrow::broker {

std::vector<std::uint16_t> allocate_queues(Allocation how, std::size_t queues, std::size_t members,
                                           std::size_t member) {
  const std::size_t count = queues / members + (member < queues % members ? 1 : 0);
  const std::size_t block = member * (queues / members) + std::min(member, queues % members);
  std::vector<std::uint16_t> share(count);
  for (std::size_t i = 0; i < count; ++i) {
    share[i] = static_cast<std::uint16_t>(how == Allocation::kBlocks ? block + i : member + i * members);
  }
  return share;
}

std::vector<Assignment> share_of(const Context& context, const Topics& topics, const Groups& groups, Members& members,
                                 const ShareQuery& query) {
  const store::Group* group = groups.find(query.group);
  const bool pops = !query.broadcast && group != nullptr && std::ranges::count(group->config.popped, query.topic) != 0;
  std::vector<Assignment> all;
  if (const auto route = route_of(context, topics, query.topic)) {
    for (const auto& [shard, topic] : *route) {
      if (pops) all.push_back({shard.broker_name});
      for (int queue = 0; !pops && queue < topic.read_queues; ++queue) all.push_back({shard.broker_name, queue});
    }
  } else if (pops) {
    all.push_back({context.config.broker_name});
  }
  if (pops || query.broadcast) return all;

  const std::vector<std::string> ids = members.client_ids(query.group, query.connection);
  const auto self = static_cast<std::size_t>(std::ranges::find(ids, query.client) - ids.begin());
  std::vector<Assignment> share;
  if (self == ids.size()) return share;
  for (const std::uint16_t index : allocate_queues(query.how, all.size(), ids.size(), self))
    share.push_back(all[index]);
  return share;
}

}  // namespace escrow::broker
