#include "broker/sends.h"

#include "base/properties.h"
#include "broker/limits.h"
#include "broker/names.h"

namespace escrow::broker {
namespace {

// Clients apply the size limit before they compress, so this leaves room for any that was configured.
constexpr std::size_t kMaxInflation = 16;
constexpr std::uint64_t kDeferredOverhead = 512;

// The size of the bodies and properties.
Result<std::size_t> check_size(const Send& request, const Config& config) {
  if (request.parts.empty()) return fail(Fault::kBadMessage, "the send holds no message");
  if (request.parts.size() > limits::kMessagesPerSend) {
    return fail(Fault::kBadMessage, "the batch has {} messages, and the limit is {}", request.parts.size(),
                limits::kMessagesPerSend);
  }
  std::size_t bodies = 0;
  std::size_t properties = 0;
  for (const Send::Part& part : request.parts) {
    if (part.properties.size() > limits::kPropertiesSize) {
      return fail(Fault::kBadMessage, "the properties take {} bytes, and the limit is {}", part.properties.size(),
                  limits::kPropertiesSize);
    }
    bodies += part.body.size();
    properties += part.properties.size();
  }
  if (bodies > config.max_body_size) {
    return fail(Fault::kBadMessage, "the message body has {} bytes, and maxMessageSize is {}", bodies,
                config.max_body_size);
  }
  return bodies + properties;
}

void copy_for_appending(std::string& to, std::string_view properties) {
  to = properties;
  if (!to.empty() && !to.ends_with('\x02')) to += '\x02';
}

}  // namespace

// A send with its own copy of everything that it points to.
struct Sends::Deferred {
  Deferred(const Send& original, Callback callback)
      : request(original), parts(original.parts.begin(), original.parts.end()), done(std::move(callback)) {
    std::vector<std::string_view*> views{&request.producer_group, &request.topic, &request.template_topic,
                                         &request.batch_properties};
    for (Send::Part& part : parts) views.insert(views.end(), {&part.properties, &part.body, &part.topic});
    for (const std::string_view* view : views) bytes += *view;
    std::string_view rest = bytes;
    for (std::string_view* view : views) {
      *view = rest.substr(0, view->size());
      rest.remove_prefix(view->size());
    }
    request.parts = parts;
  }

