#include "grpc/metadata.h"

#include "base/text.h"
#include "grpc/limits.h"
#include "grpc/methods.h"
#include "grpc_schema/framing.h"

namespace escrow::grpc {

bool Metadata::add(std::string_view name, std::string_view value) {
  using namespace std::string_view_literals;
  constexpr std::size_t kOverhead = 32;  // As HTTP/2 counts.
  size += name.size() + value.size() + kOverhead;
  if (size > limits::kHeadersSize) return false;
  const auto keep = [&](std::string& to) {
    if (value.size() > limits::kMetadataSize) return false;
    to = value;
    return true;
  };
  if (name == "x-mq-client-id"sv) return keep(client_id);
  if (name == "x-mq-language"sv) return keep(language);
  if (name == "x-mq-namespace"sv) return keep(name_space);
  if (name == "x-mq-date-time"sv) return keep(date_time);
  if (name == "authorization"sv) return keep(authorization);
  if (name == ":path"sv) method = find_method(value);
  if (name == "content-type"sv) is_grpc = value.starts_with(kContentType);
  if (name == "grpc-timeout"sv) timeout = parse_timeout(value);
  return true;
}

void Metadata::clear() {
  method = nullptr;
  is_grpc = false;
  timeout.reset();
  for (std::string* text : {&client_id, &language, &name_space, &date_time, &authorization}) text->clear();
  size = 0;
}

std::optional<Millis> parse_timeout(std::string_view text) {
  if (text.empty()) return {};
  // In 32 bits, even hours cannot overflow.
  const auto count = parse_integer<std::uint32_t>(text.substr(0, text.size() - 1));
  if (!count) return {};
  switch (text.back()) {
    case 'H':
      return std::chrono::hours(*count);
    case 'M':
      return std::chrono::minutes(*count);
    case 'S':
      return std::chrono::seconds(*count);
    case 'm':
      return Millis(*count);
    case 'u':
      return Millis(*count / 1000);
    case 'n':
      return Millis(*count / 1'000'000);
    default:
      return {};
  }
}

}  // namespace escrow::grpc
