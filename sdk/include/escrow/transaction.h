#pragma once

#include <escrow/error.h>
#include <escrow/message.h>
#include <escrow/options.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace escrow::client {

enum class Verdict : std::uint8_t {
  kCommit,
  // From a check, Escrow takes this as a guess, since "no row" may mean "still running", and asks again for a while.
  kRollback,
  // A rollback that is final at once, because the local transaction has been shut out and can never commit.
  kRollbackFenced,
  kUnknown,  // The broker will ask again.
};

// What a callback answers: a Verdict alone, or one with the reason why it is not a commit.
struct Decision {
  Decision(Verdict answer, std::string why = {}) : verdict(answer), reason(std::move(why)) {}

  Verdict verdict;
  std::string reason;  // Becomes the Outcome's error. From a check it goes to `Options::on_error`.
};

struct Transaction {
  std::string id;  // The id of the first message.
  // Each with its id. A check brings only the first, whose verdict decides them all.
  std::vector<Message> messages;
  std::chrono::system_clock::time_point sent_at;  // On the clock of the producer that sent it.
};

// Runs the local transaction, or finds out how it ended. An exception counts as kUnknown.
using Execute = std::function<Decision(const Transaction&)>;
using Check = std::function<Decision(const Transaction&)>;

enum class State : std::uint8_t {
  kCommitted,   // The messages will be delivered.
  kRolledBack,  // They will not. If the halves were not stored, `execute` has not run.
  kUnknown,     // Not yet known: a check will settle it.
};

struct [[nodiscard]] Outcome {
  State state = State::kUnknown;
  std::optional<Error> error;  // Its text ends with the state, in words.
  bool executed = false;       // Whether `execute` was called.
  bool acknowledged = false;   // Whether the broker has confirmed the verdict. If not, it is repeated until then.
  std::string id;

  [[nodiscard]] bool committed() const { return state == State::kCommitted; }
};

struct TransactionOptions {
  std::string group;  // Any producer of the group may be asked about any of its transactions.
  // Threads for the `execute` of asynchronous sends. With 0 it runs on the network thread and must not block.
  std::size_t execute_threads = 4;
  std::size_t check_threads = 2;
  // If false, an Outcome comes as soon as `execute` returns, and the verdict is delivered in the background.
  bool await_verdict = true;
  // Past either limit on unfinished transactions, the next waits for room, and fails with kBusy after the timeout.
  std::size_t max_in_flight = 4096;
  std::size_t max_bytes_in_flight = std::size_t{32} << 20;
  // Topics whose brokers this producer joins at once, to answer checks before it has sent anything.
  // Empty: every broker that the name server knows.
  std::vector<std::string> topics;
};

// Stores messages as hidden halves, runs the local transaction, and tells the broker its verdict.
// Any thread may call it. `check` runs on threads of its own, possibly while that transaction's `execute` still does.
class TransactionProducer {
 public:
  // Called exactly once, on the network thread, so it must not block. It may start further asynchronous sends.
  // A transaction that is refused before it starts is answered on the calling thread.
  using Done = std::function<void(Outcome)>;

  // Throws Exception for a bad option. It does not wait for a broker.
  TransactionProducer(Options options, TransactionOptions transactions, Check check);
  ~TransactionProducer();
  TransactionProducer(const TransactionProducer&) = delete;
  TransactionProducer& operator=(const TransactionProducer&) = delete;

  // Runs `execute` on the calling thread.
  Outcome send(Message message, const Execute& execute);
  void send_async(Message message, Execute execute, Done done);

  // Up to 1,024 messages, on any topics of one broker name: all are delivered or none. RocketMQ cannot do this.
  Outcome send_all(std::vector<Message> messages, const Execute& execute);
  void send_all_async(std::vector<Message> messages, Execute execute, Done done);

  // Finishes the transactions in flight, and refuses later ones. A verdict that the broker has not confirmed within
  // the timeout is left to a check. The destructor calls it. Not from a callback.
  void stop();

 private:
  friend class Barrier;
  class Impl;

  // Runs on the calling thread while the halves travel. Its argument waits, and says if they are stored by then.
  using Meanwhile = std::function<void(const std::function<bool(std::chrono::milliseconds)>&)>;
  Outcome send_overlapped(std::vector<Message> messages, const Meanwhile& meanwhile, const Execute& execute);

  std::unique_ptr<Impl> impl_;
};

}  // namespace escrow::client