  Send request;
  std::vector<Send::Part> parts;
  std::string bytes;
  Callback done;
  std::optional<Status> checked;
};

bool Sends::under_pressure() const { return context_.store.backlog() + waiting_bytes_ > limits::kSlowingBacklog; }

Status Sends::shed(const Send& request) {
  const auto is_ordered = [](const Send::Part& part) { return !Directives::read(part.properties).order_key.empty(); };
  if (names::is_retry_topic(request.topic) || std::ranges::any_of(request.parts, is_ordered)) return {};
  ++context_.counters.refused_sends;
  return Error{Fault::kUnavailable, "the broker is overloaded, and takes verdicts first; try again"};
}

Status Sends::check_room() {
  if (context_.store.backlog() + waiting_bytes_ <= limits::kRefusingBacklog) return {};
  ++context_.counters.refused_sends;
  return fail(Fault::kUnavailable, "the broker is overloaded: more than {} MiB wait for the disk; try again",
              limits::kRefusingBacklog / kMiB);
}

void Sends::defer(const Send& request, Callback done) {
  if (const auto size = check_size(request, context_.config); !size) return done(size.error());
  if (const Status room = check_room(); !room) return done(room.error());
  if ((request.is_batch || request.is_bundle) && request.codec != Codec::kNone) {
    return done(fail(Fault::kBadMessage, "a batch cannot be compressed"));
  }
  const auto send = std::make_shared<Deferred>(request, std::move(done));
  waiting_[request.connection].push_back(send);
  waiting_bytes_ += send->bytes.size() + kDeferredOverhead;
  if (request.codec == Codec::kNone) {
    send->checked.emplace();
    return;
  }
  // A Java consumer would silently skip a body that does not decompress, and the rest of its pull with it.
  const Executors& executors = context_.store.executors();
  executors.offload(
      executors.readers,
      [send, most = kMaxInflation * context_.config.max_body_size] {
        return check_decompresses(send->request.codec, send->parts.front().body, most);
      },
      [this, send](Status checked) {
        send->checked = std::move(checked);
        store_checked(send->request.connection);
      });
}

void Sends::store_checked(ConnectionId connection) {
  auto& line = waiting_[connection];
  for (; !line.empty() && line.front()->checked; line.pop_front()) {
    const Deferred& send = *line.front();
    waiting_bytes_ -= send.bytes.size() + kDeferredOverhead;
    send.done(*send.checked ? store(send.request) : send.checked->error());
  }
  if (line.empty()) waiting_.erase(connection);
}

Result<Receipt> Sends::store(const Send& request) {
  const auto size = check_size(request, context_.config);
  ESCROW_TRY(size);
  ids_.clear();
  ESCROW_TRY(check_room());
  const bool is_resend = !request.is_bundle && names::is_retry_topic(request.topic);
  if (const Status room = is_resend ? rules_.disk.admit_resend(*size) : rules_.disk.admit(*size); !room) {
    ++context_.counters.refused_sends;
    return room.error();
  }
  if (is_resend) return store_resend(request);
  if (request.is_bundle) return store_bundle(request);
  const auto delivery = place(request, request.topic, request.queue);
  ESCROW_TRY(delivery);
  return request.is_batch ? store_batch(request, *delivery) : store_one(request, *delivery);
}

Result<Delivery> Sends::place(const Send& request, std::string_view name, std::int64_t queue) {
  const auto found = rules_.topics.for_send(name, request.template_topic, request.template_queues);
  ESCROW_TRY(found);
  const store::TopicConfig& topic = (*found)->config;
  if (queue >= std::max(topic.read_queues, topic.write_queues)) {
    return fail(Fault::kInvalid, "topic '{}' has no queue {}", name, queue);
  }
  if (queue < 0) queue = next_queue_++ % topic.write_queues;
  return Delivery{.topic = topic.id, .queue = static_cast<std::uint16_t>(queue)};
}

// Where and when the message is to be delivered, in the form that a transaction keeps.
Result<store::Txn> Sends::draft(const Send& request, Delivery delivery, const Directives& directives) {
  const auto delay = directives.delay(context_);
  ESCROW_TRY(delay);
  delivery.tag_hash = tag_hash(directives.tag);
  std::uint64_t order_key = 0;
  if (!directives.order_key.empty()) {
    order_key = Sequencer::key_of(delivery.topic, directives.order_key);
    delivery.queue = rules_.sequencer.queue_for(order_key, context_.catalog().topic(delivery.topic));
  } else if (!directives.message_group.empty() && request.queue < 0 && !request.is_bundle) {
    const std::uint16_t queues = context_.catalog().topic(delivery.topic).config.write_queues;
    delivery.queue = static_cast<std::uint16_t>(hash64(directives.message_group) % queues);
  }
  return store::Txn{.delivery = delivery,
                    .order_key = order_key,
                    .delay = delay->amount,
                    .sender = request.connection,
                    .delay_is_absolute = delay->absolute};
}

Status Sends::check_open_transactions() const {
  const std::uint64_t most = context_.config.max_open_transactions;
  if (context_.store.txns().open().size() < most) return {};
  return fail(Fault::kUnavailable, "{} transactions are open, which is all that maxOpenTransactions allows", most);
}

Content Sends::content_of(const Send& request, const Send::Part& part, const Directives& directives) {
  Content content{request.topic,          request.born_at, request.born_host.address(),
                  request.born_host.port, part.flag,       request.sys_flag,
                  part.properties,        part.body};
  if (!directives.unique_key.empty()) return content;
  // Applications take this key for the message's id, and need it to tell a redelivery from a new message.
  copy_for_appending(completed_properties_, part.properties);
  properties::append(completed_properties_, properties::kUniqueKey,
                     fmt::format("{:08X}{:024X}", context_.store.identity(), context_.store.log().appended().value));
  content.properties = completed_properties_;
  return content;
}

Result<Receipt> Sends::store_one(const Send& request, Delivery delivery) {
  const Directives directives = Directives::read(request.parts.front().properties);
  const auto txn = draft(request, delivery, directives);
  ESCROW_TRY(txn);
  const Content content = content_of(request, request.parts.front(), directives);
  if (directives.transactional) return store_half(request, directives, *txn, content);

  const Delay delay{txn->delay, txn->delay_is_absolute};
  if (txn->order_key != 0 && (delay || rules_.sequencer.is_holding(txn->order_key))) {
    ESCROW_TRY(check_open_transactions());
    ids_.push_back(rules_.transactions.hold(*txn, content));
    return Receipt{.ids = ids_, .queue = txn->delivery.queue};
  }
  Receipt receipt = deliver(txn->delivery, delay, content);
  if (delay && directives.has_timer()) {
    receipt.recall = {request.topic, properties::find(content.properties, properties::kUniqueKey),
                      delay.due(context_.now)};
  }
  return receipt;
}

// Nothing is stored until every message has passed.
Result<Receipt> Sends::store_bundle(const Send& request) {
  if (request.parts.size() > limits::kMessagesPerTransaction) {
    return fail(Fault::kBadMessage, "the transaction has {} messages, and the limit is {}", request.parts.size(),
                limits::kMessagesPerTransaction);
  }
  std::deque<std::string> packed;
  std::vector<Transactions::Follower> halves;
  for (const Send::Part& part : request.parts) {
    // Each says what it is, as a lone half does.
    std::string& properties = packed.emplace_back();
    copy_for_appending(properties, part.properties);
    properties::append(properties, properties::kTransactional, "true");
    properties::append(properties, properties::kProducerGroup, request.producer_group);
    const Directives directives = Directives::read(properties);
    if (directives.unique_key.empty() || names::is_retry_topic(part.topic)) {
      return fail(Fault::kBadMessage, "message {} of the transaction lacks UNIQ_KEY, or is for a retry topic",
                  packed.size());
    }
    const auto delivery = place(request, part.topic, part.queue);
    ESCROW_TRY(delivery);
    const auto txn = draft(request, *delivery, directives);
    ESCROW_TRY(txn);
    Content content = content_of(request, {part.flag, properties, part.body}, directives);
    content.topic = part.topic;
    halves.push_back({*txn, content, hash64(part.topic, directives.digest)});
  }
  return store_half(request, Directives::read(packed.front()), halves.front().txn, halves.front().content,
                    std::span(halves).subspan(1));
}

Result<Receipt> Sends::store_half(const Send& request, const Directives& directives, const store::Txn& txn,
                                  const Content& content, std::span<const Transactions::Follower> followers) {
  ESCROW_TRY(check_open_transactions());
  if (context_.config.reject_transactions) {
    return fail(Fault::kForbidden, "transactional messages are refused, because rejectTransactionMessage is set");
  }
  const std::string_view group = directives.producer_group.empty() ? request.producer_group : directives.producer_group;
  ESCROW_TRY(names::check_group(group));
  // The groups differ when an application forwards a message that it received. It could not answer a check.
  if (group == request.producer_group && rules_.clients.find(request.connection) != nullptr) {
    rules_.producers.enrol(request.connection, group, txn.delivery.topic);
  }
  const Transactions::Half half = rules_.transactions.prepare(txn, group, directives, content, followers);
  ids_.push_back(half.id);
  return Receipt{.ids = ids_, .queue = half.queue, .txn = half.txn};
}

Receipt Sends::deliver(const Delivery& delivery, Delay delay, const Content& content) {
  if (delay) {
    ids_.push_back(rules_.timers.schedule(delivery, delay.due(context_.now), {}, &content));
    return {.ids = ids_, .queue = delivery.queue};
  }
  const Topics::Landed landed = rules_.topics.publish({.entry = {.delivery = delivery}}, &content);
  ids_.push_back(landed.id);
  return {.ids = ids_, .queue = delivery.queue, .offset = landed.offset};
}

Result<Receipt> Sends::store_batch(const Send& request, Delivery delivery) {
  // Its messages would be seen at once. Those in it may say TRAN_MSG, as each does that was received and is sent on.
  const Directives whole = Directives::read(request.batch_properties);
  if (const auto delay = whole.delay(context_); whole.transactional || !delay || *delay) {
    return fail(Fault::kBadMessage, "a batch cannot be a half message, nor be delayed");
  }
  std::vector<Directives> all;
  all.reserve(request.parts.size());
  for (const Send::Part& part : request.parts) {
    const Directives& directives = all.emplace_back(Directives::read(part.properties));
    const auto delay = directives.delay(context_);
    if (!delay || *delay || !directives.order_key.empty()) {
      return fail(Fault::kBadMessage, "message {} of the batch has a delay or an order key; send it on its own",
                  all.size());
    }
  }
  const QueueOffset first = context_.catalog().queue(delivery.key()).end;
  for (std::size_t i = 0; i < all.size(); ++i) {
    delivery.tag_hash = tag_hash(all[i].tag);
    deliver(delivery, {}, content_of(request, request.parts[i], all[i]));
  }
  return Receipt{.ids = ids_, .queue = delivery.queue, .offset = first};
}

// The message has been delivered once, so what it says about transactions, timers and order is spent.
Result<Receipt> Sends::store_resend(const Send& request) {
  if (request.is_batch) return fail(Fault::kBadMessage, "a batch cannot be sent to a retry topic");
  const Directives directives = Directives::read(request.parts.front().properties);
  const auto delay = Directives{.delay_level = directives.delay_level}.delay(context_);
  ESCROW_TRY(delay);
  auto delivery =
      rules_.retries.place_resend(names::group_of_retry_topic(request.topic), request.attempt, request.max_retries);
  ESCROW_TRY(delivery);
  delivery->tag_hash = tag_hash(directives.tag);
  return deliver(*delivery, delivery->cause == Cause::kRetried ? *delay : Delay{},
                 content_of(request, request.parts.front(), directives));
}

}  // namespace escrow::broker
