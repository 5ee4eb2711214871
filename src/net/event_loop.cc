#include "net/event_loop.h"

#include <algorithm>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <csignal>
#include <list>
#include <unordered_set>

#include "base/logging.h"
#include "net/connection.h"

namespace escrow::net {
namespace {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, asio::io_context::executor_type>;

constexpr std::chrono::seconds kSweepInterval{1};
constexpr Millis kAcceptPause{100};
constexpr Millis kReliefInterval{100};
// Clients give up on a send after this long.
constexpr std::chrono::seconds kStuckAfter{3};

// Of all loops, since they share the descriptors of one process.
std::atomic<std::size_t> all_connections = 0;

}  // namespace

class EventLoop::Impl final : public ConnectionOwner {
 public:
  Impl(const Clock& clock, Limits limits) : ConnectionOwner(limits.memory), clock_(clock), limits_(limits) {}

  void post(Task task) {
    asio::post(io_, [this, task = std::move(task)] {
      begin_work();
      task();
    });
  }

  Status listen(const Endpoint& address, const Tls& tls, SessionFactory factory, Audience audience) {
    Listener& listener =
        listeners_.emplace_back(Listener{Acceptor(io_), asio::steady_timer(io_), tls, std::move(factory), audience});
    try {
      const asio::ip::tcp::endpoint local(asio::ip::make_address(address.host()), address.port);
      listener.acceptor.open(local.protocol());
      listener.acceptor.set_option(Acceptor::reuse_address(true));
      listener.acceptor.bind(local);
      listener.acceptor.listen();
    } catch (const std::system_error& error) {
      return cannot_listen(address, error.code().value());
    }
    accept(listener);
    return {};
  }

  Status check_room(Audience audience) {
    const std::size_t most = limits_.connections + (audience == Audience::kPeers ? limits_.for_peers : 0);
    if (all_connections < most) return {};
    Error full = fail(Fault::kUnavailable, "refusing connections: the limit of {} is reached; raise `ulimit -n`", most);
    complain(full.message);
    return full;
  }

  void connect(const Endpoint& address, const Tls& tls, const SessionFactory& factory) {
    add(Socket(io_), tls).dial(address, factory);
  }

  void run(Hooks hooks) {
    hooks_ = std::move(hooks);
    signals_.async_wait([this](std::error_code error, int /*signal*/) {
      if (error) return;
      begin_work();
      hooks_.signalled();
    });
    sweep();
    io_.run();
  }

  void stop_listening() {
    std::error_code ignored;
    for (Listener& listener : listeners_) listener.acceptor.close(ignored);
  }

  void stop() { io_.stop(); }

  void close_all() {
    all_connections -= connections_.size();
    for (const auto& connection : std::exchange(connections_, {})) connection->abandon();
    to_flush_.clear();
    waiting_to_gather.clear();
    line.clear();
    visited.reset();
  }

  [[nodiscard]] const auto& connections() const { return connections_; }

  void begin_work() override {
    hooks_.set_time(clock_.now());
    request_turn();
  }
  void flush_later(std::shared_ptr<Connection> connection) override { to_flush_.push_back(std::move(connection)); }
  void forget(const std::shared_ptr<Connection>& connection) override {
    all_connections -= connections_.erase(connection);
  }
  void complain(const std::string& text) override {
    if (!std::exchange(complained_, true)) say::error("{}", text);
  }

 private:
  struct Listener {
    Acceptor acceptor;
    asio::steady_timer pause;
    Tls tls;
    SessionFactory factory;
    Audience audience;
  };

  Connection& add(Socket socket, const Tls& tls) {
    ++all_connections;
    return **connections_.insert(std::make_shared<Connection>(*this, std::move(socket), tls)).first;
  }

  void accept(Listener& listener) {
    listener.acceptor.async_accept([this, &listener](std::error_code error, Socket socket) {
      if (!listener.acceptor.is_open()) return;
      if (error) {
        complain(fmt::format("cannot accept a connection: {}", error.message()));
        listener.pause.expires_after(kAcceptPause);
        return listener.pause.async_wait([this, &listener](std::error_code /*error*/) { accept(listener); });
      }
      if (check_room(listener.audience)) {
        begin_work();
        add(std::move(socket), listener.tls).start(listener.factory);
      }
      accept(listener);
    });
  }

  // Posted, so that it runs after every handler that is already ready.
  void request_turn() {
    if (!std::exchange(turn_requested_, true)) asio::post(io_, [this] { turn(); });
  }

