#include <gmock/gmock.h>

#include "cluster/papers.h"
#include "cluster/placement.h"
#include "store/sealed_file.h"
#include "support/results.h"
#include "support/sim_disk.h"

namespace escrow::cluster {
namespace {

History history_of(std::initializer_list<std::pair<int, int>> terms) {
  History history;
  for (const auto& [epoch, start] : terms) history.begin(Epoch(epoch), LogPosition(start));
  return history;
}

TEST(History, LogsPartWhereEitherBeginsATermThatTheOtherLacks) {
  const History old = history_of({{1, 28}, {2, 500}});
  EXPECT_EQ(old.parting_from(old).value, UINT64_MAX);
  EXPECT_EQ(old.parting_from(history_of({{1, 28}, {2, 500}, {4, 900}})).value, 900U);
  EXPECT_EQ(old.parting_from(history_of({{1, 28}, {3, 700}})).value, 500U);
  EXPECT_EQ(old.parting_from(history_of({{1, 28}, {3, 300}})).value, 300U);
}

TEST(History, ALeaderForgetsTheTermsThatItsLogNeverReached) {
  EXPECT_EQ(history_of({{1, 28}, {2, 500}, {3, 400}}), history_of({{1, 28}, {3, 400}}));
}

// These bytes are released: every later build must read them.
TEST(Papers, OfVersionOneKeepOpening) {
  testing::SimDisk disk;
  Folder& folder = disk.folder("log");
  const std::string body("\x01\x07\x08\x09\x80\x20\x02\x01\x1C\x03\xF4\x03\x00\xD8\x04", 15);
  testing::must(store::write_sealed(folder, log::kReplicaFile, body));
  const Papers papers = testing::must(Papers::read(folder));
  EXPECT_EQ(std::tuple(papers.cluster.value, papers.replica.value, papers.salt.value, papers.start.value),
            std::tuple(7U, 8U, 9U, 4096U));
  EXPECT_EQ(papers.history, history_of({{1, 28}, {3, 500}}));
  EXPECT_EQ(papers.cut_at.value, 600U);

  EXPECT_THAT(check_belongs(folder, ClusterId(7)), testing::Succeeds());
  EXPECT_THAT(check_belongs(folder, ClusterId(6)), testing::Fails(Fault::kConflict, "another cluster"));
  EXPECT_THAT(check_belongs(folder, std::nullopt), testing::Fails(Fault::kConflict, "is a replica"));
  testing::must(store::write_sealed(folder, log::kReplicaFile, "\x02" + body.substr(1)));
  EXPECT_THAT(Papers::read(folder), testing::Fails(Fault::kUnsupported, "newer"));
}

TEST(Papers, AreSavedOnAFullDiskWhileTheLogHasAReserve) {
  testing::SimDisk disk;
  Folder& folder = disk.folder("log");
  disk.write_file("log", log::kReserveFile, std::string(256 * kKiB, '\0'));
  Papers papers;
  for (int epoch = 1; epoch <= 2; ++epoch) {
    disk.set_capacity(disk.used());
    papers.history.begin(Epoch(epoch), LogPosition(28));
    EXPECT_THAT(papers.write(folder), testing::Succeeds());
  }
  disk.lose_power(1, testing::Unsynced::kDropAll);
  EXPECT_EQ(testing::must(Papers::read(folder)).history, papers.history);
  EXPECT_EQ(disk.read_file("log", log::kReserveFile).size(), 128 * kKiB);

  disk.delete_file("log", log::kReserveFile);
  disk.set_capacity(disk.used());
  EXPECT_THAT(Papers().write(folder), testing::Fails(Fault::kNoSpace, "replica"));
  EXPECT_EQ(testing::must(Papers::read(folder)).history, papers.history);
}

class PlacementTest : public ::testing::Test {
 protected:
  static std::vector<Member> members(std::string_view names) {
    std::vector<Member> all;
    for (const char name : names) all.push_back({std::string(1, name), ReplicaId(1)});
    return all;
  }

  PlacementTest() {
    for (const char* name : {"a", "b", "c", "d"}) view.nodes[name].alive = true;
    view.shards = {{.state = {Epoch(1), members("a")[0], members("a"), {"a"}}}};
  }

  // The nodes and the in-sync set, after the leader has found these members fit.
  std::string revise(std::string_view fit) {
    const ShardState& state = view.shards[0].state = revision(view, 0, members(fit), 3, 2);
    std::string text;
    for (const std::string& node : state.nodes) text += node;
    text += ' ';
    for (const Member& member : state.in_sync) text += member.node;
    return text;
  }

  View view;
};

TEST_F(PlacementTest, TheSetNeverFallsBelowItsMinimumAndADeadNodeKeepsItsPlace) {
  EXPECT_EQ(revise("a"), "abc a");
  EXPECT_EQ(revise("abc"), "abc abc");
  view.nodes["c"].alive = false;
  EXPECT_EQ(revise("ab"), "abc ab");
  EXPECT_EQ(revise("a"), "abc ab");
  EXPECT_EQ(succession(view.shards[0].state, members("b")[0], 2).in_sync, members("ab"));
  EXPECT_EQ(revise("ac"), "abc ac");
}

TEST_F(PlacementTest, ADrainingNodeStaysUntilItsReplacementIsInSync) {
  revise("a");
  revise("abc");
  view.nodes["b"].draining = true;
  EXPECT_EQ(revise("abc"), "abcd abc");
  EXPECT_EQ(revise("abcd"), "abcd abcd");
  EXPECT_EQ(revise("abcd"), "acd acd");
  view.nodes["c"].draining = view.nodes["d"].draining = true;
  EXPECT_EQ(revise("acd"), "acd acd");
}

}  // namespace
}  // namespace escrow::cluster
