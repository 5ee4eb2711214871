#include "client/channel.h"

#include <charconv>
#include <vector>

#include "wire/signature.h"

namespace escrow::client {
namespace {

constexpr Millis kDeadlineGrain{50};
// Counted in looks at the deadlines, so that a pause of this process is not held against the peer.
constexpr std::size_t kQuietLooks = Millis(1000) / kDeadlineGrain;
// A request cannot be answered before it has arrived, and the link may be this slow.
constexpr std::size_t kBytesPerLook = 8 * kKiB;

Cause cause_of(wire::ResultCode code) {
  using enum wire::ResultCode;
  switch (code) {
    case kSystemBusy:
    case kServiceNotAvailable:
    case kFlowControl:
    case kGoAway:
      return Cause::kBusy;
    case kMessageIllegal:
    case kSubscriptionParseFailed:
    case kInvalidParameter:
      return Cause::kInvalid;
    case kNoPermission:
      return Cause::kDenied;
    case kTopicNotExist:
      return Cause::kNoTopic;
    case kRequestCodeNotSupported:
      return Cause::kUnsupported;
    default:
      return Cause::kRefused;
  }
}

}  // namespace

Request& Request::text(std::string_view name, std::string_view value) {
  if (!value.empty()) fields_.at(count_++) = {name, value};
  return *this;
}

Request& Request::number(std::string_view name, std::int64_t value) {
  auto& digits = digits_.at(count_);
  return text(name, {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

void Request::write(Buffer& out, std::int32_t opaque, bool one_way, const std::optional<Credentials>& credentials) {
  wire::Header header = (one_way ? wire::one_way_header : wire::request_header)(code_, opaque, wire::Encoding::kBinary);
  header.language = wire::Language::kCpp;
  wire::FrameWriter frame(out, header);
  if (credentials) text(wire::kAccessKeyField, credentials->access_key);
  const wire::Fields fields({fields_.data(), count_});
  for (const auto& [name, value] : fields) frame.field(name, value);
  if (credentials) frame.field(wire::kSignatureField, wire::sign(fields, body_, credentials->secret_key));
  frame.finish(body_);
}

Error Reply::error() const {
  if (frame == nullptr) return *failure;
  const std::string_view line = frame->remark.substr(0, frame->remark.find('\n'));
  return {cause_of(frame->result()), fmt::format("{} answered with code {}: {}", address, frame->code, line)};
}

void Channel::call(Request& request, Instant deadline, OnReply on_reply) {
  Buffer& bytes = out();
  const auto opaque = static_cast<std::int32_t>(++requests_);
  const std::size_t before = bytes.size();
  request.write(bytes, opaque, false, options_.credentials);
  calls_.emplace_hint(calls_.end(), opaque, Call{deadline, frames_, bytes.size() - before, std::move(on_reply)});
  watch_deadlines();
}

void Channel::tell(Request& request) {
  Buffer& bytes = out();
  request.write(bytes, static_cast<std::int32_t>(++requests_), true, options_.credentials);
}

void Channel::abandon() {
  if (link_) lose({Cause::kTimedOut, fmt::format("{} fell silent, so another node is asked", address_)});
}

Buffer& Channel::out() {
  if (!link_) {
    link_ = loop_.connect(address_, {.on_frame = [this](const wire::Frame& frame) { receive(frame); },
                                     .on_lost = [this](const Error& error) { lose(error); }});
    if (events_.on_new_connection) events_.on_new_connection(*this);
  }
  return link_->out();
}

void Channel::receive(const wire::Frame& frame) {
  ++frames_;
  down_ = silent_ = false;
  if (!frame.is_response()) {
    if (events_.on_request) events_.on_request(*this, frame);
  } else if (const auto call = calls_.extract(frame.opaque)) {
    call.mapped().on_reply({.frame = &frame, .address = address_});
  }
}

void Channel::lose(const Error& error) {
  const std::shared_ptr<Link> link = std::exchange(link_, nullptr);
  link->close();
  down_ = true;
  silent_ = false;
  bytes_heard_ = quiet_looks_ = 0;
  for (const auto& [opaque, call] : std::exchange(calls_, {})) {
    call.on_reply({.failure = &error, .may_have_arrived = link->has_connected(), .address = address_});
  }
  if (events_.on_lost) events_.on_lost();
}

void Channel::watch_deadlines() {
  if (calls_.empty() || std::exchange(watching_, true)) return;
  loop_.after(kDeadlineGrain, [this] {
    watching_ = false;
    expire();
    if (events_.on_silent) watch_silence();
    watch_deadlines();
  });
}

void Channel::watch_silence() {
  if (calls_.empty() || std::exchange(bytes_heard_, link_->bytes_received()) != link_->bytes_received()) {
    quiet_looks_ = 0;
    silent_ = false;
    return;
  }
  if (++quiet_looks_ == kQuietLooks) events_.on_quiet(*this);
  if (quiet_looks_ < 2 * kQuietLooks) return;
  std::size_t largest = 0;
  for (const auto& [opaque, call] : calls_) largest = std::max(largest, call.size);
  if (quiet_looks_ < (2 * kQuietLooks) + (largest / kBytesPerLook)) return;
  quiet_looks_ = 0;
  silent_ = true;
  events_.on_silent(*this);
}

void Channel::expire() {
  const Instant time = now();
  std::vector<std::int32_t> late;
  bool is_gone = false;
  for (const auto& [opaque, call] : calls_) {
    if (call.deadline > time) continue;
    late.push_back(opaque);
    is_gone = is_gone || call.frames_before == frames_;
  }
  if (late.empty()) return;
  const Error error{Cause::kTimedOut, fmt::format("{} did not answer in time", address_)};
  // A peer that has vanished closes nothing, so silence is the only sign.
  if (is_gone) return lose(error);
  for (const std::int32_t opaque : late) {
    if (const auto call = calls_.extract(opaque)) call.mapped().on_reply({.failure = &error, .address = address_});
  }
}

}  // namespace escrow::client
