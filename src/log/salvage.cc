#include "log/salvage.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/whole_file.h"
#include "log/draft.h"
#include "log/scanner.h"
#include "log/witness.h"

namespace escrow::log {
namespace {

constexpr std::string_view kDraftSuffix = ".repaired";
constexpr LogPosition kNoLimit{~std::uint64_t{0}};

using Visit = std::function<Status(const Record&)>;

// Passes on each sound record of the segment that ends by `limit`. A missing file has none.
Status walk(Folder& folder, Salt salt, LogPosition base, LogPosition limit, const Visit& visit) {
  auto segment = Scanner::open(folder, base, OpenMode::kRead);
  if (!segment) return segment.error().fault == Fault::kNotFound ? Status() : segment.error();
  for (LogPosition position = base; position < limit;) {
    const auto record = segment->search(position, salt);
    ESCROW_TRY(record);
    if (!*record || position_after(**record) > limit) break;
    ESCROW_TRY(visit(**record));
    if ((*record)->type == kSegmentEnd) break;
    position = position_after(**record);
  }
  return {};
}

LogPosition limit_of(const Salvage& salvage, std::size_t index) {
  return index + 1 < salvage.survey.segments.size() ? salvage.survey.segments[index + 1] : salvage.end;
}

// Each mark holds the salt that verifies it.
Result<Salt> salt_of_first_mark(Folder& folder, LogPosition base) {
  auto segment = Scanner::open(folder, base, OpenMode::kRead);
  ESCROW_TRY(segment);
  const auto bytes = segment->at(base, 2 * kMaxRecordSize);
  ESCROW_TRY(bytes);
  for (std::size_t at = 0; at + kMarkSize <= bytes->size(); ++at) {
    const std::string_view mark = bytes->substr(at, kMarkSize);
    if (claimed_size(mark.data()) != kMarkSize) continue;
    const auto salt = load<Salt>(mark.data() + kRecordHeaderSize);
    if (verified_record(mark, salt, LogPosition(base.value + at))) return salt;
  }
  return Salt();
}

// Whether it is as long as a segment's header and in its place, or as long as a mark and has a mark's salt.
Result<bool> held_only_framing(Folder& folder, Salt salt, const Hole& hole) {
  const std::uint64_t size = hole.end.value - hole.begin.value;
  if (hole.begin == hole.segment) return size == kSegmentHeaderSize;
  if (size != kMarkSize) return false;
  auto segment = Scanner::open(folder, hole.segment, OpenMode::kRead);
  ESCROW_TRY(segment);
  const auto bytes = segment->at(hole.begin, kMarkSize);
  ESCROW_TRY(bytes);
  return bytes->size() >= kMarkSize && load<Salt>(bytes->data() + kRecordHeaderSize) == salt;
}

// Takes every stretch without a record for a hole. The last is open-ended, and may only be the end of the log.
Result<Salvage> find_holes(Folder& folder, Survey survey) {
  std::vector<Hole> holes;
  std::vector<Hole> gaps;
  std::vector<LogPosition>& bases = survey.segments;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    const LogPosition base = bases[i];
    const LogPosition limit = i + 1 < bases.size() ? bases[i + 1] : kNoLimit;
    LogPosition position = base;
    bool closed = false;
    ESCROW_TRY(walk(folder, survey.salt, base, limit, [&](const Record& record) {
      if (record.position != position) holes.push_back({base, position, record.position});
      if (record.type == kMark) survey.synced = std::max(survey.synced, load<Mark>(record.payload.data()).synced);
      closed = record.type == kSegmentEnd;
      position = position_after(record);
      if (record.type == kGap) gaps.push_back({base, record.position, position});
      return Status();
    }));
    if (!closed) {
      holes.push_back({base, position, limit});
    } else if (const LogPosition next(page_ceiling(position.value)); next != limit) {
      bases.insert(bases.begin() + static_cast<std::ptrdiff_t>(i) + 1, next);
      survey.synced = std::max(survey.synced, LogPosition(next.value + 1));  // It existed, so it may have been used.
    }
  }
  return Salvage{std::move(survey), std::move(holes), std::move(gaps)};
}

// A start takes a closed segment that does not reach up to the next for damaged, even if it has all its records.
Status add_lost_padding(Folder& folder, Salvage& salvage) {
  const std::vector<LogPosition>& bases = salvage.survey.segments;
  for (std::size_t i = 0; i + 1 < bases.size(); ++i) {
    const auto later = std::ranges::lower_bound(salvage.holes, bases[i + 1], {}, &Hole::end);
    if (later != salvage.holes.end() && later->end == bases[i + 1]) continue;  // It has lost more than that.
    const auto segment = Scanner::open(folder, bases[i], OpenMode::kRead);
    ESCROW_TRY(segment);
    if (segment->end() < bases[i + 1]) salvage.holes.insert(later, {bases[i], segment->end(), bases[i + 1], true});
  }
  return {};
}

Status write_draft(Folder& folder, const Salvage& salvage, std::size_t index,
                   const std::vector<Amendment>& amendments) {
  const Salt salt = salvage.survey.salt;
  const LogPosition base = salvage.survey.segments[index];
  const LogPosition limit = limit_of(salvage, index);
  Draft draft(folder, segment_name(base) + std::string(kDraftSuffix), salt, base);
  bool closed = false;
  ESCROW_TRY(walk(folder, salt, base, limit, [&](const Record& record) {
    draft.copy(record);
    closed = record.type == kSegmentEnd;
    return Status();
  }));
  if (index + 1 == salvage.survey.segments.size()) {
    draft.skip_to(limit);
    for (const Amendment& amendment : amendments) draft.append(amendment.type, amendment.payload);
    draft.append(kMark, Mark{salt, draft.end()}.payload());
  } else if (!closed) {
    draft.close(limit);
  }
  return draft.finish();
}

}  // namespace

