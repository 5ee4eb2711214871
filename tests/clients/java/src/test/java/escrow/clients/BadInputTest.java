package escrow.clients;

import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Named.named;

import escrow.clients.support.Codes;
import escrow.clients.support.Scenario;
import escrow.clients.support.Wire;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class BadInputTest extends Scenario {
  private static final byte[] BODY = "body".getBytes(UTF_8);

  @BeforeEach
  void createOneQueue() throws Exception {
    createTopic(1);
  }

  static Stream<?> malformedFrames() {
    return Stream.of(
        named("negative length", frame(-1, 0, "")),
        named("length of 2 GiB", frame(Integer.MAX_VALUE, 2, "{}")),
        named("header longer than the frame", frame(6, 500, "{}")),
        named("unknown header encoding", frame(6, 7 << 24 | 2, "{}")),
        named("header that is not JSON", frame(12, 8, "not json")),
        named("binary header cut short", frame(7, 1 << 24 | 3, "abc")),
        named("HTTP", "GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8)));
  }

  @ParameterizedTest
  @MethodSource("malformedFrames")
  void malformedFrameClosesOnlyItsConnection(byte[] frame) throws Exception {
    Wire bystander = wire();
    assertThat(bystander.send(topic, Map.of(), BODY).getCode()).isEqualTo(Codes.SUCCESS);

    Wire offender = wire();
    offender.write(frame);
    assertThat(offender.isClosedByBroker()).isTrue();

    assertThat(bystander.send(topic, Map.of(), BODY).getCode()).isEqualTo(Codes.SUCCESS);
    assertThat(queuedBodies()).containsExactly("body", "body");
  }

  @Test
  void unknownRequestIsAnsweredAndLoggedOnce() throws Exception {
    Wire wire = wire();
    for (int attempt = 0; attempt < 3; attempt++) {
      RemotingCommand response = wire.call(31999, Map.of(), null);
      assertThat(response.getCode()).isEqualTo(Codes.NOT_SUPPORTED);
      assertThat(response.getRemark()).contains("31999");
    }
    eventually(() -> assertThat(broker().stderr()).filteredOn(line -> line.matches(".*\\b31999\\b.*")).hasSize(1));
  }

  @Test
  void oversizedBodyIsRefusedWithTheLimit() throws Exception {
    producer().setMaxMessageSize(Integer.MAX_VALUE);
    producer().setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
    assertThatExceptionOfType(MQBrokerException.class).isThrownBy(() -> send(new Message(topic, new byte[5 << 20])))
        .matches(refusal -> refusal.getResponseCode() == Codes.MESSAGE_ILLEGAL)
        .withMessageContaining(Integer.toString(4 << 20));
    assertThat(queuedBodies()).isEmpty();
  }

  static Stream<String> illegalTopics() {
    return Stream.of("has space", "../escape", "x".repeat(128), "SCHEDULE_TOPIC_XXXX", "TRANS_CHECK_MAX_TIME_TOPIC");
  }

  @ParameterizedTest
  @MethodSource("illegalTopics")
  void illegalTopicIsRefused(String name) throws Exception {
    RemotingCommand response = wire().send(name, Map.of(), BODY);
    // Clients take 10 to 12 for "stored".
    assertThat(response.getCode()).isNotIn(Codes.SUCCESS, 10, 11, 12);
    assertThat(response.getRemark()).containsIgnoringCase("topic");
  }

  @ParameterizedTest
  @CsvSource({"TIMER_DELIVER_MS, tomorrow", "TIMER_DELAY_SEC, 999999999999", "ESCROW_DELAY_MS, soon"})
  void unreadableOrDistantTimerIsRefused(String property, String value) throws Exception {
    String half = property.startsWith("ESCROW") ? "TRAN_MSG\1true\2PGROUP\1wire\2" : "";
    assertIllegal(wire().send(topic, Map.of("properties", half + property + "\1" + value), BODY), property);
  }

  @Test
  void bodyThatDoesNotDecompressIsRefused() throws Exception {
    assertIllegal(wire().send(topic, Map.of("sysFlag", 1), BODY), "compress");
  }

  @Test
  void malformedBatchIsRefusedWhole() throws Exception {
    byte[] batch = MessageDecoder.encodeMessages(List.of(message("whole"), message("cut short")));
    var fields = Map.of("a", "wire", "b", topic, "c", "TBW102", "d", 4, "e", 0, "f", 0, "g", 1, "h", 0, "m", true);
    assertIllegal(wire().call(Codes.SEND_BATCH, fields, Arrays.copyOf(batch, batch.length - 5)), "batch");
  }

  private void assertIllegal(RemotingCommand response, String cause) throws Exception {
    assertThat(response.getCode()).as(response.getRemark()).isEqualTo(Codes.MESSAGE_ILLEGAL);
    assertThat(response.getRemark()).containsIgnoringCase(cause);
    assertThat(queuedBodies()).isEmpty();
  }

  private static byte[] frame(int length, int encodingAndHeaderLength, String header) {
    return ByteBuffer.allocate(8 + header.length())
        .putInt(length).putInt(encodingAndHeaderLength).put(header.getBytes(UTF_8)).array();
  }
}
