#pragma once

#include "cluster/history.h"
#include "cluster/report.h"
#include "log/format.h"

// What the replicas of a shard say to each other. A change here needs a new kPeerVersion.
namespace escrow::cluster {

// Follower to leader, first.
struct Hello {
  static constexpr std::uint8_t kKind = 1;
  Epoch epoch;
  Member member;

  static void fields(auto& self, auto& io) { io(self.epoch, self.member); }
};

// The answer. A follower that must first cut its log back hangs up, and comes again.
struct Welcome {
  static constexpr std::uint8_t kKind = 2;
  log::Salt salt;
  History history;
  LogPosition start;

  static void fields(auto& self, auto& io) { io(self.salt, self.history, self.start); }
};

// Follower to leader, after each sync and each tick. The first says where shipping starts.
struct Ack {
  static constexpr std::uint8_t kKind = 3;
  LogPosition durable;
  LogPosition appended;

  static void fields(auto& self, auto& io) { io(self.durable, self.appended); }
};

struct Records {
  static constexpr std::uint8_t kKind = 4;
  LogPosition replicated;
  std::string_view run;

  static void fields(auto& self, auto& io) { io(self.replicated, self.run); }
};

// Leader to follower, each tick.
struct Beat {
  static constexpr std::uint8_t kKind = 5;
  LogPosition replicated;
  std::vector<Lag> lags;
  std::string outage;

  static void fields(auto& self, auto& io) { io(self.replicated, self.lags, self.outage); }
};

// A damaged replica to any other, whatever its role.
struct Fetch {
  static constexpr std::uint8_t kKind = 6;
  LogPosition segment;
  LogPosition position;

  static void fields(auto& self, auto& io) { io(self.segment, self.position); }
};

struct Fetched {
  static constexpr std::uint8_t kKind = 7;
  History history;
  bool leads = false;
  LogPosition start;  // Of its log, if it leads.
  std::string run;    // Empty if it has no sound record there.

  static void fields(auto& self, auto& io) { io(self.history, self.leads, self.start, self.run); }
};

}  // namespace escrow::cluster
