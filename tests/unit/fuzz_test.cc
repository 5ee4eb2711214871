#include <gtest/gtest.h>

#include <random>

#include "base/logging.h"
#include "fuzz/target.h"

namespace escrow::fuzz {
namespace {

void mutate(std::string& input, const Target& target, std::mt19937& random) {
  const std::size_t at = random() % (input.size() + 1);
  const std::size_t count = random() % 8;
  switch (random() % 4) {
    case 0:
      input.erase(at, count);
      break;
    case 1:
      input.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 2:
      input.insert(at, input.substr(random() % (input.size() + 1), 4 * count));
      break;
    default:
      input.insert(at, target.words.at(random() % target.words.size()));
  }
}

// Each target states round trips or other properties, and aborts if one fails. tests/drills/fuzz searches in earnest.
TEST(FuzzTargets, HoldForTheirSeedsAndForMutationsOfThem) {
  constexpr std::size_t kInputs = 500;
  ASSERT_GE(targets().size(), 8U);
  say::redirect([](say::Level, std::string_view) {});
  for (const Target& target : targets()) {
    const std::vector<std::string> seeds = target.seeds();
    ASSERT_FALSE(seeds.empty() || target.words.empty()) << target.name;
    std::mt19937 random(seeds.size());
    for (std::size_t i = 0; i < kInputs; ++i) {
      std::string input = seeds[i % seeds.size()];
      for (std::size_t changes = i < seeds.size() ? 0 : 1 + i % 3; changes > 0; --changes)
        mutate(input, target, random);
      const std::vector<char> exact(input.begin(), input.end());  // So that reading past the end is caught.
      target.run({exact.data(), exact.size()});
    }
  }
  say::redirect(nullptr);
}

}  // namespace
}  // namespace escrow::fuzz
