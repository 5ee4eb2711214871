#pragma once

#include <functional>
#include <map>

#include "protocol/holdback.h"
#include "protocol/verdict_chase.h"
#include "remoting/service.h"

namespace escrow::remoting {

// One client connection: cuts its input into frames, and holds back what may not leave before the log has settled.
class Session final : public net::Session, public broker::Peer {
 public:
  Session(Service& service, net::Link& link, protocol::Address address);
  ~Session() override;

  std::size_t receive(std::string_view input) override;
  [[nodiscard]] std::size_t buffered() const override { return held_.size(); }
  [[nodiscard]] bool idle() const override;
  void begin_visit() override { chase_.begin_visit(); }
  void end_visit(bool long_absence) override;
  [[nodiscard]] Input expected() const override;
  void ask(const broker::Check& check) override;
  void rebalance(std::string_view group) override;
  [[nodiscard]] bool congested() const override { return link_.congested(); }

  [[nodiscard]] ConnectionId id() const { return id_; }
  [[nodiscard]] net::Link& link() const { return link_; }
  [[nodiscard]] const protocol::Address& address() const { return address_; }
  // The broker's address as this client should know it: in routes, and inside message ids.
  [[nodiscard]] std::string route_address() const;
  [[nodiscard]] const Endpoint& store_host() const { return store_host_; }

  // Frames written here leave once everything appended to the log in this turn has settled.
  Buffer& held();
  // Reads no more from this client until the disk has caught up with what it sent.
  void slow_down();
  void note_send() { is_send_ = true; }
  [[nodiscard]] protocol::VerdictChase& chase() { return chase_; }

  // Each copy of this stands for a record being read. With too many, no more requests are taken.
  [[nodiscard]] std::shared_ptr<const void> read_token() const { return reads_; }

  // The header for a request of ours. With `on_answer`, that gets the client's response, or nullptr if none comes.
  using OnAnswer = std::function<void(const wire::Frame*)>;
  wire::Header begin_call(wire::RequestCode code, OnAnswer on_answer = {});

  // False once it needs no more turns.
  bool turn();

 private:
  struct Call {
    Timestamp deadline;
    OnAnswer on_answer;
  };

  void handle(const wire::Frame& frame);
  void want_turns();
  void release_held(bool all);
  [[nodiscard]] bool holds_too_much() const;

  Service& service_;
  net::Link& link_;
  const ConnectionId id_;
  const protocol::Address address_;
  Endpoint store_host_;
  wire::Encoding encoding_ = wire::Encoding::kJson;

  Buffer held_;
  protocol::Holdback holdback_;
  protocol::VerdictChase chase_;
  const std::shared_ptr<const void> reads_ = std::make_shared<char>();
  std::map<std::int32_t, Call> calls_;
  std::uint32_t calls_made_ = 0;
  bool is_send_ = false;       // The request being handled.
  bool mostly_sends_ = false;  // The last input.
  bool visited_ = false;       // `held_` has grown for a visit, and the next may be far off.
  bool slowed_ = false;
  bool wants_turns_ = false;
};

}  // namespace escrow::remoting
