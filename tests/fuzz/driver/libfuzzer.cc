// Runs under libFuzzer the target that FUZZ_TARGET names. Without one, it writes each target's seeds and dictionary
// into a folder of that name, below the current one.

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/logging.h"
#include "fuzz/target.h"

namespace escrow::fuzz {
namespace {

const Target* chosen = nullptr;

void write_starting_files(const Target& target) {
  const std::filesystem::path folder(target.name);
  create_directories(folder / "corpus");
  int count = 0;
  for (const std::string& seed : target.seeds()) {
    std::ofstream(folder / "corpus" / fmt::format("seed-{}", ++count), std::ios::binary) << seed;
  }
  std::ofstream dictionary(folder / "dictionary");
  for (const std::string& word : target.words) {
    dictionary << '"';
    for (const char byte : word) dictionary << fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    dictionary << "\"\n";
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's hooks.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  say::redirect([](say::Level, std::string_view) {});
  // libFuzzer limits only the wall time. This lets `ulimit -t` end a run in good order.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  const char* name = std::getenv("FUZZ_TARGET");
  for (const Target& target : targets()) {
    if (name == nullptr) {
      write_starting_files(target);
    } else if (target.name == name) {
      chosen = &target;
    }
  }
  if (name == nullptr) std::exit(0);
  ESCROW_CHECK(chosen != nullptr);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace escrow::fuzz
