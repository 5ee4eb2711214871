package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Mqadmin.row;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.momentBetween;
import static escrow.clients.support.Waits.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.time.Duration;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MqadminGroupTest extends Scenario {
  private final Inbox inbox = new Inbox();

  @BeforeEach
  void createOneQueue() throws Exception {
    createTopic(1);
  }

  @Test
  void updateSubGroup() throws Exception {
    send(message("held"));
    assertThat(mqadmin("updateSubGroup -c %s -g %s -s false", Broker.CLUSTER, group)).contains("success");
    start(newConsumer(inbox));
    throughout(Duration.ofSeconds(3), () -> assertThat(inbox.bodies()).isEmpty());

    mqadmin("updateSubGroup -c %s -g %s -s true", Broker.CLUSTER, group);
    inbox.awaitExactly("held");
  }

  @Test
  void deleteSubGroup() throws Exception {
    consumeAll(List.of("m")).shutdown();
    assertThat(mqadmin("deleteSubGroup -c %s -g %s -r true", Broker.CLUSTER, group)).contains("success");
    consume().awaitExactly("m");
  }

  @Test
  void consumerProgress() throws Exception {
    consumeAll(numbered("consumed-", 3)).shutdown();
    sendAll(numbered("waiting-", 2));
    assertThat(mqadmin("consumerProgress -g %s", group))
        .containsPattern(row(topic, Broker.NAME, 0, 5, 3, 2)).containsPattern("Diff Total: 2\\b");
  }

  @Test
  void consumerProgressOfAllGroups() throws Exception {
    consumeAll(List.of("m"));
    assertThat(mqadmin("consumerProgress")).containsPattern(row(group, 1) + ".*PUSH\\s+CLUSTERING");
  }

  @Test
  void consumerConnection() throws Exception {
    var consumer = consumeAll(List.of("m"));
    assertThat(mqadmin("consumerConnection -g %s", group))
        .contains(consumer.buildMQClientId(), "JAVA", "CONSUME_PASSIVELY", "CLUSTERING")
        .containsPattern(row(topic, "*"));
  }

  @Test
  void consumerStatus() throws Exception {
    var consumer = consumeAll(List.of("m"));
    assertThat(mqadmin("consumerStatus -g %s -i %s", group, consumer.buildMQClientId()))
        .contains("#Consumer Properties#").containsPattern(row(topic, Broker.NAME, 0, 1));
  }

  @Test
  void producerConnection() throws Exception {
    var producer = new DefaultMQProducer(producerGroup);
    producer.setHeartbeatBrokerInterval(1_000);
    start(producer).send(message("m"));
    eventually(() -> assertThat(admin().examineProducerConnectionInfo(producerGroup, topic).getConnectionSet())
        .anyMatch(connection -> producer.buildMQClientId().equals(connection.getClientId())));
    assertThat(mqadmin("producerConnection -g %s -t %s", producerGroup, topic)).contains(producer.buildMQClientId());
  }

  @Test
  void resetOffsetByTimeWithTheConsumerOnline() throws Exception {
    send(message("old"));
    long between = momentBetween();
    consumeAll(List.of("new"));

    assertThat(mqadmin("resetOffsetByTime -g %s -t %s -s %d", group, topic, between))
        .containsPattern(row(Broker.NAME, 0, 1));
    inbox.awaitExactly("old", "new", "new");
  }

  @Test
  void resetOffsetByTimeWithTheConsumerOffline() throws Exception {
    consumeAll(List.of("consumed")).shutdown();
    send(message("skipped"));
    mqadmin("resetOffsetByTime -g %s -t %s -s now", group, topic);
    send(message("fresh"));
    consume().awaitExactly("fresh");
  }

  /** Returns once the broker knows that the group has read the whole topic. */
  private DefaultMQPushConsumer consumeAll(List<String> bodies) throws Exception {
    sendAll(bodies);
    var consumer = start(newConsumer(inbox));
    awaitStoredOffsets(queuedBodies().size());
    return consumer;
  }
}
