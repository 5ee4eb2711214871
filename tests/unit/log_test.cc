#include "log/log.h"

#include <random>

#include "base/logging.h"
#include "log/surgery.h"
#include "support/sim_executor.h"
#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Payloads = std::vector<std::string>;

class LogTest : public ::testing::Test {
 protected:
  void SetUp() override {
    say::redirect([](say::Level /*level*/, std::string_view /*line*/) {});
    must(reopen());
  }
  void TearDown() override { say::redirect(nullptr); }

  void kill() {
    core.clear();
    worker.clear();
    log.reset();
  }

  // Returns what was replayed.
  Result<Payloads> reopen(LogPosition checkpoint = {}) {
    kill();
    Folder& folder = disk.folder("log");
    const auto survey = log::survey(folder, log::Salt(0x1234'5678'9ABC'DEF1));
    ESCROW_TRY(survey);
    Payloads replayed;
    const LogPosition from = std::max(checkpoint, survey->segments.front());
    auto recovered = log::recover(folder, *survey, from, [&](const log::Record& record) {
      replayed.emplace_back(record.payload);
      return Status();
    });
    ESCROW_TRY(recovered);
    log.emplace(folder, Executors{core, worker, worker, worker}, options, std::move(*recovered));
    return replayed;
  }

  Result<Payloads> after_power_cut(std::uint64_t seed = 1, Unsynced unsynced = Unsynced::kDropAll) {
    kill();
    disk.lose_power(seed, unsynced);
    return reopen();
  }

  void run() {
    while (worker.run_all() + core.run_all() > 0) {
    }
  }
  log::RecordRef append(std::string_view payload) { return log->append(log::kFirstUserType, {payload}).ref(); }
  void flush() {
    log->flush();
    run();
  }
  void tend() {
    log->tend();
    run();
  }
  log::RecordRef write(std::string_view payload) {
    const log::RecordRef ref = append(payload);
    flush();
    return ref;
  }
  Payloads write_segments(std::size_t count) {
    Payloads written;
    while (log->segments().size() < count) write(written.emplace_back(padded(std::to_string(written.size()), 3000)));
    return written;
  }

  Result<std::string> read(log::RecordRef ref) {
    Result<std::string> payload = fail(Fault::kIo, "no answer");
    log->read({&ref, 1}, [&](const Result<log::Log::Records>& records) {
      payload = records ? Result<std::string>(std::string(records->front().payload)) : records.error();
    });
    run();
    return payload;
  }

  Payloads all_files() {
    Payloads files;
    for (const std::string& name : files_in(disk, "log", "")) files.push_back(name + disk.read_file("log", name));
    return files;
  }

  // Leaves a durable record, then a torn one.
  void tear_the_tail() {
    write("whole");
    const std::string witness = disk.read_file("log", "synced");
    const log::RecordRef torn = write("torn");
    kill();
    disk.flip_bit("log", first, torn.position.value);
    disk.write_file("log", "synced", witness);
  }

  const std::string first = log::segment_name(LogPosition(0));
  log::Options options{.segment_size = 32 * kKiB, .block_size = 8 * kKiB, .tail_budget = 16 * kKiB};
  SimDisk disk;
  SimExecutor core;
  SimExecutor worker;
  std::optional<log::Log> log;
};

TEST_F(LogTest, OneSyncCoversAllThatGatheredWhileTheWriterWasBusy) {
  write("opens the file");
  const std::uint64_t syncs = disk.syncs();
  const LogPosition before = log->settled();
  for (int i = 0; i < 200; ++i) {
    append(padded("", 100));
    log->flush();
  }
  EXPECT_EQ(log->settled(), before);
  run();
  EXPECT_EQ(disk.syncs(), syncs + 1);
  EXPECT_EQ(log->settled(), log->appended());
  EXPECT_THAT(must(after_power_cut()), SizeIs(201));
}

TEST_F(LogTest, AnIdleLogStopsWriting) {
  write("only");
  tend();
  const std::uint64_t syncs = disk.syncs();
  tend();
  flush();
  EXPECT_EQ(disk.syncs(), syncs);
}

TEST_F(LogTest, RecordsOfAnySizeSurviveRollsAndAreReadBack) {
  Payloads written;
  std::vector<log::RecordRef> refs;
  for (const std::size_t size : {0, 1, 4052, 4088, 4096, 8192, 32'000, 100'000, 7, 32'768, 32'768, 5}) {
    refs.push_back(append(written.emplace_back(padded(std::to_string(refs.size()), size))));
    if (size % 2 == 1) flush();
  }
  EXPECT_GT(log->segments().size(), 5U);
  EXPECT_FALSE(log->peek(refs.front().position));
  for (std::size_t i = 0; i < refs.size(); ++i) EXPECT_EQ(must(read(refs[i])), written[i]);
  EXPECT_EQ(must(after_power_cut()), written);
  disk.set_cache_cold(true);
  for (std::size_t i = 0; i < refs.size(); ++i) EXPECT_EQ(must(read({refs[i].position})), written[i]);
}

TEST_F(LogTest, AnyChoiceOfRecordsIsReadTogetherInAnyOrder) {
  std::mt19937 random(7);
  Payloads written;
  std::vector<log::RecordRef> refs;
  while (log->segments().size() < 5) {
    refs.push_back(write(written.emplace_back(padded(std::to_string(refs.size()), random() % 300))));
  }
  for (int round = 0; round < 50; ++round) {
    disk.set_cache_cold(round % 2 == 0);
    std::vector<log::RecordRef> wanted;
    Payloads expected;
    // Mostly forward in small steps, with repeats, steps back, and ids whose size is unknown.
    for (std::size_t at = random() % refs.size(); wanted.size() < 40; at += refs.size() - 1 + (random() % 5)) {
      at %= refs.size();
      wanted.push_back(random() % 8 == 0 ? log::RecordRef{refs[at].position} : refs[at]);
      expected.push_back(written[at]);
    }
    Payloads found;
    log->read(wanted, [&](const Result<log::Log::Records>& records) {
      for (const log::Record& record : must(records)) found.emplace_back(record.payload);
    });
    run();
    EXPECT_EQ(found, expected);
  }
}

TEST_F(LogTest, DamageAmongRecordsReadTogetherIsNamedAtItsOwnPosition) {
  const std::vector refs{append("sound"), append("damaged"), write("sound too")};
  write_segments(3);
  disk.flip_bit("log", first, refs[1].position.value + 10);
  Status outcome;
  log->read(refs, [&](const Result<log::Log::Records>& records) { outcome = records ? Status() : records.error(); });
  run();
  EXPECT_THAT(outcome, Fails(Fault::kCorrupt, fmt::format("{} at byte {}:", first, refs[1].position.value)));
}

TEST_F(LogTest, APositionWhereNoRecordStartsIsNotFound) {
  const log::RecordRef old = write("on the disk");
  write_segments(3);
  const log::RecordRef fresh = write("in memory");
  for (const std::uint64_t position :
       {old.position.value + 1, log->segments()[1].value - 1, fresh.position.value + 1, log->appended().value}) {
    EXPECT_THAT(read({LogPosition(position)}), Fails(Fault::kNotFound, "no record starts"));
  }
}

TEST_F(LogTest, APowerCutAtAnyStepLeavesAPrefixWithAllThatHadSettled) {
  std::mt19937_64 random(1);
  Payloads written;
  std::size_t tails_cut = 0;
  for (std::uint64_t seed = 1; seed <= seed_count(150); ++seed) {
    SCOPED_TRACE(seed);
    if (seed % 10 == 0) {
      kill();
      for (const std::string& name : files_in(disk, "log", "")) disk.delete_file("log", name);
      written = must(reopen());
    }
    std::size_t settled = written.size();
    disk.halt_after(random() % 14);
    while (!log->failure()) {
      for (auto count = 1 + random() % 4; count > 0; --count) {
        append(written.emplace_back(padded(std::to_string(random()), random() % 6000)));
      }
      flush();
      if (log->settled() == log->appended()) settled = written.size();
    }
    const std::size_t cuts = files_in(disk, "log", ".cut").size();
    kill();
    disk.lose_power(seed);
    disk.halt_after(random() % 8);
    EXPECT_TRUE(reopen() || disk.halted());

    const Payloads replayed = must(after_power_cut(seed, Unsynced::kRandom));
    ASSERT_GE(replayed.size(), settled);
    written.resize(replayed.size());
    ASSERT_TRUE(replayed == written);
    tails_cut += files_in(disk, "log", ".cut").size() - cuts;
  }
  EXPECT_GT(tails_cut, 10U);
}

TEST_F(LogTest, ATornTailIsCutAndKeptAside) {
  tear_the_tail();
  EXPECT_THAT(must(reopen()), ElementsAre("whole"));
  EXPECT_THAT(disk.read_file("log", files_in(disk, "log", ".cut").at(0)), ::testing::HasSubstr("torn"));
  write("next");
  EXPECT_THAT(must(after_power_cut()), ElementsAre("whole", "next"));
}

TEST_F(LogTest, ATornTailOnAFullDiskDoesNotStopTheStart) {
  tear_the_tail();
  disk.set_capacity(disk.used());
  EXPECT_THAT(must(reopen()), ElementsAre("whole"));
}

TEST_F(LogTest, WhatWasReplayedAfterAKillSurvivesAPowerCut) {
  write("synced");
  disk.fail_sync();
  write("only written");
  EXPECT_THAT(must(reopen()), SizeIs(2));
  EXPECT_THAT(must(after_power_cut()), SizeIs(2));
}

TEST_F(LogTest, AFlippedBitInAnySyncedRecordIsReportedAndNothingIsChanged) {
  std::vector<log::RecordRef> refs;
  refs.reserve(24);
  for (int i = 0; i < 24; ++i) refs.push_back(write(padded("", 3000)));
  tend();
  const std::vector<LogPosition> segments = log->segments();
  kill();
  for (const log::RecordRef& ref : refs) {
    const LogPosition base = std::ranges::upper_bound(segments, ref.position)[-1];
    const std::string name = log::segment_name(base);
    const std::uint64_t at = ref.position.value - base.value;
    for (const std::uint64_t byte : {0U, 4U, 6U, 7U, ref.size - 1}) {
      disk.flip_bit("log", name, at + byte);
      const Payloads before = all_files();
      EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, fmt::format("{} at byte {}:", name, at)));
      EXPECT_TRUE(all_files() == before);
      disk.flip_bit("log", name, at + byte);
    }
  }
  for (const std::string& name : segments_on(disk)) {
    disk.flip_bit("log", name, 16);  // The version.
    EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, name + " at byte 0:"));
    disk.flip_bit("log", name, 16);
  }
  EXPECT_THAT(must(reopen()), SizeIs(refs.size()));
}

