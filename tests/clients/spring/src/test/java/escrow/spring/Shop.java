package escrow.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.COMMIT;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.ROLLBACK;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.messaging.Message;
import org.springframework.stereotype.Component;

/** An application written with the starter's annotations and nothing else. */
@SpringBootApplication
class Shop {
  /** The argument of a send is its local verdict. A check commits all but two payloads. */
  @RocketMQTransactionListener
  static class Checkout implements RocketMQLocalTransactionListener {
    final List<String> checked = new CopyOnWriteArrayList<>();

    @Override
    public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object verdict) {
      return (RocketMQLocalTransactionState) verdict;
    }

    @Override
    public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
      String payload = new String((byte[]) message.getPayload(), UTF_8);
      checked.add(payload);
      return List.of("rolled back", "abandoned").contains(payload) ? ROLLBACK : COMMIT;
    }
  }

  abstract static class Recorder implements RocketMQListener<String> {
    final List<String> received = new CopyOnWriteArrayList<>();

    @Override
    public void onMessage(String payload) {
      received.add(payload);
    }
  }

  @Component
  @RocketMQMessageListener(topic = "orders", selectorExpression = "placed", consumerGroup = "warehouse")
  static class Warehouse extends Recorder {}

  @Component
  @RocketMQMessageListener(topic = "parcels", consumeMode = ConsumeMode.ORDERLY, consumerGroup = "tracking")
  static class Tracking extends Recorder {}

  @Component
  @RocketMQMessageListener(topic = "invoices", maxReconsumeTimes = 2, consumerGroup = "billing")
  static class Billing implements RocketMQListener<MessageExt> {
    final List<Integer> attempts = new CopyOnWriteArrayList<>();

    @Override
    public void onMessage(MessageExt invoice) {
      attempts.add(invoice.getReconsumeTimes());
      throw new IllegalStateException("billing always fails");
    }
  }

  @Component
  @RocketMQMessageListener(topic = "%DLQ%billing", consumerGroup = "support")
  static class Support extends Recorder {}
}
