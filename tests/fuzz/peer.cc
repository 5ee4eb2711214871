// What nodes read from each other: the handshake, the messages of replicas, and the frames of a pass-through.
//
// Sources: cluster/channel.cc cluster/handshake.cc

#include "cluster/channel.h"
#include "cluster/framing.h"
#include "cluster/handshake.h"
#include "cluster/messages.h"
#include "fuzz/target.h"
#include "support/fake_tcp.h"

namespace escrow::fuzz {
namespace {

const cluster::Handshake kPeerKey{"key", [](const std::string& /*complaint*/) {}};

// What was read must be written as something that reads the same.
template <class Message>
void reread(const cluster::Frame& frame) {
  const auto message = frame.as<Message>();
  if (!message) return;
  Buffer once;
  cluster::Frame::write(once, *message);
  std::string_view rest = once.view();
  const auto again = cluster::Frame::take(rest, rest.size()).value_or(cluster::Frame()).template as<Message>();
  ESCROW_CHECK(again && rest.empty());
  Buffer twice;
  cluster::Frame::write(twice, again.value_or(Message()));
  ESCROW_CHECK(once.view() == twice.view());
}

void run_peer(std::string_view input) {
  using namespace cluster;
  for (std::string_view rest = input; const auto frame = Frame::take(rest, kMiB);) {
    if (frame->kind == 0) break;
    for (auto* read :
         {reread<Hello>, reread<Welcome>, reread<Ack>, reread<Records>, reread<Beat>, reread<Fetch>, reread<Fetched>}) {
      read(*frame);
    }
  }

  // Without the key, nothing gets in.
  testing::FakeTcp link;
  link.session =
      answer_handshake(link, kPeerKey, [](net::TcpLink&, const Errand&) -> Result<std::unique_ptr<net::Session>> {
        invariant_broken("a stranger was let in", __FILE__, __LINE__);
      });
  ESCROW_CHECK(link.session->receive(input) <= input.size());

  // Where the frames end does not depend on how the bytes arrive.
  Framing in_pieces;
  const std::size_t first = in_pieces.take(input.substr(0, input.size() / 2));
  ESCROW_CHECK(first + in_pieces.take(input.substr(first)) == Framing().take(input));
}

std::vector<std::string> peer_seeds() {
  using namespace cluster;
  Buffer replication;
  const History history{{{Epoch(1), LogPosition(28)}, {Epoch(3), LogPosition(9000)}}};
  Frame::write(replication, Hello{Epoch(3), {"b", ReplicaId(77)}});
  Frame::write(replication, Welcome{log::Salt(5), history});
  Frame::write(replication, Records{LogPosition(9000), "records"});
  Frame::write(replication, Beat{LogPosition(9000), {{"c", 12}}, "too few"});
  Frame::write(replication, Fetched{history, true, {}, "records"});

  // One side of a real handshake.
  testing::FakeTcp dialler;
  testing::FakeTcp answerer;
  dialler.session = begin_handshake(dialler, kPeerKey, {.from = "b"}, [](net::Link&) { return nullptr; });
  answerer.session = answer_handshake(answerer, kPeerKey, {});
  const std::string greeting(dialler.out.view());
  dialler.carry_to(answerer);
  answerer.carry_to(dialler);
  return {std::string(replication.view()), greeting + std::string(dialler.out.view()),
          std::string("\0\0\0\2ab\0\0\0\1c\0\0\0\0", 15)};
}

const bool kPeerTarget = add({"peer", run_peer, peer_seeds, {std::string(4, '\0'), "\xFF\xFF\xFF\xFF\x0F", "e", "g"}});

}  // namespace
}  // namespace escrow::fuzz
