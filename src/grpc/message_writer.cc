#include "grpc/message_writer.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "base/text.h"
#include "broker/names.h"
#include "grpc/system_properties.h"
#include "grpc/utf8.h"
#include "grpc_schema/times.h"
#include "protocol/added_properties.h"
#include "wire/hex.h"

namespace escrow::grpc {
namespace {

void add_user_property(pb::Message& out, std::string_view name, std::string_view value) {
  auto& property = *out.add_user_properties();
  assign_utf8(*property.mutable_key(), name);
  assign_utf8(*property.mutable_value(), value);
}

void set_keys(pb::SystemProperties& system, std::string_view keys) {
  system.clear_keys();
  store::for_each_business_key(keys, [&](std::string_view key) { assign_utf8(*system.add_keys(), key); });
}

void unpack_property(pb::Message& out, std::string_view name, std::string_view value) {
  pb::SystemProperties& system = *out.mutable_system_properties();
  if (name == properties::kUniqueKey) return assign_utf8(*system.mutable_message_id(), value);
  if (name == properties::kTag) return assign_utf8(*system.mutable_tag(), value);
  if (name == properties::kKeys) return set_keys(system, value);
  if (name == properties::kMessageGroup) return assign_utf8(*system.mutable_message_group(), value);
  if (name == kBornHost) return assign_utf8(*system.mutable_born_host(), value);
  if (name == kTraceContext) return assign_utf8(*system.mutable_trace_context(), value);
  if (name == properties::kTransactional) {
    if (equal_ignoring_case(value, "true")) system.set_message_type(pb::TRANSACTION);
  } else if (name == broker::Directives::kDeliverAt) {
    if (const auto at = parse_integer<std::int64_t>(value)) {
      set_time(*system.mutable_delivery_timestamp(), from_epoch_millis(*at));
    }
  } else if (!is_reserved(name)) {
    add_user_property(out, name, value);
  }
}

}  // namespace

void write_message(pb::Message& out, const broker::Message& message, const Client& client) {
  const broker::Content& content = message.content;
  out.mutable_topic()->mutable_name()->assign(message.topic);
  if (!client.name_space.empty()) out.mutable_topic()->set_resource_namespace(client.name_space);
  properties::for_each(content.properties, [&](auto name, auto value) { unpack_property(out, name, value); });
  protocol::add_own_properties(
      message.delivery, [&](std::string_view name, std::string_view value) { add_user_property(out, name, value); });

  pb::SystemProperties& system = *out.mutable_system_properties();
  if (!system.has_message_type()) {
    const pb::MessageType unordered = system.has_delivery_timestamp() ? pb::DELAY : pb::NORMAL;
    system.set_message_type(system.has_message_group() ? pb::FIFO : unordered);
  }
  if (!system.has_born_host()) system.set_born_host(Endpoint::from_address(content.born_address, 0).host());
  set_time(*system.mutable_born_timestamp(), content.born_at);
  set_time(*system.mutable_store_timestamp(), message.stored_at);
  system.set_store_host(client.store_host);
  system.set_queue_id(message.delivery.queue);
  system.set_queue_offset(message.offset);
  system.set_delivery_attempt(message.delivery.attempt + 1);
  if (broker::names::is_dead_topic(message.topic)) {
    assign_utf8(*system.mutable_dead_letter_queue()->mutable_topic(), broker::first_topic(content));
    system.mutable_dead_letter_queue()->set_message_id(system.message_id());
  }
  system.set_body_encoding(pb::IDENTITY);
  out.mutable_body()->assign(content.body);
}

// Clients spell CRC32 in three ways, and log a message without a digest. Of the other two, SHA-1 is the faster.
void seal(pb::Message& message) {
  thread_local const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> sha1(EVP_MD_fetch(nullptr, "SHA1", nullptr),
                                                                          EVP_MD_free);
  std::array<char, SHA_DIGEST_LENGTH> digest{};
  ESCROW_CHECK(EVP_Digest(message.body().data(), message.body().size(), reinterpret_cast<unsigned char*>(digest.data()),
                          nullptr, sha1.get(), nullptr) == 1);
  pb::Digest& out = *message.mutable_system_properties()->mutable_body_digest();
  out.set_type(pb::SHA1);
  out.mutable_checksum()->resize(2 * digest.size());
  wire::write_hex({digest.data(), digest.size()}, out.mutable_checksum()->data());
}

}  // namespace escrow::grpc
