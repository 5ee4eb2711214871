package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.remoting.protocol.RequestCode.ACK_MESSAGE;
import static org.apache.rocketmq.remoting.protocol.RequestCode.CHANGE_MESSAGE_INVISIBLETIME;
import static org.apache.rocketmq.remoting.protocol.RequestCode.POP_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Codes;
import escrow.clients.support.Inbox;
import escrow.clients.support.Inbox.Delivery;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.common.message.MessageRequestMode;
import org.junit.jupiter.api.Test;

/** A push consumer that the broker tells to consume by POP: message by message, with no queue of its own. */
class PopTest extends Scenario {
  private final Tap tap = new Tap();

  @Test
  void membersShareOneQueue() throws Exception {
    createTopic(1);
    assertThat(mqadmin("setConsumeMode -c %s -t %s -g %s -m POP -q 8", Broker.CLUSTER, topic, group))
        .contains("success");
    var inboxes = List.of(new Inbox(), new Inbox());
    for (Inbox inbox : inboxes) {
      var member = newPopConsumer(inbox);
      member.subscribe(topic, "wanted");
      start(member);
    }
    send(tagged(message("unwanted"), "other"));
    int sent = 0;
    for (; inboxes.stream().anyMatch(inbox -> inbox.bodies().isEmpty()); sent++) {
      send(tagged(message("m" + sent), "wanted"));
      int expected = sent + 1;
      eventually(() -> assertThat(inboxes.get(0).bodies().size() + inboxes.get(1).bodies().size()).isEqualTo(expected));
    }

    awaitStoredOffsets(sent + 1);
    assertThat(inboxes).flatExtracting(Inbox::bodies).containsExactlyInAnyOrderElementsOf(numbered("m", sent));
    assertThat(tap.codes()).contains(POP_MESSAGE, ACK_MESSAGE);
  }

  @Test
  void failureIsRetriedAfterTheClientsDelay() throws Exception {
    usePop();
    send(message("flaky"));
    var inbox = new Inbox(message -> message.getReconsumeTimes() > 0);
    start(newPopConsumer(inbox));

    awaitStoredOffsets(1);
    List<Delivery> calls = inbox.deliveries();
    assertThat(calls).extracting(Delivery::attempt).containsExactly(0, 1);
    assertThat(calls).extracting(call -> call.message().getTopic()).containsOnly(topic);
    assertThat(calls.get(1).at() - calls.get(0).at()).isGreaterThanOrEqualTo(10_000);
    assertThat(tap.exchanges(CHANGE_MESSAGE_INVISIBLETIME))
        .extracting(change -> change.response().getCode()).containsExactly(Codes.SUCCESS);
  }

  @Test
  void failurePastTheGroupsLimitIsADeadLetter() throws Exception {
    mqadmin("updateSubGroup -c %s -g %s -r 0", Broker.CLUSTER, group);
    usePop();
    send(message("poison"));
    var inbox = new Inbox(message -> false);
    start(newPopConsumer(inbox));

    assertThat(bodies(awaitDeadLetters(group))).containsExactly("poison");
    assertThat(inbox.bodies()).containsExactly("poison");
  }

  @Test
  void messageWithoutAnAckComesBackAfterAKill() throws Exception {
    Broker broker = useOwnBroker();
    usePop();
    send(message("m"));
    tap.block(ACK_MESSAGE);
    var inbox = new Inbox();
    var consumer = newPopConsumer(inbox);
    consumer.setPopInvisibleTime(10_000);
    start(consumer);
    inbox.await("m");
    consumer.shutdown();

    broker.restart(Signal.KILL);
    var successor = new Inbox();
    var successorsTap = new Tap();
    consumer = newConsumer(successor, successorsTap);
    consumer.setClientRebalance(false);
    start(consumer);
    assertThat(successor.await("m").attempt()).isPositive();
    assertThat(successorsTap.codes()).contains(POP_MESSAGE);
    awaitStoredOffsets(1);
  }

  private void usePop() throws Exception {
    createTopic(2);
    admin().setMessageRequestMode(broker().address(), topic, group, MessageRequestMode.POP, 8, TIMEOUT_MILLIS);
  }

  private DefaultMQPushConsumer newPopConsumer(Inbox inbox) {
    var consumer = newConsumer(inbox, tap);
    consumer.setClientRebalance(false);
    return consumer;
  }
}
