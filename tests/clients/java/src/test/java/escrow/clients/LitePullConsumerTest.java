package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Scenario;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LitePullConsumerTest extends Scenario {
  private DefaultLitePullConsumer consumer;

  @BeforeEach
  void createConsumer() throws Exception {
    consumer = aim(new DefaultLitePullConsumer(group));
    closeAfterTest(consumer::shutdown);
  }

  @Test
  @SuppressWarnings("deprecation") // The 4.9 client has only commitSync.
  void subscriberPollsAndCommits() throws Exception {
    List<String> bodies = sendAll(numbered("m", 8));
    consumer.setAutoCommit(false);
    consumer.subscribe(topic, "*");
    consumer.start();

    assertThat(poll(8)).containsExactlyInAnyOrderElementsOf(bodies);
    consumer.commitSync();
    awaitStoredOffsets(8);
  }

  @Test
  void assignedQueueIsReadAgainAfterASeek() throws Exception {
    createTopic(1);
    List<String> bodies = sendAll(numbered("m", 6));
    consumer.start();
    consumer.assign(List.of(queue(0)));
    assertThat(poll(6)).isEqualTo(bodies);

    consumer.seek(queue(0), 4);
    assertThat(poll(2)).containsExactly("m4", "m5");
  }

  private List<String> poll(int count) {
    var polled = new ArrayList<String>();
    eventually(() -> {
      polled.addAll(bodies(consumer.poll(100)));
      assertThat(polled).hasSizeGreaterThanOrEqualTo(count);
    });
    return polled;
  }
}
