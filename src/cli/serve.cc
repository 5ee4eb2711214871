#include "app/serve.h"

#include "app/describe_config.h"
#include "cli/commands.h"

namespace escrow::cli {
namespace {

std::vector<Option> settings_options() {
  return {{.name = "--config",
           .value = "FILE",
           .help = "A settings file in the format of RocketMQ's broker.conf",
           .letter = "-c"},
          {"--data-dir", "DIR", "Where messages are stored (./data)"},
          {.name = "--set", .value = "KEY=VALUE", .help = "Override one setting", .repeats = true}};
}

template <Status (*Use)(const app::Settings&)>
Status with_settings(const Arguments& arguments) {
  const auto settings =
      app::load_settings(arguments.text("--config"), arguments.all("--set"), arguments.text("--data-dir"));
  const Status used = settings ? Use(*settings) : settings.error();
  // One exit code for every failure: the others describe requests to a running broker.
  return used ? used : Error{Fault::kIo, used.error().message};
}

}  // namespace

Command serve_command() {
  return {"serve", "Run the name service and the broker", settings_options(), with_settings<app::serve>};
}

Command config_command() {
  return {"config", "Check settings, and print each with its default and meaning", settings_options(),
          with_settings<app::describe_config>};
}

}  // namespace escrow::cli
