#include "store/repair.h"

#include "store/amender.h"
#include "store/checkpoint.h"

namespace escrow::store {
namespace {

struct Indexes {
  std::unique_ptr<State> state;
  LogPosition position;
};

// Pages that change stay in memory. The state is null if the indexes are of no use.
Indexes read_old_indexes(Folder& folder, const log::Survey& survey) {
  auto state = State::open(folder, OpenMode::kRead, survey.salt, Options().cache_pages);
  if (!state) return {};
  const auto position = read_checkpoint(folder, survey.salt, **state);
  if (!position || *position < survey.segments.front()) return {};
  return {std::move(*state), *position};
}

Result<RepairPlan> plan_with(Folder& log, log::Salvage salvage, Indexes old, Folder& scratch, Timestamp now) {
  RepairPlan plan{.salvage = std::move(salvage), .indexed = old.position};
  ESCROW_TRY(scratch.remove(kPagesName));
  const auto salvaged = State::open(scratch, OpenMode::kWrite, plan.salvage.survey.salt, Options().cache_pages);
  ESCROW_TRY(salvaged);
  State& state = **salvaged;
  Evidence evidence(plan.salvage);
  ESCROW_TRY(log::replay_salvaged(log, plan.salvage, [&](const log::Record& record, LogPosition segment) -> Status {
    evidence.note(record, state);
    ESCROW_TRY(state.replay(record, segment));
    state.spill();
    return old.state && record.position >= old.position ? old.state->replay(record, segment) : Status();
  }));
  Amender(plan, std::move(evidence), state, old.state ? *old.state : state, now).run();
  return plan;
}

}  // namespace

Result<RepairPlan> plan_repair(Folders folders, Folder& scratch, Timestamp now) {
  auto survey = log::survey_damaged(folders.log);
  ESCROW_TRY(survey);
  Indexes old = read_old_indexes(folders.index, *survey);
  survey->synced = std::max(survey->synced, old.position);
  const auto salvage = log::assess(folders.log, std::move(*survey));
  ESCROW_TRY(salvage);
  try {
    return plan_with(folders.log, *salvage, std::move(old), scratch, now);
  } catch (const IndexDamaged&) {
    return plan_with(folders.log, *salvage, {}, scratch, now);
  }
}

Result<std::string> finish_repair(Folders folders) {
  ESCROW_TRY(remove_checkpoint(folders.index));
  return log::finish_repair(folders.log);
}

}  // namespace escrow::store
