#include "client/envelope.h"

#include <algorithm>
#include <array>

#include "base/properties.h"
#include "client/split.h"
#include "wire/codec.h"

namespace escrow::client {
namespace {

constexpr std::size_t kLargestUnpackedBody = 64 * kMiB;
constexpr std::size_t kLongestTopic = 127;
constexpr std::size_t kLongestGroup = 255;

// What clients and brokers say to each other. An application neither sets nor sees these, so a message that it
// forwards does not become a half or get delayed again.
bool is_system_property(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>({properties::kUniqueKey,
                                                                  properties::kTag,
                                                                  properties::kKeys,
                                                                  properties::kTransactional,
                                                                  properties::kProducerGroup,
                                                                  "CLUSTER",
                                                                  "MSG_REGION",
                                                                  "REAL_TOPIC",
                                                                  "REAL_QID",
                                                                  "TRACE_ON",
                                                                  "WAIT",
                                                                  "DELAY",
                                                                  properties::kFirstTopic,
                                                                  properties::kFirstId,
                                                                  "TRANSACTION_CHECK_TIMES",
                                                                  "__transactionId__",
                                                                  properties::kOrderKey,
                                                                  properties::kDelayMillis,
                                                                  properties::kPartTopic,
                                                                  properties::kPartQueue});
  return std::ranges::find(kNames, name) != kNames.end() || name.starts_with("TIMER_");
}

bool holds_separator(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == '\x01' || c == '\x02'; });
}

template <class... Args>
Error invalid(fmt::format_string<Args...> text, Args&&... args) {
  return {Cause::kInvalid, fmt::format(text, std::forward<Args>(args)...)};
}

std::optional<Error> check_name(std::string_view kind, std::string_view name) {
  // Retry and dead-letter topics are as long as their group makes them.
  const std::size_t longest = kind == "topic" && !name.starts_with('%') ? kLongestTopic : kLongestGroup;
  const auto is_allowed = [](char c) {
    const char lower = ascii_lower(c);
    return (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '%' || c == '|';
  };
  if (!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_allowed)) return {};
  return invalid("the {} name '{}' must be 1 to {} of A-Z a-z 0-9 _ - % |", kind, excerpt(name), longest);
}

}  // namespace

void require_name(std::string_view kind, std::string_view name) {
  if (const auto error = check_name(kind, name)) throw Exception(*error);
}

std::optional<Error> pack_properties(const Message& message, std::string_view half_group, std::string& packed) {
  if (auto error = check_name("topic", message.topic)) return error;
  if (message.delay < Millis(0)) return invalid("the delay is negative");
  std::string keys;
  for (const std::string& key : message.keys) {
    if (key.empty() || key.find(' ') != std::string::npos) {
      return invalid("the key '{}' is empty or holds a space", excerpt(key));
    }
    keys.append(keys.empty() ? "" : " ").append(key);
  }

  std::string_view unfit;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (holds_separator(name) || holds_separator(value)) unfit = name;
    if (!value.empty()) properties::append(packed, name, value);
  };
  packed.reserve(160);
  add(properties::kUniqueKey, message.id);
  add(properties::kTag, message.tag);
  add(properties::kKeys, keys);
  add(properties::kOrderKey, message.order_key);
  if (message.delay > Millis(0)) {
    add(half_group.empty() ? properties::kTimerMillis : properties::kDelayMillis,
        std::to_string(message.delay.count()));
  }
  if (!half_group.empty()) {
    add(properties::kTransactional, "true");
    add(properties::kProducerGroup, half_group);
  }
  for (const auto& [name, value] : message.properties) {
    if (name.empty() || is_system_property(name)) return invalid("the property name '{}' is reserved", excerpt(name));
    add(name, value);
  }
  if (!unfit.empty()) return invalid("the property {} holds the byte 0x01 or 0x02", excerpt(unfit));
  // Some room is left for the topic and queue of a message that shares its transaction.
  if (constexpr std::size_t kMost = wire::kMaxPropertiesSize - 512; packed.size() > kMost) {
    return invalid("the properties take {} bytes, and the limit is {}", packed.size(), kMost);
  }
  return {};
}

std::optional<Error> unpack(const wire::MessageRecord& record, Message& message) {
  message.topic = record.topic;
  for (std::string* text : {&message.id, &message.tag, &message.order_key}) text->clear();
  message.keys.clear();
  message.properties.clear();
  properties::for_each(record.properties, [&](std::string_view name, std::string_view value) {
    if (name == properties::kUniqueKey) message.id = value;
    if (name == properties::kTag) message.tag = value;
    if (name == properties::kKeys) message.keys = split_list(value, " ");
    if (name == properties::kOrderKey) message.order_key = value;
    if (name == properties::kFirstTopic) message.topic = value;
    if (!is_system_property(name)) message.properties[std::string(name)] = value;
  });
  // Go's batches come without ids. The place of the first delivery serves as one.
  if (message.id.empty()) message.id = properties::find(record.properties, properties::kFirstId);
  if (message.id.empty()) message.id = wire::OffsetIdText(record.store_host, record.commit_log_offset).view();

  const Result<Codec> codec = wire::codec_of(record.sys_flag);
  if (!codec) return invalid("message {}: {}", message.id, codec.error().message);
  if (*codec == Codec::kNone) {
    message.body = record.body;
    return {};
  }
  Start body = decompress_start(*codec, record.body, kLargestUnpackedBody);
  if (!body.is_whole) {
    return invalid("the body of message {} does not decompress into {} MiB", message.id, kLargestUnpackedBody / kMiB);
  }
  message.body = std::move(body.bytes);
  return {};
}

}  // namespace escrow::client
