#include "cluster/follower.h"

#include "base/logging.h"

namespace escrow::cluster {

Follower::Follower(Surroundings& around, Copy& copy) : around_(around), copy_(copy), epoch_(around.state().epoch) {
  channel_.receiver = [this](const Frame& frame) { return receive(frame); };
  dial();
}

void Follower::dial() {
  const NodeInfo* leader = around_.view->node(around_.state().leader.node);
  welcomed_ = false;
  dialled_ = leader != nullptr;
  if (!dialled_) return;
  around_.network.dial(*leader, [this](net::Link& link) { return channel_.attach(link); });
  channel_.send(Hello{epoch_, copy_.member()});
}

void Follower::turn() {
  if (dialled_ && !channel_.is_open()) {
    dialled_ = false;
    refused_ = hung_up_;
    if (welcomed_) {
      hung_up_ = true;
      dial();
    }
  }
  if (welcomed_ && copy_.store()->log().durable() != acknowledged_) acknowledge();
}

void Follower::tick() {
  quiet_ticks_ = welcomed_ && channel_.silent_ticks == 0 ? 1 : quiet_ticks_ + 1;
  if (!dialled_ || ++channel_.silent_ticks > kTimeoutTicks) return dial();
  if (welcomed_) acknowledge();
}

void Follower::acknowledge() {
  const log::Log& log = copy_.store()->log();
  acknowledged_ = log.durable();
  channel_.send(Ack{log.durable(), log.appended()});
}

bool Follower::receive(const Frame& frame) {
  if (!welcomed_) {
    const auto welcome = frame.as<Welcome>();
    return welcome && welcome->history.latest() == epoch_ && align(*welcome);
  }
  store::Store* store = copy_.store();
  if (store == nullptr) return false;
  if (const auto records = frame.as<Records>()) {
    store->log().set_replicated(records->replicated);
    const Status copied = store->copy(records->run);
    if (copied) return true;
    // A record that was spoilt on its way is simply asked for again.
    if (copied.error().fault == Fault::kCorrupt) copy_.fail_with(copied.error());
    say::error("shard {}: {}", around_.options.shard, copied.error().message);
    return false;
  }
  auto beat = frame.as<Beat>();
  if (!beat) return false;
  beat_ = std::move(*beat);
  store->log().set_replicated(beat_.replicated);
  return true;
}

// False if the copy must first be changed, which ends this follower.
bool Follower::align(const Welcome& welcome) {
  const std::size_t shard = around_.options.shard;
  const std::string& leader = around_.state().leader.node;
  if (copy_.is_empty()) {
    say::info("shard {}: copying the log from {}", shard, leader);
    copy_.begin_anew(welcome.salt, welcome.start, welcome.history);
  }
  if (copy_.store() == nullptr) return false;

  const log::Log& log = copy_.store()->log();
  const LogPosition shared = std::min(log.appended(), copy_.papers().history.parting_from(welcome.history));
  if (welcome.salt != copy_.papers().salt || shared < log.secured()) {
    copy_.fail_with(fail(Fault::kConflict,
                         "{} leads shard {} without what this replica has acknowledged, so the keys in etcd were "
                         "changed or restored; this node's data is left as it is",
                         leader, shard));
  } else if (shared <= std::max(welcome.start, log.start())) {
    say::warning("shard {}: {} has deleted what this replica lacks, so its log is copied anew", shard, leader);
    copy_.begin_anew(welcome.salt, welcome.start, welcome.history);
  } else if (shared < log.appended()) {
    say::info("shard {}: dropping {} bytes that were never acknowledged", shard, log.appended().value - shared.value);
    copy_.cut_back(shared, welcome.history);
  } else if (welcome.history == copy_.papers().history || copy_.adopt(welcome.history)) {
    say::info("shard {}: following {} in epoch {}", shard, leader, epoch_.value);
    welcomed_ = true;
    hung_up_ = refused_ = false;
    quiet_ticks_ = 0;
    beat_ = {.outage = "the leader has yet to say that it serves"};
    acknowledge();
  }
  return welcomed_;
}

}  // namespace escrow::cluster
