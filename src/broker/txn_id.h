#pragma once

#include <array>
#include <string_view>

#include "store/store.h"

namespace escrow::broker {

// The transaction id that clients and operators see: unique across data folders too.
class TxnIdText {
 public:
  TxnIdText(const store::Store& store, TxnId id);
  // The zero id if `text` is none of this store's.
  static TxnId parse(const store::Store& store, std::string_view text);
  [[nodiscard]] std::string_view view() const { return {digits_.data(), digits_.size()}; }

 private:
  std::array<char, 24> digits_{};
};

}  // namespace escrow::broker