TEST_F(LogTest, DamageToTheLastBatchIsNotTakenForATornTail) {
  write("first");
  const log::RecordRef last = write("acknowledged just before kill -9");
  kill();
  const std::string bytes = disk.read_file("log", first);
  disk.flip_bit("log", first, last.position.value + 10);
  EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, fmt::format("at byte {}:", last.position.value)));
  disk.write_file("log", first, bytes.substr(0, last.position.value));
  EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, fmt::format("at byte {}:", last.position.value)));
}

TEST_F(LogTest, AShortenedEndIsNoticedAfterAPowerCutOnceTheLogWasTended) {
  const log::RecordRef last = write("tended");
  tend();
  kill();
  disk.lose_power(1, Unsynced::kDropAll);
  disk.truncate_file("log", first, last.position.value);
  EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, "had been synced"));
}

TEST_F(LogTest, ADamagedRecordIsNeverServed) {
  const log::RecordRef ref = write("precious");
  write_segments(3);
  disk.flip_bit("log", first, ref.position.value + 10);
  EXPECT_THAT(read(ref), Fails(Fault::kCorrupt, fmt::format("{} at byte {}:", first, ref.position.value)));
}

TEST_F(LogTest, AMissingOrShortenedSegmentIsReported) {
  const Payloads written = write_segments(5);
  const LogPosition end = log->appended();
  kill();
  const std::vector<std::string> names = segments_on(disk);
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const std::string bytes = disk.read_file("log", name);
    if (name != names.front()) {
      disk.delete_file("log", name);
      EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, "missing"));
      EXPECT_THAT(reopen(end), Fails(Fault::kCorrupt, ""));
    }
    disk.write_file("log", name, bytes.substr(0, 2000));
    EXPECT_THAT(reopen(), Fails(Fault::kCorrupt, name));
    EXPECT_THAT(reopen(end), Fails(Fault::kCorrupt, name));
    disk.write_file("log", name, bytes);
  }
  EXPECT_TRUE(must(reopen()) == written);
}

