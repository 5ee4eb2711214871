#pragma once

#include <optional>

#include "app/node.h"

namespace escrow::app {

// A broker without a cluster.
class LoneNode final : public Node {
 public:
  using Node::Node;
  ~LoneNode() override { halt(); }

  Status start(bool rebuild_indexes) override;
  [[nodiscard]] store::Store& store() const { return *store_; }

 private:
  Timestamp turn() override;
  void on_signal() override;
  Timestamp wind_down(Timestamp now);

  std::unique_ptr<store::Store> store_;
  std::optional<Timestamp> signalled_at_;
};

}  // namespace escrow::app
