#include "client/cluster.h"

#include <unistd.h>

#include <set>

#include "client/split.h"

namespace escrow::client {
namespace {

constexpr std::chrono::seconds kCalm{5};  // After this long without a failure, the next is met without delay.
constexpr std::chrono::minutes kQuiet{1};
constexpr std::chrono::seconds kOneSilence{1};  // Connections that fall silent within this are taken for one node's.
constexpr std::chrono::hours kLongestWait{24};

Options checked(Options options) {
  const std::vector<std::string> addresses = split_list(options.name_servers, ";");
  require_option(!addresses.empty(), "name_servers is empty: give host:port");
  for (const std::string& address : addresses) {
    require_option(HostPort::parse(address).has_value(), fmt::format("the name server '{}' is not host:port", address));
  }
  for (const Millis span : {options.timeout, options.refresh_interval}) {
    require_option(span > Millis(0) && span <= kLongestWait, "timeout and refresh_interval must be from 1 ms to a day");
  }
  if (const auto& keys = options.credentials) {
    require_option(!keys->access_key.empty() && !keys->secret_key.empty(),
                   "credentials need an access key and a secret key");
  }
  return options;
}

std::string make_client_id() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}@{}#{}", host.data(), getpid(), make_message_id().substr(16));
}

}  // namespace

Cluster::Cluster(Options options, Role role)
    : options_(checked(std::move(options))),
      role_(role),
      client_id_(make_client_id()),
      loop_(Loop::start(options_.tls)) {
  for (const std::string& address : split_list(options_.name_servers, ";")) {
    name_servers_.push_back(std::make_unique<Channel>(*loop_, options_, address, Channel::Events{}));
  }
}

void Cluster::report_thrown(std::string_view by) const {
  report({Cause::kApplication, fmt::format("{} threw: {}", by, thrown_text())});
}

void Cluster::report_trouble(const Error& error) {
  const Instant time = now();
  std::erase_if(reported_, [&](const auto& entry) { return entry.second + kQuiet < time; });
  if (reported_.try_emplace(error.text, time).second) report(error);
}

void Cluster::join(Membership membership) {
  membership_ = std::move(membership);
  for (const std::string& topic : membership_->topics) topics_[topic];
  refresh();
}

void Cluster::leave(std::string_view group_field, const std::string& group) {
  await_on(*loop_, [&](const Task& done) {
    membership_.reset();
    const Steps steps(done);
    for (auto& [address, channel] : brokers_) {
      if (!channel.is_connected()) continue;
      Request request(wire::RequestCode::kUnregisterClient);
      channel.call(request.text("clientID", client_id_).text(group_field, group),
                   [step = steps.add()](const Reply&) { step(); });
    }
    steps.close();
  });
  loop_->stop();
}

const Route* Cluster::route(std::string_view topic) const {
  const auto found = topics_.find(topic);
  return found == topics_.end() || !found->second.route ? nullptr : &*found->second.route;
}

Channel& Cluster::broker(const std::string& name) {
  const std::string& address = addresses_.at(name);
  if (const auto found = brokers_.find(address); found != brokers_.end()) return found->second;
  // The heartbeat goes first, so that the broker knows whom the requests behind it are from.
  Channel::Events events{.on_new_connection = [this](Channel& channel) { send_heartbeat(channel, [] {}); },
                         .on_request =
                             [this](Channel& channel, const wire::Frame& frame) {
                               if (membership_ && membership_->on_request) membership_->on_request(channel, frame);
                             },
                         .on_lost = [this] { refresh_soon(); }};
  if (name_servers_.size() > 1) {
    events.on_quiet = [this](Channel& channel) { send_heartbeat(channel, [] {}); };
    events.on_silent = [this](Channel& channel) { look_elsewhere(channel); };
  }
  return brokers_.try_emplace(address, *loop_, options_, address, std::move(events)).first->second;
}

// Each node of a cluster names itself in its routes, so another name server leads to another node. If it names the same
// address, that broker is all there is, and its calls wait for their deadlines.
void Cluster::look_elsewhere(Channel& silent) {
  if (!is_in_use(silent)) return silent.abandon();
  if (now() < looked_elsewhere_at_ + kOneSilence) return;
  looked_elsewhere_at_ = now();
  name_servers_[std::exchange(name_server_, (name_server_ + 1) % name_servers_.size())]->abandon();
  fetch_routes([this] {
    for (auto& [address, channel] : brokers_) {
      if (channel.is_silent() && !is_in_use(channel)) channel.abandon();
    }
  });
}

bool Cluster::is_in_use(const Channel& channel) const {
  return std::ranges::any_of(addresses_, [&](const auto& entry) { return entry.second == channel.address(); });
}

void Cluster::ask_name_server(wire::RequestCode code, const std::string& topic, const OnReply& on_reply,
                              std::size_t tried) {
  const std::size_t count = name_servers_.size();
  const std::size_t index = name_server_;
  Request request(code);
  name_servers_[index]->call(request.text("topic", topic), now() + (options_.timeout / count),
                             [=, this](const Reply& reply) {
                               if (reply.frame != nullptr) return on_reply(reply);
                               if (name_server_ == index) name_server_ = (index + 1) % count;
                               if (tried + 1 == count) return on_reply(reply);
                               ask_name_server(code, topic, on_reply, tried + 1);
                             });
}

