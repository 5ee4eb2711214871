#pragma once

#include <memory>

#include "app/protocols.h"
#include "app/security.h"
#include "app/settings.h"
#include "base/thread_pool.h"
#include "http/server.h"
#include "log/pacer.h"
#include "net/event_loop.h"

namespace escrow::app {

// One log's broker on the real network, disk and clock: what a single node and a shard of a cluster have in common.
class Node {
 public:
  Node(Settings settings, const Security& security, store::Folders folders);
  virtual ~Node() = default;

  // Takes the ports and begins recovery. Clients that connect meanwhile wait.
  virtual Status start(bool rebuild_indexes) = 0;
  // Serves until a signal or a failure of the log. Throws store::IndexDamaged, as `start` may.
  Status run();

 protected:
  virtual Timestamp turn() = 0;
  virtual void on_signal() = 0;

  [[nodiscard]] Executors executors() { return {loop_, paced_writer_, readers_, background_}; }
  // Returns the folders, with the log's syncs timed for its metrics.
  Result<store::Folders> listen_for_http(http::Options options);
  void open_broker(store::Store& store, broker::Config config);
  void turn_broker();
  void stop_with(Error error);
  // Closes the connections and ends the threads. A subclass's destructor must begin with it.
  void halt();

  const Settings settings_;
  const Security& security_;
  SystemClock clock_;
  net::EventLoop loop_;
  std::unique_ptr<http::Server> http_;  // Null if it is off. It owns the store's log folder, so it must outlive that.
  std::unique_ptr<broker::Broker> broker_;
  std::unique_ptr<Protocols> protocols_;

 private:
  void take_up_accounts();

  store::Folders folders_;
  ThreadPool writer_{"escrow-writer", 1};
  log::Pacer paced_writer_{writer_, {}};
  ThreadPool readers_{"escrow-reader", 4};
  ThreadPool background_{"escrow-index", 1};
  std::uint64_t accounts_version_ = 0;
  Status outcome_;
};

// Calls `serve(false)`. If that meets a damaged index page, calls `serve(true)`, which is to rebuild the indexes.
Status with_rebuild(const std::function<Status(bool rebuild)>& serve);

}  // namespace escrow::app
