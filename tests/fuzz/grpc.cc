// A gRPC connection to a whole broker: HTTP/2, gRPC's framing, the requests, and the ids and handles in them. An input
// is a row of steps, each a byte for its kind, a byte for its length, and that many bytes.

#include <algorithm>

#include "broker/broker.h"
#include "fuzz/target.h"
#include "grpc/service.h"
#include "grpc_schema/framing.h"
#include "grpc_schema/messaging.pb.h"
#include "support/http2_frames.h"
#include "support/sim_disk.h"
#include "support/sim_executor.h"

namespace escrow::fuzz {
namespace {

namespace http2 = testing::http2;

// The first kinds of step are well-framed calls of these.
constexpr auto kGrpcMethods =
    std::to_array<std::string_view>({"SendMessage", "EndTransaction", "ReceiveMessage", "AckMessage",
                                     "ChangeInvisibleDuration", "ForwardMessageToDeadLetterQueue", "RecallMessage",
                                     "QueryRoute", "QueryAssignment", "NotifyClientTermination", "Telemetry"});
enum GrpcStep : std::uint8_t { kData = kGrpcMethods.size(), kCancel, kRaw, kWait, kGrpcSteps };

// In a request these stand for the latest receipt handle and the first transaction's id, which nobody could guess.
const std::string kSomeHandle(56, 'H');
const std::string kSomeTxn(24, 'T');

class GrpcRig final : net::Link {
 public:
  GrpcRig() { post(std::string(http2::kPreface) + http2::frame(http2::kSettings, 0, 0)); }

  void follow(std::size_t step, std::string bytes) {
    if (step == kRaw) return post(bytes);
    if (step == kData) return post(http2::frame(http2::kData, bytes.size() % 2, stream_, bytes));
    if (step == kCancel) return post(http2::frame(http2::kReset, 0, stream_, http2::number(8)));
    if (step == kWait) {
      broker_.set_time(broker_.context.now + std::chrono::seconds(bytes.size()));
      return post({});
    }
    const auto fill_in = [&](const std::string& mark, std::string_view text) {
      if (const std::size_t at = bytes.find(mark); at != std::string::npos) bytes.replace(at, mark.size(), text);
    };
    fill_in(kSomeHandle, handle_);
    fill_in(kSomeTxn, broker::TxnIdText(*store_, TxnId(1)).view());
    http2::Headers headers = http2::call_headers(kGrpcMethods.at(step));
    headers.emplace_back("x-mq-client-id", "fuzzer");
    stream_ += 2;
    const std::uint8_t flags = kGrpcMethods.at(step) == "Telemetry" ? 0 : http2::kEndStream;
    post(http2::frame(http2::kHeaders, http2::kEndHeaders, stream_, http2::header_block(headers)) +
         http2::frame(http2::kData, flags, stream_, http2::framed(bytes)));
  }

  // Nothing of a client outlasts its connection.
  void finish() {
    session_.reset();
    post({});
    ESCROW_CHECK(broker_.clients.size() == 0);
  }

 private:
  Buffer& output() override { return output_; }
  [[nodiscard]] bool congested() const override { return false; }
  void set_paused(bool /*paused*/) override {}
  void close() override { closing_ = true; }
  [[nodiscard]] const Endpoint& local() const override { return address_; }
  [[nodiscard]] const Endpoint& remote() const override { return address_; }

  void post(std::string_view bytes) {
    if (session_ && !closing_) ESCROW_CHECK(session_->receive(bytes) == bytes.size());
    do {
      broker_.turn();
      service_.turn();
    } while (tasks_.run_all() > 0);
    // Field 12, of 56 bytes.
    if (const std::size_t at = output_.view().rfind("\x62\x38"); at != std::string_view::npos) {
      handle_.replace(0, handle_.size(), output_.view().substr(at + 2, handle_.size())).resize(kSomeHandle.size());
    }
    output_.clear();
  }

