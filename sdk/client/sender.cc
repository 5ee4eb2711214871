#include "client/sender.h"

#include <random>

#include "base/properties.h"
#include "client/envelope.h"
#include "client/selection.h"
#include "wire/batch.h"

namespace escrow::client {
namespace {

constexpr std::size_t kMostHalves = 1024;
constexpr std::size_t kEntryOverhead = 192;  // Its lengths, topic and queue.
constexpr std::size_t kLargestParcel = wire::kMaxFrameSize - (64 * kKiB);

std::optional<Error> check_shape(const Parcel& parcel) {
  const std::vector<Message>& messages = parcel.messages;
  if (messages.empty()) return Error{Cause::kInvalid, "there is no message to send"};
  if (parcel.kind == Parcel::Kind::kHalves && messages.size() > kMostHalves) {
    return Error{Cause::kInvalid,
                 fmt::format("a transaction has at most {} messages, not {}", kMostHalves, messages.size())};
  }
  const auto fits_batch = [&first = messages.front()](const Message& message) {
    return message.topic == first.topic && message.order_key.empty() && message.delay == Millis(0);
  };
  if (parcel.kind == Parcel::Kind::kBatch && !std::ranges::all_of(messages, fits_batch)) {
    return Error{Cause::kInvalid, "the messages of a batch must have one topic, no order key and no delay"};
  }
  return {};
}

// RocketMQ would take a half with a delay, and ignore the delay. It refuses this request.
bool needs_escrow(const Parcel& parcel) {
  return parcel.kind == Parcel::Kind::kHalves && (parcel.messages.size() > 1 || parcel.messages[0].delay > Millis(0));
}

// The message's queue on the broker `name`, if it may go there. A key has its queue where Java's hash selector puts it.
std::optional<int> queue_on(const std::string& name, const Route& route, const Message& message, std::size_t turn) {
  const auto host = std::ranges::find(route, name, &Host::name);
  if (host == route.end() || host->write_queues == 0) return {};
  if (message.order_key.empty()) return static_cast<int>(turn / route.size() % host->write_queues);
  int before = 0;
  int total = 0;
  for (const Host& other : route) {
    if (&other == &*host) before = total;
    total += other.write_queues;
  }
  const int queue = std::abs(java_hash(message.order_key) % total) - before;
  if (queue < 0 || queue >= host->write_queues) return {};
  return queue;
}

}  // namespace

void name_messages(std::vector<Message>& messages) {
  for (Message& message : messages) {
    if (message.id.empty()) message.id = make_message_id();
  }
}

Sender::Sender(Cluster& cluster, std::string group, Room& room)
    : cluster_(cluster), group_(std::move(group)), room_(room), turns_(std::random_device()()) {
  require_name("group", group_);
}

std::optional<Error> Sender::admit(Parcel& parcel, bool caller_waits) {
  if (auto error = check_shape(parcel)) return error;
  const std::string_view half_group = parcel.kind == Parcel::Kind::kHalves ? group_ : std::string_view();
  for (const Message& message : parcel.messages) {
    std::string& packed = parcel.properties.emplace_back();
    if (auto error = pack_properties(message, half_group, packed)) return error;
    parcel.bytes += message.body.size() + packed.size() + kEntryOverhead;
    if (parcel.order.empty() && !message.order_key.empty()) {
      parcel.order = fmt::format("{} {}", message.topic, message.order_key);
    }
  }
  if (parcel.bytes > kLargestParcel) {
    return Error{Cause::kInvalid, fmt::format("{} bytes are more than one request can carry", parcel.bytes)};
  }
  const bool on_loop = cluster_.loop().is_this_thread();
  if (on_loop && caller_waits) return Error{Cause::kInvalid, "a blocking send on the network thread would never end"};
  parcel.sent_at = SystemClock().now();
  return room_.enter(parcel.bytes, on_loop ? Millis(0) : cluster_.options().timeout);
}

void Sender::send(ParcelPtr parcel) {
  cluster_.loop().post([this, parcel = std::move(parcel)] {
    if (!parcel->order.empty()) {
      if (const auto [line, is_first] = behind_.try_emplace(parcel->order); !is_first)
        return line->second.push_back(parcel);
    }
    begin(parcel);
  });
}

void Sender::begin(const ParcelPtr& parcel) {
  parcel->turn = turns_++;
  parcel->deadline = now() + cluster_.options().timeout;
  attempt(parcel);
}

void Sender::attempt(const ParcelPtr& parcel) {
  if (now() >= parcel->deadline) return retry_or_fail(parcel, {Cause::kTimedOut, "finding a broker took too long"});
  for (const Message& message : parcel->messages) {
    if (cluster_.route(message.topic) == nullptr) return await_route(parcel, message.topic);
  }
  if (auto error = place(*parcel)) return retry_or_fail(parcel, std::move(*error));
  write(parcel);
}

// Others share the search for a route, which may outlast this parcel's deadline.
void Sender::await_route(const ParcelPtr& parcel, const std::string& topic) {
  const auto go_on = [this, waiting = std::make_shared<ParcelPtr>(parcel)](const std::optional<Error>& error) {
    const ParcelPtr waiter = std::exchange(*waiting, nullptr);
    if (!waiter) return;
    if (error) return retry_or_fail(waiter, *error);
    attempt(waiter);
  };
  cluster_.fetch_route(topic, go_on);
  cluster_.loop().after(std::chrono::ceil<Millis>(parcel->deadline - now()), [this, go_on, topic] {
    go_on(Error{Cause::kTimedOut,
                fmt::format("{} gave no route for '{}' in time", cluster_.options().name_servers, topic)});
  });
}

// Takes brokers in turn, and passes over one that is down if another will do. A retry keeps its turn, and so its
// queues, by which Escrow knows it for the same half.
std::optional<Error> Sender::place(Parcel& parcel) {
  const auto fits = [&](const std::string& name) {
    queues_.clear();
    return std::ranges::all_of(parcel.messages, [&](const Message& message) {
      const auto queue = queue_on(name, *cluster_.route(message.topic), message, parcel.turn);
      if (queue) queues_.push_back(*queue);
      return queue.has_value();
    });
  };
  // A second half on another broker would be committed too, by a check.
  if (parcel.kind == Parcel::Kind::kHalves && parcel.receipt.in_doubt) {
    if (fits(parcel.receipt.broker)) return {};
    return Error{Cause::kUnreachable, fmt::format("{}, which may have the half, is gone", parcel.receipt.broker)};
  }
  const Route& route = *cluster_.route(parcel.messages.front().topic);
  for (const bool even_if_down : {false, true}) {
    for (std::size_t step = 0; step < route.size(); ++step) {
      const std::string& name = route[(parcel.turn + step) % route.size()].name;
      if (!fits(name) || (!even_if_down && cluster_.broker(name).is_down())) continue;
      parcel.receipt.broker = name;
      return {};
    }
  }
  for (const Message& message : parcel.messages) {
    if (std::ranges::any_of(*cluster_.route(message.topic), &Host::write_queues)) continue;
    cluster_.refresh_soon();
    return Error{Cause::kDenied, fmt::format("no broker takes messages for the topic '{}'", message.topic)};
  }
  return Error{Cause::kInvalid, "the messages of a transaction must all go to one broker name, and these cannot"};
}

void Sender::write(const ParcelPtr& parcel) {
  const Message& first = parcel->messages.front();
  const bool is_batch = parcel->kind == Parcel::Kind::kBatch;
  const bool are_halves = needs_escrow(*parcel);
  entries_.clear();
  for (std::size_t i = 0; (is_batch || are_halves) && i < parcel->messages.size(); ++i) {
    std::string packed = parcel->properties[i];
    if (are_halves) {
      properties::append(packed, properties::kPartTopic, parcel->messages[i].topic);
      properties::append(packed, properties::kPartQueue, std::to_string(queues_[i]));
    }
    wire::append_batch_entry(entries_, {.body = parcel->messages[i].body, .properties = packed});
  }

  Request request(are_halves ? wire::RequestCode::kSendHalves
                  : is_batch ? wire::RequestCode::kSendBatchMessage
                             : wire::RequestCode::kSendMessageV2,
                  entries_.empty() ? first.body : entries_.view());
  request.text("a", group_)
      .text("b", first.topic)
      .text("c", kTemplateTopic)
      .number("d", kNewTopicQueues)
      .number("e", queues_.front())
      .number("f", parcel->kind == Parcel::Kind::kHalves ? wire::sys_flag::kTransactionPrepared : 0)
      .number("g", epoch_millis(parcel->sent_at))
      .text("h", "0")
      .text("i", is_batch ? std::string_view("WAIT\x01true\x02") : parcel->properties.front())
      .text("m", is_batch ? "true" : "");
  cluster_.broker(parcel->receipt.broker).call(request, parcel->deadline, [this, parcel](const Reply& reply) {
    take_reply(parcel, reply);
  });
}

void Sender::take_reply(const ParcelPtr& parcel, const Reply& reply) {
  using enum wire::ResultCode;
  Receipt& receipt = parcel->receipt;
  if (!reply.ok()) {
    const bool is_unsynced =
        reply.is(kFlushDiskTimeout) || reply.is(kSlaveNotAvailable) || reply.is(kFlushSlaveTimeout);
    if (is_unsynced || (reply.frame == nullptr && reply.may_have_arrived)) receipt.in_doubt = true;
    Error error = reply.error();
    if (error.cause == Cause::kUnsupported && needs_escrow(*parcel)) {
      error.text = fmt::format("a transaction with several messages or a delay needs Escrow, and {} is another broker",
                               reply.address);
    }
    if (error.cause != Cause::kInvalid) cluster_.refresh_soon();
    // Another broker may have room. But a half that may be stored already must stay the same.
    if (error.cause == Cause::kBusy && !receipt.in_doubt) ++parcel->turn;
    return retry_or_fail(parcel, std::move(error));
  }
  const wire::Fields& fields = reply.frame->fields;
  receipt.in_doubt = false;
  receipt.queue = fields.integer<int>("queueId").value_or(0);
  receipt.offset = fields.integer<std::int64_t>("queueOffset").value_or(0);
  if (parcel->kind == Parcel::Kind::kHalves) {
    const std::string_view ids = fields.text("msgId");
    if (const auto id = wire::parse_offset_id(ids.substr(0, ids.find(',')))) {
      parcel->ticket = {id->commit_log_offset, receipt.offset, std::string(fields.text("transactionId"))};
    } else {
      receipt.error = {Cause::kRefused, fmt::format("{} gave the half no id", reply.address)};
    }
  }
  finish(parcel);
}

void Sender::retry_or_fail(const ParcelPtr& parcel, Error error) {
  const Millis pause = parcel->backoff.next();
  // An attempt with next to no time left would hide the cause behind a timeout.
  if (is_passing(error.cause) && now() + pause + (cluster_.options().timeout / 10) < parcel->deadline) {
    return cluster_.loop().after(pause, [this, parcel] { attempt(parcel); });
  }
  parcel->receipt.error = std::move(error);
  finish(parcel);
}

void Sender::finish(const ParcelPtr& parcel) {
  const std::optional<Error> error = parcel->receipt.error;
  parcel->on_sent();
  if (parcel->order.empty()) return;
  const auto line = behind_.find(parcel->order);
  if (!error && !line->second.empty()) {
    const ParcelPtr next = std::move(line->second.front());
    line->second.pop_front();
    return begin(next);
  }
  // What was sent behind a failed message must not arrive without it. They are not at fault, so never kInvalid.
  const auto followers = behind_.extract(line);
  for (const ParcelPtr& next : followers.mapped()) {
    next->receipt.error = {is_passing(error->cause) ? error->cause : Cause::kRefused,
                           "an earlier message with this order key failed: " + error->text};
    next->on_sent();
  }
}

}  // namespace escrow::client