Result<Survey> survey_damaged(Folder& folder) {
  auto segments = list_segments(folder);
  ESCROW_TRY(segments);
  if (segments->empty()) {
    return fail(Fault::kNotFound, "{} holds no log; give the folder that --data-dir named", folder.path_of(""));
  }
  std::map<Salt, std::size_t> votes;
  for (const LogPosition base : *segments) {
    auto segment = Scanner::open(folder, base, OpenMode::kRead);
    ESCROW_TRY(segment);
    const auto salt = segment->header();
    if (!salt && salt.error().fault != Fault::kCorrupt) return salt.error();
    if (salt) ++votes[*salt];
  }
  for (auto base = segments->begin(); votes.empty() && base != segments->end(); ++base) {
    const auto salt = salt_of_first_mark(folder, *base);
    ESCROW_TRY(salt);
    if (*salt) ++votes[*salt];
  }
  if (votes.empty())
    return fail(Fault::kCorrupt, "nothing in {} can be salvaged; restore a backup", folder.path_of(""));
  // The witness settles it, should a segment of another log have strayed in.
  const auto weight = [&](const auto& vote) { return std::pair(Witness::read(folder, vote.first), vote.second); };
  const Salt salt = std::ranges::max_element(votes, {}, weight)->first;
  return Survey{salt, std::move(*segments), Witness::read(folder, salt)};
}

