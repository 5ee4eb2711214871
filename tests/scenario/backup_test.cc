#include "store/backup.h"

#include <random>

#include "base/forwarding_folder.h"
#include "support/sim_repair.h"

namespace escrow::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

// Lets something else happen before each file is opened, and before each listing.
class BusyFolder final : public ForwardingFolder {
 public:
  BusyFolder(Folder& folder, std::function<void()> meanwhile)
      : ForwardingFolder(folder), meanwhile_(std::move(meanwhile)) {}

  Result<std::shared_ptr<File>> open(const std::string& name, OpenMode mode) override {
    meanwhile_();
    return ForwardingFolder::open(name, mode);
  }
  Result<std::vector<std::string>> list() override {
    meanwhile_();
    return ForwardingFolder::list();
  }

 private:
  std::function<void()> meanwhile_;
};

Result<log::Copied> back_up(Folder& source, Folder& target) { return store::back_up({{source, target}}); }

// What comes of starting a broker from `copy`.
Status restore(SimDisk& copy) {
  SimNode node(tiny_segments());
  node.kill();
  replace_files(node.disk, all_files(copy));
  return node.start();
}

TEST(Backup, HoldsAllThatWasAcknowledgedWhileSendsAndRetentionGoOn) {
  int outrun = 0;
  for (std::uint64_t seed = 1; seed <= seed_count(6); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937_64 random(seed);
    app::Settings settings = tiny_segments();
    settings.retention = 1s;
    SimNode node(settings);
    SimProducer shop(node);
    create_topic(node, "orders", 1);
    SimConsumer(node, "billing").subscribe("orders");
    std::vector<std::string> sent;
    const auto work = [&] {
      shop.end(shop.send_half("orders", sent.emplace_back(std::to_string(sent.size()))), Say::kCommit);
      shop.send(kUnowedTopic, padded("filler", random() % 8000));
      node.jump(Millis(random() % 400));
    };
    for (int step = 0; step < 20; ++step) work();

    const std::size_t acknowledged = sent.size();
    SimDisk copy;
    BusyFolder source(node.disk.folder("log"), [&] {
      if (random() % 3 == 0) work();
    });
    BusyFolder target(copy.folder("log"), [&] {
      for (int step = 0; step < 5; ++step) work();
    });
    must(back_up(source, target));
    outrun += segments_on(node.disk).front() > segments_on(copy).back() ? 1 : 0;
    copy.lose_power(seed, Unsynced::kDropAll);
    node.kill();
    replace_files(node.disk, all_files(copy));
    must(node.start());
    const std::vector<std::string> restored = bodies_in(node, "orders");
    ASSERT_GE(restored.size(), acknowledged);
    sent.resize(restored.size());
    EXPECT_EQ(restored, sent);
  }
  EXPECT_GT(outrun, 0);
}

TEST(Backup, OneThatWasInterruptedOrMetDamageStartsNoBroker) {
  SimNode node(tiny_segments());
  fill_segments(node, 2);
  SimProducer(node).send("orders", "last");
  node.stop();
  const auto original = all_files(node.disk);
  for (std::uint64_t steps = 2; true; ++steps) {
    SimDisk copy;
    copy.halt_after(steps);
    const bool finished = static_cast<bool>(back_up(node.disk.folder("log"), copy.folder("log")));
    copy.lose_power(steps);
    replace_files(node.disk, all_files(copy));
    if (const Status started = node.start(); started) {
      EXPECT_THAT(bodies_in(node, "orders"), ElementsAre("last"));
    } else {
      EXPECT_THAT(started, Fails(Fault::kCorrupt, "never finished"));
      EXPECT_FALSE(finished);
    }
    node.kill();
    replace_files(node.disk, original);
    if (finished) break;
  }
  for (const std::string& name : segments_on(node.disk)) {
    SimDisk copy;
    node.disk.flip_bit("log", name, 30);
    EXPECT_THAT(back_up(node.disk.folder("log"), copy.folder("log")), Fails(Fault::kCorrupt, name + " at byte 28"));
    node.disk.flip_bit("log", name, 30);
  }
}

TEST(Backup, DamageDoesNotPassForTheTailWhenTheWitnessIsGone) {
  SimNode node(tiny_segments());
  fill_segments(node, 2);
  SimProducer(node).send("orders", "last");
  node.advance(1s);
  node.stop();
  node.disk.delete_file("log", "synced");
  const std::vector<std::string> names = segments_on(node.disk);
  for (const std::string& name : names) {
    const std::string sound = node.disk.read_file("log", name);
    // No mark follows the record that closes a segment: only the next segment tells that it was synced.
    for (const std::size_t at : {std::size_t{30}, name == names.back() ? 30 : sound.find_last_not_of('\0') - 5}) {
      SimDisk copy;
      node.disk.flip_bit("log", name, at);
      EXPECT_THAT(back_up(node.disk.folder("log"), copy.folder("log")), Fails(Fault::kCorrupt, name + " at byte"));
      node.disk.write_file("log", name, sound);
    }
  }
}

