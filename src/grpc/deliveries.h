#pragma once

#include "grpc/clients.h"

// The two ways in which a stored message reaches a client. None of these calls into the broker.
namespace escrow::grpc {

// The whole reply to a receive.
void deliver(const Responder& reply, const Client& client, const std::string& group, const broker::Leased& leased);
void deliver_nothing(const Responder& reply);

void deliver_check(const Responder& telemetry, const Client& client, const broker::Check& check);

// Follows the transaction's id in a check. The client echoes it, which tells the answer from the sender's own verdict.
constexpr std::string_view kCheckSuffix = "-CHECK";

}  // namespace escrow::grpc
