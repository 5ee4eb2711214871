#pragma once

#include <string_view>

#include "base/properties.h"
#include "broker/directives.h"

// The properties under which a message's system fields are stored. They are RocketMQ's, so Remoting clients find them.
namespace escrow::grpc {

constexpr std::string_view kBornHost = "__BORNHOST";
constexpr std::string_view kTraceContext = "TRACE_CONTEXT";

// Whether it is one of the names that gRPC clients neither set nor see as a user property.
bool is_reserved(std::string_view name);

}  // namespace escrow::grpc
