package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Messages.tagged;
import static escrow.clients.support.Messages.with;
import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Scenario;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash;
import org.apache.rocketmq.common.UtilAll;
import org.apache.rocketmq.common.compression.CompressionType;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageClientExt;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SendTest extends Scenario {
  @Test
  void synchronousSendArrivesAsItWasSent() throws Exception {
    Message sent = with(keyed(tagged(message("héllo 世界"), "标签"), "k1", "k2"), "note", "\"quoted\" \\ \n");
    sent.setFlag(-7);
    SendResult result = send(sent);

    MessageExt received = consume().await("héllo 世界").message();
    assertThat(received.getMsgId()).isEqualTo(result.getMsgId());
    assertThat(((MessageClientExt) received).getOffsetMsgId()).isEqualTo(result.getOffsetMsgId());
    assertThat(received.getQueueId()).isEqualTo(result.getMessageQueue().getQueueId());
    assertThat(received.getQueueOffset()).isEqualTo(result.getQueueOffset());
    assertThat(received.getFlag()).isEqualTo(-7);
    assertThat(received.getBodyCRC()).isEqualTo(UtilAll.crc32(received.getBody()));
    assertThat(received.getStoreTimestamp()).isBetween(received.getBornTimestamp(), System.currentTimeMillis());
    assertThat(received.getProperties())
        .containsAllEntriesOf(Map.of("TAGS", "标签", "KEYS", "k1 k2", "note", "\"quoted\" \\ \n"));
  }

  @Test
  void asynchronousSendsAreAcknowledgedAndArrive() throws Exception {
    createTopic(4);
    List<String> bodies = numbered("async-", 200);
    var outcomes = new CopyOnWriteArrayList<Object>();
    for (String body : bodies) {
      producer().send(message(body), new SendCallback() {
        @Override
        public void onSuccess(SendResult result) {
          outcomes.add(result.getSendStatus());
        }

        @Override
        public void onException(Throwable failure) {
          outcomes.add(failure);
        }
      });
    }
    eventually(() -> assertThat(outcomes).hasSameSizeAs(bodies));
    assertThat(outcomes).containsOnly(SendStatus.SEND_OK);
    consume().awaitExactly(bodies);
  }

  @Test
  void oneWaySendsArrive() throws Exception {
    createTopic(4);
    List<String> bodies = numbered("one-way-", 50);
    for (String body : bodies) producer().sendOneway(message(body));
    consume().awaitExactly(bodies);
  }

  @ParameterizedTest
  @EnumSource
  void compressedBodyArrivesIntact(CompressionType codec) throws Exception {
    String body = "compress me ".repeat(10_000);
    start(newProducerWith(codec)).send(message(body));

    MessageExt received = consume().await(body).message();
    assertThat(received.getSysFlag() & 0x700).isEqualTo(codec.getCompressionFlag());
    assertThat(received.getStoreSize()).isLessThan(body.length() / 10);
  }

  @Test
  void bodyOfTheGreatestSizeArrives() throws Exception {
    byte[] body = new byte[4 << 20];
    new Random(1).nextBytes(body);
    producer().setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
    send(new Message(topic, body));
    assertThat(queued(topic)).singleElement().matches(stored -> Arrays.equals(stored.getBody(), body));
  }

  @Test
  void batchFillsConsecutiveOffsetsOfOneQueue() throws Exception {
    List<Message> batch = numbered("entry-", 20).stream().map(body -> tagged(message(body), "tag-" + body)).toList();
    SendResult result = producer().send(batch);

    List<MessageExt> stored = queued(topic);
    assertThat(bodies(stored)).isEqualTo(bodies(batch));
    assertThat(stored).extracting(MessageExt::getQueueId).containsOnly(result.getMessageQueue().getQueueId());
    assertThat(stored).extracting(MessageExt::getQueueOffset).isEqualTo(LongStream.range(0, 20).boxed().toList());
    assertThat(stored).extracting(MessageExt::getMsgId).containsExactly(result.getMsgId().split(","));
    assertThat(stored).extracting(entry -> ((MessageClientExt) entry).getOffsetMsgId())
        .containsExactly(result.getOffsetMsgId().split(","));
    assertThat(stored).allSatisfy(entry -> assertThat(entry.getTags()).isEqualTo("tag-" + body(entry)));
  }

  @Test
  void selectorChoosesTheQueue() throws Exception {
    createTopic(4);
    for (int n = 0; n < 8; n++) producer().send(message("m" + n), new SelectMessageQueueByHash(), n);
    assertThat(queuedBodies()).containsExactly("m0", "m4", "m1", "m5", "m2", "m6", "m3", "m7");
  }

  /** Both versions read the codec from a system property when a producer is constructed. */
  private DefaultMQProducer newProducerWith(CompressionType codec) {
    synchronized (SendTest.class) {
      System.setProperty("rocketmq.message.compressType", codec.name());
      try {
        return new DefaultMQProducer(producerGroup);
      } finally {
        System.clearProperty("rocketmq.message.compressType");
      }
    }
  }
}
