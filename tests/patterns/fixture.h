#pragma once

#include <arpa/inet.h>
#include <escrow/barrier.h>
#include <escrow/escrow.h>
#include <escrow/mysql.h>
#include <escrow/postgresql.h>
#include <escrow/sqlite.h>
#include <gmock/gmock.h>
#include <mysql.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "endings.h"

// Real servers and a real broker, which tests/drills/patterns starts and names in the environment.
namespace escrow::client {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

inline std::string setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set: run tests/drills/patterns");
  return value;
}

// The limit is below the minute after which the broker would accept an unfenced rollback from a check.
inline void await(const char* what, const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + 45s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) {
      ADD_FAILURE() << "gave up waiting for " << what;
      return;
    }
    std::this_thread::sleep_for(5ms);
  }
}

// A loopback port that is ours and refuses connections.
class DeadPort {
 public:
  DeadPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size), 0);
    port_ = ntohs(address.sin_port);
  }
  ~DeadPort() { close(socket_); }

  [[nodiscard]] Options in(Options options) const {
    options.name_servers = "127.0.0.1:" + std::to_string(port_);
    options.timeout = 100ms;
    return options;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  int port_ = 0;
};

// Lets a test act between the round trips of a real connection, each known by one of its statements.
class Watched final : public Database {
 public:
  explicit Watched(std::unique_ptr<Database> connection) : inner(std::move(connection)), dialect_(inner->dialect()) {}

  void before(std::string sql, std::function<void()> action) { before_ = {std::move(sql), std::move(action)}; }
  void after(std::string sql, std::function<void()> action) { after_ = {std::move(sql), std::move(action)}; }

  std::vector<Rows> run(std::span<const Statement> statements) override {
    fire(before_, statements);
    if (!inner) throw DatabaseError("closed");
    std::vector<Rows> results = inner->run(statements);
    fire(after_, statements);
    return results;
  }
  [[nodiscard]] Status status() const override { return inner ? inner->status() : Status::kLost; }
  [[nodiscard]] const Dialect& dialect() const override { return dialect_; }

  std::unique_ptr<Database> inner;

 private:
  using Hook = std::pair<std::string, std::function<void()>>;

  static void fire(Hook& hook, std::span<const Statement> statements) {
    for (const Statement& statement : statements) {
      if (hook.second && statement.sql.starts_with(hook.first)) std::exchange(hook.second, nullptr)();
    }
  }

  const Dialect& dialect_;
  Hook before_;
  Hook after_;
};

enum class Engine : std::uint8_t { kSqlite, kPostgresql, kMariadb };

inline std::unique_ptr<Database> open_database(Engine engine) {
  if (engine == Engine::kSqlite) return std::make_unique<Sqlite>(setting("SQLITE_FILE"));
  if (engine == Engine::kPostgresql) return std::make_unique<Postgresql>(setting("POSTGRESQL_URL") + "/escrow");
  auto database = std::make_unique<Mysql>(mysql_init(nullptr), Ownership::kTake);
  // The flag, which JDBC sets too, changes how a duplicate's rows are counted.
  if (mysql_real_connect(database->handle(), "127.0.0.1", "escrow", setting("MARIADB_PASSWORD").c_str(), "escrow",
                         std::stoi(setting("MARIADB_PORT")), nullptr, CLIENT_FOUND_ROWS) == nullptr) {
    throw DatabaseError(mysql_error(database->handle()));
  }
  return database;
}

// The broker asks about a half at once, but each check is held back until the test calls `allow_checks`.
class Fixture : public testing::Test {
 protected:
  explicit Fixture(Engine chosen) : engine(chosen) {
    observer->create_tables();
    observer->execute("CREATE TABLE IF NOT EXISTS effects (name VARCHAR(64) PRIMARY KEY)");
    for (const char* table : {"effects", "escrow_barrier", "escrow_inbox", "escrow_outbox"}) {
      observer->execute(std::string("DELETE FROM ") + table);
    }
  }

  void TearDown() override {
    db.inner.reset();
    ending_ = true;
    barrier_.reset();
  }

  [[nodiscard]] std::unique_ptr<Database> open() const { return open_database(engine); }
  [[nodiscard]] Connect connector() const {
    return [this] { return open(); };
  }

  Options options() {
    return {.name_servers = setting("NAMESRV_ADDR"), .timeout = 30s, .on_error = [this](const Error& error) {
              const std::lock_guard lock(mutex_);
              errors_ += error.text + "\n";
            }};
  }

  void await_error(const char* part) {
    await(part, [&] {
      const std::lock_guard lock(mutex_);
      return errors_.find(part) != std::string::npos;
    });
  }

  Barrier& barrier(BarrierOptions chosen = {.check_patience = 60s}) {
    if (!barrier_)
      barrier_.emplace(options(), TransactionOptions{.group = name}, [this] { return open_for_check(); }, chosen);
    return *barrier_;
  }

  void allow_checks() { checks_allowed_ = true; }

