#include "wire/message_record.h"

#include <limits>

#include "base/hash.h"
#include "wire/bytes.h"
#include "wire/codes.h"
#include "wire/hex.h"

namespace escrow::wire {
namespace {

constexpr std::uint32_t kMagic = 0xDAA320A7;
constexpr std::uint32_t kLongTopicMagic = 0xDAA320AB;  // Only 5.x Java reads it.
constexpr std::size_t kMaxShortTopicSize = 127;
constexpr std::size_t kSizeWithoutAddresses = 83;
constexpr std::size_t kOffsetIdV4Size = 16;
constexpr std::size_t kOffsetIdV6Size = 28;

bool has_long_topic(const MessageRecord& record) { return record.topic.size() > kMaxShortTopicSize; }

bool needs_separator(const MessageRecord& record) {
  return !record.added_properties.empty() && !record.properties.empty() && record.properties.back() != '\x02';
}

void write_host(ByteWriter& out, const Endpoint& host) {
  if (host.is_v6) {
    out.bytes({host.bytes.data(), 16});
  } else {
    out.bytes({host.bytes.data(), 4});
  }
  out.number<std::uint32_t>(host.port);
}

// False if the port is impossible.
bool read_host(ByteReader& in, bool is_v6, Endpoint& host) {
  host.is_v6 = is_v6;
  if (const std::string_view address = in.bytes(host.address().size()); in.ok()) {
    address.copy(host.bytes.data(), address.size());
  }
  const auto port = in.number<std::uint32_t>();
  host.port = static_cast<std::uint16_t>(port);
  return port == host.port;
}

}  // namespace

std::uint32_t body_crc(std::string_view body) { return crc32_ieee(body) & std::numeric_limits<std::int32_t>::max(); }

std::size_t properties_size(const MessageRecord& record) {
  return record.properties.size() + (needs_separator(record) ? 1 : 0) + record.added_properties.size();
}

std::size_t record_size(const MessageRecord& record) {
  return kSizeWithoutAddresses + record.born_host.address().size() + record.store_host.address().size() +
         record.body.size() + (has_long_topic(record) ? 1 : 0) + record.topic.size() + properties_size(record);
}

void append_record(Buffer& out, const MessageRecord& record) {
  const std::size_t size = record_size(record);
  ByteWriter to(out.prepare(size));
  to.number(static_cast<std::uint32_t>(size));
  to.number(has_long_topic(record) ? kLongTopicMagic : kMagic);
  to.number(body_crc(record.body));
  to.number(record.queue_id);
  to.number(record.flag);
  to.number(record.queue_offset);
  to.number(record.commit_log_offset);
  to.number((record.sys_flag & ~(sys_flag::kBornHostV6 | sys_flag::kStoreHostV6)) |
            (record.born_host.is_v6 ? sys_flag::kBornHostV6 : 0) |
            (record.store_host.is_v6 ? sys_flag::kStoreHostV6 : 0));
  to.number(epoch_millis(record.born_at));
  write_host(to, record.born_host);
  to.number(epoch_millis(record.stored_at));
  write_host(to, record.store_host);
  to.number(record.reconsume_count);
  to.number(record.prepared_offset);
  to.counted<std::uint32_t>(record.body);
  if (has_long_topic(record)) {
    to.counted<std::uint16_t>(record.topic);
  } else {
    to.counted<std::uint8_t>(record.topic);
  }
  to.number(static_cast<std::uint16_t>(properties_size(record)));
  to.bytes(record.properties);
  if (needs_separator(record)) to.number('\x02');
  to.bytes(record.added_properties);
  out.commit(size);
}

Result<MessageRecord> parse_record(std::string_view& bytes) {
  ByteReader in(bytes);
  const auto size = in.number<std::uint32_t>();
  const auto magic = in.number<std::uint32_t>();
  if (in.ok() && magic != kMagic && magic != kLongTopicMagic) {
    return fail(Fault::kInvalid, "a message record has the unknown magic {:#x}", magic);
  }
  MessageRecord record;
  record.body_crc = in.number<std::uint32_t>();
  record.queue_id = in.number<std::int32_t>();
  record.flag = in.number<std::int32_t>();
  record.queue_offset = in.number<std::int64_t>();
  record.commit_log_offset = in.number<std::int64_t>();
  record.sys_flag = in.number<std::int32_t>();
  record.born_at = from_epoch_millis(in.number<std::int64_t>());
  const bool has_born_host = read_host(in, (record.sys_flag & sys_flag::kBornHostV6) != 0, record.born_host);
  record.stored_at = from_epoch_millis(in.number<std::int64_t>());
  const bool has_store_host = read_host(in, (record.sys_flag & sys_flag::kStoreHostV6) != 0, record.store_host);
  record.reconsume_count = in.number<std::int32_t>();
  record.prepared_offset = in.number<std::int64_t>();
  record.body = in.counted<std::uint32_t>();
  record.topic = magic == kMagic ? in.counted<std::uint8_t>() : in.counted<std::uint16_t>();
  record.properties = in.counted<std::uint16_t>();

  if (!in.ok()) return fail(Fault::kInvalid, "a message record is cut short at {} bytes", bytes.size());
  if (!has_born_host || !has_store_host) return fail(Fault::kInvalid, "a message record has a port above 65535");
  if (const std::size_t found = bytes.size() - in.rest().size(); found != size) {
    return fail(Fault::kInvalid, "a message record claims {} bytes but its parts take {}", size, found);
  }
  bytes = in.rest();
  return record;
}

OffsetIdText::OffsetIdText(const Endpoint& store_host, std::int64_t commit_log_offset) {
  std::array<char, kOffsetIdV6Size> raw{};
  ByteWriter to(raw.data());
  write_host(to, store_host);
  to.number(commit_log_offset);
  write_hex({raw.data(), to.written()}, digits_.data());
  size_ = 2 * to.written();
}

std::optional<OffsetId> parse_offset_id(std::string_view text) {
  std::array<char, kOffsetIdV6Size> raw{};
  if (text.size() != 2 * kOffsetIdV4Size && text.size() != 2 * kOffsetIdV6Size) return {};
  if (!read_hex(text, raw.data())) return {};
  ByteReader in({raw.data(), text.size() / 2});
  OffsetId id;
  if (!read_host(in, text.size() == 2 * kOffsetIdV6Size, id.store_host)) return {};
  id.commit_log_offset = in.number<std::int64_t>();
  return id;
}

}  // namespace escrow::wire
