#pragma once

#include "cli/output.h"

// One transaction or message in full, for people.
namespace escrow::cli {

void print_transaction_story(const Json& story);
void print_message_story(const Json& story);

// A message's body, or its start, given its content.
std::string as_body(const Json& content);
std::string as_body_preview(const Json& content);

}  // namespace escrow::cli
