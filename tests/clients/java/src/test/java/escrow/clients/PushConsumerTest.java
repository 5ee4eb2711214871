package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Codes;
import escrow.clients.support.Dialect;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.common.UtilAll;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.junit.jupiter.api.Test;

class PushConsumerTest extends Scenario {
  @Test
  void membersShareTheQueuesAndTakeOverFromOneThatLeaves() throws Exception {
    createTopic(4);
    var tap = new Tap();
    var stays = new Inbox();
    var leaves = new Inbox();
    var staying = start(newConsumer(stays, tap));
    awaitQueueCount(staying, 4);
    var leaving = start(newConsumer(leaves));
    awaitQueueCount(staying, 2);
    awaitQueueCount(leaving, 2);

    List<String> shared = sendAll(numbered("shared-", 8));
    eventually(() -> assertThat(List.of(stays.bodies(), leaves.bodies())).allMatch(share -> share.size() == 4));
    assertThat(Stream.concat(stays.bodies().stream(), leaves.bodies().stream())).hasSameElementsAs(shared);

    leaving.shutdown();
    List<String> alone = sendAll(numbered("alone-", 8));
    eventually(() -> assertThat(stays.bodies()).containsAll(alone));
    assertThat(tap.codes()).contains(Codes.NOTIFY_CONSUMER_IDS_CHANGED);
  }

  @Test
  void eachGroupGetsEveryMessage() throws Exception {
    List<String> bodies = sendAll(numbered("m", 8));
    var other = new Inbox();
    var otherGroup = newConsumer(other);
    otherGroup.setConsumerGroup(group + "-other");
    start(otherGroup);

    consume().awaitExactly(bodies);
    other.awaitExactly(bodies);
  }

  @Test
  void broadcastReachesEveryMember() throws Exception {
    createTopic(4);
    var inboxes = List.of(new Inbox(), new Inbox());
    for (Inbox inbox : inboxes) {
      var member = newConsumer(inbox);
      member.setMessageModel(Dialect.BROADCASTING);
      member.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
      start(member);
    }
    List<String> bodies = sendAll(numbered("m", 8));
    inboxes.forEach(inbox -> inbox.awaitExactly(bodies));
  }

  @Test
  void newGroupStartsAtItsTimestamp() throws Exception {
    sendAll(numbered("old-", 4));
    long wholeSecond = (System.currentTimeMillis() / 1_000 + 1) * 1_000;
    eventually(() -> assertThat(System.currentTimeMillis()).isGreaterThan(wholeSecond));
    List<String> recent = sendAll(numbered("new-", 4));

    var inbox = new Inbox();
    var consumer = newConsumer(inbox);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_TIMESTAMP);
    consumer.setConsumeTimestamp(UtilAll.timeMillisToHumanString3(wholeSecond));
    start(consumer);
    inbox.awaitExactly(recent);
  }

  @Test
  void rollingDeployThatWidensTheSubscriptionLosesNothing() throws Exception {
    createTopic(2);
    var oldVersion = newConsumer(new Inbox());
    oldVersion.subscribe(topic, "paid");
    var inbox = new Inbox();
    var newVersion = newConsumer(inbox);
    newVersion.subscribe(topic, "paid || refunded");
    start(oldVersion);
    start(newVersion);
    awaitQueueCount(oldVersion, 1);
    awaitQueueCount(newVersion, 1);

    for (int id = 0; id < 2; id++) producer().send(tagged(message("refund-" + id), "refunded"), queue(id));
    eventually(() -> assertThat(inbox.bodies()).hasSize(1));
    throughout(Duration.ofSeconds(2), () -> assertThat(inbox.bodies()).hasSize(1));
    oldVersion.shutdown();
    eventually(() -> assertThat(inbox.bodies()).containsOnly("refund-0", "refund-1"));
  }
}
