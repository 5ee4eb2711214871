#include "broker/scan.h"

#include <algorithm>

#include "broker/disagreement.h"

namespace escrow::broker {
namespace {

constexpr QueueOffset kEntriesPerScan = 2048;  // So that a filter that matches nothing does not hog the core thread.
constexpr std::size_t kFilteredReadAhead = 256;

}  // namespace

Scan::Scan(Context& context, Retries& retries, Terms terms, QueueOffset from, std::vector<Message>& taken)
    : context_(context), retries_(retries), terms_(std::move(terms)), taken_(taken), next_(from) {
  taken_.clear();
}

bool Scan::needs_body(const store::QueueEntry& entry) const {
  // Expired: it was owed to nobody, and its body lay in an older segment than the entry.
  if (!context_.has_body(entry.delivery)) return false;
  const auto may_match = [&](const Filter& filter) { return filter.may_match(entry.delivery.tag_hash); };
  return may_match(terms_.filter) ||
         (terms_.dispute != nullptr && std::ranges::any_of(terms_.dispute->filters, may_match));
}

Scan::Candidates Scan::take_from_memory() {
  const QueueOffset end = std::min(context_.catalog().queue(terms_.queue).visible, next_ + kEntriesPerScan);
  while (next_ < end) {
    const Candidate candidate{next_, context_.store.entry(terms_.queue, next_)};
    if (!needs_body(candidate.entry)) {
      ++next_;
    } else if (const auto body = context_.store.log().peek(candidate.entry.delivery.body)) {
      if (!look_at(candidate, *body)) break;
    } else {
      if (taken_.empty()) return gather(end);
      break;
    }
  }
  return {};
}

Scan::Candidates Scan::gather(QueueOffset end) const {
  // Only SQL92 turns many bodies down after reading them.
  const bool picky = terms_.filter.type() == Filter::kSql92;
  const std::size_t most = picky ? std::max(terms_.max_messages, kFilteredReadAhead) : terms_.max_messages;
  Candidates candidates;
  std::size_t bytes = 0;
  for (QueueOffset offset = next_; offset < end && candidates.size() < most && bytes < terms_.max_bytes; ++offset) {
    const store::QueueEntry entry = context_.store.entry(terms_.queue, offset);
    if (!needs_body(entry)) continue;
    candidates.push_back({offset, entry});
    bytes += entry.delivery.body_size;
  }
  return candidates;
}

void Scan::take_read(const Candidates& candidates, log::Log::Records bodies) {
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    next_ = candidates[i].offset;
    if (!look_at(candidates[i], bodies[i])) return;
  }
}

bool Scan::look_at(const Candidate& candidate, const log::Record& body) {
  const store::QueueEntry& entry = candidate.entry;
  if (!taken_.empty() && bytes_ + body.size() > terms_.max_bytes) return false;
  const Message message{entry.id,
                        entry.delivery,
                        candidate.offset,
                        entry.time,
                        context_.catalog().topic(terms_.queue.topic).config.name,
                        store::content_of(body)};
  const auto matches = [&](const Filter& filter) { return filter.matches(message.content.properties); };
  if (matches(terms_.filter)) {
    taken_.push_back(message);
    bytes_ += body.size();
  } else if (terms_.dispute != nullptr && std::ranges::any_of(terms_.dispute->filters, matches)) {
    // The group has one offset, so passing the message would lose it for the member that wants it.
    blocked_ = context_.now < terms_.dispute->since + kRollingDeploy;
    // Burying appends to the log, which may move the bodies already taken.
    if (blocked_ || !taken_.empty() || entry.delivery.body < context_.store.start()) return false;
    retries_.bury(terms_.group, message, Cause::kPassedOver);
  }
  ++next_;
  return taken_.size() < terms_.max_messages;
}

}  // namespace escrow::broker
