#include "broker/broker.h"

namespace escrow::broker {

void Broker::turn() {
  if (!stopping) {
    checker.run();
    sequencer.run();
    timers.run();
    members.run();
    retention.run();
  }
  // The disk gets its work first, so that it is busy while the consumers are served.
  context.store.flush(context.now);
  pulls.wake(context.store.reveal());
  pulls.run();
  context.store.log().flush();
}

Timestamp Broker::next_work() const {
  if (stopping) return context.store.next_work();
  return std::min({checker.next_work(), sequencer.next_work(), timers.next_work(), members.next_work(),
                   retention.next_work(), pulls.next_work(), context.store.next_work()});
}

void Broker::disconnect(ConnectionId connection) {
  pulls.disconnect(connection);
  producers.disconnect(connection);
  members.disconnect(connection);
  clients.remove(connection);
  context.access.disconnect(connection);
}

void Broker::stop() {
  stopping = true;
  context.store.close();
}

}  // namespace escrow::broker
