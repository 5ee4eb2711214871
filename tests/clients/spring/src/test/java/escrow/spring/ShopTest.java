package escrow.spring;

import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.COMMIT;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.ROLLBACK;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.messaging.support.MessageBuilder;

/** Needs a new broker at NAMESRV_ADDR. The listeners start before their topics exist, as on a first deployment. */
@SpringBootTest(properties = {"rocketmq.name-server=${NAMESRV_ADDR}", "rocketmq.producer.group=shop"})
class ShopTest {
  /** A dead letter waits for three new topics in turn, and each can cost a route refresh and a rebalance. */
  private static final Duration PATIENCE = Duration.ofMinutes(4);
  private static final List<String> SCANS = IntStream.range(0, 20).mapToObj(n -> "scan-" + n).toList();

  /** A listener takes up to 40 s to notice a new topic, so all is sent at once and the tests share that wait. */
  @BeforeAll
  static void send(@Autowired RocketMQTemplate template) {
    // A busy machine must not fail the test. The starter has no setting for the 3 s that a first look-up may take.
    template.getProducer().setSendMsgTimeout(60_000);
    await().ignoreExceptions().atMost(PATIENCE).until(() -> template.syncSend("warm-up", "connected") != null);
    sendInTransaction(template, "orders:placed", "rolled back", ROLLBACK);
    sendInTransaction(template, "orders:placed", "abandoned", UNKNOWN);
    sendInTransaction(template, "orders:viewed", "another tag", COMMIT);
    sendInTransaction(template, "orders:placed", "committed", COMMIT);
    sendInTransaction(template, "orders:placed", "committed by check", UNKNOWN);
    sendInTransaction(template, "invoices", "poison", COMMIT);
    SCANS.forEach(scan -> template.syncSendOrderly("parcels", scan, "parcel-1"));
  }

  @Test
  void onlyCommittedTransactionsWithTheTagArrive(
      @Autowired Shop.Warehouse warehouse, @Autowired Shop.Checkout checkout) {
    settles(() -> assertThat(warehouse.received).containsExactlyInAnyOrder("committed", "committed by check"));
    assertThat(checkout.checked).contains("abandoned", "committed by check");
  }

  @Test
  void failingListenerIsCalledThreeTimesAndLeavesOneDeadLetter(
      @Autowired Shop.Billing billing, @Autowired Shop.Support support) {
    settles(() -> assertThat(support.received).containsExactly("poison"));
    assertThat(billing.attempts).containsExactly(0, 1, 2);
  }

  @Test
  void orderlyListenerKeepsTheOrderOfAKey(@Autowired Shop.Tracking tracking) {
    settles(() -> assertThat(tracking.received).isEqualTo(SCANS));
  }

  private static void sendInTransaction(
      RocketMQTemplate template, String destination, String payload, RocketMQLocalTransactionState verdict) {
    template.sendMessageInTransaction(destination, MessageBuilder.withPayload(payload).build(), verdict);
  }

  /** Waits until the assertion holds and goes on holding. */
  private static void settles(ThrowingRunnable assertion) {
    await().during(Duration.ofSeconds(2)).atMost(PATIENCE).untilAsserted(assertion);
  }
}
