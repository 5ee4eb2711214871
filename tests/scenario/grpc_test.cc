#include <gmock/gmock.h>
#include <lz4frame.h>
#include <openssl/hmac.h>
#include <zlib.h>
#include <zstd.h>

#include "app/accounts_file.h"
#include "app/protocols.h"
#include "grpc/limits.h"
#include "grpc/metadata.h"
#include "grpc_schema/times.h"
#include "support/results.h"
#include "support/scenario.h"
#include "support/sim_grpc.h"
#include "wire/codes.h"

namespace escrow::testing {
namespace {

using google::protobuf::MessageLite;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Call = SimChannel::Call;
using Messages = std::vector<pb::Message>;

template <class Message>
Message parsed(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) throw std::runtime_error("malformed reply");
  return message;
}

pb::Code code_of(const Call& call) { return parsed<pb::StatusResponse>(call.messages.at(0)).status().code(); }

Messages messages_of(const Call& call) {
  Messages messages;
  for (const std::string& bytes : call.messages) {
    const auto response = parsed<pb::ReceiveMessageResponse>(bytes);
    if (response.has_message()) messages.push_back(response.message());
  }
  return messages;
}

std::string text_of(const Messages& messages) {
  std::string text;
  for (const pb::Message& message : messages) text += (text.empty() ? "" : " ") + message.body();
  return text;
}

const std::string& handle_of(const pb::Message& message) { return message.system_properties().receipt_handle(); }

pb::Message message(const std::string& body, pb::MessageType type = pb::NORMAL, const std::string& topic = "orders") {
  static int made = 0;
  pb::Message message;
  message.mutable_topic()->set_name(topic);
  message.mutable_system_properties()->set_message_id(fmt::format("01{:032X}", ++made));
  message.mutable_system_properties()->set_message_type(type);
  message.set_body(body);
  return message;
}

void set_property(pb::Message& message, const std::string& name, const std::string& value) {
  auto& property = *message.add_user_properties();
  property.set_key(name);
  property.set_value(value);
}

Fields properties_of(const pb::Message& message) {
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

class Grpc : public ::testing::Test {
 protected:
  Grpc() { create_topic(node, "orders", 1); }

  void restart() {
    node.lose_power_and_restart();
    sender.reconnect();
    receiver.reconnect();
    producer.reconnect();
  }
  void configure(store::GroupConfig config) {
    config.name = "workers";
    must(node.broker().groups.put(config));
  }
  void set_accounts(const std::string& text) {
    node.protocols().set_accounts(std::make_shared<const broker::Accounts>(must(app::parse_accounts(text, "acl"))));
    node.run();
  }
  std::string delivered(const std::string& topic = "orders") { return testing::text_of(read_topic(node, topic)); }
  bool is_known(const std::string& id) { return static_cast<bool>(node.broker().clients.with_id(id)); }
  // With a turn each second, as in the event loop.
  void idle(Millis span) {
    for (; span > 0s; span -= 1s) node.advance(1s);
  }

  SimNode node;
  SimProducer producer{node};
  Client sender{node, "sender"};
  Client receiver{node, "receiver"};
};

// ---- Routes and settings ----

TEST_F(Grpc, RouteNamesTheAddressThatTheClientUsedAndCreatesNothing) {
  const pb::MessageQueue queue = sender.route("new").message_queues(0);
  EXPECT_EQ(queue.id(), 0);
  EXPECT_EQ(queue.permission(), pb::READ_WRITE);
  EXPECT_THAT(queue.accept_message_types(), ElementsAre(pb::NORMAL, pb::FIFO, pb::DELAY, pb::TRANSACTION));
  EXPECT_EQ(queue.broker().endpoints().scheme(), pb::DOMAIN_NAME);
  EXPECT_EQ(queue.broker().endpoints().addresses(0).host(), "mq.example");
  EXPECT_EQ(queue.broker().endpoints().addresses(0).port(), 18081);
  EXPECT_EQ(node.broker().topics.find("new"), nullptr);
  EXPECT_EQ(sender.route("no spaces").status().code(), pb::ILLEGAL_TOPIC);

  node.config.advertised_host = "192.0.2.7";
  node.config.auto_create_topics = false;
  restart();
  const pb::Endpoints endpoints = sender.route("orders").message_queues(0).broker().endpoints();
  EXPECT_EQ(endpoints.scheme(), pb::IPv4);
  EXPECT_EQ(endpoints.addresses(0).host(), "192.0.2.7");
  EXPECT_EQ(endpoints.addresses(0).port(), 8081);
  EXPECT_EQ(sender.route("new").status().code(), pb::TOPIC_NOT_FOUND);
  EXPECT_EQ(sender.try_send(message("x", pb::NORMAL, "new")), pb::TOPIC_NOT_FOUND);
}

TEST_F(Grpc, SettingsSuitEachKindOfClient) {
  const pb::Settings producing = sender.start_producer();
  EXPECT_EQ(producing.publishing().max_body_size(), 4 * kMiB);
  EXPECT_TRUE(producing.backoff_policy().has_exponential_backoff());

  configure({.ordered = true, .max_retries = 2});
  const pb::Settings consuming = receiver.start_push_consumer();
  EXPECT_TRUE(consuming.subscription().fifo());
  EXPECT_EQ(consuming.backoff_policy().max_attempts(), 3);
  EXPECT_EQ(consuming.backoff_policy().customized_backoff().next(1).seconds(), 5);

  Client from_node(node, "node", "HTTP");
  EXPECT_TRUE(from_node.start_push_consumer().backoff_policy().has_exponential_backoff());
  EXPECT_LT(from_node.start_producer().publishing().max_body_size(), 4 * kMiB);
}

TEST_F(Grpc, NodeWithSeveralTopicsHearsItsSettingsAgainUntilItSends) {
  Client from_node(node, "node", "HTTP");
  from_node.start_producer({"orders", "refunds"});
  idle(2s);
  from_node.send(message("started"));
  EXPECT_TRUE(parsed<pb::TelemetryCommand>(std::exchange(from_node.telemetry->messages, {}).at(0)).has_settings());
  idle(2s);
  EXPECT_THAT(from_node.take_checks(), IsEmpty());
}

TEST_F(Grpc, TelemetryEndsWhenTheClientClosesItsHalfAndWhenTheBrokerStops) {
  sender.start_producer();
  sender.channel->write(*sender.telemetry, "", true);
  sender.channel->run();
  EXPECT_EQ(sender.telemetry->status(), "0");
  EXPECT_THAT(node.broker().producers.members("orders"), IsEmpty());

  receiver.start_push_consumer();
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& waiting = receiver.start_receive();
  node.broker().stop_consumers();
  node.protocols().grpc.stop();
  receiver.channel->run();
  EXPECT_EQ(code_of(waiting), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "0");
  EXPECT_EQ(receiver.channel->gone_away, 0);
}

TEST_F(Grpc, AHandoverTakesTheCallsThatWereOnTheirWay) {
  receiver.start_push_consumer();
  EXPECT_FALSE(receiver.channel->link.go_away());
  node.run();
  EXPECT_FALSE(receiver.channel->link.go_away());
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& racing = receiver.start_receive();
  receiver.channel->run();
  EXPECT_TRUE(receiver.channel->link.go_away());
  node.broker().stop_consumers();
  receiver.channel->run();
  EXPECT_EQ(code_of(racing), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "0");
}

TEST_F(Grpc, AConnectionThatClosesWhileTheBrokerStopsIsNotTouchedAgain) {
  sender.start_producer();
  const ConnectionId id = node.broker().clients.with_id("sender");
  node.protocols().grpc.stop();
  sender.channel->run();
  ASSERT_FALSE(sender.channel->link.is_open());
  EXPECT_FALSE(node.broker().clients.at(id).peer->congested());
}

TEST_F(Grpc, AClientIsItsIdAcrossConnections) {
  receiver.channel = sender.channel;
  sender.start_producer();
  receiver.receive();
  const broker::Broker& broker = node.broker();
  EXPECT_THAT(broker.producers.groups_of(broker.clients.with_id("sender")), ElementsAre("orders"));
  EXPECT_THAT(broker.members.groups_of(broker.clients.with_id("receiver")), ElementsAre("workers"));

  const std::shared_ptr<SimChannel> shared = sender.channel;
  const ConnectionId id = broker.clients.with_id("receiver");
  receiver.reconnect();
  ASSERT_TRUE(receiver.is_served());
  shared->link.close();
  EXPECT_FALSE(is_known("sender"));
  EXPECT_EQ(broker.clients.with_id("receiver"), id);
  node.jump(121s);
  EXPECT_FALSE(is_known("receiver"));
}

// ---- Messages ----

TEST_F(Grpc, AMessageCrossesToRemotingIntact) {
  pb::Message sent = message(std::string("bo\0dy\xFF", 6));
  pb::SystemProperties& system = *sent.mutable_system_properties();
  system.set_tag("paid");
  system.add_keys("k1");
  system.add_keys("键");
  set_property(sent, "note", "two\nlines");
  ASSERT_EQ(sender.try_send(sent), pb::OK);

  const SimMessage got = read_topic(node, "orders").at(0);
  EXPECT_EQ(got.body, sent.body());
  EXPECT_EQ(got.properties.at("UNIQ_KEY"), system.message_id());
  EXPECT_EQ(got.properties.at("TAGS"), "paid");
  EXPECT_EQ(got.properties.at("KEYS"), "k1 键");
  EXPECT_EQ(got.properties.at("note"), "two\nlines");
}

TEST_F(Grpc, AMessageCrossesFromRemotingIntactAndAsValidUtf8) {
  producer.send(
      "orders", "abc",
      {{"UNIQ_KEY", "id"}, {"TAGS", "paid"}, {"KEYS", "k1 k2"}, {"WAIT", "true"}, {"note", "a\xFF\xE4\xB8z键"}});
  const pb::Message got = receiver.receive().at(0);
  const pb::SystemProperties& system = got.system_properties();
  EXPECT_EQ(got.topic().name(), "orders");
  EXPECT_EQ(got.body(), "abc");
  EXPECT_EQ(system.message_id(), "id");
  EXPECT_EQ(system.tag(), "paid");
  EXPECT_THAT(system.keys(), ElementsAre("k1", "k2"));
  EXPECT_EQ(properties_of(got), (Fields{{"note", "a\uFFFD\uFFFD\uFFFDz键"}}));
  EXPECT_EQ(system.body_encoding(), pb::IDENTITY);
  EXPECT_EQ(system.body_digest().checksum(), "A9993E364706816ABA3E25717850C26C9CD0D89D");
  EXPECT_EQ(system.delivery_attempt(), 1);
}

std::string compressed(std::int32_t codec, const std::string& plain) {
  std::string packed(plain.size() + kKiB * 64, '\0');
  std::size_t size = packed.size();
  if (codec == wire::sys_flag::kCodecZstd) {
    size = ZSTD_compress(packed.data(), size, plain.data(), plain.size(), 1);
  } else if (codec == wire::sys_flag::kCodecLz4) {
    const LZ4F_preferences_t preferences{.frameInfo = {.blockMode = LZ4F_blockIndependent}};
    size = LZ4F_compressFrame(packed.data(), size, plain.data(), plain.size(), &preferences);
  } else {
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()),
             plain.size());
  }
  return packed.substr(0, size);
}

