import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.hook.SendMessageContext;
import org.apache.rocketmq.client.hook.SendMessageHook;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Places and consumes orders with the official client, and prints what happens: history.py has the lines. It judges
 * nothing. The first line of input stops the orders, and the second has it read the whole topic and exit.
 */
@SuppressWarnings("deprecation") // Only the old pull consumer reads a queue from a given offset in both versions.
public final class Load implements TransactionListener, SendMessageHook {
  private static final int SENDERS = 4;
  private static final int PAUSE_MS = 30;

  private final String topic;
  private final long seed;
  private final TransactionMQProducer producer;
  private final AtomicLong orders = new AtomicLong();
  /** The application's database. An order is not in it while its send is under way. */
  private final Map<Long, LocalTransactionState> outcomes = new ConcurrentHashMap<>();
  private final Map<Long, Long> acknowledgedPositions = new ConcurrentHashMap<>();
  private final Set<Long> stragglers = ConcurrentHashMap.newKeySet();

  private Load(String topic, long seed, int sendTimeoutMs) {
    this.topic = topic;
    this.seed = seed;
    producer = new TransactionMQProducer(topic + "-checkout");
    producer.setSendMsgTimeout(sendTimeoutMs);
    producer.setTransactionListener(this);
    producer.getDefaultMQProducerImpl().registerSendMessageHook(this);
  }

  /** Takes the name server, the topic, a seed and the time-out of a send in milliseconds. */
  public static void main(String[] args) {
    System.setProperty("rocketmq.namesrv.addr", args[0]);
    try {
      new Load(args[1], Long.parseLong(args[2]), Integer.parseInt(args[3])).run();
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private void run() throws Exception {
    producer.start();
    patiently(() -> producer.fetchPublishMessageQueues(topic));
    var consumer = patiently(this::consume);
    var senders = Executors.newScheduledThreadPool(SENDERS);
    for (int sender = 0; sender < SENDERS; sender++) {
      senders.scheduleWithFixedDelay(this::placeOrder, 0, PAUSE_MS, TimeUnit.MILLISECONDS);
    }
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    if (input.readLine() == null) return;
    senders.shutdown();
    senders.awaitTermination(1, TimeUnit.HOURS);
    consumer.shutdown(); // Its successor goes on from the group's offsets, which must not have passed anything.
    patiently(this::consume);
    record("stopped");
    if (input.readLine() != null) readEverything();
  }

  private DefaultMQPushConsumer consume() throws Exception {
    var consumer = new DefaultMQPushConsumer(topic + "-billing");
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.setPullTimeDelayMillsWhenException(200); // By default it would rest for 3 s after every fault.
    consumer.setAwaitTerminationMillisWhenShutdown(60_000);
    consumer.subscribe(topic, "*");
    consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
      messages.forEach(message -> record("received", message));
      return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
    });
    consumer.start();
    return consumer;
  }

  private void placeOrder() {
    long order = orders.getAndIncrement();
    try {
      var message = new Message(topic, null, String.valueOf(order), bodyOf(order));
      record("answered", order, producer.sendMessageInTransaction(message, null).getSendStatus());
    } catch (Exception error) {
      record("failed", order, error.getCause() == null ? error : error.getCause());
    }
    outcomes.putIfAbsent(order, ROLLBACK_MESSAGE);
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
    long order = orderOf(message);
    var random = randomFor(order);
    var outcome = random.nextInt(5) == 0 ? ROLLBACK_MESSAGE : COMMIT_MESSAGE;
    record(outcome == COMMIT_MESSAGE ? "committed" : "rolledBack", order);
    outcomes.put(order, outcome);
    return random.nextInt(5) == 0 ? UNKNOW : outcome;
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt half) {
    long order = orderOf(half);
    // An attempt that the client gave up can reach the leader after its retry was decided, and is then a transaction
    // of its own. One that was stored before the retry gets no such excuse: the broker had to recognise it.
    if (half.getCommitLogOffset() > acknowledgedPositions.getOrDefault(order, Long.MAX_VALUE)) {
      if (stragglers.add(half.getCommitLogOffset())) record("straggler", order);
      return ROLLBACK_MESSAGE;
    }
    var outcome = outcomes.getOrDefault(order, UNKNOW);
    record("checked", order, outcome);
    return outcome;
  }

  @Override
  public String hookName() {
    return "history";
  }

  @Override
  public void sendMessageBefore(SendMessageContext attempt) {}

  @Override
  public void sendMessageAfter(SendMessageContext attempt) {
    long order = orderOf(attempt.getMessage());
    if (attempt.getException() != null) {
      record("attempt", order, attempt.getException());
    } else {
      String id = attempt.getSendResult().getOffsetMsgId();
      acknowledgedPositions.put(order, Long.parseLong(id.substring(id.length() - 16), 16));
    }
  }

  private void readEverything() throws Exception {
    var reader = new DefaultMQPullConsumer(topic + "-audit");
    reader.start();
    for (var queue : patiently(() -> reader.fetchSubscribeMessageQueues(topic))) {
      long end = patiently(() -> reader.maxOffset(queue));
      for (long next = 0; next < end; ) {
        long offset = next;
        var result = patiently(() -> reader.pull(queue, "*", offset, 32));
        if (result.getMsgFoundList() != null) result.getMsgFoundList().forEach(message -> record("stored", message));
        next = Math.max(result.getNextBeginOffset(), offset + 1);
      }
      record("end", queue.getQueueId(), end);
    }
  }

  /** A busy machine can cause a failover at any time, and a cold JVM there can miss its first time-outs. */
  private static <T> T patiently(Callable<T> call) throws Exception {
    for (int attempt = 1; ; attempt++) {
      try {
        return call.call();
      } catch (Exception error) {
        if (attempt == 100) throw error;
        Thread.sleep(200);
      }
    }
  }

  private Random randomFor(long order) {
    return new Random(new SplittableRandom(seed + order).nextLong());
  }

  private byte[] bodyOf(long order) {
    var random = randomFor(~order);
    var body = new byte[1 + random.nextInt(2000)];
    random.nextBytes(body);
    return body;
  }

  private static long orderOf(Message message) {
    return Long.parseLong(message.getKeys());
  }

  private void record(String event, MessageExt message) {
    long order = orderOf(message);
    if (!Arrays.equals(message.getBody(), bodyOf(order))) record("garbled", order);
    record(event, order, message.getQueueId(), message.getQueueOffset());
  }

  private static void record(Object... words) {
    System.out.println(Arrays.stream(words).map(String::valueOf).collect(Collectors.joining(" ")).replace('\n', ' '));
  }
}
