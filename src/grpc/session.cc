#include "grpc/session.h"

#include "base/logging.h"
#include "grpc/clients.h"
#include "grpc/limits.h"
#include "grpc/methods.h"
#include "protocol/slowing.h"

namespace escrow::grpc {
namespace {

constexpr long kMaxWork = 16;
constexpr std::size_t kCallOverhead = kKiB;
constexpr std::size_t kSpareCalls = 1024;
constexpr std::size_t kKeptCapacity = 8 * kKiB;

void wind_up(const Call& call) {
  if (!call.ended && call.on_ended) call.on_ended();
  if (!call.sent && call.on_abandoned) call.on_abandoned();
}

}  // namespace

Session::Session(Service& service, net::Link& link, protocol::Address address)
    : service_(service),
      link_(link),
      address_(std::move(address)),
      id_(service.last_session_ = SessionId(service.last_session_.value + 1)) {
  service_.sessions_[id_] = this;
}

Session::~Session() {
  service_.sessions_.erase(id_);
  if (!service_.detached_) {
    for (const auto& [stream, call] : calls_) wind_up(*call);
  }
  service_.clients().disconnect(*this);
}

std::size_t Session::buffered() const { return input_ + unsent_ + (calls_.size() * kCallOverhead); }

// ---- Input ----

std::size_t Session::receive(std::string_view input) {
  if (over_) return input.size();
  want_turn();
  if (const Status received = http2_.receive(input); !received) {
    service_.warn(fmt::format("closing a connection from {}: {}", link_.remote().host(), received.error().message));
    over_ = true;
    link_.close();
  }
  std::erase_if(in_line_, [](const Call* call) { return call->closed; });
  retire_closed();
  for (Call* call : in_line_) {
    call->in_line = false;
    if (!over_) serve(*call);
  }
  in_line_.clear();
  return input.size();
}

Call& Session::on_open(StreamId stream) {
  std::vector<std::unique_ptr<Call>>& spare = service_.spare_calls_;
  if (spare.empty()) spare.push_back(std::make_unique<Call>());
  Call& call = *(calls_[stream] = std::move(spare.back()));
  spare.pop_back();
  call.stream = stream;
  call.began = service_.broker().context.now;
  return call;
}

void Session::on_input(Call& call) {
  if (!std::exchange(call.in_line, true)) in_line_.push_back(&call);
}

void Session::serve(Call& call) {
  if (call.ended) return drop_input(call);
  if (!call.metadata.is_grpc) return abort(call, Ending::kInternal, "the content type is not application/grpc");
  if (call.metadata.method == nullptr) return abort(call, Ending::kUnimplemented, "Escrow does not have this method");
  take_requests(call);
  if (call.ended || call.requested) return drop_input(call);
  if (call.input_ended) {
    if (call.metadata.method->streams && call.input.empty()) return end(call, When::kNow);
    return abort(call, Ending::kInternal, "the call ended without a whole request");
  }
  count_input(call);
  if (input_ > limits::kConnectionInput) {
    abort(call, Ending::kResourceExhausted, "too many large requests are arriving at once");
  }
}

void Session::take_requests(Call& call) {
  const Method& method = *call.metadata.method;
  const std::size_t most =
      limits::kRequestSize + (method.has_bodies ? service_.broker().context.config.max_body_size : 0);
  // A stream's headers count as an empty request: Python may open one five minutes before it writes to it.
  if (method.streams && !call.client) method.handle(service_, *this, call, {});
  while (!call.ended) {
    const auto prefix = Prefix::read(call.input.view());
    if (!prefix) return;
    if (prefix->compressed) return abort(call, Ending::kUnimplemented, "gRPC compression is not supported");
    if (prefix->size > most) return abort(call, Ending::kResourceExhausted, "the request is larger than the limit");
    const std::size_t size = prefix->framed_size();
    if (call.input.size() < size) {
      // Half, since a stream of requests gets its window back in steps.
      if (size > Http2::kFirstWindow / 2 && std::exchange(call.wanted, size) == 0) uninvited_.push_back(&call);
      return;
    }
    if (!method.streams && call.input.size() > size)
      return abort(call, Ending::kInternal, "the call takes one request");
    if (!method.streams && !call.input_ended) return;
    if (unsent_ > limits::kRefusingOutput) {
      return abort(call, Ending::kResourceExhausted, "too many replies are waiting for this connection");
    }
    call.requested = !method.streams;
    method.handle(service_, *this, call, call.input.view().substr(Prefix::kSize, prefix->size));
    if (call.requested || call.ended) return;
    if (!call.invited) http2_.widen(call, size);
    withdraw_invitation(call);
    call.input.consume(size);
  }
}

void Session::count_input(Call& call) {
  const std::size_t before = std::exchange(call.counted, call.input.size());
  input_ = input_ - before + call.counted;
}

void Session::drop_input(Call& call) {
  call.input.clear();
  if (call.input.capacity() > kKeptCapacity) call.input = {};
  count_input(call);
  withdraw_invitation(call);
}

// Clients interleave their streams, so without this a burst of large sends would all be here in part, and none whole.
void Session::invite_large_requests() {
  auto next = uninvited_.begin();
  for (; next != uninvited_.end() && (invited_ == 0 || invited_ + (*next)->wanted <= limits::kInvitedInput); ++next) {
    Call& call = **next;
    call.invited = true;
    invited_ += call.wanted;
    http2_.widen(call, call.wanted);
  }
  uninvited_.erase(uninvited_.begin(), next);
}

void Session::withdraw_invitation(Call& call) {
  if (call.wanted == 0) return;
  if (std::exchange(call.invited, false)) {
    invited_ -= call.wanted;
  } else {
    std::erase(uninvited_, &call);
  }
  call.wanted = 0;
}

void Session::slow_down() {
  slowed_ = true;
  link_.set_paused(true);
  want_turn();
}

// ---- Output ----

Call* Session::open_call(StreamId stream) const {
  const auto found = calls_.find(stream);
  return found == calls_.end() || found->second->ended ? nullptr : found->second.get();
}

void Session::for_each_open_call(absl::FunctionRef<void(Call&)> visit) {
  for (const auto& [stream, call] : calls_) {
    if (!call->ended) visit(*call);
  }
}

void Session::send(Call& call, When when) { commit(call, when, false); }

void Session::end(Call& call, When when) { commit(call, when, true); }

void Session::abort(Call& call, Ending ending, std::string_view remark) {
  call.ending = ending;
  call.remark = remark;
  end(call, When::kNow);
  drop_input(call);
}

void Session::commit(Call& call, When when, bool ends) {
  const bool behind_others = call.committed > call.released;
  const Held part{call.stream, call.output.size() - call.committed, ends};
  call.committed += part.size;
  call.ended = ends;
  unsent_ += part.size;
  if (when == When::kSettled || behind_others) {
    held_.push_back(part);
  } else {
    release(call, part);
  }
  want_turn();
  if (ends && call.on_ended) call.on_ended();
}

void Session::release(Call& call, const Held& part) {
  call.released += part.size;
  call.end_released = call.end_released || part.ends;
  http2_.respond(call);
}

bool Session::backed_up() const { return unsent_ > limits::kCongestingOutput || link_.congested(); }

bool Session::busy() const { return work_.use_count() > kMaxWork; }

// ---- The end of a call ----

void Session::on_close(Call& call) {
  call.closed = true;
  closed_.push_back(std::move(calls_.extract(call.stream).mapped()));
}

void Session::retire_closed() {
  for (std::unique_ptr<Call>& call : closed_) {
    if (!service_.detached_) wind_up(*call);
    drop_input(*call);
    unsent_ -= call->committed;
    if (service_.spare_calls_.size() == kSpareCalls) continue;
    static_cast<CallState&>(*call) = {};
    call->metadata.clear();
    call->output.clear();
    if (call->output.capacity() > kKeptCapacity) call->output = {};
    service_.spare_calls_.push_back(std::move(call));
  }
  closed_.clear();
}

// ---- Turns ----

void Session::want_turn() {
  if (!std::exchange(wants_turn_, true)) service_.waiting_.push_back(id_);
}

bool Session::turn() {
  const broker::Broker& broker = service_.broker();
  const log::Log& log = broker.context.store.log();
  const auto ready = held_.begin() + static_cast<std::ptrdiff_t>(holdback_.release(held_.size(), log));
  for (auto part = held_.begin(); part != ready; ++part) {
    if (const auto call = calls_.find(part->stream); call != calls_.end()) release(*call->second, *part);
  }
  held_.erase(held_.begin(), ready);

  if (slowed_ && !protocol::should_stay_slowed(broker)) {
    slowed_ = false;
    link_.set_paused(false);
  }
  if (!over_) {
    invite_large_requests();
    over_ = !http2_.send();
    if (over_) link_.close();
    retire_closed();
  }
  const bool may_invite = !over_ && invited_ == 0 && !uninvited_.empty();
  return wants_turn_ = !held_.empty() || slowed_ || may_invite;
}

void Session::sweep() {
  const Timestamp now = service_.broker().context.now;
  for_each_open_call([&](Call& call) {
    const bool awaited = !call.requested && !(call.client && call.input.empty());
    if (!awaited || slowed_) {
      call.began = now;
    } else if (abs(now - call.began) > limits::kRequestTime) {
      abort(call, Ending::kDeadlineExceeded, "the request took too long to arrive");
    }
  });
}

// Java's client does not repeat a call that was refused on its way.
bool Session::go_away() {
  http2_.warn_of_going();
  want_turn();
  if (http2_.has_heard_warning()) stop();
  return stopped_;
}

void Session::stop() {
  if (std::exchange(stopped_, true)) return;
  for_each_open_call([&](Call& call) {
    if (call.client && !call.requested) end(call, When::kNow);
  });
  http2_.go_away();
  want_turn();
}

}  // namespace escrow::grpc