TEST(Backup, AMissingNewestSegmentFailsItWhenTheWitnessIsGone) {
  SimNode node(tiny_segments());
  fill_segments(node, 2);
  node.stop();
  const std::string newest = segments_on(node.disk).back();
  for (const std::string& name : {newest, std::string("synced")}) node.disk.delete_file("log", name);
  SimDisk copy;
  EXPECT_THAT(back_up(node.disk.folder("log"), copy.folder("log")), Fails(Fault::kCorrupt, newest + " at byte 0"));
}

TEST(Backup, AWriterThatOvertakesItIsNoDamage) {
  SimNode node(tiny_segments());
  SimProducer(node).send("orders", "kept");
  SimDisk copy;
  must(log::begin_backup(copy.folder("log")));
  log::Copied copied;
  bool overtaken = false;
  const auto overtake = [&](const log::Record& /*record*/) {
    if (std::exchange(overtaken, true)) return;
    for (int i = 0; i < 3; ++i) SimProducer(node).send("orders", padded("later", 3 * kKiB));
  };
  EXPECT_THAT(log::copy_log(node.disk.folder("log"), copy.folder("log"), overtake, copied), Succeeds());
  must(log::finish_backup(copy.folder("log")));
  EXPECT_THAT(restore(copy), Succeeds());
}

TEST(Backup, OneThatFailsAtOnceStartsNoBroker) {
  SimNode node(tiny_segments());
  node.stop();
  damage_log(node.disk, 10);
  SimDisk copy;
  EXPECT_THAT(back_up(node.disk.folder("log"), copy.folder("log")), Fails(Fault::kCorrupt, "at byte 0"));
  EXPECT_THAT(restore(copy), Fails(Fault::kCorrupt, "never finished"));
}

TEST(Backup, AMissingOldestSegmentFailsIt) {
  SimNode node(tiny_segments());
  for (const bool trimmed : {false, true}) {
    if (trimmed) expire_everything(node);
    fill_segments(node, 2);
    const std::string first = segments_on(node.disk).front();
    const std::string bytes = node.disk.read_file("log", first);
    node.disk.delete_file("log", first);
    SimDisk copy;
    EXPECT_THAT(back_up(node.disk.folder("log"), copy.folder("log")), Fails(Fault::kCorrupt, "the file is missing"));
    EXPECT_THAT(restore(copy), Fails(Fault::kCorrupt, "never finished"));
    node.disk.write_file("log", first, bytes);
  }
}

TEST(Backup, AReplicaThatJoinedLateMustHaveCaughtUp) {
  SimNode node(tiny_segments());
  expire_everything(node);
  const LogPosition joined_at = *log::parse_segment_name(segments_on(node.disk).front());
  SimDisk behind;
  must(log::create_log(behind.folder("log"), log::Salt(1), joined_at));
  SimDisk refused;
  EXPECT_THAT(store::back_up({{behind.folder("log"), refused.folder("log"), joined_at}}),
              Fails(Fault::kConflict, "still catching up"));
  SimDisk copy;
  must(store::back_up({{node.disk.folder("log"), copy.folder("log"), joined_at}}));
  EXPECT_THAT(restore(copy), Succeeds());
}

TEST(Backup, NoShardStartsUnlessAllWereCopied) {
  SimNode sound(tiny_segments());
  SimDisk empty;
  SimDisk first;
  SimDisk second;
  EXPECT_FALSE(
      store::back_up({{sound.disk.folder("log"), first.folder("log")}, {empty.folder("log"), second.folder("log")}}));
  EXPECT_THAT(restore(first), Fails(Fault::kCorrupt, "never finished"));
}

TEST(Backup, OfAReplicaIsASingleNodesFolderAndOfOneEpoch) {
  SimNode node(tiny_segments());
  node.disk.write_file("log", log::kReplicaFile, "epoch 1");
  SimDisk copy;
  must(back_up(node.disk.folder("log"), copy.folder("log")));
  EXPECT_THAT(files_in(copy, "log", ""), ElementsAre(log::segment_name({}), "synced"));

  SimDisk mixed;
  BusyFolder target(mixed.folder("log"), [&] {
    if (!segments_on(mixed).empty()) node.disk.write_file("log", log::kReplicaFile, "epoch 2");
  });
  EXPECT_THAT(back_up(node.disk.folder("log"), target), Fails(Fault::kConflict, "changed its leader"));
}

}  // namespace
}  // namespace escrow::testing
