#pragma once

#include "app/security.h"
#include "app/settings.h"
#include "broker/context.h"
#include "etcd/options.h"
#include "http/server.h"

// From the operator's settings to what each layer takes.
namespace escrow::app {

// The settings with a segment size that suits a file system of `capacity` bytes. The log keeps a few segments' worth
// free, which must not be most of a small disk.
Settings fit_to_disk(Settings settings, std::uint64_t capacity);

// The settings with that shard's folder, ports and name. Shard 0's are the settings themselves.
Settings for_shard(Settings settings, std::size_t shard);

store::Options store_options(const Settings& settings);
broker::Config broker_config(const Settings& settings);
http::Options http_options(const Settings& settings, const Security& security);
etcd::Options etcd_options(const Settings& settings);

}  // namespace escrow::app
