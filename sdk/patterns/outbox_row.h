#pragma once

#include <escrow/message.h>

#include <optional>
#include <string>
#include <string_view>

// The column `message` of the outbox: netstrings (`5:hello,`) of the id, tag, order key, delay in milliseconds, body
// and number of keys, then of each key, then of each property's name and value.
namespace escrow::client::outbox_row {

std::string encode(const Message& message);
std::optional<Message> decode(std::string topic, std::string_view bytes);

}  // namespace escrow::client::outbox_row
