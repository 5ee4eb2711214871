package escrow.clients.support;

import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store.CloseableResource;

/** One broker for all the tests that neither restart it nor need other settings. It must end the run cleanly. */
final class SharedBroker implements BeforeAllCallback {
  private static volatile Broker broker;

  static Broker get() {
    return broker;
  }

  @Override
  public void beforeAll(ExtensionContext context) throws Exception {
    startOnce(context.getRoot());
  }

  private static synchronized void startOnce(ExtensionContext run) throws Exception {
    if (broker != null) return;
    broker = new Broker("shared", Broker.QUICK).start();
    run.getStore(Namespace.GLOBAL).put(SharedBroker.class, (CloseableResource) SharedBroker::stop);
    warmUp();
  }

  /** Loads the client's classes, which dozens of tests would otherwise do at once while their timeouts run. */
  private static void warmUp() throws Exception {
    var producer = new DefaultMQProducer("warm-up");
    producer.setNamesrvAddr(broker.nameServer());
    producer.start();
    try {
      Waits.eventually(() -> producer.send(new Message("warm-up", new byte[1])));
    } finally {
      producer.shutdown();
    }
  }

  private static void stop() throws Exception {
    try (Broker stopping = broker) {
      stopping.stop(Broker.Signal.TERM);
    }
  }
}
