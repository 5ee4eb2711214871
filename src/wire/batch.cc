#include "wire/batch.h"

#include "wire/bytes.h"
#include "wire/message_record.h"

namespace escrow::wire {
namespace {

constexpr std::size_t kFixedSize = 22;

std::size_t entry_size(const BatchEntry& entry) { return kFixedSize + entry.body.size() + entry.properties.size(); }

Result<BatchEntry> parse_entry(ByteReader& in) {
  const std::size_t left = in.rest().size();
  const auto size = in.number<std::int32_t>();
  in.number<std::uint64_t>();
  const BatchEntry entry{.flag = in.number<std::int32_t>(),
                         .body = in.counted<std::uint32_t>(),
                         .properties = in.counted<std::uint16_t>()};
  if (!in.ok()) return fail(Fault::kBadMessage, "needs more than the {} bytes that are left", left);
  if (static_cast<std::size_t>(size) != entry_size(entry)) {
    return fail(Fault::kBadMessage, "claims {} bytes but its parts take {}", size, entry_size(entry));
  }
  if (entry.properties.size() > kMaxPropertiesSize) {
    return fail(Fault::kBadMessage, "has {} bytes of properties, over the limit of {}", entry.properties.size(),
                kMaxPropertiesSize);
  }
  return entry;
}

}  // namespace

void append_batch_entry(Buffer& out, const BatchEntry& entry) {
  ByteWriter to(out.prepare(entry_size(entry)));
  to.number(static_cast<std::uint32_t>(entry_size(entry)));
  to.number(std::uint64_t{0});
  to.number(entry.flag);
  to.counted<std::uint32_t>(entry.body);
  to.counted<std::uint16_t>(entry.properties);
  out.commit(to.written());
}

Status parse_batch(std::string_view body, std::vector<BatchEntry>& entries) {
  entries.clear();
  if (body.empty()) return fail(Fault::kBadMessage, "the batch has no entries");
  for (ByteReader in(body); !in.rest().empty();) {
    const Result<BatchEntry> entry = parse_entry(in);
    if (!entry) {
      const std::size_t number = entries.size() + 1;
      entries.clear();
      return fail(Fault::kBadMessage, "entry {} of the batch {}", number, entry.error().message);
    }
    entries.push_back(*entry);
  }
  return {};
}

}  // namespace escrow::wire
