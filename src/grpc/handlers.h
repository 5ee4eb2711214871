#pragma once

#include "grpc/clients.h"
#include "grpc/message_reader.h"

// A handler checks the caller's rights, and translates one request to a broker command and its outcome back. It either
// sees to the reply, or returns the refusal that becomes the reply.
namespace escrow::grpc {

// routes.cc
Outcome query_route(Request& request, const pb::QueryRouteRequest& query);
Outcome query_assignment(Request& request, const pb::QueryAssignmentRequest& query);

// membership.cc
Outcome telemetry(Request& request, const pb::TelemetryCommand& command);
Outcome heartbeat(Request& request, const pb::HeartbeatRequest& beat);
Outcome terminate(Request& request, const pb::NotifyClientTerminationRequest& notice);
// Makes the client a member of the group with this subscription, unless it is one.
Outcome subscribe(Request& request, std::string_view group, std::string_view topic, const pb::FilterExpression& filter);
std::string_view type_of(const pb::FilterExpression& filter);

// producing.cc
Outcome send(Request& request, const SendRequest& sent);
Outcome end_transaction(Request& request, const pb::EndTransactionRequest& end);
Outcome recall(Request& request, const pb::RecallMessageRequest& recalled);

// consuming.cc
Outcome receive(Request& request, const pb::ReceiveMessageRequest& poll);
Outcome acknowledge(Request& request, const pb::AckMessageRequest& ack);
Outcome change_invisibility(Request& request, const pb::ChangeInvisibleDurationRequest& change);
Outcome reject(Request& request, const pb::ForwardMessageToDeadLetterQueueRequest& forward);

}  // namespace escrow::grpc
