// Measures what the barrier costs on PostgreSQL. bench/barrier runs it.
#include <escrow/barrier.h>
#include <escrow/postgresql.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <random>

#include "sql.h"

namespace escrow::client {
namespace {

constexpr int kRounds = 3;
constexpr std::int64_t kProducts = 100'000;

enum Way : std::size_t { kPlain, kRowOnly, kBarrier };
constexpr std::array kWayNames{"SQL alone", "SQL and the barrier's row, no broker", "Barrier"};

void place_order(Database& database, std::int64_t product) {
  const Rows order = database.execute("INSERT INTO orders (customer) VALUES ($1) RETURNING id", {product % 1000});
  database.execute("INSERT INTO order_lines VALUES ($1, $2, 1)", {order.number(), product});
  database.execute("UPDATE products SET sold = sold + 1 WHERE id = $1", {product});
}

void transact(Way way, Barrier& barrier, Database& database, const Work& work) {
  if (way == kPlain) {
    database.execute("BEGIN");
    work();
    database.execute("COMMIT");
  } else if (way == kRowOnly) {
    const std::string id = make_message_id();
    const Statement row = sql::insert_unless_present(database, "INSERT INTO escrow_barrier (id, outcome) VALUES (?, ?)",
                                                     {id, "committed"});
    const sql::Attempt attempt = sql::Claim(database, row).run(work);
    if (attempt.ending != sql::Attempt::Ending::kCommitted) throw DatabaseError(attempt.reason);
  } else if (const Outcome outcome = barrier.send(database, {"orders", std::string(256, 'x')}, work); outcome.error) {
    throw Exception(*outcome.error);
  }
}

// Transactions a second, with one thread on each connection.
double measure(Way way, Barrier& barrier, Pool& pool, int connections, std::chrono::duration<double> time) {
  std::vector<Pool::Lease> leases;
  leases.reserve(connections);
  for (int i = 0; i < connections; ++i) leases.push_back(pool.take());

  const auto began = std::chrono::steady_clock::now();
  std::vector<std::future<std::int64_t>> counts;
  counts.reserve(connections);
  for (int i = 0; i < connections; ++i) {
    counts.push_back(std::async(std::launch::async, [&, i] {
      std::mt19937_64 random(i);
      std::int64_t count = 0;
      for (; std::chrono::steady_clock::now() - began < time; ++count) {
        const auto product = static_cast<std::int64_t>(random() % kProducts);
        transact(way, barrier, *leases[i], [&] { place_order(*leases[i], product); });
      }
      return count;
    }));
  }
  std::int64_t total = 0;
  for (auto& count : counts) total += count.get();
  return static_cast<double>(total) / std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void create_tables(Database& database) {
  database.create_tables();
  database.execute("CREATE TABLE orders (id BIGSERIAL PRIMARY KEY, customer BIGINT, placed TIMESTAMPTZ DEFAULT now())");
  database.execute(
      "CREATE TABLE order_lines (order_id BIGINT REFERENCES orders, product BIGINT, quantity INT, "
      "PRIMARY KEY (order_id, product))");
  database.execute("CREATE TABLE products (id BIGINT PRIMARY KEY, sold BIGINT NOT NULL)");
  database.execute("INSERT INTO products SELECT generate_series(0, $1::BIGINT), 0", {kProducts - 1});
  database.execute("ANALYZE products");
}

void run(const std::string& name_server, const std::string& address, std::chrono::duration<double> time) {
  const Connect connect = [&] { return std::make_unique<Postgresql>(address); };
  Pool pool(connect);
  create_tables(*pool.take());
  Barrier barrier({name_server}, {.group = "bench", .await_verdict = false}, connect);

  std::printf("| Connections | Way | Transactions a second (lowest to highest) | Share | Microseconds each |\n");
  std::printf("|---|---|---|---|---|\n");
  for (const int connections : {1, 8, 32}) {
    measure(kBarrier, barrier, pool, connections, time / 3);  // Warms up.
    std::array<std::array<double, kRounds>, kWayNames.size()> rates{};
    for (int round = 0; round < kRounds; ++round) {
      for (const Way way : {kPlain, kRowOnly, kBarrier})
        rates[way][round] = measure(way, barrier, pool, connections, time);
    }
    for (auto& row : rates) std::ranges::sort(row);
    for (const Way way : {kPlain, kRowOnly, kBarrier}) {
      const double median = rates[way][kRounds / 2];
      std::printf("| %d | %s | %.0f (%.0f to %.0f) | %.0f%% | %.0f |\n", connections, kWayNames[way], median,
                  rates[way].front(), rates[way].back(), 100 * median / rates[kPlain][kRounds / 2], 1e6 / median);
    }
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace escrow::client

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: barrier_bench NAME_SERVER POSTGRESQL_URL SECONDS");
    escrow::client::run(argv[1], argv[2], std::chrono::duration<double>(std::stod(argv[3])));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "barrier_bench: %s\n", error.what());
    return 1;
  }
}
