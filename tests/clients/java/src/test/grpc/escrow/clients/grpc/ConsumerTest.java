package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.grpc.Client.Answer.FAIL;
import static escrow.clients.grpc.Client.Answer.RENEW;
import static escrow.clients.grpc.Client.Answer.RETURN;
import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.numbered;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import escrow.clients.grpc.Client.Sent;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ConsumerTest extends GrpcScenario {
  @BeforeEach
  void createFourQueues() throws Exception {
    createTopic(4);
  }

  @ParameterizedTest
  @EnumSource
  void pushConsumerGetsEachMessageWithItsTagsOnce(Language language) throws Exception {
    options.put("tags", "paid||标签");
    Client consumer = pushConsumer(language, message -> ACK);
    Client producer = producer(language);
    producer.send("unwanted", Map.of("tag", "viewed"));
    List<String> bodies = numbered("m", 40);
    for (String body : bodies) producer.send(body, Map.of("tag", body.endsWith("0") ? "标签" : "paid"));

    consumer.await(40);
    awaitStoredOffsets(41);
    assertThat(consumer.bodies()).containsExactlyInAnyOrderElementsOf(bodies);
  }

  @ParameterizedTest
  @EnumSource
  void missedAckBringsTheMessageBack(Language language) throws Exception {
    Sent sent = producer(language).send("m");
    Client consumer = simpleConsumer(language, message -> message.attempt() == 1 ? FAIL : ACK);
    long began = System.currentTimeMillis();
    consumer.receiveUntil(1, Duration.ofSeconds(10));
    consumer.receiveUntil(2, LONG);

    assertThat(consumer.received()).extracting(Received::id, Received::topic, Received::attempt)
        .containsExactly(tuple(sent.id(), topic, 1), tuple(sent.id(), topic, 2));
    assertThat(consumer.received().get(1).at()).isGreaterThanOrEqualTo(began + 10_000);
    awaitStoredOffsets(1);
    consumer.receive(LONG);
    assertThat(consumer.bodies()).as("after a poll that finds nothing").hasSize(2);
  }

  @ParameterizedTest
  @EnumSource
  void invisibilityIsShortenedAndExtended(Language language) throws Exception {
    producer(language).send("m");
    Client consumer = simpleConsumer(language, message -> message.attempt() == 1 ? RETURN : RENEW);
    consumer.receiveUntil(2, LONG);
    awaitStoredOffsets(1);
    assertThat(consumer.received()).extracting(Received::attempt).containsExactly(1, 2);
  }

  @ParameterizedTest
  @EnumSource
  void failingListenerIsCalledThreeTimesAndLeavesOneDeadLetter(Language language) throws Exception {
    createGroup(false, 2);
    Sent sent = producer(language).send("poison");
    Client consumer = pushConsumer(language, message -> FAIL);

    assertThat(awaitDeadLetters(group)).singleElement().matches(dead -> dead.getMsgId().equals(sent.id()));
    awaitStoredOffsets(1);
    assertThat(consumer.received()).extracting(Received::attempt).containsExactly(1, 2, 3);
  }

  @ParameterizedTest
  @EnumSource
  void messageThatIsNeverAcknowledgedBecomesADeadLetter(Language language) throws Exception {
    createGroup(false, 1);
    producer(language).send("poison");
    Client consumer = simpleConsumer(language, message -> RETURN);
    consumer.receiveUntil(2, LONG);
    consumer.receive(LONG);

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("poison");
    assertThat(consumer.bodies()).hasSize(2);
  }

  @ParameterizedTest
  @EnumSource
  void delayedMessageIsNeverEarlyAndARecalledOneNeverComes(Language language) throws Exception {
    Client producer = producer(language);
    Client consumer = simpleConsumer(language, message -> ACK);
    long due = (System.currentTimeMillis() / 1_000 + 25) * 1_000; // Python counts whole seconds.
    producer.recall(producer.send("recalled", Map.of("due", due - 1_000)));
    producer.send("kept", Map.of("due", due));

    consumer.receiveUntil(1, LONG);
    assertThat(consumer.received().get(0).at()).isGreaterThanOrEqualTo(due);
    assertThat(consumer.bodies()).containsExactly("kept");
    assertThat(queuedBodies()).containsExactly("kept");
  }
}
