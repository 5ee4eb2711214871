#include "broker/lease_handle.h"

#include "base/hash.h"
#include "base/text.h"

namespace escrow::broker {
namespace {

// In hexadecimal digits: topic, queue, offset, the two times, and the check.
constexpr std::array<std::size_t, 6> kWidths{6, 4, 14, 12, 12, 8};

}  // namespace

std::uint64_t HandleText::scope_of(const store::Store& store, std::string_view group) {
  return hash64(group, store.identity());
}

HandleText::HandleText(const Handle& handle, std::uint64_t scope) {
  std::size_t size = 0;
  const std::size_t* width = kWidths.data();
  const auto put = [&](auto value) {
    write_hex(std::span(digits_).subspan(size, *width), static_cast<std::uint64_t>(value));
    size += *width++;
  };
  put(handle.queue.topic.value);
  put(handle.queue.queue);
  put(handle.offset);
  put(epoch_millis(handle.given_at));
  put(epoch_millis(handle.until));
  put(hash64({digits_.data(), size}, scope));
}

std::optional<Handle> HandleText::parse(std::string_view text, std::uint64_t scope) {
  std::string_view rest = text;
  const std::size_t* width = kWidths.data();
  const auto take = [&] {
    const std::string_view digits = rest.substr(0, *width++);
    rest.remove_prefix(digits.size());
    return parse_integer<std::int64_t>(digits, 16).value_or(0);
  };
  const Handle handle{{TopicId(static_cast<std::uint32_t>(take())), static_cast<std::uint16_t>(take())},
                      take(),
                      from_epoch_millis(take()),
                      from_epoch_millis(take())};
  if (HandleText(handle, scope).view() != text) return {};
  return handle;
}

}  // namespace escrow::broker
