#pragma once

#include "app/settings.h"

namespace escrow::app {

// `escrow config`: prints every setting with its value, default and meaning, and the keys that were ignored. Fails if
// the accounts file, the certificate or the settings for etcd would stop the start. It changes nothing.
Status describe_config(const Settings& settings);

}  // namespace escrow::app
