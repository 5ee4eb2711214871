#pragma once

#include <string>
#include <string_view>

namespace escrow::grpc {

// Copies `text`, with U+FFFD for each byte that is no part of a UTF-8 character. One such byte in any string would make
// a client refuse the whole reply.
void assign_utf8(std::string& to, std::string_view text);

}  // namespace escrow::grpc
