#pragma once

#include <cstdint>
#include <string_view>

// Checksums and hashes. All are stored, so none may ever change its values.
namespace escrow {

// CRC32C (Castagnoli) without the final inversion: pass one result as the next `seed` to continue it.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t seed);

// The CRC-32 of zlib.
std::uint32_t crc32_ieee(std::string_view bytes);

// XXH3.
std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

// Kept in each queue entry, so that a tag filter passes over most messages without reading them.
inline std::uint16_t tag_hash(std::string_view tag) { return static_cast<std::uint16_t>(hash64(tag)); }

}  // namespace escrow
