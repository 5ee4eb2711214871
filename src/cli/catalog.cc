#include <ctime>

#include "cli/collection.h"
#include "cli/commands.h"

// Topics and consumer groups, which are created, changed and deleted alike, and the clients that use them.
namespace escrow::cli {
namespace {

// A setting: its option takes a number, or else true or false.
struct Knob {
  Option option;
  std::string property;
};

struct Kind {
  Collection collection;
  std::vector<Knob> knobs;
  std::string lost_with_it;
  void (*print)(const Json&);
};

Knob switch_knob(std::string name, std::string help, std::string property) {
  return {{std::move(name), "BOOL", std::move(help), {"true", "false"}}, std::move(property)};
}

Filter name_filter() { return {{"--match", "TEXT", "Only names that contain this"}, "q"}; }
Option name_argument() { return {.name = "name", .value = "NAME", .help = "Its name", .required = true}; }

const Collection& clients() {
  static const Collection collection{"/clients",
                                     "client",
                                     {},
                                     {{"CLIENT", "/id"},
                                      {"ADDRESS", "/address"},
                                      {"LANGUAGE", "/language"},
                                      {"PRODUCER GROUPS", "/producerGroups"},
                                      {"CONSUMER GROUPS", "/consumerGroups"}}};
  return collection;
}

void print_topic(const Json& detail) {
  print_fields(detail.at("topic"), {{"Topic", "/name"},
                                    {"Queues", "/queues"},
                                    {"Readable", "/readable"},
                                    {"Writable", "/writable"},
                                    {"Messages", "/messages"},
                                    {"Last message", "/lastMessageAt", as_time}});
  print_section(detail.at("queues"), {{"QUEUE", "/queue"}, {"BEGIN", "/begin"}, {"END", "/end"}});
  print_section(detail.at("groups"), {{"GROUP", "/group"}, {"LAG", "/lag"}});
}

void print_group(const Json& detail) {
  print_fields(detail.at("group"), {{"Group", "/name"},
                                    {"May consume", "/consumeEnabled"},
                                    {"Ordered", "/ordered"},
                                    {"Most retries", "/maxRetries"},
                                    {"Lag", "/lag"},
                                    {"Dead letters", "/deadLetters"},
                                    {"Disagreement", "/disagreement"}});
  print_section(detail.at("members"), clients().columns);
  for (const Json& subscription : detail.at("subscriptions")) {
    print_line();
    print_fields(subscription, {{"Topic", "/topic"}, {"Filter", "/filter"}, {"Broadcast", "/broadcast"}});
    print_section(subscription.at("queues"),
                  {{"QUEUE", "/queue"}, {"OFFSET", "/offset"}, {"END", "/end"}, {"LAG", "/lag"}});
  }
}

const Kind& topics() {
  static const Kind kind{
      {"/topics",
       "topic",
       {name_filter(), {{.name = "--system", .help = "Include system, retry and dead-letter topics"}, "system"}},
       {{"TOPIC", "/name"},
        {"QUEUES", "/queues"},
        {"READABLE", "/readable"},
        {"WRITABLE", "/writable"},
        {"MESSAGES", "/messages"},
        {"LAST MESSAGE", "/lastMessageAt", as_time}}},
      {{{"--queues", "N", "How many queues take new messages"}, "queues"},
       switch_knob("--readable", "Whether consumers may read it", "readable"),
       switch_knob("--writable", "Whether producers may send to it", "writable")},
      "all its messages",
      print_topic};
  return kind;
}

const Kind& groups() {
  static const Kind kind{
      {"/groups",
       "group",
       {name_filter()},
       {{"GROUP", "/name"},
        {"MEMBERS", "/members"},
        {"LAG", "/lag"},
        {"DEAD LETTERS", "/deadLetters"},
        {"TOPICS", "/topics"}}},
      {switch_knob("--consume", "Whether its members may consume", "consumeEnabled"),
       switch_knob("--ordered", "Whether gRPC and POP consumers get each message group in order", "ordered"),
       {{"--max-retries", "N", "Retries before a dead letter, for clients that state no limit"}, "maxRetries"}},
      "its offsets and retries",
      print_group};
  return kind;
}

std::string path_of(const Kind& kind, const Arguments& arguments) {
  return item_path(kind.collection.path, arguments.required("name"));
}

// Runs `deed`, or with --spread runs it on each shard in turn. It may find nothing on all of them but one.
Status on_chosen_shards(const Arguments& arguments, const std::function<Status(const Arguments&)>& deed) {
  if (!arguments.has("--spread") || arguments.has("--shard")) return deed(arguments);
  const auto cluster = Api(arguments).get("/cluster");
  if (!cluster) return cluster.error().fault == Fault::kNotFound ? deed(arguments) : cluster.error();
  std::optional<Error> missing;
  bool found = false;
  for (const Json& shard : cluster->at("shards")) {
    const std::string number = as_text(shard.at("shard"));
    if (!arguments.has("--json")) print_line(fmt::format("Shard {}", number));
    const Status done = deed(on_shard(arguments, number));
    found = found || done;
    if (!done && done.error().fault != Fault::kNotFound) {
      return fail(done.error().fault, "stopped at shard {}, and it is safe to run this again: {}", number,
                  done.error().message);
    }
    if (!done) missing = done.error();
    if (!arguments.has("--json")) fmt::print("{}\n", done ? "" : "It is not on this shard.\n");
  }
  return found || !missing ? Status() : *missing;
}

Status list_all(const Kind& kind, const Arguments& arguments) { return list(kind.collection, arguments); }

Status show_one(const Kind& kind, const Arguments& arguments) {
  return on_chosen_shards(arguments, [&](const Arguments& chosen) {
    return print_answer(chosen, Api(chosen).get(path_of(kind, chosen)), kind.print);
  });
}

Status put_one(const Kind& kind, const Arguments& arguments) {
  Json body = Json::object();
  for (const auto& [option, property] : kind.knobs) {
    if (const auto number = arguments.number(option.name)) {
      body[property] = *number;
    } else if (const auto word = arguments.text(option.name)) {
      body[property] = *word == "true";
    }
  }
  if (arguments.has("--spread") && &kind == &topics()) body["spread"] = true;
  return print_answer(arguments, Api(arguments).call("PUT", path_of(kind, arguments), body), kind.print);
}

Status create_one(const Kind& kind, const Arguments& arguments) {
  return on_chosen_shards(arguments, [&](const Arguments& chosen) { return put_one(kind, chosen); });
}

// A mistyped name must not create a second one.
Status update_one(const Kind& kind, const Arguments& arguments) {
  return on_chosen_shards(arguments, [&](const Arguments& chosen) -> Status {
    ESCROW_TRY(Api(chosen).get(path_of(kind, chosen)));
    return put_one(kind, chosen);
  });
}

Status delete_one(const Kind& kind, const Arguments& arguments) {
  ESCROW_TRY(confirm(arguments, fmt::format("delete {} {} with {}", kind.collection.noun, arguments.required("name"),
                                            kind.lost_with_it)));
  return on_chosen_shards(arguments, [&](const Arguments& chosen) {
    return print_answer(chosen, Api(chosen).call("DELETE", path_of(kind, chosen)), [](const Json& outcome) {
      const std::string name = as_text(outcome.at("id"));
      print_line(outcome.at("outcome") == "done" ? "Deleted " + name + "." : name + " does not exist.");
    });
  });
}

template <const Kind& (*Of)(), Status (*Run)(const Kind&, const Arguments&)>
Status run_on(const Arguments& arguments) {
  return Run(Of(), arguments);
}

template <const Kind& (*Of)()>
std::vector<Command> upkeep_commands() {
  const std::string& noun = Of().collection.noun;
  const Option spread{.name = "--spread", .help = "In a cluster: on every shard, or with --shard on that one too"};
  std::vector<Option> settings{name_argument(), spread};
  for (const Knob& knob : Of().knobs) settings.push_back(knob.option);
  return {{"list", "List " + noun + "s by name", Of().collection.list_options(), run_on<Of, list_all>},
          {"show", "Show a " + noun + " in full", {name_argument(), spread}, run_on<Of, show_one>},
          {"create", "Create a " + noun + ", or change it if it exists", settings, run_on<Of, create_one>},
          {"update", "Change a " + noun + "; what is left out stays", settings, run_on<Of, update_one>},
          {"delete",
           "Delete a " + noun + " with " + Of().lost_with_it,
           {name_argument(), spread, yes_option()},
           run_on<Of, delete_one>}};
}

Result<Json> parse_place(const std::string& text) {
  if (text == "earliest" || text == "latest") return Json(text);
  if (const auto millis = parse_integer<std::uint64_t>(text)) return Json(*millis);
  std::tm local{.tm_isdst = -1};
  const char* end = strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &local);
  if (end != nullptr && *end == '\0') return Json(std::int64_t{std::mktime(&local)} * 1000);
  return fail(Fault::kInvalid,
              "--to must be earliest, latest, a local time such as '2027-01-31 08:00:00' or milliseconds since 1970");
}

Status reset_group(const Arguments& arguments) {
  const auto place = parse_place(arguments.required("--to"));
  ESCROW_TRY(place);
  const std::string& topic = arguments.required("--topic");
  ESCROW_TRY(confirm(arguments, fmt::format("move group {} in topic {} to {}, so that it skips or repeats messages",
                                            arguments.required("name"), topic,
                                            place->is_number() ? as_time(*place) : as_text(*place))));
  const Json body = {{"topic", topic}, {"to", *place}};
  return print_answer(arguments, Api(arguments).call("POST", path_of(groups(), arguments) + "/reset-offsets", body),
                      print_group);
}

}  // namespace

Command topic_command() { return {.name = "topic", .help = "Manage topics", .children = upkeep_commands<topics>()}; }

Command group_command() {
  Command command{.name = "group", .help = "Manage consumer groups", .children = upkeep_commands<groups>()};
  command.children.push_back({"reset",
                              "Move a group to another place in a topic",
                              {name_argument(),
                               {.name = "--topic", .value = "TOPIC", .help = "The topic", .required = true},
                               {.name = "--to",
                                .value = "PLACE",
                                .help = "earliest, latest, a local YYYY-MM-DD hh:mm:ss or milliseconds since 1970",
                                .required = true},
                               yes_option()},
                              reset_group});
  return command;
}

Command clients_command() {
  Command command = list_command<clients>("List the connected producers and consumers");
  command.name = "clients";
  return command;
}

}  // namespace escrow::cli
