#include <escrow/transaction.h>

#include "client/checks.h"
#include "client/envelope.h"
#include "client/verdict.h"

namespace escrow::client {
namespace {

constexpr Millis kVerdictPatience{2};

State state_after(Verdict verdict) {
  if (verdict == Verdict::kUnknown) return State::kUnknown;
  return verdict == Verdict::kCommit ? State::kCommitted : State::kRolledBack;
}

std::string_view in_words(const Outcome& outcome) {
  if (outcome.error->cause == Cause::kConflict) {
    return outcome.state == State::kCommitted ? "; the local transaction rolled back, but its messages are delivered"
                                              : "; the local transaction committed, but its messages are not delivered";
  }
  if (outcome.state == State::kUnknown)
    return "; the outcome of the transaction is not yet known, and a check will settle it";
  if (outcome.state == State::kCommitted) return "; the transaction committed";
  return outcome.executed ? "; the transaction rolled back" : "; nothing was executed, so the transaction rolled back";
}

TransactionOptions checked(TransactionOptions options, const Check& check) {
  require_option(static_cast<bool>(check), "a transaction producer needs a check callback");
  require_option(options.check_threads > 0, "check_threads must be at least 1");
  for (const std::string& topic : options.topics) require_name("topic", topic);
  return options;
}

}  // namespace

class TransactionProducer::Impl {
 public:
  Impl(Options options, TransactionOptions transactions, Check check)
      : options_(checked(std::move(transactions), check)),
        cluster_(std::move(options), Cluster::Role::kProducer),
        room_(options_.max_in_flight, options_.max_bytes_in_flight),
        sender_(cluster_, options_.group, room_),
        checks_(cluster_, options_.group, std::move(check), options_.check_threads) {
    cluster_.loop().post([this] {
      cluster_.join(
          {.heartbeat = producer_heartbeat(cluster_.client_id(), options_.group),
           .topics = options_.topics,
           .every_broker = options_.topics.empty(),
           .on_request = [this](Channel& channel, const wire::Frame& frame) { checks_.receive(channel, frame); }});
    });
  }

  Outcome send(std::vector<Message> messages, const Execute& execute, const Meanwhile& meanwhile = {}) {
    const auto job = std::make_shared<Job>(*this, std::move(messages));
    const std::shared_future<bool> is_stored = job->stored.emplace().get_future();
    if (!start(job)) return conclusion(*job);
    try {
      const auto is_stored_within = [&](Millis time) {
        return is_stored.wait_for(time) == std::future_status::ready && is_stored.get();
      };
      if (meanwhile) meanwhile(is_stored_within);
    } catch (...) {
      cluster_.report_thrown("preparing a transaction");
    }
    if (!is_stored.get()) return conclusion(*job);
    run(*job, execute);
    if (!options_.await_verdict) {
      Outcome outcome = conclusion(*job);
      conclude_in_background(job);
      return outcome;
    }
    return await<Outcome>([&](Done done) {
      job->done = std::move(done);
      cluster_.loop().post([this, job] { conclude(job); });
    });
  }

  void send_async(std::vector<Message> messages, Execute execute, Done done) {
    const auto job = std::make_shared<Job>(*this, std::move(messages));
    job->execute = std::move(execute);
    job->done = std::move(done);
    if (!start(job)) answer(*job);
  }

  void stop() {
    std::call_once(stopped_, [this] {
      stopping_ = true;
      room_.drain();
      checks_.stop();
      cluster_.leave("producerGroup", options_.group);
    });
  }

 private:
  // It passes from thread to thread, and belongs to one at a time.
  struct Job final : Parcel, std::enable_shared_from_this<Job> {
    Job(Impl& producer, std::vector<Message> content)
        : Parcel(Kind::kHalves, transaction.messages), owner(producer), transaction{.messages = std::move(content)} {}

    void on_sent() override { owner.on_stored(shared_from_this()); }

    Impl& owner;
    Transaction transaction;
    std::optional<std::promise<bool>> stored;  // Wakes the caller of a blocking send, who then executes.
    Execute execute;
    Done done;  // Until it has been called.
    Verdict verdict = Verdict::kRollback;
    bool reported_late = false;
    Outcome outcome{.state = State::kRolledBack};
  };
  using JobPtr = std::shared_ptr<Job>;

  bool start(const JobPtr& job) {
    Transaction& transaction = job->transaction;
    name_messages(transaction.messages);
    if (!transaction.messages.empty()) transaction.id = transaction.messages.front().id;
    if (auto error = sender_.admit(*job, job->stored.has_value())) {
      job->outcome.error = std::move(error);
      return false;
    }
    transaction.sent_at = job->sent_at;
    sender_.send(job);
    return true;
  }

  // A half that was stored without our hearing of it is rolled back by a check, which finds no local transaction.
  void on_stored(const JobPtr& job) {
    const bool is_stored = !job->receipt.error;
    if (!is_stored) {
      job->outcome.error = job->receipt.error;
      sender_.release(*job);
    }
    if (job->stored) return job->stored->set_value(is_stored);
    if (!is_stored) return answer(*job);
    if (options_.execute_threads == 0) {
      run(*job, job->execute);
      return conclude(job);
    }
    if (!pool_) pool_.emplace("escrow-execute", options_.execute_threads);
    pool_->post([this, job] {
      run(*job, job->execute);
      cluster_.loop().post([this, job] { conclude(job); });
    });
  }

