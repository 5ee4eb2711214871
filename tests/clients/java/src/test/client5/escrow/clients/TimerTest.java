package escrow.clients;

import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.util.List;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TimerTest extends Scenario {
  /** For the few requests that must reach the broker before a timer fires. */
  private static final int HEADROOM_MILLIS = 20_000;

  @Test
  void timerOfEachKindIsNeverEarly() throws Exception {
    createTopic(1);
    Inbox inbox = consume();
    send(message("the consumer is waiting"));
    inbox.await("the consumer is waiting");

    long sentAt = System.currentTimeMillis();
    Message seconds = message("seconds");
    seconds.setDelayTimeSec(2);
    Message millis = message("milliseconds");
    millis.setDelayTimeMs(2_750);
    for (Message message : List.of(seconds, millis, at(sentAt + 3_333, "absolute"))) send(message);

    assertThat(inbox.await("seconds").at()).isGreaterThanOrEqualTo(sentAt + 2_000);
    assertThat(inbox.await("milliseconds").at()).isGreaterThanOrEqualTo(sentAt + 2_750);
    assertThat(inbox.await("absolute").at()).isGreaterThanOrEqualTo(sentAt + 3_333);
  }

  @Test
  void timersOneMillisecondApartFireInTheirOrder() throws Exception {
    createTopic(1);
    send(message("connected"));
    long first = System.currentTimeMillis() + HEADROOM_MILLIS;
    for (int n = 4; n >= 0; n--) send(at(first + n, "t" + n));

    eventually(() -> assertThat(queuedBodies()).hasSize(6));
    assertThat(queuedBodies()).containsExactly("connected", "t0", "t1", "t2", "t3", "t4");
  }

  @Test
  void timerInThePastFiresAtOnce() throws Exception {
    send(at(System.currentTimeMillis() - 60_000, "overdue"));
    consume().awaitExactly("overdue");
  }

  @Test
  void recalledTimerNeverFires() throws Exception {
    send(message("connected"));
    long due = System.currentTimeMillis() + HEADROOM_MILLIS;
    SendResult recalled = send(at(due, "recalled"));
    send(at(due + 1, "kept"));

    assertThat(producer().recallMessage(topic, recalled.getRecallHandle())).isEqualTo(recalled.getMsgId());
    awaitQueuedForGood(List.of("connected", "kept"));
  }

  @Test
  void recallAfterDeliveryIsRefused() throws Exception {
    Message soon = message("delivered");
    soon.setDelayTimeMs(1_500);
    SendResult sent = send(soon);
    consume().await("delivered");
    assertThatExceptionOfType(MQBrokerException.class)
        .isThrownBy(() -> producer().recallMessage(topic, sent.getRecallHandle()));
  }

  @ParameterizedTest
  @EnumSource
  void timersAndRecallsSurviveARestart(Signal signal) throws Exception {
    Broker broker = useOwnBroker();
    send(message("connected"));
    long due = System.currentTimeMillis() + HEADROOM_MILLIS;
    producer().recallMessage(topic, send(at(due - 1, "recalled")).getRecallHandle());
    send(at(due, "kept"));
    broker.restart(signal);

    assertThat(consume().await("kept").at()).isGreaterThanOrEqualTo(due);
    assertThat(queuedBodies()).containsExactlyInAnyOrder("connected", "kept");
  }

  private Message at(long time, String body) {
    Message message = message(body);
    message.setDeliverTimeMs(time);
    return message;
  }
}
