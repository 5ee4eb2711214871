#include "outbox_row.h"

#include <utility>
#include <vector>

#include "base/text.h"

namespace escrow::client::outbox_row {
namespace {

enum Field : std::size_t { kId, kTag, kOrderKey, kDelay, kBody, kKeyCount, kFirstKey };

std::optional<std::vector<std::string_view>> split(std::string_view bytes) {
  std::vector<std::string_view> fields;
  while (!bytes.empty()) {
    const std::size_t colon = bytes.find(':');
    const auto size = parse_integer<std::size_t>(bytes.substr(0, colon));
    if (colon == std::string_view::npos || !size) return std::nullopt;
    bytes.remove_prefix(colon + 1);
    if (*size >= bytes.size() || bytes[*size] != ',') return std::nullopt;
    fields.push_back(bytes.substr(0, *size));
    bytes.remove_prefix(*size + 1);
  }
  return fields;
}

}  // namespace

std::string encode(const Message& message) {
  std::string bytes;
  const auto add = [&](std::string_view field) {
    bytes.append(std::to_string(field.size())).append(":").append(field).append(",");
  };
  add(message.id);
  add(message.tag);
  add(message.order_key);
  add(std::to_string(message.delay.count()));
  add(message.body);
  add(std::to_string(message.keys.size()));
  for (const std::string& key : message.keys) add(key);
  for (const auto& [name, value] : message.properties) {
    add(name);
    add(value);
  }
  return bytes;
}

std::optional<Message> decode(std::string topic, std::string_view bytes) {
  const auto found = split(bytes);
  if (!found || found->size() < kFirstKey) return std::nullopt;
  const std::vector<std::string_view>& fields = *found;
  const auto delay = parse_integer<std::int64_t>(fields[kDelay]);
  const auto keys = parse_integer<std::size_t>(fields[kKeyCount]);
  const std::size_t rest = fields.size() - kFirstKey;
  if (!delay || !keys || *keys > rest || (rest - *keys) % 2 != 0) return std::nullopt;

  Message message{.topic = std::move(topic),
                  .body = std::string(fields[kBody]),
                  .tag = std::string(fields[kTag]),
                  .order_key = std::string(fields[kOrderKey]),
                  .delay = std::chrono::milliseconds(*delay),
                  .id = std::string(fields[kId])};
  std::size_t next = kFirstKey;
  for (; next < kFirstKey + *keys; ++next) message.keys.emplace_back(fields[next]);
  for (; next < fields.size(); next += 2) message.properties.emplace(fields[next], fields[next + 1]);
  return message;
}

}  // namespace escrow::client::outbox_row
