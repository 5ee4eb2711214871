#include "bench/grpc_load.h"

#include "bench/grpc_channel.h"
#include "bench/plan.h"

namespace escrow::bench {
namespace {

constexpr std::int32_t kBatchSize = 32;
constexpr std::int64_t kInvisibleSeconds = 60;
constexpr std::int64_t kPollSeconds = 10;
// RocketMQ starts a new group at the end of each queue, which its first receives must have found before any send.
constexpr Nanos kFirstReceives = std::chrono::milliseconds(300);

void set_text(std::string* field, std::string_view text) { field->assign(text); }

class GrpcProducer final : public Producer {
 public:
  using Producer::Producer;

  Status connect() override {
    const Options& options = context_.options;
    pb::Settings settings;
    settings.set_client_type(pb::PRODUCER);
    settings.mutable_publishing()->add_topics()->set_name(options.topic);
    for (std::uint32_t index = 0; index < options.connections; ++index) {
      GrpcChannel& channel = channels_.emplace_back(context_, index);
      ESCROW_TRY(
          channel.open(settings, [this, &channel](const auto& command) { return answer_check(channel, command); }));
    }
    pb::Message& message = *send_.add_messages();
    message.mutable_topic()->set_name(options.topic);
    pb::SystemProperties& system = *message.mutable_system_properties();
    system.set_tag("paid");
    system.add_keys();
    system.set_born_host("bench");
    system.set_body_encoding(pb::IDENTITY);
    system.set_message_type(options.plain ? pb::NORMAL : pb::TRANSACTION);
    end_.mutable_topic()->set_name(options.topic);
    return {};
  }

  void keep_alive() override {
    for (GrpcChannel& channel : channels_) channel.heartbeat();
  }

  Status flush() override {
    for (GrpcChannel& channel : channels_) ESCROW_TRY(channel.flush());
    return {};
  }

 private:
  void send(std::span<const Stamp> stamps, Time now) override {
    const Stamp& stamp = stamps.front();
    const MessageKey key(stamp.run, stamp.sequence);
    pb::Message& message = *send_.mutable_messages(0);
    pb::SystemProperties& system = *message.mutable_system_properties();
    set_text(system.mutable_message_id(), key.unique());
    set_text(system.mutable_keys(0), key.business());
    system.mutable_born_timestamp()->set_seconds(millis_of(now) / 1000);
    system.mutable_born_timestamp()->set_nanos(static_cast<std::int32_t>(millis_of(now) % 1000 * 1'000'000));
    body_.clear();
    context_.payloads.append(body_, stamp);
    set_text(message.mutable_body(), body_.view());

    GrpcChannel& channel = channels_[stamp.lane % channels_.size()];
    channel.ask("SendMessage", send_, sent_, [this, &channel, stamp](const pb::SendMessageResponse& sent) -> Status {
      if (sent.status().code() == pb::TOO_MANY_REQUESTS) {
        note_busy(stamp.lane);
        return {};
      }
      ESCROW_TRY(GrpcChannel::check("SendMessage", sent.status()));
      if (sent.entries_size() != 1) return GrpcChannel::malformed("SendMessage");
      if (!context_.options.plain && stamp.fate != Fate::kLeftPending) {
        end_transaction(channel, stamp, sent.entries(0).transaction_id(), pb::SOURCE_CLIENT);
      }
      note_acknowledged(stamp.lane);
      return {};
    });
  }

  Status answer_check(GrpcChannel& channel, const pb::TelemetryCommand& command) {
    if (!command.has_recover_orphaned_transaction_command()) return {};
    ++context_.tally.checks;
    const auto& check = command.recover_orphaned_transaction_command();
    const std::optional<Stamp> stamp = Payloads::peek(check.message().body());
    if (!stamp) ++context_.tally.corrupt;
    if (stamp && stamp->fate != Fate::kLeftPending) {
      end_transaction(channel, *stamp, check.transaction_id(), pb::SOURCE_SERVER_CHECK);
    }
    return {};
  }

  void end_transaction(GrpcChannel& channel, const Stamp& stamp, const std::string& id, pb::TransactionSource source) {
    set_text(end_.mutable_message_id(), MessageKey(stamp.run, stamp.sequence).unique());
    end_.set_transaction_id(id);
    end_.set_resolution(stamp.fate == Fate::kRolledBack ? pb::ROLLBACK : pb::COMMIT);
    end_.set_source(source);
    // No client repeats a verdict that fails. A check must follow, or the run reports the message as lost.
    channel.ask("EndTransaction", end_, ended_, [this](const pb::StatusResponse& ended) {
      if (ended.status().code() != pb::OK) ++context_.tally.busy;
      return Status();
    });
  }

