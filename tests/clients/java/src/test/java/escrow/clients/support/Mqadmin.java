package escrow.clients.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.rocketmq.tools.command.MQAdminStartup;

/** Runs mqadmin's own main in this JVM, since a new JVM costs seconds for each command. */
public final class Mqadmin {
  private Mqadmin() {}

  /** A pattern for these cells, side by side in a table that the tool prints. */
  public static String row(Object... cells) {
    return Stream.of(cells).map(cell -> Pattern.quote(cell.toString())).collect(joining(" +", "(?<!\\S)", "(?!\\S)"));
  }

  /** One at a time: the tool prints to the standard streams and keeps its name server in a system property. */
  static synchronized String run(Broker broker, String commandLine) {
    var printed = new ByteArrayOutputStream();
    PrintStream out = System.out;
    PrintStream err = System.err;
    try {
      System.setOut(divert(out, printed));
      System.setErr(divert(err, printed));
      MQAdminStartup.main((commandLine + " -n " + broker.nameServer()).split(" "));
    } finally {
      System.setOut(out);
      System.setErr(err);
    }
    // The tool reports a failure only by printing a stack trace.
    String output = printed.toString(UTF_8);
    assertThat(output).as("mqadmin %s", commandLine).doesNotContain("SubCommandException");
    return output;
  }

  /** Takes what this thread prints. What the tests beside it print is not the tool's. */
  private static PrintStream divert(PrintStream usual, OutputStream capture) {
    Thread tool = Thread.currentThread();
    var fork = new OutputStream() {
      @Override
      public void write(int octet) throws IOException {
        (Thread.currentThread() == tool ? capture : usual).write(octet);
      }
    };
    return new PrintStream(fork, true, UTF_8);
  }
}
