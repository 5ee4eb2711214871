package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Codes;
import escrow.clients.support.Dialect;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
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

    // A reply is addressed to a client id, which the broker learns from a heartbeat.
    var tap = new Tap();
    var requester = new DefaultMQProducer(producerGroup + "-asking", tap);
    requester.setHeartbeatBrokerInterval(1_000);
    Dialect.connectWhileIdle(requester, topic);
    start(requester);
    eventually(() -> assertThat(tap.exchanges(Codes.HEARTBEAT)).isNotEmpty());

    // With a queue named, because without one the 4.9.4 client returns the request itself, whatever the broker does.
    assertThat(body(requester.request(message("ping"), queue(0), TIMEOUT_MILLIS))).isEqualTo("PING");
    assertThat(body(requester.request(message("pong"), queue(0), TIMEOUT_MILLIS))).isEqualTo("PONG");
    eventually(() -> assertThat(replies).containsExactly(SendStatus.SEND_OK, SendStatus.SEND_OK));
  }
}
