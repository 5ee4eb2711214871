#include "grpc/limits.h"
#include "support/grpc_scenario.h"

namespace escrow::testing::rpc {
namespace {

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
}  // namespace escrow::testing::rpc
