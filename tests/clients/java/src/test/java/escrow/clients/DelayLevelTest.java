package escrow.clients;

import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.util.List;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;

class DelayLevelTest extends Scenario {
  @Test
  void defaultLevelsAreRocketMqs() throws Exception {
    use(newBroker(List.of()));
    createTopic(1);
    Inbox inbox = consume();
    long sentAt = System.currentTimeMillis();
    for (int level : List.of(18, 3, 2, 1)) send(delayed(level));

    assertThat(inbox.await("level 1").at()).isGreaterThanOrEqualTo(sentAt + 1_000);
    assertThat(inbox.await("level 2").at()).isGreaterThanOrEqualTo(sentAt + 5_000);
    assertThat(inbox.await("level 3").at()).isGreaterThanOrEqualTo(sentAt + 10_000);
    assertThat(queuedBodies()).containsExactlyInAnyOrder("level 1", "level 2", "level 3");
  }

  @Test
  void levelPastTheLastMeansTheLast() throws Exception {
    createTopic(1);
    Inbox inbox = consume();
    long sentAt = System.currentTimeMillis();
    send(delayed(99));
    assertThat(inbox.await("level 99").at()).isGreaterThanOrEqualTo(sentAt + 18 * Broker.LEVEL_MILLIS);
  }

  private Message delayed(int level) {
    Message message = message("level " + level);
    message.setDelayTimeLevel(level);
    return message;
  }
}
