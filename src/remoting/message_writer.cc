#include "remoting/message_writer.h"

#include <charconv>

#include "broker/names.h"
#include "protocol/added_properties.h"

namespace escrow::remoting {

using broker::Cause;

MessageWriter::MessageWriter(Service& service, const Endpoint& store_host)
    : store_host_(store_host), added_(service.scratch.text) {
  added_.clear();
  add("CLUSTER", service.broker().context.config.cluster_name);  // A responder names the reply topic by it.
  add("MSG_REGION", "DefaultRegion");                            // Clients trace no message without one.
  common_size_ = added_.size();
}

void MessageWriter::add(std::string_view name, unsigned value) {
  std::array<char, 10> digits{};
  add(name, std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr));
}

void MessageWriter::add_destination(const broker::Message& message) {
  add("REAL_TOPIC", message.content.topic);
  add("REAL_QID", message.delivery.queue);
  if (message.delivery.checks != 0) add("TRANSACTION_CHECK_TIMES", message.delivery.checks);
}

wire::MessageRecord MessageWriter::record_of(const broker::Message& message) const {
  const broker::Content& content = message.content;
  return {.topic = message.topic,
          .queue_id = message.delivery.queue,
          .queue_offset = message.offset,
          .commit_log_offset = static_cast<std::int64_t>(message.id.value),
          .flag = static_cast<std::int32_t>(content.flag),
          .sys_flag = static_cast<std::int32_t>(content.sys_flag),
          .born_at = content.born_at,
          .born_host = Endpoint::from_address(content.born_address, content.born_port),
          .stored_at = message.stored_at,
          .store_host = store_host_,
          .reconsume_count = message.delivery.attempt,
          .body = content.body,
          .properties = content.properties};
}

void MessageWriter::append(Buffer& out, const broker::Message& message) {
  const broker::Delivery& delivery = message.delivery;
  wire::MessageRecord record = record_of(message);
  added_.truncate(common_size_);
  if (delivery.cause == Cause::kCommitted || delivery.cause == Cause::kParked) {
    add_destination(message);
    record.prepared_offset = static_cast<std::int64_t>(delivery.origin.value);
    if (delivery.cause == Cause::kCommitted) record.sys_flag |= wire::sys_flag::kTransactionCommit;
  } else if (delivery.cause != Cause::kSent) {
    // A client that sent the message to its retry topic itself has set these two.
    const std::string_view first_topic = broker::first_topic(message.content);
    if (!broker::names::is_retry_topic(message.content.topic)) {
      add(properties::kFirstTopic, first_topic);
      add(properties::kFirstId,
          wire::OffsetIdText(store_host_, static_cast<std::int64_t>(delivery.origin.value)).view());
    }
    protocol::add_own_properties(delivery, [this](std::string_view name, std::string_view value) { add(name, value); });
    // Java 4 would drop a record with a longer name. Clients put the first topic back anyway.
    if (record.topic.size() > broker::names::kMaxTopic && !first_topic.empty()) {
      record.topic = first_topic.substr(0, broker::names::kMaxTopic);
    }
  }
  record.added_properties = added_.view();
  wire::append_record(out, record);
}

void MessageWriter::append_half(Buffer& out, const broker::Message& half, std::string_view group) {
  wire::MessageRecord record = record_of(half);
  added_.truncate(common_size_);
  add_destination(half);
  if (properties::find(half.content.properties, properties::kProducerGroup).empty()) {
    add(properties::kProducerGroup, group);
  }
  record.added_properties = added_.view();
  wire::append_record(out, record);
}

}  // namespace escrow::remoting
