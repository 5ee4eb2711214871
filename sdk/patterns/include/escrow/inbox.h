#pragma once

#include <escrow/database.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace escrow::client {

// Gives a message one effect however often it is delivered: the consumer's SQL commits together with a unique row in
// `escrow_inbox`. Any thread may call it.
class Inbox {
 public:
  // `retention` must outlast the latest redelivery, such as an offset reset. Throws Exception for a bad argument.
  explicit Inbox(std::string group, std::chrono::seconds retention = std::chrono::days(14));

  // Runs `work` in a transaction on `database` and returns true, or returns false if that has been done for `key`:
  // the message's id or a business key, of 1 to 255 bytes. It waits for a consumer that is working on the same key.
  // Any failure throws TransactionError. Let it leave the handler, and the message is reported and comes again.
  bool once(Database& database, std::string_view key, const Work& work) const;

  // Deletes this group's rows past their retention, in short transactions, and says how many. Throws DatabaseError.
  std::int64_t prune(Database& database) const;

 private:
  std::string group_;
  std::chrono::seconds retention_;
};

}  // namespace escrow::client
