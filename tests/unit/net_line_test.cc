#include <gtest/gtest.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <deque>
#include <thread>

#include "base/descriptor.h"
#include "net/event_loop.h"
#include "net/memory_budget.h"

namespace escrow::net {
namespace {

// The real event loop, which finds input waiting on all of its connections at once.
class Line : public ::testing::Test {
 protected:
  struct Seen {
    int visits = 0;
  };

  struct Reader final : Session {
    Reader(Line& line, Seen& record, Input kind) : test(line), seen(record), input(kind) {}
    std::size_t receive(std::string_view bytes) override {
      test.in_turn += bytes.size();
      test.unread -= bytes.size();
      return bytes.size();
    }
    void begin_visit() override {
      ++seen.visits;
      EXPECT_EQ(std::exchange(test.visited, this), nullptr);
    }
    void end_visit(bool long_absence) override {
      EXPECT_FALSE(long_absence);
      EXPECT_EQ(std::exchange(test.visited, nullptr), this);
    }
    [[nodiscard]] Input expected() const override { return input; }

    Line& test;
    Seen& seen;
    Input input;
  };

  void SetUp() override {
    sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof local;
    ASSERT_EQ(::bind(listener.get(), reinterpret_cast<sockaddr*>(&local), size), 0);
    ASSERT_EQ(::listen(listener.get(), 1), 0);
    ASSERT_EQ(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&local), &size), 0);
    address = {.bytes = {127, 0, 0, 1}, .port = ntohs(local.sin_port)};
  }

  const Seen& connect(Session::Input kind, std::size_t size) {
    Seen& record = records.emplace_back();
    loop.connect(address, tls, [&](Link&) { return std::make_unique<Reader>(*this, record, kind); });
    const Descriptor& peer = peers.emplace_back(::accept(listener.get(), nullptr, nullptr));
    EXPECT_EQ(::write(peer.get(), std::string(size, 'x').data(), size), static_cast<ssize_t>(size));
    unread += size;
    return record;
  }

  // Returns the most that one turn has read.
  std::size_t run() {
    for (const Descriptor& peer : peers) {
      for (int unsent = 0; ::ioctl(peer.get(), SIOCOUTQ, &unsent) == 0 && unsent > 0;)
        std::this_thread::sleep_for(Millis(1));
    }
    std::size_t most = 0;
    const Timestamp deadline = clock.now() + std::chrono::minutes(1);
    loop.run({.set_time = [](Timestamp) {},
              .turn =
                  [&] {
                    most = std::max(most, std::exchange(in_turn, 0));
                    if (unread == 0 || clock.now() > deadline) loop.stop();
                    return kNever;
                  },
              .signalled = [&] { loop.stop(); }});
    loop.close_all();
    EXPECT_EQ(unread, 0);
    return most;
  }

  Descriptor listener{::socket(AF_INET, SOCK_STREAM, 0)};
  Endpoint address;
  std::deque<Descriptor> peers;
  std::deque<Seen> records;
  std::size_t unread = 0;
  std::size_t in_turn = 0;
  const Reader* visited = nullptr;
  SystemClock clock;
  Tls tls;
  EventLoop loop{clock, {.connections = 1000, .memory = 64 * kMiB}};
};

TEST_F(Line, ManySmallSendersLeaveTurnsShortAndAConsumerNeverWaits) {
  for (int i = 0; i < 256; ++i) connect(Session::Input::kNewWork, 12 * kKiB);
  const Seen& consumer = connect(Session::Input::kOther, 6 * kKiB);
  EXPECT_LT(run(), 3 * kMiB / 2);
  EXPECT_EQ(consumer.visits, 0);
}

TEST(MemoryBudget, IdleConnectionsDoNotLessenWhatABusyOneMayRead) {
  net::MemoryBudget budget(64 * kMiB);
  std::vector<std::size_t> shares(10'000);
  for (std::size_t& share : shares) budget.change(share, kKiB);
  for (std::size_t i = 0; i < shares.size(); ++i) budget.change(shares[i], i < 256 ? 160 * kKiB : 0);
  EXPECT_EQ(budget.allowance(), 64 * kKiB);
}

TEST_F(Line, AFewSendersNeverWait) {
  for (int i = 0; i < 4; ++i) connect(Session::Input::kNewWork, 24 * kKiB);
  run();
  for (const Seen& record : records) EXPECT_EQ(record.visits, 0);
}

}  // namespace
}  // namespace escrow::net
