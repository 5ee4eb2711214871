#pragma once

#include "grpc/clients.h"

namespace escrow::grpc {

// Fills in a cleared `out` as `client` should see the message, except for its handle and digest. The body is the stored
// one, so it may be compressed.
void write_message(pb::Message& out, const broker::Message& message, const Client& client);

// Adds the digest of the body. Any thread may.
void seal(pb::Message& message);

}  // namespace escrow::grpc
