#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <span>
#include <string>

#include "base/text.h"
#include "simulator/run.h"

namespace escrow::simulator {
namespace {

constexpr std::string_view kUsage =
    R"(Usage: escrow_simulator [--cluster] [--seed FIRST] [--count N] [--trace] [--cover] [--plant FAULT]
       escrow_simulator --plants

Runs N seeds from FIRST on, and stops at the first that breaks a promise.

  --cluster  runs three or four nodes in place of one
  --trace    prints all that happens
  --cover    prints how often each situation was reached, and fails if one never was
  --plant    plants a fault, so that the run should fail
  --plants   lists those faults, each with the options that it needs
)";

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t count = 1;
  bool cluster = false;
  bool trace = false;
  bool cover = false;
  Plant plant = Plant::kNone;
};

std::optional<Options> parse(std::span<char*> words) {
  Options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view name = words[i];
    if (name == "--trace" || name == "--cover" || name == "--cluster") {
      (name == "--trace" ? options.trace : name == "--cover" ? options.cover : options.cluster) = true;
      continue;
    }
    const std::string_view value = ++i < words.size() ? words[i] : "";
    const auto number = parse_integer<std::uint64_t>(value);
    const auto* const plant = std::ranges::find(kPlantNames, value);
    if ((name == "--seed" || name == "--count") && number) {
      (name == "--seed" ? options.seed : options.count) = *number;
    } else if (name == "--plant" && plant != kPlantNames.end()) {
      options.plant = static_cast<Plant>(plant - kPlantNames.begin());
    } else {
      return {};
    }
  }
  return options;
}

std::string how_to_replay;  // Made ahead, because a signal handler can only write it out.

void name_the_seed(int signal) {
  static_cast<void>(write(STDERR_FILENO, how_to_replay.data(), how_to_replay.size()) < 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool print_coverage(std::span<const std::uint64_t> coverage) {
  for (std::size_t i = 0; i < coverage.size(); ++i) {
    fmt::print("{:10} {}{}\n", coverage[i], kSituations[i], coverage[i] == 0 ? ": NEVER REACHED" : "");
  }
  return std::ranges::find(coverage, 0U) == coverage.end();
}

int simulate(std::string_view program, const Options& options) {
  for (const int signal : {SIGABRT, SIGSEGV, SIGTERM}) std::signal(signal, name_the_seed);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  const std::string_view plant = kPlantNames[static_cast<std::size_t>(options.plant)];
  Coverage coverage{};
  std::uint64_t digest = 0;
  for (std::uint64_t seed = options.seed; seed < options.seed + options.count; ++seed) {
    how_to_replay =
        fmt::format("Replay it with: {}{} --seed {} --trace{}\n", program, options.cluster ? " --cluster" : "", seed,
                    options.plant == Plant::kNone ? "" : fmt::format(" --plant {}", plant));
    try {
      digest = digest * 31 + run(seed, options.cluster, options.plant, options.trace, coverage);
    } catch (const std::exception& broken) {
      fmt::print("Seed {} FAILED: {}\n{}", seed, broken.what(), how_to_replay);
      return 1;
    }
  }
  fmt::print("{} seeds from {} passed, with digest {:016x}\n", options.count, options.seed, digest);
  const std::size_t reachable = options.cluster ? coverage.size() : kSituationsOfOneNode;
  return !options.cover || print_coverage({coverage.data(), reachable}) ? 0 : 3;
}

}  // namespace
}  // namespace escrow::simulator

int main(int count, char** words) {
  using namespace escrow::simulator;
  if (count == 2 && std::string_view(words[1]) == "--plants") {
    for (std::size_t i = 1; i < kPlantNames.size(); ++i) {
      fmt::print("{}{}\n", kPlantNames[i], needs_cluster(static_cast<Plant>(i)) ? " --cluster" : "");
    }
    return 0;
  }
  if (const auto options = parse({words + 1, words + count})) return simulate(words[0], *options);
  fmt::print(stderr, "{}", kUsage);
  return 2;
}
