#pragma once

#include <escrow/transaction.h>

#include "client/sender.h"

namespace escrow::client {

// An END_TRANSACTION request.
struct Ending {
  std::string_view group;
  std::string_view broker;
  const Transaction& transaction;
  const Ticket& ticket;
  Verdict verdict;
  bool answers_check = false;
};

// RocketMQ never answers kUnknown, so that goes one way, and `on_reply` is not called.
void send_ending(Channel& channel, const Ending& ending, OnReply on_reply);

// Why a verdict was not confirmed.
Error ending_error(const Reply& reply);

// Runs an application's `execute` or `check`, under that name.
Decision decide(std::string_view name, const Execute& callback, const Transaction& transaction);

}  // namespace escrow::client
