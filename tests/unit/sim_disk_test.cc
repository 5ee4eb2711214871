#include "support/sim_disk.h"

#include <gmock/gmock.h>

#include <set>

#include "support/results.h"

namespace escrow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

std::shared_ptr<File> open(SimDisk& disk, const std::string& name, OpenMode mode = OpenMode::kWrite) {
  return must(disk.folder("d").open(name, mode));
}

// Every state that `observe` finds after `change` and a power cut, over many seeds.
template <class Change, class Observe>
std::set<std::string> outcomes(std::string_view synced, Change change, Observe observe) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SimDisk disk;
    disk.write_file("d", "a", synced);
    change(disk);
    disk.lose_power(seed);
    seen.insert(observe(disk));
  }
  return seen;
}

std::string file_a(SimDisk& disk) { return disk.read_file("d", "a"); }

TEST(SimDisk, SectorsAreKeptOrDroppedWholeAndIndependently) {
  const std::string old(512, 'o');
  const std::string young(512, 'n');
  const auto overwrite = [&](SimDisk& disk) { must(open(disk, "a")->write(0, young + young)); };
  EXPECT_THAT(outcomes(old + old, overwrite, file_a),
              UnorderedElementsAre(old + old, old + young, young + old, young + young));
}

TEST(SimDisk, ASectorWrittenTwiceIsLeftAsItOnceWas) {
  const auto write_twice = [](SimDisk& disk) {
    must(open(disk, "a")->write(0, "1"));
    must(open(disk, "a")->write(1, "2"));
  };
  EXPECT_THAT(outcomes("..", write_twice, file_a), UnorderedElementsAre("..", "1.", "12"));
}

TEST(SimDisk, TheSizeCanOutliveTheData) {
  const auto append = [](SimDisk& disk) { must(open(disk, "a")->write(1, "b")); };
  EXPECT_THAT(outcomes("a", append, file_a), UnorderedElementsAre("a", "ab", std::string("a\0", 2)));
}

TEST(SimDisk, ARenameIsAtomicButNotDurable) {
  const auto replace = [](SimDisk& disk) {
    const auto file = open(disk, "new");
    must(file->write(0, "new"));
    must(file->sync());
    must(disk.folder("d").rename("new", "a"));
  };
  EXPECT_THAT(outcomes("old", replace, file_a), UnorderedElementsAre("old", "new"));
  const auto replace_and_sync = [&](SimDisk& disk) {
    replace(disk);
    must(disk.folder("d").sync());
  };
  EXPECT_THAT(outcomes("old", replace_and_sync, file_a), ElementsAre("new"));
}

TEST(SimDisk, NamesAreKeptOrDroppedIndependently) {
  const auto change = [](SimDisk& disk) {
    must(open(disk, "b")->sync());
    must(disk.folder("d").remove("a"));
  };
  const auto names = [](SimDisk& disk) {
    std::string all;
    for (const std::string& name : must(disk.folder("d").list())) all += name;
    return all;
  };
  EXPECT_THAT(outcomes("", change, names), UnorderedElementsAre("", "a", "b", "ab"));
}

