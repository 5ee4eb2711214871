#pragma once

#include "base/result.h"
#include "cluster/errand.h"
#include "net/link.h"

// How two nodes prove to each other that they know the cluster's key, before anything else passes. Each signs both
// sides' nonces, the errand and the TLS session with HMAC-SHA256, so a proof is of no use on another connection, and
// nobody can sit between two TLS sessions. The dialler goes first, so a stranger learns nothing by calling.
namespace escrow::cluster {

// Nodes that differ in it do not talk.
constexpr std::uint32_t kPeerVersion = 1;

struct Handshake {
  std::string key;
  std::function<void(const std::string&)> complain;
};

// The inner session is made at once. What it writes waits until the other side has proved itself.
std::unique_ptr<net::Session> begin_handshake(net::TcpLink& link, const Handshake& handshake, Errand errand,
                                              const net::SessionFactory& inner);

// `inner` is called once the dialler has proved itself. An error from it is told to the dialler.
using Welcomer = std::function<Result<std::unique_ptr<net::Session>>(net::TcpLink&, const Errand&)>;
std::unique_ptr<net::Session> answer_handshake(net::TcpLink& link, const Handshake& handshake, Welcomer inner);

}  // namespace escrow::cluster
