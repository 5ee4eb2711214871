#include <escrow/outbox.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <utility>

#include "client/failures.h"
#include "outbox_row.h"
#include "sql.h"

namespace escrow::client {
namespace {

// Ids are handed out before the commit, so a lower one can appear later. Hence the relay keeps no position: it always
// takes the lowest ids that are left.
constexpr const char* kUnsent =
    "SELECT id, topic, message FROM escrow_outbox WHERE refusal IS NULL ORDER BY id LIMIT 128";
constexpr std::chrono::seconds kRelayPatience{30};

using PendingReceipt = std::shared_future<Receipt>;

bool is_settled(const Receipt& receipt) { return receipt || receipt.error->cause == Cause::kInvalid; }

PendingReceipt start_sending(Producer& producer, std::optional<Message> message) {
  const auto promise = std::make_shared<std::promise<Receipt>>();
  if (message) {
    producer.send_async(std::move(*message), [promise](Receipt receipt) { promise->set_value(std::move(receipt)); });
  } else {
    promise->set_value({.error = Error{Cause::kInvalid, "the row does not hold a message"}});
  }
  return promise->get_future();
}

// Sends the rows side by side, except that one with an order key waits until the one before it has been stored.
// Returns a receipt by row id, for those that it sent.
std::map<std::int64_t, PendingReceipt> send_rows(Producer& producer, const Rows& rows, const std::stop_token& stop) {
  std::map<std::int64_t, PendingReceipt> receipts;
  std::map<std::pair<std::string, std::string>, PendingReceipt> latest;  // By topic and order key.
  for (std::size_t row = 0; row < rows.cells.size() && !stop.stop_requested(); ++row) {
    std::optional<Message> message = outbox_row::decode(rows.cells[row][1], rows.cells[row][2]);
    PendingReceipt unordered;
    PendingReceipt& last =
        message && !message->order_key.empty() ? latest[{message->topic, message->order_key}] : unordered;
    if (last.valid() && !is_settled(last.get())) continue;
    last = start_sending(producer, std::move(message));
    receipts.emplace(rows.number(row), last);
  }
  return receipts;
}

RelayOptions validated(RelayOptions options) {
  require_option(options.poll_interval.count() > 0 && options.retry_interval.count() > 0,
                 "a relay's poll_interval and retry_interval must be positive");
  return options;
}

// A refusal may quote any bytes of its message. If the database refused those, no row could be deleted with it.
std::string in_ascii(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace

std::string add_to_outbox(Database& database, Message message) {
  if (database.status() == Database::Status::kIdle) {
    throw DatabaseError("a message enters the outbox inside the transaction that it belongs to, and none is open");
  }
  if (message.id.empty()) message.id = make_message_id();
  const std::string bytes = outbox_row::encode(message);
  const Statement insert = sql::statement(database, "INSERT INTO escrow_outbox (topic, message) VALUES (?, ?)",
                                          {message.topic, Bytes{bytes}});
  database.run({&insert, 1});
  return std::move(message.id);
}

Relay::Relay(Options options, Connect connect, RelayOptions relay)
    : options_(validated(relay)),
      on_error_(options.on_error),
      connections_(sql::with_patience(std::move(connect), kRelayPatience)),
      producer_(std::move(options), {.group = "escrow-relay"}),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Relay::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    std::chrono::milliseconds pause = options_.retry_interval;
    try {
      pause = relay_some(stop);
    } catch (...) {
      report_to(on_error_,
                {Cause::kApplication, "the relay cannot use the outbox, and will try again: " + thrown_text()});
    }
    stopped.wait_for(lock, stop, pause, [] { return false; });
  }
}

std::chrono::milliseconds Relay::relay_some(const std::stop_token& stop) {
  const Pool::Lease database = connections_.take();
  const Rows rows = sql::read(*database, {kUnsent});
  if (rows.cells.empty()) return options_.poll_interval;

  const auto receipts = send_rows(producer_, rows, stop);
  std::vector<Statement> changes;
  std::deque<std::string> refusals;  // The changes point into them.
  std::optional<Error> obstacle;
  for (const auto& [id, pending] : receipts) {
    const Receipt& receipt = pending.get();
    if (receipt) {
      changes.push_back(sql::statement(*database, "DELETE FROM escrow_outbox WHERE id = ?", {id}));
    } else if (is_settled(receipt)) {
      const std::string& refusal = refusals.emplace_back(in_ascii(receipt.error->text));
      changes.push_back(sql::statement(*database, "UPDATE escrow_outbox SET refusal = ? WHERE id = ?", {refusal, id}));
      report_to(on_error_,
                {Cause::kInvalid, "row " + std::to_string(id) + " of the outbox is set aside: " + receipt.error->text});
    } else {
      obstacle = receipt.error;
    }
  }
  sql::write(*database, std::move(changes));
  if (!obstacle) return {};
  report_to(on_error_, {obstacle->cause, "the relay cannot send, and will try again: " + obstacle->text});
  return options_.retry_interval;
}

}  // namespace escrow::client