void send_compressed(SimProducer& producer, Fields fields, std::int32_t codec, const std::string& plain) {
  fields["f"] = std::to_string(std::stoi(fields["f"]) | codec | wire::sys_flag::kCompressed);
  ASSERT_EQ(producer.link->call(kSendMessageV2, fields, compressed(codec, plain)).code, 0);
}

TEST_F(Grpc, CompressedBodiesArrivePlainAndInOrder) {
  using namespace wire::sys_flag;
  for (const std::int32_t codec : {kCodecZlib, kCodecLz4, kCodecZstd}) {
    send_compressed(producer, producer.send_fields("orders"), codec, "abc");
    producer.send("orders", "plain");
  }
  const Messages got = receiver.receive();
  ASSERT_EQ(text_of(got), "abc plain abc plain abc plain");
  EXPECT_EQ(got[2].system_properties().body_digest().checksum(), "A9993E364706816ABA3E25717850C26C9CD0D89D");

  SimProducer same_group(node, "orders");
  send_compressed(same_group, same_group.half_fields("orders"), kCodecZlib, "half");
  same_group.link->close();
  sender.start_producer();
  node.advance(7s);
  EXPECT_EQ(sender.take_checks().at(0).message().body(), "half");
}

TEST_F(Grpc, BodiesAreUnpackedNoFasterThanTheClientReads) {
  const std::string large(3 * kMiB, 'z');
  for (int i = 0; i < 4; ++i)
    send_compressed(producer, producer.send_fields("orders"), wire::sys_flag::kCodecZstd, large);
  receiver.channel->granting = false;
  const Call& call = receiver.start_receive();
  EXPECT_THAT(receiver.channel->link.buffered(), ::testing::AllOf(::testing::Gt(2 * kMiB), ::testing::Lt(4 * kMiB)));
  receiver.channel->grant(call, 13 * kMiB);
  receiver.channel->run();
  const Messages got = messages_of(call);
  ASSERT_EQ(got.size(), 4);
  EXPECT_TRUE(got[3].body() == large);
}

