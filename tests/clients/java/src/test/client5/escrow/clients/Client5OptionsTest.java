package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Codes;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import java.time.Duration;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.junit.jupiter.api.Test;

/** Switches that only the 5.x client has, and that change what it sends. */
class Client5OptionsTest extends Scenario {
  private final Inbox inbox = new Inbox();

  @Test
  void brokerAssignsTheQueuesWhenAsked() throws Exception {
    createTopic(4);
    var tap = new Tap();
    var members = List.of(newConsumer(inbox, tap), newConsumer(inbox, tap));
    members.forEach(member -> member.setClientRebalance(false));
    // Otherwise the first could be seen with two queues on its way to four.
    awaitQueueCount(start(members.get(0)), 4);
    start(members.get(1));
    members.forEach(member -> awaitQueueCount(member, 2));

    inbox.awaitExactly(sendAll(numbered("m", 8)));
    assertThat(tap.exchanges(Codes.QUERY_ASSIGNMENT))
        .extracting(query -> query.response().getCode()).containsOnly(Codes.SUCCESS);
  }

  @Test
  void consumerWithHeartbeatV2Receives() throws Exception {
    createTopic(1);
    var consumer = newConsumer(inbox);
    consumer.setUseHeartbeatV2(true);
    consumer.setHeartbeatBrokerInterval(200);
    start(consumer);
    throughout(Duration.ofSeconds(3), () -> assertThat(inbox.bodies()).isEmpty());
    inbox.awaitExactly(sendAll(List.of("after several heartbeats")));
  }

  @Test
  void clientsWithNamespaceV2ExchangeMessages() throws Exception {
    var producer = new DefaultMQProducer(producerGroup);
    producer.setNamespaceV2("blue");
    start(producer).send(message("m"));
    var consumer = newConsumer(inbox);
    consumer.setNamespaceV2("blue");
    start(consumer);
    inbox.awaitExactly("m");
  }
}
