#pragma once

#include <functional>
#include <memory>

#include "net/link.h"
#include "store/codec.h"

namespace escrow::cluster {

using LinkFactory = std::function<std::unique_ptr<net::Session>(net::Link&)>;

// Peers count time in tenths of haTimeout. A pause of this process or a jump of the clock is then one tick.
constexpr int kTimeoutTicks = 10;

// A message between nodes: its size in four bytes, its kind in one, its fields, and any bytes of the log.
struct Frame {
  static constexpr std::size_t kPrefixSize = 5;

  std::uint8_t kind = 0;
  std::string_view payload;

  // Takes one off the front of `input`, if it is all there. One that is over `most` has the kind 0.
  static std::optional<Frame> take(std::string_view& input, std::size_t most);

  // Nothing if it is of another kind, or malformed.
  template <class Message>
  [[nodiscard]] std::optional<Message> as() const {
    if (kind != Message::kKind) return {};
    std::optional<Message> message(std::in_place);
    store::Decoder in(payload);
    in(*message);
    return in.ok() ? std::move(message) : std::nullopt;
  }

  template <class Message>
  static void write(Buffer& out, const Message& message) {
    const std::size_t start = out.size();
    out.append(std::string_view("\0\0\0\0", 4));
    out.append(static_cast<char>(Message::kKind));
    store::Encoder{out}(message);
    store_at(out.data() + start, static_cast<std::uint32_t>(out.size() - start - kPrefixSize));
  }
};

// Our end of a connection between two replicas. It closes the link when it is destroyed, and outlives a link that
// closes first.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(); }

  std::unique_ptr<net::Session> attach(net::Link& link);
  void close();
  [[nodiscard]] bool is_open() const { return end_ != nullptr; }

  // Does nothing once it is closed.
  template <class Message>
  void send(const Message& message) {
    if (is_open()) Frame::write(output(), message);
  }

  // Gets each frame, and returns false for one that makes no sense, which closes the channel. It must not destroy it.
  std::function<bool(const Frame&)> receiver;
  int silent_ticks = 0;  // Its owner counts them, and any byte that arrives resets them.

 private:
  class End;
  Buffer& output();

  End* end_ = nullptr;
};

}  // namespace escrow::cluster