TEST_F(Grpc, TheLargestBodyGoesBothWaysButIsWithheldFromNode) {
  const std::string largest(4 * kMiB, 'x');
  EXPECT_EQ(sender.try_send(message(largest + "x")), pb::MESSAGE_BODY_TOO_LARGE);
  ASSERT_EQ(sender.try_send(message(largest)), pb::OK);
  Client from_node(node, "node", "HTTP");
  EXPECT_THAT(from_node.receive(), IsEmpty());
  EXPECT_EQ(node.log_lines_with("withheld from a Node client"), 1);
  node.advance(2s);
  EXPECT_TRUE(receiver.receive().at(0).body() == largest);
}

TEST_F(Grpc, EachBadMessageGetsItsCode) {
  const auto refusal = [&](auto spoil) {
    pb::Message sent = message("body");
    spoil(sent, *sent.mutable_system_properties());
    return sender.try_send(sent);
  };
  using Message = pb::Message;
  using System = pb::SystemProperties;
  EXPECT_EQ(refusal([](Message& m, System&) { m.clear_body(); }), pb::MESSAGE_BODY_EMPTY);
  EXPECT_EQ(refusal([](Message& m, System&) { m.mutable_topic()->set_name("a b"); }), pb::ILLEGAL_TOPIC);
  EXPECT_EQ(refusal([](Message&, System& s) { s.clear_message_id(); }), pb::ILLEGAL_MESSAGE_ID);
  EXPECT_EQ(refusal([](Message&, System& s) { s.set_tag("a|b"); }), pb::ILLEGAL_MESSAGE_TAG);
  EXPECT_EQ(refusal([](Message&, System& s) { s.add_keys("k\2TRAN_MSG\1true"); }), pb::ILLEGAL_MESSAGE_KEY);
  EXPECT_EQ(refusal([](Message&, System& s) { s.set_message_group(" "); }), pb::ILLEGAL_MESSAGE_GROUP);
  EXPECT_EQ(refusal([](Message&, System& s) { s.set_message_type(pb::PRIORITY); }), pb::UNSUPPORTED);
  EXPECT_EQ(refusal([](Message&, System& s) { s.mutable_delivery_timestamp()->set_seconds(INT64_MAX); }),
            pb::ILLEGAL_DELIVERY_TIME);
  EXPECT_EQ(refusal([](Message& m, System&) { set_property(m, "PGROUP", "x"); }), pb::ILLEGAL_MESSAGE_PROPERTY_KEY);
  EXPECT_EQ(refusal([](Message& m, System&) { set_property(m, "a", "\2"); }), pb::ILLEGAL_MESSAGE_PROPERTY_KEY);
  for (const std::size_t size : {32 * kKiB, kMiB}) {
    EXPECT_EQ(refusal([&](Message& m, System&) { set_property(m, "a", std::string(size, 'v')); }),
              pb::MESSAGE_PROPERTIES_TOO_LARGE);
  }
  EXPECT_EQ(delivered(), "");

  pb::SendMessageRequest mixed;
  *mixed.add_messages() = message("good");
  *mixed.add_messages() = message("");
  EXPECT_EQ(code_of(sender.call("SendMessage", mixed)), pb::MULTIPLE_RESULTS);
  EXPECT_EQ(delivered(), "good");
}

