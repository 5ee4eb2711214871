#include <escrow/postgresql.h>
#include <libpq-fe.h>

#include <algorithm>
#include <cstdlib>

#include "dialect.h"

namespace escrow::client {
namespace {

constexpr Oid kByteaType = 17;
constexpr std::size_t kMostPrepared = 128;

constexpr Dialect kPostgresql{
    .schema =
#include "postgresql.sql.inc"
        ,
    .numbers_placeholders = true,
    .unless_present = " ON CONFLICT DO NOTHING",
    // A savepoint would put the application's SQL into a subtransaction, which is costly under load.
    .mark = "DECLARE escrow_mark CURSOR FOR SELECT",
    .verify_mark = "CLOSE escrow_mark",
    .ago = [](std::chrono::seconds age) { return "now() - INTERVAL '" + std::to_string(age.count()) + " seconds'"; },
    .set_up = [](std::chrono::milliseconds patience) -> std::vector<std::string> {
      // At a stricter level, an insert that has waited for a commit fails in place of finding its row.
      return {"SET lock_timeout = " + std::to_string(patience.count()),
              "SET default_transaction_isolation = 'read committed'"};
    },
};

using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;

std::string reason_for(const PGconn* connection, const PGresult* reply = nullptr) {
  if (const char* primary = PQresultErrorField(reply, PG_DIAG_MESSAGE_PRIMARY)) return primary;
  const std::string text = reply != nullptr ? PQresultErrorMessage(reply) : PQerrorMessage(connection);
  return text.empty() ? "the server's answer was not that of a plain statement" : text.substr(0, text.find('\n'));
}

// Whether the server has dropped a prepared statement, as DISCARD does, or its table has changed shape.
bool is_stale(const PGresult* reply) {
  const char* code = PQresultErrorField(reply, PG_DIAG_SQLSTATE);
  return code != nullptr && (std::string_view(code) == "26000" || std::string_view(code) == "0A000");
}

class Parameters {
 public:
  Parameters(const Statement& statement, std::size_t index) {
    for (const Value& value : statement.values) {
      const auto* number = std::get_if<std::int64_t>(&value);
      const auto* bytes = std::get_if<Bytes>(&value);
      if (number != nullptr) {
        data_.push_back(std::to_string(*number));
      } else {
        data_.emplace_back(bytes != nullptr ? bytes->data : std::get<std::string_view>(value));
      }
      if (bytes == nullptr && data_.back().find('\0') != std::string::npos) {
        throw DatabaseError("PostgreSQL's text cannot hold a NUL", index);
      }
      sizes_.push_back(static_cast<int>(data_.back().size()));
      binary_.push_back(bytes != nullptr ? 1 : 0);
    }
  }

  // Queues the statement, by its name if it has one.
  bool send(PGconn* connection, const std::string& sql, const char* name) const {
    std::vector<const char*> starts;
    starts.reserve(data_.size());
    for (const std::string& data : data_) starts.push_back(data.c_str());
    const auto count = static_cast<int>(starts.size());
    if (name != nullptr) {
      return PQsendQueryPrepared(connection, name, count, starts.data(), sizes_.data(), binary_.data(), 0) == 1;
    }
    return PQsendQueryParams(connection, sql.c_str(), count, nullptr, starts.data(), sizes_.data(), binary_.data(),
                             0) == 1;
  }

 private:
  std::vector<std::string> data_;
  std::vector<int> sizes_;
  std::vector<int> binary_;
};

std::string cell_of(const PGresult* reply, int row, int column) {
  const char* text = PQgetvalue(reply, row, column);
  if (PQftype(reply, column) != kByteaType) return text;
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), bytes.get() + size};
}

Rows rows_of(PGresult* reply) {
  Rows rows;
  if (!std::string_view(PQcmdStatus(reply)).starts_with("SELECT")) rows.changed = std::atoll(PQcmdTuples(reply));
  for (int row = 0; row < PQntuples(reply); ++row) {
    auto& cells = rows.cells.emplace_back();
    for (int column = 0; column < PQnfields(reply); ++column) cells.push_back(cell_of(reply, row, column));
  }
  return rows;
}

