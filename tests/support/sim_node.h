#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/settings.h"
#include "support/sim_disk.h"
#include "wire/frame.h"

namespace escrow::broker {
struct Broker;
}
namespace escrow::app {
struct Protocols;
}

namespace escrow::testing {

using Fields = std::map<std::string, std::string>;

// A frame that the broker sent.
struct Received : wire::Header {
  std::string remark;
  Fields fields;
  std::string body;
  Timestamp at;

  [[nodiscard]] std::int64_t number(const std::string& name) const { return std::stoll(fields.at(name)); }
};

class SimNode;

enum class Port : std::uint8_t { kRemoting, kGrpc };

// A client's connection. It dies with the node's process.
class SimConnection {
 public:
  SimConnection(SimNode& node, Port port);
  ~SimConnection();

  // Hands the broker one request, without running anything else. Returns its opaque.
  std::int32_t post(wire::RequestCode code, const Fields& fields, std::string_view body = {}, bool one_way = false);
  void post_bytes(std::string_view posted);
  // Posts, and runs the node until it is idle. Throws if that brings no response.
  Received call(wire::RequestCode code, const Fields& fields, std::string_view body = {});
  std::optional<Received> take_response(std::int32_t opaque);

  void close();
  [[nodiscard]] bool is_open() const;
  bool go_away();  // As a handover asks of its session.
  // The memory that the broker holds for it.
  [[nodiscard]] std::size_t buffered() const;

  std::string unparsed;           // From the gRPC port, where nothing but `post_bytes` makes sense.
  std::deque<Received> requests;  // From the broker, oldest first.
  wire::Header style;             // The language, version and encoding of what is posted.
  bool reading = true;            // A client that stops reading makes its link congested.
  std::function<void(Fields&, std::string_view body)> before_post;  // To sign requests.

 private:
  friend class SimNode;
  struct Link;

  void exchange();

  SimNode& node_;
  const Port port_;
  std::unique_ptr<Link> link_;
  std::map<std::int32_t, Received> responses_;
};

// The real broker, store, log and protocols on a simulated disk, clock, network and threads.
class SimNode {
 public:
  // The defaults, but with small segments.
  static app::Settings settings();
  explicit SimNode(app::Settings initial = settings(), std::uint64_t disk_capacity = 64 * kGiB);
  ~SimNode();

  // Valid for as long as the node.
  SimConnection& connect(Port port = Port::kRemoting);

  // Runs until nothing more can happen without time passing.
  void run();
  // Lets time pass, stopping at each moment when the broker wants to work.
  void advance(Millis span);
  // Sets the clock, as a long suspension or an operator would, and runs.
  void jump(Millis span);

  void stop();  // As SIGTERM does.
  void kill();  // As kill -9 does.
  void lose_power(std::uint64_t seed = 1, Unsynced unsynced = Unsynced::kDropAll);
  Status start();
  void lose_power_and_restart();

  [[nodiscard]] broker::Broker& broker() const;
  [[nodiscard]] app::Protocols& protocols() const;
  // How many lines that were logged contain `text`.
  [[nodiscard]] std::size_t log_lines_with(std::string_view text) const;

  app::Settings config;  // These three are read by `start`.
  std::size_t tail_bytes = 256 * kKiB;
  std::size_t cache_pages = 64;
  SimDisk disk;  // With the folders "log" and "index".
  Timestamp now = from_epoch_millis(1'800'000'000'000);
  bool writer_stalled = false;  // While set, nothing becomes durable.
  bool readers_stalled = false;
  bool background_stalled = false;

 private:
  friend class SimConnection;
  struct Process;

  bool step();

  std::unique_ptr<Process> process_;
  std::list<SimConnection> connections_;
};

}  // namespace escrow::testing
