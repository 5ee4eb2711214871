package escrow.clients.support;

import static escrow.clients.support.Waits.PATIENCE;
import static escrow.clients.support.Waits.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** The built binary, on ports and a data folder of its own. Its output outlives the test, under target/. */
public final class Broker implements AutoCloseable {
  public static final String NAME = "broker-a";
  public static final String CLUSTER = "DefaultCluster";

  /** Under {@link #QUICK}, delay level n lasts n times this long. */
  public static final int LEVEL_MILLIS = 100;

  /** The defaults, with timers short enough to test and segments small enough for many brokers at once. */
  public static final List<String> QUICK = List.of(
      "transactionTimeOut=1000",
      "transactionCheckInterval=1000",
      "mappedFileSizeCommitLog=" + (16 << 20),
      IntStream.rangeClosed(1, 18).mapToObj(n -> n * LEVEL_MILLIS + "ms")
          .collect(joining(" ", "messageDelayLevel=", "")));

  public enum Signal { TERM, KILL }

  static {
    Runtime.getRuntime().addShutdownHook(
        new Thread(() -> ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly)));
  }

  private final Ports ports = Ports.claim();
  private final List<String> settings;
  private final List<String> options = new ArrayList<>();
  private final Path folder;
  private Path dataDir;
  private Process process;

  /** Does not start it. Of two settings with one key, the later counts. */
  public Broker(String name, List<String> settings) throws IOException {
    this.settings = settings;
    folder = Files.createTempDirectory(Files.createDirectories(Path.of(System.getProperty("escrow.work"))), name + "-");
    dataDir = folder.resolve("data");
  }

  public Broker withDataDir(Path other) {
    dataDir = other;
    return this;
  }

  public Broker withConfigFile(String text) throws IOException {
    options.addAll(List.of("-c", Files.writeString(folder.resolve("broker.conf"), text).toString()));
    return this;
  }

  public Broker start() throws IOException {
    launch();
    eventually(() -> assertThat(!process.isAlive() || isReady()).as("ready or gone: %s", folder).isTrue());
    assertThat(process.isAlive()).as("running, with the log %s", stderr()).isTrue();
    return this;
  }

  /** Starts a broker that is expected to give up, and returns its exit code. */
  public int runToExit() throws IOException, InterruptedException {
    launch();
    return awaitExit();
  }

  public void stop(Signal signal) throws IOException, InterruptedException {
    assertThat(process.isAlive()).as("still running, with the log %s", stderr()).isTrue();
    if (signal == Signal.KILL) {
      process.destroyForcibly().waitFor();
    } else {
      process.destroy();
      assertThat(awaitExit()).as("exit code after SIGTERM, with the log %s", stderr()).isZero();
    }
  }

  public void restart(Signal signal) throws IOException, InterruptedException {
    stop(signal);
    start();
  }

  public Ports ports() {
    return ports;
  }

  public String nameServer() {
    return "127.0.0.1:" + ports.nameServer();
  }

  public String address() {
    return "127.0.0.1:" + ports.broker();
  }

  public Path dataDir() {
    return dataDir;
  }

  /** Of the latest start. */
  public List<String> stdout() throws IOException {
    return Files.readAllLines(folder.resolve("stdout"));
  }

  /** Of every start. */
  public List<String> stderr() throws IOException {
    return Files.readAllLines(folder.resolve("stderr"));
  }

  @Override
  public void close() throws IOException, InterruptedException {
    if (process != null) process.destroyForcibly().waitFor();
    ports.close();
    Path ownData = folder.resolve("data");
    if (Files.notExists(ownData)) return;
    try (var files = Files.walk(ownData)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) Files.delete(file);
    }
  }

  private void launch() throws IOException {
    String binary = Objects.requireNonNull(System.getenv("ESCROW_BIN"), "ESCROW_BIN must name the broker's binary");
    var command = new ArrayList<>(List.of(binary, "serve", "--data-dir", dataDir.toString(),
        "--set", "namesrvPort=" + ports.nameServer(), "--set", "listenPort=" + ports.broker(),
        "--set", "httpPort=" + ports.http(), "--set", "grpcPort=" + ports.grpc()));
    command.addAll(options);
    settings.forEach(setting -> command.addAll(List.of("--set", setting)));
    process = new ProcessBuilder(command)
        .redirectOutput(folder.resolve("stdout").toFile())
        .redirectError(Redirect.appendTo(folder.resolve("stderr").toFile()))
        .start();
  }

  private boolean isReady() throws IOException {
    return stdout().stream().anyMatch(line -> line.startsWith("Ready"));
  }

  private int awaitExit() throws InterruptedException {
    assertThat(process.waitFor(PATIENCE.toSeconds(), SECONDS)).as("exited: %s", folder).isTrue();
    return process.exitValue();
  }
}
