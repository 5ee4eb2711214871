#pragma once

#include <escrow/database.h>
#include <escrow/escrow.h>

#include <chrono>
#include <cstdint>
#include <string>

namespace shop {

using namespace escrow::client;

// The topics `stock` and `account` carry "ORDER HOLDER AMOUNT", and this one "ORDER".
inline constexpr const char* kCancellations = "cancellations";

// The services, which run until a signal stops them. `name` is `stock` or `account`.
void run_order_service(const Options& broker, const Connect& connect, std::int64_t orders,
                       std::chrono::milliseconds pause);
void run_deduction_service(const std::string& name, const Options& broker, const Connect& connect, bool use_inbox);

// Waits for SIGINT or SIGTERM, and says whether one came in time.
bool stopped_within(std::chrono::milliseconds time);
void wait_until_stopped();

// The three services' databases side by side, as only set-up and audit see them.
struct Books {
  Database& orders;
  Database& stock;
  Database& account;
};
void open_books(const Books& books);
void print_progress(const Books& books);
bool audit(const Books& books);

}  // namespace shop
