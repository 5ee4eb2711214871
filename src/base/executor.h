#pragma once

#include <functional>
#include <utility>

namespace escrow {

using Task = std::function<void()>;

// The seam for threads: runs tasks later, never inside `post`. Any thread may post.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void post(Task task) = 0;
};

// Where each kind of work runs. All but `readers` run one task at a time, in order.
struct Executors {
  Executor& core;        // Owns the broker's state.
  Executor& writer;      // Writes and syncs the log.
  Executor& readers;     // Reads that may wait for the disk, and checks of compressed bodies.
  Executor& background;  // Index pages, checkpoints and deletion.

  // Runs `work` on `worker`, then `done` with its result on the core thread.
  template <class Work, class Done>
  void offload(Executor& worker, Work work, Done done) const {
    worker.post([&back = core, work = std::move(work), done = std::move(done)]() mutable {
      back.post([result = work(), done = std::move(done)]() mutable { done(std::move(result)); });
    });
  }
};

}  // namespace escrow
