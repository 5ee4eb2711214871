#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The JSON bodies of the rarer requests. These few calls keep the library's heavy header in one file.
namespace escrow::remoting::json {

// A parsed value. Whatever is missing or of another type reads as the fallback, as it does upstream.
class Value {
 public:
  static Result<Value> parse(std::string_view body);

  [[nodiscard]] Value operator[](const char* key) const;
  [[nodiscard]] std::vector<Value> elements() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::int64_t number(std::int64_t fallback) const;
  [[nodiscard]] bool flag(bool fallback) const;

 private:
  std::shared_ptr<const void> node_;  // Shares ownership of the whole document.
};

// A value to send, already as text. It has no white space, which Go's clients depend on.
class Text {
 public:
  Text(std::string_view text);
  Text(const std::string& text) : Text(std::string_view(text)) {}
  Text(const char* text) : Text(std::string_view(text)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Text(Number number) : json_(fmt::format("{}", number)) {}

  [[nodiscard]] const std::string& str() const { return json_; }

 private:
  friend Text array(const std::vector<Text>& elements);
  friend Text object(const std::vector<std::pair<Text, Text>>& members);
  Text() = default;

  std::string json_;
};

Text array(const std::vector<Text>& elements);
// A key may itself be an object. That is not JSON, but it is how RocketMQ writes a map by queue.
using Members = std::vector<std::pair<Text, Text>>;
Text object(const Members& members);

}  // namespace escrow::remoting::json