// Ends the pipeline, and returns a reply for each statement up to where the connection broke, if it did.
std::vector<Reply> finish_pipeline(PGconn* connection) {
  std::vector<Reply> replies;
  PQpipelineSync(connection);
  // A null follows the replies of each statement. Two in a row mean that nothing more will come.
  for (int nulls = 0; nulls < 2;) {
    Reply reply(PQgetResult(connection), PQclear);
    nulls = reply ? 0 : nulls + 1;
    if (!reply) continue;
    const ExecStatusType status = PQresultStatus(reply.get());
    if (status == PGRES_PIPELINE_SYNC) break;
    replies.push_back(std::move(reply));
    if (status == PGRES_COPY_IN) PQputCopyEnd(connection, "COPY needs the native connection");
    for (char* line = nullptr; status == PGRES_COPY_OUT && PQgetCopyData(connection, &line, 0) > 0;) PQfreemem(line);
    if (PQstatus(connection) != CONNECTION_OK) break;
  }
  PQexitPipelineMode(connection);
  return replies;
}

}  // namespace

Postgresql::Postgresql(pg_conn* connection, Ownership ownership) : connection_(connection), ownership_(ownership) {
  if (connection == nullptr) throw DatabaseError("the PostgreSQL connection is null");
}

Postgresql::Postgresql(const std::string& address) : Postgresql(PQconnectdb(address.c_str()), Ownership::kTake) {
  if (PQstatus(connection_) != CONNECTION_OK) throw DatabaseError(reason_for(connection_));
}

Postgresql::~Postgresql() {
  if (ownership_ == Ownership::kTake) {
    PQfinish(connection_);
  } else if (status() == Status::kIdle && backend_ == PQbackendPID(connection_)) {
    retire_prepared();
    deallocate_retired();
  }
}

// All statements share one round trip. After a failure the server passes over the rest, so a COMMIT is never answered
// with the ROLLBACK that PostgreSQL gives, as a success, in a failed transaction.
std::vector<Rows> Postgresql::run(std::span<const Statement> statements) {
  if (status() == Status::kLost) throw DatabaseError("the connection to PostgreSQL is lost");
  if (const int backend = PQbackendPID(connection_); backend != backend_) {
    prepared_.clear();
    retired_.clear();
    backend_ = backend;
  }
  if (status() == Status::kIdle) deallocate_retired();
  std::vector<Parameters> parameters;
  std::vector<const char*> names;
  for (const Statement& statement : statements) {
    parameters.emplace_back(statement, names.size());
    names.push_back(prepare(statement, names.size()));
  }

  if (PQenterPipelineMode(connection_) != 1) throw DatabaseError(reason_for(connection_));
  for (std::size_t i = 0; i < statements.size(); ++i) {
    if (!parameters[i].send(connection_, statements[i].sql, names[i])) break;
  }
  const std::vector<Reply> replies = finish_pipeline(connection_);

  std::vector<Rows> results;
  for (const Reply& reply : replies) {
    const ExecStatusType status = PQresultStatus(reply.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      if (is_stale(reply.get())) retire_prepared();
      // Outside BEGIN, the commit comes at the end of the pipeline, and its failure after the last statement's reply.
      throw DatabaseError(reason_for(connection_, reply.get()), std::min(results.size(), statements.size() - 1));
    }
    results.push_back(rows_of(reply.get()));
  }
  if (results.size() < statements.size()) throw DatabaseError(reason_for(connection_), results.size());
  return results;
}

const char* Postgresql::prepare(const Statement& statement, std::size_t index) {
  if (const auto found = prepared_.find(statement.sql); found != prepared_.end()) return found->second.c_str();
  const bool recurs =
      !statement.values.empty() || statement.sql == kPostgresql.mark || statement.sql == kPostgresql.verify_mark;
  if (!recurs || prepared_.size() == kMostPrepared) return nullptr;
  std::string name = "escrow_" + make_message_id();
  const Reply reply(PQprepare(connection_, name.c_str(), statement.sql.c_str(), 0, nullptr), PQclear);
  if (PQresultStatus(reply.get()) != PGRES_COMMAND_OK) throw DatabaseError(reason_for(connection_, reply.get()), index);
  return prepared_.emplace(statement.sql, std::move(name)).first->second.c_str();
}

void Postgresql::retire_prepared() {
  for (auto& [sql, name] : prepared_) retired_.push_back(std::move(name));
  prepared_.clear();
}

// Not in a transaction, which would fail on a name that the server has dropped already.
void Postgresql::deallocate_retired() {
  for (const std::string& name : retired_) PQclear(PQexec(connection_, ("DEALLOCATE \"" + name + "\"").c_str()));
  retired_.clear();
}

Database::Status Postgresql::status() const {
  const PGTransactionStatusType status = PQtransactionStatus(connection_);
  if (status == PQTRANS_UNKNOWN) return Status::kLost;
  return status == PQTRANS_IDLE ? Status::kIdle : Status::kInTransaction;
}

const Dialect& Postgresql::dialect() const { return kPostgresql; }

}  // namespace escrow::client
