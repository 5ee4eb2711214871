package escrow.clients;

import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DelayedTransactionTest extends Scenario {
  private static final String DELAY = "ESCROW_DELAY_MS";

  @Test
  void delayCountsFromTheCommit() throws Exception {
    createTopic(1);
    Inbox inbox = consume();
    var committedAt = new AtomicLong();
    var producer = transactionProducer(new Verdicts(
        body -> {
          Thread.sleep(3_000);
          committedAt.set(System.currentTimeMillis());
          return COMMIT_MESSAGE;
        },
        body -> UNKNOW));
    producer.sendMessageInTransaction(with(message("cancel if unpaid"), DELAY, 4_000), null);

    assertThat(inbox.await("cancel if unpaid").at()).isGreaterThanOrEqualTo(committedAt.get() + 4_000);
  }

  @Test
  void rolledBackMessageNeverComesDue() throws Exception {
    var producer = transactionProducer(
        new Verdicts(body -> body.equals("created") ? COMMIT_MESSAGE : ROLLBACK_MESSAGE));
    producer.sendMessageInTransaction(with(message("never created"), DELAY, 500), null);
    producer.sendMessageInTransaction(with(message("created"), DELAY, 1_000), null);
    awaitQueuedForGood(List.of("created"));
  }

  @ParameterizedTest
  @EnumSource
  void delaySurvivesARestart(Signal signal) throws Exception {
    Broker broker = useOwnBroker();
    var producer = transactionProducer(new Verdicts(body -> COMMIT_MESSAGE));
    long sentAt = System.currentTimeMillis();
    producer.sendMessageInTransaction(with(message("delayed"), DELAY, 15_000), null);
    producer.sendMessageInTransaction(message("prompt"), null);
    eventually(() -> assertThat(queuedBodies()).contains("prompt"));
    producer.shutdown();
    broker.restart(signal);

    assertThat(consume().await("delayed").at()).isGreaterThanOrEqualTo(sentAt + 15_000);
    assertThat(queuedBodies()).containsExactlyInAnyOrder("prompt", "delayed");
  }
}
