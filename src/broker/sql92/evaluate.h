#pragma once

#include <string_view>

#include "broker/sql92/node.h"

namespace escrow::broker::sql92 {

// Whether the expression is TRUE, and so neither FALSE nor NULL, of a message. Allocates nothing.
//
// As in RocketMQ, a property is text that is read as a number or a boolean when it is compared with one, and a message
// does not match at all once a comparison meets text that is no number. Unlike there, any number compares with any
// other: RocketMQ drops a message with price 100.5 from `price > 100`, because it reads the text as a 32-bit integer.
bool matches(const Node& tree, std::string_view packed_properties);

}  // namespace escrow::broker::sql92
