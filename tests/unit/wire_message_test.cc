#include <gtest/gtest.h>

#include <random>
#include <string>

#include "wire/batch.h"
#include "wire/codes.h"
#include "wire/message_record.h"

namespace escrow::wire {
namespace {

Endpoint host(std::string_view address, std::uint16_t port) {
  return Endpoint::parse(address, port).value_or(Endpoint{});
}

std::string written(const MessageRecord& record) {
  Buffer out;
  append_record(out, record);
  return std::string(out.view());
}

Result<MessageRecord> parsed(std::string_view bytes) { return parse_record(bytes); }

TEST(WireRecord, FieldsSitWhereClientsReadThem) {
  const std::string bytes = written({.topic = "T", .queue_offset = 5, .prepared_offset = 9, .body = "hello"});
  ASSERT_EQ(bytes.size(), 91 + 5 + 1);
  EXPECT_EQ(big_endian(load<std::uint32_t>(&bytes[4])), 0xDAA320A7);
  EXPECT_EQ(big_endian(load<std::int32_t>(&bytes[8])), 907060870);
  EXPECT_EQ(big_endian(load<std::int64_t>(&bytes[20])), 5);
  EXPECT_EQ(big_endian(load<std::int64_t>(&bytes[76])), 9);
  EXPECT_EQ(bytes.substr(88, 7), "hello\1T");
}

TEST(WireRecord, RandomRecordsSurviveARoundTrip) {
  std::mt19937 random(11);
  for (int round = 0; round < 500; ++round) {
    const std::string topic(1 + (random() % 255), 't');
    const std::string body(random() % 3000, static_cast<char>(round));
    const MessageRecord record{.topic = topic,
                               .queue_id = round,
                               .queue_offset = static_cast<QueueOffset>(random()),
                               .commit_log_offset = static_cast<std::int64_t>(random()) << 20,
                               .flag = -round,
                               .sys_flag = sys_flag::kBornHostV6 | sys_flag::kTransactionCommit,
                               .born_at = from_epoch_millis(round),
                               .born_host = host(random() % 2 == 0 ? "::1" : "127.0.0.2", 65535),
                               .stored_at = from_epoch_millis(round + 1),
                               .store_host = host(random() % 2 == 0 ? "::1" : "127.0.0.3", 10911),
                               .reconsume_count = round % 17,
                               .body = body,
                               .properties = "k\1v"};
    const std::string bytes = written(record);
    const std::string followed = bytes + "next";
    std::string_view rest = followed;
    const auto back = parse_record(rest);
    ASSERT_TRUE(back) << back.error().message;
    EXPECT_EQ(rest, "next");
    EXPECT_EQ(bytes.size(), record_size(record));
    EXPECT_EQ(back->born_host, record.born_host);
    EXPECT_EQ(back->store_host, record.store_host);
    EXPECT_EQ(back->body_crc, body_crc(body));
    EXPECT_EQ(written(*back), bytes);
    EXPECT_EQ(bytes[7] == '\xAB', topic.size() > 127);
  }
}

TEST(WireRecord, AddedPropertiesAreJoinedByExactlyOneSeparator) {
  const auto joined = [](std::string_view stored, std::string_view added) {
    return std::string(parsed(written({.properties = stored, .added_properties = added}))->properties);
  };
  EXPECT_EQ(joined("k\1v", "x\1y\2"), "k\1v\2x\1y\2");
  EXPECT_EQ(joined("k\1v\2", "x\1y\2"), "k\1v\2x\1y\2");
  EXPECT_EQ(joined("", "x\1y"), "x\1y");
  EXPECT_EQ(joined("k\1v", ""), "k\1v");
}

TEST(WireRecord, CutOrDamagedRecordsAreRefused) {
  const std::string bytes = written({.topic = "T", .body = "hello", .properties = "k\1v"});
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(parsed(bytes.substr(0, size))) << size;
  for (const std::size_t position : {3, 4, 52, 68, 84}) {
    std::string damaged = bytes;
    damaged[position] = '\xF0';
    EXPECT_FALSE(parsed(damaged)) << position;
  }
}

TEST(WireOffsetId, IsTheHostAndOffsetInHexadecimal) {
  EXPECT_EQ(OffsetIdText(host("127.0.0.1", 10911), 0xABC).view(), "7F00000100002A9F0000000000000ABC");
  EXPECT_EQ(parse_offset_id("7f00000100002a9f0000000000000abc").value_or(OffsetId{}).commit_log_offset, 0xABC);
  const OffsetId back = parse_offset_id(OffsetIdText(host("::1", 1), 77).view()).value_or(OffsetId{});
  EXPECT_EQ(back.store_host, host("::1", 1));
  EXPECT_EQ(back.commit_log_offset, 77);
  EXPECT_FALSE(parse_offset_id("7F00000100002A9F"));
  EXPECT_FALSE(parse_offset_id("7F00000100002A9F0000000000000ABG"));
  EXPECT_FALSE(parse_offset_id("7F00000100012A9F0000000000000ABC"));
}

TEST(WireBatch, IsReadWholeOrNotAtAll) {
  const std::vector<BatchEntry> sent = {{.flag = 1, .body = "one", .properties = "k\1v"}, {.flag = -2, .body = "two"}};
  Buffer out;
  for (const BatchEntry& entry : sent) append_batch_entry(out, entry);
  std::vector<BatchEntry> entries;
  ASSERT_TRUE(parse_batch(out.view(), entries));
  EXPECT_EQ(entries, sent);

  constexpr std::size_t kFirstSize = 28;
  for (std::size_t size = 0; size < out.size(); ++size) {
    EXPECT_EQ(static_cast<bool>(parse_batch(out.view().substr(0, size), entries)), size == kFirstSize);
    EXPECT_EQ(entries.size(), size == kFirstSize ? 1 : 0);
  }
  out.data()[kFirstSize + 3] = 99;
  EXPECT_EQ(parse_batch(out.view(), entries).error().message,
            "entry 2 of the batch claims 99 bytes but its parts take 25");
}

}  // namespace
}  // namespace escrow::wire
