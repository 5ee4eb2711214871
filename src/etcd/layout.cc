#include "etcd/layout.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace escrow::etcd {
namespace {

// The readers below throw this or the library's exceptions, and `decode` and `decode_listing` catch both.
void require(bool sound) {
  if (!sound) throw std::invalid_argument("malformed");
}

// Random ids are written in hex, since most readers of JSON round numbers to 53 bits.
std::string hex(std::uint64_t id) { return fmt::format("{:016x}", id); }

std::uint64_t hex_at(const Json& object, const char* name) {
  const auto id = parse_integer<std::uint64_t>(object.at(name).get<std::string>(), 16);
  require(id.has_value());
  return *id;
}

template <class T>
T count_at(const Json& object, const char* name) {
  const Json& number = object.at(name);
  require(number.is_number_unsigned() && number.get<std::uint64_t>() <= std::numeric_limits<T>::max());
  return static_cast<T>(number.get<std::uint64_t>());
}

Json member_json(const cluster::Member& member) {
  return {{"node", member.node}, {"replica", hex(member.replica.value)}};
}

cluster::Member read_member(const Json& json) {
  return {json.at("node").get<std::string>(), cluster::ReplicaId(hex_at(json, "replica"))};
}

cluster::ShardState read_shard(const Json& json) {
  cluster::ShardState state{cluster::Epoch(count_at<std::uint64_t>(json, "epoch")), read_member(json.at("leader"))};
  for (const Json& member : json.at("inSync")) state.in_sync.push_back(read_member(member));
  for (const Json& node : json.at("nodes")) state.nodes.push_back(node.get<std::string>());
  std::ranges::sort(state.in_sync);
  std::ranges::sort(state.nodes);
  return state;
}

Charter read_charter(const Json& json) {
  Charter charter{cluster::ClusterId(hex_at(json, "id")), json.at("brokerName").get<std::string>(),
                  count_at<std::size_t>(json, "shards")};
  require(charter.id && charter.shards >= 1 && charter.shards <= cluster::kMaxShards);
  return charter;
}

Registration read_registration(const Json& json) {
  const auto address = Endpoint::parse(json.at("host").get<std::string>(), count_at<std::uint16_t>(json, "haPort"));
  require(address.has_value());
  return {{.address = *address,
           .shard_step = count_at<std::uint16_t>(json, "shardPortStep"),
           .http_port = count_at<std::uint16_t>(json, "httpPort"),
           .https = json.at("https").get<bool>(),
           .replicas = count_at<std::uint32_t>(json, "replicas"),
           .min_in_sync = count_at<std::uint32_t>(json, "minInSyncReplicas"),
           .release = json.at("release").get<std::string>()},
          RunId(hex_at(json, "run"))};
}

}  // namespace

std::optional<std::pair<std::size_t, std::string>> Layout::topic_of(std::string_view key) const {
  const std::string folder = topics().first;
  if (!key.starts_with(folder)) return {};
  key.remove_prefix(folder.size());
  const std::size_t slash = key.find('/');
  const auto shard = parse_integer<std::size_t>(key.substr(0, slash));
  if (slash == std::string_view::npos || !shard || *shard >= cluster::kMaxShards) return {};
  return std::pair(*shard, std::string(key.substr(slash + 1)));
}

Result<State> Layout::decode(Revision revision, Entries entries) const {
  State state{revision, std::move(entries)};
  std::string reading;
  const auto value_of = [&](const std::string& key) {
    reading = key;
    return state.entries.contains(key) ? std::optional(Json::parse(state.entry(key).value)) : std::nullopt;
  };
  try {
    if (const auto json = value_of(charter())) state.charter = read_charter(*json);
    state.shards.resize(state.charter.shards);
    for (std::size_t k = 0; k < state.shards.size(); ++k) {
      cluster::Shard& into = state.shards[k];
      into.version = cluster::Version(static_cast<std::uint64_t>(state.entry(shard(k)).modified));
      if (const auto json = value_of(shard(k))) into.state = read_shard(*json);
      const auto request = value_of(transfer(k));
      if (request && count_at<std::uint64_t>(*request, "epoch") == into.state.epoch.value) {
        into.transfer_to = request->at("node").get<std::string>();
      }
    }
    const std::string folder = node("");
    for (const auto& [key, entry] : state.entries) {
      if (!key.starts_with(folder)) continue;
      const std::string name = key.substr(folder.size());
      Registration& into = state.nodes[name] = read_registration(*value_of(key));
      into.info.alive = state.entries.contains(alive(name));
      into.info.draining = state.entries.contains(draining(name));
    }
  } catch (const std::exception&) {
    return fail(Fault::kCorrupt, "the value of {} in etcd is not one that Escrow writes", excerpt(reading));
  }
  return state;
}

std::optional<cluster::Listing> decode_listing(const std::string& value) {
  try {
    const Json json = Json::parse(value);
    return cluster::Listing{count_at<std::uint16_t>(json, "readQueues"), count_at<std::uint16_t>(json, "writeQueues"),
                            json.at("readable").get<bool>(), json.at("writable").get<bool>(),
                            json.at("ordered").get<bool>()};
  } catch (const std::exception&) {
    return {};
  }
}

std::string encode(const Charter& charter) {
  return to_text({{"id", hex(charter.id.value)}, {"brokerName", charter.broker_name}, {"shards", charter.shards}});
}

std::string encode(const Registration& registration) {
  const cluster::NodeInfo& info = registration.info;
  return to_text({{"host", info.address.host()},
                  {"haPort", info.address.port},
                  {"shardPortStep", info.shard_step},
                  {"httpPort", info.http_port},
                  {"https", info.https},
                  {"replicas", info.replicas},
                  {"minInSyncReplicas", info.min_in_sync},
                  {"release", info.release},
                  {"run", hex(registration.run.value)}});
}

std::string encode(const Transfer& transfer) {
  return to_text({{"epoch", transfer.epoch.value}, {"node", transfer.node}});
}

std::string encode(const cluster::ShardState& state) {
  Json in_sync = Json::array();
  for (const cluster::Member& member : state.in_sync) in_sync.push_back(member_json(member));
  return to_text({{"epoch", state.epoch.value},
                  {"leader", member_json(state.leader)},
                  {"inSync", in_sync},
                  {"nodes", state.nodes}});
}

std::string encode(const cluster::Listing& listing) {
  return to_text({{"readQueues", listing.read_queues},
                  {"writeQueues", listing.write_queues},
                  {"readable", listing.readable},
                  {"writable", listing.writable},
                  {"ordered", listing.ordered}});
}

}  // namespace escrow::etcd
