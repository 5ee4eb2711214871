#include <CLI/CLI.hpp>

#include "app/serve.h"
#include "bench/command.h"

namespace {

int run(int argc, char** argv) {
  using namespace escrow;
  if (argc > 1 && std::string_view(argv[1]) == "bench") return bench::run(argc - 1, argv + 1);

  CLI::App command("Escrow: a broker for transactional messages that speaks RocketMQ's protocols", "escrow");
  command.set_version_flag("--version", "escrow " ESCROW_VERSION);
  command.require_subcommand(1);

  std::optional<std::string> file;
  std::optional<std::string> data_dir;
  std::vector<std::string> overrides;
  CLI::App& serve = *command.add_subcommand("serve", "Run the name service and the broker");
  serve.add_option("-c,--config", file, "A settings file in the format of RocketMQ's broker.conf")->type_name("FILE");
  serve.add_option("--data-dir", data_dir, "Where messages are stored (./data)")->type_name("DIR");
  serve.add_option("--set", overrides, "Override one setting")->type_name("KEY=VALUE");
  command.add_subcommand("bench", "Measure any RocketMQ-compatible broker; see `escrow bench --help`");
  CLI11_PARSE(command, argc, argv);

  const auto settings = app::load_settings(file, overrides, data_dir);
  const Status served = settings ? app::serve(*settings) : settings.error();
  if (served) return 0;
  fmt::print(stderr, "escrow: {}\n", served.error().message);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "escrow: %s\n", error.what());
    return 1;
  }
}
