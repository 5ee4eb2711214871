#pragma once

#include <map>
#include <optional>

#include "support/http2_frames.h"
#include "support/sim_node.h"

struct nghttp2_hd_inflater;

namespace escrow::testing {

// A TCP connection to grpcPort. It obeys flow control, and sends streams' data in turns as the official clients do.
class SimChannel {
 public:
  struct Call {
    std::vector<std::string> messages;
    Fields headers;  // With the trailers.
    bool ended = false;
    std::optional<std::uint32_t> reset;

    [[nodiscard]] std::string status() const { return ended ? headers.at("grpc-status") : "open"; }

    std::uint32_t stream = 0;
    std::string unsent;
    bool closing = false;
    std::size_t window = 65'535;
    std::string partial;
  };

  explicit SimChannel(SimNode& node);
  ~SimChannel();

  // These three only queue frames.
  Call& open(const http2::Headers& headers);
  void write(Call& call, std::string_view bytes, bool last);
  void cancel(Call& call);
  // Exchanges frames and runs the node, until nothing more happens.
  void run();
  // Lets the broker send that much more, on this stream and on the connection.
  void grant(const Call& call, std::size_t bytes);

  SimConnection& link;
  bool granting = true;  // Whether it makes room for more as data arrives.
  std::optional<std::uint32_t> gone_away;

 private:
  bool send_data();
  void take_frame(http2::Type type, std::uint8_t flags, std::uint32_t stream, std::string_view payload);
  void take_headers(Call& call, std::string_view block);

  SimNode& node_;
  nghttp2_hd_inflater* inflater_ = nullptr;
  std::map<std::uint32_t, Call> calls_;
  std::string outgoing_;
  std::size_t window_ = 65'535;
};

}  // namespace escrow::testing
