package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.grpc.Client.Answer.FAIL;
import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FifoTest extends GrpcScenario {
  private static final List<String> STUCK = numbered("stuck-", 5);
  private static final List<String> FREE = numbered("free-", 5);

  @BeforeEach
  void createFifoGroup() throws Exception {
    createGroup(true, 2);
  }

  @ParameterizedTest
  @EnumSource
  void listenerThatHangsHoldsBackOnlyItsOwnKey(Language language) throws Exception {
    createTopic(1);
    Client producer = producer(language);
    var release = new CompletableFuture<Client.Answer>();
    Client consumer = pushConsumer(language, message -> message.body().equals("stuck-0") ? release.join() : ACK);
    closeAfterTest(() -> release.complete(ACK));
    sendInOrder(producer, "stuck", STUCK);
    consumer.await(1); // A client works through one batch serially, so the other key must come in another.
    sendInOrder(producer, "free", FREE);

    consumer.await(6);
    assertThat(consumer.bodies().subList(1, consumer.bodies().size())).isEqualTo(FREE);
    release.complete(ACK);
    awaitStoredOffsets(10);
    assertThat(consumer.received()).filteredOn(message -> message.messageGroup().equals("stuck"))
        .extracting(Received::body).isEqualTo(STUCK);
  }

  @ParameterizedTest
  @EnumSource
  void missingAckHoldsBackOnlyItsOwnKey(Language language) throws Exception {
    createTopic(1);
    Client producer = producer(language);
    sendInOrder(producer, "stuck", STUCK);
    sendInOrder(producer, "free", FREE);
    Client consumer = simpleConsumer(language, message -> FREE.contains(message.body()) ? ACK : FAIL);
    consumer.receiveUntil(6, LONG);

    assertThat(consumer.bodies()).filteredOn(FREE::contains).isEqualTo(FREE);
    assertThat(consumer.bodies()).filteredOn(STUCK::contains).containsExactly("stuck-0");
  }

  @ParameterizedTest
  @EnumSource
  void keyGoesOnOnlyAfterItsFailingMessageIsADeadLetter(Language language) throws Exception {
    createTopic(4);
    sendInOrder(producer(language), "order-1", List.of("created", "poison", "paid", "shipped"));
    Client consumer = pushConsumer(language, message -> message.body().equals("poison") ? FAIL : ACK);

    awaitStoredOffsets(4);
    assertThat(consumer.bodies()).containsExactly("created", "poison", "poison", "poison", "paid", "shipped");
    assertThat(bodies(awaitDeadLetters(group))).containsExactly("poison");
  }

  private static void sendInOrder(Client producer, String key, List<String> bodies) throws InterruptedException {
    for (String body : bodies) producer.send(body, Map.of("messageGroup", key));
  }
}
