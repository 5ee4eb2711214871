#pragma once

#include <memory>

#include "app/live_accounts.h"
#include "app/settings.h"
#include "net/tls.h"

namespace escrow::app {

// What guards the ports.
struct Security {
  std::unique_ptr<LiveAccounts> accounts;  // Null without aclEnable.
  net::Certificate certificate;
  net::Tls tls;

  // Reads the files that the settings name, and writes nothing.
  static Result<Security> read(const Settings& settings);
  // As `read`. If TLS is on and no certificate is set, it uses a self-signed one in the data folder.
  static Result<Security> open(const Settings& settings);
};

// Who may connect, and how TLS is set up, in a line each.
std::string describe_access(const Settings& settings, const Security& security);
std::string describe_tls(const Settings& settings, const Security& security);

}  // namespace escrow::app
