#include <clocale>

#include "bench/command.h"
#include "cli/commands.h"
#include "cli/exit_code.h"
#include "cli/parser.h"
#include "cli/terminal.h"

namespace {

using namespace escrow;

int complain(std::string_view message, int code) {
  std::fflush(stdout);
  std::fprintf(stderr, "escrow: %s\n", cli::printable(message).c_str());
  return code;
}

int run(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "bench") return bench::run(argc - 1, argv + 1);

  const auto parsed = cli::parse(cli::root_command(), argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const auto& [command, arguments] = std::get<cli::Invocation>(parsed);
  const Status status = command->run(arguments);
  if (!status) return complain(status.error().message, cli::exit_code(status.error().fault));
  return std::fflush(stdout) == 0 ? 0 : complain("cannot write the output", cli::kExitFailed);
}

}  // namespace

int main(int argc, char** argv) {
  // Messages are UTF-8 whatever the user's locale is, and their width on the screen comes from this one.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    return complain(error.what(), cli::kExitFailed);
  }
}
