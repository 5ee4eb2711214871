#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "grpc/http2.h"
#include "grpc/service.h"
#include "protocol/holdback.h"

namespace escrow::grpc {

using protocol::When;

// One TCP connection: cuts the input of its calls into requests, and holds back what may not leave before the log has
// settled.
class Session final : public net::Session, private Http2::Events {
 public:
  Session(Service& service, net::Link& link, protocol::Address address);
  ~Session() override;

  std::size_t receive(std::string_view input) override;
  [[nodiscard]] std::size_t buffered() const override;
  bool go_away() override;
  [[nodiscard]] bool idle() const override { return calls_.empty(); }

  [[nodiscard]] const protocol::Address& address() const { return address_; }
  [[nodiscard]] SessionId id() const { return id_; }
  [[nodiscard]] net::Link& link() const { return link_; }
  // Null unless the call can still be written to.
  [[nodiscard]] Call* open_call(StreamId stream) const;
  void for_each_open_call(absl::FunctionRef<void(Call&)> visit);

  // Sends what has been appended to the call's output, after all that was sent before.
  void send(Call& call, When when);
  // The same, and the trailers.
  void end(Call& call, When when);
  // `remark` is a literal in printable ASCII.
  void abort(Call& call, Ending ending, std::string_view remark);

  // Whether so much waits to be written that no more messages should be.
  [[nodiscard]] bool backed_up() const;
  // Each copy of this stands for records being read or unpacked. With too many, it is busy.
  [[nodiscard]] std::shared_ptr<const void> work_token() const { return work_; }
  [[nodiscard]] bool busy() const;
  [[nodiscard]] bool congested() const { return backed_up() || busy(); }
  // Reads no more from this connection until the disk has caught up with what it sent.
  void slow_down();

  // False once it needs no more turns.
  bool turn();
  // Ends the calls whose request is overdue.
  void sweep();
  // Takes no more calls, and ends the client's Telemetry stream.
  void stop();

  absl::flat_hash_set<ConnectionId> clients;  // Those that have used it. ClientTable keeps this.
  std::string terminated;                     // The key of the last Java client that said so on it.

 private:
  struct Held {
    StreamId stream = 0;
    std::size_t size = 0;
    bool ends = false;
  };

  Call& on_open(StreamId stream) override;
  void on_input(Call& call) override;
  void on_sent(std::size_t bytes) override { unsent_ -= bytes; }
  void on_close(Call& call) override;

  void serve(Call& call);
  void take_requests(Call& call);
  void count_input(Call& call);
  void drop_input(Call& call);
  void invite_large_requests();
  void withdraw_invitation(Call& call);
  void commit(Call& call, When when, bool ends);
  void release(Call& call, const Held& part);
  void retire_closed();
  void want_turn();

  Service& service_;
  net::Link& link_;
  const protocol::Address address_;
  const SessionId id_;

  absl::flat_hash_map<StreamId, std::unique_ptr<Call>> calls_;
  std::vector<Call*> in_line_;
  std::vector<std::unique_ptr<Call>> closed_;
  std::vector<Call*> uninvited_;  // Oldest first.
  std::size_t invited_ = 0;
  std::size_t input_ = 0;  // Bytes of requests that have not arrived whole.

  std::vector<Held> held_;
  protocol::Holdback holdback_;
  std::size_t unsent_ = 0;
  const std::shared_ptr<const void> work_ = std::make_shared<char>();

  bool slowed_ = false;
  bool stopped_ = false;
  bool over_ = false;
  bool wants_turn_ = false;
  Http2 http2_{link_, *this};
};

}  // namespace escrow::grpc
