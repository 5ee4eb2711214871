#pragma once

#include <gtest/gtest.h>
#include <openssl/hmac.h>

#include "grpc_schema/times.h"
#include "support/sim_grpc.h"

// A gRPC client of a SimNode, and helpers for its messages.
namespace escrow::testing::rpc {

using google::protobuf::MessageLite;
using Call = SimChannel::Call;
using Messages = std::vector<pb::Message>;

template <class Message>
Message parsed(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) throw std::runtime_error("malformed reply");
  return message;
}

inline pb::Code code_of(const Call& call) { return parsed<pb::StatusResponse>(call.messages.at(0)).status().code(); }

inline Messages messages_of(const Call& call) {
  Messages messages;
  for (const std::string& bytes : call.messages) {
    const auto response = parsed<pb::ReceiveMessageResponse>(bytes);
    if (response.has_message()) messages.push_back(response.message());
  }
  return messages;
}

inline std::string text_of(const Messages& messages) {
  std::string text;
  for (const pb::Message& message : messages) text += (text.empty() ? "" : " ") + message.body();
  return text;
}

inline const std::string& handle_of(const pb::Message& message) { return message.system_properties().receipt_handle(); }

inline pb::Message message(const std::string& body, pb::MessageType type = pb::NORMAL,
                           const std::string& topic = "orders") {
  static int made = 0;
  pb::Message message;
  message.mutable_topic()->set_name(topic);
  message.mutable_system_properties()->set_message_id(fmt::format("01{:032X}", ++made));
  message.mutable_system_properties()->set_message_type(type);
  message.set_body(body);
  return message;
}

inline void set_property(pb::Message& message, const std::string& name, const std::string& value) {
  auto& property = *message.add_user_properties();
  property.set_key(name);
  property.set_value(value);
}

inline Fields properties_of(const pb::Message& message) {
  Fields found;
  for (const auto& property : message.user_properties()) found[property.key()] = property.value();
  return found;
}

// What an official client sends, one visible step at a time.
class Client {
 public:
  Client(SimNode& node, const std::string& id, const std::string& language = "JAVA")
      : metadata{{"x-mq-client-id", id}, {"x-mq-language", language}}, node_(node) {
    reconnect();
    poll.mutable_group()->set_name("workers");
    poll.mutable_message_queue()->mutable_topic()->set_name("orders");
    poll.mutable_filter_expression()->set_expression("*");
    poll.set_batch_size(32);
    poll.mutable_invisible_duration()->set_seconds(10);
  }

  void reconnect() { channel = std::make_shared<SimChannel>(node_); }

  Call& open(std::string_view method) {
    http2::Headers headers = http2::call_headers(method);
    headers.insert(headers.end(), metadata.begin(), metadata.end());
    return channel->open(headers);
  }
  Call& post(std::string_view method, std::string_view bytes) {
    Call& call = open(method);
    channel->write(call, bytes, true);
    return call;
  }
  Call& post(std::string_view method, const MessageLite& request) {
    return post(method, http2::framed(request.SerializeAsString()));
  }
  template <class Request>
  Call& call(std::string_view method, const Request& request) {
    Call& call = post(method, request);
    channel->run();
    return call;
  }
  bool is_served() { return code_of(call("Heartbeat", pb::HeartbeatRequest())) == pb::OK; }

  pb::QueryRouteResponse route(const std::string& topic) {
    pb::QueryRouteRequest query;
    query.mutable_topic()->set_name(topic);
    query.mutable_endpoints()->set_scheme(pb::DOMAIN_NAME);
    query.mutable_endpoints()->add_addresses()->set_host("mq.example");
    query.mutable_endpoints()->mutable_addresses(0)->set_port(18081);
    return parsed<pb::QueryRouteResponse>(call("QueryRoute", query).messages.at(0));
  }

  pb::Settings settle(const pb::Settings& settings) {
    pb::TelemetryCommand command;
    *command.mutable_settings() = settings;
    telemetry = &open("Telemetry");
    channel->write(*telemetry, http2::framed(command.SerializeAsString()), false);
    channel->run();
    command = parsed<pb::TelemetryCommand>(std::exchange(telemetry->messages, {}).at(0));
    EXPECT_EQ(command.status().code(), pb::OK);
    return command.settings();
  }
  pb::Settings start_producer(const std::vector<std::string>& topics = {"orders"}) {
    pb::Settings settings;
    pb::Publishing& publishing = *settings.mutable_publishing();
    for (const std::string& topic : topics) publishing.add_topics()->set_name(topic);
    return settle(settings);
  }
  pb::Settings start_push_consumer() {
    poll.set_auto_renew(true);
    pb::Settings settings;
    *settings.mutable_subscription()->mutable_group() = poll.group();
    *settings.mutable_subscription()->add_subscriptions()->mutable_topic() = poll.message_queue().topic();
    return settle(settings);
  }