  static void run(Job& job, const Execute& execute) {
    Decision decision = decide("execute", execute, job.transaction);
    if (decision.verdict == Verdict::kUnknown && decision.reason.empty()) decision.reason = "execute gave no verdict";
    job.verdict = decision.verdict;
    job.outcome.executed = true;
    job.outcome.state = state_after(decision.verdict);
    if (!decision.reason.empty()) job.outcome.error = {Cause::kApplication, std::move(decision.reason)};
  }

  // A busy producer's next half is about to leave. A verdict that goes with it costs no write and no sync of its own.
  void conclude_in_background(const JobPtr& job) {
    Task task = [this, job] { conclude(job); };
    const Instant time = now();
    const bool is_busy = time < executed_at_.exchange(time) + kVerdictPatience;
    if (is_busy && room_.is_half_empty()) return cluster_.loop().post_unhurried(std::move(task), kVerdictPatience);
    cluster_.loop().post(std::move(task));
  }

  void conclude(const JobPtr& job) {
    job->deadline = now() + cluster_.options().timeout;
    job->backoff = {};
    send_verdict(job);
    if (job->verdict == Verdict::kUnknown) sender_.release(*job);
    if (job->verdict == Verdict::kUnknown || !options_.await_verdict) answer(*job);
  }

  void send_verdict(const JobPtr& job) {
    const std::string& broker = job->receipt.broker;
    send_ending(cluster_.broker(broker), {options_.group, broker, job->transaction, job->ticket, job->verdict},
                [this, job](const Reply& reply) { take_confirmation(job, reply); });
  }

  void take_confirmation(const JobPtr& job, const Reply& reply) {
    job->outcome.acknowledged = reply.ok();
    if (reply.ok()) {
      sender_.release(*job);
      return answer(*job);
    }
    Error error = ending_error(reply);
    const bool is_late = now() >= job->deadline;
    const bool may_pass = is_passing(error.cause);
    if (may_pass && !(is_late && stopping_)) {
      cluster_.loop().after(job->backoff.next(), [this, job] { send_verdict(job); });
    } else {
      sender_.release(*job);
    }
    if (may_pass && (!is_late || std::exchange(job->reported_late, true))) return;
    error.text = fmt::format("the verdict on transaction {} is not confirmed: {}", job->transaction.id, error.text);
    if (error.cause == Cause::kConflict) {
      job->outcome.state = job->verdict == Verdict::kCommit ? State::kRolledBack : State::kCommitted;
    }
    if (job->outcome.error) error.text = job->outcome.error->text + "; " + error.text;
    job->outcome.error = std::move(error);
    if (!job->done) cluster_.report(*conclusion(*job).error);
    answer(*job);
    job->outcome.error.reset();
  }

  static Outcome conclusion(const Job& job) {
    Outcome outcome = job.outcome;
    outcome.id = job.transaction.id;
    if (outcome.error) outcome.error->text += in_words(outcome);
    return outcome;
  }

  void answer(Job& job) {
    const Done done = std::exchange(job.done, nullptr);
    if (!done) return;
    try {
      done(conclusion(job));
    } catch (...) {
      cluster_.report_thrown("the callback of a transaction");
    }
  }

  const TransactionOptions options_;
  Cluster cluster_;
  Room room_;
  Sender sender_;
  Checks checks_;
  std::optional<ThreadPool> pool_;      // Started by the loop's thread for the first asynchronous send.
  std::atomic<Instant> executed_at_{};  // Of the last blocking send that did not await its verdict.
  std::atomic<bool> stopping_ = false;
  std::once_flag stopped_;
};

TransactionProducer::TransactionProducer(Options options, TransactionOptions transactions, Check check)
    : impl_(std::make_unique<Impl>(std::move(options), std::move(transactions), std::move(check))) {}

TransactionProducer::~TransactionProducer() { stop(); }

Outcome TransactionProducer::send(Message message, const Execute& execute) {
  return impl_->send(only(std::move(message)), execute);
}

void TransactionProducer::send_async(Message message, Execute execute, Done done) {
  impl_->send_async(only(std::move(message)), std::move(execute), std::move(done));
}

Outcome TransactionProducer::send_all(std::vector<Message> messages, const Execute& execute) {
  return impl_->send(std::move(messages), execute);
}

Outcome TransactionProducer::send_overlapped(std::vector<Message> messages, const Meanwhile& meanwhile,
                                             const Execute& execute) {
  return impl_->send(std::move(messages), execute, meanwhile);
}

void TransactionProducer::send_all_async(std::vector<Message> messages, Execute execute, Done done) {
  impl_->send_async(std::move(messages), std::move(execute), std::move(done));
}

void TransactionProducer::stop() { impl_->stop(); }

}  // namespace escrow::client
