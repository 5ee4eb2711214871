package escrow.clients;

import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Ports;
import escrow.clients.support.Scenario;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartupTest extends Scenario {
  @Test
  void startNamesTheAddressesTheFolderAndTheDurability() throws Exception {
    Broker broker = useOwnBroker();
    assertThat(broker.stdout()).hasSizeLessThan(12).last().asString().startsWith("Ready");
    assertThat(String.join("\n", broker.stdout()))
        .contains(broker.nameServer(), broker.address(), broker.dataDir().toString()).containsIgnoringCase("sync");
  }

  @Test
  void settingsComeFromTheFileAndThenTheCommandLine() throws Exception {
    use(newBroker(List.of("brokerName=from-command-line")).withConfigFile("""
        # As in RocketMQ's conf/broker.conf
        brokerClusterName = from-file
        brokerName = overridden
        """));
    assertThat(admin().examineBrokerClusterInfo().getClusterAddrTable())
        .isEqualTo(Map.of("from-file", Set.of("from-command-line")));
  }

  @Test
  void takenPortStopsTheStart() throws Exception {
    Broker broker = newBroker(Broker.QUICK);
    closeAfterTest(Ports.listen(broker.ports().broker()));
    assertGivesUp(broker, Integer.toString(broker.ports().broker()));
  }

  @Test
  void lockedFolderStopsTheStartAndHarmsNothing() throws Exception {
    Broker running = useOwnBroker();
    send(message("before"));
    assertGivesUp(newBroker(Broker.QUICK).withDataDir(running.dataDir()), running.dataDir().toString());

    send(message("after"));
    running.restart(Signal.KILL);
    assertThat(queuedBodies()).containsExactlyInAnyOrder("before", "after");
  }

  /** The folder would lie below a plain file, since permissions do not stop root. */
  @Test
  void unwritableFolderStopsTheStart() throws Exception {
    Path file = Files.createTempFile("not-a-folder", "");
    closeAfterTest(() -> Files.delete(file));
    assertGivesUp(newBroker(Broker.QUICK).withDataDir(file.resolve("data")), file.toString());
  }

  @ParameterizedTest
  @CsvSource({
      "transactionTimeOut, soon",
      "transactionCheckMax, -1",
      "listenPort, 70000",
      "flushDiskType, SOMETIMES",
      "messageDelayLevel, 1s 5x",
      "autoCreateTopicEnable, maybe",
      "transactoinTimeOut, 6000"})
  void badSettingStopsTheStart(String key, String value) throws Exception {
    assertGivesUp(newBroker(List.of(key + "=" + value)), key);
  }

  private static void assertGivesUp(Broker broker, String cause) throws Exception {
    assertThat(broker.runToExit()).as("exit code, and no signal").isBetween(1, 127);
    assertThat(broker.stderr()).singleElement().asString().containsIgnoringCase(cause);
    assertThat(broker.stdout()).noneMatch(line -> line.startsWith("Ready"));
  }
}
