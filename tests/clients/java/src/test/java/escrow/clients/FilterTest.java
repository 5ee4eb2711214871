package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import escrow.clients.support.Codes;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterTest extends Scenario {
  @BeforeEach
  void createOneQueue() throws Exception {
    createTopic(1);
  }

  @Test
  void tagsSelectMessages() throws Exception {
    send(message("untagged"));
    for (String tag : List.of("a", "b", "标签")) send(tagged(message(tag), tag));
    subscribe(MessageSelector.byTag("a || 标签")).awaitExactly("a", "标签");
  }

  /** On a bare connection, since a client filters again and would hide the mistake. */
  @Test
  void tagsWithEqualHashesAreToldApart() throws Exception {
    for (String tag : List.of("Aa", "BB")) send(tagged(message(tag), tag));
    var response = wire().call(Codes.PULL, Map.of(
        "consumerGroup", group, "topic", topic, "queueId", 0, "queueOffset", 0, "maxMsgNums", 32, "sysFlag", 4,
        "commitOffset", 0, "suspendTimeoutMillis", 0, "subscription", "BB", "subVersion", 0), null);
    assertThat(bodies(MessageDecoder.decodes(ByteBuffer.wrap(response.getBody())))).containsExactly("BB");
  }

  @ParameterizedTest
  @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
      amount > 9 AND region = 'eu'                     | large
      amount BETWEEN 5 AND 50                          | small medium
      region IN ('us', 'cn') OR region IS NULL         | medium huge
      TAGS = 'small' OR NOT (amount <= 100)            | small huge
      region IS NOT NULL AND region <> 'eu'            | medium
      region STARTSWITH 'e' AND TAGS CONTAINS 'arg'    | large
      """)
  void sqlSelectsByProperties(String filter, String selected) throws Exception {
    send(with(order("small", 5), "region", "eu"));
    send(with(order("medium", 50), "region", "us"));
    send(with(order("large", 100), "region", "eu"));
    send(order("huge", 1_000));

    Inbox inbox = subscribe(MessageSelector.bySql(filter));
    inbox.awaitExactly(selected.split(" "));
    throughout(Duration.ofSeconds(1), () -> assertThat(inbox.bodies()).hasSameSizeAs(selected.split(" ")));
  }

  @Test
  void sqlThatDoesNotParseStopsTheConsumerWithThePosition() {
    assertRefusedWithPosition("amount > 9 AND AND region = 'eu'");
  }

  @Test
  void sqlNestedTooDeeplyStopsTheConsumerWithThePosition() {
    assertRefusedWithPosition("(".repeat(2_000) + "amount > 9" + ")".repeat(2_000));
  }

  /** A client whose route comes late starts without having its filter checked, so another one tries. */
  private void assertRefusedWithPosition(String filter) {
    eventually(() -> assertThatExceptionOfType(MQClientException.class)
        .isThrownBy(() -> subscribe(MessageSelector.bySql(filter)))
        .satisfies(refusal -> {
          assertThat(refusal.getResponseCode()).isEqualTo(Codes.SUBSCRIPTION_PARSE_FAILED);
          assertThat(refusal.getErrorMessage()).containsPattern("(position|column|offset) \\d+");
        }));
  }

  private Message order(String size, int amount) {
    return with(tagged(message(size), size), "amount", amount);
  }

  private Inbox subscribe(MessageSelector selector) throws Exception {
    var inbox = new Inbox();
    var consumer = newConsumer(inbox);
    consumer.subscribe(topic, selector);
    start(consumer);
    return inbox;
  }
}
