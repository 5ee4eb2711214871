#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "support/results.h"
#include "support/sim_clients.h"

// For tests of what stays on the disk.
namespace escrow::testing {

constexpr const char* kUnowedTopic = "RMQ_SYS_TRACE_TOPIC";

// How many seeds a randomised test tries.
inline std::uint64_t seed_count(std::uint64_t usual) {
  return std::getenv("ESCROW_LONG") == nullptr ? usual : 20 * usual;
}

inline std::vector<std::string> files_in(SimDisk& disk, const std::string& folder, std::string_view suffix) {
  std::vector<std::string> names = must(disk.folder(folder).list());
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(suffix); });
  return names;
}

inline std::vector<std::string> segments_on(SimDisk& disk) { return files_in(disk, "log", ".log"); }

// Segments so small that a few dozen messages fill several.
inline app::Settings small_segments() {
  app::Settings settings = SimNode::settings();
  settings.segment_size = 64 * kKiB;
  settings.max_message_size = 16 * kKiB;
  return settings;
}

inline std::string padded(std::string text, std::size_t size = 8 * kKiB) {
  text.resize(size, '.');
  return text;
}

inline void fill_segments(SimNode& node, std::size_t count, const std::string& topic = kUnowedTopic) {
  SimProducer filler(node, "filler");
  for (std::size_t bytes = 0; bytes < count * node.config.segment_size; bytes += 8 * kKiB) {
    ASSERT_EQ(filler.send(topic, padded("filler")).remark, "");
  }
  filler.link->close();
}

// Buries all that is stored under newer segments, and lets it expire. Afterwards none of today's files is left.
inline void expire_everything(SimNode& node) {
  const std::string newest = segments_on(node.disk).back();
  fill_segments(node, 2);
  node.jump(node.config.retention);
  node.advance(std::chrono::seconds(3));
  ASSERT_GT(segments_on(node.disk).front(), newest);
}

// As an operator would, to have them rebuilt.
inline void delete_indexes(SimDisk& disk) {
  for (const std::string& name : files_in(disk, "index", "")) disk.delete_file("index", name);
}

// The message that a look-up finds, or none.
inline std::vector<SimMessage> look_up_id(SimConnection& link, std::int64_t id) {
  return messages_in(link.call(wire::RequestCode::kViewMessageById, {{"offset", std::to_string(id)}}).body);
}

inline Fields key_query(const std::string& topic, const std::string& key) {
  return {{"topic", topic}, {"key", key}, {"maxNum", "32"}, {"beginTimestamp", "0"}, {"endTimestamp", "9000000000000"}};
}

inline std::vector<SimMessage> look_up_key(SimConnection& link, const std::string& topic, const std::string& key) {
  return messages_in(link.call(wire::RequestCode::kQueryMessage, key_query(topic, key)).body);
}

inline Fields delayed_by(Millis delay) { return {{"TIMER_DELAY_MS", std::to_string(delay.count())}}; }

}  // namespace escrow::testing
