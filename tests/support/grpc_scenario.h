#pragma once

#include "app/accounts_file.h"
#include "app/protocols.h"
#include "support/grpc_client.h"
#include "support/results.h"
#include "support/scenario.h"

namespace escrow::testing::rpc {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// A broker with one topic, a Remoting producer and two gRPC clients.
class Grpc : public ::testing::Test {
 protected:
  Grpc() { create_topic(node, "orders", 1); }

  void restart() {
    node.lose_power_and_restart();
    sender.reconnect();
    receiver.reconnect();
    producer.reconnect();
  }
  void configure(store::GroupConfig config) {
    config.name = "workers";
    must(node.broker().groups.put(config));
  }
  void set_accounts(const std::string& text) {
    node.protocols().set_accounts(std::make_shared<const broker::Accounts>(must(app::parse_accounts(text, "acl"))));
    node.run();
  }
  std::string delivered(const std::string& topic = "orders") { return testing::text_of(read_topic(node, topic)); }
  bool is_known(const std::string& id) { return static_cast<bool>(node.broker().clients.with_id(id)); }
  // With a turn each second, as in the event loop.
  void idle(Millis span) {
    for (; span > 0s; span -= 1s) node.advance(1s);
  }

  SimNode node;
  SimProducer producer{node};
  Client sender{node, "sender"};
  Client receiver{node, "receiver"};
};

}  // namespace escrow::testing::rpc
