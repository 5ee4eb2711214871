#pragma once

#include "base/buffer.h"
#include "log/format.h"

namespace escrow::store {

struct State;

// The state as of a log position, beyond what the page file holds. Replay starts there.
Buffer encode_checkpoint(const State& state, log::Salt salt, LogPosition position);

// Replaces the last checkpoint, durably and in one step. The pages and the log that it refers to must be durable.
Status write_checkpoint(Folder& folder, std::string_view bytes);

// Fills a new `state` and returns its position. Fails with kNotFound if there is none; after another error
// `state` is unusable.
Result<LogPosition> read_checkpoint(Folder& folder, log::Salt salt, State& state);

Status remove_checkpoint(Folder& folder);

}  // namespace escrow::store
