#include "simulator/wires.h"

namespace escrow::simulator {

struct Wires::End final : net::Link {
  Buffer& output() override { return written; }
  [[nodiscard]] bool congested() const override { return false; }
  void set_paused(bool /*paused*/) override { require(false, "a link between replicas is paused"); }
  void close() override { closing = true; }
  [[nodiscard]] const Endpoint& local() const override { return address; }
  [[nodiscard]] const Endpoint& remote() const override { return address; }

  void shut(bool tell_peer) {
    session.reset();
    closed = true;
    sends_close |= tell_peer;
  }

  std::size_t node = 0;
  Endpoint address;
  std::unique_ptr<net::Session> session;
  Buffer written;    // In this turn.
  Buffer in_flight;  // From here.
  Buffer unread;
  bool closing = false;
  bool closed = false;
  bool sends_close = false;  // Behind what is in flight.
  bool sending = false;      // A delivery is scheduled.
};

struct Wires::Connection {
  std::array<End, 2> ends;
  bool swallowed = false;
};

void Wires::listen(std::size_t node, Machine& machine, cluster::LinkFactory accept) {
  Station& station = stations_[node];
  station.machine = &machine;
  station.accept = std::move(accept);
  station.dark = false;
}

void Wires::dial(std::size_t from, std::size_t to, const cluster::LinkFactory& factory) {
  auto& [caller, callee] = connections_.emplace_back(std::make_shared<Connection>())->ends;
  caller.node = from;
  callee.node = to;
  caller.session = factory(caller);
}

void Wires::flush(std::size_t node) {
  for (const Shared& connection : connections_) {
    for (End& end : connection->ends) {
      if (end.node != node || !end.session || (end.written.empty() && !end.closing)) continue;
      end.in_flight.append(end.written.view());
      end.written.clear();
      if (end.closing) end.shut(true);
      send(connection, end);
    }
  }
  connections_.remove_if([](const Shared& connection) {
    return std::ranges::none_of(connection->ends, [](const End& end) { return end.session || end.sending; });
  });
}

void Wires::unplug(std::size_t node, Crash how) {
  Station& station = stations_[node];
  station.machine = nullptr;
  station.dark = how == Crash::kPowerCut;
  for (const Shared& connection : connections_) {
    for (End& end : connection->ends) {
      if (end.node != node || !end.session) continue;
      end.shut(!station.dark);
      send(connection, end);
    }
  }
}

void Wires::send(const Shared& connection, End& from, Millis delay) {
  if ((from.in_flight.empty() && !from.sends_close) || std::exchange(from.sending, true)) return;
  world_.after(delay + world_.random.up_to(plan_.link_delay), [this, connection, &from] {
    from.sending = false;
    if (!connection->swallowed) deliver(connection, from);
  });
}

void Wires::deliver(const Shared& connection, End& from) {
  End& to = connection->ends[&from == connection->ends.data() ? 1 : 0];
  const Station& station = stations_[to.node];
  Machine* machine = station.machine;
  if (world_.elapsed() < stations_[from.node].blocked_until[to.node] || (machine != nullptr && machine->paused())) {
    return send(connection, from, plan_.timeout / 8);
  }
  if (to.closed || machine == nullptr) {
    from.in_flight.clear();
    from.sends_close = false;
    to.shut(!station.dark && !from.closed);
    return send(connection, to);
  }
  const std::size_t all = from.in_flight.size();
  const std::size_t size = all == 0 || world_.random.chance(85) ? all : 1 + world_.random.below(all);
  to.unread.append(from.in_flight.view().substr(0, size));
  from.in_flight.consume(size);
  const bool closes = all == 0 && std::exchange(from.sends_close, false);
  send(connection, from);
  machine->run([&] {
    if (closes) return to.shut(false);
    if (!to.session) to.session = station.accept(to);
    if (!to.closing) to.unread.consume(to.session->receive(to.unread.view()));
  });
}

Wires::Shared Wires::pick() {
  if (connections_.empty()) return {};
  const Shared connection = *std::next(connections_.begin(), world_.random.below(std::ssize(connections_)));
  world_.trace("the link from node {} to node {} fails", connection->ends[0].node, connection->ends[1].node);
  return connection;
}

void Wires::close_one() {
  const Shared connection = pick();
  if (!connection) return;
  world_.count("links closed");
  End& end = connection->ends[world_.random.below(2U)];
  if (!end.session) return;
  end.in_flight.truncate(world_.random.below(end.in_flight.size() + 1));
  stations_[end.node].machine->run([&] { end.shut(true); });
  send(connection, end);
}

void Wires::swallow_one() {
  if (const Shared connection = pick()) {
    world_.count("black holes");
    connection->swallowed = true;
  }
}

void Wires::block(std::size_t from, std::size_t to, Millis span) {
  world_.trace("nothing passes from node {} to node {} for {} ms", from, to, span.count());
  stations_[from].blocked_until[to] = world_.elapsed() + span;
}

void Wires::heal() {
  for (Station& station : stations_) station.blocked_until.clear();
}

}  // namespace escrow::simulator
