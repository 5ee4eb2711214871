package escrow.clients.support;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** Assertions about what happens later, or must not happen. */
public final class Waits {
  /** Covers a client's slowest timers (30 s for a route or a lost pull) twice, on a busy machine. */
  public static final Duration PATIENCE = Duration.ofSeconds(90);

  /** Longer than a first check and its repeat on a broker with {@link Broker#QUICK} settings. */
  public static final Duration TWO_CHECKS = Duration.ofSeconds(3);

  private static final Duration POLL = Duration.ofMillis(100);

  private Waits() {}

  public static void eventually(ThrowingRunnable assertion) {
    polling().ignoreExceptions().untilAsserted(assertion);
  }

  public static void throughout(Duration period, Action assertion) throws Exception {
    long end = System.nanoTime() + period.toNanos();
    while (System.nanoTime() < end) {
      assertion.run();
      Thread.sleep(POLL.toMillis() * 3);
    }
    assertion.run();
  }

  /** Returns a time that is later than all that has happened and earlier than all that follows. */
  public static long momentBetween() throws InterruptedException {
    Thread.sleep(5);
    long moment = System.currentTimeMillis();
    Thread.sleep(5);
    return moment;
  }

  // Tests run side by side, so an exception on another thread is no concern of this wait.
  private static ConditionFactory polling() {
    return Awaitility.await().pollInSameThread().dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO).pollInterval(POLL).atMost(PATIENCE);
  }

  @FunctionalInterface
  public interface Action {
    void run() throws Exception;
  }
}
