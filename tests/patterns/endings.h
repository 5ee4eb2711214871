#pragma once

#include <escrow/database.h>
#include <gtest/gtest.h>

// Ways for a transaction to end, and checks on how it did.
namespace escrow::client {

inline testing::AssertionResult ended(State state, const std::string& text, State expected, const std::string& part) {
  const char* words = expected == State::kUnknown     ? "known"
                      : expected == State::kCommitted ? "committed"
                                                      : "rolled back";
  if (state == expected && text.find(part) != std::string::npos && text.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "state " << static_cast<int>(state) << ": " << text;
}

inline testing::AssertionResult ended(const Outcome& outcome, State expected, const std::string& part) {
  return ended(outcome.state, outcome.error ? outcome.error->text : "no error", expected, part);
}

inline testing::AssertionResult throws(const std::function<void()>& call, State expected, const std::string& part) {
  try {
    call();
  } catch (const TransactionError& error) {
    return ended(error.state(), error.what(), expected, part);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline void must_not_run() { ADD_FAILURE() << "the function ran"; }
inline void give_up() { throw std::runtime_error("out of stock"); }

inline void in_transaction(Database& database, const char* end, const Work& work) {
  database.execute("BEGIN");
  work();
  database.execute(end);
}

}  // namespace escrow::client
