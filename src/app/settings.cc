#include "app/settings.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <string_view>

#include "app/properties_file.h"
#include "app/settings_table.h"
#include "base/text.h"

namespace escrow::app {
namespace {

constexpr std::uint64_t kMinSegmentsInQuota = 16;
constexpr std::size_t kLeastSecretSize = 16;

struct Assignment {
  std::string key;  // As the operator spelled it.
  std::string value;
  std::string origin;
  std::string_view slip;  // Why the value is not what was meant, or empty.
};

// Only the last assignment to a setting is read, so --set can repair a bad line of a shared file.
using Assignments = std::map<const Setting*, Assignment>;

// Text typed with a full-width `=` or a no-break space looks right, but reads as one unknown key.
const Setting* setting_hidden_in(std::string_view key) {
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  const auto begin = std::ranges::find_if(key, is_ascii);
  return find_setting({begin, std::find_if_not(begin, key.end(), is_ascii)});
}

// Other kinds of value refuse these slips by themselves. A path would quietly lead somewhere else.
std::string_view slip_in_path(std::string_view path) {
  if (path.find(" #") != std::string_view::npos || path.find("\t#") != std::string_view::npos) {
    return "a comment needs a line of its own";
  }
  const auto is_at_an_end = [&](std::string_view space) { return path.starts_with(space) || path.ends_with(space); };
  return is_at_an_end("\u00A0") || is_at_an_end("\u3000") ? "it has a no-break or full-width space at one end" : "";
}

Status gather_file(const std::string& path, Assignments& assignments, std::vector<IgnoredKey>& ignored) {
  const Result<std::vector<Property>> properties = read_properties_file(path);
  ESCROW_TRY(properties);
  for (const auto& [key, value, line] : *properties) {
    const std::string origin = fmt::format("{} line {}", path, line);
    if (const Setting* setting = find_setting(key)) {
      assignments[setting] = {key, value, origin, setting->value.is_path ? slip_in_path(value) : ""};
    } else if (const Setting* hidden = setting_hidden_in(key)) {
      // The text is not quoted, since it runs on into the value, which may be a secret.
      return fail(Fault::kInvalid, "{}: beside {} is a character that is not ASCII, such as a full-width = or space",
                  origin, hidden->key);
    } else if (std::ranges::find(ignored, key, &IgnoredKey::key) == ignored.end()) {
      ignored.push_back({key, std::string(nearest_key(key))});
    }
  }
  return {};
}

std::string with_suggestion(std::string_view key, std::string_view suggestion) {
  if (suggestion.empty()) return std::string(excerpt(key));
  return fmt::format("{} (did you mean {}?)", key, suggestion);
}

Status gather_override(std::string_view text, Assignments& assignments) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return fail(Fault::kInvalid, "--set takes key=value, not '{}'", excerpt(text));
  const std::string_view key = trim(text.substr(0, equals));
  const Setting* setting = find_setting(key);
  if (setting == nullptr) {
    return fail(Fault::kInvalid, "--set: there is no setting {}", with_suggestion(key, nearest_key(key)));
  }
  assignments[setting] = {std::string(key), std::string(trim(text.substr(equals + 1))), "--set"};
  return {};
}

Status check_ports(const Settings& settings) {
  const std::size_t shards = settings.clustered() ? settings.shards : 1;
  const std::uint16_t ha_port = settings.clustered() ? settings.ha_port : 0;
  std::map<std::size_t, std::string> taken{{settings.namesrv_port, "namesrvPort"}};
  for (std::size_t shard = 0; shard < shards; ++shard) {
    for (const auto& [first, key] : {std::pair{settings.listen_port, "listenPort"},
                                     {settings.vip_port(), "the VIP port"},
                                     {settings.grpc_port, "grpcPort"},
                                     {settings.http_port, "httpPort"},
                                     {ha_port, "haListenPort"}}) {
      if (first == 0) continue;
      const std::size_t port = first + (shard * settings.shard_step);
      const std::string name = shard == 0 ? key : fmt::format("{} of shard {}", key, shard);
      if (port > UINT16_MAX) return fail(Fault::kInvalid, "{} would be {}; lower it or shardPortStep", name, port);
      if (const auto [other, added] = taken.emplace(port, name); !added) {
        return fail(Fault::kInvalid, "{} and {} would both be {}", other->second, name, port);
      }
    }
  }
  return {};
}

// RocketMQ's own broker.conf names its store. Both have a folder `index`, whose every file RocketMQ takes for its own.
Status check_not_rocketmq_store(const std::filesystem::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code unreadable;
    return std::filesystem::is_directory(folder / name, unreadable);
  };
  if (has("log") || (!has("commitlog") && !has("consumequeue"))) return {};
  return fail(Fault::kInvalid, "{} holds RocketMQ's data, which Escrow cannot read; set {} to a new folder",
              folder.string(), kDataDirKey);
}

