package escrow.clients.support;

import org.apache.rocketmq.common.protocol.heartbeat.MessageModel;

/** What the shared tests must say differently to the 4.9 client. */
public final class Dialect {
  public static final MessageModel BROADCASTING = MessageModel.BROADCASTING;

  private Dialect() {}

  public static String queryMsgById(String topic, String id) {
    return "queryMsgById -i " + id;
  }
}
