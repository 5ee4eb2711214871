#pragma once

#include <string>
#include <vector>

#include "base/ids.h"
#include "support/sim_node.h"

// Clients that send what the official ones send, one visible step at a time.
namespace escrow::testing {

struct SimMessage {
  std::string topic;
  std::int32_t queue = 0;
  QueueOffset offset = 0;
  std::int64_t id = 0;
  std::int32_t attempt = 0;
  std::int32_t sys_flag = 0;
  Timestamp stored_at;
  std::string body;
  Fields properties;
};

std::vector<SimMessage> messages_in(std::string_view records);
std::vector<std::string> bodies_of(const std::vector<SimMessage>& messages);

// What a producer knows of a transaction, from the reply to its half or from a check.
struct SimHalf {
  std::int64_t txn = 0;
  std::int64_t id = 0;
  std::string unique_key;

  bool operator==(const SimHalf&) const = default;
};

struct SimCheck {
  SimHalf half;
  SimMessage message;
  Timestamp at;
};

enum class Say : std::uint8_t { kUnknown = 0, kCommit = 8, kRollback = 12 };

class SimProducer {
 public:
  explicit SimProducer(SimNode& node, std::string group = "producers");

  // The fields of a send. It gets a fresh UNIQ_KEY unless `properties` has one; a missing topic gets four queues.
  Fields send_fields(const std::string& topic, Fields properties = {}, int queue = 0);
  Fields half_fields(const std::string& topic, Fields properties = {}, int queue = 0);
  Received send(const std::string& topic, std::string_view body, Fields properties = {}, int queue = 0);
  // Throws if it is refused.
  SimHalf send_half(const std::string& topic, std::string_view body, Fields properties = {}, int queue = 0);
  static SimHalf half_of(const Fields& sent, const Received& reply);

  [[nodiscard]] Fields end_fields(const SimHalf& half, Say verdict, bool from_check = false) const;
  wire::ResultCode end(const SimHalf& half, Say verdict);
  wire::ResultCode answer_check(const SimHalf& half, Say verdict);
  std::vector<SimCheck> take_checks();

  void heartbeat();
  void reconnect();

  std::string group;
  SimConnection* link;

 private:
  SimNode& node_;
};

class SimConsumer {
 public:
  SimConsumer(SimNode& node, std::string group, std::string client_id = "consumer");

  // Adds or changes a subscription, and sends a heartbeat.
  void subscribe(const std::string& topic, const std::string& expression = "*", const std::string& type = "TAG");
  void heartbeat();
  void reconnect();

  // The fields of a pull that relies on the heartbeat's filter.
  [[nodiscard]] Fields pull_fields(const std::string& topic, int queue, QueueOffset offset, Millis wait = {}) const;
  Received pull(const std::string& topic, int queue, QueueOffset offset);
  Received query_offset(const std::string& topic, int queue);
  void commit(const std::string& topic, int queue, QueueOffset offset);
  // Pulls all that is there from the group's offsets on, and commits.
  std::vector<SimMessage> consume(const std::string& topic);
  Received send_back(const SimMessage& message, int max_retries = 16, int delay_level = 0);

  std::string group;
  std::string client_id;
  std::string consume_type = "CONSUME_PASSIVELY";
  std::string model = "CLUSTERING";
  std::string start = "CONSUME_FROM_LAST_OFFSET";
  std::map<std::string, std::pair<std::string, std::string>> subscriptions;  // Topic to expression and type.
  SimConnection* link;

 private:
  SimNode& node_;
};

// All that a consumer could get from a topic, queue by queue, read as a tool so that it changes nothing that is owed.
std::vector<SimMessage> read_topic(SimNode& node, const std::string& topic);
inline std::vector<std::string> bodies_in(SimNode& node, const std::string& topic) {
  return bodies_of(read_topic(node, topic));
}
void create_topic(SimNode& node, const std::string& topic, int queues);

}  // namespace escrow::testing