  std::deque<GrpcChannel> channels_;
  Buffer body_;
  pb::SendMessageRequest send_;
  pb::SendMessageResponse sent_;
  pb::EndTransactionRequest end_;
  pb::StatusResponse ended_;
};

class GrpcConsumer final : public Consumer {
 public:
  using Consumer::Consumer;

  Status connect() override {
    const Options& options = context_.options;
    receive_.mutable_group()->set_name(options.consumer_group());
    pb::MessageQueue& queue = *receive_.mutable_message_queue();
    queue.mutable_topic()->set_name(options.topic);
    queue.mutable_broker()->set_name(context_.route.broker_name);
    *queue.mutable_broker()->mutable_endpoints() = endpoints_of(options);
    receive_.mutable_filter_expression()->set_type(pb::TAG);
    receive_.mutable_filter_expression()->set_expression("*");
    receive_.set_batch_size(kBatchSize);
    receive_.mutable_invisible_duration()->set_seconds(kInvisibleSeconds);
    receive_.mutable_long_polling_timeout()->set_seconds(kPollSeconds);
    *ack_.mutable_group() = receive_.group();
    *ack_.mutable_topic() = queue.topic();
    ack_.add_entries();

    pb::Settings settings;
    settings.set_client_type(pb::SIMPLE_CONSUMER);
    *settings.mutable_subscription()->mutable_group() = receive_.group();
    pb::SubscriptionEntry& entry = *settings.mutable_subscription()->add_subscriptions();
    *entry.mutable_topic() = queue.topic();
    *entry.mutable_expression() = receive_.filter_expression();
    ESCROW_TRY(channel_.open(settings));
    for (std::uint32_t count = 0; count < options.queues; ++count) receive();
    ESCROW_TRY(channel_.flush());
    return context_.network.idle(kFirstReceives);
  }

  void keep_alive() override { channel_.heartbeat(); }
  // A failure to send stays with the channel, which reports it at the next arrival.
  Time advance(Time) override {
    static_cast<void>(channel_.flush());
    return Time::max();
  }
  Status leave() override {
    leaving_ = true;
    return channel_.leave();
  }

 private:
  void receive() {
    channel_.call("ReceiveMessage", receive_, [this](std::optional<std::string_view> bytes) -> Status {
      if (leaving_) return {};
      if (!bytes) {
        receive();
      } else if (!grpc::parse(*bytes, item_)) {
        return GrpcChannel::malformed("ReceiveMessage");
      } else if (item_.has_message()) {
        acknowledge(item_.message());
      } else if (item_.status().code() == pb::TOO_MANY_REQUESTS) {
        ++context_.tally.busy;
      } else if (item_.has_status() && item_.status().code() != pb::MESSAGE_NOT_FOUND) {
        return GrpcChannel::check("ReceiveMessage", item_.status());
      }
      return {};
    });
  }

  void acknowledge(const pb::Message& message) {
    const pb::SystemProperties& system = message.system_properties();
    ack_.mutable_entries(0)->set_message_id(system.message_id());
    ack_.mutable_entries(0)->set_receipt_handle(system.receipt_handle());
    channel_.ask("AckMessage", ack_, acknowledged_,
                 [this, stamp = verify(message.body(), system.message_id())](const pb::StatusResponse& response) {
                   if (stamp) context_.ledger.delivered(*stamp, 0, context_.network.arrival());
                   return GrpcChannel::check("AckMessage", response.status());
                 });
  }

  GrpcChannel channel_{context_, context_.options.connections};
  pb::ReceiveMessageRequest receive_;
  pb::ReceiveMessageResponse item_;
  pb::AckMessageRequest ack_;
  pb::StatusResponse acknowledged_;
  bool leaving_ = false;
};

}  // namespace

std::unique_ptr<Producer> make_grpc_producer(Context& context) { return std::make_unique<GrpcProducer>(context); }
std::unique_ptr<Consumer> make_grpc_consumer(Context& context) { return std::make_unique<GrpcConsumer>(context); }

}  // namespace escrow::bench
