#include "app/banner.h"

#include <filesystem>

#include "base/logging.h"

namespace escrow::app {
namespace {

void warn_of_weak_settings(const Settings& settings) {
  if (!settings.ignored_keys.empty()) say::warning("{}", ignored_keys_notice(settings));
  if (settings.acl_enabled && !settings.bind_address.is_loopback() && settings.http_port != 0 && !settings.https()) {
    say::warning("secret keys reach httpPort unencrypted; set tlsMode=enforcing or tlsCertFile");
  }
  if (settings.clustered() && !settings.bind_address.is_loopback() && !settings.peers_use_tls() &&
      settings.acl_enabled) {
    say::warning("nodes exchange messages unencrypted; set tlsMode=enforcing or tlsCertFile");
  }
}

}  // namespace

void announce(const Settings& settings, const Security& security, std::string_view about_data,
              std::string_view durability) {
  warn_of_weak_settings(settings);
  const auto at = [&](std::uint16_t port) { return settings.listener(port).text(); };
  fmt::print("Escrow " ESCROW_VERSION "\n  Name server  {}\n  Broker       {} (VIP port {})\n",
             at(settings.namesrv_port), at(settings.listen_port), settings.vip_port());
  if (settings.grpc_port != 0) fmt::print("  gRPC         {}\n", at(settings.grpc_port));
  if (settings.http_port != 0) {
    fmt::print("  Dashboard    {}://{}/\n", settings.https() ? "https" : "http", at(settings.http_port));
  }
  fmt::print("  Data         {} ({})\n  Durability   {}\n",
             std::filesystem::absolute(settings.data_dir).lexically_normal().string(), about_data, durability);
  fmt::print("  Access       {}\n  TLS          {}\n", describe_access(settings, security),
             describe_tls(settings, security));
  fmt::print("Ready\n");
  std::fflush(stdout);
}

}  // namespace escrow::app
