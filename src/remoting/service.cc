#include "remoting/service.h"

#include "remoting/session.h"

namespace escrow::remoting {
namespace {

constexpr std::size_t kMaxMentions = 1000;
constexpr std::chrono::seconds kRateWindow{5};

}  // namespace

std::unique_ptr<net::Session> Service::open(net::Link& link, const protocol::Address& address) {
  return std::make_unique<Session>(*this, link, address);
}

Session* Service::session(ConnectionId id) const {
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

void Service::expel(ConnectionId id) const {
  if (const Session* open = session(id)) open->link().close();
}

bool Service::first_mention(const std::string& subject) {
  return mentioned_.size() < kMaxMentions && mentioned_.insert(subject).second;
}

void Service::turn() {
  // By index, since a call that times out adds to the list.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const ConnectionId id = waiting_[i];
    if (Session* open = session(id); open != nullptr && open->turn()) waiting_[kept++] = id;
  }
  waiting_.resize(kept);

  const broker::Context& context = broker_.context;
  if (const std::chrono::duration<double> span = abs(context.now - sampled_at_); span >= kRateWindow) {
    rates_ = {static_cast<double>(context.counters.published - sample_.published) / span.count(),
              static_cast<double>(context.counters.delivered - sample_.delivered) / span.count()};
    sample_ = context.counters;
    sampled_at_ = context.now;
  }
}

}  // namespace escrow::remoting
