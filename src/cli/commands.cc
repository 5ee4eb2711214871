#include "cli/commands.h"

#include "cli/api.h"
#include "cli/output.h"

namespace escrow::cli {
namespace {

// At every level, so that they may stand before or after the command's name.
void add_api_options(Command& command) {
  for (const Option& option : Api::options()) command.options.push_back(option);
  command.options.push_back(json_option());
  for (Command& child : command.children) add_api_options(child);
}

Status misplaced_bench(const Arguments&) { return fail(Fault::kInvalid, "`bench` must be the first argument"); }

Command build_tree() {
  Command root{
      .name = "escrow",
      .help = "Escrow: a broker for transactional messages that speaks RocketMQ's protocols",
      .children = {status_command(), doctor_command(), txn_command(), dlq_command(), message_command(), send_command(),
                   tail_command(), topic_command(), group_command(), clients_command(), cluster_command()}};
  add_api_options(root);
  root.children.insert(root.children.begin(), serve_command());
  root.children.insert(
      root.children.end(),
      {config_command(),
       store_command(),
       {"bench", "Measure any RocketMQ-compatible broker; see `escrow bench --help`", {}, misplaced_bench},
       completion_command()});
  return root;
}

}  // namespace

const Command& root_command() {
  static const Command root = build_tree();
  return root;
}

}  // namespace escrow::cli
