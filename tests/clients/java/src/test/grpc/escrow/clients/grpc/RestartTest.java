package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.grpc.Client.Answer.FAIL;
import static escrow.clients.grpc.Language.JAVA;
import static escrow.clients.grpc.Language.NODE;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.TWO_CHECKS;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.grpc.Client.Sent;
import escrow.clients.grpc.Client.Verdict;
import escrow.clients.support.Broker.Signal;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RestartTest extends GrpcScenario {
  @BeforeEach
  void startOwnBroker() throws Exception {
    useOwnBroker("transactionCheckMax=1000");
    createTopic(2);
  }

  @ParameterizedTest
  @EnumSource
  void runningClientsCarryOnAfterAKill(Language language) throws Exception {
    var verdict = new AtomicReference<>(Verdict.UNKNOWN);
    Client producer = producer(language, half -> verdict.get());
    Client consumer = pushConsumer(language, message -> ACK);
    List<String> before = numbered("before-", 10);
    for (String body : before) producer.send(body);
    awaitStoredOffsets(10);
    Sent open = producer.sendHalf("committed afterwards");
    producer.sendHalf("orphan"); // Its reply also shows that the acknowledgements are on disk.

    broker().restart(Signal.KILL);
    eventually(() -> producer.commit(open));
    producer.send("after");
    verdict.set(Verdict.COMMIT);
    // Go and Python reopen the stream that carries checks only after 5 to 10 minutes.
    if (!Set.of(JAVA, NODE).contains(language)) idleProducer(language, half -> verdict.get());

    consumer.await(13);
    awaitStoredOffsets(13);
    assertThat(consumer.bodies()).filteredOn(before::contains).containsExactlyInAnyOrderElementsOf(before);
    throughout(TWO_CHECKS, () -> assertThat(consumer.bodies()).filteredOn(body -> !before.contains(body))
        .containsExactlyInAnyOrder("committed afterwards", "after", "orphan"));
  }

  @ParameterizedTest
  @EnumSource
  void leasesAndAcknowledgementsOutlastARestart(Language language) throws Exception {
    Client producer = producer(language);
    Client consumer = simpleConsumer(language,
        message -> message.body().equals("acknowledged") || message.attempt() > 1 ? ACK : FAIL);
    producer.send("hidden for long");
    producer.send("acknowledged");
    consumer.receiveUntil(2, LONG);
    producer.send("hidden briefly");
    producer.close();
    consumer.receiveUntil(3, Duration.ofSeconds(10));

    broker().restart(Signal.TERM);
    eventually(() -> consumer.receiveUntil(4, LONG));
    throughout(TWO_CHECKS, () -> {
      consumer.receive(LONG);
      assertThat(consumer.bodies())
          .containsExactlyInAnyOrder("hidden for long", "acknowledged", "hidden briefly", "hidden briefly");
    });
  }
}
