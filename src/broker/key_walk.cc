#include "broker/key_walk.h"

#include <algorithm>

namespace escrow::broker {

// A trim during a pass may have carried a message from ahead of the walk to the end of the log, which is behind it.
bool KeyWalk::needs_a_pass(const store::Store& store) const {
  return !start_ || (*start_ != store.start() && !before_);
}

void KeyWalk::step(store::Store& store, std::function<void(bool)> done) {
  found_.clear();
  Executor& core = store.executors().core;
  if (cut_short() || (!next_ && !needs_a_pass(store))) return core.post([done = std::move(done)] { done(false); });
  if (!next_) {
    start_ = store.start();
    next_ = store.log().appended();
  }
  auto look = [this, &store, done = std::move(done)] {
    std::vector<LogPosition> all;
    next_ = store.keys().step(hash_, next_, all);
    std::erase_if(all, [&](LogPosition record) { return before_ && record >= before_; });
    all.erase(std::ranges::unique(all).begin(), all.end());
    found_.assign(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), left_)));
    left_ -= found_.size();
    done(true);
  };
  store::ColdPages cold = store.keys().cold(hash_, next_);
  cold.empty() ? core.post(std::move(look)) : store.warm(std::move(cold), std::move(look));
}

}  // namespace escrow::broker
