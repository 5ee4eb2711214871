#include "app/shard_node.h"

#include "app/wiring.h"
#include "base/random.h"

namespace escrow::app {
namespace {

using Purpose = cluster::Errand::Purpose;

constexpr Millis kReportGap{50};
constexpr std::chrono::seconds kPatienceWithClients{1};

}  // namespace

ShardNode::ShardNode(Membership& membership, std::size_t shard, const DataFolder& data)
    : Node(fit_to_disk(for_shard(membership.settings, shard), data.capacity), membership.security, data.folders()),
      membership_(membership),
      shard_(shard) {}

ShardNode::~ShardNode() {
  subscription_.reset();
  halt();
}

Status ShardNode::take_ports() {
  using cluster::Port;
  if (shard_ == 0) ESCROW_TRY(listen_for_clients(settings_.namesrv_port, Port::kNameServer));
  ESCROW_TRY(listen_for_clients(settings_.listen_port, Port::kRemoting));
  ESCROW_TRY(listen_for_clients(settings_.vip_port(), Port::kRemoting));
  if (settings_.grpc_port != 0) ESCROW_TRY(listen_for_clients(settings_.grpc_port, Port::kGrpc));
  return loop_.listen(
      settings_.listener(settings_.ha_port), security_.tls,
      [this](net::TcpLink& link) { return peers_->answer(link, std::bind_front(&ShardNode::welcome_peer, this)); },
      net::EventLoop::Audience::kPeers);
}

Result<std::unique_ptr<net::Session>> ShardNode::welcome_peer(net::TcpLink& link, const cluster::Errand& errand) {
  if (errand.purpose == Purpose::kPassThrough) ESCROW_TRY(loop_.check_room_for_client());
  if (errand.purpose != Purpose::kReplication) return lobby_->open_passed(link, errand);
  link.trust();
  return replica_->accept(link);
}

// Without a descriptor for its way to the leader, a client waits as it does for a leader that is silent.
void ShardNode::dial_for_lobby(const cluster::NodeInfo& node, cluster::Errand errand,
                               const net::SessionFactory& factory) {
  if (errand.purpose == Purpose::kPassThrough && !loop_.check_room_for_client()) return;
  peers_->dial(node, std::move(errand), factory);
}

Status ShardNode::listen_for_clients(std::uint16_t port, cluster::Port kind) {
  const Settings& first = membership_.settings;
  const bool grpc = kind == cluster::Port::kGrpc;
  const cluster::Caller caller{.port = kind,
                               .host = first.advertised_host,
                               .first_port = grpc ? first.grpc_port : first.listen_port,
                               .shard_step = first.shard_step};
  return loop_.listen(settings_.listener(port), grpc ? security_.tls.for_http2() : security_.tls,
                      [this, caller](net::TcpLink& link) { return lobby_->open(link, caller); });
}

std::unique_ptr<net::Session> ShardNode::open_session(net::Link& link, const cluster::Caller& caller) {
  const auto port = static_cast<std::uint16_t>(caller.first_port + (shard_ * caller.shard_step));
  const protocol::Address address{caller.host, port, caller.shard_step};
  return caller.port == cluster::Port::kGrpc ? protocols_->grpc.open(link, address)
                                             : protocols_->remoting.open(link, address);
}

Status ShardNode::start(bool rebuild_indexes) {
  cluster::Registry& registry = *membership_.registry;
  http::Options http = http_options(settings_, security_);
  http.registry = &registry;
  http.reports = &membership_.reports;
  http.node = settings_.node_name;
  http.shard = shard_;
  http.first_broker_name = membership_.settings.broker_name;
  const auto folders = listen_for_http(std::move(http));
  ESCROW_TRY(folders);
  const auto tls = settings_.peers_use_tls() ? net::Tls::for_dialling() : net::Tls();
  ESCROW_TRY(tls);

  peers_ = std::make_unique<cluster::Peers>(
      loop_, cluster::Peers::Options{settings_.node_name, shard_, registry.view()->cluster, settings_.ha_secret, *tls});
  lobby_ = std::make_unique<cluster::Lobby>(cluster::Lobby::Options{settings_.node_name, shard_, settings_.ha_timeout,
                                                                    std::bind_front(&ShardNode::open_session, this),
                                                                    std::bind_front(&ShardNode::dial_for_lobby, this)},
                                            registry.view());
  cluster::ReplicaOptions options{
      shard_,      settings_.node_name,     settings_.replicas, settings_.min_in_sync, settings_.ha_timeout,
      random_id(), store_options(settings_)};
  options.store.rebuild = rebuild_indexes;
  replica_ = std::make_unique<cluster::Replica>(std::move(options), *folders, executors(), registry, *peers_,
                                                static_cast<cluster::Host&>(*this));
  subscription_ = registry.subscribe([this] { loop_.post([] {}); });
  return replica_->failure() == nullptr ? Status() : *replica_->failure();
}

Timestamp ShardNode::turn() {
  const Timestamp now = clock_.now();
  if (membership_.stopping && !std::exchange(leaving_, true)) {
    loop_.stop_listening();
    replica_->leave();
  }
  Timestamp next = replica_->turn(now);
  if (const Error* failure = replica_->failure()) {
    stop_with(*failure);
    return kNever;
  }
  next = std::min(next, lobby_->turn(now, {replica_->view(), replica_->admits(), replica_->is_cut_off()}));
  if (http_ && !broker_) http_->turn();
  if (replica_->left()) wind_down(now);
  if (abs(now - reported_at_) >= kReportGap) report(now);
  if (leaving_ || draining_) next = std::min(next, now + Millis(1));
  return broker_ ? std::min(next, broker_->next_work()) : next;
}

void ShardNode::wind_down(Timestamp now) {
  if (!left_at_) {
    left_at_ = now;
    if (http_) http_->drain();  // Not sooner, or a balancer would cut off the clients that are still being answered.
    lobby_->step_down();
    lobby_->leave();
  } else if (lobby_->empty() || abs(now - *left_at_) > kPatienceWithClients) {
    loop_.stop();
  }
}

void ShardNode::report(Timestamp now) {
  reported_at_ = now;
  cluster::Report report = replica_->report();
  const bool linked = report.role == cluster::Role::kLeader || report.role == cluster::Role::kFollower;
  // A node without a replica of the shard hears only etcd.
  const cluster::View& view = *replica_->view();
  const cluster::NodeInfo* leader = view.node(view.shards[shard_].state.leader.node);
  const bool believed =
      report.role == cluster::Role::kNone && leader != nullptr && leader->alive && !lobby_->has_failed_lately();
  // An outage that etcd knows nothing better for is the whole shard's, and clients should come and hear of it.
  if ((linked && (report.outage.empty() || view.trouble.empty())) || believed) reached_at_ = now;
  report.reachable = reached_at_ && abs(now - *reached_at_) < 2 * settings_.ha_timeout;
  membership_.reports.put(shard_, std::move(report));
}

// ---- While it leads ----

void ShardNode::lead(store::Store& store) {
  broker::Config config = broker_config(settings_);
  config.shard = shard_;
  open_broker(store, std::move(config));
  directory_ = std::make_unique<ShardDirectory>(*membership_.registry, shard_, membership_.settings.broker_name);
  broker_->context.directory = directory_.get();
  epoch_ = replica_->view()->shards[shard_].state.epoch;
  has_served_ = false;
}

void ShardNode::serve(const std::optional<Error>& outage) {
  if (!std::exchange(broker_->context.outage, outage) && outage) lobby_->give_up_answers();
  if (!outage && !std::exchange(has_served_, true) && http_ && !leaving_) http_->attach(*broker_);
  turn_broker();
  if (!outage) directory_->turn(*broker_, epoch_);
}

bool ShardNode::drain() {
  draining_ = true;
  if (!lobby_->stop_requests()) return false;
  broker_->stop_consumers();
  return broker_->idle() && lobby_->check_answered();
}

void ShardNode::resume() {
  draining_ = false;
  broker_->resume_consumers();
  lobby_->resume();
}

void ShardNode::step_down() {
  draining_ = false;
  protocols_->detach();
  lobby_->step_down();
  if (http_) http_->detach();
  protocols_.reset();
  broker_.reset();
}

}  // namespace escrow::app
