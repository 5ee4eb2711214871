#include "grpc/system_properties.h"

#include <absl/container/flat_hash_set.h>

namespace escrow::grpc {

bool is_reserved(std::string_view name) {
  // clang-format off
  static const absl::flat_hash_set<std::string_view> kReserved{
      properties::kUniqueKey, properties::kTag, properties::kKeys, properties::kTransactional,
      properties::kProducerGroup, kBornHost, "WAIT", "__transactionId__",
      // Delays.
      "DELAY", broker::Directives::kDeliverAt, properties::kTimerMillis, "TIMER_DELAY_SEC",
      // What a Remoting delivery adds, and a message that was sent on still has.
      "CLUSTER", "MSG_REGION", "TRACE_ON", "MIN_OFFSET", "MAX_OFFSET", "CONSUME_START_TIME", "POP_CK", "1ST_POP_TIME",
      "REAL_TOPIC", "REAL_QID", properties::kFirstTopic, properties::kFirstId, "RECONSUME_TIME", "MAX_RECONSUME_TIMES"};
  // clang-format on
  return kReserved.contains(name);
}

}  // namespace escrow::grpc