TEST_F(LogTest, ACutThatIsKilledAtAnyStepAndRunAgainSurvivesAPowerCut) {
  const log::Salt salt = must(log::survey(disk.folder("log"), {})).salt;
  const Payloads kept = write_segments(2);
  const LogPosition position = log->appended();
  bool killed = true;
  for (std::uint64_t steps = 0; killed; ++steps) {
    SCOPED_TRACE(steps);
    write_segments(4);
    tend();
    kill();
    disk.halt_after(steps);
    killed = !log::cut_back(disk.folder("log"), salt, position);
    disk.forget_failures();
    must(log::cut_back(disk.folder("log"), salt, position));
    EXPECT_TRUE(must(after_power_cut()) == kept);
  }
}

TEST_F(LogTest, ANewerFormatIsRefusedUntouched) {
  write_segments(2);
  kill();
  for (const std::string& name : segments_on(disk)) {
    const std::string original = disk.read_file("log", name);
    const auto salt = load<log::Salt>(original.data() + 20);
    std::string payload = log::segment_header_payload(salt);
    store_at(payload.data() + 8, log::kFormatVersion + 1);
    std::string newer = original;
    log::write_record(newer.data(), salt, *log::parse_segment_name(name), log::kSegmentHeader, {payload});
    disk.write_file("log", name, newer);
    const Payloads before = all_files();
    EXPECT_THAT(reopen(), Fails(Fault::kUnsupported, name + " needs a newer Escrow"));
    EXPECT_TRUE(all_files() == before);
    disk.write_file("log", name, original);
  }
}

