package escrow.clients.grpc;

import static escrow.clients.support.Waits.eventually;

import escrow.clients.support.Broker;
import java.util.EnumMap;
import java.util.Map;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;

/** One driver of each language for the whole run. */
final class Drivers implements BeforeAllCallback {
  private static final Map<Language, Driver> RUNNING = new EnumMap<>(Language.class);

  static synchronized Driver of(Language language) {
    return RUNNING.get(language);
  }

  @Override
  public void beforeAll(ExtensionContext context) throws Exception {
    startOnce(context.getRoot());
  }

  private static synchronized void startOnce(ExtensionContext run) throws Exception {
    if (!RUNNING.isEmpty()) return;
    for (Language language : Language.values()) {
      RUNNING.put(language, new Driver(language));
      run.getStore(Namespace.GLOBAL).put(language, RUNNING.get(language));
    }
    try (var broker = new Broker("warm-up", Broker.QUICK).start()) {
      for (Driver driver : RUNNING.values()) eventually(() -> warmUp(driver, broker));
    }
  }

  /** Loads the client's code, which a dozen tests would otherwise do at once while their timeouts run. */
  private static void warmUp(Driver driver, Broker broker) throws InterruptedException {
    var options = Map.of("endpoint", "127.0.0.1:" + broker.ports().grpc(), "topic", "warm-up");
    try (var producer = new Client(driver, "producer", options, half -> Client.Verdict.UNKNOWN)) {
      producer.send("warm");
    }
  }
}