TEST_F(Grpc, ADelayedMessageIsNeverEarlyAndCanBeRecalled) {
  const auto send_delayed = [&](const std::string& body) {
    pb::Message sent = message(body, pb::DELAY);
    grpc::set_time(*sent.mutable_system_properties()->mutable_delivery_timestamp(), node.now + 1500ms);
    return sender.send(sent);
  };
  send_delayed("kept");
  const pb::SendResultEntry taken_back = send_delayed("recalled");
  pb::RecallMessageRequest recall;
  recall.mutable_topic()->set_name("orders");
  recall.set_recall_handle(taken_back.recall_handle());
  EXPECT_EQ(parsed<pb::RecallMessageResponse>(sender.call("RecallMessage", recall).messages.at(0)).message_id(),
            taken_back.message_id());
  EXPECT_NE(code_of(sender.call("RecallMessage", recall)), pb::OK);
  node.advance(1499ms);
  EXPECT_THAT(receiver.receive(), IsEmpty());
  node.advance(500ms);
  const Messages got = receiver.receive();
  ASSERT_EQ(text_of(got), "kept");
  EXPECT_EQ(got[0].system_properties().message_type(), pb::DELAY);
}

TEST_F(Grpc, NoReplyLeavesBeforeItsRecordIsDurable) {
  const pb::SendResultEntry half = sender.send(message("half", pb::TRANSACTION));
  sender.send(message("first"));
  const std::string handle = handle_of(receiver.receive().at(0));
  sender.send(message("second"));

  node.writer_stalled = true;
  pb::EndTransactionRequest commit;
  commit.mutable_topic()->set_name("orders");
  commit.set_message_id(half.message_id());
  commit.set_transaction_id(half.transaction_id());
  commit.set_resolution(pb::COMMIT);
  pb::AckMessageRequest ack;
  ack.mutable_group()->set_name("workers");
  ack.add_entries()->set_receipt_handle(handle);
  const std::array calls{&sender.post_send(message("third")), &sender.post("EndTransaction", commit),
                         &sender.post("AckMessage", ack), &sender.post("ReceiveMessage", receiver.poll)};
  EXPECT_TRUE(sender.is_served());
  for (const Call* call : calls) EXPECT_THAT(call->messages, IsEmpty());
  node.writer_stalled = false;
  sender.channel->run();
  for (const Call* call : calls) EXPECT_EQ(code_of(*call), pb::OK);
}

// ---- Transactions ----

TEST_F(Grpc, VerdictsFollowTheRulesAndTheirIdsOutliveARestart) {
  const pb::Message paid = message("paid", pb::TRANSACTION);
  const pb::SendResultEntry first = sender.send(paid);
  EXPECT_EQ(sender.send(paid).transaction_id(), first.transaction_id()) << "a retry is the same transaction";
  const pb::SendResultEntry second = sender.send(message("cancelled", pb::TRANSACTION));
  restart();
  EXPECT_EQ(sender.end(first, pb::TRANSACTION_RESOLUTION_UNSPECIFIED), pb::OK);
  EXPECT_EQ(sender.end(second.message_id(), first.transaction_id(), pb::COMMIT), pb::FORBIDDEN);
  EXPECT_EQ(delivered(), "");

  EXPECT_EQ(sender.end(first, pb::COMMIT), pb::OK);
  EXPECT_EQ(sender.end(first, pb::COMMIT), pb::OK);
  EXPECT_EQ(sender.end(first, pb::ROLLBACK), pb::BAD_REQUEST);
  EXPECT_EQ(sender.end(second, pb::ROLLBACK), pb::OK);
  EXPECT_EQ(sender.end(second, pb::COMMIT), pb::BAD_REQUEST);
  EXPECT_EQ(delivered(), "paid");
  for (const std::string& forged :
       {std::string(), std::string(24, '0'), first.transaction_id().substr(0, 8) + std::string(16, 'F')}) {
    EXPECT_EQ(sender.end(first.message_id(), forged, pb::COMMIT), pb::INVALID_TRANSACTION_ID);
  }
}

TEST_F(Grpc, AChecksRollbackIsOnlyAnInferenceEvenWithoutASource) {
  sender.start_producer({});
  pb::Message sent = message("paid", pb::TRANSACTION);
  set_property(sent, "order", "42");
  const pb::SendResultEntry half = sender.send(sent);
  node.advance(5900ms);
  EXPECT_THAT(sender.take_checks(), IsEmpty());
  node.advance(200ms);
  const auto check = sender.take_checks().at(0);
  EXPECT_EQ(check.message().topic().name(), "orders");
  EXPECT_EQ(check.message().body(), "paid");
  EXPECT_EQ(properties_of(check.message()), (Fields{{"order", "42"}}));
  EXPECT_EQ(sender.answer(check, pb::ROLLBACK), pb::OK);
  EXPECT_EQ(sender.end(half, pb::COMMIT), pb::OK);
  EXPECT_EQ(delivered(), "paid");
}

