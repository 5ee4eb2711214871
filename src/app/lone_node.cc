#include "app/lone_node.h"

#include "app/wiring.h"
#include "base/logging.h"
#include "base/random.h"

namespace escrow::app {
namespace {

// Long enough for consumers to pull once more and hear that the broker is going, and for verdicts on their way.
constexpr Millis kFarewell{150};
constexpr std::chrono::seconds kSendingPatience{1};
constexpr std::chrono::seconds kDiskPatience{30};

}  // namespace

Status LoneNode::start(bool rebuild_indexes) {
  for (const std::uint16_t port : {settings_.namesrv_port, settings_.listen_port, settings_.vip_port()}) {
    ESCROW_TRY(loop_.listen(settings_.listener(port), security_.tls,
                            [this](net::Link& link) { return protocols_->remoting.open(link); }));
  }
  if (settings_.grpc_port != 0) {
    ESCROW_TRY(loop_.listen(settings_.listener(settings_.grpc_port), security_.tls.for_http2(),
                            [this](net::Link& link) { return protocols_->grpc.open(link); }));
  }
  const auto folders = listen_for_http(http_options(settings_, security_));
  ESCROW_TRY(folders);

  store::Options options = store_options(settings_);
  options.new_salt = log::Salt(random_id());
  options.rebuild = rebuild_indexes;
  auto store = store::Store::open(*folders, executors(), options);
  ESCROW_TRY(store);
  store_ = std::move(*store);
  open_broker(*store_, broker_config(settings_));
  if (http_) http_->attach(*broker_);
  return {};
}

void LoneNode::on_signal() {
  say::info("stopping");
  signalled_at_ = broker_->context.now;
  broker_->stop_consumers();
  if (http_) http_->drain();
}

Timestamp LoneNode::turn() {
  const Timestamp wake = signalled_at_ ? wind_down(broker_->context.now) : kNever;
  turn_broker();
  if (const auto& failure = store_->log().failure()) {
    stop_with(fail(Fault::kIo, "stopped, because the log can no longer be written: {}", failure->message));
  }
  return std::min(wake, broker_->next_work());
}

Timestamp LoneNode::wind_down(Timestamp now) {
  const Millis elapsed = abs(now - *signalled_at_);
  if (!broker_->stopping) {
    if (elapsed < kFarewell && loop_.connections() > 0) return *signalled_at_ + kFarewell;
    loop_.stop_reading();
    protocols_->grpc.stop();
    broker_->stop();
  } else if (store_->closed() && (loop_.all_sent() || elapsed > kSendingPatience)) {
    loop_.stop();
  } else if (elapsed > kDiskPatience) {
    stop_with(fail(Fault::kIo, "stopped without waiting longer for the disk; what was acknowledged is safe"));
  }
  return now + Millis(5);
}

}  // namespace escrow::app
