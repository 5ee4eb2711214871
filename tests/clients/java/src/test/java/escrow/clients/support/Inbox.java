package escrow.clients.support;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.message.MessageExt;

/** Every call of a push consumer's listener, in order. */
public final class Inbox {
  /** The attempt is copied, because an orderly consumer counts it up in the same message object. */
  public record Delivery(MessageExt message, int attempt, long at) {}

  private final List<Delivery> deliveries = new CopyOnWriteArrayList<>();
  private final Predicate<MessageExt> succeeds;

  public Inbox() {
    this(message -> true);
  }

  public Inbox(Predicate<MessageExt> succeeds) {
    this.succeeds = succeeds;
  }

  public MessageListenerConcurrently concurrently() {
    return (messages, context) ->
        take(messages) ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS : ConsumeConcurrentlyStatus.RECONSUME_LATER;
  }

  public MessageListenerOrderly orderly() {
    return (messages, context) ->
        take(messages) ? ConsumeOrderlyStatus.SUCCESS : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
  }

  public List<Delivery> deliveries() {
    return List.copyOf(deliveries);
  }

  public List<String> bodies() {
    return deliveries.stream().map(delivery -> body(delivery.message())).toList();
  }

  /** Waits for as many deliveries as there are bodies, which they must match in any order. */
  public void awaitExactly(Collection<String> expected) {
    eventually(() -> assertThat(bodies()).hasSizeGreaterThanOrEqualTo(expected.size()));
    assertThat(bodies()).containsExactlyInAnyOrderElementsOf(expected);
  }

  public void awaitExactly(String... expected) {
    awaitExactly(List.of(expected));
  }

  /** Waits for the first delivery of this body. */
  public Delivery await(String expected) {
    eventually(() -> assertThat(bodies()).contains(expected));
    return deliveries.get(bodies().indexOf(expected));
  }

  private boolean take(List<MessageExt> messages) {
    long now = System.currentTimeMillis();
    messages.forEach(message -> deliveries.add(new Delivery(message, message.getReconsumeTimes(), now)));
    return messages.stream().allMatch(succeeds);
  }
}
