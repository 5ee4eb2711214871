package escrow.clients.support;

/** Request and result codes. The clients keep theirs in packages that differ by version. */
public final class Codes {
  public static final int SEND = 10;
  public static final int PULL = 11;
  public static final int HEARTBEAT = 34;
  public static final int NOTIFY_CONSUMER_IDS_CHANGED = 40;
  public static final int LOCK_QUEUES = 41;
  public static final int UNLOCK_QUEUES = 42;
  public static final int SEND_V2 = 310;
  public static final int SEND_BATCH = 320;
  public static final int QUERY_ASSIGNMENT = 400;

  public static final int SUCCESS = 0;
  public static final int NOT_SUPPORTED = 3;
  public static final int MESSAGE_ILLEGAL = 13;
  public static final int NO_PERMISSION = 16;
  public static final int TOPIC_NOT_EXIST = 17;
  public static final int SUBSCRIPTION_PARSE_FAILED = 23;
  public static final int GROUP_NOT_EXIST = 26;

  private Codes() {}
}
