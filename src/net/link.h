#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/endpoint.h"

// What a protocol sees of the network. Both sides are called on the core thread only.
namespace escrow::net {

// One connection.
class Link {
 public:
  virtual ~Link() = default;

  // What is appended here is sent at the end of the turn, with one write.
  virtual Buffer& output() = 0;
  // The peer is not reading, or all connections together hold too much. No more input is delivered until that ends.
  [[nodiscard]] virtual bool congested() const = 0;
  // Stops or restarts the delivery of input.
  virtual void set_paused(bool paused) = 0;
  // Takes effect at the end of the turn, after a last try at sending.
  virtual void close() = 0;

  [[nodiscard]] virtual const Endpoint& local() const = 0;
  [[nodiscard]] virtual const Endpoint& remote() const = 0;
};

// What the nodes of a cluster need from a connection besides.
class TcpLink : public Link {
 public:
  // Its session bounds what it holds, so it is never congested, kept waiting or closed to free memory.
  virtual void trust() = 0;
  // As `close`, with a reset. A Java client then fails its open requests at once, where it would wait out each.
  virtual void reset() = 0;
  [[nodiscard]] virtual std::size_t unsent() const = 0;
  // Whether the other end has closed, and sent its last bytes a good while ago, even if they are still unread.
  [[nodiscard]] virtual bool hung_up() = 0;
  // A secret that only the two ends of this TLS session know. Empty without TLS.
  [[nodiscard]] virtual std::string binding() const = 0;
};

// A protocol's state for one connection. It is destroyed when the connection closes, before its link.
class Session {
 public:
  virtual ~Session() = default;
  // Returns how many bytes it has used; the rest come again. Buffer::kSlack bytes past `input` are readable.
  virtual std::size_t receive(std::string_view input) = 0;
  // The memory that it holds for requests and replies, which counts against the budget of all connections.
  [[nodiscard]] virtual std::size_t buffered() const { return 0; }
  // For a protocol that can: asks the client to connect anew. Call it until it is true, when no request will come.
  virtual bool go_away() { return false; }
  // Whether no reply is held back or being prepared.
  [[nodiscard]] virtual bool idle() const { return true; }

  // When there is more input than the core can take, the connections that bring much of it wait in a line, and each
  // is read to its end in a visit. With `long_absence` that end was reached, and the next visit is far off.
  virtual void begin_visit() {}
  virtual void end_visit(bool /*long_absence*/) {}
  enum class Input : std::uint8_t {
    kUrgent,   // Never waits in the line.
    kOther,    // Waits if it comes in bulk.
    kNewWork,  // Waits however little it is.
  };
  // What the next read is likely to bring.
  [[nodiscard]] virtual Input expected() const { return Input::kOther; }
};

using SessionFactory = std::function<std::unique_ptr<Session>(TcpLink&)>;

}  // namespace escrow::net
