#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/endpoint.h"
#include "base/ids.h"
#include "base/result.h"

// A message as it travels, back to back, in the bodies of pulls, queries and checks; and the id that names one.
namespace escrow::wire {

// Clients read both lengths as signed 16-bit numbers.
constexpr std::size_t kMaxPropertiesSize = 32767;
constexpr std::size_t kMaxRecordTopicSize = 32767;

struct MessageRecord {
  std::string_view topic;
  std::int32_t queue_id = 0;
  QueueOffset queue_offset = 0;
  std::int64_t commit_log_offset = 0;
  std::int32_t flag = 0;      // The application's own.
  std::int32_t sys_flag = 0;  // Its IPv6 bits are written from the two hosts.
  Timestamp born_at;
  Endpoint born_host;
  Timestamp stored_at;
  Endpoint store_host;
  std::int32_t reconsume_count = 0;
  std::int64_t prepared_offset = 0;
  std::string_view body;
  std::string_view properties;
  std::string_view added_properties;  // Written after `properties`. Parsing leaves it empty.
  std::uint32_t body_crc = 0;         // Set by parsing. Writing computes its own.
};

// The checksum that a record carries for `body`.
std::uint32_t body_crc(std::string_view body);

// The size of both pieces of properties once joined.
std::size_t properties_size(const MessageRecord& record);
std::size_t record_size(const MessageRecord& record);

// The caller keeps the topic and the joined properties within the limits above: a client could not read more.
void append_record(Buffer& out, const MessageRecord& record);

// Takes one record off the front of `bytes`, to which its views point. It does not compare the checksum.
Result<MessageRecord> parse_record(std::string_view& bytes);

// What producers receive as `msgId`: the store host and commit-log offset in hexadecimal.
class OffsetIdText {
 public:
  OffsetIdText(const Endpoint& store_host, std::int64_t commit_log_offset);
  [[nodiscard]] std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 56> digits_{};
  std::size_t size_ = 0;
};

struct OffsetId {
  Endpoint store_host;
  std::int64_t commit_log_offset = 0;
};

std::optional<OffsetId> parse_offset_id(std::string_view text);

}  // namespace escrow::wire
