import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.client.apis.consumer.ConsumeResult;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;

/** Drives rocketmq-client-java. README.md has the protocol. */
public final class Driver {
  private static final ClientServiceProvider ROCKETMQ = ClientServiceProvider.loadService();
  private static final String PROPERTY = "property.";

  private final Map<String, Closeable> clients = new ConcurrentHashMap<>();
  private final Map<String, Transaction> transactions = new ConcurrentHashMap<>();
  private final Map<String, CompletableFuture<String>> calls = new ConcurrentHashMap<>();
  private final AtomicInteger serial = new AtomicInteger();

  public static void main(String[] args) throws IOException {
    var driver = new Driver();
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      var fields = new HashMap<String, String>();
      for (String pair : line.split("&")) {
        String[] parts = pair.split("=", 2);
        fields.put(URLDecoder.decode(parts[0], UTF_8), URLDecoder.decode(parts[1], UTF_8));
      }
      if (fields.containsKey("call")) {
        driver.calls.remove(fields.get("call")).complete(fields.get("answer"));
      } else {
        new Thread(() -> driver.serve(fields)).start();
      }
    }
  }

  private static void write(Map<String, String> fields) {
    System.out.println(fields.entrySet().stream()
        .map(field -> URLEncoder.encode(field.getKey(), UTF_8) + "=" + URLEncoder.encode(field.getValue(), UTF_8))
        .collect(joining("&")));
  }

  private void serve(Map<String, String> request) {
    var reply = new HashMap<>(Map.of("id", request.get("id")));
    try {
      perform(request, reply);
    } catch (Exception e) {
      var causes = new StringBuilder();
      for (Throwable cause = e; cause != null; cause = cause.getCause()) causes.append(cause).append('\n');
      reply.put("error", causes.toString());
    }
    write(reply);
  }

  private void perform(Map<String, String> request, Map<String, String> reply) throws Exception {
    String name = request.get("client");
    switch (request.get("op")) {
      case "producer" -> clients.put(name, ROCKETMQ.newProducerBuilder()
          .setClientConfiguration(configuration(request)).setTopics(request.get("topic"))
          .setTransactionChecker(half -> TransactionResolution.valueOf(ask(name, half))).build());
      case "simple" -> clients.put(name, ROCKETMQ.newSimpleConsumerBuilder()
          .setClientConfiguration(configuration(request)).setConsumerGroup(request.get("group"))
          .setSubscriptionExpressions(subscription(request)).setAwaitDuration(Duration.ofSeconds(5)).build());
      case "push" -> clients.put(name, ROCKETMQ.newPushConsumerBuilder()
          .setClientConfiguration(configuration(request)).setConsumerGroup(request.get("group"))
          .setSubscriptionExpressions(subscription(request))
          .setMessageListener(got -> ask(name, got).equals("ACK") ? ConsumeResult.SUCCESS : ConsumeResult.FAILURE)
          .build());
      case "stop" -> clients.remove(name).close();
      case "send" -> {
        SendReceipt receipt = send((Producer) clients.get(name), request);
        reply.put("messageId", receipt.getMessageId().toString());
        reply.put("recallHandle", receipt.getRecallHandle());
      }
      case "commit" -> transactions.get(request.get("transaction")).commit();
      case "rollback" -> transactions.get(request.get("transaction")).rollback();
      case "recall" -> ((Producer) clients.get(name)).recallMessage(request.get("topic"), request.get("recallHandle"));
      case "receive" -> receive(name, Duration.ofSeconds(Long.parseLong(request.get("invisibleSeconds"))));
      default -> throw new IllegalArgumentException(request.get("op"));
    }
  }

  private static ClientConfiguration configuration(Map<String, String> request) {
    var builder = ClientConfiguration.newBuilder()
        .setEndpoints(request.get("endpoint")).setRequestTimeout(Duration.ofSeconds(30));
    if (request.containsKey("accessKey")) {
      builder.setCredentialProvider(
          new StaticSessionCredentialsProvider(request.get("accessKey"), request.get("secretKey")));
    }
    return builder.build();
  }

  private static Map<String, FilterExpression> subscription(Map<String, String> request) {
    return Map.of(request.get("topic"), new FilterExpression(request.get("tags")));
  }

  private SendReceipt send(Producer producer, Map<String, String> request) throws ClientException {
    var message = ROCKETMQ.newMessageBuilder();
    request.forEach((field, value) -> {
      switch (field) {
        case "topic" -> message.setTopic(value);
        case "body" -> message.setBody(Base64.getDecoder().decode(value));
        case "tag" -> message.setTag(value);
        case "keys" -> message.setKeys(value.split(" "));
        case "messageGroup" -> message.setMessageGroup(value);
        case "due" -> message.setDeliveryTimestamp(Long.parseLong(value));
        default -> {
          if (field.startsWith(PROPERTY)) message.addProperty(field.substring(PROPERTY.length()), value);
        }
      }
    });
    if (!request.containsKey("transaction")) return producer.send(message.build());
    Transaction transaction = producer.beginTransaction();
    transactions.put(request.get("transaction"), transaction);
    return producer.send(message.build(), transaction);
  }

  private void receive(String name, Duration invisible) throws ClientException {
    var consumer = (SimpleConsumer) clients.get(name);
    for (MessageView message : consumer.receive(16, invisible)) {
      String answer = ask(name, message);
      if (answer.equals("RETURN")) consumer.changeInvisibleDuration(message, Duration.ofSeconds(1));
      if (answer.equals("RENEW")) consumer.changeInvisibleDuration(message, Duration.ofHours(1));
      if (answer.equals("RENEW") || answer.equals("ACK")) consumer.ack(message);
    }
  }

  private String ask(String client, MessageView message) {
    String call = Integer.toString(serial.incrementAndGet());
    var fields = new HashMap<>(Map.of(
        "call", call,
        "client", client,
        "messageId", message.getMessageId().toString(),
        "attempt", Integer.toString(message.getDeliveryAttempt()),
        "topic", message.getTopic(),
        "body", UTF_8.decode(Base64.getEncoder().encode(message.getBody())).toString(),
        "tag", message.getTag().orElse(""),
        "keys", String.join(" ", message.getKeys()),
        "messageGroup", message.getMessageGroup().orElse("")));
    message.getProperties().forEach((property, value) -> fields.put(PROPERTY + property, value));
    var answer = new CompletableFuture<String>();
    calls.put(call, answer);
    write(fields);
    return answer.join();
  }
}
