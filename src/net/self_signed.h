#pragma once

#include <string>
#include <vector>

#include "base/folder.h"
#include "net/tls.h"

namespace escrow::net {

// The self-signed certificate in `folder`. The first call makes it, for `hosts`: names or numeric addresses.
Result<Certificate> self_signed_certificate(Folder& folder, const std::vector<std::string>& hosts);

}  // namespace escrow::net
