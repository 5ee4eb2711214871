#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "broker/access_account.h"

namespace escrow::app {

// Reads RocketMQ's plain_acl.yml, which must have an account. Errors name `origin` and a line, and never quote the
// text: after a slip of the pen, any part of it may be a secret.
Result<broker::Accounts> parse_accounts(const std::string& text, std::string_view origin);

}  // namespace escrow::app
