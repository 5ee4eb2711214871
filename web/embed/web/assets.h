#pragma once

#include <optional>
#include <string_view>

namespace escrow::web {

// A file of the dashboard. Both views are valid for the life of the process.
struct Asset {
  std::string_view content_type;
  std::string_view bytes;
};

// The file at a URL path such as "/" or "/app.js".
std::optional<Asset> find_asset(std::string_view path);

}  // namespace escrow::web
