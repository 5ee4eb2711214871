#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace escrow::client {

struct Message {
  std::string topic;
  std::string body;
  std::string tag;                // What a tag filter selects by.
  std::vector<std::string> keys;  // What an operator finds the message by. They hold no spaces.
  std::map<std::string, std::string, std::less<>> properties;  // What an SQL92 filter selects by.
  // Messages with one key share a queue. In transactions, Escrow also publishes them in the order of their halves.
  std::string order_key;
  // Delivered this long after the send, or after the commit of a transaction.
  std::chrono::milliseconds delay{0};
  // The unique id (RocketMQ's UNIQ_KEY), which stays the same over redeliveries. A send makes one if it is empty.
  std::string id;
};

// A message as a consumer gets it. `topic` is the one that it was sent to, also on a retry.
struct Received : Message {
  int attempt = 1;  // Rises each time that a handler has asked for a retry.
  std::string broker;
  int queue = 0;
  std::int64_t offset = 0;
  std::chrono::system_clock::time_point sent_at;
  std::chrono::system_clock::time_point stored_at;
};

// 32 hexadecimal digits that no other call, here or in another process, returns.
std::string make_message_id();

}  // namespace escrow::client