TEST_F(LogTest, AFailedSyncStopsAllWriting) {
  write("synced");
  const LogPosition settled = log->settled();
  disk.fail_sync();
  write("in doubt");
  const std::uint64_t bytes = disk.bytes_written();
  write("later");
  tend();
  EXPECT_TRUE(log->failure());
  EXPECT_EQ(log->settled(), settled);
  EXPECT_EQ(disk.bytes_written(), bytes);
}

TEST_F(LogTest, AFullDiskSpendsTheReserveThenStallsThenResumes) {
  Payloads written = write_segments(2);
  disk.set_capacity(disk.used());
  while (!log->out_of_space()) write(written.emplace_back(padded(std::to_string(written.size()), 3000)));
  EXPECT_GE(log->segments().size(), 3U);
  EXPECT_THAT(files_in(disk, "log", "reserve"), IsEmpty());
  const LogPosition stalled = log->settled();
  for (int i = 0; i < 30; ++i) write(written.emplace_back(padded(std::to_string(i), 3000)));
  tend();
  EXPECT_EQ(log->settled(), stalled);
  EXPECT_FALSE(log->failure());

  disk.set_capacity(kGiB);
  tend();
  EXPECT_EQ(log->settled(), log->appended());
  EXPECT_THAT(files_in(disk, "log", "reserve"), SizeIs(1));
  EXPECT_TRUE(must(after_power_cut()) == written);
}

TEST_F(LogTest, AsyncFlushSettlesOnWritingAndSyncsWhenTended) {
  options.sync_before_settling = false;
  must(reopen());
  write("tended");
  EXPECT_EQ(log->settled(), log->appended());
  EXPECT_LT(log->durable(), log->appended());
  tend();
  write("at risk");
  EXPECT_THAT(must(after_power_cut()), ElementsAre("tended"));
  write("killed");
  EXPECT_THAT(must(reopen()), ElementsAre("tended", "killed"));
}

TEST_F(LogTest, AFailedDeletionLeavesNoGapBehind) {
  write_segments(7);
  disk.fail_sync();
  log->delete_before(log->segments()[2]);
  run();
  log->delete_before(log->segments()[1]);
  run();
  EXPECT_EQ(segments_on(disk).front(), log::segment_name(log->start()));
  EXPECT_THAT(after_power_cut(), Succeeds());
}

}  // namespace
}  // namespace escrow::testing
