#include "cluster/tunnel.h"

#include <utility>

namespace escrow::cluster {
namespace {

constexpr std::size_t kMostUnsent = 512 * kKiB;

}  // namespace

class Tunnel::End final : public net::Session {
 public:
  End(Tunnel& its_tunnel, net::TcpLink& its_link) : tunnel(&its_tunnel), link(its_link) {}
  ~End() override {
    if (tunnel == nullptr) return;
    tunnel->end_ = nullptr;
    const bool clean = tunnel->state_ == State::kCalling || tunnel->state_ == State::kClean;
    tunnel->state_ = clean ? State::kClean : State::kBroken;
    tunnel->changed_();
  }

  std::size_t receive(std::string_view input) override {
    return tunnel == nullptr ? input.size() : tunnel->receive(input);
  }

  Tunnel* tunnel;
  net::TcpLink& link;
};

Tunnel::~Tunnel() {
  if (end_ == nullptr) return;
  end_->tunnel = nullptr;
  end_->link.close();
}

std::unique_ptr<net::Session> Tunnel::attach(net::TcpLink& leader) {
  auto end = std::make_unique<End>(*this, leader);
  end_ = end.get();
  return end;
}

void Tunnel::abandon() {
  if (end_ != nullptr) end_->link.reset();
}

std::size_t Tunnel::unsent() const { return end_ == nullptr ? 0 : end_->link.unsent(); }

bool Tunnel::has_room() const {
  return (state_ == State::kOpen || state_ == State::kRecalled) && unsent() < kMostUnsent;
}

std::size_t Tunnel::forward(std::string_view input) {
  std::size_t size = input.size();
  if (has_frames_) size = state_ == State::kOpen ? requests_.take(input) : requests_.finish_frame(input);
  end_->link.output().append(input.substr(0, size));
  // No client may speak for this node.
  if (has_frames_ && input.substr(size).starts_with(kPassMark)) client_.close();
  stop_between_frames();
  return size;
}

void Tunnel::stop_between_frames() {
  if (state_ != State::kRecalled || !requests_.between_frames()) return;
  end_->link.output().append(kPassMark);
  state_ = State::kStopped;
}

std::size_t Tunnel::receive(std::string_view input) {
  std::string_view rest = input;
  while (state_ != State::kClean) {
    if (state_ != State::kCalling) {
      const std::size_t size = has_frames_ ? replies_.take(rest) : rest.size();
      client_.output().append(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    if (!rest.starts_with(kPassMark)) break;
    rest.remove_prefix(kPassMark.size());
    take_mark();
  }
  if (client_.congested()) {
    blocked_ = true;
    end_->link.set_paused(true);
    changed_();
  }
  return input.size() - rest.size();
}

void Tunnel::take_mark() {
  if (state_ == State::kCalling) {
    state_ = State::kOpen;
  } else if (state_ == State::kOpen) {
    state_ = State::kRecalled;
    stop_between_frames();
  } else {
    state_ = State::kClean;
  }
  changed_();
}

bool Tunnel::unblock() {
  if (!blocked_ || end_ == nullptr) return true;
  blocked_ = client_.congested();
  if (!blocked_) end_->link.set_paused(false);
  return !blocked_;
}

}  // namespace escrow::cluster
