package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Wire;
import java.util.List;
import org.junit.jupiter.api.Test;

class OrderlyConsumerTest extends Scenario {
  @Test
  void eachQueueIsConsumedInOrderByOneMember() throws Exception {
    createTopic(2);
    var inboxes = List.of(new Inbox(), new Inbox());
    var members = List.of(start(newOrderlyConsumer(inboxes.get(0))), start(newOrderlyConsumer(inboxes.get(1))));
    members.forEach(member -> awaitQueueCount(member, 1));

    var streams = List.of(numbered("a", 50), numbered("b", 50));
    for (int id = 0; id < 2; id++) {
      for (String body : streams.get(id)) producer().send(message(body), queue(id));
    }
    eventually(() -> assertThat(inboxes).extracting(Inbox::bodies).containsExactlyInAnyOrderElementsOf(streams));
  }

  @Test
  void failureHoldsTheQueueUntilTheMessageIsADeadLetter() throws Exception {
    createTopic(1);
    sendAll(List.of("poison", "next"));
    var inbox = new Inbox(message -> !body(message).equals("poison"));
    var consumer = newOrderlyConsumer(inbox);
    consumer.setMaxReconsumeTimes(2);
    start(consumer);

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("poison");
    inbox.await("next");
    assertThat(inbox.bodies()).containsExactly("poison", "poison", "poison", "next");
  }

  @Test
  void queueLockHasOneHolderInEachGroup() throws Exception {
    createTopic(1);
    Wire wire = wire();
    assertThat(wire.lock(group, "first", topic)).isTrue();
    assertThat(wire.lock(group, "second", topic)).isFalse();
    assertThat(wire.lock(group + "-other", "second", topic)).isTrue();

    wire.unlock(group, "second", topic);
    assertThat(wire.lock(group, "second", topic)).as("after unlocking what it did not hold").isFalse();
    wire.unlock(group, "first", topic);
    assertThat(wire.lock(group, "second", topic)).isTrue();
  }
}
