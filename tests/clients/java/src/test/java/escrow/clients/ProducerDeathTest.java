package escrow.clients;

import static escrow.clients.support.Waits.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Dialect;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ProducerDeathTest extends Scenario {
  private Path database;
  private final Verdicts fromDatabase =
      new Verdicts(body -> Files.readString(database).equals(body) ? COMMIT_MESSAGE : ROLLBACK_MESSAGE);

  @BeforeEach
  void createEmptyDatabase() throws Exception {
    createTopic(1);
    database = Files.createTempFile("orders", ".db");
    closeAfterTest(() -> Files.delete(database));
  }

  @Test
  void anotherInstanceIsAsked() throws Exception {
    startIdleInstance();
    commitLocallyAndDie();
    assertOrderArrivesOnce();
  }

  @Test
  void restartedIdleInstanceIsAsked() throws Exception {
    commitLocallyAndDie();
    startIdleInstance();
    assertOrderArrivesOnce();
  }

  @Test
  void outageOfMoreThanFifteenCheckIntervalsLosesNothing() throws Exception {
    commitLocallyAndDie();
    throughout(Duration.ofSeconds(20), () -> assertThat(queuedBodies()).isEmpty());
    startIdleInstance();
    assertOrderArrivesOnce();
  }

  private void startIdleInstance() throws Exception {
    var instance = newTransactionProducer(fromDatabase);
    Dialect.connectWhileIdle(instance, topic);
    start(instance);
  }

  private void commitLocallyAndDie() throws Exception {
    Process process = new ProcessBuilder(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Duser.home=" + System.getProperty("user.home"),
        "-cp", System.getProperty("java.class.path"), DyingProducer.class.getName(),
        broker().nameServer(), producerGroup, topic, database.toString()).redirectErrorStream(true).start();
    closeAfterTest(process::destroyForcibly);
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as("exit code, after %s", output).isEqualTo(DyingProducer.EXIT_CODE);
  }

  private void assertOrderArrivesOnce() throws Exception {
    awaitQueuedForGood(List.of(DyingProducer.ORDER));
    consume().awaitExactly(DyingProducer.ORDER);
    assertThat(fromDatabase.checks()).isNotEmpty();
  }
}
