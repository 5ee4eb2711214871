package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Verdicts;
import java.util.Map;
import java.util.Random;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A message sent over one protocol is consumed over the other. */
class CrossingTest extends GrpcScenario {
  private static final String NOTE = "\"Zürich\" \\ 世界 & a=b";

  /** Not UTF-8, and long enough for a Remoting producer to compress it. */
  private final byte[] body = new byte[100_000];

  @BeforeEach
  void createTopicAndBody() throws Exception {
    createTopic(2);
    new Random(1).nextBytes(body);
  }

  @ParameterizedTest
  @EnumSource
  void fromGrpcToRemoting(Language language) throws Exception {
    Client producer = producer(language);
    var fields = Map.of("tag", "标签", "keys", "k1 订单", "property.note", NOTE);
    String plain = producer.send(body, fields).id();
    var half = producer.sendHalf(body, fields);
    producer.commit(half);

    Inbox inbox = consume();
    eventually(() -> assertThat(inbox.deliveries()).hasSize(2));
    var messages = inbox.deliveries().stream().map(Inbox.Delivery::message).toList();
    assertThat(messages).extracting(message -> message.getMsgId()).containsExactlyInAnyOrder(plain, half.id());
    assertThat(messages).allSatisfy(message -> {
      assertThat(message.getBody()).isEqualTo(body);
      assertThat(message.getTags()).isEqualTo("标签");
      assertThat(message.getKeys().split(" ")).containsExactlyInAnyOrder("k1", "订单");
      assertThat(message.getUserProperty("note")).isEqualTo(NOTE);
    });
    assertThat(admin().queryMessage(topic, "订单", 8, 0, Long.MAX_VALUE).getMessageList()).hasSize(2);
  }

  /** A push consumer, because it would not hand over a message whose digest is wrong. */
  @ParameterizedTest
  @EnumSource
  void fromRemotingToGrpc(Language language) throws Exception {
    String plain = send(remotingMessage()).getMsgId();
    String half = transactionProducer(new Verdicts(any -> COMMIT_MESSAGE))
        .sendMessageInTransaction(remotingMessage(), null).getMsgId();

    Client consumer = pushConsumer(language, message -> ACK);
    consumer.await(2);
    assertThat(consumer.received()).extracting(Received::id).containsExactlyInAnyOrder(plain, half);
    assertThat(consumer.received()).allSatisfy(message -> {
      assertThat(message.bytes()).isEqualTo(body);
      assertThat(message.tag()).isEqualTo("标签");
      assertThat(message.keys()).containsExactlyInAnyOrder("k1", "订单");
      assertThat(message.properties()).containsEntry("note", NOTE).doesNotContainKeys("TAGS", "KEYS", "UNIQ_KEY");
    });
  }

  private Message remotingMessage() {
    return with(keyed(tagged(new Message(topic, body), "标签"), "k1", "订单"), "note", NOTE);
  }
}
