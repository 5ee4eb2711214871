#include "web/assets.h"

// The assembler copies a file in at once, where the compiler would need seconds to parse it as an array.
// clang-format off
#define EMBED(name, file)                 \
  asm(".pushsection .rodata\n"            \
      "escrow_web_" #name "_begin:\n"     \
      ".incbin \"" file "\"\n"            \
      "escrow_web_" #name "_end:\n"       \
      ".popsection");                     \
  extern "C" [[gnu::visibility("hidden")]] const char escrow_web_##name##_begin[], escrow_web_##name##_end[]
// clang-format on
#define BYTES(name) std::string_view(escrow_web_##name##_begin, escrow_web_##name##_end)

EMBED(page, PUBLIC_FILES "index.html");
EMBED(icon, PUBLIC_FILES "icon.svg");
EMBED(script, DIST "app.js");
EMBED(style, DIST "app.css");
EMBED(licenses, DIST "licenses.txt");

namespace escrow::web {

std::optional<Asset> find_asset(std::string_view path) {
  if (path == "/" || path == "/index.html") return Asset{"text/html; charset=utf-8", BYTES(page)};
  if (path == "/icon.svg") return Asset{"image/svg+xml", BYTES(icon)};
  if (path == "/app.js") return Asset{"text/javascript; charset=utf-8", BYTES(script)};
  if (path == "/app.css") return Asset{"text/css; charset=utf-8", BYTES(style)};
  if (path == "/licenses.txt") return Asset{"text/plain; charset=utf-8", BYTES(licenses)};
  return std::nullopt;
}

}  // namespace escrow::web
