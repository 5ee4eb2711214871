#include "remoting/session.h"

#include "base/logging.h"
#include "protocol/slowing.h"
#include "remoting/handlers.h"
#include "remoting/message_writer.h"

namespace escrow::remoting {
namespace {

constexpr std::chrono::seconds kCallTimeout{10};
constexpr std::size_t kMaxHeld = 16 * kMiB;
constexpr long kMaxReads = 16;
constexpr std::size_t kKeptHeldCapacity = 256 * kKiB;

// Read as a length, the first bytes of these protocols are far over the limit, which would tell an operator nothing.
std::string_view why_unreadable(std::string_view input, const Error& error) {
  if (input.starts_with("PRI ")) return "it speaks gRPC, and this port Remoting; give that client grpcPort";
  for (const std::string_view method : {"GET ", "HEAD", "POST", "PUT ", "DELE"}) {
    if (input.starts_with(method)) return "it speaks HTTP, and this port Remoting; use httpPort";
  }
  return error.message;
}

}  // namespace

Session::Session(Service& service, net::Link& link, protocol::Address address)
    : service_(service),
      link_(link),
      id_(service.broker().clients.add(*this, link.remote())),
      address_(std::move(address)) {
  store_host_ = Endpoint::parse(address_.host, 0).value_or(link.local());
  store_host_.port = address_.port;
  service_.sessions_[id_] = this;
}

Session::~Session() {
  service_.sessions_.erase(id_);
  if (service_.detached_) return;
  service_.broker().disconnect(id_);
  for (const auto& [opaque, call] : calls_) call.on_answer(nullptr);
}

std::string Session::route_address() const {
  if (address_.host.empty() || Endpoint::parse(address_.host, 0)) return store_host_.text();
  return fmt::format("{}:{}", address_.host, address_.port);
}

bool Session::idle() const { return held_.empty() && reads_.use_count() == 1 && service_.broker().sends.idle(id_); }

std::size_t Session::receive(std::string_view input) {
  chase_.review(service_.broker().context.now);
  std::string_view rest = input;
  std::size_t sends = 0;
  while (!slowed_ && !link_.congested()) {
    const auto size = wire::frame_size(rest);
    if (size && (*size == 0 || *size > rest.size())) break;
    const auto frame = size ? service_.scratch.parser.parse(rest.substr(0, *size)) : size.error();
    if (!frame) {
      if (service_.refusals.worth_logging(link_.remote().host() + frame.error().message,
                                          service_.broker().context.now)) {
        say::warning("closing the connection from {}: {}", link_.remote().text(), why_unreadable(rest, frame.error()));
      }
      link_.close();
      return input.size();
    }
    rest.remove_prefix(*size);
    handle(*frame);
    if (std::exchange(is_send_, false)) sends += *size;
    if (holds_too_much()) slow_down();
  }
  chase_.review(service_.broker().context.now);
  const std::size_t used = input.size() - rest.size();
  if (used != 0) mostly_sends_ = sends > used / 2;
  return used;
}

Session::Input Session::expected() const {
  if (chase_.chasing()) return Input::kUrgent;
  return mostly_sends_ ? Input::kNewWork : Input::kOther;
}

void Session::end_visit(bool long_absence) {
  visited_ = true;
  release_held(true);
  chase_.end_visit(long_absence, service_.broker().context.now);
}

void Session::handle(const wire::Frame& frame) {
  if (!frame.is_response()) {
    encoding_ = frame.encoding;
    Request request(service_, *this, frame);
    dispatch(request);
  } else if (const auto call = calls_.extract(frame.opaque)) {
    call.mapped().on_answer(&frame);
  }
}

wire::Header Session::begin_call(wire::RequestCode code, OnAnswer on_answer) {
  const auto opaque = static_cast<std::int32_t>(++calls_made_);
  if (!on_answer) return wire::one_way_header(code, opaque, encoding_);
  calls_[opaque] = {service_.broker().context.now + kCallTimeout, std::move(on_answer)};
  want_turns();
  return wire::request_header(code, opaque, encoding_);
}

void Session::ask(const broker::Check& check) {
  const broker::Message& half = check.half;
  const std::string_view unique_key = properties::find(half.content.properties, properties::kUniqueKey);
  const auto offset = static_cast<std::int64_t>(half.id.value);
  // Held, because the half itself may not have settled yet.
  wire::FrameWriter frame(held(), begin_call(wire::RequestCode::kCheckTransactionState));
  frame.field("commitLogOffset", offset)
      .field("tranStateTableOffset", check.txn.value)
      .field("msgId", unique_key)
      .field("transactionId", unique_key)
      .field("offsetMsgId", wire::OffsetIdText(store_host_, offset).view())
      .field("bname", service_.broker().context.config.broker_name)
      .field("topic", half.topic);
  MessageWriter(service_, store_host_).append_half(frame.body(), half, check.group);
  frame.finish();
}

void Session::rebalance(std::string_view group) {
  wire::FrameWriter(link_.output(), begin_call(wire::RequestCode::kNotifyConsumerIdsChanged))
      .field("consumerGroup", group)
      .finish();
}

Buffer& Session::held() {
  want_turns();
  return held_;
}

void Session::slow_down() {
  slowed_ = true;
  link_.set_paused(true);
  want_turns();
}

bool Session::holds_too_much() const { return held_.size() > kMaxHeld || reads_.use_count() > kMaxReads; }

void Session::want_turns() {
  if (!std::exchange(wants_turns_, true)) service_.waiting_.push_back(id_);
}

// Without `all`, only what an earlier call has covered can leave.
void Session::release_held(bool all) {
  const std::size_t ready = holdback_.release(all ? held_.size() : 0, service_.broker().context.store.log());
  if (ready == 0) return;
  link_.output().append(held_.view().substr(0, ready));
  held_.consume(ready);
  if (held_.empty() && (std::exchange(visited_, false) || held_.capacity() > kKeptHeldCapacity)) held_ = {};
}

bool Session::turn() {
  const broker::Broker& broker = service_.broker();
  while (!calls_.empty() && calls_.begin()->second.deadline <= broker.context.now) {
    calls_.extract(calls_.begin()).mapped().on_answer(nullptr);
  }

  chase_.review(broker.context.now);
  release_held(!chase_.holds_answers() || holds_too_much());

  if (slowed_ && !holds_too_much() && !protocol::should_stay_slowed(broker)) {
    slowed_ = false;
    link_.set_paused(false);
  }
  return wants_turns_ = !held_.empty() || !calls_.empty() || slowed_ || chase_.chasing();
}

}  // namespace escrow::remoting
