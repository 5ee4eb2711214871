#include "grpc/deliveries.h"

#include <algorithm>

#include "grpc/message_writer.h"
#include "grpc/unpacker.h"
#include "grpc_schema/times.h"
#include "wire/codec.h"

namespace escrow::grpc {
namespace {

constexpr std::size_t kKeptBodySize = 64 * kKiB;
constexpr std::size_t kTypicalHeadSize = 384;

Codec codec_of(const broker::Message& message) {
  const auto codec = wire::codec_of(message.content.sys_flag);
  return codec ? *codec : Codec::kNone;
}

// An envelope past the client's limit would fail the whole stream, with the other messages on it.
bool fits(Service& service, const google::protobuf::MessageLite& envelope, const pb::Message& message,
          std::size_t most) {
  if (message.body().size() < most / 2 || envelope.ByteSizeLong() <= most) return true;
  service.warn(fmt::format("a message of topic {} is withheld from a Node client, which takes at most {} bytes",
                           message.topic().name(), most));
  return false;
}

// What it takes to write the messages of one receive, now or once they are unpacked.
struct Batch {
  Responder reply;
  std::string group;
  std::size_t most = 0;

  void append(Call& call, const pb::ReceiveMessageResponse& response, const broker::Handle& handle) const {
    if (fits(reply.service(), response, response.message(), most)) return append_message(call.output, response);
    // It counts as a failed delivery, so another member may get it, or in the end the dead-letter queue.
    broker::Broker& broker = reply.service().broker();
    const Millis delay = broker.leases.retry_delay(response.message().system_properties().delivery_attempt());
    broker.context.store.executors().core.post([&broker, group = group, handle, delay] {
      if (!broker.stopping) static_cast<void>(broker.leases.change(group, handle, delay));
    });
  }

  void finish(Session& session, Call& call) const {
    auto& last = reused<pb::ReceiveMessageResponse>();
    set_time(*last.mutable_delivery_timestamp(), reply.service().broker().context.now);
    append_message(call.output, last);
    session.end(call, When::kSettled);
  }
};

void fill(pb::ReceiveMessageResponse& response, const broker::Message& message, const Client& client,
          const broker::HandleText& handle) {
  write_message(*response.mutable_message(), message, client);
  response.mutable_message()->mutable_system_properties()->mutable_receipt_handle()->assign(handle.view());
}

void write_plain(const Batch& batch, Session& session, Call& call, const Client& client, const broker::Leased& leased,
                 std::uint64_t scope) {
  std::size_t expected = 0;
  for (const broker::Message& message : leased.messages) expected += message.delivery.body_size + kTypicalHeadSize;
  static_cast<void>(call.output.prepare(expected));
  for (const broker::Message& message : leased.messages) {
    auto& response = reused<pb::ReceiveMessageResponse>();
    const broker::Handle handle = leased.handle(message);
    fill(response, message, client, broker::HandleText(handle, scope));
    seal(*response.mutable_message());
    batch.append(call, response, handle);
    if (message.delivery.body_size > kKeptBodySize) response = {};
  }
  batch.finish(session, call);
}

void write_packed(const Batch& batch, const Client& client, const broker::Leased& leased, std::uint64_t scope) {
  std::deque<Unpacker::Parcel> parcels;
  for (const broker::Message& message : leased.messages) {
    const auto response = std::make_shared<pb::ReceiveMessageResponse>();
    const broker::Handle handle = leased.handle(message);
    fill(*response, message, client, broker::HandleText(handle, scope));
    const auto write = [batch, response, handle, last = &message == &leased.messages.back()] {
      batch.reply.with_call([&](Session& session, Call& call) {
        batch.append(call, *response, handle);
        last ? batch.finish(session, call) : session.send(call, When::kSettled);
      });
    };
    parcels.push_back({response, response->mutable_message(), codec_of(message), write});
  }
  batch.reply.service().unpacker().add(batch.reply, std::move(parcels));
}

}  // namespace

void deliver(const Responder& reply, const Client& client, const std::string& group, const broker::Leased& leased) {
  if (leased.messages.empty()) return deliver_nothing(reply);
  reply.with_call([&](Session& session, Call& call) {
    broker::Broker& broker = reply.service().broker();
    std::vector<broker::Handle> handles;
    handles.reserve(leased.messages.size());
    for (const broker::Message& message : leased.messages) handles.push_back(leased.handle(message));
    call.polling = false;
    call.on_abandoned = [&broker, group, handles = std::move(handles)] {
      for (const broker::Handle& handle : handles) broker.leases.give_back(group, handle);
    };

    auto& status = reused<pb::StatusResponse>();
    Outcome().write(*status.mutable_status());
    append_message(call.output, status);
    const Batch batch{reply, group, client.largest_reply()};
    const std::uint64_t scope = broker::HandleText::scope_of(broker.context.store, group);
    if (std::ranges::all_of(leased.messages, [](const auto& message) { return codec_of(message) == Codec::kNone; })) {
      write_plain(batch, session, call, client, leased, scope);
    } else {
      write_packed(batch, client, leased, scope);
    }
  });
}

void deliver_nothing(const Responder& reply) {
  reply.finish(Outcome(pb::MESSAGE_NOT_FOUND, "no new message"), When::kNow);
}

void deliver_check(const Responder& telemetry, const Client& client, const broker::Check& check) {
  Service& service = telemetry.service();
  const auto command = std::make_shared<pb::TelemetryCommand>();
  Outcome().write(*command->mutable_status());
  pb::RecoverOrphanedTransactionCommand& recover = *command->mutable_recover_orphaned_transaction_command();
  recover.mutable_transaction_id()
      ->assign(broker::TxnIdText(service.broker().context.store, check.txn).view())
      .append(kCheckSuffix);
  pb::Message& half = *recover.mutable_message();
  write_message(half, check.half, client);
  // Held, because the half itself may not have settled yet.
  const auto write = [telemetry, command, &half, most = client.largest_reply()] {
    if (fits(telemetry.service(), *command, half, most)) telemetry.send(*command, When::kSettled);
  };
  if (const Codec codec = codec_of(check.half); codec != Codec::kNone) {
    return service.unpacker().add(telemetry, {{command, &half, codec, write}});
  }
  seal(half);
  write();
}

}  // namespace escrow::grpc
