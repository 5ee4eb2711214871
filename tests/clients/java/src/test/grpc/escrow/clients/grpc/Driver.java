package escrow.clients.grpc;

import static escrow.clients.support.Waits.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.extension.ExtensionContext.Store.CloseableResource;

/** A process that runs one language's clients for all the tests. tests/clients/drivers has the protocol. */
final class Driver implements CloseableResource {
  /** The client threw this. */
  static final class Refusal extends RuntimeException {
    Refusal(String cause) {
      super(cause);
    }
  }

  private final Map<String, BlockingQueue<Map<String, String>>> replies = new ConcurrentHashMap<>();
  private final Map<String, Function<Received, ?>> listeners = new ConcurrentHashMap<>();
  private final AtomicInteger serial = new AtomicInteger();
  private final Path errors;
  private final Process process;
  private final PrintStream input;

  Driver(Language language) throws IOException {
    errors = Files.createDirectories(Path.of(System.getProperty("user.home"), "logs")).resolve(language + ".stderr");
    process = language.driver().redirectError(errors.toFile()).start();
    input = new PrintStream(process.getOutputStream(), true, UTF_8);
    inBackground(() -> process.inputReader(UTF_8).lines().forEach(this::read));
  }

  /** Returns the name for a new client, whose messages the listener answers. */
  String name(Function<Received, ?> listener) {
    String client = "client-" + serial.incrementAndGet();
    listeners.put(client, listener);
    return client;
  }

  Map<String, String> call(String client, String op, Map<String, ?> fields) throws InterruptedException {
    String id = Integer.toString(serial.incrementAndGet());
    var request = new HashMap<String, Object>(fields);
    request.putAll(Map.of("id", id, "client", client, "op", op));
    var slot = new ArrayBlockingQueue<Map<String, String>>(1);
    replies.put(id, slot);
    write(request);
    Map<String, String> reply = slot.poll(PATIENCE.toSeconds(), SECONDS);
    assertThat(reply).as("the end of '%s'; see %s", op, errors).isNotNull();
    if (reply.containsKey("error")) throw new Refusal(op + ": " + reply.get("error"));
    return reply;
  }

  /** Every client has been stopped by now, so nothing may keep the process alive. */
  @Override
  public void close() throws InterruptedException {
    input.close();
    assertThat(process.waitFor(PATIENCE.toSeconds(), SECONDS)).as("exited by itself; see %s", errors).isTrue();
    assertThat(process.exitValue()).as("exit code; see %s", errors).isZero();
  }

  private void read(String line) {
    if (!line.matches("[^ =]+=[^ ]*")) {
      System.out.println(line); // The client's own chatter.
      return;
    }
    var fields = new HashMap<String, String>();
    for (String pair : line.split("&")) {
      String[] parts = pair.split("=", 2);
      fields.put(URLDecoder.decode(parts[0], UTF_8), URLDecoder.decode(parts[1], UTF_8));
    }
    if (fields.containsKey("id")) {
      replies.remove(fields.get("id")).add(fields);
      return;
    }
    Received message = Received.of(fields);
    var listener = listeners.get(fields.get("client"));
    inBackground(() -> write(Map.of("call", fields.get("call"), "answer", listener.apply(message))));
  }

  private void write(Map<String, ?> fields) {
    input.println(fields.entrySet().stream()
        .map(field -> encode(field.getKey()) + "=" + encode(field.getValue())).collect(joining("&")));
  }

  private static String encode(Object text) {
    return URLEncoder.encode(text.toString(), UTF_8);
  }

  private static void inBackground(Runnable work) {
    var thread = new Thread(work);
    thread.setDaemon(true);
    thread.start();
  }
}
