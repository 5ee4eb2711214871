package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OrderedTransactionTest extends Scenario {
  private static final String ORDER_KEY = "ESCROW_ORDER_KEY";
  private static final List<String> STEPS = List.of("created", "paid", "shipped");

  /** The answer about "created". Until a test sets it, that step's COMMIT is as good as lost. */
  private final AtomicReference<LocalTransactionState> created = new AtomicReference<>(UNKNOW);
  private final Verdicts verdicts = new Verdicts(body -> body.equals("created") ? created.get() : COMMIT_MESSAGE);

  @BeforeEach
  void keepAsking() throws Exception {
    useOwnBroker("transactionCheckMax=1000");
  }

  @Test
  void lostCommitHoldsBackItsOwnKeyOnly() throws Exception {
    sendStepsBehindAnUndecidedOne();
    var inbox = new Inbox();
    start(newOrderlyConsumer(inbox));
    created.set(COMMIT_MESSAGE);

    inbox.await("shipped");
    assertThat(inbox.bodies()).filteredOn(STEPS::contains).isEqualTo(STEPS);
    assertQueuedInOrder(STEPS);
  }

  @Test
  void rollbackReleasesTheMessagesBehindIt() throws Exception {
    var producer = transactionProducer(new Verdicts(
        body -> body.equals("created") ? ROLLBACK_MESSAGE : COMMIT_MESSAGE));
    for (String step : STEPS) producer.sendMessageInTransaction(with(message(step), ORDER_KEY, "order-1"), null);
    assertQueuedInOrder(List.of("paid", "shipped"));
  }

  @Test
  void delayedMessageHoldsBackItsKey() throws Exception {
    created.set(COMMIT_MESSAGE);
    var producer = transactionProducer(verdicts);
    for (String step : STEPS) {
      Message message = with(message(step), ORDER_KEY, "order-1");
      if (step.equals("created")) with(message, "ESCROW_DELAY_MS", 3_000);
      producer.sendMessageInTransaction(message, null);
    }
    assertQueuedInOrder(STEPS);
  }

  @ParameterizedTest
  @EnumSource
  void orderSurvivesARestart(Signal signal) throws Exception {
    sendStepsBehindAnUndecidedOne().shutdown();
    broker().restart(signal);
    eventually(() -> assertThat(queuedBodies()).containsExactly("another order"));

    created.set(COMMIT_MESSAGE);
    transactionProducer(verdicts).sendMessageInTransaction(with(message("delivered"), ORDER_KEY, "order-1"), null);
    assertQueuedInOrder(List.of("created", "paid", "shipped", "delivered"));
  }

  private TransactionMQProducer sendStepsBehindAnUndecidedOne() throws Exception {
    var producer = transactionProducer(verdicts);
    for (String step : STEPS) producer.sendMessageInTransaction(with(message(step), ORDER_KEY, "order-1"), null);
    producer.sendMessageInTransaction(with(message("another order"), ORDER_KEY, "order-2"), null);
    awaitQueuedForGood(List.of("another order"));
    return producer;
  }

  private void assertQueuedInOrder(List<String> steps) throws Exception {
    eventually(() -> assertThat(queuedBodies()).containsAll(steps));
    var ofKey = queued(topic).stream().filter(message -> "order-1".equals(message.getProperty(ORDER_KEY))).toList();
    assertThat(bodies(ofKey)).isEqualTo(steps);
    assertThat(ofKey).extracting(MessageExt::getQueueId).containsOnly(ofKey.get(0).getQueueId());
  }
}
