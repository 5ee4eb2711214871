#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "cli/commands.h"

// Each script first reduces the words typed so far to a path such as `escrow txn list`, then offers what may follow.
namespace escrow::cli {
namespace {

using CommandPaths = std::map<std::string, const Command*>;

void collect_paths(const Command& command, const std::string& path, CommandPaths& paths) {
  paths[path] = &command;
  for (const Command& child : command.children) collect_paths(child, path + ' ' + child.name, paths);
}

std::string quoted_paths(const CommandPaths& paths, std::string_view separator) {
  return absl::StrJoin(paths, std::string(separator),
                       [](std::string* out, const auto& entry) { *out += "'" + entry.first + "'"; });
}

bool takes_path(const Option& option) { return option.value == "FILE" || option.value == "DIR"; }

// The arms of a `case` on "path:previous word" that bash and zsh share. They set `offer`, or `files`.
std::string case_arms(const CommandPaths& paths) {
  std::string arms;
  for (const auto& [path, command] : paths) {
    std::vector<std::string> words;
    words.reserve(command->children.size() + command->options.size());
    bool files = false;
    for (const Command& child : command->children) words.push_back(child.name);
    for (const Option& option : command->options) {
      if (option.positional()) {
        words.insert(words.end(), option.choices.begin(), option.choices.end());
        files = files || takes_path(option);
        continue;
      }
      words.push_back(option.name);
      if (option.value.empty()) continue;
      arms += fmt::format("    '{}:{}'{}) {} ;;\n", path, option.name,
                          option.letter.empty() ? "" : fmt::format("|'{}:{}'", path, option.letter),
                          takes_path(option) ? "files=1" : "offer='" + absl::StrJoin(option.choices, " ") + "'");
    }
    arms +=
        fmt::format("    '{}:'*) offer='{} --help'{} ;;\n", path, absl::StrJoin(words, " "), files ? " files=1" : "");
  }
  return arms;
}

constexpr std::string_view kBashScript = R"sh(_escrow() {{
  local at=escrow word offer='' files='' current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$at $word" in {}) at="$at $word" ;; esac
  done
  case "$at:${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  mapfile -t COMPREPLY < <(compgen ${{files:+-f}} -W "$offer" -- "$current")
}}
complete -o filenames -F _escrow escrow
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef escrow
_escrow() {{
  local at=escrow word offer='' files=''
  for word in "${{(@)words[2,CURRENT-1]}}"; do
    case "$at $word" in {}) at="$at $word" ;; esac
  done
  case "$at:${{words[CURRENT-1]}}" in
{}  esac
  if [[ -n $files ]]; then _files; fi
  compadd -- ${{=offer}}
}}
if [[ $funcstack[1] == _escrow ]]; then _escrow; else compdef _escrow escrow; fi
)sh";

constexpr std::string_view kFishPreamble = R"sh(function __escrow_at
    set -l at escrow
    for word in (commandline -opc)[2..]
        contains -- "$at $word" {}; and set at "$at $word"
    end
    test "$at" = "$argv"
end
complete -c escrow -f
)sh";

std::string fish_words(const Option& option) {
  std::string values = takes_path(option) ? "-F" : "-f -a '" + absl::StrJoin(option.choices, " ") + "'";
  if (option.positional()) return values;
  return fmt::format("-l {}{}{}", option.name.substr(2), option.letter.empty() ? "" : " -s " + option.letter.substr(1),
                     option.value.empty() ? "" : " -r " + values);
}

void print_fish_script(const CommandPaths& paths) {
  fmt::print(kFishPreamble, quoted_paths(paths, " "));
  const auto offer = [](const std::string& path, const std::string& words, const std::string& help) {
    fmt::print("complete -c escrow -n '__escrow_at {}' {} -d '{}'\n", path, words,
               absl::StrReplaceAll(help, {{"'", "\\'"}}));
  };
  for (const auto& [path, command] : paths) {
    for (const Command& child : command->children) offer(path, "-a " + child.name, child.help);
    for (const Option& option : command->options) offer(path, fish_words(option), option.help);
  }
}

Status print_completion(const Arguments& arguments) {
  CommandPaths paths;
  collect_paths(root_command(), root_command().name, paths);
  const std::string& shell = arguments.required("shell");
  if (shell == "bash") fmt::print(kBashScript, quoted_paths(paths, "|"), case_arms(paths));
  if (shell == "zsh") fmt::print(kZshScript, quoted_paths(paths, "|"), case_arms(paths));
  if (shell == "fish") print_fish_script(paths);
  return {};
}

}  // namespace

Command completion_command() {
  return {
      "completion",
      "Print a script that makes a shell complete these commands",
      {{.name = "shell", .value = "SHELL", .help = "The shell", .choices = {"bash", "zsh", "fish"}, .required = true}},
      print_completion};
}

}  // namespace escrow::cli
