#include <escrow/postgresql.h>
#include <escrow/sqlite.h>

#include <csignal>
#include <iostream>
#include <vector>

#include "shop.h"

namespace shop {
namespace {

constexpr const char* kUsage = R"(Usage: shop order NAME_SERVER DATABASE ORDERS PAUSE_MS
       shop stock|account NAME_SERVER DATABASE [--no-inbox]
       shop open|progress|audit ORDER_DATABASE STOCK_DATABASE ACCOUNT_DATABASE
A database is a postgresql:// URL or the path of an SQLite file.
)";

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

Connect connect_to(const std::string& address) {
  return [address]() -> std::unique_ptr<Database> {
    if (address.starts_with("postgresql://")) return std::make_unique<Postgresql>(address);
    return std::make_unique<Sqlite>(address);
  };
}

int run(const std::vector<std::string>& words) {
  const std::string command = words.empty() ? "" : words[0];
  const bool no_inbox = words.size() == 4 && words[3] == "--no-inbox";
  if (command == "order" && words.size() == 5) {
    run_order_service({words[1]}, connect_to(words[2]), std::stoll(words[3]),
                      std::chrono::milliseconds(std::stoll(words[4])));
  } else if ((command == "stock" || command == "account") && (words.size() == 3 || no_inbox)) {
    run_deduction_service(command, {words[1]}, connect_to(words[2]), !no_inbox);
  } else if ((command == "open" || command == "progress" || command == "audit") && words.size() == 4) {
    const auto orders = connect_to(words[1])(), stock = connect_to(words[2])(), account = connect_to(words[3])();
    const Books books{*orders, *stock, *account};
    if (command == "audit") return audit(books) ? 0 : 1;
    command == "open" ? open_books(books) : print_progress(books);
  } else {
    std::cerr << kUsage;
    return 2;
  }
  return 0;
}

}  // namespace

bool stopped_within(std::chrono::milliseconds time) {
  const sigset_t signals = stop_signals();
  const timespec limit{time.count() / 1000, time.count() % 1000 * 1'000'000};
  return sigtimedwait(&signals, nullptr, &limit) > 0;
}

void wait_until_stopped() {
  while (!stopped_within(std::chrono::hours(1))) continue;
}

}  // namespace shop

int main(int argc, char** argv) {
  const sigset_t signals = shop::stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // Before any thread starts, since each inherits it.
  try {
    return shop::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "shop: " << error.what() << '\n';
    return 1;
  }
}
