#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "cli/exit_code.h"

namespace escrow::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  const std::string names = option.letter.empty() ? option.name : option.letter + "," + option.name;
  if (option.value.empty()) {
    app.add_flag(names, option.help)->disable_flag_override();
    return;
  }
  std::string help = option.help;
  if (!option.choices.empty()) help += ": " + CLI::detail::join(option.choices, ", ");
  CLI::Option& added = *app.add_option(names, CLI::callback_t(), help);
  added.type_name(option.value)->required(option.required);
  if (option.repeats) added.take_all();
  if (option.repeats && option.positional()) added.expected(1, -1)->allow_extra_args();
  added.check([&option](const std::string& value) -> std::string {
    if (value.empty() && !option.may_be_empty) return "must not be empty";
    if (option.value == "N" && !parse_integer<std::uint64_t>(value)) return "must be a whole number";
    if (option.choices.empty() || std::ranges::count(option.choices, value) != 0) return "";
    return "must be one of " + CLI::detail::join(option.choices, ", ");
  });
}

void declare(CLI::App& app, const Command& command) {
  for (const Option& option : command.options) declare(app, option);
  for (const Command& child : command.children) declare(*app.add_subcommand(child.name, child.help), child);
  app.require_subcommand(0, 1);
}

}  // namespace

std::variant<Invocation, int> parse(const Command& root, int argc, char** argv) {
  CLI::App top(root.help, root.name);
  declare(top, root);
  top.set_version_flag("--version", "escrow " ESCROW_VERSION);
  try {
    top.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return top.exit(error) == 0 ? 0 : kExitUsage;
  }

  Invocation invocation{&root};
  for (const CLI::App* app = &top;;) {
    for (const Option& option : invocation.command->options) {
      const CLI::Option& given = *app->get_option(option.name);
      if (given.count() != 0) invocation.arguments.values[option.name] = given.results();
    }
    if (invocation.command->run != nullptr) return invocation;
    if (app->get_subcommands().empty()) {
      fmt::print(stderr, "{}", top.help());
      return kExitUsage;
    }
    app = app->get_subcommands().front();
    invocation.command = &*std::ranges::find(invocation.command->children, app->get_name(), &Command::name);
  }
}

}  // namespace escrow::cli
