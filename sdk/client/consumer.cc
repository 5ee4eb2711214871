#include <escrow/consumer.h>

#include <mutex>
#include <set>

#include "base/thread_pool.h"
#include "client/envelope.h"
#include "client/reader.h"
#include "client/selection.h"

namespace escrow::client {
namespace {

constexpr Millis kCheckpointInterval{1000};

// Also adds the group's retry topic, as the last subscription.
ConsumerOptions checked(ConsumerOptions options, const Handler& handler) {
  require_name("group", options.group);
  require_option(static_cast<bool>(handler), "a consumer needs a handler");
  require_option(!options.subscriptions.empty(), "a consumer needs a subscription");
  require_option(options.threads > 0 && options.max_buffered > 0 && options.max_buffered_bytes > 0,
                 "threads, max_buffered and max_buffered_bytes must not be 0");
  require_option(options.max_retries >= 0 && options.retry_delay_level >= 0 && options.ordered_retry_delay >= Millis(0),
                 "max_retries and the retry delays must not be negative");
  std::set<std::string> topics{"%RETRY%" + options.group};
  const Subscription retries{.topic = *topics.begin()};
  for (Subscription& subscription : options.subscriptions) {
    const std::string& topic = subscription.topic;
    require_name("topic", topic);
    require_option(topics.insert(topic).second, fmt::format("the topic '{}' is subscribed to twice", topic));
    if (trim(subscription.tags).empty()) subscription.tags = "*";
    const bool has_tags = trim(subscription.tags) != "*";
    require_option(!has_tags || subscription.sql.empty(),
                   fmt::format("the subscription to '{}' has both tags and sql", topic));
    require_option(!has_tags || !tags_of(subscription).empty(),
                   fmt::format("the filter '{}' names no tag", subscription.tags));
  }
  options.subscriptions.push_back(retries);
  return options;
}

}  // namespace

class Consumer::Impl {
 public:
  Impl(Options options, ConsumerOptions consumer, Handler handler)
      : options_(checked(std::move(consumer), handler)),
        handler_(std::move(handler)),
        cluster_(std::move(options), Cluster::Role::kConsumer),
        workers_("escrow-handler", options_.threads),
        reading_{cluster_, options_, handler_, workers_, epoch_millis(SystemClock().now())} {}
  ~Impl() { cluster_.loop().stop(); }

  // A member that a broker will not serve must not join, since it would take queues that nobody then reads.
  void start() {
    await_on(cluster_.loop(), [this](const Task& done) {
      const Steps steps([this, done] { probe(done); });
      for (const Subscription& subscription : options_.subscriptions) {
        cluster_.fetch_route(subscription.topic, [this, step = steps.add()](const std::optional<Error>& error) {
          if (error && error->cause == Cause::kDenied) refusal_ = error;
          step();
        });
      }
      steps.close();
    });
    if (refusal_) throw Exception(*refusal_);
    cluster_.loop().post([this] { join(); });
  }

  void stop() {
    std::call_once(stopped_, [this] {
      await_on(cluster_.loop(), [this](const Task& done) {
        on_all_closed_ = done;
        assign({});
      });
      workers_.join();
      cluster_.leave("consumerGroup", options_.group);
    });
  }

 private:
  using Assignment = std::map<QueueName, const Subscription*>;

  // A broker of any of the topics, since each gets every member's heartbeat. Preferably one that is up.
  Channel* some_broker() {
    Channel* found = nullptr;
    for (const Subscription& subscription : options_.subscriptions) {
      const Route* route = cluster_.route(subscription.topic);
      if (route == nullptr) continue;
      for (const Host& host : *route) {
        if (found == nullptr || found->is_down()) found = &cluster_.broker(host.name);
      }
    }
    return found;
  }

  void probe(const Task& done) {
    Channel* broker = some_broker();
    if (broker == nullptr) return done();
    const Steps steps(done);
    const auto ask = [&](Request& request) {
      broker->call(request, [this, code = request.code(), step = steps.add()](const Reply& reply) {
        if (!reply.ok()) {
          const Error error = reply.error();
          const bool is_filter = code == wire::RequestCode::kCheckClientConfig && !is_passing(error.cause);
          if (is_filter || error.cause == Cause::kDenied) refusal_ = error;
        }
        step();
      });
    };
    for (const Subscription& subscription : options_.subscriptions) {
      Request measure(wire::RequestCode::kGetMaxOffset);
      ask(measure.text("topic", subscription.topic).number("queueId", 0));
      if (subscription.sql.empty()) continue;
      const std::string body = filter_check(cluster_.client_id(), options_.group, subscription);
      Request check(wire::RequestCode::kCheckClientConfig, body);
      ask(check);
    }
    steps.close();
  }

