#include "grpc/message_reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "base/text.h"
#include "broker/limits.h"
#include "grpc/limits.h"
#include "grpc/system_properties.h"
#include "grpc_schema/times.h"

namespace escrow::grpc {
namespace {

using google::protobuf::io::CodedInputStream;
using WireFormat = google::protobuf::internal::WireFormatLite;

// Twice what can be stored, so that the broker's own limit is what a real message meets.
constexpr std::size_t kMaxHeadSize = 2 * broker::limits::kPropertiesSize;

CodedInputStream stream_over(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

// Calls `visit(before, value, after)` for each length-delimited field of that number. False if `bytes` are malformed.
template <class Visit>
bool for_each_field(std::string_view bytes, int number, Visit visit) {
  CodedInputStream in = stream_over(bytes);
  const auto position = [&] { return static_cast<std::size_t>(in.CurrentPosition()); };
  for (std::size_t begin = 0; begin < bytes.size(); begin = position()) {
    const std::uint32_t tag = in.ReadTag();
    if (tag != WireFormat::MakeTag(number, WireFormat::WIRETYPE_LENGTH_DELIMITED)) {
      if (!WireFormat::SkipField(&in, tag)) return false;
      continue;
    }
    int size = 0;
    if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) return false;
    visit(bytes.substr(0, begin), bytes.substr(position() - size, size), bytes.substr(position()));
  }
  return true;
}

bool has_separator(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c == '\x01' || c == '\x02'; });
}

// A field that is stored as a property: not blank, and without control characters.
Outcome check_text(std::string_view text, pb::Code code, std::string_view what) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  if (!trim(text).empty() && std::ranges::none_of(text, is_control)) return {};
  return {code, fmt::format("{} is blank or has a control character", what)};
}

Outcome pack_names(const pb::SystemProperties& system, std::string& packed) {
  ESCROW_TRY(check_text(system.message_id(), pb::ILLEGAL_MESSAGE_ID, "the message id"));
  properties::append(packed, properties::kUniqueKey, system.message_id());
  if (!system.tag().empty()) {
    ESCROW_TRY(check_text(system.tag(), pb::ILLEGAL_MESSAGE_TAG, "the tag"));
    if (system.tag().find('|') != std::string::npos) return {pb::ILLEGAL_MESSAGE_TAG, "a tag cannot contain '|'"};
    properties::append(packed, properties::kTag, system.tag());
  }
  if (!system.keys().empty()) {
    packed.append(properties::kKeys).push_back('\x01');
    for (const std::string& key : system.keys()) {
      ESCROW_TRY(check_text(key, pb::ILLEGAL_MESSAGE_KEY, "a key"));
      packed.append(key).push_back(' ');
    }
    packed.back() = '\x02';
  }
  if (!system.message_group().empty()) {
    ESCROW_TRY(check_text(system.message_group(), pb::ILLEGAL_MESSAGE_GROUP, "the message group"));
    properties::append(packed, properties::kMessageGroup, system.message_group());
  }
  for (const auto& [name, value] : {std::pair<std::string_view, std::string_view>{kBornHost, system.born_host()},
                                    {kTraceContext, system.trace_context()}}) {
    if (!value.empty() && !has_separator(value)) properties::append(packed, name, value);
  }
  return {};
}

void pack_directives(const pb::Message& head, std::string& packed) {
  const pb::SystemProperties& system = head.system_properties();
  if (system.has_delivery_timestamp()) {
    properties::append(packed, broker::Directives::kDeliverAt,
                       std::to_string(millis_of(system.delivery_timestamp()).count()));
  }
  if (system.message_type() != pb::TRANSACTION) return;
  properties::append(packed, properties::kTransactional, "true");
  properties::append(packed, properties::kProducerGroup, head.topic().name());
  if (system.has_orphaned_transaction_recovery_duration()) {
    const auto wait =
        std::chrono::ceil<std::chrono::seconds>(millis_of(system.orphaned_transaction_recovery_duration()));
    properties::append(packed, broker::Directives::kCheckImmunity, std::to_string(wait.count()));
  }
}

}  // namespace

bool parse(std::string_view bytes, SendRequest& request) {
  request.Clear();
  bool sound = true;
  const auto add = [&](std::string_view /*before*/, std::string_view message, std::string_view /*after*/) {
    if (!sound || request.parts.size() > limits::kEntriesPerCall) return;
    SendRequest::Part& part = request.parts.emplace_back(SendRequest::Part{.before = message});
    sound = for_each_field(message, pb::Message::kBodyFieldNumber,
                           [&](auto before, auto body, auto after) { part = {before, body, after}; });
  };
  return for_each_field(bytes, pb::SendMessageRequest::kMessagesFieldNumber, add) && sound;
}

Outcome read_message(const SendRequest::Part& part, pb::Message& head, std::string& packed) {
  head.Clear();
  packed.clear();
  if (const std::size_t size = part.before.size() + part.after.size(); size > kMaxHeadSize) {
    return {pb::MESSAGE_PROPERTIES_TOO_LARGE,
            fmt::format("the properties take {} bytes, and the limit is {}", size, broker::limits::kPropertiesSize)};
  }
  for (const std::string_view fields : {part.before, part.after}) {
    if (fields.empty()) continue;
    CodedInputStream in = stream_over(fields);
    if (!head.MergePartialFromCodedStream(&in)) return {pb::BAD_REQUEST, "the message is malformed protobuf"};
  }

  const pb::SystemProperties& system = head.system_properties();
  ESCROW_TRY(check_topic(head.topic().name()));
  if (part.body.empty()) return {pb::MESSAGE_BODY_EMPTY, "the message has no body"};
  if (system.body_encoding() == pb::GZIP) return {pb::UNSUPPORTED, "over gRPC, a body must be sent uncompressed"};
  if (system.message_type() == pb::LITE || system.message_type() == pb::PRIORITY) {
    return {pb::UNSUPPORTED, "lite topics and priorities are not supported"};
  }
  for (const auto& property : head.user_properties()) {
    const std::string& name = property.key();
    if (is_reserved(name)) {
      return {pb::ILLEGAL_MESSAGE_PROPERTY_KEY, fmt::format("the property name {} is reserved for the system", name)};
    }
    if (name.empty() || has_separator(name) || has_separator(property.value())) {
      return {pb::ILLEGAL_MESSAGE_PROPERTY_KEY,
              fmt::format("the property '{}' has no name, or has the byte 0x01 or 0x02", excerpt(name))};
    }
    properties::append(packed, name, property.value());
  }
  ESCROW_TRY(pack_names(system, packed));
  pack_directives(head, packed);
  return {};
}

}  // namespace escrow::grpc
