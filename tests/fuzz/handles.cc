// The receipt handles that consumers bring back.

#include "broker/lease_handle.h"
#include "fuzz/target.h"

namespace escrow::fuzz {
namespace {

using broker::HandleText;

constexpr std::uint64_t kScope = 0x5C09E;

// A handle has one spelling. No mutation would get past its check, so the input also serves as a handle's fields.
void run_handle(std::string_view input) {
  if (const auto handle = HandleText::parse(input, kScope)) ESCROW_CHECK(HandleText(*handle, kScope).view() == input);

  const auto number = [&](int bytes) {
    std::int64_t value = 0;
    while (bytes-- > 0) value = value * 256 + take_byte(input);
    return value;
  };
  const broker::Handle handle{{TopicId(static_cast<std::uint32_t>(number(3))), static_cast<std::uint16_t>(number(2))},
                              number(7),
                              from_epoch_millis(number(6)),
                              from_epoch_millis(number(6))};
  const HandleText text(handle, kScope);
  ESCROW_CHECK(HandleText::parse(text.view(), kScope) == handle);
  ESCROW_CHECK(!HandleText::parse(text.view().substr(1), kScope));
}

const bool kHandles = add({"receipt_handle",
                           run_handle,
                           [] { return std::vector{std::string(HandleText({{TopicId(7), 3}, 1000}, kScope).view())}; },
                           {"FFFFFFFF", "-1", "\xff\xff\xff\xff"}});

}  // namespace
}  // namespace escrow::fuzz
