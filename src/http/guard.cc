#include "http/guard.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

namespace escrow::http {
namespace {

// A page elsewhere can point its own name at this machine, but not use an address or `localhost` as that name.
bool is_rebindable(std::string_view host) {
  const bool bracketed = host.starts_with('[');
  const std::string_view name = bracketed ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  return name != "localhost" && !Endpoint::parse(name, 0);
}

}  // namespace

void check_envelope(const httplib::Request& request, const Options& options) {
  const std::string host = absl::AsciiStrToLower(request.get_header_value("Host"));
  const std::string_view advertised = options.advertised_host;
  const bool named_by_operator =
      !advertised.empty() && absl::EqualsIgnoreCase(host.substr(0, host.find(':')), options.advertised_host);
  if (!options.authenticate && is_rebindable(host) && !named_by_operator) {
    throw Problem(403, "without accounts, the Host header must be localhost, an IP address or brokerIP1", "Host");
  }
  if (request.has_header("Origin")) {
    const std::string origin = absl::AsciiStrToLower(request.get_header_value("Origin"));
    if (origin != "http://" + host && origin != "https://" + host) {
      throw Problem(403, "requests from another origin are refused", "Origin");
    }
  }
  if (request.has_header("Transfer-Encoding")) throw Problem(411, "a body needs a Content-Length", "Transfer-Encoding");
  if (request.has_header("Content-Encoding")) throw Problem(415, "a body must not be compressed", "Content-Encoding");
}

void identify(const httplib::Request& request, Call& call) {
  call.address =
      Endpoint::parse(request.remote_addr, static_cast<std::uint16_t>(request.remote_port)).value_or(Endpoint());
  call.who = request.remote_addr;
  call.may_act = true;
  if (!call.options.authenticate) return;

  const std::string header = request.get_header_value("Authorization");
  std::string account;
  if (!absl::StartsWithIgnoreCase(header, "Basic ") || !absl::Base64Unescape(header.substr(6), &account))
    account.clear();
  const std::size_t colon = account.find(':');
  const Role role = colon == std::string::npos
                        ? Role::kUnknown
                        : call.options.authenticate(account.substr(0, colon), account.substr(colon + 1));
  if (role == Role::kUnknown) throw Problem(401, "give an account's access key and secret key", "Authorization");
  if (role == Role::kNone) throw Problem(403, "this account is neither an admin nor read-only", "Authorization");
  call.user = account.substr(0, colon);
  call.who = *call.user;
  call.may_act = role == Role::kOperator;
}

}  // namespace escrow::http
