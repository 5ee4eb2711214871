#include "grpc/service.h"

#include "base/logging.h"
#include "grpc/clients.h"
#include "grpc/session.h"
#include "grpc/unpacker.h"

namespace escrow::grpc {
namespace {

constexpr Millis kSweepGap{900};  // A little less than the event loop's longest pause.

}  // namespace

Service::Service(broker::Broker& broker, protocol::Address address)
    : broker_(broker),
      address_(std::move(address)),
      clients_(std::make_unique<ClientTable>(*this)),
      unpacker_(std::make_unique<Unpacker>(broker.context.store.executors())) {}

Service::~Service() = default;

std::unique_ptr<net::Session> Service::open(net::Link& link, const protocol::Address& address) {
  return std::make_unique<Session>(*this, link, address);
}

Session* Service::session(SessionId id) const {
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

void Service::turn() {
  if (const Timestamp now = broker_.context.now; !detached_ && abs(now - swept_at_) >= kSweepGap) {
    swept_at_ = now;
    clients_->sweep();
    for (const auto& [id, open] : sessions_) open->sweep();
  }
  // By index, since one session's turn may give another something to send.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const SessionId id = waiting_[i];
    if (Session* open = session(id); open != nullptr && open->turn()) waiting_[kept++] = id;
  }
  waiting_.resize(kept);
  unpacker_->run();
}

void Service::stop() {
  detach();
  for (const auto& [id, open] : sessions_) open->stop();
}

void Service::expel(ConnectionId client) {
  if (const Client* found = clients_->find(client)) {
    for (const Session* open : found->sessions) open->link().close();
  }
}

void Service::warn(const std::string& text) {
  if (warnings_.worth_logging(text, broker_.context.now)) say::warning("{}", text);
}

}  // namespace escrow::grpc
