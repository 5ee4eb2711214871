#include "cluster/peers.h"

#include "base/logging.h"

namespace escrow::cluster {
namespace {

constexpr std::chrono::minutes kComplaintGap{1};
constexpr std::size_t kComplaintsPerGap = 20;

}  // namespace

Peers::Peers(net::EventLoop& loop, Options options)
    : loop_(loop),
      options_(std::move(options)),
      handshake_{fmt::format("{:016x}{}", options_.cluster.value, options_.secret),
                 [this](const std::string& text) { complain(text); }} {}

void Peers::dial(const NodeInfo& node, const LinkFactory& factory) { dial(node, {.shard = options_.shard}, factory); }

void Peers::dial(const NodeInfo& node, Errand errand, const net::SessionFactory& factory) {
  errand.from = options_.node;
  loop_.connect(node.address_of(errand.shard), options_.tls,
                [&](net::TcpLink& link) { return begin_handshake(link, handshake_, std::move(errand), factory); });
}

std::unique_ptr<net::Session> Peers::answer(net::TcpLink& link, Welcomer welcome) {
  return answer_handshake(link, handshake_,
                          [this, welcome = std::move(welcome)](
                              net::TcpLink& proved, const Errand& errand) -> Result<std::unique_ptr<net::Session>> {
                            if (errand.shard == options_.shard) return welcome(proved, errand);
                            return fail(Fault::kInvalid,
                                        "it was called for shard {}, on the port of shard {} of node {}", errand.shard,
                                        options_.shard, options_.node);
                          });
}

void Peers::complain(const std::string& text) {
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(complaints_, [&](const auto& entry) { return entry.second + kComplaintGap <= now; });
  if (complaints_.size() < kComplaintsPerGap && complaints_.emplace(text, now).second) say::error("{}", text);
}

}  // namespace escrow::cluster
