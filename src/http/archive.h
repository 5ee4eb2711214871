#pragma once

#include <functional>

#include "broker/browse.h"
#include "http/call.h"

// Reads the log for a request: in small steps on the core thread, with the waiting and the formatting done here.
namespace escrow::http {

constexpr std::size_t kListedBody = 1 * kKiB;
constexpr std::size_t kShownBody = 4 * kMiB;
constexpr std::size_t kWholeBody = 256 * kMiB;

// A record with its own copy of the bytes.
struct OwnedRecord {
  LogPosition position;
  log::RecordType type = 0;
  std::string payload;

  [[nodiscard]] log::Record view() const { return {position, type, payload}; }
};

// Nothing if it has expired.
std::optional<OwnedRecord> read_record(Core& core, log::RecordRef ref);

// The `Content` of the API for each body, with at most `max_body` bytes of it. Null for one that has expired.
// `topics` receives where each was sent.
std::vector<Json> describe_contents(Core& core, const std::vector<log::RecordRef>& bodies, std::size_t max_body,
                                    std::vector<std::string>* topics = nullptr);

// Calls `visit` with the records indexed under a hash that lie before `before` (zero for all), newest first, until it
// returns false. Some are there by chance. Returns the last one visited if there may be more, and otherwise zero.
using Visit = std::function<bool(const store::MessageRecord&)>;
LogPosition search_hash(Core& core, std::uint32_t hash, LogPosition before, const Visit& visit);

// The same for what an operator types: a business key, a message id or an offset id. These all match.
LogPosition search(Core& core, const std::string& text, LogPosition before, const Visit& visit);

// The record that an id leads to, without its content.
std::optional<store::MessageRecord> find_record(Core& core, MessageId id);
// Where a consumer finds, or will find, the message with that id.
Result<broker::Position> locate(Core& core, MessageId id);

// The `Delivery` of the API.
Json describe_delivery(Core& core, const broker::Position& position);

}  // namespace escrow::http
