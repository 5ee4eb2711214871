#include "app/security.h"

#include <set>

#include "app/settings_table.h"
#include "base/posix_folder.h"
#include "net/self_signed.h"

namespace escrow::app {
namespace {

Status use_certificate(Security& security, net::TlsMode mode, net::Certificate certificate) {
  const auto tls = net::Tls::load(mode, certificate);
  ESCROW_TRY(tls);
  security.tls = *tls;
  security.certificate = std::move(certificate);
  return {};
}

std::vector<std::string> known_hosts(const Settings& settings) {
  std::set<std::string> hosts{"localhost", "127.0.0.1", "::1"};
  if (!settings.advertised_host.empty()) hosts.insert(settings.advertised_host);
  if (settings.bind_address.bytes != Endpoint().bytes) hosts.insert(settings.bind_address.host());
  return {hosts.begin(), hosts.end()};
}

}  // namespace

Result<Security> Security::read(const Settings& settings) {
  Security security;
  if (!settings.tls_certificate_file.empty()) {
    ESCROW_TRY(use_certificate(security, settings.tls_mode, {settings.tls_certificate_file, settings.tls_key_file}));
  }
  if (settings.acl_enabled) {
    security.accounts = std::make_unique<LiveAccounts>(settings.acl_file);
    ESCROW_TRY(security.accounts->load());
  }
  return security;
}

Result<Security> Security::open(const Settings& settings) {
  auto security = read(settings);
  if (!security || settings.tls_mode == net::TlsMode::kDisabled || !settings.tls_certificate_file.empty()) {
    return security;
  }
  const auto folder = open_posix_folder(settings.data_dir + "/tls");
  ESCROW_TRY(folder);
  const auto certificate = net::self_signed_certificate(**folder, known_hosts(settings));
  ESCROW_TRY(certificate);
  ESCROW_TRY(use_certificate(*security, settings.tls_mode, *certificate));
  return security;
}

std::string describe_access(const Settings& settings, const Security& security) {
  if (security.accounts) {
    const std::size_t count = security.accounts->current()->by_key.size();
    return fmt::format("{} account{} in {}", count, count == 1 ? "" : "s", settings.acl_file);
  }
  return settings.bind_address.is_loopback() ? "this machine only, without accounts"
                                             : "open to anyone who can reach these ports";
}

std::string describe_tls(const Settings& settings, const Security& security) {
  std::string mode = find_setting(kTlsModeKey)->value.show(settings);
  if (!settings.tls_certificate_file.empty()) return fmt::format("{}, with {}", mode, settings.tls_certificate_file);
  if (settings.tls_mode == net::TlsMode::kDisabled) return mode;
  const std::string& file = security.certificate.certificate_file;
  return fmt::format("{}, self-signed{}", mode, file.empty() ? "" : " in " + file);
}

}  // namespace escrow::app