  void join() {
    Cluster::Membership membership{.heartbeat = consumer_heartbeat(cluster_.client_id(), options_, reading_.version),
                                   .on_request =
                                       [this](Channel&, const wire::Frame& frame) {
                                         if (frame.request() == wire::RequestCode::kNotifyConsumerIdsChanged)
                                           cluster_.refresh();
                                       },
                                   .on_refreshed = [this] { rebalance(); }};
    for (const Subscription& subscription : options_.subscriptions) membership.topics.push_back(subscription.topic);
    cluster_.join(std::move(membership));
    checkpoint();
  }

  void checkpoint() {
    for (const auto& [queue, reader] : readers_) reader->checkpoint();
    cluster_.loop().after(kCheckpointInterval, [this] { checkpoint(); });
  }

  // After a failure it keeps the queues that it has.
  void rebalance() {
    Channel* broker = some_broker();
    if (broker == nullptr || on_all_closed_) return;
    Request request(wire::RequestCode::kGetConsumerListByGroup);
    broker->call(request.text("consumerGroup", options_.group), [this, round = ++rounds_](const Reply& reply) {
      if (round < applied_round_ || on_all_closed_) return;
      applied_round_ = round;
      std::vector<std::string> members;
      if (reply.ok()) members = parse_members(reply.frame->body).value_or(members);
      std::ranges::sort(members);
      const auto self = std::ranges::find(members, cluster_.client_id());
      if (self != members.end()) return assign(share(members.size(), self - members.begin()));
      const Error error = reply.ok()
                              ? Error{Cause::kRefused, fmt::format("{} does not list this member", reply.address)}
                              : reply.error();
      cluster_.report_trouble({error.cause, fmt::format("joining the group '{}': {}", options_.group, error.text)});
      cluster_.refresh_soon();
    });
  }

  [[nodiscard]] Assignment share(std::size_t members, std::size_t member) const {
    Assignment mine;
    for (const Subscription& subscription : options_.subscriptions) {
      const Route* route = cluster_.route(subscription.topic);
      if (route == nullptr) continue;
      std::vector<QueueName> queues;
      for (const Host& host : *route) {
        for (int id = 0; id < host.read_queues; ++id) queues.push_back({subscription.topic, host.name, id});
      }
      for (auto [index, end] = share_of(queues.size(), members, member); index < end; ++index) {
        mine[queues[index]] = &subscription;
      }
    }
    return mine;
  }

  void assign(Assignment assignment) {
    assigned_ = std::move(assignment);
    for (const auto& [queue, reader] : readers_) {
      if (!assigned_.contains(queue)) reader->close();
    }
    open_readers();
  }

  // A queue that comes back while its last reader is closing waits for that.
  void open_readers() {
    for (const auto& [queue, subscription] : assigned_) {
      if (readers_.contains(queue)) continue;
      const auto reader = std::make_shared<Reader>(reading_, *subscription, queue, [this, name = queue] {
        readers_.erase(name);
        open_readers();
      });
      readers_[queue] = reader;
      reader->start();
    }
    reading_.readers = readers_.size();
    if (readers_.empty() && on_all_closed_) on_all_closed_();
  }

  const ConsumerOptions options_;
  const Handler handler_;
  Cluster cluster_;
  ThreadPool workers_;
  std::once_flag stopped_;

  // The loop's.
  Reading reading_;
  std::optional<Error> refusal_;
  Assignment assigned_;
  std::map<QueueName, std::shared_ptr<Reader>> readers_;
  std::uint64_t rounds_ = 0;
  std::uint64_t applied_round_ = 0;
  Task on_all_closed_;  // Set when stopping.
};

Consumer::Consumer(Options options, ConsumerOptions consumer, Handler handler)
    : impl_(std::make_unique<Impl>(std::move(options), std::move(consumer), std::move(handler))) {
  impl_->start();
}

Consumer::~Consumer() { stop(); }

void Consumer::stop() { impl_->stop(); }

}  // namespace escrow::client
