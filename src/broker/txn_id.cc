#include "broker/txn_id.h"

#include "base/text.h"

namespace escrow::broker {

TxnIdText::TxnIdText(const store::Store& store, TxnId id) {
  write_hex(std::span(digits_).first(8), store.identity());
  write_hex(std::span(digits_).subspan(8), id.value);
}

TxnId TxnIdText::parse(const store::Store& store, std::string_view text) {
  if (text.size() != 24 || parse_integer<std::uint32_t>(text.substr(0, 8), 16) != store.identity()) return {};
  return TxnId(parse_integer<std::uint64_t>(text.substr(8), 16).value_or(0));
}

}  // namespace escrow::broker
