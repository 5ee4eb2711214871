package escrow.clients;

import static escrow.clients.support.Waits.PATIENCE;
import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;

import escrow.clients.support.Verdicts;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;

/** A process that dies between its local commit and its answer. Its database is a file that holds the order. */
final class DyingProducer {
  static final int EXIT_CODE = 137;
  static final String ORDER = "order-1";

  private DyingProducer() {}

  /** Takes the name server, the producer group, the topic and the database. */
  public static void main(String[] args) throws Exception {
    var producer = new TransactionMQProducer(args[1]);
    producer.setNamesrvAddr(args[0]);
    producer.setMqClientApiTimeout((int) PATIENCE.toMillis());
    producer.setSendMsgTimeout((int) PATIENCE.toMillis());
    producer.setTransactionListener(new Verdicts(
        body -> {
          Files.writeString(Path.of(args[3]), body);
          Runtime.getRuntime().halt(EXIT_CODE);
          return COMMIT_MESSAGE;
        },
        body -> UNKNOW));
    producer.start();
    try {
      eventually(() -> producer.fetchPublishMessageQueues(args[2])); // A cold JVM may fail its first look-up.
      producer.sendMessageInTransaction(new Message(args[2], ORDER.getBytes(UTF_8)), null);
    } finally {
      producer.shutdown();
    }
  }
}
