#include "bench/send_backs.h"

#include <numeric>

#include "bench/plan.h"

namespace escrow::bench {

Status SendBacks::connect() {
  const Result<Connection*> connection =
      context_.network.connect(context_.route.address, std::bind_front(&SendBacks::handle, this));
  ESCROW_TRY(connection);
  connection_ = *connection;
  slots_.resize(context_.options.in_flight);
  free_slots_.resize(slots_.size());
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
  return {};
}

void SendBacks::add(const Stamp& stamp, std::int64_t commit_log_offset) {
  waiting_.push_back({stamp, commit_log_offset});
}

void SendBacks::advance() {
  const Options& options = context_.options;
  for (; !waiting_.empty() && !free_slots_.empty(); waiting_.pop_front(), free_slots_.pop_back()) {
    const auto& [stamp, commit_log_offset] = slots_[free_slots_.back()] = waiting_.front();
    wire::FrameWriter(connection_->out(),
                      wire::request_header(wire::RequestCode::kConsumerSendMsgBack, free_slots_.back()))
        .field("group", group_)
        .field("offset", commit_log_offset)
        .field("delayLevel", 1)
        .field("maxReconsumeTimes", options.retries + 1)
        .field("originMsgId", MessageKey(stamp.run, stamp.sequence).unique())
        .field("originTopic", options.topic_name(destination_of(options, stamp.sequence, stamp.lane).topic))
        .field("unitMode", false)
        .field("bname", context_.route.broker_name)
        .finish();
  }
}

Status SendBacks::handle(Connection& /*connection*/, const wire::Frame& frame) {
  if (!frame.is_response() || frame.opaque >= std::ssize(slots_)) return {};
  if (is_busy(frame.result())) {
    ++context_.tally.busy;
    waiting_.push_back(slots_[frame.opaque]);
  } else if (frame.result() != wire::ResultCode::kSuccess) {
    return refusal(wire::RequestCode::kConsumerSendMsgBack, frame.result(), frame.remark);
  }
  free_slots_.push_back(frame.opaque);
  return {};
}

}  // namespace escrow::bench
