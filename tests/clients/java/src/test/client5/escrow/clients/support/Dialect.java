package escrow.clients.support;

import org.apache.rocketmq.remoting.protocol.heartbeat.MessageModel;

/** What the shared tests must say differently to the 5.x client. */
public final class Dialect {
  public static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

  private Dialect() {}

  public static String queryMsgById(String topic, String id) {
    return "queryMsgById -t " + topic + " -i " + id;
  }
}
