package escrow.clients.grpc;

import static escrow.clients.grpc.Language.PYTHON;

import escrow.clients.grpc.Client.Answer;
import escrow.clients.grpc.Client.Verdict;
import escrow.clients.support.Scenario;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.rocketmq.remoting.protocol.subscription.SubscriptionGroupConfig;
import org.junit.jupiter.api.extension.ExtendWith;

/** A test that runs once for each language. Remoting clients set the stage and look at the queues. */
@ExtendWith(Drivers.class)
abstract class GrpcScenario extends Scenario {
  /** An invisibility that no test outlasts. */
  protected static final Duration LONG = Duration.ofHours(1);

  /** For the clients that are started from now on. */
  protected final Map<String, String> options = new HashMap<>(Map.of("topic", topic, "group", group, "tags", "*"));

  protected final Client producer(Language language) throws Exception {
    return producer(language, half -> Verdict.UNKNOWN);
  }

  protected final Client producer(Language language, Function<Received, Verdict> checker) throws Exception {
    return start(language, "producer", checker);
  }

  /**
   * A producer that sends nothing, started while a transaction is in doubt.
   *
   * <p>On a busy machine, Python can write its settings twice at once, lose both, and not try again for five minutes.
   * The broker then never learns its topics, so such a client is replaced.
   */
  protected final Client idleProducer(Language language, Function<Received, Verdict> checker) throws Exception {
    for (int attempt = 1; ; attempt++) {
      Client producer = producer(language, checker);
      if (language != PYTHON || attempt == 5 || producer.isCalledWithin(Duration.ofSeconds(10))) return producer;
      producer.close();
    }
  }

  protected final Client simpleConsumer(Language language, Function<Received, Answer> handler) throws Exception {
    return start(language, "simple", handler);
  }

  /** When Python loses its settings in that way, a push consumer fails to start. */
  protected final Client pushConsumer(Language language, Function<Received, Answer> listener) throws Exception {
    for (int attempt = 1; ; attempt++) {
      try {
        return start(language, "push", listener);
      } catch (Driver.Refusal refusal) {
        if (language != PYTHON || attempt == 5) throw refusal;
      }
    }
  }

  protected final void createGroup(boolean fifo, int retries) throws Exception {
    var config = new SubscriptionGroupConfig();
    config.setGroupName(group);
    config.setConsumeMessageOrderly(fifo);
    config.setRetryMaxTimes(retries);
    admin().createAndUpdateSubscriptionGroupConfig(broker().address(), config);
  }

  private Client start(Language language, String kind, Function<Received, ? extends Enum<?>> listener)
      throws Exception {
    options.put("endpoint", "127.0.0.1:" + broker().ports().grpc());
    return closeAfterTest(new Client(Drivers.of(language), kind, options, listener));
  }
}
