package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.junit.jupiter.api.Test;

class RequestReplyTest extends Scenario {
  @Test
  void replyReturnsToTheRequester() throws Exception {
    createTopic(1);
    var replier = start(new DefaultMQProducer(producerGroup));
    var replies = new CopyOnWriteArrayList<SendStatus>();
    var service = start(newConsumer(new Inbox(request -> {
      try {
        byte[] answer = body(request).toUpperCase().getBytes(UTF_8);
        return replies.add(replier.send(MessageUtil.createReplyMessage(request, answer)).getSendStatus());
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    })));
    awaitQueueCount(service, 1);

    // With a queue named, because without one the 4.9.4 client returns the request itself, whatever the broker does.
    assertThat(body(producer().request(message("ping"), queue(0), TIMEOUT_MILLIS))).isEqualTo("PING");
    assertThat(body(producer().request(message("pong"), queue(0), TIMEOUT_MILLIS))).isEqualTo("PONG");
    eventually(() -> assertThat(replies).containsExactly(SendStatus.SEND_OK, SendStatus.SEND_OK));
  }
}
