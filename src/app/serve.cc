#include "app/serve.h"

#include <csignal>

#include "app/banner.h"
#include "app/data_folder.h"
#include "app/lone_node.h"
#include "app/serve_cluster.h"
#include "app/wiring.h"
#include "base/posix_folder.h"
#include "cluster/papers.h"

namespace escrow::app {
namespace {

Status serve_alone(const Settings& wanted) {
  const auto data = DataFolder::open(wanted.data_dir);
  ESCROW_TRY(data);
  ESCROW_TRY(cluster::check_belongs(*data->log, std::nullopt));
  const Settings settings = fit_to_disk(wanted, data->capacity);
  const auto security = Security::open(settings);
  ESCROW_TRY(security);
  if (security->accounts) security->accounts->watch();

  bool announced = false;
  return with_rebuild([&](bool rebuild) -> Status {
    LoneNode node(settings, *security, data->folders());
    ESCROW_TRY(node.start(rebuild));
    if (!std::exchange(announced, true)) {
      const store::TxnTable& txns = node.store().txns();
      announce(settings, *security,
               fmt::format("{} open transactions, {} parked", txns.open().size(), txns.parked().size()),
               settings.sync_flush ? "SYNC_FLUSH: replies and deliveries wait for fdatasync"
                                   : "ASYNC_FLUSH: a power cut can lose the last half second, acknowledged or not");
    }
    return node.run();
  });
}

}  // namespace

Status serve(const Settings& settings) {
  // A closed terminal or a file size limit must come back as an error, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const auto lock = FolderLock::take(settings.data_dir);
  if (!lock) {
    const Fault fault = lock.error().fault;
    return fail(fault, "{}; {}, or name another folder with --data-dir", lock.error().message,
                fault == Fault::kConflict ? "stop that" : "make it writable");
  }
  return settings.clustered() ? serve_cluster(settings) : serve_alone(settings);
}

}  // namespace escrow::app
