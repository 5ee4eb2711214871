package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.TWO_CHECKS;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.throughout;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import escrow.clients.support.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** These take every core, and would starve the tests that watch a clock. */
@Isolated
class LoadTest extends Scenario {
  private static final int SENDERS = 32;

  @Test
  void killedBrokerLosesNothingAndRepeatsNothing() throws Exception {
    Broker broker = useOwnBroker();
    Set<String> database = ConcurrentHashMap.newKeySet();
    var verdicts = new Verdicts(
        body -> {
          int number = Integer.parseInt(body);
          boolean commits = number % 2 == 0;
          if (commits) database.add(body);
          if (number % 3 == 0) return UNKNOW;
          return commits ? COMMIT_MESSAGE : ROLLBACK_MESSAGE;
        },
        body -> database.contains(body) ? COMMIT_MESSAGE : ROLLBACK_MESSAGE);
    var producer = transactionProducer(verdicts);
    producer.setSendMsgTimeout(2_000); // The 4.9 client sits it out after each kill.

    var running = new AtomicBoolean(true);
    closeAfterTest(() -> running.set(false));
    var next = new AtomicInteger();
    var acknowledged = new AtomicInteger();
    var senders = startSenders(() -> {
      while (running.get()) {
        try {
          producer.sendMessageInTransaction(message(Integer.toString(next.getAndIncrement())), null);
          acknowledged.incrementAndGet();
        } catch (MQClientException brokerDown) {
          Thread.sleep(50);
        }
      }
    });
    for (int kill = 0; kill < 4; kill++) {
      awaitMore(acknowledged);
      broker.restart(Signal.KILL);
    }
    awaitMore(acknowledged);
    running.set(false);
    senders.run();

    eventually(() -> assertThat(queuedCount()).isGreaterThanOrEqualTo(database.size()));
    throughout(TWO_CHECKS, () -> assertThat(queuedCount()).as("queued, against committed").isEqualTo(database.size()));
    assertQueuesHoldExactly(database);
  }

  @Test
  void hundredThousandInDoubtDrainThroughOneProducer() throws Exception {
    // With this interval a dropped check is not made up for within the test.
    Broker broker = useOwnBroker("transactionCheckInterval=600000");
    String marker = "in-doubt-body-";
    List<String> bodies = numbered(marker, 100_000);
    var allInDoubt = new CountDownLatch(1);
    closeAfterTest(allInDoubt::countDown);
    var verdicts = Verdicts.onlyWhenChecked(body -> {
      allInDoubt.await();
      return COMMIT_MESSAGE;
    });
    var producer = transactionProducer(verdicts);

    var next = new AtomicInteger();
    startSenders(() -> {
      for (int n = next.getAndIncrement(); n < bodies.size(); n = next.getAndIncrement()) {
        producer.sendMessageInTransaction(message(bodies.get(n)), null);
      }
    }).run();
    assertThat(queuedCount()).isZero();
    allInDoubt.countDown();

    eventually(() -> assertThat(queuedCount()).isGreaterThanOrEqualTo(bodies.size()));
    assertQueuesHoldExactly(Set.copyOf(bodies));
    long firstChecks = verdicts.checks().stream()
        .filter(check -> check.message().getProperty("TRANSACTION_CHECK_TIMES").equals("1")).count();
    assertThat(firstChecks).as("first checks that reached the listener").isEqualTo(bodies.size());
    broker.stop(Signal.TERM);
    assertThat(occurrencesInLog(broker, marker)).as("bodies written").isEqualTo(bodies.size());
  }

  /** Returns the wait for their end. */
  private static Waits.Action startSenders(Waits.Action sender) {
    var pool = Executors.newFixedThreadPool(SENDERS);
    Callable<Void> task = () -> {
      sender.run();
      return null;
    };
    var running = Stream.generate(() -> pool.submit(task)).limit(SENDERS).toList();
    pool.shutdown();
    return () -> {
      for (var one : running) one.get();
    };
  }

  private static void awaitMore(AtomicInteger acknowledged) {
    int goal = acknowledged.get() + 5_000;
    eventually(() -> assertThat(acknowledged).hasValueGreaterThan(goal));
  }

  @SuppressWarnings("deprecation")
  private long queuedCount() throws Exception {
    long count = 0;
    for (MessageQueue queue : reader().fetchSubscribeMessageQueues(topic)) count += reader().maxOffset(queue);
    return count;
  }

  // AssertJ's own comparison of collections is quadratic.
  private void assertQueuesHoldExactly(Set<String> committed) throws Exception {
    List<String> queued = queuedBodies();
    Set<String> distinct = Set.copyOf(queued);
    assertThat(committed.stream().filter(body -> !distinct.contains(body))).as("lost").isEmpty();
    assertThat(distinct.stream().filter(body -> !committed.contains(body))).as("queued but not committed").isEmpty();
    assertThat(queued.size() - distinct.size()).as("duplicates").isZero();
  }

  private static long occurrencesInLog(Broker broker, String marker) throws IOException {
    long count = 0;
    try (var segments = Files.newDirectoryStream(broker.dataDir().resolve("log"), "*.log")) {
      for (Path segment : segments) {
        count += Pattern.compile(marker).matcher(Files.readString(segment, ISO_8859_1)).results().count();
      }
    }
    return count;
  }
}
