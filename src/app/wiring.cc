#include "app/wiring.h"

#include "app/directory.h"

namespace escrow::app {

Settings fit_to_disk(Settings settings, std::uint64_t capacity) {
  settings.segment_size =
      std::min(settings.segment_size, std::max<std::uint64_t>(256 * kKiB, log::page_floor(capacity / 32)));
  return settings;
}

Settings for_shard(Settings settings, std::size_t shard) {
  for (std::uint16_t* port : {&settings.listen_port, &settings.grpc_port, &settings.http_port, &settings.ha_port}) {
    if (*port != 0) *port += static_cast<std::uint16_t>(shard * settings.shard_step);
  }
  settings.shards = std::max(settings.shards, static_cast<std::uint32_t>(shard + 1));
  if (shard != 0) settings.data_dir += fmt::format("/shard-{}", shard);
  settings.broker_name = shard_name(settings.broker_name, shard);
  return settings;
}

store::Options store_options(const Settings& settings) {
  return {.log = {.segment_size = settings.segment_size, .sync_before_settling = settings.sync_flush}};
}

broker::Config broker_config(const Settings& settings) {
  return {.broker_name = settings.broker_name,
          .cluster_name = settings.cluster_name,
          .auto_create_topics = settings.auto_create_topics,
          .auto_create_groups = settings.auto_create_groups,
          .default_queues = static_cast<std::uint16_t>(settings.default_queue_count),
          .max_body_size = settings.max_message_size,
          .reject_transactions = settings.reject_transactions,
          .max_open_transactions = settings.max_open_transactions,
          .first_check_after = settings.transaction_timeout,
          .max_check_gap = settings.transaction_check_interval,
          .max_checks = static_cast<std::uint16_t>(settings.transaction_check_max),
          .parked_check_gap = settings.parked_check_interval,
          .delay_levels = settings.delay_levels,
          .max_delay = settings.timer_max_delay,
          .retention = settings.retention,
          .hard_retention = settings.hard_retention,
          .segment_size = settings.segment_size,
          .disk_quota = settings.disk_quota};
}

http::Options http_options(const Settings& settings, const Security& security) {
  http::Options options{.address = settings.listener(settings.http_port),
                        .name_server_port = settings.namesrv_port,
                        .broker_port = settings.listen_port,
                        .advertised_host = settings.advertised_host,
                        .sync_flush = settings.sync_flush,
                        .cluster_name = settings.cluster_name,
                        .first_broker_name = settings.broker_name};
  if (settings.https()) {
    options.certificate_file = security.certificate.certificate_file;
    options.key_file = security.certificate.key_file;
  }
  if (security.accounts) options.authenticate = std::bind_front(&LiveAccounts::role_of, security.accounts.get());
  return options;
}

etcd::Options etcd_options(const Settings& settings) {
  return {.endpoints = settings.etcd_endpoints,
          .user = settings.etcd_user,
          .password = settings.etcd_password,
          .ca_file = settings.etcd_ca_file,
          .certificate_file = settings.etcd_certificate_file,
          .key_file = settings.etcd_key_file,
          .cluster_name = settings.cluster_name,
          .broker_name = settings.broker_name,
          .node = settings.node_name,
          .info = {.address = settings.peer_address().value_or(Endpoint()),
                   .shard_step = settings.shard_step,
                   .http_port = settings.http_port,
                   .https = settings.https(),
                   .replicas = settings.replicas,
                   .min_in_sync = settings.min_in_sync,
                   .release = ESCROW_VERSION},
          .shards = settings.shards};
}

}  // namespace escrow::app
