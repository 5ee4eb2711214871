#pragma once

#include <utility>

#include "net/link.h"

namespace escrow::testing {

// One end of a connection in memory. What is appended to `in` reaches its session in `deliver`.
struct FakeTcp final : net::TcpLink {
  Buffer& output() override { return out; }
  [[nodiscard]] bool congested() const override { return full; }
  void set_paused(bool pause) override { paused = pause; }
  void close() override { closed = true; }
  [[nodiscard]] const Endpoint& local() const override { return near; }
  [[nodiscard]] const Endpoint& remote() const override { return far; }
  void trust() override { trusted = true; }
  void reset() override { closed = was_reset = true; }
  [[nodiscard]] std::size_t unsent() const override { return out.size(); }
  [[nodiscard]] bool hung_up() override { return left; }
  [[nodiscard]] std::string binding() const override { return tls_session; }

  void deliver() {
    if (session && !paused && !closed && !in.empty()) in.consume(session->receive(in.view()));
    if (closed) session.reset();
  }

  // Carries at most this much to the other end, which is closed once it has read all from one that is.
  void carry_to(FakeTcp& other, std::size_t most = SIZE_MAX) {
    const std::string_view bytes = out.view().substr(0, most);
    other.in.append(bytes);
    out.consume(bytes.size());
    other.deliver();
    if (closed && out.empty() && !other.paused) other.closed = true;
    other.deliver();
  }

  Buffer in;
  Buffer out;
  Endpoint near;
  Endpoint far;
  std::string tls_session;
  bool full = false;
  bool paused = false;
  bool left = false;
  bool closed = false;
  bool was_reset = false;
  bool trusted = false;
  std::unique_ptr<net::Session> session;
};

}  // namespace escrow::testing
