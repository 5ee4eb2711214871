// Sets up the three databases, and audits them against each other.
#include <iostream>
#include <map>
#include <vector>

#include "shop.h"

namespace shop {
namespace {

// Product 0 and customer 0 soon run out, so that orders get cancelled.
constexpr std::int64_t kHolders = 17;
constexpr std::int64_t kPlenty = 1'000'000'000;
constexpr std::int64_t kScarceStock = 10;
constexpr std::int64_t kScarceBalance = 200;

using Faults = std::vector<std::string>;

void open_holdings(Database& database, std::int64_t scarce) {
  database.create_tables();
  database.execute(
      "CREATE TABLE holdings (holder BIGINT PRIMARY KEY, opening BIGINT NOT NULL, amount BIGINT NOT NULL)");
  database.execute(
      "CREATE TABLE deductions (order_id BIGINT PRIMARY KEY, holder BIGINT NOT NULL DEFAULT 0, "
      "amount BIGINT NOT NULL DEFAULT 0, cancelled INTEGER NOT NULL DEFAULT 0)");
  for (std::int64_t holder = 0; holder < kHolders; ++holder) {
    database.execute("INSERT INTO holdings VALUES ($1, $2, $2)", {holder, holder == 0 ? scarce : kPlenty});
  }
}

std::int64_t count(Database& database, const std::string& rows) {
  return database.execute("SELECT COUNT(*) FROM " + rows).number();
}

// `orders` holds each one's id, holder, amount and whether it is cancelled.
void audit_service(const std::string& name, Database& database, const Rows& orders, Faults& faults) {
  std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> taken;  // Holder and amount, by order.
  const Rows deductions = database.execute("SELECT order_id, holder, amount FROM deductions");
  for (std::size_t row = 0; row < deductions.cells.size(); ++row) {
    taken[deductions.number(row, 0)] = {deductions.number(row, 1), deductions.number(row, 2)};
  }

  std::map<std::int64_t, std::int64_t> due_from;  // By holder.
  for (std::size_t row = 0; row < orders.cells.size(); ++row) {
    const std::int64_t order = orders.number(row, 0);
    const std::int64_t due = orders.number(row, 3) == 1 ? 0 : orders.number(row, 2);
    due_from[orders.number(row, 1)] += due;
    const auto [holder, amount] = taken[order];
    taken.erase(order);
    if (amount != due || (due != 0 && holder != orders.number(row, 1))) {
      faults.push_back(name + ": order " + std::to_string(order) + " took " + std::to_string(amount) + " from holder " +
                       std::to_string(holder) + ", but should take " + std::to_string(due) + " from holder " +
                       orders.cells[row][1]);
    }
  }
  for (const auto& [order, deduction] : taken) {
    faults.push_back(name + ": order " + std::to_string(order) + " was handled, but never placed");
  }

  const Rows holdings = database.execute("SELECT holder, opening - amount, amount FROM holdings");
  for (std::size_t row = 0; row < holdings.cells.size(); ++row) {
    const std::int64_t due = due_from[holdings.number(row, 0)];
    if (holdings.number(row, 1) != due || holdings.number(row, 2) < 0) {
      faults.push_back(name + ": holder " + holdings.cells[row][0] + " is down " + holdings.cells[row][1] + " to " +
                       holdings.cells[row][2] + ", for orders worth " + std::to_string(due));
    }
  }
}

}  // namespace

void open_books(const Books& books) {
  books.orders.create_tables();
  books.orders.execute(
      "CREATE TABLE orders (id BIGINT PRIMARY KEY, product BIGINT NOT NULL, quantity BIGINT NOT NULL, "
      "customer BIGINT NOT NULL, price BIGINT NOT NULL, cancelled INTEGER NOT NULL DEFAULT 0)");
  open_holdings(books.stock, kScarceStock);
  open_holdings(books.account, kScarceBalance);
}

// Orders placed, orders cancelled, and messages that wait in an outbox.
void print_progress(const Books& books) {
  std::cout << count(books.orders, "orders") << ' ' << count(books.orders, "orders WHERE cancelled = 1") << ' '
            << count(books.stock, "escrow_outbox") + count(books.account, "escrow_outbox") << '\n';
}

bool audit(const Books& books) {
  Faults faults;
  Database& orders = books.orders;
  audit_service("stock", books.stock, orders.execute("SELECT id, product, quantity, cancelled FROM orders"), faults);
  audit_service("account", books.account, orders.execute("SELECT id, customer, price, cancelled FROM orders"), faults);
  for (const auto& row : orders.execute("SELECT id FROM orders WHERE cancelled = 1 AND product * customer > 0").cells) {
    faults.push_back("order " + row[0] + " was cancelled, though nothing fell short");
  }

  std::cout << count(orders, "orders") << " orders, of which " << count(orders, "orders WHERE cancelled = 1")
            << " were cancelled. Unfinished attempts that a check shut out: "
            << count(orders, "escrow_barrier WHERE outcome = 'rolled_back'") << ".\n";
  for (std::size_t i = 0; i < faults.size() && i < 10; ++i) std::cout << "  " << faults[i] << '\n';
  if (faults.empty()) {
    std::cout << "The books balance: every order has exactly its deductions, and nothing else was deducted.\n";
  } else {
    std::cout << "The books do not balance: " << faults.size() << " faults.\n";
  }
  return faults.empty();
}

}  // namespace shop
