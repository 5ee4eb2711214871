#pragma once

#include <escrow/database.h>

#include <chrono>
#include <string>
#include <string_view>

struct redisContext;  // NOLINT(readability-identifier-naming)

namespace escrow::client {

struct RedisInboxOptions {
  std::chrono::milliseconds lease = std::chrono::seconds(60);  // The longest that `work` may take.
  std::chrono::milliseconds retention = std::chrono::days(14);
};

// Filters out redeliveries where the effect is not in a SQL database. Any thread may call it.
//
// Its promise is weaker than Inbox's, because the effect and the mark are not one transaction. `work` runs again if
// the process dies between the two, if it outlasts its lease, or if Redis loses the key.
class RedisInbox {
 public:
  // Throws Exception for a bad argument.
  explicit RedisInbox(const std::string& group, RedisInboxOptions options = {});

  // Runs `work` and returns true, or returns false if that has been done for `key`. Any failure throws
  // TransactionError, and so does a key that another consumer is still working on, since that one may yet fail.
  bool once(redisContext* redis, std::string_view key, const Work& work) const;

 private:
  std::string prefix_;
  RedisInboxOptions options_;
};

}  // namespace escrow::client