void Cluster::fetch_route(const std::string& topic, std::function<void(const std::optional<Error>&)> done) {
  auto& waiters = topics_[topic].waiters;
  waiters.push_back(std::move(done));
  if (waiters.size() > 1) return;
  constexpr auto kCode = wire::RequestCode::kGetRouteInfoByTopic;
  ask_name_server(kCode, topic, [this, topic](const Reply& reply) {
    // A name server that has just started knows no topics, and the template's queues would move the order keys.
    const bool may_create = role_ == Role::kProducer && !topics_[topic].has_existed;
    if (!may_create || !reply.is(wire::ResultCode::kTopicNotExist)) return take_route(topic, reply, false);
    ask_name_server(kCode, std::string(kTemplateTopic),
                    [this, topic](const Reply& next) { take_route(topic, next, true); });
  });
}

// A failure leaves the old route in place, since brokers outlive a name server.
void Cluster::take_route(const std::string& topic, const Reply& reply, bool is_template) {
  Topic& entry = topics_[topic];
  std::optional<Error> error;
  if (reply.is(wire::ResultCode::kTopicNotExist)) {
    error = {Cause::kNoTopic, fmt::format("the topic '{}' does not exist", topic)};
  } else if (!reply.ok()) {
    error = reply.error();
  } else if (auto route = parse_route(reply.frame->body)) {
    for (Host& host : *route) {
      addresses_[host.name] = host.address;
      if (is_template) host.write_queues = std::min(host.write_queues, kNewTopicQueues);
    }
    entry.route = std::move(route);
    entry.has_existed = !is_template;
  } else {
    error = {Cause::kRefused, fmt::format("{} sent a malformed route for '{}'", reply.address, topic)};
  }
  const auto waiters = std::exchange(entry.waiters, {});
  const bool is_joined = membership_ && std::ranges::count(membership_->topics, topic) != 0;
  if (!entry.route && !is_joined) topics_.erase(topic);
  for (const auto& waiter : waiters) waiter(error);
}

void Cluster::fetch_all_brokers(const Task& done) {
  ask_name_server(wire::RequestCode::kGetBrokerClusterInfo, {}, [this, done](const Reply& reply) {
    if (!reply.ok()) {
      fail(reply.error());
    } else if (auto hosts = parse_cluster(reply.frame->body); hosts && !hosts->empty()) {
      all_brokers_ = std::move(*hosts);
      for (const Host& host : all_brokers_) addresses_[host.name] = host.address;
    } else {
      fail({Cause::kUnreachable, fmt::format("the name server {} lists no broker", reply.address)});
    }
    done();
  });
}

void Cluster::refresh() {
  if (!membership_) return;
  refresh_again_ = std::exchange(refreshing_, true);
  if (!refresh_again_) fetch_routes([this] { send_heartbeats(); });
}

void Cluster::fetch_routes(const Task& done) {
  const Steps steps(done);
  if (membership_ && membership_->every_broker) fetch_all_brokers(steps.add());
  for (const auto& [topic, entry] : topics_) {
    fetch_route(topic, [this, step = steps.add()](const std::optional<Error>& error) {
      if (error && error->cause != Cause::kNoTopic) fail(*error);
      // A topic that is yet to be created is no failure, but only Escrow says when it has been.
      if (error && role_ == Role::kConsumer) refresh_soon();
      step();
    });
  }
  steps.close();
}

void Cluster::send_heartbeats() {
  std::set<std::string> names;
  for (const Host& host : all_brokers_) names.insert(host.name);
  for (const auto& [topic, entry] : topics_) {
    for (const Host& host : entry.route.value_or(Route())) names.insert(host.name);
  }
  const Steps steps([this] {
    refreshing_ = false;
    if (membership_ && membership_->on_refreshed) membership_->on_refreshed();
    refresh_in(refresh_again_ ? Millis(0) : options_.refresh_interval);
  });
  for (const std::string& name : names) {
    Channel& channel = broker(name);
    // One that is down would hold up the others' work for a whole timeout.
    send_heartbeat(channel, channel.is_down() ? Task([] {}) : steps.add());
  }
  steps.close();
}

void Cluster::send_heartbeat(Channel& channel, const Task& done) {
  if (!membership_) return done();
  Request request(wire::RequestCode::kHeartBeat, membership_->heartbeat);
  channel.call(request, [this, done](const Reply& reply) {
    if (!reply.ok()) fail(reply.error());
    done();
  });
}

void Cluster::fail(const Error& error) {
  report_trouble(error);
  refresh_soon();
}

void Cluster::refresh_soon() {
  const Instant time = now();
  if (time - std::exchange(failed_at_, time) > kCalm) backoff_ = {};
  // Failures come in bursts, of which only the first lengthens the pause.
  if (Backoff further = backoff_; time + further.next() < refresh_at_) refresh_in(backoff_.next());
}

void Cluster::refresh_in(Millis delay) {
  const Instant due = now() + delay;
  if (due >= refresh_at_) return;
  refresh_at_ = due;
  loop_->after(delay, [this, due] {
    if (refresh_at_ != due) return;
    refresh_at_ = Instant::max();
    refresh();
  });
}

}  // namespace escrow::client
