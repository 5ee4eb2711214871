import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.message.MessageId;
import org.apache.rocketmq.client.apis.producer.TransactionChecker;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;

/** Sends a payment in a transaction, then receives it. */
public final class Payment {
  private static final String TOPIC = "payments";

  public static void main(String[] args) throws Exception {
    var clients = ClientServiceProvider.loadService();
    var broker = ClientConfiguration.newBuilder()
        .setEndpoints(System.getenv().getOrDefault("GRPC_ENDPOINT", "127.0.0.1:8081")).build();

    // The broker asks if it gets no verdict. A payment that is not there may still be on its way.
    Set<MessageId> database = ConcurrentHashMap.newKeySet();
    TransactionChecker checker =
        half -> database.contains(half.getMessageId()) ? TransactionResolution.COMMIT : TransactionResolution.UNKNOWN;

    MessageId sent;
    try (var producer = clients.newProducerBuilder()
        .setClientConfiguration(broker).setTopics(TOPIC).setTransactionChecker(checker).build()) {
      var transaction = producer.beginTransaction();
      var payment = clients.newMessageBuilder().setTopic(TOPIC).setBody("paid from Java".getBytes(UTF_8)).build();
      sent = producer.send(payment, transaction).getMessageId(); // Stored, and hidden from consumers.
      database.add(sent);
      transaction.commit();
    }

    try (var consumer = clients.newSimpleConsumerBuilder()
        .setClientConfiguration(broker).setConsumerGroup("ledger-java").setAwaitDuration(Duration.ofSeconds(10))
        .setSubscriptionExpressions(Map.of(TOPIC, FilterExpression.SUB_ALL)).build()) {
      for (boolean arrived = false; !arrived; ) {
        for (var message : consumer.receive(16, Duration.ofSeconds(30))) {
          System.out.println("received: " + UTF_8.decode(message.getBody()));
          consumer.ack(message); // Without this, it comes again after those 30 s.
          arrived |= message.getMessageId().equals(sent);
        }
      }
    }
  }
}
