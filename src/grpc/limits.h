#pragma once

#include "base/buffer.h"
#include "base/clock.h"

// Set well above real use. docs/limits.md lists them.
namespace escrow::grpc::limits {

constexpr std::uint32_t kCallsPerConnection = 2048;
constexpr std::size_t kClientsPerConnection = 1024;
constexpr std::size_t kHeadersSize = 16 * kKiB;
constexpr std::size_t kMetadataSize = 1024;  // Of one header that the broker reads.

// Of a request, bodies aside. A parsed one can take fifty times as much memory.
constexpr std::size_t kRequestSize = 256 * kKiB;
constexpr std::size_t kEntriesPerCall = 1024;  // Messages sent or acknowledged.
constexpr std::chrono::seconds kRequestTime{60};

// Bytes of a connection's requests that have not arrived whole. Large requests are invited to fill the first, and past
// the second they are refused.
constexpr std::size_t kInvitedInput = 8 * kMiB;
constexpr std::size_t kConnectionInput = 32 * kMiB;

// Bytes of a connection's replies that wait for the log or for flow control. Past the first it is given no messages,
// and past the second its calls are refused.
constexpr std::size_t kCongestingOutput = 2 * kMiB;
constexpr std::size_t kRefusingOutput = 32 * kMiB;

// What a reply adds to a body, at most.
constexpr std::size_t kEnvelopeRoom = 128 * kKiB;

// Clients send a heartbeat every 10 s.
constexpr std::chrono::seconds kClientSilence{120};

}  // namespace escrow::grpc::limits
