#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace escrow::client {

// All the SQL in which the databases differ.
struct Dialect {
  std::string_view schema;
  bool numbers_placeholders = false;  // `$1` in place of `?`.
  std::string_view unless_present;    // Ends an INSERT that passes over a duplicate key. Empty if the driver does that.
  const char* begin = "BEGIN";        // For a transaction that will write.
  bool has_one_writer = false;        // An open transaction holds up all others.

  // `mark` makes something that ends with the transaction, and `verify_mark` fails without it. So a COMMIT behind it
  // is never taken for a success after the transaction has failed, or ended inside the application's function.
  const char* mark = "SAVEPOINT escrow_mark";
  const char* verify_mark = "RELEASE SAVEPOINT escrow_mark";

  // Where there are any, these run before and after a transaction with the application's SQL in it.
  const char* enter = nullptr;
  const char* leave = nullptr;

  // An expression to compare `created_at` with.
  std::string (*ago)(std::chrono::seconds age) = nullptr;
  // Sets up a connection that belongs to a pattern, to wait at most this long for a lock.
  std::vector<std::string> (*set_up)(std::chrono::milliseconds patience) = nullptr;
};

}  // namespace escrow::client
