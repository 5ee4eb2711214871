#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/sim_clients.h"

namespace escrow::testing {

using namespace std::chrono_literals;
using enum wire::RequestCode;
using enum wire::ResultCode;

// The bodies, with a space between them.
inline std::string text_of(const std::vector<SimMessage>& messages) {
  std::string text;
  for (const SimMessage& message : messages) text += (text.empty() ? "" : " ") + message.body;
  return text;
}

inline Fields with(Fields fields, const Fields& changes) {
  for (const auto& [name, value] : changes) fields[name] = value;
  return fields;
}

inline bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// A broker with one producer. Each scenario runs twice: the second time with next to no memory, so that reads go to the
// disk and complete later.
class Scenario : public ::testing::TestWithParam<bool> {
 protected:
  Scenario() {
    if (!GetParam()) return;
    node.tail_bytes = 16 * kKiB;
    node.cache_pages = 8;
    node.disk.set_cache_cold(true);
    restart();
  }

  // Cuts the power. It also puts changes to `node.config` into effect.
  void restart() {
    node.lose_power_and_restart();
    producer.reconnect();
  }

  std::string delivered(const std::string& topic = "orders") { return text_of(read_topic(node, topic)); }

  SimNode node;
  SimProducer producer{node};
};

}  // namespace escrow::testing

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define ESCROW_SCENARIOS(Suite)                        \
  using Suite = ::escrow::testing::Scenario;           \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Bool(), \
                           [](const auto& run) { return std::string(run.param ? "cold" : "warm"); })
// NOLINTEND(bugprone-macro-parentheses)
