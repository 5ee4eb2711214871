#include "protocol/recall_handle.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "base/text.h"

namespace escrow::protocol {

RecallHandle RecallHandle::of(const broker::Config& config, const broker::Receipt& receipt) {
  const broker::Receipt::Recall& recall = *receipt.recall;
  return {std::string(recall.topic), config.broker_name, recall.due, std::string(recall.unique_key),
          receipt.ids.front()};
}

std::string RecallHandle::encode() const {
  return absl::WebSafeBase64Escape(
      fmt::format("v1 {} {} {} {} {}", topic, broker, epoch_millis(due), unique_key, id.value));
}

Result<RecallHandle> RecallHandle::decode(std::string_view text) {
  std::string plain;
  if (absl::WebSafeBase64Unescape({text.data(), text.size()}, &plain)) {
    const std::vector<std::string> words = absl::StrSplit(plain, ' ');
    if (const auto id = parse_integer<std::uint64_t>(words.back()); id && words.size() >= 6 && words[0] == "v1") {
      return RecallHandle{.topic = words[1], .broker = words[2], .unique_key = words[4], .id = MessageId(*id)};
    }
  }
  return fail(Fault::kInvalid, "'{}' is not a recall handle of this broker", excerpt(text));
}

}  // namespace escrow::protocol
