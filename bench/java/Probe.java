import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Official producers on their default settings, each with connections of its own, that send one small transaction after
 * another. For each it prints the producer's number, its start and end in milliseconds since 1970, and "accepted" or
 * "failed".
 *
 * <p>Arguments: topic, seconds to run, and for each producer its name servers.
 */
public final class Probe implements TransactionListener {
  private static final int PAUSE_MILLIS = 50;

  private final int number;
  private final TransactionMQProducer producer = new TransactionMQProducer("java-probes");

  private Probe(int number, String nameServers) throws MQClientException {
    this.number = number;
    producer.setNamesrvAddr(nameServers);
    producer.setInstanceName("probe-" + number);
    producer.setTransactionListener(this);
    producer.start();
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt message) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  private boolean send(String topic) {
    try {
      return producer.sendMessageInTransaction(new Message(topic, new byte[64]), null).getSendStatus()
          == SendStatus.SEND_OK;
    } catch (MQClientException failure) {
      return false;
    }
  }

  private void sendForever(String topic) {
    while (true) {
      long began = System.currentTimeMillis();
      String outcome = send(topic) ? "accepted" : "failed";
      System.out.println(number + " " + began + " " + System.currentTimeMillis() + " " + outcome);
      try {
        Thread.sleep(PAUSE_MILLIS);
      } catch (InterruptedException stopped) {
        return;
      }
    }
  }

  public static void main(String[] arguments) {
    // The client's threads would keep the JVM alive, so both ways out are explicit.
    try {
      for (int i = 2; i < arguments.length; i++) {
        Probe probe = new Probe(i - 2, arguments[i]);
        new Thread(() -> probe.sendForever(arguments[0])).start();
      }
      TimeUnit.SECONDS.sleep(Long.parseLong(arguments[1]));
      System.exit(0);
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(2);
    }
  }
}
