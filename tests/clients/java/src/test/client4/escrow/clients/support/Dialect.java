package escrow.clients.support;

import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.protocol.heartbeat.MessageModel;

/** What the shared tests must say differently to the 4.9 client. */
public final class Dialect {
  public static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

  private Dialect() {}

  /** Needs nothing: this client finds the broker at start through the route of TBW102. */
  public static void connectWhileIdle(DefaultMQProducer producer, String topic) {}

  public static String queryMsgById(String topic, String id) {
    return "queryMsgById -i " + id;
  }
}
