#pragma once

#include <string>
#include <string_view>

#include "wire/frame.h"

// RocketMQ's signature of a request: Base64 of HMAC-SHA1 over the fields' values, in the order of their names, and the
// body. It covers fields that the broker does not know too.
namespace escrow::wire {

constexpr std::string_view kAccessKeyField = "AccessKey";
constexpr std::string_view kSignatureField = "Signature";

// Leaves out the signature itself, and the field named `except`.
std::string sign(const Fields& fields, std::string_view body, std::string_view secret_key,
                 std::string_view except = kSignatureField);

bool is_signed_with(const Frame& frame, std::string_view secret_key);

}  // namespace escrow::wire
