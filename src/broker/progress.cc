#include "broker/progress.h"

#include "base/logging.h"

namespace escrow::broker {

Status Progress::commit(std::string_view group, std::string_view topic, std::int64_t queue, QueueOffset offset) {
  const auto key = topics_.queue(topic, queue);
  ESCROW_TRY(key);
  const auto owner = groups_.use(group);
  ESCROW_TRY(owner);
  commit(**owner, *key, offset);
  return {};
}

void Progress::commit(const store::Group& group, QueueKey queue, QueueOffset offset) {
  if (find_pending(group, queue) == pending_.end()) groups_.commit(group, queue, offset);
}

Progress::Resets::iterator Progress::find_pending(const store::Group& group, QueueKey queue) {
  const auto found = pending_.empty() ? pending_.end() : pending_.find({group.config.name, queue});
  if (found == pending_.end()) return found;
  // Nothing moves the offset meanwhile, unless the group or the topic is deleted. A namesake has not been reset.
  const auto stored = group.offsets.find(queue);
  if (stored != group.offsets.end() && stored->second == found->second.offset) return found;
  pending_.erase(found);
  return pending_.end();
}

Result<Progress::Offsets> Progress::reset(const Reset& request) {
  const auto topic = topics_.get(request.topic);
  ESCROW_TRY(topic);
  if (request.queue) ESCROW_TRY(topics_.queue(request.topic, *request.queue));
  const auto found = groups_.get(request.group);
  ESCROW_TRY(found);
  const store::Group* group = *found;

  Offsets offsets;
  for (const QueueKey key : (*topic)->keys()) {
    if (request.queue && *request.queue != key.queue) continue;
    const store::Queue& queue = context_.catalog().queue(key);
    QueueOffset offset = request.offset ? *request.offset : context_.store.first_at(key, request.time);
    if (offset < queue.begin || offset > queue.visible) {
      return fail(Fault::kInvalid, "queue {} holds offsets {} to {}, not {}", key.queue, queue.begin, queue.visible,
                  offset);
    }
    if (const auto old = group->offsets.find(key); !request.may_skip && old != group->offsets.end()) {
      offset = std::min(offset, old->second);
    }
    offsets.emplace_back(key, offset);
  }

  const Members::Roster& roster = members_.roster(request.group);
  for (const auto& [key, offset] : offsets) {
    groups_.commit(*group, key, offset);
    pending_.erase({group->config.name, key});
    news_.push_back(key);
    if (roster.empty()) continue;
    Pending& pending = pending_[{group->config.name, key}] = {.offset = offset};
    for (const auto& [connection, member] : roster) {
      if (member.broadcast) pending.broadcasters.insert(connection);
    }
  }
  context_.store.log_offsets();
  say::info("reset the offsets of group {} on topic {}", request.group, request.topic);
  return offsets;
}

std::optional<QueueOffset> Progress::take_reset(const store::Group& group, QueueKey queue, ConnectionId connection) {
  const auto found = find_pending(group, queue);
  if (found == pending_.end()) return {};
  auto& [offset, broadcasters] = found->second;
  std::optional<QueueOffset> taken;
  if (broadcasters.empty() || broadcasters.erase(connection) != 0) taken = offset;
  // One that has gone will never be told, and must not keep the group's commits shut out.
  std::erase_if(broadcasters, [&](ConnectionId other) { return !members_.roster(group.config.name).contains(other); });
  if (broadcasters.empty()) pending_.erase(found);
  return taken;
}

}  // namespace escrow::broker
