package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.PATIENCE;
import static escrow.clients.support.Waits.momentBetween;
import static escrow.clients.support.Waits.throughout;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Scenario;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.PullCallback;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class PullConsumerTest extends Scenario {
  @Test
  void pullTellsWhereToGoOn() throws Exception {
    createTopic(1);
    sendAll(numbered("m", 5));

    PullResult found = reader().pull(queue(0), "*", 1, 3);
    assertThat(bodies(found.getMsgFoundList())).containsExactly("m1", "m2", "m3");
    assertThat(List.of(found, reader().pull(queue(0), "no-such-tag", 0, 32), reader().pull(queue(0), "*", 5, 32),
        reader().pull(queue(0), "*", 99, 32)))
        .extracting(PullResult::getPullStatus, PullResult::getNextBeginOffset, PullResult::getMaxOffset)
        .containsExactly(
            tuple(PullStatus.FOUND, 4L, 5L),
            tuple(PullStatus.NO_MATCHED_MSG, 5L, 5L),
            tuple(PullStatus.NO_NEW_MSG, 5L, 5L),
            tuple(PullStatus.OFFSET_ILLEGAL, 5L, 5L));
  }

  @Test
  void offsetsAreFoundByPositionAndTime() throws Exception {
    createTopic(1);
    long before = momentBetween();
    sendAll(numbered("old-", 2));
    long between = momentBetween();
    sendAll(numbered("new-", 3));

    assertThat(reader().minOffset(queue(0))).isZero();
    assertThat(reader().maxOffset(queue(0))).isEqualTo(5);
    assertThat(reader().searchOffset(queue(0), between)).isEqualTo(2);
    assertThat(reader().searchOffset(queue(0), momentBetween())).isEqualTo(5);
    assertThat(reader().earliestMsgStoreTime(queue(0))).isBetween(before, between);
  }

  @Test
  void parkedPullIsAnsweredWhenAMessageArrives() throws Exception {
    var answer = parkPull();
    throughout(Duration.ofSeconds(1), () -> assertThat(answer).isNotDone());
    send(message("awaited"));
    assertThat(bodies(answer.get(PATIENCE.toSeconds(), SECONDS).getMsgFoundList())).containsExactly("awaited");
  }

  @Test
  void parkedPullIsAnsweredWhenItsTimeIsUp() throws Exception {
    reader().setBrokerSuspendMaxTimeMillis(2_000);
    createTopic(1);
    long began = System.currentTimeMillis();
    assertThat(reader().pullBlockIfNotFound(queue(0), "*", 0, 32).getPullStatus()).isEqualTo(PullStatus.NO_NEW_MSG);
    assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(began + 2_000);
  }

  @Test
  void sigtermAnswersParkedPullsAndExitsZero() throws Exception {
    Broker broker = useOwnBroker();
    var answer = parkPull();
    broker.stop(Signal.TERM);
    assertThat(answer.get(PATIENCE.toSeconds(), SECONDS).getPullStatus()).isEqualTo(PullStatus.NO_NEW_MSG);
  }

  /** The pull would stay parked for longer than the test waits. */
  private CompletableFuture<PullResult> parkPull() throws Exception {
    createTopic(1);
    reader().setBrokerSuspendMaxTimeMillis(PATIENCE.toMillis() * 2);
    reader().setConsumerTimeoutMillisWhenSuspend(PATIENCE.toMillis() * 3);
    assertThat(reader().maxOffset(queue(0))).isZero();

    var answer = new CompletableFuture<PullResult>();
    reader().pullBlockIfNotFound(queue(0), "*", 0, 32, new PullCallback() {
      @Override
      public void onSuccess(PullResult result) {
        answer.complete(result);
      }

      @Override
      public void onException(Throwable failure) {
        answer.completeExceptionally(failure);
      }
    });
    // An answer to a later request on the same connection shows that the broker has read the pull.
    assertThat(reader().maxOffset(queue(0))).isZero();
    return answer;
  }
}
