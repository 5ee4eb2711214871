#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/endpoint.h"
#include "base/result.h"
#include "net/tls.h"

namespace escrow::app {

// A key in the settings file that means nothing to Escrow.
struct IgnoredKey {
  std::string key;
  std::string suggestion;  // The setting it nearly spells, or empty.

  bool operator==(const IgnoredKey&) const = default;
};

// Everything the operator can set. The table in settings_table.cc gives each member's key and meaning.
struct Settings {
  std::string data_dir = "./data";

  Endpoint bind_address{.bytes = {127, 0, 0, 1}};  // Its port is unused.
  bool allow_anonymous = false;
  std::string advertised_host;  // Empty if unset.
  std::uint16_t namesrv_port = 9876;
  std::uint16_t listen_port = 10911;
  std::uint16_t grpc_port = 8081;  // Zero for off.
  std::uint16_t http_port = 9880;  // Zero for off.
  std::string broker_name = "broker-a";
  std::string cluster_name = "DefaultCluster";

  bool sync_flush = true;
  bool auto_create_topics = true;
  bool auto_create_groups = true;
  std::uint32_t default_queue_count = 8;
  std::size_t max_message_size = 4 * kMiB;
  std::uint64_t connection_memory = 64 * kMiB;

  Millis transaction_timeout{6'000};
  Millis transaction_check_interval{30'000};
  std::uint32_t transaction_check_max = 15;
  Millis parked_check_interval{600'000};  // Zero for never.
  bool reject_transactions = false;
  std::uint32_t max_open_transactions = 20'000'000;

  std::vector<Millis> delay_levels = default_delay_levels();  // Level 1 comes first. Never empty.
  Millis timer_max_delay = std::chrono::hours(72);

  Millis retention = std::chrono::hours(72);
  Millis hard_retention{0};  // Zero for off.
  std::uint64_t segment_size = 64 * kMiB;
  std::uint64_t disk_quota = 0;  // Zero for the whole file system.

  bool acl_enabled = false;
  std::string acl_file;  // With `acl_enabled`, `load_settings` fills it in.
  net::TlsMode tls_mode = net::TlsMode::kPermissive;
  std::string tls_certificate_file;  // This and the key are both empty, or neither is.
  std::string tls_key_file;

  std::vector<std::string> etcd_endpoints;  // Empty for a single node, which ignores the rest of these.
  std::string etcd_user;
  std::string etcd_password;
  std::string etcd_ca_file;
  std::string etcd_certificate_file;
  std::string etcd_key_file;
  std::string node_name;
  std::string peer_host;  // Empty for `bind_address`.
  std::uint16_t ha_port = 10912;
  std::string ha_secret;
  Millis ha_timeout{1'000};
  std::uint32_t shards = 1;
  std::uint16_t shard_step = 100;
  std::uint32_t replicas = 3;
  std::uint32_t min_in_sync = 2;

  std::vector<IgnoredKey> ignored_keys;

  [[nodiscard]] bool clustered() const { return !etcd_endpoints.empty(); }

  // Where other nodes reach shard 0. Nothing if brokerIP2 is no numeric address.
  [[nodiscard]] std::optional<Endpoint> peer_address() const;
  // Where Java clients with the VIP channel turned on connect.
  [[nodiscard]] std::uint16_t vip_port() const { return listen_port - 2; }
  [[nodiscard]] Endpoint listener(std::uint16_t port) const { return {bind_address.bytes, bind_address.is_v6, port}; }
  // The HTTP port cannot speak both, and a self-signed certificate would greet every new user with a warning.
  [[nodiscard]] bool https() const { return tls_mode == net::TlsMode::kEnforcing || !tls_certificate_file.empty(); }

  [[nodiscard]] bool peers_use_tls() const { return https() && tls_mode != net::TlsMode::kDisabled; }

  static std::vector<Millis> default_delay_levels();

  bool operator==(const Settings&) const = default;
};

// The defaults, overridden by the file, then by each `key=value` of `overrides`, then by `data_dir`.
// Fails with one line that says what is wrong and where.
Result<Settings> load_settings(const std::optional<std::string>& file, const std::vector<std::string>& overrides,
                               const std::optional<std::string>& data_dir);

// The part of loading that concerns a cluster, for when it has gained shards.
Status check_cluster(const Settings& settings);

// One line that lists `ignored_keys`, or empty if there are none.
std::string ignored_keys_notice(const Settings& settings);

}  // namespace escrow::app
