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
  // For a small task, when no earlier one is unfinished. It may be run where that saves waking a thread.
  virtual void post_lone(Task task) { post(std::move(task)); }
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
    worker.post(chain(std::move(work), std::move(done)));
  }
  // The task that does so.
  template <class Work, class Done>
  [[nodiscard]] Task chain(Work work, Done done) const {
    return [&back = core, work = std::move(work), done = std::move(done)]() mutable {
      back.post([result = work(), done = std::move(done)]() mutable { done(std::move(result)); });
    };
  }
};

}  // namespace escrow