TEST_F(Grpc, OnlyAProducerWithATelemetryStreamIsAsked) {
  pb::Message sent = message("paid", pb::TRANSACTION);
  sent.mutable_system_properties()->mutable_orphaned_transaction_recovery_duration()->set_seconds(20);
  sender.send(sent);
  Client other(node, "other");
  other.start_producer();
  node.advance(19s);
  EXPECT_THAT(other.take_checks(), IsEmpty());
  other.channel->cancel(*other.telemetry);
  other.channel->run();
  node.advance(60s);
  EXPECT_EQ(node.broker().context.counters.checks, 0);

  sender.telemetry = &sender.open("Telemetry");  // Without settings. Its send has told which topic it publishes.
  EXPECT_EQ(sender.take_checks().size(), 1);
  node.jump(5min);
  sender.channel->run();
  EXPECT_EQ(sender.telemetry->status(), "open");
}

TEST_F(Grpc, IsNotAskedAboutARemotingGroupThatIsNamedLikeItsTopic) {
  sender.start_producer();
  SimProducer namesake(node, "orders");
  namesake.send_half("payments", "paid");
  namesake.link->close();
  node.advance(10s);
  EXPECT_THAT(sender.take_checks(), IsEmpty());
}

TEST_F(Grpc, ADeliveryOnALostConnectionIsNotRenewedForAClientThatIsBack) {
  receiver.start_push_consumer();
  sender.send(message("lost"));
  ASSERT_EQ(text_of(receiver.receive()), "lost");
  const std::shared_ptr<SimChannel> dead = receiver.channel;
  receiver.reconnect();
  ASSERT_TRUE(receiver.is_served());
  dead->link.close();
  node.advance(61s);
  EXPECT_EQ(text_of(receiver.receive()), "lost");
}

TEST_F(Grpc, TheNewestTelemetryStreamGetsTheSettingsAndTheChecks) {
  sender.start_producer();
  const Call& abandoned = *std::exchange(sender.telemetry, &sender.open("Telemetry"));
  sender.send(message("paid", pb::TRANSACTION));
  const auto repeated = parsed<pb::TelemetryCommand>(std::exchange(sender.telemetry->messages, {}).at(0));
  EXPECT_EQ(repeated.settings().publishing().max_body_size(), 4 * kMiB);
  node.advance(6500ms);
  EXPECT_EQ(sender.take_checks().size(), 1);
  EXPECT_THAT(abandoned.messages, IsEmpty());
}

TEST_F(Grpc, AnOrphanIsSettledByAnotherProducerOfItsTopicAfterARestart) {
  sender.send(message("paid", pb::TRANSACTION));
  restart();
  Client other(node, "other");
  other.start_producer();
  node.advance(7s);
  EXPECT_EQ(other.answer(other.take_checks().at(0), pb::COMMIT), pb::OK);
  EXPECT_EQ(text_of(receiver.receive()), "paid");
}

// ---- Consuming ----

TEST_F(Grpc, AnUnacknowledgedMessageReturnsAndItsOldHandleIsStale) {
  sender.send(message("work"));
  const std::string first = handle_of(receiver.receive().at(0));
  const std::string extended = receiver.change(first, 30s).receipt_handle();
  node.advance(29s);
  EXPECT_EQ(code_of(receiver.start_receive()), pb::MESSAGE_NOT_FOUND);
  node.advance(2s);
  const pb::Message again = receiver.receive().at(0);
  EXPECT_EQ(again.system_properties().delivery_attempt(), 2);

  std::string forged = handle_of(again);
  forged[23] ^= 1;
  for (const std::string& bad : {extended, forged, std::string("nonsense")}) {
    EXPECT_EQ(receiver.ack(bad), pb::INVALID_RECEIPT_HANDLE);
    const auto refused = receiver.change(bad, 1s);
    EXPECT_EQ(refused.status().code(), pb::INVALID_RECEIPT_HANDLE);
    EXPECT_EQ(refused.receipt_handle(), bad);
    EXPECT_EQ(receiver.forward(bad), pb::OK);
  }
  EXPECT_EQ(receiver.change(handle_of(again), 13h).status().code(), pb::ILLEGAL_INVISIBLE_TIME);
  restart();
  EXPECT_EQ(receiver.ack(handle_of(again)), pb::OK);
  node.advance(60s);
  EXPECT_THAT(receiver.receive(), IsEmpty());
  EXPECT_EQ(delivered("%DLQ%workers"), "");
}

TEST_F(Grpc, APollWaitsForItsTimeOrUntilShortlyBeforeItsDeadline) {
  const auto waits = [&](const std::string& timeout) {
    receiver.metadata["grpc-timeout"] = timeout;
    const Timestamp began = node.now;
    for (const Call& call = receiver.start_receive(); !call.ended; receiver.channel->run()) node.advance(500ms);
    return node.now - began;
  };
  EXPECT_EQ(waits("8000000u"), 5s) << "Go names no poll time, and adds 3 s to it";
  receiver.poll.mutable_long_polling_timeout()->set_seconds(4);
  EXPECT_EQ(waits("99999999H"), 4s);
  EXPECT_EQ(waits("3S"), 2s);
  EXPECT_EQ(grpc::parse_timeout("2M"), 2min);
  EXPECT_EQ(grpc::parse_timeout("5000000n"), 5ms);
  EXPECT_EQ(grpc::parse_timeout("-1S"), std::nullopt);
}

