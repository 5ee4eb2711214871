#pragma once

#include "base/worker.h"
#include "etcd/mirror.h"

namespace escrow::etcd {

// Reads all keys into the mirror. The result is their revision.
Result<Revision> load(Gateway& gateway, Mirror& mirror);

// Feeds etcd's events to the mirror. Whatever ends a watch, a compaction included, the next starts from a fresh load.
class Watch {
 public:
  // The mirror has been loaded.
  Watch(Members& members, Mirror& mirror);
  ~Watch() { gateway_.close(); }

  // A stalled watch looks like a quiet one, so one other thread calls this often. It breaks off a watch on a member
  // that has been left, and one that fails to deliver what reads have shown.
  void supervise();

 private:
  static constexpr std::size_t kNoMember = SIZE_MAX;

  void follow();

  Members& members_;
  Mirror& mirror_;
  Gateway gateway_;
  bool loaded_ = true;
  std::atomic<std::size_t> member_ = kNoMember;
  Revision awaited_ = 0;  // These two belong to the supervising thread.
  std::chrono::steady_clock::time_point awaited_since_;
  Worker worker_;
};

}  // namespace escrow::etcd
