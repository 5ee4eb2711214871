// java/Probe.java through the C++ client, with the same arguments and output.
#include <escrow/escrow.h>

#include <cstdio>
#include <thread>

namespace {

using namespace escrow::client;

constexpr std::chrono::milliseconds kPause{50};

std::int64_t epoch_millis() {
  const auto now = std::chrono::system_clock::now();
  return std::chrono::floor<std::chrono::milliseconds>(now).time_since_epoch().count();
}

Decision commit(const Transaction& /*transaction*/) { return Verdict::kCommit; }

void probe(int number, const std::string& name_servers, const std::string& topic, std::int64_t until) {
  TransactionProducer producer({.name_servers = name_servers}, {.group = "sdk-probes"}, commit);
  for (std::int64_t began = 0; (began = epoch_millis()) < until; std::this_thread::sleep_for(kPause)) {
    const bool accepted = producer.send({.topic = topic, .body = std::string(64, '\0')}, commit).acknowledged;
    const std::string line = std::to_string(number) + ' ' + std::to_string(began) + ' ' +
                             std::to_string(epoch_millis()) + (accepted ? " accepted" : " failed");
    std::puts(line.c_str());
    std::fflush(stdout);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) {
    std::fputs("Usage: escrow_sdk_probe TOPIC SECONDS NAME_SERVERS...\n", stderr);
    return 2;
  }
  const std::int64_t until = epoch_millis() + (1000 * std::stoll(arguments[2]));
  std::vector<std::jthread> producers;
  for (int i = 3; i < count; ++i) producers.emplace_back(probe, i - 3, arguments[i], arguments[1], until);
}
