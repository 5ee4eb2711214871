#pragma once

#include "cluster/view.h"

namespace escrow::cluster {

// Which leader wrote each part of a log. A follower takes over its leader's whole, so a term may begin past its end.
struct History {
  struct Term {
    Epoch epoch;
    LogPosition start;

    bool operator==(const Term&) const = default;
    static void fields(auto& self, auto& io) { io(self.epoch, self.start); }
  };

  [[nodiscard]] Epoch latest() const { return terms.empty() ? Epoch() : terms.back().epoch; }

  // For a new leader whose log ends at `end`.
  void begin(Epoch epoch, LogPosition end) {
    std::erase_if(terms, [&](const Term& term) { return term.start > end; });
    terms.push_back({epoch, end});
  }

  // Two logs with these histories are the same up to here, as far as both reach.
  [[nodiscard]] LogPosition parting_from(const History& other) const {
    const auto [mine, theirs] = std::ranges::mismatch(terms, other.terms);
    constexpr LogPosition kNowhere(UINT64_MAX);
    return std::min(mine == terms.end() ? kNowhere : mine->start,
                    theirs == other.terms.end() ? kNowhere : theirs->start);
  }

  bool operator==(const History&) const = default;
  static void fields(auto& self, auto& io) { io(self.terms); }

  std::vector<Term> terms;
};

}  // namespace escrow::cluster
