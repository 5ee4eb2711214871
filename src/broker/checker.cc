#include "broker/checker.h"

namespace escrow::broker {
namespace {

constexpr std::ptrdiff_t kCountedExactly = 5000;
constexpr int kDuePerTurn = 2048;
constexpr std::size_t kQuestionsPerRead = 128;
constexpr std::size_t kHalfBytesPerRead = 2 * kMiB;
constexpr Millis kServingInterval{250};  // Nothing tells us when a producer stops being congested.

// Whether its size alone keeps the connected producers from being asked about it.
bool is_too_large_for_all(const Context& context, const Clients& clients, const Producers& producers,
                          const store::Txn& txn) {
  if (!producers.has_members(txn.group)) return false;
  const std::string_view group = producers.name_of(txn.group);
  const std::string& topic = context.catalog().topic(txn.delivery.topic).config.name;
  const std::vector<ConnectionId> members = producers.members(group);
  const auto any_takes = [&](std::size_t size) {
    return std::ranges::any_of(
        members, [&](ConnectionId member) { return clients.at(member).peer->can_answer(group, topic, size); });
  };
  return !any_takes(txn.delivery.body_size) && any_takes(0);
}

}  // namespace

Timestamp Checker::next_work() const {
  return std::min(
      {collecting_ ? kNever : schedule_.next_work(), producers_.next_expiry(), lines_.empty() ? kNever : next_round_});
}

void Checker::run() {
  producers_.expire_slots();
  collect_due();
  const bool news = producers_.take_news();
  if (!std::exchange(lines_changed_, false) && !news && context_.now < next_round_) return;
  next_round_ = context_.now + kServingInterval;
  for (auto line = lines_.begin(); line != lines_.end();) {
    serve(line->first, line->second);
    line = line->second.due.empty() && !line->second.reading ? lines_.erase(line) : std::next(line);
  }
}

std::vector<std::pair<TxnId, std::size_t>> Checker::unanswerable() const {
  std::vector<std::pair<TxnId, std::size_t>> waiting;
  GroupHash last_group = 0;
  for (const auto& [key, line] : lines_) {
    if (producers_.has_members(key.first)) continue;
    // An operator may have settled some since they fell due.
    const auto is_open = [&](TxnId id) { return context_.store.txns().open().contains(id); };
    const auto first = std::ranges::find_if(line.due, is_open);
    if (first == line.due.end()) continue;
    if (std::exchange(last_group, key.first) != key.first || waiting.empty()) waiting.emplace_back(*first, 0);
    // Past the first thousands the count is an upper bound, since a dashboard asks every few seconds.
    const auto unchecked = first + std::min(line.due.end() - first, kCountedExactly);
    waiting.back().second += std::count_if(first, unchecked, is_open) + (line.due.end() - unchecked);
  }
  return waiting;
}

bool Checker::must_wait_for(TxnId id, bool& busy) {
  if (!context_.store.txns().open().contains(id)) return false;
  store::ColdPages cold = context_.store.txns().cold(id);
  if (cold.empty()) return false;
  busy = true;
  context_.store.warm(std::move(cold), [this, id, &busy] {
    static_cast<void>(context_.store.txns().get(id));
    busy = false;
    lines_changed_ = true;
  });
  return true;
}

void Checker::collect_due() {
  for (int count = 0; count < kDuePerTurn && !collecting_ && schedule_.next_work() <= context_.now; ++count) {
    if (must_wait_for(schedule_.upcoming(), collecting_)) return;
    consider(schedule_.pop());
  }
}

void Checker::consider(TxnId id) {
  if (!context_.store.txns().open().contains(id)) return;
  const store::Txn txn = context_.store.txns().get(id);
  if (!txn.status.undecided()) return;
  if (schedule_.next_check(txn) > context_.now || in_line_.contains(id)) return;
  const bool asked_enough = txn.status.checks >= context_.config.max_checks || Schedule::has_had_last_check(txn);
  if (txn.status.state == store::TxnState::kPending && asked_enough) return transactions_.give_up(id, txn);
  in_line_.insert(id);
  lines_[{txn.group, txn.delivery.topic}].due.push_back(id);
  lines_changed_ = true;
}

void Checker::serve(LineKey key, Line& line) {
  if (line.reading) return;
  std::vector<Question> questions;
  std::vector<log::RecordRef> halves;
  std::size_t bytes = 0;
  const std::size_t most = line.read_singly > 0 ? 1 : kQuestionsPerRead;
  for (std::size_t left = line.due.size(); left > 0 && questions.size() < most && bytes < kHalfBytesPerRead;
       --left, line.due.pop_front()) {
    const TxnId id = line.due.front();
    if (questions.empty() && must_wait_for(id, line.reading)) return;
    const store::Txn txn = context_.store.txns().open().contains(id) ? context_.store.txns().get(id) : store::Txn();
    if (!txn.status.undecided()) {
      in_line_.erase(id);
      continue;
    }
    const ConnectionId producer = producers_.take_slot(id, txn, transactions_.sender_of(id, txn));
    if (!producer) {
      if (!is_too_large_for_all(context_, clients_, producers_, txn)) break;
      line.due.push_back(id);  // It must not hold up the others.
      continue;
    }
    questions.push_back({id, producer});
    halves.push_back(txn.delivery.body_ref());
    bytes += txn.delivery.body_size;
  }
  if (questions.empty()) return;
  if (line.read_singly > 0) --line.read_singly;
  line.reading = true;
  context_.store.log().read(halves, [this, key, questions](const auto& read) { ask(key, questions, read); });
}

void Checker::ask(LineKey key, const std::vector<Question>& questions, const Result<log::Log::Records>& halves) {
  const GroupHash group = key.first;
  Line& line = lines_.at(key);
  line.reading = false;
  lines_changed_ = true;
  if (!halves) line.read_singly += questions.size() > 1 ? questions.size() : 0;
  const bool unreadable = !halves && questions.size() == 1 && halves.error().fault != Fault::kNotFound;

  std::vector<TxnId> again;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const auto [id, producer] = questions[i];
    const store::Txn txn = context_.store.txns().get(id);
    // Only a check that is written to a live producer counts.
    if (halves && txn.status.undecided() && producers_.is_member(producer, group)) {
      Message half{txn.half(), txn.delivery, static_cast<QueueOffset>(id.value), txn.stored_at};
      half.content = store::content_of((*halves)[i]);
      half.topic = half.content.topic;
      half.delivery.checks = static_cast<std::uint8_t>(std::min(txn.status.checks + 1, 255));
      const Client& client = clients_.at(producer);
      transactions_.note_check(id, txn, client.name());
      client.peer->ask({id, producers_.name_of(group), half});
      in_line_.erase(id);
      continue;
    }
    producers_.free_slot(producer, group, id);
    if (unreadable && txn.status.undecided()) {
      in_line_.erase(id);
      store::Txn unasked = txn;
      unasked.status.doubted = false;  // So that it is parked: a doubt becomes a rollback only after its last check.
      transactions_.give_up(id, unasked);
    } else {
      again.push_back(id);
    }
  }
  line.due.insert(line.due.begin(), again.begin(), again.end());
}

}  // namespace escrow::broker
