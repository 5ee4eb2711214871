#pragma once

#include <nlohmann/json_fwd.hpp>

#include "etcd/connection.h"

namespace escrow::etcd {

using Json = nlohmann::json;

// Never throws, even for text that is not UTF-8.
std::string to_text(const Json& json);

// What all of a node's connections to etcd share, so that what one learns spares the others the wait.
class Members {
 public:
  Members(Options options, std::vector<Url> urls) : options_(std::move(options)), urls_(std::move(urls)) {}

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::vector<Url>& urls() const { return urls_; }
  [[nodiscard]] std::size_t current() const { return current_; }
  void leave(std::size_t member) { current_.compare_exchange_strong(member, (member + 1) % urls_.size()); }

  // Nothing while the user has to log in, and empty if etcd asks for none.
  [[nodiscard]] std::optional<std::string> token() const {
    const std::lock_guard lock(mutex_);
    return token_;
  }
  void set_token(std::optional<std::string> token) {
    const std::lock_guard lock(mutex_);
    token_ = std::move(token);
  }

 private:
  const Options options_;
  const std::vector<Url> urls_;
  std::atomic<std::size_t> current_ = 0;
  mutable std::mutex mutex_;
  std::optional<std::string> token_;
};

// One thread's line to the JSON gateway of etcd.
class Gateway {
 public:
  explicit Gateway(Members& members) : members_(members), connection_(members.options()) {}

  // Tries each member once, until one answers. A member that gave no answer may have carried out the request, or may do
  // so later, so a request must be safe to repeat. The fault is kUnavailable if trying again may help.
  Result<Json> call(const std::string& path, const Json& request, std::chrono::milliseconds patience = kPatience);

  // Hands over the messages of a stream from that member, until it ends or `receive` returns false.
  void stream(std::size_t member, const std::string& path, const Json& request,
              const std::function<bool(const Json&)>& receive);

  // For any thread. See Connection.
  void interrupt() { connection_.interrupt(); }
  void close() { connection_.close(); }
  [[nodiscard]] bool is_closed() const { return connection_.is_closed(); }

 private:
  struct Reply;
  Result<Reply> exchange(const Url& url, Connection::Request request);
  Result<Reply> exchange_as_user(const Url& url, Connection::Request request);

  Members& members_;
  Connection connection_;
};

}  // namespace escrow::etcd
