package escrow.clients.support;

import static escrow.clients.support.Waits.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;

/** A bare connection to the broker, for requests that a client would refuse to send or answers that it would hide. */
public final class Wire implements AutoCloseable {
  private final Socket socket;

  public Wire(Broker broker) throws IOException {
    socket = new Socket("127.0.0.1", broker.ports().broker());
    socket.setSoTimeout((int) PATIENCE.toMillis());
  }

  public RemotingCommand call(int code, Map<String, ?> fields, byte[] body) throws Exception {
    var request = RemotingCommand.createRequestCommand(code, null);
    fields.forEach((name, value) -> request.addExtField(name, value.toString()));
    request.setBody(body);
    write(request.encode().array());

    var in = new DataInputStream(socket.getInputStream());
    var response = RemotingCommand.decode(in.readNBytes(in.readInt()));
    assertThat(response.getOpaque()).isEqualTo(request.getOpaque());
    return response;
  }

  /** A send to queue 0, in which {@code overrides} replace the usual fields. */
  public RemotingCommand send(String topic, Map<String, ?> overrides, byte[] body) throws Exception {
    var fields = new HashMap<String, Object>(Map.of(
        "producerGroup", "wire", "topic", topic, "defaultTopic", "TBW102", "defaultTopicQueueNums", 4,
        "queueId", 0, "sysFlag", 0, "bornTimestamp", System.currentTimeMillis(), "flag", 0));
    fields.putAll(overrides);
    return call(Codes.SEND, fields, body);
  }

  /** Asks for queue 0 of the topic, and tells whether this client now holds it. */
  public boolean lock(String group, String clientId, String topic) throws Exception {
    var response = call(Codes.LOCK_QUEUES, Map.of(), lockBody(group, clientId, topic));
    assertThat(response.getCode()).isEqualTo(Codes.SUCCESS);
    return new String(response.getBody(), UTF_8).contains(topic);
  }

  public void unlock(String group, String clientId, String topic) throws Exception {
    var response = call(Codes.UNLOCK_QUEUES, Map.of(), lockBody(group, clientId, topic));
    assertThat(response.getCode()).isEqualTo(Codes.SUCCESS);
  }

  public void write(byte[] bytes) throws IOException {
    socket.getOutputStream().write(bytes);
  }

  /** Blocks until the broker sends a byte or closes the connection. */
  public boolean isClosedByBroker() throws IOException {
    try {
      return socket.getInputStream().read() < 0;
    } catch (SocketException reset) {
      return true;
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private static byte[] lockBody(String group, String clientId, String topic) {
    return """
        {"consumerGroup":"%s","clientId":"%s","mqSet":[{"topic":"%s","brokerName":"%s","queueId":0}]}"""
        .formatted(group, clientId, topic, Broker.NAME).getBytes(UTF_8);
  }
}
