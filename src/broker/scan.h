#pragma once

#include <vector>

#include "broker/members.h"
#include "broker/retries.h"

namespace escrow::broker {

// One pass over a queue for one poll: which messages it takes, which it passes, and where it must stop.
class Scan {
 public:
  struct Terms {
    const store::Group& group;
    QueueKey queue;
    Filter filter;
    const Dispute* dispute = nullptr;
    std::size_t max_messages = 0;
    std::size_t max_bytes = 0;
  };
  // An entry whose body must be looked at.
  struct Candidate {
    QueueOffset offset = 0;
    store::QueueEntry entry;
  };
  using Candidates = std::vector<Candidate>;

  // `taken` is cleared, and then receives the messages.
  Scan(Context& context, Retries& retries, Terms terms, QueueOffset from, std::vector<Message>& taken);

  // Goes on for as long as the bodies are in memory. If it has taken nothing by then, it returns what to read from the
  // disk and pass to `take_read` of a new scan.
  Candidates take_from_memory();
  void take_read(const Candidates& candidates, log::Log::Records bodies);

  [[nodiscard]] QueueOffset next() const { return next_; }
  // It stopped before a message that is for another member of the group.
  [[nodiscard]] bool blocked() const { return blocked_; }

 private:
  [[nodiscard]] bool needs_body(const store::QueueEntry& entry) const;
  [[nodiscard]] Candidates gather(QueueOffset end) const;
  // False if the scan ends here.
  bool look_at(const Candidate& candidate, const log::Record& body);

  Context& context_;
  Retries& retries_;
  const Terms terms_;
  std::vector<Message>& taken_;
  QueueOffset next_;
  std::size_t bytes_ = 0;
  bool blocked_ = false;
};

}  // namespace escrow::broker