TEST_F(Grpc, AConsumerMayStartBeforeItsTopicExistsAndFilters) {
  receiver.poll.mutable_message_queue()->mutable_topic()->set_name("later");
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  receiver.poll.mutable_filter_expression()->set_type(pb::SQL);
  receiver.poll.mutable_filter_expression()->set_expression("amount >");
  EXPECT_EQ(code_of(receiver.start_receive()), pb::ILLEGAL_FILTER_EXPRESSION);
  receiver.poll.mutable_filter_expression()->set_expression("amount > 5");
  const Call& waiting = receiver.start_receive();
  for (const std::string amount : {"3", "7"}) {
    pb::Message sent = message(amount, pb::NORMAL, "later");
    set_property(sent, "amount", amount);
    sender.send(sent);
  }
  receiver.channel->run();
  EXPECT_EQ(text_of(messages_of(waiting)), "7");
}

TEST_F(Grpc, ACancelledReceiveKeepsNothing) {
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  receiver.channel->cancel(receiver.start_receive());
  receiver.channel->run();
  sender.send(message("work"));

  node.writer_stalled = true;  // This one is given the message, and cancelled before its reply may leave.
  receiver.channel->cancel(receiver.start_receive());
  receiver.channel->run();
  node.writer_stalled = false;
  EXPECT_EQ(receiver.receive().at(0).system_properties().delivery_attempt(), 1);
}

TEST_F(Grpc, APushConsumerKeepsItsMessageUntilItTerminates) {
  receiver.start_push_consumer();
  sender.send(message("slow"));
  ASSERT_EQ(text_of(receiver.receive()), "slow");
  node.advance(5min);
  Client other(node, "other");
  EXPECT_THAT(other.receive(), IsEmpty());

  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  const Call& waiting = receiver.start_receive();
  EXPECT_EQ(code_of(receiver.call("NotifyClientTermination", pb::NotifyClientTerminationRequest())), pb::OK);
  EXPECT_EQ(code_of(waiting), pb::MESSAGE_NOT_FOUND);
  EXPECT_EQ(receiver.telemetry->status(), "open");
  EXPECT_FALSE(is_known("receiver"));
  node.advance(2s);
  EXPECT_EQ(text_of(other.receive()), "slow");
}

TEST_F(Grpc, AStreamThatJavaRenewsWhileItClosesIsEnded) {
  EXPECT_EQ(code_of(sender.call("NotifyClientTermination", pb::NotifyClientTerminationRequest())), pb::OK);
  const Call& renewed = sender.open("Telemetry");
  sender.channel->run();
  EXPECT_EQ(renewed.status(), "0");
}

TEST_F(Grpc, AStuckMessageGroupHoldsUpNoOtherAndEndsAsADeadLetter) {
  create_topic(node, "orders", 4);
  configure({.ordered = true});
  receiver.start_push_consumer();
  for (const std::string body : {"a1", "a2", "b1", "a3", "b2"}) {
    pb::Message sent = message(body, pb::FIFO);
    sent.mutable_system_properties()->set_message_group(body.substr(0, 1));
    sender.send(sent);
  }
  std::string done;
  std::string stuck;
  receiver.poll.mutable_long_polling_timeout()->set_seconds(1);
  const auto receive = [&] {
    const Call& call = receiver.start_receive();
    node.advance(1s);
    receiver.channel->run();
    return messages_of(call);
  };
  const auto work = [&] {
    for (Messages got; !(got = receive()).empty();) {
      ASSERT_EQ(got.size(), 1);
      if (got[0].body() == "a1") {
        stuck = handle_of(got[0]);
      } else if (receiver.ack(handle_of(got[0])) == pb::OK) {
        done += got[0].body() + " ";
      }
    }
  };
  work();
  EXPECT_EQ(done, "b1 b2 ");
  EXPECT_EQ(receiver.forward(stuck), pb::OK);
  EXPECT_EQ(receiver.forward(stuck), pb::OK);
  work();
  EXPECT_EQ(done, "b1 b2 a2 a3 ");

  sender.poll.mutable_group()->set_name("undertakers");
  sender.poll.mutable_message_queue()->mutable_topic()->set_name("%DLQ%workers");
  const Messages dead = sender.receive();
  ASSERT_EQ(text_of(dead), "a1");
  EXPECT_EQ(dead[0].system_properties().dead_letter_queue().topic(), "orders");
  EXPECT_EQ(properties_of(dead[0]).at("ESCROW_DEAD_REASON"), "rejected by the consumer");
}

// ---- Accounts ----

constexpr std::string_view kGrpcAccounts = R"(
accounts:
- {accessKey: shop, secretKey: shop-secret, topicPerms: [orders=PUB]}
- {accessKey: depot, secretKey: depot-secret, topicPerms: [orders=SUB], groupPerms: [workers=SUB]}
)";

