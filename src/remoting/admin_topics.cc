#include <absl/strings/str_split.h>

#include "remoting/handlers.h"
#include "remoting/shapes.h"

namespace escrow::remoting {
namespace {

using json::object;

json::Text topic_config(const store::TopicConfig& topic) {
  return object({{"attributes", object({topic.attributes.begin(), topic.attributes.end()})},
                 {"order", topic.ordered},
                 {"perm", permissions_of(topic)},
                 {"readQueueNums", topic.read_queues},
                 {"topicFilterType", "SINGLE_TAG"},
                 {"topicName", topic.name},
                 {"topicSysFlag", topic.sys_flag},
                 {"writeQueueNums", topic.write_queues}});
}

// `changes` is like `+message.type=FIFO,-old.name`.
Status change_attributes(store::TopicConfig& topic, std::string_view changes) {
  if (changes.size() > 4 * kKiB) return fail(Fault::kInvalid, "the attributes may take at most 4 KiB");
  const std::vector<std::string> list = absl::StrSplit(std::string(changes), ',', absl::SkipEmpty());
  for (const std::string& change : list) {
    const std::pair<std::string, std::string> attribute = absl::StrSplit(change.substr(1), absl::MaxSplits('=', 1));
    if (change[0] != '+' && change[0] != '-') {
      return fail(Fault::kInvalid, "the attribute '{}' must start with + or -", excerpt(change));
    }
    std::erase_if(topic.attributes, [&](const auto& old) { return old.first == attribute.first; });
    if (change[0] == '+') topic.attributes.push_back(attribute);
  }
  return {};
}

}  // namespace

Status put_topic(Request& request) {
  const auto queues = [&](std::string_view name) {
    return static_cast<std::uint16_t>(std::clamp<std::int64_t>(request.number(name), 0, 65535));
  };
  const std::int64_t permissions = request.number("perm");
  store::TopicConfig topic{.name = std::string(request.text("topic")),
                           .read_queues = queues("readQueueNums"),
                           .write_queues = queues("writeQueueNums"),
                           .readable = (permissions & kReadPermission) != 0,
                           .writable = (permissions & kWritePermission) != 0,
                           .inheritable = (permissions & kInheritPermission) != 0,
                           .ordered = request.frame.fields.is_true("order"),
                           .sys_flag = static_cast<std::uint32_t>(request.optional_number("topicSysFlag").value_or(0))};
  ESCROW_TRY(request.valid());
  if (const store::Topic* old = request.broker.topics.find(topic.name)) topic.attributes = old->config.attributes;
  ESCROW_TRY(change_attributes(topic, request.frame.fields.text("attributes")));
  request.reply.done(request.broker.topics.put(std::move(topic)));
  return {};
}

Status delete_topic(Request& request) {
  const std::string_view name = request.text("topic");
  ESCROW_TRY(request.valid());
  // Upstream's name server forgets only the route, which the broker then registers again. No message is lost by that.
  const bool route_only = request.frame.request() == wire::RequestCode::kDeleteTopicInNamesrv;
  request.reply.done(route_only ? Status() : request.broker.topics.remove(name));
  return {};
}

Status get_topic(Request& request) {
  const auto topic = request.broker.topics.route(request.text("topic"));
  ESCROW_TRY(request.valid());
  ESCROW_TRY(topic);
  request.reply.body(topic_config(*topic).str());
  return {};
}

Status get_all_topics(Request& request) {
  json::Members topics;
  for (const store::Topic& topic : request.broker.context.catalog().topics()) {
    if (!topic.config.deleted) topics.emplace_back(topic.config.name, topic_config(topic.config));
  }
  request.reply.body(whole_table("topicConfigTable", topics).str());
  return {};
}

Status get_topic_stats(Request& request) {
  const auto topic = request.broker.topics.get(request.text("topic"));
  ESCROW_TRY(request.valid());
  ESCROW_TRY(topic);
  const broker::Context& context = request.broker.context;
  const store::TopicConfig& config = (*topic)->config;
  json::Members table;
  for (store::QueueKey key{config.id}; key.queue < std::max(config.read_queues, config.write_queues); ++key.queue) {
    const store::Queue& queue = context.catalog().queue(key);
    table.emplace_back(message_queue(context, key),
                       object({{"lastUpdateTimestamp", time_before(context, key, queue.visible)},
                               {"maxOffset", queue.visible},
                               {"minOffset", queue.begin}}));
  }
  request.reply.body(object({{"offsetTable", object(table)}}).str());
  return {};
}

Status get_runtime_info(Request& request) {
  const broker::Context& context = request.broker.context;
  store::Store& store = context.store;
  json::Members table;
  const auto add = [&](const char* name, const auto& value) { table.emplace_back(name, fmt::format("{}", value)); };
  const auto [published, delivered] = request.service.rates();
  const Timestamp oldest = store.newest_in_segment(store.start());

  add("brokerVersion", wire::kProtocolVersion);
  add("brokerVersionDesc", "Escrow_" ESCROW_VERSION);
  add("brokerActive", true);
  add("putTps", fmt::format("{:.2f}", published));
  for (const char* name : {"getTransferedTps", "getTransferredTps"}) add(name, fmt::format("{:.2f}", delivered));
  // mqadmin parses these. Escrow has no thread pools to queue in and no lock to wait for.
  for (const char* name : {"sendThreadPoolQueueSize", "pullThreadPoolQueueSize", "sendThreadPoolQueueHeadWaitTimeMills",
                           "pullThreadPoolQueueHeadWaitTimeMills", "pageCacheLockTimeMills"}) {
    add(name, 0);
  }
  add("earliestMessageTimeStamp", epoch_millis(oldest == Timestamp() ? context.now : oldest));
  add("commitLogDiskRatio", fmt::format("{:.4f}", request.broker.disk.used_share()));
  add("commitLogMinOffset", store.start().value);
  add("commitLogMaxOffset", store.log().settled().value);
  add("diskFull", request.broker.disk.refusing());
  add("connections", request.broker.clients.size());
  add("transactionsOpen", store.txns().open().size());
  add("transactionsParked", store.txns().parked().size());
  add("transactionsCommitted", context.counters.committed);
  add("transactionsRolledBack", context.counters.rolled_back);
  add("transactionChecks", context.counters.checks);
  add("transactionConflicts", context.counters.conflicts);
  add("timersWaiting", store.timers().waiting().size());
  add("deadLetters", context.counters.dead_letters);
  add("sendsRefused", context.counters.refused_sends);
  request.reply.body(object({{"table", object(table)}}).str());
  return {};
}

}  // namespace escrow::remoting
