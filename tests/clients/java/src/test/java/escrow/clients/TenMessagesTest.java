package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.numbered;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.HashSet;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The README's first example, on default settings and a topic that does not exist yet. */
class TenMessagesTest extends Scenario {
  private static final List<String> TWO_TO_NINE = numbered("", 10).subList(2, 10);

  @BeforeEach
  void useDefaultSettings() throws Exception {
    use(newBroker(List.of()));
  }

  @Test
  void consumerStartedBeforeGetsTwoToNine() throws Exception {
    Inbox inbox = consume();
    sendTenAndStop();
    inbox.awaitExactly(TWO_TO_NINE);
  }

  @Test
  void consumerStartedAfterGetsTwoToNine() throws Exception {
    sendTenAndStop();
    consume().awaitExactly(TWO_TO_NINE);
  }

  private void sendTenAndStop() throws Exception {
    var verdicts = new Verdicts(
        body -> switch (body) {
          case "0", "1" -> ROLLBACK_MESSAGE;
          case "8", "9" -> UNKNOW;
          default -> COMMIT_MESSAGE;
        },
        body -> TWO_TO_NINE.contains(body) ? COMMIT_MESSAGE : ROLLBACK_MESSAGE);
    var producer = transactionProducer(verdicts);
    long began = System.currentTimeMillis();
    var inDoubt = new HashSet<>(List.of("8", "9"));
    for (String body : numbered("", 10)) {
      long sentAt = System.currentTimeMillis();
      producer.sendMessageInTransaction(message(body), null);
      if (System.currentTimeMillis() - sentAt > 3_000) inDoubt.add(body); // A stalled sender is rightly asked.
    }
    awaitQueuedForGood(TWO_TO_NINE);
    producer.shutdown();

    assertThat(verdicts.checks()).extracting(check -> body(check.message())).contains("8", "9").isSubsetOf(inDoubt);
    assertThat(verdicts.checks()).allSatisfy(check -> assertThat(check.at()).isGreaterThanOrEqualTo(began + 6_000));
  }
}
