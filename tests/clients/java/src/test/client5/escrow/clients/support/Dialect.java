package escrow.clients.support;

import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.remoting.protocol.heartbeat.MessageModel;

/** What the shared tests must say differently to the 5.x client. */
public final class Dialect {
  public static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

  private Dialect() {}

  /** Until its first send, this client opens no connection unless it is told its topics. */
  public static void connectWhileIdle(DefaultMQProducer producer, String topic) {
    producer.setTopics(List.of(topic));
  }

  public static String queryMsgById(String topic, String id) {
    return "queryMsgById -t " + topic + " -i " + id;
  }
}
