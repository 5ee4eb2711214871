#include "broker/broker.h"

namespace escrow::broker {

void Broker::turn() {
  if (!stopping && !context.outage) {
    checker.run();
    sequencer.run();
    timers.run();
    members.run();
    leases.run();
    retention.run();
  }
  // The disk gets its work first, so that it is busy while the consumers are served.
  context.store.flush(context.now);
  const auto wake = [this](const std::vector<QueueKey>& queues) {
    pulls.wake(queues);
    receives.wake(queues);
  };
  wake(context.store.reveal());
  wake(progress.take_news());
  polls.run();
  receives.run();
  context.store.log().flush();
}

Timestamp Broker::next_work() const {
  if (stopping) return context.store.next_work();
  if (context.outage) return std::min(polls.next_work(), context.store.next_work());
  return std::min({checker.next_work(), sequencer.next_work(), timers.next_work(), members.next_work(),
                   leases.next_work(), retention.next_work(), polls.next_work(), context.store.next_work()});
}

void Broker::disconnect(ConnectionId connection) {
  polls.disconnect(connection);
  leases.disconnect(connection);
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
