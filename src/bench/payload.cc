#include "bench/payload.h"

#include <algorithm>
#include <bit>
#include <random>

#include "base/hash.h"
#include "wire/hex.h"

namespace escrow::bench {
namespace {

// Few enough that the noise stays in the processor's cache.
constexpr std::size_t kFillerChoices = 64 * kKiB;

}  // namespace

MessageKey::MessageKey(std::uint64_t run, std::uint64_t sequence) {
  const auto raw = std::bit_cast<std::array<char, 16>>(std::array{big_endian(run), big_endian(sequence)});
  wire::write_hex({raw.data(), raw.size()}, digits_.data());
}

Payloads::Payloads(std::size_t body_size) : noise_(kFillerChoices + body_size - sizeof(Stamp), '\0') {
  std::mt19937 random;  // Unseeded, because every run must have the same noise.
  std::ranges::generate(noise_, [&] { return static_cast<char>(random()); });
}

std::string_view Payloads::filler(std::string_view stamp) const {
  return std::string_view(noise_).substr(hash64(stamp) % kFillerChoices, noise_.size() - kFillerChoices);
}

void Payloads::append(Buffer& out, const Stamp& stamp) const {
  const auto raw = std::bit_cast<std::array<char, sizeof stamp>>(stamp);
  out.append({raw.data(), raw.size()});
  out.append(filler({raw.data(), raw.size()}));
}

bool Payloads::is_intact(std::string_view body) const {
  return body.size() >= kMinBodySize && body.substr(sizeof(Stamp)) == filler(body.substr(0, sizeof(Stamp)));
}

std::optional<Stamp> Payloads::peek(std::string_view body) {
  if (body.size() < kMinBodySize) return {};
  return std::bit_cast<Stamp>(load<std::array<char, sizeof(Stamp)>>(body.data()));
}

}  // namespace escrow::bench
