package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransactionTest extends Scenario {
  @Test
  void committedMessageArrivesAsItWasSent() throws Exception {
    Message sent = with(keyed(tagged(message("paid"), "payment"), "order-1"), "amount", 42);
    var result = transactionProducer(new Verdicts(body -> COMMIT_MESSAGE)).sendMessageInTransaction(sent, null);

    MessageExt received = consume().await("paid").message();
    assertThat(received.getMsgId()).isEqualTo(result.getMsgId());
    assertThat(received.getTransactionId()).isEqualTo(result.getMsgId());
    assertThat(received.getQueueId()).isEqualTo(result.getMessageQueue().getQueueId());
    assertThat(received.getProperties())
        .containsAllEntriesOf(Map.of("TAGS", "payment", "KEYS", "order-1", "amount", "42"));
  }

  @Test
  void checkCarriesTheWholeMessage() throws Exception {
    String compressedBySender = "order ".repeat(2_000);
    var verdicts = Verdicts.onlyWhenChecked(body -> COMMIT_MESSAGE);
    Message sent = with(message(compressedBySender), "order", 7);
    var result = transactionProducer(verdicts).sendMessageInTransaction(sent, null);

    consume().awaitExactly(compressedBySender);
    MessageExt asked = verdicts.checks().iterator().next().message();
    assertThat(body(asked)).isEqualTo(compressedBySender);
    assertThat(asked.getTopic()).isEqualTo(topic);
    assertThat(asked.getTransactionId()).isEqualTo(result.getMsgId());
    assertThat(asked.getProperties()).containsAllEntriesOf(Map.of("order", "7", "TRANSACTION_CHECK_TIMES", "1"));
  }

  @Test
  void onlyCommittedMessagesEnterTheQueue() throws Exception {
    var verdicts = new Verdicts(
        body -> body.equals("rolled back") ? ROLLBACK_MESSAGE : UNKNOW,
        body -> switch (body) {
          case "rolled back", "rolled back by check" -> ROLLBACK_MESSAGE;
          case "undecided" -> UNKNOW;
          default -> COMMIT_MESSAGE;
        });
    var producer = transactionProducer(verdicts);
    for (String body : List.of("rolled back", "rolled back by check", "undecided", "committed by check")) {
      producer.sendMessageInTransaction(message(body), null);
    }
    awaitQueuedForGood(List.of("committed by check"));
  }

  @ParameterizedTest
  @EnumSource
  void localTransactionThatOutlastsTheFirstCheckIsDeliveredOnce(LocalTransactionState answerToChecks) throws Exception {
    createTopic(1);
    var checks = new AtomicInteger();
    var queuedMeanwhile = new AtomicReference<List<String>>();
    var verdicts = new Verdicts(
        body -> {
          // A second check shows that the broker has had the first answer, unless that answer settled the matter.
          eventually(() -> assertThat(checks.get() > 1 || !queuedBodies().isEmpty()).isTrue());
          queuedMeanwhile.set(queuedBodies());
          return COMMIT_MESSAGE;
        },
        body -> {
          checks.incrementAndGet();
          return answerToChecks;
        });
    var result = transactionProducer(verdicts).sendMessageInTransaction(message("slow"), null);

    assertThat(result.getLocalTransactionState()).isEqualTo(COMMIT_MESSAGE);
    assertThat(queuedMeanwhile.get()).hasSize(answerToChecks == COMMIT_MESSAGE ? 1 : 0);
    awaitQueuedForGood(List.of("slow"));
    consume().awaitExactly("slow");
  }

  @Test
  void immunityPostponesTheFirstCheck() throws Exception {
    var verdicts = Verdicts.onlyWhenChecked(body -> COMMIT_MESSAGE);
    var producer = transactionProducer(verdicts);
    long sentAt = System.currentTimeMillis();
    producer.sendMessageInTransaction(with(message("immune"), "CHECK_IMMUNITY_TIME_IN_SECONDS", 8), null);

    consume().awaitExactly("immune");
    assertThat(verdicts.checks().iterator().next().at()).isGreaterThanOrEqualTo(sentAt + 8_000);
  }

  @Test
  void messageObjectSentTwiceMakesTwoTransactions() throws Exception {
    var producer = transactionProducer(Verdicts.onlyWhenChecked(body -> COMMIT_MESSAGE));
    Message reused = message("again");
    producer.sendMessageInTransaction(reused, null);
    producer.sendMessageInTransaction(reused, null);
    awaitQueuedForGood(List.of("again", "again"));
  }
}
