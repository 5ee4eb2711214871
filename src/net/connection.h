#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <chrono>
#include <deque>
#include <map>
#include <memory>

#include "net/link.h"
#include "net/memory_budget.h"
#include "net/tls.h"

namespace escrow::net {

using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

using Stopwatch = std::chrono::steady_clock;

class Connection;

// What the line may bring in one turn: a small part of what a consumer can take in one, so that it catches up.
constexpr std::size_t kLineShare = 64 * kKiB;

// What connections need from the loop that owns them.
class ConnectionOwner {
 public:
  explicit ConnectionOwner(std::size_t memory_limit) : memory(memory_limit) {}
  virtual ~ConnectionOwner() = default;
  // Sets the time, and makes sure that a turn follows.
  virtual void begin_work() = 0;
  virtual void flush_later(std::shared_ptr<Connection> connection) = 0;
  virtual void forget(const std::shared_ptr<Connection>& connection) = 0;
  // Logs it, unless there has just been another complaint.
  virtual void complain(const std::string& text) = 0;

  Buffer shared_input;            // Most reads land here, so an idle connection holds no buffer.
  Buffer shared_encrypted_input;  // Empty between reads.
  bool reading = true;

  MemoryBudget memory;
  Connection* writing = nullptr;      // Its output may have grown since it was counted.
  Connection* gathering = nullptr;    // While memory is tight, only this one reads more of a large request.
  Stopwatch::time_point gathered_at;  // When it last made headway.
  std::deque<std::shared_ptr<Connection>> waiting_to_gather;

  // Bytes read from all connections are the clock of the line.
  std::uint64_t read_in_all = 0;
  std::uint64_t read_before_turn = 0;
  std::multimap<std::uint64_t, std::shared_ptr<Connection>> line;  // By when each is due.
  std::shared_ptr<Connection> visited;
  [[nodiscard]] bool crowded() const { return visited || !line.empty(); }
};

class Connection final : public TcpLink, public std::enable_shared_from_this<Connection> {
 public:
  Connection(ConnectionOwner& owner, Socket socket, const Tls& tls);

  void start(const SessionFactory& factory);
  // In place of `start`, for a socket that is not open.
  void dial(const Endpoint& address, const SessionFactory& factory);
  // Sends what it can, and finishes closing.
  void flush();
  // Call once a second. It gives back the memory of a quiet connection, and closes a dead one.
  void sweep();
  void abandon();
  [[nodiscard]] bool all_sent() const { return output_.empty() && encrypted_output_.empty(); }

  // Gives back what its buffers do not use.
  void shrink();
  [[nodiscard]] std::size_t memory() const { return memory_; }
  // How long the peer has neither finished a request nor read a reply.
  [[nodiscard]] Stopwatch::duration stuck_for(Stopwatch::time_point now) const;
  // Closes it at once, and has the kernel drop what is unsent.
  void evict();
  // Takes input again, if it had stopped and no longer needs to.
  void resume();
  // Ends its wait in `waiting_to_gather`.
  void gather();
  // For the first in `line`. A visit reads once a turn, until it is over.
  enum class Visit : std::uint8_t { kGoesOn, kPaused, kOver };
  void begin_visit();
  Visit continue_visit();
  // For the one that is gathering. While its bytes wait for the broker, neither it nor the line behind it is stuck.
  void note_arrivals(Stopwatch::time_point now);

  Buffer& output() override;
  [[nodiscard]] bool congested() const override;
  void set_paused(bool paused) override;
  void close() override;
  void trust() override { trusted_ = true; }
  void reset() override;
  [[nodiscard]] std::size_t unsent() const override { return output_.size() + encrypted_output_.size(); }
  [[nodiscard]] bool hung_up() override;
  [[nodiscard]] std::string binding() const override { return stream_ ? stream_->binding() : ""; }
  [[nodiscard]] const Endpoint& local() const override { return local_; }
  [[nodiscard]] const Endpoint& remote() const override { return remote_; }

 private:
  [[nodiscard]] bool accepts_input() const {
    return session_ && owner_.reading && !paused_ && !closing_ && !congested();
  }
  void prepare_socket();
  void await_input();
  bool may_read();
  bool may_gather();
  std::size_t read();
  Status unwrap(Buffer& input);
  void deliver(Buffer& input);
  void recount();
  void send();
  void request_flush();
  void drop_unsent_on_close();

  ConnectionOwner& owner_;
  Socket socket_;
  Endpoint local_;
  Endpoint remote_;
  Buffer unread_;
  Buffer output_;
  const Tls& tls_;
  Buffer encrypted_output_;
  std::unique_ptr<TlsStream> stream_;
  bool plain_ = false;  // The first byte has come, and began no handshake.
  int handshake_seconds_ = 0;
  std::unique_ptr<Session> session_;
  std::size_t memory_ = 0;
  Stopwatch::time_point progressed_at_ = Stopwatch::now();
  int quiet_seconds_ = 0;
  std::size_t load_ = 0;  // What its last visit or ordinary read brought.
  std::uint64_t joined_at_ = 0;
  bool waiting_to_gather_ = false;
  bool in_line_ = false;  // Until the end of its visit.
  bool visit_paused_ = false;
  bool awaiting_input_ = false;
  bool awaiting_room_ = false;
  bool flush_requested_ = false;
  bool stalled_ = false;  // Input was held back, and `unread_` may hold whole requests.
  Stopwatch::time_point paused_at_;
  bool filled_ = false;  // The last read got all that it asked for.
  bool trusted_ = false;
  bool paused_ = false;
  bool closing_ = false;
};

Endpoint to_endpoint(const asio::ip::tcp::endpoint& address);

}  // namespace escrow::net
