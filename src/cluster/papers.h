#pragma once

#include "cluster/history.h"
#include "log/format.h"

namespace escrow::cluster {

// What a replica keeps beside its log, in log::kReplicaFile. docs/format.md describes it.
struct Papers {
  ClusterId cluster;
  ReplicaId replica;
  log::Salt salt;     // Zero until it has a log.
  LogPosition start;  // Its copy of the log begins here, or later.
  History history;    // It never again follows an epoch before the latest here.

  // What must be done to the log before these papers are true of it. Both outlast a crash halfway.
  bool anew = false;
  LogPosition cut_at;

  [[nodiscard]] bool describe_the_log() const { return salt && !anew && !cut_at; }

  // Fails with kNotFound if there are none.
  static Result<Papers> read(Folder& folder);
  Status write(Folder& folder) const;

  static void fields(auto& self, auto& io) {
    io(self.cluster, self.replica, self.salt, self.start, self.history, self.anew, self.cut_at);
  }
};

// Fails, and changes nothing, if the log in this folder may not be used with that cluster, or, for none, alone.
Status check_belongs(Folder& log, std::optional<ClusterId> cluster);

}  // namespace escrow::cluster
