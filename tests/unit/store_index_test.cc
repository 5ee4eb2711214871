#include <map>
#include <random>
#include <set>

#include "store/key_index.h"
#include "store/moved_table.h"
#include "store/timer_wheel.h"
#include "support/sim_storage.h"

namespace escrow::testing {
namespace {

using store::FlatArray;

// Each index is compared with a plain container, under a cache of four pages.
class IndexTest : public ::testing::Test {
 protected:
  void write_pages() {
    store::PageBatch batch = pages.take_dirty();
    pages.finish_write(batch, static_cast<bool>(pages.write(batch)));
  }

  SimDisk disk;
  store::PageFile pages{must(disk.folder("index").open("pages", OpenMode::kWrite)), "pages", 7, 4};
  std::mt19937_64 random{1};
};

TEST_F(IndexTest, AFlatArrayKeepsWhatWasSetThroughEvictionsFailedWritesAndReuse) {
  using Array = FlatArray<std::uint64_t>;
  constexpr std::uint64_t kSpan = 3 * Array::kPerExtent;
  Array array;
  std::map<std::uint64_t, std::uint64_t> model;
  std::uint64_t floor = 0;
  for (int round = 1; round <= 200; ++round) {
    store::PageBatch batch = pages.take_dirty();
    for (int i = 0; i < 10; ++i) {
      const std::uint64_t index = floor + random() % (kSpan / 97) * 97;
      ASSERT_EQ(array.get(pages, index), model[index]);
      array.set(pages, index, model[index] = random(), LogPosition(1));
    }
    if (round % 7 == 0) disk.fail_write(1, Fault::kNoSpace);
    pages.finish_write(batch, static_cast<bool>(pages.write(batch)));
    if (round % 20 != 0) continue;
    array.free_below(pages, floor += Array::kPerExtent);
    model.erase(model.begin(), model.lower_bound(floor));
    pages.begin_checkpoint();
    pages.finish_checkpoint();
  }
  for (const auto& [index, value] : model) ASSERT_EQ(array.get(pages, index), value);
  EXPECT_EQ(pages.size(), 3 * store::kExtentPages * kPageSize);
}

TEST_F(IndexTest, AFreedExtentIsReusedOnlyAfterTheNextCheckpoint) {
  const store::ExtentSlot slot = pages.allocate_extent();
  pages.begin_checkpoint();
  pages.free_extent(slot);
  pages.finish_checkpoint();
  pages.begin_checkpoint();
  EXPECT_NE(pages.allocate_extent(), slot);
  pages.finish_checkpoint();
  EXPECT_EQ(pages.allocate_extent(), slot);
}

TEST_F(IndexTest, ADamagedPageIsNeverServed) {
  FlatArray<std::uint64_t> array;
  for (std::uint64_t page = 0; page < 16; ++page) {
    array.set(pages, page * decltype(array)::kPerPage, page + 1, LogPosition(1));
    write_pages();
  }
  disk.flip_bit("index", "pages", 100);
  EXPECT_THROW(static_cast<void>(array.get(pages, 0)), store::IndexDamaged);
}

TEST_F(IndexTest, TimersFireNeitherEarlyNorLateAndCancelledOnesNever) {
  store::TimerWheel wheel(pages);
  std::set<std::pair<Timestamp, TimerId>> model;
  Timestamp now = from_epoch_millis(1'800'000'000'000);
  const auto fire_until = [&](Timestamp until) {
    while (wheel.next_work() <= until) {
      now = std::max(now, wheel.next_work());
      wheel.advance(now);
      while (const auto timer = wheel.first_due(now)) {
        ASSERT_EQ(timer->due, now);
        ASSERT_EQ(model.erase({timer->due, timer->id}), 1U);
        wheel.remove(timer->id);
      }
    }
    now = until;
    ASSERT_TRUE(model.empty() || model.begin()->first > now);
  };
  for (int round = 0; round < 40; ++round) {
    for (int i = 0; i < 50; ++i) {
      const Millis delay(1 + random() % (std::uint64_t{1} << (random() % 25)));
      const store::Timer timer{{.body = LogPosition(1)}, wheel.next_id(), now + delay};
      wheel.add(timer, now);
      if (i % 5 == 0) {
        wheel.remove(timer.id);
      } else {
        model.emplace(timer.due, timer.id);
      }
    }
    write_pages();
    ASSERT_NO_FATAL_FAILURE(fire_until(now + Millis(random() % 400'000)));
    std::size_t owed = 0;
    wheel.visit_waiting_before(LogPosition(2), [&](const store::Timer& /*timer*/) { ++owed; });
    ASSERT_EQ(owed, model.size());
  }
  fire_until(now + std::chrono::hours(10));
  EXPECT_EQ(wheel.waiting().size(), 0U);
}

TEST_F(IndexTest, KeysAreFoundNewestFirstAcrossRunsUntilTrimmed) {
  store::KeyIndex index(pages);
  constexpr std::uint32_t kWanted = 4242;
  std::vector<LogPosition> model;
  LogPosition position(1);
  for (int i = 0; i < 150'000; ++i) {
    position.value += i == 140'000 ? 5 * kGiB : 100;  // Further than an entry's distance can say.
    const auto hash = static_cast<std::uint32_t>(random() % 5000);
    index.add(hash, position);
    if (hash == kWanted) model.insert(model.begin(), position);
    if (pages.wants_write()) write_pages();
  }
  const auto find = [&] {
    std::vector<LogPosition> found;
    for (LogPosition before(position.value + 1); before;) before = index.step(kWanted, before, found);
    return found;
  };
  EXPECT_EQ(find(), model);

  const LogPosition start(135'000 * 100);
  index.trim(start);
  EXPECT_LT(find().size(), model.size());
  std::erase_if(model, [&](LogPosition record) { return record < start; });
  EXPECT_THAT(find(), ::testing::IsSupersetOf(model));
}

TEST_F(IndexTest, TheMovedTableLeadsToTheNewestCopy) {
  store::MovedTable table(pages);
  std::map<std::uint64_t, LogPosition> model;
  LogPosition position(100'000);
  LogPosition start;
  for (int round = 0; round < 6; ++round) {
    if (round == 4) start = LogPosition(position.value + 1);
    for (std::uint64_t id = 1 + random() % 4; id < 1000; id += 1 + random() % 4) {
      table.add(MessageId(id), model[id] = position = LogPosition(position.value + 10));
    }
    write_pages();
  }
  for (std::uint64_t id = 0; id < 1010; ++id) ASSERT_EQ(table.find(MessageId(id)), model[id]);
  table.trim(start);
  for (const auto& [id, copy] : model) ASSERT_EQ(table.find(MessageId(id)), copy < start ? LogPosition() : copy);
}

}  // namespace
}  // namespace escrow::testing