  testing::SimDisk disk_{kGiB};
  testing::SimExecutor tasks_;
  std::unique_ptr<store::Store> store_ =
      std::move(*store::Store::open({disk_.folder("log"), disk_.folder("index")}, {tasks_, tasks_, tasks_, tasks_},
                                    {.log = {.segment_size = 256 * kKiB, .block_size = 16 * kKiB}, .cache_pages = 16}));
  broker::Broker broker_{*store_,
                         {.broker_name = "b",
                          .cluster_name = "c",
                          .default_queues = 2,
                          .max_body_size = 100,
                          .max_open_transactions = 1'000'000,
                          .first_check_after = Millis(2000),
                          .max_check_gap = Millis(2000),
                          .max_checks = 2,
                          .delay_levels = {Millis(1000)},
                          .max_delay = Millis(60'000),
                          .retention = std::chrono::hours(1),
                          .segment_size = 256 * kKiB},
                         from_epoch_millis(1'800'000'000'000)};
  grpc::Service service_{broker_, {"", 8081}};
  Endpoint address_{.bytes = {127, 0, 0, 1}, .port = 8081};
  Buffer output_;
  bool closing_ = false;
  std::size_t stream_ = 1;
  std::string handle_ = kSomeHandle;
  std::unique_ptr<net::Session> session_ = service_.open(*this);
};

void run_grpc(std::string_view input) {
  GrpcRig rig;
  while (!input.empty()) {
    const std::size_t step = take_byte(input) % kGrpcSteps;
    rig.follow(step, std::string(take(input, take_byte(input))));
  }
  rig.finish();
}

std::vector<std::string> grpc_seeds() {
  const auto step = [](int kind, const std::string& bytes) {
    return std::string{static_cast<char>(kind), static_cast<char>(bytes.size())} + bytes;
  };
  // A length-delimited field, of under 128 bytes.
  const auto field = [&](int number, const std::string& bytes) { return step((number << 3) | 2, bytes); };
  const std::string topic = field(2, "t");
  const std::string about = field(1, field(2, "g")) + field(2, topic);
  const auto send = [&](const std::string& system) {
    return step(0,
                field(1, field(1, topic) + field(2, field(1, "k") + field(2, "v")) +
                             field(3, field(1, "tag") + field(2, "key") + field(3, "id") + system) + field(4, "body")));
  };
  const std::string half = send("\x30\x04");
  const std::string receive =
      step(2, field(1, field(2, "g")) + field(2, field(1, topic)) + "\x20\x08" + field(5, "\x08\x02"));
  const std::string later = step(kWait, "123");
  const std::string settings = field(2, field(5, field(1, topic)));
  return {half + step(1, field(1, topic) + field(2, "id") + field(3, kSomeTxn) + "\x20\x01") + receive +
              step(3, about + field(3, field(2, kSomeHandle))),
          send({}) + receive + step(4, about + field(3, kSomeHandle) + field(4, "\x08\x01")) + later + receive +
              step(5, about + field(3, kSomeHandle)),
          step(10, settings) + half + later +
              step(1, field(1, topic) + field(2, "id") + field(3, kSomeTxn + "-CHECK")) + step(9, {}),
          step(10, field(2, field(6, field(1, field(2, "g")) + field(2, field(1, topic))))) +
              step(kData, http2::framed(settings + field(1, {}))) + step(kCancel, {}),
          step(7, field(1, topic)) + step(8, field(1, topic) + field(2, field(2, "g"))) +
              step(6, field(1, topic) + field(2, "djEgdCBiIDEgaWQgNDA5Ng")) +
              step(kRaw, http2::frame(http2::kPing, 0, 0, "12345678") +
                             http2::frame(http2::kSettings, 0, 0, std::string("\0\4", 2) + http2::number(3))) +
              send({}) + receive};
}

const bool kGrpc =
    add({"grpc", run_grpc, grpc_seeds, {"\x30\x01", "\xFF\xFF\xFF\xFF\x0F", "%DLQ%", "%RETRY%", "\x3A\x02\x08\x05"}});

}  // namespace
}  // namespace escrow::fuzz
