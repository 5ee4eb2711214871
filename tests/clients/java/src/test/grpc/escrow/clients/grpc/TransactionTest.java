package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.grpc.Client.Sent;
import escrow.clients.grpc.Client.Verdict;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransactionTest extends GrpcScenario {
  /** A transaction that is parked would not be asked about within the test. */
  @BeforeEach
  void keepAsking() throws Exception {
    useOwnBroker("transactionCheckMax=1000");
    createTopic(2);
  }

  @ParameterizedTest
  @EnumSource
  void onlyTheCommittedMessageArrives(Language language) throws Exception {
    Client producer = producer(language);
    producer.sendHalf("undecided");
    producer.rollBack(producer.sendHalf("rolled back"));
    Sent half = producer.sendHalf("committed");
    assertThat(queuedBodies()).isEmpty();
    producer.commit(half);
    awaitQueuedForGood(List.of("committed"));

    Client consumer = simpleConsumer(language, message -> ACK);
    consumer.receiveUntil(1, LONG);
    assertThat(consumer.received()).extracting(Received::id).containsExactly(half.id());
    assertThat(consumer.bodies()).containsExactly("committed");
  }

  @ParameterizedTest
  @EnumSource
  void rollbackIsFinalWhateverACheckWouldSay(Language language) throws Exception {
    Client sender = producer(language);
    sender.rollBack(sender.sendHalf("rolled back"));
    sender.sendHalf("orphan");
    sender.close();

    Client successor = idleProducer(language, half -> Verdict.COMMIT);
    awaitQueuedForGood(List.of("orphan"));
    assertThat(successor.bodies()).containsOnly("orphan");
  }

  @ParameterizedTest
  @EnumSource
  void orphansAreSettledByAnotherProducer(Language language) throws Exception {
    Client sender = producer(language);
    sender.sendHalf("ROLLBACK");
    Sent half = sender.sendHalf(
        "COMMIT".getBytes(UTF_8), Map.of("tag", "payment", "keys", "order-1", "property.amount", 42));
    sender.close();

    Set<String> askedBefore = ConcurrentHashMap.newKeySet();
    Client successor = idleProducer(language,
        asked -> askedBefore.add(asked.body()) ? Verdict.UNKNOWN : Verdict.valueOf(asked.body()));
    eventually(() -> assertThat(successor.bodies()).filteredOn("ROLLBACK"::equals).hasSizeGreaterThan(1));
    awaitQueuedForGood(List.of("COMMIT"));
    assertThat(successor.received()).filteredOn(asked -> asked.id().equals(half.id())).hasSizeGreaterThan(1)
        .allSatisfy(asked -> {
          assertThat(List.of(asked.topic(), asked.body(), asked.tag())).containsExactly(topic, "COMMIT", "payment");
          assertThat(asked.keys()).containsExactly("order-1");
          assertThat(asked.properties()).containsEntry("amount", "42");
        });
  }

  /** Go does not mark its answers to checks, so the broker must tell them from the sender's by itself. */
  @ParameterizedTest
  @EnumSource
  void checkThatFindsNoRowYieldsToTheSendersCommit(Language language) throws Exception {
    Client producer = producer(language, asked -> Verdict.ROLLBACK);
    Sent half = producer.sendHalf("slow");
    producer.await(2); // The second check shows that the first answer did not end the matter.
    producer.commit(half);
    awaitQueuedForGood(List.of("slow"));
  }
}
