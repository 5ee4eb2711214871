#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/worker.h"
#include "broker/access_account.h"
#include "http/server.h"

namespace escrow::app {

// The accounts of a file that may be edited while the broker runs.
class LiveAccounts {
 public:
  explicit LiveAccounts(std::string path) : path_(std::move(path)) {}

  // Comes first. Warns of addresses that need no signature.
  Status load();
  // Takes up a change once two calls in a row have seen it, so that a file is not caught half written. If the file is
  // broken, it logs why and keeps the accounts that it has.
  void poll();
  // Polls from now on, on a thread of its own.
  void watch();

  // The rest are for any thread.
  [[nodiscard]] std::shared_ptr<const broker::Accounts> current() const;
  // Grows with each change, and is cheap to ask for.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] http::Role role_of(std::string_view access_key, std::string_view secret_key) const;

 private:
  Status adopt(const Result<std::string>& text);

  const std::string path_;
  std::string last_seen_;  // The file's text, or why it could not be read.
  std::string last_tried_;
  mutable std::mutex mutex_;
  std::shared_ptr<const broker::Accounts> accounts_;  // Guarded by `mutex_`.
  std::atomic<std::uint64_t> version_ = 0;
  std::optional<Worker> watcher_;
};

}  // namespace escrow::app
