#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "grpc/outcome.h"

namespace escrow::grpc {

// A SendMessageRequest, cut up but not parsed. That leaves the bodies where they arrived, and keeps what protobuf
// allocates for the rest small.
struct SendRequest {
  struct Part {
    std::string_view before;  // The message's fields on either side of its body.
    std::string_view body;
    std::string_view after;
  };

  void Clear() { parts.clear(); }  // NOLINT(readability-identifier-naming): as in protobuf's messages.

  std::vector<Part> parts;  // It stops at one more than the limit.
};

// False if `bytes` are malformed.
bool parse(std::string_view bytes, SendRequest& request);

// Parses all but the body into `head`, checks it, and packs its fields as they are stored into `packed`.
Outcome read_message(const SendRequest::Part& part, pb::Message& head, std::string& packed);

}  // namespace escrow::grpc