Status check_together(const Settings& settings) {
  if (!settings.bind_address.is_loopback() && !settings.acl_enabled && !settings.allow_anonymous) {
    return fail(Fault::kInvalid,
                "bindAddress={} lets other machines send and read messages without credentials; set "
                "aclEnable=true with accounts, or allowAnonymous=true to accept that",
                settings.bind_address.host());
  }
  if (settings.tls_certificate_file.empty() != settings.tls_key_file.empty()) {
    return fail(Fault::kInvalid, "tlsCertFile and tlsKeyFile must be set together");
  }
  if (!settings.acl_enabled && !settings.acl_file.empty() && !settings.allow_anonymous) {
    return fail(Fault::kInvalid, "aclFile is set but would be ignored; set aclEnable=true, or allowAnonymous=true");
  }
  const std::uint64_t least_quota = kMinSegmentsInQuota * settings.segment_size;
  if (settings.disk_quota != 0 && settings.disk_quota < least_quota) {
    return fail(Fault::kInvalid, "diskQuota={} must be 0 or at least {}, which is {} times mappedFileSizeCommitLog={}",
                settings.disk_quota, least_quota, kMinSegmentsInQuota, settings.segment_size);
  }
  return {};
}

}  // namespace

Status check_cluster(const Settings& settings) {
  if (settings.node_name.empty()) return fail(Fault::kInvalid, "with etcdEndpoints, each node needs a nodeName");
  if (!settings.sync_flush) {
    return fail(Fault::kInvalid,
                "a cluster acknowledges only what its replicas have synced; remove flushDiskType=ASYNC_FLUSH");
  }
  if (settings.min_in_sync > settings.replicas) {
    return fail(Fault::kInvalid, "minInSyncReplicas={} is more than replicas={}", settings.min_in_sync,
                settings.replicas);
  }
  if (const auto address = settings.peer_address();
      !address || address->bytes == Endpoint().bytes || address->port == 0) {
    return fail(
        Fault::kInvalid,
        "set brokerIP2 and haListenPort to the numeric address and the port at which other nodes reach this one");
  }
  if ((settings.acl_enabled || !settings.ha_secret.empty()) && settings.ha_secret.size() < kLeastSecretSize) {
    return fail(Fault::kInvalid,
                "whoever passes for a node can read and write all messages; set haSecret to the same {} or more "
                "characters on every node",
                kLeastSecretSize);
  }
  return check_ports(settings);
}

std::optional<Endpoint> Settings::peer_address() const {
  return peer_host.empty() ? listener(ha_port) : Endpoint::parse(peer_host, ha_port);
}

std::vector<Millis> Settings::default_delay_levels() {
  using namespace std::chrono_literals;
  return {1s, 5s, 10s, 30s, 1min, 2min, 3min, 4min, 5min, 6min, 7min, 8min, 9min, 10min, 20min, 30min, 1h, 2h};
}

Result<Settings> load_settings(const std::optional<std::string>& file, const std::vector<std::string>& overrides,
                               const std::optional<std::string>& data_dir) {
  Settings settings;
  Assignments assignments;
  if (file) ESCROW_TRY(gather_file(*file, assignments, settings.ignored_keys));
  for (const std::string& text : overrides) ESCROW_TRY(gather_override(text, assignments));
  if (data_dir) assignments[find_setting(kDataDirKey)] = {std::string(kDataDirKey), *data_dir, "--data-dir"};

  for (const auto& [setting, given] : assignments) {
    if (!given.slip.empty()) {
      return fail(Fault::kInvalid, "{}: {} is '{}', but {}", given.origin, given.key, excerpt(given.value), given.slip);
    }
    if (!setting->value.read(given.value, settings)) {
      return fail(Fault::kInvalid, "{}: {} is '{}', but must be {}", given.origin, given.key, excerpt(given.value),
                  setting->value.allowed);
    }
  }
  if (settings.acl_enabled && settings.acl_file.empty()) {
    settings.acl_file = std::filesystem::path(file.value_or("conf/broker.conf")).replace_filename("plain_acl.yml");
  }
  ESCROW_TRY(check_together(settings));
  ESCROW_TRY(check_not_rocketmq_store(settings.data_dir));
  if (!settings.clustered() && !settings.node_name.empty()) {
    return fail(Fault::kInvalid, "nodeName is set, but without etcdEndpoints this node would keep the only copy");
  }
  ESCROW_TRY(settings.clustered() ? check_cluster(settings) : check_ports(settings));
  return settings;
}

std::string ignored_keys_notice(const Settings& settings) {
  std::string notice;
  for (const auto& [key, suggestion] : settings.ignored_keys) {
    notice += notice.empty() ? "ignoring settings that mean nothing to Escrow: " : ", ";
    notice += with_suggestion(key, suggestion);
  }
  return notice;
}

}  // namespace escrow::app
