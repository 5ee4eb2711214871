#include "app/banner.h"

#include <filesystem>

#include "base/logging.h"

namespace escrow::app {

std::vector<std::string> doubts_about(const Settings& settings) {
  std::vector<std::string> doubts;
  if (!settings.ignored_keys.empty()) doubts.push_back(ignored_keys_notice(settings));
  const std::string& host = settings.advertised_host;
  const bool is_local =
      host.empty() || host == "localhost" || Endpoint::parse(host, 0).value_or(Endpoint()).is_loopback();
  if (settings.bind_address.is_loopback() && !is_local) {
    doubts.push_back(fmt::format("routes name brokerIP1={}, but the broker listens only on {}; set bindAddress", host,
                                 settings.bind_address.host()));
  }
  if (settings.acl_enabled && !settings.bind_address.is_loopback() && settings.http_port != 0 && !settings.https()) {
    doubts.emplace_back("secret keys reach httpPort unencrypted; set tlsMode=enforcing or tlsCertFile");
  }
  if (settings.clustered() && !settings.bind_address.is_loopback() && !settings.peers_use_tls() &&
      settings.acl_enabled) {
    doubts.emplace_back("nodes exchange messages unencrypted; set tlsMode=enforcing or tlsCertFile");
  }
  return doubts;
}

void announce(const Settings& settings, const Security& security, std::string_view about_data,
              std::string_view durability) {
  for (const std::string& doubt : doubts_about(settings)) say::warning("{}", doubt);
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
