#pragma once

#include <unordered_set>

#include "cluster/errand.h"
#include "cluster/replica.h"

namespace escrow::cluster {

class Guest;

// The client connections of one shard on one node. Each is served here if this node leads, and otherwise passed through
// to the node that does. While none does, it waits.
//
// Owned by the core thread, and must outlive the connections.
class Lobby {
 public:
  struct Options {
    std::string node;
    std::size_t shard = 0;
    Millis timeout{};
    // Makes the protocol's session, while this node leads.
    std::function<std::unique_ptr<net::Session>(net::Link&, const Caller&)> serve;
    std::function<void(const NodeInfo&, Errand, const net::SessionFactory&)> dial;
  };
  struct Standing {
    std::shared_ptr<const View> view;
    bool admits = false;   // This node leads, and takes clients.
    bool cut_off = false;  // It does not hear the leader, so neither do the clients that it passes through.

    bool operator==(const Standing&) const = default;
  };

  Lobby(Options options, std::shared_ptr<const View> view) : options_(std::move(options)), standing_{std::move(view)} {}

  // For a client, and for a node that passes one through or wants its own back. It fills in the addresses of `caller`.
  std::unique_ptr<net::Session> open(net::TcpLink& link, Caller caller);
  std::unique_ptr<net::Session> open_passed(net::TcpLink& link, const Errand& errand);

  // Returns when the next turn is due at the latest.
  Timestamp turn(Timestamp now, Standing standing);

  // The steps of a handover. The first stops the requests of all that are served here, and is true once they have
  // stopped or had their time to. The second is true once all that they asked is answered.
  bool stop_requests();
  bool check_answered();
  void resume();
  // Ends every session that is served here. A client that is owed an answer is cut off, and the others will not notice.
  void step_down();
  // The log has stopped settling: cuts off the clients whose answers wait for it, so that they retry and hear why.
  void give_up_answers();

  // This node is stopping: ends each connection as soon as it is owed no answer.
  void leave();
  [[nodiscard]] bool empty() const { return guests_.empty(); }
  // A client has waited in vain for a leader in the last few seconds.
  [[nodiscard]] bool has_failed_lately() const { return ticks_in_doubt_ > 0; }

 private:
  friend class Guest;
  friend class Entrance;
  friend class FarEnd;

  [[nodiscard]] bool admits() const { return standing_.admits && !handover_ticks_ && !leaving_; }

  const Options options_;
  Standing standing_;
  std::unordered_set<Guest*> guests_;
  std::unordered_set<Guest*> blocked_;  // Those that wait for one side of a pass-through to take more.
  Timestamp ticked_at_;
  std::optional<int> handover_ticks_;
  int ticks_in_doubt_ = 0;
  bool leaving_ = false;
};

}  // namespace escrow::cluster