  void turn() {
    turn_requested_ = false;
    const Timestamp now = clock_.now();
    hooks_.set_time(now);
    Timestamp next = hooks_.turn();
    // Closing one connection can give others something to send, so the list may grow.
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (std::size_t i = 0; i < to_flush_.size(); ++i) std::shared_ptr(to_flush_[i])->flush();
    to_flush_.clear();
    if (memory.take_exhaustion() || (memory.tight() && Stopwatch::now() >= relieved_at_ + kReliefInterval)) relieve();
    while (!waiting_to_gather.empty() && (gathering == nullptr || !memory.tight())) {
      waiting_to_gather.front()->gather();
      waiting_to_gather.pop_front();
    }
    if (memory.tight()) next = std::min(next, now + kReliefInterval);
    read_before_turn = read_in_all;
    if (serve_line()) next = now;
    if (visited) next = std::min(next, now + kReliefInterval);

    if (next <= now) return request_turn();
    if (next >= wake_at_) return;  // Setting a timer is a costly system call, and an early turn does no harm.
    wake_at_ = next;
    wake_.expires_after(std::min<Millis>(next - now, kSweepInterval));
    wake_.async_wait([this](std::error_code error) {
      if (error) return;
      wake_at_ = kNever;
      request_turn();
    });
  }

  // Gives the line its share of a turn. Returns whether it wants the next turn at once.
  bool serve_line() {
    while (crowded()) {
      if (read_in_all - read_before_turn >= kLineShare) return true;
      if (!visited) {
        visited = std::move(line.extract(line.begin()).mapped());
        visited->begin_visit();
      }
      const Connection::Visit visit = visited->continue_visit();
      if (visit != Connection::Visit::kOver) return visit == Connection::Visit::kGoesOn;
      visited.reset();
    }
    return false;
  }

  // Frees memory: first what is unused, then that of peers that are stuck, and past the limit anybody's. Those go
  // first who have held the most for the longest. Each step leaves an eighth of the limit free, so that it is rare.
  void relieve() {
    relieved_at_ = Stopwatch::now();
    if (gathering != nullptr) gathering->note_arrivals(relieved_at_);
    std::vector<std::pair<double, std::shared_ptr<Connection>>> by_cost;
    for (const auto& connection : connections_) {
      if (connection->memory() != 0) connection->shrink();
      if (connection->memory() == 0) continue;
      const std::chrono::duration<double> held = connection->stuck_for(relieved_at_) + Millis(1);
      by_cost.emplace_back(held.count() * static_cast<double>(connection->memory()), connection);
    }
    std::ranges::sort(by_cost, std::greater());
    const std::size_t eighth = memory.limit() / 8;
    const std::size_t most = memory.exhausted() ? 7 * eighth : memory.limit();
    const std::size_t most_if_stuck = memory.tight() ? 3 * eighth : most;
    for (const auto& [cost, connection] : by_cost) {
      if (memory.used() <= (connection->stuck_for(relieved_at_) < kStuckAfter ? most : most_if_stuck)) continue;
      complain(fmt::format(
          "closing the connection from {}, which holds {} KiB of unfinished requests and unread replies, since "
          "connectionMemory={}MiB is running out",
          connection->remote().text(), connection->memory() / kKiB, memory.limit() / kMiB));
      connection->evict();
    }
    for (const auto& connection : connections_) connection->resume();
  }

  void sweep() {
    for (const auto& connection : connections_) connection->sweep();
    complained_ = false;
    request_turn();
    sweeper_.expires_after(kSweepInterval);
    sweeper_.async_wait([this](std::error_code error) {
      if (!error) sweep();
    });
  }

  const Clock& clock_;
  const Limits limits_;
  Hooks hooks_;
  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  asio::steady_timer wake_{io_};
  asio::steady_timer sweeper_{io_};
  std::list<Listener> listeners_;
  std::unordered_set<std::shared_ptr<Connection>> connections_;
  std::vector<std::shared_ptr<Connection>> to_flush_;
  Timestamp wake_at_ = kNever;
  Stopwatch::time_point relieved_at_;
  bool turn_requested_ = false;
  bool complained_ = false;
};

EventLoop::EventLoop(const Clock& clock, Limits limits) : impl_(std::make_unique<Impl>(clock, limits)) {}
EventLoop::~EventLoop() = default;

void EventLoop::post(Task task) { impl_->post(std::move(task)); }
Status EventLoop::listen(const Endpoint& address, const Tls& tls, SessionFactory factory, Audience audience) {
  return impl_->listen(address, tls, std::move(factory), audience);
}
Status EventLoop::check_room_for_client() { return impl_->check_room(Audience::kClients); }
void EventLoop::connect(const Endpoint& address, const Tls& tls, const SessionFactory& factory) {
  impl_->connect(address, tls, factory);
}
void EventLoop::run(Hooks hooks) { impl_->run(std::move(hooks)); }
void EventLoop::stop_listening() { impl_->stop_listening(); }
void EventLoop::stop_reading() {
  impl_->reading = false;
  stop_listening();
}
void EventLoop::stop() { impl_->stop(); }
void EventLoop::close_all() { impl_->close_all(); }
std::size_t EventLoop::connections() const { return impl_->connections().size(); }
bool EventLoop::all_sent() const { return std::ranges::all_of(impl_->connections(), &Connection::all_sent); }

}  // namespace escrow::net
