package escrow.clients.support;

import java.io.IOException;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store.CloseableResource;

/** One broker for all the tests that neither restart it nor need other settings. It must end the run cleanly. */
final class SharedBroker implements BeforeAllCallback {
  private static Broker broker;

  static synchronized Broker get() throws IOException {
    if (broker == null) broker = new Broker("shared", Broker.QUICK).start();
    return broker;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    context.getRoot().getStore(Namespace.GLOBAL)
        .getOrComputeIfAbsent(SharedBroker.class, key -> (CloseableResource) SharedBroker::stop);
  }

  private static synchronized void stop() throws Exception {
    if (broker == null) return;
    try (Broker stopping = broker) {
      stopping.stop(Broker.Signal.TERM);
    }
  }
}