TEST_F(Grpc, EveryCallNeedsASignatureAndItsRight) {
  set_accounts(std::string(kGrpcAccounts));
  EXPECT_EQ(sender.route("orders").status().code(), pb::UNAUTHORIZED);
  EXPECT_FALSE(is_known("sender"));
  sender.sign("shop//Rocketmq", "shop-secret", false);
  const pb::SendResultEntry half = sender.send(message("paid", pb::TRANSACTION));
  ASSERT_EQ(half.status().code(), pb::OK);
  EXPECT_EQ(sender.try_send(message("x", pb::NORMAL, "payroll")), pb::FORBIDDEN);
  EXPECT_EQ(sender.route("payroll").status().message(), "account 'shop' lacks the right PUB or SUB on topic 'payroll'");
  EXPECT_EQ(code_of(sender.start_receive()), pb::FORBIDDEN);

  receiver.sign("depot", "depot-secret");
  EXPECT_EQ(receiver.end(half, pb::COMMIT), pb::FORBIDDEN);
  EXPECT_EQ(sender.end(half, pb::COMMIT), pb::OK);
  const std::string handle = handle_of(receiver.receive().at(0));
  EXPECT_EQ(sender.ack(handle), pb::FORBIDDEN);
  EXPECT_EQ(sender.forward(handle), pb::FORBIDDEN);
  EXPECT_EQ(sender.change(handle, 1s).receipt_handle(), handle);

  // What was accepted a moment ago proves nothing for another signature or time.
  receiver.sign("depot", "shop-secret");
  EXPECT_EQ(receiver.ack(handle), pb::UNAUTHORIZED);
  receiver.sign("depot", "depot-secret");
  receiver.metadata["x-mq-date-time"] = "20270115T080001Z";
  EXPECT_EQ(receiver.ack(handle), pb::UNAUTHORIZED);
}

TEST_F(Grpc, AHandleGivesNoRightOnItsTopic) {
  create_topic(node, "payroll", 1);
  sender.send(message("salary", pb::NORMAL, "payroll"));
  sender.poll.mutable_message_queue()->mutable_topic()->set_name("payroll");
  const std::string handle = handle_of(sender.receive().at(0));
  set_accounts(std::string(kGrpcAccounts));
  receiver.sign("depot", "depot-secret");
  EXPECT_EQ(receiver.ack(handle), pb::INVALID_RECEIPT_HANDLE);
}

TEST_F(Grpc, AnotherAccountCannotBorrowAClientsIdAndALostRightClosesItsConnection) {
  set_accounts(std::string(kGrpcAccounts));
  sender.sign("shop", "shop-secret");
  sender.start_producer();
  sender.send(message("paid", pb::TRANSACTION));
  Client namesake(node, "sender");
  namesake.sign("depot", "depot-secret");
  namesake.start_producer();
  node.advance(6500ms);
  EXPECT_THAT(namesake.take_checks(), IsEmpty());
  EXPECT_EQ(sender.take_checks().size(), 1);

  std::string changed(kGrpcAccounts);
  set_accounts(changed.replace(changed.find("orders=PUB"), 6, "others"));
  EXPECT_FALSE(sender.channel->link.is_open());
  EXPECT_TRUE(namesake.is_served());
}

// ---- Bad input ----

