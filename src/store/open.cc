#include "base/logging.h"
#include "store/checkpoint.h"
#include "store/store.h"

namespace escrow::store {
namespace {

struct Loaded {
  std::unique_ptr<State> state;
  log::Recovered recovered;
};

Result<std::unique_ptr<State>> new_state(Folder& index, log::Salt salt, const Options& options, bool wipe) {
  if (wipe) {
    ESCROW_TRY(remove_checkpoint(index));
    ESCROW_TRY(index.remove(kPagesName));
  }
  auto state = State::open(index, OpenMode::kWrite, salt, options.cache_pages);
  ESCROW_TRY(state);
  // A power cut must not bring back an earlier checkpoint or page file: its pages would be overwritten and still pass
  // their checksums. After kill -9 the last rename can be visible and not yet durable.
  ESCROW_TRY(index.sync());
  return state;
}

Result<Loaded> replay(Folder& folder, const log::Survey& survey, std::unique_ptr<State> state, LogPosition from,
                      bool spill) {
  auto segment = std::ranges::upper_bound(survey.segments, from) - 1;
  auto recovered = log::recover(folder, survey, from, [&](const log::Record& record) {
    while (segment + 1 != survey.segments.end() && segment[1] <= record.position) ++segment;
    Status replayed = state->replay(record, *segment);
    if (spill) state->spill();
    return replayed;
  });
  ESCROW_TRY(recovered);
  if (state->start < survey.segments.front())
    return log::damage(folder, state->start, state->start, "the file is missing");
  return Loaded{std::move(state), std::move(*recovered)};
}

// Nothing if the derived files are of no use.
std::optional<Result<Loaded>> resume(Folders folders, const log::Survey& survey, const Options& options) {
  auto state = new_state(folders.index, survey.salt, options, false);
  if (!state) return state.error();
  const auto position = read_checkpoint(folders.index, survey.salt, **state);
  if (!position) {
    if (position.error().fault == Fault::kNotFound) return {};
    // Most likely the log has been lost, and starting empty would hide that.
    if (position.error().fault == Fault::kConflict) {
      return fail(Fault::kCorrupt, "{}; restore the log, or delete that folder to start afresh",
                  position.error().message);
    }
    say::warning("{}; rebuilding the indexes from the log", position.error().message);
    return {};
  }
  if (*position < survey.segments.front()) return {};
  try {
    // The end of a replica's log may yet be cut off, and pages that knew of it would not suit the checkpoint.
    return replay(folders.log, survey, std::move(*state), *position, !options.log.replicated);
  } catch (const IndexDamaged& damaged) {
    say::warning("{}; rebuilding the indexes from the log", damaged.what());
    return {};
  }
}

Result<Loaded> load_state(Folders folders, const Options& options) {
  const auto survey = log::survey(folders.log, options.new_salt);
  ESCROW_TRY(survey);
  if (!options.rebuild) {
    if (auto resumed = resume(folders, *survey, options)) return std::move(*resumed);
  }
  auto state = new_state(folders.index, survey->salt, options, true);
  ESCROW_TRY(state);
  (*state)->start = options.start;
  return replay(folders.log, *survey, std::move(*state), survey->segments.front(), true);
}

}  // namespace

Result<std::unique_ptr<Store>> Store::open(Folders folders, Executors executors, const Options& options) {
  auto loaded = load_state(folders, options);
  ESCROW_TRY(loaded);
  loaded->state->catalog.make_all_visible();
  return std::unique_ptr<Store>(
      new Store(folders, executors, options, std::move(loaded->state), std::move(loaded->recovered)));
}

}  // namespace escrow::store
