#pragma once

#include "cluster/framing.h"
#include "net/link.h"

namespace escrow::cluster {

// The near end of a pass-through: copies bytes between a client and a leader, no faster than each takes them. It closes
// its link to the leader when it is destroyed, and outlives one that closes first.
class Tunnel {
 public:
  enum class State : std::uint8_t {
    kCalling,  // Nothing of the client's has been sent.
    kOpen,
    kRecalled,  // The leader wants no more requests.
    kStopped,   // It has been told that no more will come.
    kClean,     // It is over, and the client is owed no answer.
    kBroken,    // It is over, and requests may have been lost.
  };

  // `changed` is called when the state has changed or a side is blocked, and must not destroy the tunnel.
  Tunnel(net::TcpLink& client, bool has_frames, std::function<void()> changed)
      : client_(client), has_frames_(has_frames), changed_(std::move(changed)) {}
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel();

  std::unique_ptr<net::Session> attach(net::TcpLink& leader);

  // Whether it would take the client's bytes now.
  [[nodiscard]] bool has_room() const;
  // Returns how many it has used.
  std::size_t forward(std::string_view input);
  // Reads from the leader again if the client has caught up. False if it has not.
  bool unblock();
  // Keeps the kernel from delivering, long after the client has retried elsewhere, what it could not yet.
  void abandon();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_between_replies() const { return replies_.between_frames(); }
  [[nodiscard]] std::size_t unsent() const;

 private:
  class End;
  std::size_t receive(std::string_view input);
  void take_mark();
  void stop_between_frames();

  net::TcpLink& client_;
  const bool has_frames_;
  const std::function<void()> changed_;
  End* end_ = nullptr;
  State state_ = State::kCalling;
  Framing requests_;
  Framing replies_;
  bool blocked_ = false;
};

}  // namespace escrow::cluster
