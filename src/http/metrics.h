#pragma once

#include <prometheus/histogram.h>

#include <memory>
#include <string>

#include "base/folder.h"
#include "http/core.h"
#include "http/server.h"

namespace escrow::http {

// Prometheus metrics. All but the time of syncs are read from the broker at each scrape, so they cost it nothing
// between. A node that does not lead has no broker, and reports only its syncs and what it knows of the cluster.
class Metrics {
 public:
  Metrics();

  // `folder`, with the time that each file takes to write and sync a batch going into a histogram.
  Folder& timed(Folder& folder);
  std::string scrape(Core& core, const Options& options) const;

 private:
  prometheus::Histogram syncs_;
  std::unique_ptr<Folder> timed_;
};

}  // namespace escrow::http