  // A connection that `await_lock_wait` can see waiting, in SQLite too.
  std::unique_ptr<Database> open_watched() {
    auto watched = std::make_unique<Watched>(open());
    if (auto* sqlite = dynamic_cast<Sqlite*>(watched->inner.get()); sqlite != nullptr && sqlite_waits_forever) {
      watched->before("BEGIN", [this, sqlite] { sqlite3_busy_handler(sqlite->handle(), note_wait, &sqlite_waited_); });
    }
    return watched;
  }

  void await_lock_wait() {
    await("a connection to wait for a lock", [&] {
      if (engine == Engine::kSqlite) return sqlite_waited_.load();
      if (engine == Engine::kPostgresql) return count("pg_locks WHERE NOT granted") > 0;
      return observer->execute("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'").number(0, 1) > 0;
    });
  }

  // Returns a function by which the server ends the session of `db`. SQLite has none, and is closed.
  std::function<void()> connection_breaker() {
    if (engine == Engine::kSqlite) return [this] { db.inner.reset(); };
    const bool postgresql = engine == Engine::kPostgresql;
    const std::string id = db.execute(postgresql ? "SELECT pg_backend_pid()" : "SELECT CONNECTION_ID()").cells[0][0];
    const std::string session =
        (postgresql ? "pg_stat_activity WHERE pid = " : "information_schema.processlist WHERE id = ") + id;
    return [=, this] {
      observer->execute(postgresql ? "SELECT pg_terminate_backend(" + id + ")" : "KILL " + id);
      await("the session to end", [&] { return count(session) == 0; });
    };
  }

  // All of a test's messages have one order key, so one that is undecided holds back those after it.
  [[nodiscard]] Message message(std::string body, const std::string& topic_suffix = "") const {
    return {.topic = name + topic_suffix, .body = std::move(body), .order_key = "key"};
  }

  // What a topic holds once every transaction so far has been decided.
  std::vector<Received> received(const std::string& topic_suffix = "") {
    Message last = message("", topic_suffix);
    last.body = make_message_id();
    last.tag = "last";
    const auto commit = [](const Transaction&) { return Verdict::kCommit; };
    EXPECT_TRUE(TransactionProducer(options(), {.group = name + "-last"}, commit).send(last, commit).committed());

    std::vector<Received> messages;
    std::atomic<bool> complete = false;
    Consumer consumer(options(), {.group = last.body, .subscriptions = {{last.topic}}, .ordered = true, .threads = 1},
                      [&](const Received& next) {
                        if (next.tag != last.tag) messages.push_back(next);
                        if (next.body == last.body) complete = true;
                        return Disposition::kDone;
                      });
    await("every transaction to be decided", [&] { return complete.load(); });
    consumer.stop();
    return messages;
  }

  Strings delivered(const std::string& topic_suffix = "") {
    Strings bodies;
    for (const Received& each : received(topic_suffix)) bodies.push_back(each.body);
    return bodies;
  }

  static void write(Database& database, const std::string& effect) {
    database.execute("INSERT INTO effects VALUES ('" + effect + "')");
  }
  Work writing(const std::string& effect) {
    return [=, this] { write(db, effect); };
  }

  Strings column(const std::string& query) {
    Strings cells;
    for (const auto& row : observer->execute(query).cells) cells.push_back(row[0]);
    return cells;
  }
  Strings effects() { return column("SELECT name FROM effects ORDER BY name"); }
  std::int64_t count(const std::string& rows) { return observer->execute("SELECT COUNT(*) FROM " + rows).number(); }

  const Engine engine;
  const std::string name = make_message_id();  // Of the test's topic and producer group.
  const std::unique_ptr<Database> observer = open();
  Watched db{open()};  // The application's connection.
  bool sqlite_waits_forever = true;

 private:
  static int note_wait(void* flag, int /*tries*/) {
    *static_cast<std::atomic<bool>*>(flag) = true;
    std::this_thread::sleep_for(1ms);
    return 1;
  }

  std::unique_ptr<Database> open_for_check() {
    while (!checks_allowed_ && !ending_) std::this_thread::sleep_for(1ms);
    if (!checks_allowed_) throw DatabaseError("the test is over");
    return open_watched();
  }

  std::atomic<bool> checks_allowed_ = false;
  std::atomic<bool> ending_ = false;
  std::atomic<bool> sqlite_waited_ = false;
  std::mutex mutex_;
  std::string errors_;
  std::optional<Barrier> barrier_;
};

template <Engine kEngine>
class On : public Fixture {
 protected:
  On() : Fixture(kEngine) {}
};

class OnEach : public testing::WithParamInterface<Engine>, public Fixture {
 protected:
  OnEach() : Fixture(GetParam()) {}
};

using SqliteOnly = On<Engine::kSqlite>;
using PostgresqlOnly = On<Engine::kPostgresql>;
using MariadbOnly = On<Engine::kMariadb>;

inline auto each_engine() { return testing::Values(Engine::kSqlite, Engine::kPostgresql, Engine::kMariadb); }
inline std::string engine_name(const testing::TestParamInfo<Engine>& info) {
  return Strings{"Sqlite", "Postgresql", "Mariadb"}[info.index];
}

}  // namespace escrow::client