Result<Salvage> assess(Folder& folder, Survey survey) {
  // A segment is begun only once all before it is synced, but it is created a little earlier.
  const std::vector<LogPosition>& bases = survey.segments;
  auto newest = Scanner::open(folder, bases.back(), OpenMode::kRead);
  ESCROW_TRY(newest);
  const auto unused = newest->is_blank();
  ESCROW_TRY(unused);
  survey.synced = std::max(survey.synced, *unused && bases.size() > 1 ? bases.end()[-2] : bases.back());
  auto salvage = find_holes(folder, std::move(survey));
  ESCROW_TRY(salvage);

  std::vector<Hole>& holes = salvage->holes;
  const LogPosition synced = salvage->survey.synced;
  const auto torn = std::ranges::lower_bound(holes, synced, {}, &Hole::begin);
  if (torn != holes.begin() && torn[-1].end == kNoLimit) {
    Hole& last = holes.back();
    const std::uint64_t first_record = std::max(last.begin.value, last.segment.value + kSegmentHeaderSize);
    salvage->end = last.end = std::max(synced, LogPosition(first_record + kRecordHeaderSize));
  } else {
    salvage->end = torn->begin;
    std::erase_if(salvage->survey.segments, [last = torn->segment](LogPosition base) { return base > last; });
    holes.erase(torn, holes.end());
  }
  for (Hole& hole : holes) {
    const auto harmless = held_only_framing(folder, salvage->survey.salt, hole);
    ESCROW_TRY(harmless);
    hole.harmless = *harmless;
  }
  ESCROW_TRY(add_lost_padding(folder, *salvage));
  return salvage;
}

Status replay_salvaged(Folder& folder, const Salvage& salvage,
                       const std::function<Status(const Record&, LogPosition segment)>& visit) {
  for (std::size_t i = 0; i < salvage.survey.segments.size(); ++i) {
    const LogPosition base = salvage.survey.segments[i];
    ESCROW_TRY(walk(folder, salvage.survey.salt, base, limit_of(salvage, i), [&](const Record& record) {
      return record.type >= kFirstUserType ? visit(record, base) : Status();
    }));
  }
  return {};
}

Status begin_repair(Folder& folder, const Salvage& salvage, const std::vector<Amendment>& amendments,
                    std::string_view report) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  for (const std::string& name : *names) {
    if (name.ends_with(kDraftSuffix)) ESCROW_TRY(folder.remove(name));
  }
  ESCROW_TRY(folder.sync());

  const std::vector<LogPosition>& bases = salvage.survey.segments;
  std::set<LogPosition> changed{bases.back()};
  for (const Hole& hole : salvage.holes) changed.insert(hole.segment);
  for (std::size_t i = 0; i < bases.size(); ++i) {
    if (changed.contains(bases[i])) ESCROW_TRY(write_draft(folder, salvage, i, amendments));
  }
  ESCROW_TRY(folder.sync());
  return replace_file(folder, kUnfinishedRepair, {report});
}

Result<std::string> unfinished_repair(Folder& folder) { return read_whole_file(folder, kUnfinishedRepair); }

Result<std::string> finish_repair(Folder& folder) {
  const auto names = folder.list();
  ESCROW_TRY(names);
  const auto exists = [&](const std::string& name) { return std::ranges::binary_search(*names, name); };
  const auto report_name = [](int number) { return fmt::format("repair-{}.jsonl", number); };
  const auto aside_suffix = [](int number) { return fmt::format(".before-repair-{}", number); };
  int number = 1;
  while (exists(report_name(number))) ++number;
  const auto move = [&](const std::string& from, const std::string& to) -> Status {
    ESCROW_TRY(folder.rename(from, to));
    return folder.sync();
  };
  const auto put_aside = [&](const std::string& name) {
    std::string aside = name + aside_suffix(number);
    while (exists(aside)) aside += '+';  // Someone has deleted an earlier report.
    return move(name, aside);
  };

  std::vector<std::string> drafted;
  for (const std::string& name : *names) {
    if (name.ends_with(kDraftSuffix)) drafted.push_back(name.substr(0, name.size() - kDraftSuffix.size()));
  }
  ESCROW_TRY(folder.sync());
  // The last segment always has a draft. A later one was never begun.
  for (const std::string& name : *names) {
    if (!drafted.empty() && parse_segment_name(name) && name > drafted.back()) ESCROW_TRY(put_aside(name));
  }
  for (const std::string& name : drafted) {
    if (exists(name)) ESCROW_TRY(put_aside(name));
    ESCROW_TRY(move(name + std::string(kDraftSuffix), name));
  }
  ESCROW_TRY(move(kUnfinishedRepair, report_name(number)));
  return report_name(number);
}

}  // namespace escrow::log
