import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Joins a group with the official client, and prints each message's body and queue. Arguments: name server, group, topic. */
public final class JavaMember {
  public static void main(String[] arguments) throws Exception {
    DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(arguments[1]);
    consumer.setNamesrvAddr(arguments[0]);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.subscribe(arguments[2], "pay\u00e9");
    consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
      messages.forEach(message -> System.out.println(new String(message.getBody()) + " " + message.getQueueId()));
      return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
    });
    consumer.start();
    System.out.println("started");
  }
}
