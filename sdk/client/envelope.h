#pragma once

#include <escrow/error.h>
#include <escrow/message.h>

#include <optional>
#include <string>
#include <string_view>

#include "wire/message_record.h"

// Between a Message and its form on the wire, where everything but topic and body is a property.
namespace escrow::client {

// `kind` is "topic" or "group". Throws Exception for a name that no broker takes.
void require_name(std::string_view kind, std::string_view name);

// `half_group` is the producer group if the message is to be a half, and otherwise empty.
std::optional<Error> pack_properties(const Message& message, std::string_view half_group, std::string& packed);

// Overwrites `message`, and keeps its memory. It fails if the body does not decompress.
std::optional<Error> unpack(const wire::MessageRecord& record, Message& message);

}  // namespace escrow::client
