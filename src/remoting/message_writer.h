#pragma once

#include "remoting/service.h"
#include "wire/message_record.h"

namespace escrow::remoting {

// Writes messages as clients expect them, with the properties that RocketMQ's broker would have added.
class MessageWriter {
 public:
  MessageWriter(Service& service, const Endpoint& store_host);

  void append(Buffer& out, const broker::Message& message);
  // For a check. The client finds the producer by `group`.
  void append_half(Buffer& out, const broker::Message& half, std::string_view group);

 private:
  void add(std::string_view name, std::string_view value) { properties::append(added_, name, value); }
  void add(std::string_view name, unsigned value);
  void add_destination(const broker::Message& message);
  wire::MessageRecord record_of(const broker::Message& message) const;

  const Endpoint& store_host_;
  Buffer& added_;
  std::size_t common_size_;
};

}  // namespace escrow::remoting
