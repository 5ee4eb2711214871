#pragma once

#include <memory>
#include <optional>

#include "app/protocols.h"
#include "app/security.h"
#include "app/settings.h"
#include "base/thread_pool.h"
#include "http/server.h"
#include "net/event_loop.h"

namespace escrow::app {

// One running broker on the real network, disk and clock.
class Node {
 public:
  Node(Settings settings, const Security& security, store::Folders folders);
  ~Node();

  // Takes the ports, then recovers. Clients that connect meanwhile wait.
  Status start(bool rebuild_indexes);
  // Serves until a signal or a failure of the log. Throws store::IndexDamaged, as `start` may.
  Status run();

  [[nodiscard]] store::Store& store() const { return *store_; }

 private:
  Timestamp turn();
  void take_up_accounts();
  Timestamp wind_down(Timestamp now);

  const Settings settings_;
  const Security& security_;
  store::Folders folders_;
  SystemClock clock_;
  net::EventLoop loop_;
  std::unique_ptr<http::Server> http_;  // Null if it is off. It owns the store's log folder, so it must outlive that.
  ThreadPool writer_{"escrow-writer", 1};
  ThreadPool readers_{"escrow-reader", 4};
  ThreadPool background_{"escrow-index", 1};
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<broker::Broker> broker_;
  std::unique_ptr<Protocols> protocols_;
  std::optional<Timestamp> signalled_at_;
  std::uint64_t accounts_version_ = 0;
  Status outcome_;
};

}  // namespace escrow::app
