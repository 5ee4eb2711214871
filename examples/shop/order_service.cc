// Takes orders. Each one's row and its two messages commit together or not at all.
#include <escrow/barrier.h>

#include <cstdio>
#include <sstream>

#include "shop.h"

namespace shop {
namespace {

struct Order {
  std::int64_t id, product, quantity, customer, price;
};

Order invent_order(std::int64_t id) {
  const std::int64_t quantity = 1 + id % 3;
  return {.id = id, .product = id % 13, .quantity = quantity, .customer = id % 17, .price = 25 * quantity};
}

Message deduction(const std::string& topic, std::int64_t order, std::int64_t holder, std::int64_t amount) {
  return {.topic = topic,
          .body = std::to_string(order) + " " + std::to_string(holder) + " " + std::to_string(amount),
          .keys = {"order-" + std::to_string(order)}};
}

Outcome place(Barrier& barrier, Database& database, const Order& order) {
  return barrier.send_all(
      database,
      {deduction("stock", order.id, order.product, order.quantity),
       deduction("account", order.id, order.customer, order.price)},
      [&] {
        database.execute("INSERT INTO orders (id, product, quantity, customer, price) VALUES ($1, $2, $3, $4, $5)",
                         {order.id, order.product, order.quantity, order.customer, order.price});
      });
}

}  // namespace

void run_order_service(const Options& broker, const Connect& connect, std::int64_t orders,
                       std::chrono::milliseconds pause) {
  Pool pool(connect);
  // A verdict that gets lost is made up for by a check, so there is no need to wait for it.
  Barrier barrier(broker, {.group = "orders", .await_verdict = false}, connect);

  // Cancelling twice does no harm, so this consumer needs no inbox.
  const auto mark_cancelled = [&](const Received& message) {
    std::int64_t order = 0;
    if (!(std::istringstream(message.body) >> order)) return Disposition::kDeadLetter;  // No retry can mend it.
    pool.take()->execute("UPDATE orders SET cancelled = 1 WHERE id = $1", {order});
    return Disposition::kDone;
  };
  const Consumer cancellations(broker, {.group = "orders", .subscriptions = {{kCancellations}}, .threads = 1},
                               mark_cancelled);

  for (auto wait = pause; !stopped_within(wait);) {
    const Pool::Lease database = pool.take();
    const std::int64_t next = database->execute("SELECT COALESCE(MAX(id), 0) + 1 FROM orders").number();
    if (next > orders) return wait_until_stopped();  // Checks and cancellations still come.

    const Outcome outcome = place(barrier, *database, invent_order(next));
    if (outcome.error)
      std::fprintf(stderr, "order %s: %s\n", std::to_string(next).c_str(), outcome.error->text.c_str());
    wait = outcome.committed() ? pause : std::chrono::milliseconds(100);
  }
}

}  // namespace shop
