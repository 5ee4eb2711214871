#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/stories.h"

namespace escrow::cli {
namespace {

const Collection& transactions() {
  static const Collection collection{"/transactions",
                                     "transaction",
                                     {{{"--state",
                                        "STATE",
                                        "Only in this state",
                                        {"open", "pending", "parked", "held", "committed", "rolledBack", "conflicted"}},
                                       "state"},
                                      {{"--topic", "TOPIC", "Only in this topic"}, "topic"},
                                      {{"--group", "GROUP", "Only from this producer group"}, "group"},
                                      key_filter()},
                                     {{"ID", "/id"},
                                      {"STATE", "/state"},
                                      {"STORED", "/storedAt", as_time},
                                      {"TOPIC", "/topic"},
                                      {"GROUP", "/group"},
                                      {"CHECKS", "/checks"},
                                      {"KEYS", "/content/keys", as_preview}}};
  return collection;
}

Status show_transaction(const Arguments& arguments) {
  return show_matches(transactions(), transactions().path, arguments, print_transaction_story);
}

// A filter passes over what is already settled, where a verdict could only be a repeat or a conflict.
Status act_on_open(Action action, const Arguments& arguments) {
  action.defaults = {{"state", "open"}, {"only", "id"}};
  return act(transactions(), action, arguments);
}

Status commit(const Arguments& arguments) {
  return act_on_open({"commit", "commit", "Committed", Action::Ask::kForFilters}, arguments);
}

Status roll_back(const Arguments& arguments) {
  return act_on_open({"rollback", "roll back", "Rolled back", Action::Ask::kAlways}, arguments);
}

Status recheck(const Arguments& arguments) { return act_on_open({"recheck", "recheck", "Rechecking"}, arguments); }

}  // namespace

Command txn_command() {
  const std::vector<Option> choice = transactions().action_options();
  return {.name = "txn",
          .help = "Find and settle transactions",
          .children = {list_command<transactions>("List transactions: open ones oldest first, others newest first"),
                       {"show", "Tell a transaction's story", {term_option()}, show_transaction},
                       {"commit", "Deliver the messages of undecided transactions", choice, commit},
                       {"rollback", "Discard the messages of undecided transactions", choice, roll_back},
                       {"recheck", "Start asking the producers afresh", choice, recheck}}};
}

}  // namespace escrow::cli
