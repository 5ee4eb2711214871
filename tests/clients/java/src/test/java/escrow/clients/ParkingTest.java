package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.TWO_CHECKS;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.throughout;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Codes;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import escrow.clients.support.Verdicts;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

/** Transactions that stay in doubt through every check, as during a long database outage. */
class ParkingTest extends Scenario {
  private static final String PARKED = "TRANS_CHECK_MAX_TIME_TOPIC";

  private final AtomicReference<LocalTransactionState> answer = new AtomicReference<>(UNKNOW);
  private final Verdicts verdicts = Verdicts.onlyWhenChecked(body -> answer.get());
  private final Tap tap = new Tap();

  @Test
  void parkedTransactionIsListedAndLeftAlone() throws Exception {
    MessageExt listed = park(0);
    assertThat(body(listed)).isEqualTo("in doubt");
    assertThat(listed.getUserProperty("order")).isEqualTo("7");
    eventually(() -> assertThat(verdicts.checks()).hasSizeGreaterThanOrEqualTo(2));
    throughout(TWO_CHECKS, () -> assertThat(queuedBodies()).isEmpty());
    assertThat(verdicts.checks()).hasSize(2);
  }

  @Test
  void checksResumeByTheIdOfTheListing() throws Exception {
    var listed = (MessageClientExt) park(0);
    resumeAndAwaitCommit(PARKED, listed.getOffsetMsgId());
  }

  @Test
  void checksResumeByTheIdOfTheHalf() throws Exception {
    park(0);
    // The result of a transactional send leaves out the offset id.
    resumeAndAwaitCommit(topic, tap.exchanges(Codes.SEND_V2).get(0).response().getExtFields().get("msgId"));
  }

  @Test
  void parkedTransactionHealsByItself() throws Exception {
    park(2_000);
    answer.set(COMMIT_MESSAGE);
    awaitQueuedForGood(List.of("in doubt"));
  }

  private MessageExt park(int parkedCheckInterval) throws Exception {
    useOwnBroker("transactionCheckMax=2", "parkedCheckInterval=" + parkedCheckInterval);
    var producer = new TransactionMQProducer(producerGroup, tap);
    producer.setTransactionListener(verdicts);
    start(producer).sendMessageInTransaction(with(message("in doubt"), "order", 7), null);
    eventually(() -> assertThat(queued(PARKED)).hasSize(1));
    return queued(PARKED).get(0);
  }

  private void resumeAndAwaitCommit(String inTopic, String offsetId) throws Exception {
    answer.set(COMMIT_MESSAGE);
    assertThat(admin().resumeCheckHalfMessage(inTopic, offsetId)).isTrue();
    awaitQueuedForGood(List.of("in doubt"));
  }
}
