#include "bench/first_send.h"

#include <algorithm>
#include <thread>

#include "bench/admin.h"

namespace escrow::bench {
namespace {

Status try_send(const Options& options) {
  const std::unique_ptr<Network> network = Network::create(options);
  const Result<Route> route = find_broker(options);
  ESCROW_TRY(route);
  const Result<Connection*> broker = network->connect(route->address);
  ESCROW_TRY(broker);
  ESCROW_TRY(network->demand(**broker, {wire::RequestCode::kSendMessageV2,
                                        {{"a", options.producer_group()},
                                         {"b", options.topic_name(0)},
                                         {"c", std::string(kTemplateTopic)},
                                         {"d", "4"},
                                         {"e", "0"},
                                         {"f", "0"},
                                         {"g", std::to_string(millis_of(read_clock()))},
                                         {"h", "0"},
                                         {"i", "WAIT\x01true\x02"}},
                                        "first send"}));
  return {};
}

}  // namespace

Result<Time> await_first_send(const Options& options) {
  const Time start = read_clock();
  while (true) {
    const Status sent = try_send(options);
    const Time now = read_clock();
    if (sent) return now;
    if (now - start > options.patience) return sent.error();
    // Pauses of 1% of the wait so far keep the result precise, and leave a slow starter its processor.
    std::this_thread::sleep_for(std::max<Nanos>((now - start) / 100, std::chrono::microseconds(500)));
  }
}

}  // namespace escrow::bench
