package escrow.clients.grpc;

import static escrow.clients.support.Waits.PATIENCE;
import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;

/** A producer or consumer object in a driver, with all that it has been given or asked about. */
final class Client implements AutoCloseable {
  enum Verdict { COMMIT, ROLLBACK, UNKNOWN }

  /** The last two are for simple consumers. */
  enum Answer { ACK, FAIL, RETURN, RENEW }

  record Sent(String id, String recallHandle, String transaction) {}

  private final List<Received> received = new CopyOnWriteArrayList<>();
  private final CountDownLatch called = new CountDownLatch(1);
  private final Driver driver;
  private final String name;
  private final String topic;
  private boolean stopped;

  Client(Driver driver, String kind, Map<String, String> options, Function<Received, ? extends Enum<?>> listener)
      throws InterruptedException {
    this.driver = driver;
    topic = options.get("topic");
    name = driver.name(message -> {
      received.add(message);
      called.countDown();
      return listener.apply(message);
    });
    driver.call(name, kind, options);
  }

  /** The fields are those of the drivers' protocol. */
  Sent send(byte[] body, Map<String, ?> fields) throws InterruptedException {
    var request = new HashMap<String, Object>(Map.of("topic", topic, "body", Base64.getEncoder().encodeToString(body)));
    request.putAll(fields);
    var reply = driver.call(name, "send", request);
    return new Sent(reply.get("messageId"), reply.get("recallHandle"), (String) request.get("transaction"));
  }

  Sent send(String body, Map<String, ?> fields) throws InterruptedException {
    return send(body.getBytes(UTF_8), fields);
  }

  Sent send(String body) throws InterruptedException {
    return send(body, Map.of());
  }

  Sent sendHalf(byte[] body, Map<String, ?> fields) throws InterruptedException {
    var request = new HashMap<String, Object>(fields);
    request.put("transaction", UUID.randomUUID().toString());
    return send(body, request);
  }

  Sent sendHalf(String body) throws InterruptedException {
    return sendHalf(body.getBytes(UTF_8), Map.of());
  }

  void commit(Sent half) throws InterruptedException {
    driver.call(name, "commit", Map.of("transaction", half.transaction()));
  }

  void rollBack(Sent half) throws InterruptedException {
    driver.call(name, "rollback", Map.of("transaction", half.transaction()));
  }

  void recall(Sent delayed) throws InterruptedException {
    driver.call(name, "recall", Map.of("topic", topic, "recallHandle", delayed.recallHandle()));
  }

  /** One long poll of a simple consumer. */
  void receive(Duration invisible) throws InterruptedException {
    driver.call(name, "receive", Map.of("invisibleSeconds", invisible.toSeconds()));
  }

  /** Polls until this consumer has been given that many messages in all. */
  void receiveUntil(int count, Duration invisible) throws InterruptedException {
    long end = System.nanoTime() + PATIENCE.toNanos();
    while (received.size() < count && System.nanoTime() < end) receive(invisible);
    assertThat(bodies()).hasSizeGreaterThanOrEqualTo(count);
  }

  /** For the callbacks of a producer or a push consumer. */
  void await(int count) {
    eventually(() -> assertThat(bodies()).hasSizeGreaterThanOrEqualTo(count));
  }

  boolean isCalledWithin(Duration time) throws InterruptedException {
    return called.await(time.toMillis(), MILLISECONDS);
  }

  List<Received> received() {
    return List.copyOf(received);
  }

  List<String> bodies() {
    return received.stream().map(Received::body).toList();
  }

  /** So every test also shows that its clients stop, without an error and without hanging. */
  @Override
  public void close() throws InterruptedException {
    if (stopped) return;
    stopped = true;
    driver.call(name, "stop", Map.of());
  }
}
