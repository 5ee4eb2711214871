package escrow.clients.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Six adjacent ports for one broker. The first stays bound, which keeps other test processes off the rest while the
 * broker restarts. All lie below the range that the kernel hands to outgoing connections.
 */
public final class Ports implements AutoCloseable {
  private final ServerSocket claim;

  private Ports(ServerSocket claim) {
    this.claim = claim;
  }

  public static Ports claim() throws IOException {
    for (int attempt = 1; ; attempt++) {
      int first = 20_000 + 6 * ThreadLocalRandom.current().nextInt(1_333);
      try {
        return claimFrom(first);
      } catch (IOException taken) {
        if (attempt == 100) throw taken;
      }
    }
  }

  private static Ports claimFrom(int first) throws IOException {
    ServerSocket claim = listen(first);
    try {
      for (int port = first + 1; port < first + 6; port++) probe(port);
      return new Ports(claim);
    } catch (IOException taken) {
      claim.close();
      throw taken;
    }
  }

  /** Does not listen: a process that another test is starting could hold the socket for a moment after its close. */
  private static void probe(int port) throws IOException {
    try (var socket = new Socket()) {
      socket.setReuseAddress(true);
      socket.bind(new InetSocketAddress("127.0.0.1", port));
    }
  }

  public static ServerSocket listen(int port) throws IOException {
    return new ServerSocket(port, 1, InetAddress.getByName("127.0.0.1"));
  }

  public int vip() {
    return broker() - 2;
  }

  public int nameServer() {
    return claim.getLocalPort() + 2;
  }

  public int broker() {
    return claim.getLocalPort() + 3;
  }

  public int http() {
    return claim.getLocalPort() + 4;
  }

  public int grpc() {
    return claim.getLocalPort() + 5;
  }

  @Override
  public void close() throws IOException {
    claim.close();
  }
}
