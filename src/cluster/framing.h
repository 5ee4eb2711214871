#pragma once

#include <algorithm>
#include <string_view>

#include "base/buffer.h"

namespace escrow::cluster {

// A connection that is passed through carries the client's bytes as they are, after a first mark from the leader that
// accepts it. Remoting frames begin with their size, which is never zero, so marks can also stand between them:
//
//   leader: mark (send no more)   node: mark (that was all)   leader: mark (all are answered)
//
// After that the node can take the client to another leader without its noticing. HTTP/2 has GOAWAY for that.
constexpr std::string_view kPassMark("\0\0\0\0", 4);

// Follows the frames of one direction.
class Framing {
 public:
  // How many bytes at the front of `input` come before a mark or an unfinished size.
  std::size_t take(std::string_view input) {
    std::size_t taken = finish_frame(input);
    while (between_frames() && input.size() - taken >= kPassMark.size() &&
           !input.substr(taken).starts_with(kPassMark)) {
      left_ = kPassMark.size() + big_endian(load<std::uint32_t>(input.data() + taken));
      taken += finish_frame(input.substr(taken));
    }
    return taken;
  }

  // How many belong to the frame that has been begun.
  std::size_t finish_frame(std::string_view input) {
    const std::size_t taken = std::min(left_, input.size());
    left_ -= taken;
    return taken;
  }

  [[nodiscard]] bool between_frames() const { return left_ == 0; }

 private:
  std::size_t left_ = 0;
};

}  // namespace escrow::cluster
