package escrow.clients.grpc;

import java.nio.file.Path;
import java.util.List;

/** The official gRPC clients, and how to start the driver of each from what {@code tests/clients/run} has built. */
enum Language {
  JAVA, GO, PYTHON, NODE;

  static final Path ROOT = Path.of(System.getProperty("escrow.root")).normalize();
  static final Path NODE_MODULES = ROOT.resolve("examples/grpc/node/node_modules");
  private static final Path BUILT = ROOT.resolve("tests/clients/target/grpc");
  private static final Path SOURCES = ROOT.resolve("tests/clients/drivers");

  ProcessBuilder driver() {
    String home = System.getProperty("user.home"); // The clients put their logs there.
    var builder = new ProcessBuilder(switch (this) {
      case JAVA -> List.of("java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Duser.home=" + home,
          "-cp", BUILT.resolve("java") + ":" + BUILT.resolve("client.jar"), "Driver");
      case GO -> List.of(BUILT.resolve("go-driver").toString());
      case PYTHON -> List.of(BUILT.resolve("venv/bin/python").toString(), SOURCES.resolve("driver.py").toString());
      case NODE -> List.of("node", SOURCES.resolve("driver.js").toString());
    });
    builder.environment().put("HOME", home);
    builder.environment().put("NODE_PATH", NODE_MODULES.toString());
    return builder;
  }
}
