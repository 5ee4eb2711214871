#include "remoting/json.h"

#include <nlohmann/json.hpp>

#include "base/buffer.h"

namespace escrow::remoting::json {
namespace {

using Node = nlohmann::json;

constexpr std::size_t kMaxBody = 4 * kMiB;  // A document takes many times its size in memory.
constexpr int kMaxNesting = 64;
constexpr int kMaxValues = 250'000;

// Counted before parsing, since 4 MiB of brackets would take hundreds as a tree.
Status check_shape(std::string_view body) {
  int depth = 0;
  int values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kMaxNesting) {
      return fail(Fault::kInvalid, "a JSON body may be nested at most {} deep", kMaxNesting);
    }
    if ((c == '[' || c == '{' || c == ',') && ++values > kMaxValues) {
      return fail(Fault::kInvalid, "a JSON body may have at most {} values", kMaxValues);
    }
  }
  return {};
}

const Node& node_of(const std::shared_ptr<const void>& node) {
  static const Node kMissing;
  return node ? *static_cast<const Node*>(node.get()) : kMissing;
}

}  // namespace

Result<Value> Value::parse(std::string_view body) {
  if (body.size() > kMaxBody) return fail(Fault::kInvalid, "a JSON body may have at most {} MiB", kMaxBody / kMiB);
  ESCROW_TRY(check_shape(body));
  try {
    Value value;
    value.node_ = std::make_shared<const Node>(Node::parse(body));
    return value;
  } catch (const Node::exception& error) {
    return fail(Fault::kInvalid, "the body is not JSON: {:.200}", error.what());
  }
}

Value Value::operator[](const char* key) const {
  Value member;
  const Node& node = node_of(node_);
  if (const auto found = node.find(key); found != node.end()) member.node_ = {node_, &*found};
  return member;
}

std::vector<Value> Value::elements() const {
  std::vector<Value> elements;
  if (const Node& node = node_of(node_); node.is_array()) {
    for (const Node& element : node) elements.emplace_back().node_ = {node_, &element};
  }
  return elements;
}

std::string Value::text() const { return node_of(node_).is_string() ? node_of(node_).get<std::string>() : ""; }

std::int64_t Value::number(std::int64_t fallback) const {
  return node_of(node_).is_number_integer() ? node_of(node_).get<std::int64_t>() : fallback;
}

bool Value::flag(bool fallback) const { return node_of(node_).is_boolean() ? node_of(node_).get<bool>() : fallback; }

Text::Text(std::string_view text) : json_(Node(text).dump(-1, ' ', false, Node::error_handler_t::replace)) {}

Text array(const std::vector<Text>& elements) {
  Text joined;
  for (const Text& element : elements) joined.json_.append(joined.json_.empty() ? "" : ",").append(element.json_);
  joined.json_ = '[' + joined.json_ + ']';
  return joined;
}

Text object(const Members& members) {
  Text joined;
  for (const auto& [key, value] : members) {
    joined.json_.append(joined.json_.empty() ? "" : ",").append(key.json_).append(":").append(value.json_);
  }
  joined.json_ = '{' + joined.json_ + '}';
  return joined;
}

}  // namespace escrow::remoting::json
