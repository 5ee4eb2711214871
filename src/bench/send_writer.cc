#include "bench/send_writer.h"

#include <fmt/format.h>

#include "base/properties.h"
#include "bench/plan.h"
#include "wire/batch.h"

namespace escrow::bench {
namespace {

void append_number(Buffer& out, std::string_view name, std::int64_t value) {
  const fmt::format_int text(value);
  properties::append(out, name, {text.data(), text.size()});
}

}  // namespace

SendWriter::SendWriter(const Context& context) : context_(context), group_(context.options.producer_group()) {
  for (std::uint32_t index = 0; index < context.options.topics; ++index)
    topics_.push_back(context.options.topic_name(index));
  properties::append(common_properties_, "WAIT", "true");
  properties::append(common_properties_, properties::kTag, "paid");
  if (!context.options.plain) {
    properties::append(common_properties_, properties::kTransactional, "true");
    properties::append(common_properties_, properties::kProducerGroup, group_);
  }
}

const std::string& SendWriter::topic_of(const Stamp& stamp) const {
  return topics_[destination_of(context_.options, stamp.sequence, stamp.lane).topic];
}

std::string_view SendWriter::properties_of(const Stamp& stamp) {
  const Options& options = context_.options;
  const MessageKey key(stamp.run, stamp.sequence);
  properties_.clear();
  properties::append(properties_, properties::kKeys, key.business());
  properties::append(properties_, properties::kUniqueKey, key.unique());
  properties_.append(common_properties_);
  if (options.sql92) append_number(properties_, kFilterProperty, static_cast<std::int64_t>(amount_of(stamp.sequence)));
  if (options.has_timers()) append_number(properties_, "TIMER_DELIVER_MS", millis_of(stamp.due));
  return properties_.view();
}

void SendWriter::append(Buffer& out, std::span<const Stamp> stamps, Time now) {
  const Stamp& first = stamps.front();
  const bool is_batch = stamps.size() > 1;
  const Destination destination = destination_of(context_.options, first.sequence, first.lane);
  const auto code = is_batch ? wire::RequestCode::kSendBatchMessage : wire::RequestCode::kSendMessageV2;
  wire::FrameWriter frame(out, wire::request_header(code, static_cast<std::int32_t>(first.lane)));
  frame.field("a", group_)
      .field("b", topics_[destination.topic])
      .field("c", kTemplateTopic)
      .field("d", "4")
      .field("e", destination.queue)
      .field("f", context_.options.plain ? wire::sys_flag::kTransactionNone : wire::sys_flag::kTransactionPrepared)
      .field("g", millis_of(now))
      .field("h", "0")
      .field("i", is_batch ? "WAIT\x01true\x02" : properties_of(first))
      .field("j", "0")
      .field("k", false)
      .field("m", is_batch)
      .field("n", context_.route.broker_name);
  if (is_batch) {
    for (const Stamp& stamp : stamps) {
      entry_body_.clear();
      context_.payloads.append(entry_body_, stamp);
      wire::append_batch_entry(frame.body(), {.body = entry_body_.view(), .properties = properties_of(stamp)});
    }
  } else {
    context_.payloads.append(frame.body(), first);
  }
  frame.finish();
}

}  // namespace escrow::bench