  Call& post_send(const pb::Message& sent) {
    pb::SendMessageRequest request;
    *request.add_messages() = sent;
    return post("SendMessage", request);
  }
  pb::SendResultEntry send(const pb::Message& sent) {
    const Call& call = post_send(sent);
    channel->run();
    const auto response = parsed<pb::SendMessageResponse>(call.messages.at(0));
    pb::SendResultEntry entry = response.entries().empty() ? pb::SendResultEntry() : response.entries(0);
    *entry.mutable_status() = response.status();
    return entry;
  }
  pb::Code try_send(const pb::Message& sent) { return send(sent).status().code(); }

  // Without a source, as Go sends it.
  pb::Code end(const std::string& id, const std::string& txn, pb::TransactionResolution resolution) {
    pb::EndTransactionRequest request;
    request.mutable_topic()->set_name("orders");
    request.set_message_id(id);
    request.set_transaction_id(txn);
    request.set_resolution(resolution);
    return code_of(call("EndTransaction", request));
  }
  pb::Code end(const pb::SendResultEntry& half, pb::TransactionResolution resolution) {
    return end(half.message_id(), half.transaction_id(), resolution);
  }
  pb::Code answer(const pb::RecoverOrphanedTransactionCommand& check, pb::TransactionResolution resolution) {
    return end(check.message().system_properties().message_id(), check.transaction_id(), resolution);
  }
  std::vector<pb::RecoverOrphanedTransactionCommand> take_checks() {
    channel->run();
    std::vector<pb::RecoverOrphanedTransactionCommand> checks;
    for (const std::string& bytes : std::exchange(telemetry->messages, {})) {
      checks.push_back(parsed<pb::TelemetryCommand>(bytes).recover_orphaned_transaction_command());
    }
    return checks;
  }

  Call& start_receive() { return call("ReceiveMessage", poll); }
  Messages receive() { return messages_of(start_receive()); }
  pb::Code ack(const std::string& handle) {
    auto request = about<pb::AckMessageRequest>();
    request.add_entries()->set_receipt_handle(handle);
    return code_of(call("AckMessage", request));
  }
  pb::ChangeInvisibleDurationResponse change(const std::string& handle, Millis span) {
    auto request = about<pb::ChangeInvisibleDurationRequest>();
    request.set_receipt_handle(handle);
    grpc::set_time(*request.mutable_invisible_duration(), span);
    return parsed<pb::ChangeInvisibleDurationResponse>(call("ChangeInvisibleDuration", request).messages.at(0));
  }
  pb::Code forward(const std::string& handle) {
    auto request = about<pb::ForwardMessageToDeadLetterQueueRequest>();
    request.set_receipt_handle(handle);
    return code_of(call("ForwardMessageToDeadLetterQueue", request));
  }

  void sign(const std::string& credential, const std::string& secret, bool upper_case = true) {
    const std::string date = metadata["x-mq-date-time"] = "20270115T080000Z";
    std::array<unsigned char, 20> digest{};
    HMAC(EVP_sha1(), secret.data(), static_cast<int>(secret.size()),
         reinterpret_cast<const unsigned char*>(date.data()), date.size(), digest.data(), nullptr);
    std::string& header = metadata["authorization"];
    header = fmt::format("MQv2-HMAC-SHA1 Credential={}, SignedHeaders=x-mq-date-time, Signature=", credential);
    for (const unsigned char byte : digest) header += fmt::format(fmt::runtime(upper_case ? "{:02X}" : "{:02x}"), byte);
  }

  Fields metadata;
  std::shared_ptr<SimChannel> channel;
  Call* telemetry = nullptr;
  pb::ReceiveMessageRequest poll;

 private:
  template <class Request>
  [[nodiscard]] Request about() const {
    Request request;
    *request.mutable_group() = poll.group();
    *request.mutable_topic() = poll.message_queue().topic();
    return request;
  }

  SimNode& node_;
};

}  // namespace escrow::testing::rpc
