#include "app/settings_table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cluster/registry.h"

namespace escrow::app {
namespace {

// Real RocketMQ keys that are spelled much like one of ours, and so are no slip.
constexpr std::array<std::string_view, 2> kLookalikes{"brokerId", "inSyncReplicas"};

std::vector<Setting> make_table() {
  using namespace values;
  using S = Settings;
  constexpr std::string_view kOtherAccounts = "Escrow takes its accounts from aclFile, with aclEnable=true";
  constexpr std::string_view kNoReplicas =
      "Escrow replicates through etcdEndpoints, and without that would keep the only copy";
  return {
      {kDataDirKey, path(&S::data_dir), "The data folder. It is created if missing."},
      {"bindAddress", address(&S::bind_address),
       "The address that every port listens on. Any but a loopback address needs `aclEnable` or `allowAnonymous`."},
      {"allowAnonymous", either(&S::allow_anonymous),
       "Accepts that, without `aclEnable`, anyone who can reach the ports may send, read and administer."},
      {"brokerIP1", host(&S::advertised_host),
       "The host that routes name. If unset, they name the address that the client connected to."},
      {"namesrvPort", number(&S::namesrv_port, 1, 65535), "The port that clients are given as their name server."},
      {"listenPort", number(&S::listen_port, 3, 65535),
       "The broker's port. It also listens two below, on the VIP port. Neither may be `namesrvPort`."},
      {"grpcPort", number(&S::grpc_port, 0, 65535),
       "The endpoint of RocketMQ 5's gRPC clients, with TLS or without. 0 turns it off."},
      {"httpPort", number(&S::http_port, 0, 65535),
       "The port of the dashboard, the HTTP API and the metrics. 0 turns them off."},
      {"brokerName", name(&S::broker_name), "The broker's name in routes."},
      {"brokerClusterName", name(&S::cluster_name), "The cluster's name in routes."},
      {"flushDiskType", either(&S::sync_flush, "SYNC_FLUSH", "ASYNC_FLUSH"),
       "With `SYNC_FLUSH`, replies and deliveries wait for the disk. With `ASYNC_FLUSH`, a power cut can lose "
       "acknowledged messages."},
      {"autoCreateTopicEnable", either(&S::auto_create_topics), "Whether the first send to a topic creates it."},
      {"autoCreateSubscriptionGroup", either(&S::auto_create_groups), "Whether a group's first consumer creates it."},
      {"defaultTopicQueueNums", number(&S::default_queue_count, 1, 1024),
       "The most queues that a topic gets when a send creates it."},
      {"maxMessageSize", bytes(&S::max_message_size, 1, 15 * kMiB), "The largest message body, as it is sent."},
      {"connectionMemory", bytes(&S::connection_memory, 64 * kMiB, kMiB * kMiB),
       "What all connections together may hold in unfinished requests and unread replies."},
      {"transactionTimeOut", milliseconds(&S::transaction_timeout, 0),
       "How long after a half message is stored its producer is first asked about it.", "transactionMsgTimeout"},
      {"transactionCheckInterval", milliseconds(&S::transaction_check_interval, 1),
       "The longest gap between checks. The gap starts at 1 s and doubles up to this."},
      {"transactionCheckMax", number(&S::transaction_check_max, 1, 65535),
       "How many checks may bring no verdict before the transaction is parked."},
      {"parkedCheckInterval", milliseconds(&S::parked_check_interval, 0),
       "The gap between checks of a parked transaction. 0 means never."},
      {"rejectTransactionMessage", either(&S::reject_transactions), "Whether half messages are refused."},
      {"maxOpenTransactions", number(&S::max_open_transactions, 1, 1'000'000'000),
       "How many transactions may be pending, parked or held for their order. Past it, half messages are refused."},
      {"messageDelayLevel", delays(&S::delay_levels), "The delay of each level, from level 1. Retries use them too."},
      {"timerMaxDelaySec", seconds(&S::timer_max_delay, 1), "How far ahead a message's delivery time may be."},
      {"fileReservedTime", hours(&S::retention),
       "How long messages are kept. Those still owed to someone stay longer; the rest go sooner if the disk fills."},
      {"hardRetentionTime", hours(&S::hard_retention),
       "Past this age, unconsumed messages and dead letters are no longer owed and can be deleted. Undecided and "
       "delayed messages are always kept. 0 means no such limit."},
      {"mappedFileSizeCommitLog", bytes(&S::segment_size, kMiB, 2 * kGiB), "The size of one log segment."},
      {"diskQuota", bytes(&S::disk_quota, 0, kMiB * kGiB),
       "How much the data folder may use: at least 16 segments, or 0 for the whole file system."},
      {"aclEnable", either(&S::acl_enabled), "Whether clients and the HTTP API need the keys of an account."},
      {"aclFile", file(&S::acl_file),
       "The accounts, reloaded when the file changes. If unset, `plain_acl.yml` beside the settings file, or in "
       "`./conf` if there is none."},
      {kTlsModeKey, tls_mode(&S::tls_mode), "Whether clients cannot, may or must use TLS.", "tls.server.mode"},
      {"tlsCertFile", file(&S::tls_certificate_file),
       "A PEM certificate and its chain. If unset, a self-signed one is kept in the data folder.",
       "tls.server.certPath"},
      {"tlsKeyFile", file(&S::tls_key_file), "The certificate's private key, in PEM without a password.",
       "tls.server.keyPath"},
      {"etcdEndpoints", urls(&S::etcd_endpoints),
       "The members of etcd. With them this node is part of a cluster; without, the keys from here to "
       "`minInSyncReplicas` have no effect."},
      {"etcdUser", any_text(&S::etcd_user), "The user, if etcd has authentication."},
      {"etcdPassword", secret(&S::etcd_password), "That user's password."},
      {"etcdCaFile", file(&S::etcd_ca_file),
       "The PEM certificates that `https` endpoints are checked against. If unset, the system's."},
      {"etcdCertFile", file(&S::etcd_certificate_file), "A PEM client certificate for etcd."},
      {"etcdKeyFile", file(&S::etcd_key_file), "Its private key."},
      {"nodeName", optional_name(&S::node_name), "This node's name, unique in its cluster."},
      {"brokerIP2", any_text(&S::peer_host),
       "The numeric address at which other nodes reach this one. If unset, `bindAddress`."},
      {"haListenPort", number(&S::ha_port, 0, 65535), "The port for other nodes."},
      {"haSecret", secret(&S::ha_secret),
       "What nodes prove to each other: the same 16 or more characters on all. It is needed with `aclEnable`."},
      {"haTimeout", milliseconds(&S::ha_timeout, 100),
       "How long a follower may be silent before it leaves the in-sync set. A silent leader is replaced after one and "
       "a half times this."},
      {"shards", number(&S::shards, 1, cluster::kMaxShards),
       "The least number of shards. A node that starts with a higher one adds shards to its cluster."},
      {"shardPortStep", number(&S::shard_step, 1, 10000),
       "How much higher each further shard's ports are than those of the one before."},
      {"replicas", number(&S::replicas, 1, 9), "How many nodes keep each shard."},
      {"minInSyncReplicas", number(&S::min_in_sync, 1, 9), "How many replicas must be in sync for a shard to serve."},
      {"tls.server.need.client.auth", only("none", "Escrow knows clients by their access keys"),
       "RocketMQ's client certificates."},
      {"authenticationEnabled", only("false", kOtherAccounts), "RocketMQ 5's authentication."},
      {"authorizationEnabled", only("false", kOtherAccounts), "RocketMQ 5's authorization."},
      {"brokerRole", only("ASYNC_MASTER", kNoReplicas), "RocketMQ's master and slave replication."},
      {"enableDLegerCommitLog", only("false", kNoReplicas), "RocketMQ's Raft replication."},
      {"enableControllerMode", only("false", kNoReplicas), "RocketMQ 5's automatic failover."},
  };
}

// Levenshtein's, ignoring case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (ascii_lower(letter) == ascii_lower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::span<const Setting> settings_table() {
  static const std::vector<Setting> table = make_table();
  return table;
}

const Setting* find_setting(std::string_view key) {
  for (const Setting& setting : settings_table()) {
    if (equal_ignoring_case(key, setting.key) || (!key.empty() && equal_ignoring_case(key, setting.alias)))
      return &setting;
  }
  return nullptr;
}

std::string_view nearest_key(std::string_view unknown) {
  if (std::ranges::any_of(kLookalikes, [&](std::string_view key) { return equal_ignoring_case(key, unknown); }))
    return {};
  std::string_view nearest;
  std::size_t limit = std::clamp<std::size_t>(unknown.size() / 5, 2, 4);
  for (const Setting& setting : settings_table()) {
    const std::size_t distance = edit_distance(unknown, setting.key);
    if (distance > limit) continue;
    nearest = setting.key;
    limit = distance;
  }
  return nearest;
}

}  // namespace escrow::app