TEST_F(Grpc, AMalformedCallGetsItsStatusAndTheConnectionGoesOn) {
  using http2::framed;
  const auto status = [&](std::string_view method, const std::string& bytes) {
    return sender.call(method, bytes).status();
  };
  EXPECT_EQ(status("PullMessage", framed("")), "12");
  EXPECT_EQ(status("Heartbeat", "\1" + http2::number(0)), "12");
  EXPECT_EQ(status("Heartbeat", ""), "13");
  EXPECT_EQ(status("Heartbeat", framed("") + framed("")), "13");
  EXPECT_EQ(status("Heartbeat", framed("abc").substr(0, 6)), "13");
  for (const char* method : {"SendMessage", "AckMessage", "Telemetry"}) {
    EXPECT_EQ(status(method, framed("\x0A\x7F")), "13") << method;
    EXPECT_EQ(status(method, '\0' + http2::number(0xFFFF'FFFF)), "8") << method;
  }
  EXPECT_EQ(status("Telemetry", framed(std::string("\x12\0", 2))), "3");
  EXPECT_EQ(code_of(sender.call("SendMessage", framed(""))), pb::BAD_REQUEST);
  std::string countless;
  for (int i = 0; i < 100'000; ++i) countless.append("\x0A\0", 2);
  EXPECT_EQ(code_of(sender.call("SendMessage", framed(countless))), pb::BAD_REQUEST);

  http2::Headers from_a_browser = http2::call_headers("Heartbeat");
  from_a_browser.back().second = "text/plain";
  const Call& browser = sender.channel->open(from_a_browser);
  sender.metadata["padding"] = std::string(grpc::limits::kHeadersSize, 'x');
  EXPECT_EQ(sender.call("Heartbeat", framed("")).reset, 11) << "ENHANCE_YOUR_CALM";
  EXPECT_EQ(browser.headers.at(":status"), "415");
  sender.metadata = {};
  EXPECT_EQ(code_of(sender.call("Heartbeat", framed(""))), pb::CLIENT_ID_REQUIRED);
  sender.metadata = {{"x-mq-client-id", "sender"}};
  EXPECT_TRUE(sender.is_served());
}

TEST_F(Grpc, MalformedHttp2EndsThatConnectionAlone) {
  using namespace http2;
  SimConnection& old_style = node.connect(Port::kGrpc);
  old_style.post_bytes("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  node.run();
  EXPECT_FALSE(old_style.is_open());
  std::string endless_headers = frame(kHeaders, 0, 1, header_block(call_headers("Heartbeat")));
  std::string pings;
  for (int i = 0; i < 2000; ++i) endless_headers += frame(kContinuation, 0, 1);
  for (int i = 0; i < 20'000; ++i) pings += frame(kPing, 0, 0, "12345678");
  for (const std::string& bytes : {frame(kData, 0, 0, "x"), frame(kHeaders, kEndHeaders, 1, "\xFF\xFF\xFF\x7F"),
                                   frame(kSettings, 0, 0, "x"), frame(kWindowUpdate, 0, 0, number(0x7FFF'FFFF)),
                                   std::string("\xFF\xFF\xFF\1\0\0\0\0\1", 9), endless_headers, pings}) {
    SimChannel bad(node);
    bad.link.post_bytes(bytes);
    bad.run();
    EXPECT_FALSE(bad.link.is_open()) << bytes.size();
  }
  EXPECT_TRUE(sender.is_served());
}

TEST_F(Grpc, AFloodOfStreamsOrResetsEndsThatConnectionAlone) {
  for (std::size_t i = 0; i < grpc::limits::kCallsPerConnection; ++i) sender.open("SendMessage");
  sender.channel->run();
  EXPECT_TRUE(sender.channel->link.is_open());
  sender.open("SendMessage");
  sender.channel->run();
  EXPECT_FALSE(sender.channel->link.is_open());

  // nghttp2 forgives 200 resets a second by the real clock, so this goes on for as long as it takes.
  sender.reconnect();
  for (int round = 0; round < 100 && sender.channel->link.is_open(); ++round) {
    for (int i = 0; i < 1000; ++i) sender.channel->cancel(sender.open("SendMessage"));
    sender.channel->run();
  }
  EXPECT_FALSE(sender.channel->link.is_open());
  EXPECT_TRUE(receiver.is_served());
}

TEST_F(Grpc, AnAnnouncedSizeReservesNothingAndAnUnfinishedRequestTimesOut) {
  std::vector<Call*> calls;
  for (int i = 0; i < 100; ++i) {
    sender.channel->write(*calls.emplace_back(&sender.open("SendMessage")), '\0' + http2::number(4 * kMiB) + "x",
                          false);
  }
  sender.channel->run();
  EXPECT_LT(sender.channel->link.buffered(), kMiB);
  EXPECT_EQ(sender.try_send(message("small")), pb::OK);
  node.jump(61s);
  sender.channel->run();
  for (const Call* call : calls) EXPECT_EQ(call->status(), "4");
  EXPECT_EQ(sender.channel->link.buffered(), 0);
  EXPECT_EQ(sender.try_send(message(std::string(kMiB, 'x'))), pb::OK);
}

TEST_F(Grpc, ABurstOfLargeSendsIsTakenInTurnsAndUnfinishedOnesAreBounded) {
  const pb::Message large = message(std::string(kMiB, 'x'));
  std::vector<Call*> calls(36);
  for (Call*& call : calls) call = &sender.post_send(large);
  sender.channel->run();
  for (const Call* call : calls) EXPECT_EQ(code_of(*call), pb::OK);

  const std::string unfinished = http2::framed(std::string(30'000, 'x'));
  for (int i = 0; i < 1200; ++i)
    sender.channel->write(*calls.emplace_back(&sender.open("SendMessage")), unfinished, false);
  sender.channel->run();
  EXPECT_LE(sender.channel->link.buffered(), grpc::limits::kConnectionInput + (2 * kMiB));
  EXPECT_TRUE(std::ranges::any_of(calls, [](const Call* call) { return call->status() == "8"; }));
}

TEST_F(Grpc, AClientThatNeverReadsIsGivenNoMoreAndLosesWhatItHad) {
  for (int i = 0; i < 8; ++i) sender.send(message(std::string(kMiB, 'x')));
  receiver.channel->granting = false;
  receiver.poll.mutable_long_polling_timeout()->set_seconds(20);
  for (int i = 0; i < 8; ++i) receiver.start_receive();
  EXPECT_LT(receiver.channel->link.buffered(), 4 * kMiB);

  receiver.channel->link.close();
  int first_deliveries = 0;
  for (int i = 0; i < 8; ++i)
    first_deliveries += sender.receive().at(0).system_properties().delivery_attempt() == 1 ? 1 : 0;
  EXPECT_EQ(first_deliveries, 8);
}

TEST_F(Grpc, UnreadRepliesAndClientsOfOneConnectionAreBounded) {
  sender.channel->granting = false;
  pb::ChangeInvisibleDurationRequest echoed;
  echoed.set_receipt_handle(std::string(250'000, 'h'));
  std::string status = "open";
  for (int i = 0; i < 200 && status == "open"; ++i) status = sender.call("ChangeInvisibleDuration", echoed).status();
  EXPECT_EQ(status, "8");
  EXPECT_LT(sender.channel->link.buffered(), grpc::limits::kRefusingOutput + kMiB);

  const Call* last = nullptr;
  for (std::size_t i = 0; i <= grpc::limits::kClientsPerConnection; ++i) {
    receiver.metadata["x-mq-client-id"] = std::to_string(i);
    last = &receiver.post("Heartbeat", pb::HeartbeatRequest());
  }
  receiver.channel->run();
  EXPECT_EQ(code_of(*last), pb::TOO_MANY_REQUESTS);
  receiver.channel->link.close();
  EXPECT_FALSE(is_known("0"));
}

}  // namespace
}  // namespace escrow::testing
