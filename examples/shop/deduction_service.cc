// The stock service and the account service, which differ only in their data. Each takes an amount from a holder (a
// product or a customer), has the order cancelled if that falls short, and gives back what a cancelled order took.
#include <escrow/inbox.h>
#include <escrow/outbox.h>

#include <sstream>

#include "shop.h"

namespace shop {
namespace {

// Locks the order's row, so that its deduction and its cancellation take turns. Either may arrive first.
Rows lock_order(Database& database, std::int64_t order) {
  return database.execute(
      "INSERT INTO deductions (order_id) VALUES ($1) ON CONFLICT (order_id) DO UPDATE SET order_id = $1 "
      "RETURNING cancelled, holder, amount",
      {order});
}

void deduct(Database& database, std::int64_t order, std::int64_t holder, std::int64_t amount) {
  if (lock_order(database, order).number() == 1) return;
  const Rows taken =
      database.execute("UPDATE holdings SET amount = amount - $2 WHERE holder = $1 AND amount >= $2", {holder, amount});
  if (taken.changed == 1) {
    database.execute("UPDATE deductions SET holder = $2, amount = amount + $3 WHERE order_id = $1",
                     {order, holder, amount});
  } else {
    const std::string id = std::to_string(order);
    add_to_outbox(database, {.topic = kCancellations, .body = id, .keys = {"order-" + id}});
  }
}

void cancel(Database& database, std::int64_t order) {
  const Rows taken = lock_order(database, order);
  database.execute("UPDATE holdings SET amount = amount + $2 WHERE holder = $1",
                   {taken.number(0, 1), taken.number(0, 2)});
  database.execute("UPDATE deductions SET cancelled = 1, amount = 0 WHERE order_id = $1", {order});
}

}  // namespace

void run_deduction_service(const std::string& name, const Options& broker, const Connect& connect, bool use_inbox) {
  Pool pool(connect);
  const Inbox inbox(name);
  const Relay relay(broker, connect);

  const auto handle = [&](const Received& message) {
    const bool cancelled = message.topic == kCancellations;
    std::istringstream body(message.body);
    std::int64_t order = 0, holder = 0, amount = 0;
    body >> order;
    if (!cancelled) body >> holder >> amount;
    if (!body || amount < 0) return Disposition::kDeadLetter;  // No retry can mend it.

    // Under a new key each time, the inbox stops nothing: this is how the demo shows that its audit can fail.
    const std::string key = use_inbox ? message.id : make_message_id();
    const Pool::Lease database = pool.take();
    inbox.once(*database, key,
               [&] { cancelled ? cancel(*database, order) : deduct(*database, order, holder, amount); });
    return Disposition::kDone;  // A failure has thrown instead, and the message comes again.
  };
  const Consumer consumer(broker, {.group = name, .subscriptions = {{name}, {kCancellations}}, .threads = 2}, handle);
  wait_until_stopped();
}

}  // namespace shop
