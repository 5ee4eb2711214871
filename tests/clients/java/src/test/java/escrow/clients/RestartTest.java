package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Codes;
import escrow.clients.support.Dialect;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import escrow.clients.support.Verdicts;
import escrow.clients.support.Wire;
import java.util.List;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RestartTest extends Scenario {
  private Broker broker;

  @BeforeEach
  void startOwnBroker() throws Exception {
    broker = useOwnBroker();
    createTopic(1);
  }

  @ParameterizedTest
  @EnumSource
  void groupGoesOnFromItsStoredOffsets(Signal signal) throws Exception {
    List<String> consumed = sendAll(numbered("consumed-", 5));
    var inbox = new Inbox();
    var consumer = start(newConsumer(inbox));
    inbox.awaitExactly(consumed);
    consumer.shutdown();
    awaitStoredOffsets(5);
    // The consumer's farewell put its offsets in the log, and these sends wait until the log is synced.
    List<String> waiting = sendAll(numbered("waiting-", 5));

    broker.restart(signal);
    consume().awaitExactly(waiting);
  }

  @ParameterizedTest
  @EnumSource
  void undecidedTransactionIsStillAskedAbout(Signal signal) throws Exception {
    var sender = transactionProducer(new Verdicts(body -> UNKNOW));
    sender.sendMessageInTransaction(message("in doubt"), null);
    sender.shutdown();
    broker.restart(signal);

    var successor = newTransactionProducer(new Verdicts(body -> COMMIT_MESSAGE));
    Dialect.connectWhileIdle(successor, topic);
    start(successor);
    awaitQueuedForGood(List.of("in doubt"));
  }

  @ParameterizedTest
  @EnumSource
  void delayedMessageStillComesDueOnce(Signal signal) throws Exception {
    Message delayed = message("delayed");
    delayed.setDelayTimeLevel(18);
    send(delayed);
    broker.restart(signal);
    awaitQueuedForGood(List.of("delayed"));

    broker.restart(signal);
    awaitQueuedForGood(List.of("delayed"));
  }

  /** Only the broker evaluates SQL92, and a push consumer states its filter only in heartbeats. */
  @Test
  void subscriptionHoldsWithoutANewHeartbeat() throws Exception {
    var inbox = new Inbox();
    var tap = new Tap();
    var consumer = newConsumer(inbox, tap);
    consumer.subscribe(topic, MessageSelector.bySql("amount > 10"));
    start(consumer);
    send(with(message("large before"), "amount", 20));
    awaitStoredOffsets(1);

    tap.block(Codes.HEARTBEAT);
    broker.restart(Signal.TERM);
    send(with(message("small"), "amount", 5));
    send(with(message("large after"), "amount", 20));
    inbox.awaitExactly("large before", "large after");
  }

  @Test
  void orderlyConsumerCarriesOn() throws Exception {
    List<String> bodies = numbered("m", 20);
    var inbox = new Inbox();
    start(newOrderlyConsumer(inbox));
    sendAll(bodies.subList(0, 10));
    awaitStoredOffsets(10);

    broker.restart(Signal.TERM);
    sendAll(bodies.subList(10, 20));
    inbox.await("m19");
    assertThat(inbox.bodies()).isEqualTo(bodies);
  }

  @ParameterizedTest
  @EnumSource
  void queueLockStaysWithItsHolder(Signal signal) throws Exception {
    assertThat(wire().lock(group, "holder", topic)).isTrue();
    send(message("synced after the lock"));
    broker.restart(signal);

    Wire wire = wire();
    assertThat(wire.lock(group, "newcomer", topic)).isFalse();
    assertThat(wire.lock(group, "holder", topic)).isTrue();
  }

  @Test
  void queueLockOfAVanishedHolderPassesOnOnlyAfterThirtySeconds() throws Exception {
    long lockedAt = System.currentTimeMillis();
    assertThat(wire().lock(group, "holder", topic)).isTrue();
    broker.restart(Signal.KILL);

    Wire wire = wire();
    eventually(() -> assertThat(wire.lock(group, "newcomer", topic)).isTrue());
    assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(lockedAt + 30_000);
  }
}
