#pragma once

#include <string_view>

#include "base/result.h"
#include "broker/sql92/node.h"

namespace escrow::broker::sql92 {

// Fails with kBadFilter and the position of the fault, in characters from 1.
//
// The language is RocketMQ's, except that NOT binds as it does in SQL: `NOT a = 'x'` is `NOT (a = 'x')`, where RocketMQ
// reads `(NOT a) = 'x'` and never matches.
Result<Node> parse(std::string_view expression);

}  // namespace escrow::broker::sql92
