#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "bench/context.h"

namespace escrow::bench {

// Writes sends with the fields and properties that the stock Java client gives them.
class SendWriter {
 public:
  explicit SendWriter(const Context& context);

  // One stamp is a single send and more are a batch. The opaque is their lane.
  void append(Buffer& out, std::span<const Stamp> stamps, Time now);

  [[nodiscard]] const std::string& group() const { return group_; }
  [[nodiscard]] const std::string& topic_of(const Stamp& stamp) const;

 private:
  std::string_view properties_of(const Stamp& stamp);

  const Context& context_;
  std::string group_;
  std::vector<std::string> topics_;
  std::string common_properties_;
  Buffer properties_;
  Buffer entry_body_;
};

}  // namespace escrow::bench