TEST(SimDisk, ASeedOrAModeFixesTheOutcome) {
  const std::string young(20'000, 'n');
  const auto after = [&](Unsynced mode) {
    SimDisk disk;
    disk.write_file("d", "a", std::string(10'000, 'o'));
    must(open(disk, "a")->write(0, young));
    disk.lose_power(7, mode);
    return file_a(disk);
  };
  EXPECT_EQ(after(Unsynced::kRandom), after(Unsynced::kRandom));
  EXPECT_EQ(after(Unsynced::kKeepAll), young);
  EXPECT_EQ(after(Unsynced::kDropAll), std::string(10'000, 'o'));
}

TEST(SimDisk, APowerCutKillsHandlesAndBringsNothingBack) {
  SimDisk disk;
  disk.write_file("d", "a", "a");
  const auto file = open(disk, "a");
  must(file->write(1, "bc"));
  disk.lose_power(0, Unsynced::kDropAll);
  EXPECT_THAT(file->write(0, "x"), Fails(Fault::kIo, "power cut"));
  EXPECT_THAT(file->sync(), Fails(Fault::kIo, "power cut"));
  must(open(disk, "a")->allocate(3));
  EXPECT_EQ(file_a(disk), std::string("a\0\0", 3));
}

TEST(SimDisk, FoldersShareSpaceWhichAnOpenFileHolds) {
  SimDisk disk(40 * kGiB);
  auto large = must(disk.folder("other").open("large", OpenMode::kWrite));
  must(large->allocate((40 * kGiB) - kPageSize));
  const auto small = open(disk, "a");
  EXPECT_THAT(small->allocate(kPageSize + 1), Fails(Fault::kNoSpace, "d/a"));
  EXPECT_THAT(small->write(0, std::string(kPageSize + 1, 'x')), Fails(Fault::kNoSpace, "d/a"));
  EXPECT_EQ(file_a(disk), std::string(kPageSize, 'x'));
  EXPECT_THAT(large->write(kGiB, "reserved"), Succeeds());

  must(disk.folder("other").remove("large"));
  EXPECT_EQ(must(disk.folder("d").space()).available, 0);
  large.reset();
  EXPECT_EQ(disk.used(), kPageSize);
}

TEST(SimDisk, FailsTheChosenWriteAndSync) {
  SimDisk disk;
  disk.write_file("d", "a", "");
  const auto file = open(disk, "a");
  disk.fail_write(2, Fault::kNoSpace);
  disk.fail_sync(2);
  must(file->write(0, "1"));
  must(file->sync());
  EXPECT_THAT(file->write(1, "2"), Fails(Fault::kNoSpace, "d/a"));
  must(file->write(1, "3"));
  EXPECT_THAT(file->sync(), Fails(Fault::kIo, "d/a"));
  EXPECT_EQ(disk.syncs(), 1);
  EXPECT_EQ(disk.bytes_written(), 2);
  disk.lose_power(0, Unsynced::kDropAll);
  EXPECT_EQ(file_a(disk), "1");
}

TEST(SimDisk, HaltsUntilThePowerCut) {
  SimDisk disk;
  disk.halt_after(2);
  const auto file = open(disk, "a");
  must(file->write(0, "x"));
  EXPECT_FALSE(disk.halted());
  EXPECT_THAT(file->sync(), Fails(Fault::kIo, "halted"));
  EXPECT_THAT(disk.folder("d").sync(), Fails(Fault::kIo, "halted"));
  EXPECT_TRUE(disk.halted());
  disk.lose_power(0);
  EXPECT_THAT(disk.folder("d").sync(), Succeeds());
}

TEST(SimDisk, AColdCacheMisses) {
  SimDisk disk;
  disk.write_file("d", "a", "hello");
  std::string bytes(5, '?');
  EXPECT_TRUE(open(disk, "a")->read_cached(0, bytes));
  EXPECT_EQ(bytes, "hello");
  disk.set_cache_cold(true);
  EXPECT_FALSE(open(disk, "a")->read_cached(0, bytes));
}

TEST(SimDisk, DamageOutlivesAPowerCut) {
  SimDisk disk;
  disk.write_file("d", "a", "hello");
  disk.truncate_file("d", "a", 4);
  disk.flip_bit("d", "a", 0, 5);
  disk.lose_power(0, Unsynced::kDropAll);
  EXPECT_EQ(file_a(disk), "Hell");
  disk.delete_file("d", "a");
  disk.lose_power(0, Unsynced::kDropAll);
  EXPECT_THAT(must(disk.folder("d").list()), IsEmpty());
}

TEST(SimDiskDeathTest, AMisalignedDirectWriteAborts) {
  SimDisk disk;
  EXPECT_DEATH(must(open(disk, "a", OpenMode::kDirect)->write(0, "short")), "broken invariant");
}

}  // namespace
}  // namespace escrow::testing
