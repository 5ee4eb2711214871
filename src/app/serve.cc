#include "app/serve.h"

#include <csignal>
#include <filesystem>

#include "app/node.h"
#include "app/wiring.h"
#include "base/logging.h"
#include "base/posix_folder.h"
#include "log/version.h"

namespace escrow::app {
namespace {

void warn_of_weak_settings(const Settings& settings) {
  if (!settings.ignored_keys.empty()) say::warning("{}", ignored_keys_notice(settings));
  if (settings.acl_enabled && !settings.bind_address.is_loopback() && settings.http_port != 0 && !settings.https()) {
    say::warning("secret keys reach httpPort unencrypted; set tlsMode=enforcing or tlsCertFile");
  }
}

void announce(const Settings& settings, const Security& security, store::Store& store) {
  const auto at = [&](std::uint16_t port) { return settings.listener(port).text(); };
  fmt::print("Escrow " ESCROW_VERSION "\n  Name server  {}\n  Broker       {} (VIP port {})\n",
             at(settings.namesrv_port), at(settings.listen_port), settings.vip_port());
  if (settings.grpc_port != 0) fmt::print("  gRPC         {}\n", at(settings.grpc_port));
  if (settings.http_port != 0) {
    fmt::print("  Dashboard    {}://{}/\n", settings.https() ? "https" : "http", at(settings.http_port));
  }
  fmt::print("  Data         {} ({} open transactions, {} parked)\n",
             std::filesystem::absolute(settings.data_dir).lexically_normal().string(), store.txns().open().size(),
             store.txns().parked().size());
  fmt::print("  Durability   {}\n",
             settings.sync_flush ? "SYNC_FLUSH: replies and deliveries wait for fdatasync"
                                 : "ASYNC_FLUSH: a power cut can lose the last half second, acknowledged or not");
  fmt::print("  Access       {}\n  TLS          {}\n", describe_access(settings, security),
             describe_tls(settings, security));
  fmt::print("Ready\n");
  std::fflush(stdout);
}

}  // namespace

Status serve(const Settings& wanted) {
  // A closed terminal or a file size limit must come back as an error, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const auto lock = FolderLock::take(wanted.data_dir);
  ESCROW_TRY(lock);
  const auto log_folder = open_posix_folder(wanted.data_dir + "/log");
  ESCROW_TRY(log_folder);
  ESCROW_TRY(log::check_version(**log_folder));
  const auto index_folder = open_posix_folder(wanted.data_dir + "/index");
  ESCROW_TRY(index_folder);
  const auto space = (*log_folder)->space();
  ESCROW_TRY(space);
  const Settings settings = fit_to_disk(wanted, space->total);
  const auto security = Security::open(settings);
  ESCROW_TRY(security);
  if (security->accounts) security->accounts->watch();

  bool announced = false;
  for (bool rebuild = false;; rebuild = true) {
    Node node(settings, *security, {**log_folder, **index_folder});
    try {
      ESCROW_TRY(node.start(rebuild));
      if (!std::exchange(announced, true)) {
        warn_of_weak_settings(settings);
        announce(settings, *security, node.store());
      }
      return node.run();
    } catch (const store::IndexDamaged& damaged) {
      if (rebuild)
        return fail(Fault::kCorrupt, "stopped, because rebuilt indexes were damaged again: {}", damaged.what());
      say::error("{}; closing all connections and rebuilding the indexes from the log", damaged.what());
    }
  }
}

}  // namespace escrow::app
