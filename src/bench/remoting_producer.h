#pragma once

#include "bench/producer.h"
#include "bench/send_writer.h"

namespace escrow::bench {

class RemotingProducer final : public Producer {
 public:
  explicit RemotingProducer(Context& context) : Producer(context), writer_(context) {}

  Status connect() override;
  void keep_alive() override;

 private:
  struct Ending;

  void send(std::span<const Stamp> stamps, Time now) override;
  Status handle(Connection& connection, const wire::Frame& frame);
  Status handle_answer(Connection& connection, const wire::Frame& frame);
  Status handle_check(Connection& connection, const wire::Frame& frame);
  void end_transaction(Connection& connection, const Ending& ending);

  SendWriter writer_;
  std::vector<Connection*> connections_;
};

}  // namespace escrow::bench
