#include "grpc/utf8.h"

#include <google/protobuf/stubs/common.h>

namespace escrow::grpc {

void assign_utf8(std::string& to, std::string_view text) {
  to.clear();
  while (true) {
    const auto valid =
        static_cast<std::size_t>(google::protobuf::internal::UTF8SpnStructurallyValid({text.data(), text.size()}));
    to.append(text.substr(0, valid));
    if (valid == text.size()) return;
    to.append("\xEF\xBF\xBD");
    text.remove_prefix(valid + 1);
  }
}

}  // namespace escrow::grpc
