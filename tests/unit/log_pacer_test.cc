#include <gmock/gmock.h>

#include "log/pacer.h"
#include "support/sim_executor.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;

class PacerTest : public ::testing::Test {
 protected:
  // Runs syncs of that length, each but the first posted during the one before, and returns how long each waited.
  std::vector<std::chrono::microseconds> waits_of(std::size_t count, std::chrono::microseconds length) {
    std::vector<std::chrono::microseconds> waits;
    log::Pacer::Time free_at = now;
    Task sync = [&] {
      waits.push_back(std::chrono::duration_cast<std::chrono::microseconds>(now - free_at));
      if (waits.size() < count) pacer.post(sync);
      free_at = now += length;
    };
    pacer.post(sync);
    thread.run_all();
    return waits;
  }

  log::Pacer::Time now;
  SimExecutor thread;
  log::Pacer pacer{thread, {[this] { return now; }, [this](log::Pacer::Time time) { now = std::max(now, time); }}};
};

TEST_F(PacerTest, ALoneClientNeverWaits) {
  for (int transaction = 0; transaction < 5; ++transaction) EXPECT_THAT(waits_of(3, 100us), Each(0us));
}

TEST_F(PacerTest, UnbrokenSyncsRestAsLongAsTheyWorkUntilThereIsABreak) {
  EXPECT_THAT(waits_of(5, 40us), ElementsAre(0us, 0us, 0us, 40us, 40us));
  EXPECT_THAT(waits_of(1, 40us), ElementsAre(0us));
}

TEST_F(PacerTest, ASlowerDiskRestsLessAndASlowOneNever) {
  EXPECT_THAT(waits_of(4, 250us), ElementsAre(0us, 0us, 0us, 50us));
  EXPECT_THAT(waits_of(10, 2ms), Each(0us));
}

}  // namespace
}  // namespace escrow::testing
