import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** Sends ten transactional messages with the stock RocketMQ client. Eight of them must arrive. */
public final class TenMessages {
  private static final String NAME_SERVER = System.getenv().getOrDefault("NAMESRV_ADDR", "127.0.0.1:9876");

  // Names the topic and both groups, so that each run starts from nothing.
  private static final String RUN = "ten-messages-" + System.currentTimeMillis();

  // On a busy machine, a cold JVM can use up the client's default of 3 s by loading classes.
  private static final int TIMEOUT_MILLIS = 30_000;

  /** Stands for the application's database. */
  private static final class Orders implements TransactionListener {
    /** Runs once the broker holds the message, hidden from consumers. */
    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object unused) {
      LocalTransactionState answer = switch (number(message)) {
        case 0, 1 -> ROLLBACK_MESSAGE;
        case 8, 9 -> UNKNOW;
        default -> COMMIT_MESSAGE;
      };
      System.out.println("sent     " + number(message) + ": " + answer);
      return answer;
    }

    /** The broker asks about a message that is still in doubt after six seconds. */
    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
      LocalTransactionState answer = number(message) < 2 ? ROLLBACK_MESSAGE : COMMIT_MESSAGE;
      System.out.println("checked  " + number(message) + ": " + answer);
      return answer;
    }
  }

  public static void main(String[] args) throws InterruptedException {
    try {
      List<Integer> received = sendAndReceive().stream().sorted().toList();
      boolean correct = received.equals(List.of(2, 3, 4, 5, 6, 7, 8, 9));
      System.out.println((correct ? "Received exactly " : "Expected 2 to 9, but received ") + received);
      System.exit(correct ? 0 : 1);
    } catch (MQClientException e) {
      System.err.println("Is a broker running at " + NAME_SERVER + "? " + (e.getCause() == null ? e : e.getCause()));
      System.exit(1);
    }
  }

  private static List<Integer> sendAndReceive() throws MQClientException, InterruptedException {
    var producer = new TransactionMQProducer(RUN + "-producer");
    producer.setNamesrvAddr(NAME_SERVER);
    producer.setMqClientApiTimeout(TIMEOUT_MILLIS);
    producer.setSendMsgTimeout(TIMEOUT_MILLIS);
    producer.setTransactionListener(new Orders());
    producer.start();
    for (int number = 0; number < 10; number++) {
      producer.sendMessageInTransaction(new Message(RUN, Integer.toString(number).getBytes(UTF_8)), null);
    }

    var received = new CopyOnWriteArrayList<Integer>();
    var consumer = new DefaultMQPushConsumer(RUN + "-consumer");
    consumer.setNamesrvAddr(NAME_SERVER);
    consumer.setMqClientApiTimeout(TIMEOUT_MILLIS);
    consumer.subscribe(RUN, "*");
    consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
      for (MessageExt message : messages) {
        System.out.println("received " + number(message));
        received.add(number(message));
      }
      return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
    });
    consumer.start();

    // Long enough for the checks, and for anything that must not come. A busy machine gets up to a minute more.
    Thread.sleep(10_000);
    for (int second = 0; second < 60 && received.size() < 8; second++) Thread.sleep(1_000);
    producer.shutdown();
    consumer.shutdown();
    return received;
  }

  private static int number(Message message) {
    return Integer.parseInt(new String(message.getBody(), UTF_8));
  }
}
