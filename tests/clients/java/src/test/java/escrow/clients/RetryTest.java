package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.TWO_CHECKS;
import static escrow.clients.support.Waits.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Codes;
import escrow.clients.support.Inbox;
import escrow.clients.support.Inbox.Delivery;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import escrow.clients.support.Wire;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

class RetryTest extends Scenario {
  private final Inbox failing = new Inbox(message -> false);

  @Test
  void listenerThatAlwaysFailsIsCalledThreeTimesAndLeavesOneDeadLetter() throws Exception {
    var sent = transactionProducer(new Verdicts(body -> COMMIT_MESSAGE))
        .sendMessageInTransaction(with(message("poison"), "order", 7), null);
    var consumer = newConsumer(failing);
    consumer.setMaxReconsumeTimes(2);
    start(consumer);

    MessageExt dead = awaitDeadLetters(group).get(0);
    assertThat(dead.getMsgId()).isEqualTo(sent.getMsgId());
    assertThat(dead.getProperties()).containsAllEntriesOf(Map.of("RETRY_TOPIC", topic, "order", "7"));
    throughout(TWO_CHECKS, () -> assertThat(bodies(queued("%DLQ%" + group))).containsExactly("poison"));
    assertThat(failing.deliveries()).extracting(Delivery::attempt).containsExactly(0, 1, 2);
    assertThat(failing.deliveries()).extracting(delivery -> delivery.message().getTopic()).containsOnly(topic);
  }

  @Test
  void retriesClimbTheDelayLevelsFromThreeToEighteen() throws Exception {
    send(message("poison"));
    start(newConsumer(failing));

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("poison");
    List<Delivery> calls = failing.deliveries();
    assertThat(calls).extracting(Delivery::attempt).isEqualTo(IntStream.rangeClosed(0, 16).boxed().toList());
    for (int retry = 1; retry < calls.size(); retry++) {
      assertThat(calls.get(retry).at() - calls.get(retry - 1).at()).as("gap before retry %d", retry)
          .isGreaterThanOrEqualTo((retry + 2L) * Broker.LEVEL_MILLIS);
    }
  }

  @Test
  void retryThatSucceedsIsTheLast() throws Exception {
    send(message("flaky"));
    var inbox = new Inbox(message -> message.getReconsumeTimes() == 1);
    start(newConsumer(inbox));

    inbox.awaitExactly("flaky", "flaky");
    throughout(Duration.ofSeconds(2), () -> assertThat(inbox.bodies()).hasSize(2));
  }

  /** What a client does when its send-back fails. */
  @Test
  void plainSendToTheRetryTopicIsRetriedOrDeadByItsCount() throws Exception {
    createTopic(1);
    Inbox inbox = consume();
    Wire wire = wire();
    for (int count : List.of(1, 3)) {
      var fields = Map.of(
          "properties", "RETRY_TOPIC\1" + topic + "\2DELAY\0013", "reconsumeTimes", count, "maxReconsumeTimes", 2);
      var response = wire.send("%RETRY%" + group, fields, ("count " + count).getBytes(UTF_8));
      assertThat(response.getCode()).isEqualTo(Codes.SUCCESS);
    }

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("count 3");
    assertThat(inbox.await("count 1").attempt()).isEqualTo(1);
  }

  @Test
  void listenerCanSkipTheRetries() throws Exception {
    send(message("hopeless"));
    var consumer = new DefaultMQPushConsumer(group);
    consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
      context.setDelayLevelWhenNextConsume(-1);
      return failing.concurrently().consumeMessage(messages, context);
    });
    start(consumer);

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("hopeless");
    assertThat(failing.bodies()).containsExactly("hopeless");
  }
}
