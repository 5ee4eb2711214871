#include <absl/strings/escaping.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <thread>

#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/stories.h"

namespace escrow::cli {
namespace {

constexpr std::chrono::milliseconds kTailPause{200};

const Collection& messages() {
  static const Collection collection{"/messages",
                                     "message",
                                     {{{"--topic", "TOPIC", "Only in this topic"}, "topic"},
                                      {{"--queue", "N", "Only in this queue"}, "queue"},
                                      key_filter()},
                                     {{"ID", "/id"},
                                      {"STORED", "/storedAt", as_time},
                                      {"TOPIC", "/topic"},
                                      {"QUEUE", "/queue"},
                                      {"OFFSET", "/offset"},
                                      {"TAG", "/content/tag", as_preview},
                                      {"KEYS", "/content/keys", as_preview},
                                      {"BODY", "/content", as_body_preview}}};
  return collection;
}

Status list_messages(const Arguments& arguments) {
  if (!arguments.has("--topic") && !arguments.has("--key")) return fail(Fault::kInvalid, "give --topic, --key or both");
  return list(messages(), arguments);
}

Status show_message(const Arguments& arguments) {
  return show_matches(messages(), messages().path, arguments, print_message_story);
}

std::string body_to_send(const Arguments& arguments) {
  if (const auto body = arguments.text("body")) return *body;
  if (isatty(STDIN_FILENO) != 0) print_note("Type the body, and end it with Ctrl-D.");
  std::ostringstream input;
  input << std::cin.rdbuf();
  return input.str();
}

Status send_message(const Arguments& arguments) {
  Json message = {{"topic", arguments.required("topic")}};
  for (const std::string& key : arguments.all("--key")) message["keys"].push_back(key);
  for (const std::string& property : arguments.all("--property")) {
    const std::size_t split = property.find('=');
    if (split == std::string::npos) return fail(Fault::kInvalid, "--property must be NAME=VALUE, not '{}'", property);
    message["properties"][property.substr(0, split)] = property.substr(split + 1);
  }
  if (const auto tag = arguments.text("--tag")) message["tag"] = *tag;
  if (const auto queue = arguments.number("--queue")) message["queue"] = *queue;
  if (const auto delay = arguments.number("--delay-ms")) message["delayMs"] = *delay;
  message["bodyBase64"] = absl::Base64Escape(body_to_send(arguments));
  return print_answer(arguments, Api(arguments).call("POST", messages().path, message), [](const Json& receipt) {
    print_line(fmt::format("Stored message {} for queue {} of {}.", as_text(receipt.at("id")),
                           as_text(receipt.at("queue")), as_text(receipt.at("topic"))));
  });
}

void print_arrival(const Json& message) {
  const Json& content = message.at("content");
  print_line(fmt::format("{}  {}  {}  {}  {}", as_precise_time(message.at("storedAt")), as_text(message.at("id")),
                         as_preview(content.at("tag")), as_preview(content.at("keys")), as_body(content)));
}

Status tail_topic(const Arguments& arguments) {
  Api api(arguments);
  const std::string& topic = arguments.required("topic");
  std::string after = "0";
  if (!arguments.has("--from-start")) {
    const auto newest = api.get(messages().path, {{"topic", topic}, {"limit", "1"}});
    ESCROW_TRY(newest);
    if (!newest->at("items").empty()) after = as_text(newest->at("items").front().at("id"));
    print_note(fmt::format("Waiting for new messages in {}.", topic));
  }
  std::uint64_t left = arguments.number("--count").value_or(UINT64_MAX);
  const auto ask = [&] {
    const std::string limit = std::to_string(std::min(left, kLargestPage));
    return api.get_ahead(messages().path, {{"topic", topic}, {"after", after}, {"limit", limit}});
  };
  for (std::future<Result<Json>> coming; left > 0;) {
    if (!coming.valid()) coming = ask();
    const Result<Json> page = coming.get();
    ESCROW_TRY(page);
    const Json& items = page->at("items");
    if (items.empty()) {
      std::this_thread::sleep_for(kTailPause);
      continue;
    }
    after = as_text(items.back().at("id"));
    left -= std::min(left, items.size());
    if (left > 0) coming = ask();
    for (const Json& message : items) (arguments.has("--json") ? print_json : print_arrival)(message);
    std::fflush(stdout);
  }
  return {};
}

Option topic_argument() { return {.name = "topic", .value = "TOPIC", .help = "The topic", .required = true}; }

}  // namespace

Command message_command() {
  return {
      .name = "message",
      .help = "Find stored messages",
      .children = {{"list", "List messages by topic or key, newest first", messages().list_options(), list_messages},
                   {"show", "Show a message, and what each group made of it", {term_option()}, show_message}}};
}

Command send_command() {
  return {"send",
          "Send one plain message",
          {topic_argument(),
           {.name = "body", .value = "TEXT", .help = "The body; standard input if left out", .may_be_empty = true},
           {"--tag", "TAG", "Its tag"},
           {.name = "--key", .value = "KEY", .help = "A business key to find it by; may repeat", .repeats = true},
           {.name = "--property", .value = "NAME=VALUE", .help = "A user property; may repeat", .repeats = true},
           {"--queue", "N", "The queue to put it in"},
           {"--delay-ms", "N", "Deliver it this many milliseconds later"}},
          send_message};
}

Command tail_command() {
  return {"tail",
          "Print the messages of a topic as they arrive, without consuming them",
          {topic_argument(),
           {.name = "--from-start", .help = "Begin with the oldest message"},
           {.name = "--count", .value = "N", .help = "Stop after this many", .letter = "-n"}},
          tail_topic};
}

}  // namespace escrow::cli
