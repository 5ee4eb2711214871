#include "cli/stories.h"

namespace escrow::cli {
namespace {

bool is_binary(const Json& content) { return content.at("bodyEncoding") == "base64"; }

void print_content(const Json& content) {
  if (content.is_null()) return print_line("The message itself has expired.");
  print_fields(content, {{"Message id", "/messageId"},
                         {"Keys", "/keys"},
                         {"Tag", "/tag"},
                         {"Sent from", "/bornHost"},
                         {"Size", "/storedBytes", as_bytes},
                         {"Body", "", as_body}});
  std::vector<Row> rows{{"PROPERTY", "VALUE"}};
  for (const auto& property : content.at("properties").items())
    rows.push_back({property.key(), as_text(property.value())});
  if (rows.size() == 1) return;
  print_line();
  print_aligned(rows);
}

void print_delivery(const Json& delivery) {
  if (delivery.is_null()) return;
  const Json& offset = delivery.at("offset");
  print_line();
  print_line(fmt::format("Message {} is {} queue {}{}.{}", as_text(delivery.at("id")),
                         offset.is_null() ? "delayed, on its way to" : "in", as_text(delivery.at("queue")),
                         offset.is_null() ? "" : " at offset " + as_text(offset),
                         delivery.at("groups").empty() ? " No group subscribes to its topic." : ""));
  print_section(delivery.at("groups"), {{"GROUP", "/group"},
                                        {"STATE", "/state"},
                                        {"FAILURES", "/attempts"},
                                        {"NEXT ATTEMPT", "/nextAttemptAt", as_time},
                                        {"DEAD LETTER", "/deadLetterId"}});
}

std::string as_event(const Json& event) {
  std::string text = as_text(event.at("kind"));
  if (event.at("conflict").get<bool>()) return text + " (conflict)";
  return text == "rollback" && !event.at("final").get<bool>() ? text + " (not final)" : text;
}

}  // namespace

void print_transaction_story(const Json& story) {
  const Json& transaction = story.at("transaction");
  print_fields(transaction, {{"Transaction", "/id"},
                             {"State", "/state"},
                             {"Decided by", "/decidedBy"},
                             {"Conflicted", "/conflicted"},
                             {"Topic", "/topic"},
                             {"Producer group", "/group"},
                             {"Producer connected", "/producerConnected"},
                             {"Checks", "/checks"},
                             {"Next check", "/nextCheckAt", as_time}});
  if (transaction.at("fenced").get<bool>()) print_line("The check was fenced: the local transaction cannot commit.");
  if (transaction.at("messages") != 1) {
    print_fields(transaction, {{"Messages, all or none", "/messages"}, {"Decided with", "/decidedWith"}});
  }
  print_content(transaction.at("content"));
  print_section(story.at("events"),
                {{"TIME", "/time", as_precise_time}, {"EVENT", "", as_event}, {"SOURCE", "/source"}, {"WHO", "/who"}});
  print_delivery(story.at("delivery"));
}

void print_message_story(const Json& story) {
  const Json& message = story.at("message");
  print_fields(story, {{"Message", "/message/id"},
                       {"Topic", "/message/topic"},
                       {"Stored", "/message/storedAt", as_precise_time},
                       {"Transaction", "/transactionId"}});
  if (!message.at("group").is_null()) {
    print_fields(message, {{"Failed in group", "/group"}, {"Failures", "/attempts"}, {"Dead because", "/deadReason"}});
  }
  print_content(message.at("content"));
  print_delivery(story.at("delivery"));
}

std::string as_body(const Json& content) {
  return fmt::format("{}{}{}", is_binary(content) ? "(binary, in base64) " : "", as_text(content.at("body")),
                     content.at("bodyTruncated").get<bool>() ? "… (cut short)" : "");
}

std::string as_body_preview(const Json& content) {
  return is_binary(content) ? fmt::format("({}, binary)", as_bytes(content.at("storedBytes")))
                            : as_preview(content.at("body"));
}

}  // namespace escrow::cli
