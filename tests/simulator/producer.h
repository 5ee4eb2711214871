#pragma once

#include <map>

#include "simulator/client.h"

namespace escrow::simulator {

// The database that the producers of one group share.
struct Database {
  enum class Row : std::uint8_t {
    kNone,     // The local transaction has not begun, and never will unless its half is acknowledged.
    kRunning,  // To a check this looks the same.
    kCommitted,
    kAborted,
    kFenced,  // A check has taken the barrier, so the local transaction can no longer commit.
  };

  std::string group;
  bool has_barrier = false;
  std::map<std::size_t, Row> rows;  // By parcel.
};

// Sends messages of every kind, runs local transactions and answers checks.
class Producer final : public Client {
 public:
  Producer(Service& service, std::string name, Database& database);

  // Ends the local transactions that are still running.
  void finish_work();
  void ask(const broker::Check& check) override;

 private:
  void connected(broker::Broker& broker, Reply reply) override;
  void work();
  Letter& write_letter(Parcel& parcel, std::size_t topic, bool may_wait, bool transactional);
  [[nodiscard]] broker::Send send_to(std::string_view topic, std::span<const broker::Send::Part> parts) const;
  [[nodiscard]] bool accepted(const Result<broker::Receipt>& receipt) const;

  void send_transaction(std::size_t count);
  void send_plain(std::size_t count);
  void send_filler();
  void recall(Parcel& parcel);
  void send_half(Parcel& parcel, int tries);
  void begin_locally(Parcel& parcel);
  void end_locally(Parcel& parcel);
  void answer_check(Parcel& parcel);
  void unreliably(Task send);
  void tell(Parcel& parcel, Word word, broker::Source source);

  Database& database_;
};

}  // namespace escrow::simulator
