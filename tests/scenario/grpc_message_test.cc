#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "support/grpc_scenario.h"
#include "wire/codes.h"

namespace escrow::testing::rpc {
namespace {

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

}  // namespace
}  // namespace escrow::testing::rpc
