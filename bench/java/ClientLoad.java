import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.RPCHook;

/**
 * Sends 1 KiB transactions from many threads through the official client, and counts those that its push consumer
 * receives intact. Prints one JSON object.
 *
 * <p>Arguments: thread counts to try (comma-separated), name server, topic, warm-up seconds, seconds a run, runs. It
 * signs with ESCROW_ACCESS_KEY and ESCROW_SECRET_KEY if they are set.
 */
public final class ClientLoad implements TransactionListener {
  private static final int BODY_SIZE = 1024;
  private static final int MAX_BACKLOG = 8192;
  private static final int PATIENCE_SECONDS = 15;

  private final long run = new Random().nextLong();
  private final byte[] noise = new byte[65536 + BODY_SIZE];
  private final String topic;
  private final TransactionMQProducer producer;
  private final DefaultMQPushConsumer consumer;
  private final AtomicInteger nextSequence = new AtomicInteger();
  private final Semaphore backlog = new Semaphore(MAX_BACKLOG);

  // Guarded by this.
  private final BitSet acknowledged = new BitSet();
  private final BitSet delivered = new BitSet();
  private int duplicated;
  private int corrupt;

  private ClientLoad(String nameServer, String topic) throws MQClientException {
    this.topic = topic;
    new Random(run).nextBytes(noise);
    String accessKey = System.getenv("ESCROW_ACCESS_KEY");
    RPCHook keys = accessKey == null ? null
        : new AclClientRPCHook(new SessionCredentials(accessKey, System.getenv("ESCROW_SECRET_KEY")));
    consumer = new DefaultMQPushConsumer(topic + "-client-consumers", keys);
    consumer.setNamesrvAddr(nameServer);
    consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
    consumer.setConsumeMessageBatchMaxSize(32);
    consumer.subscribe(topic, "*");
    consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> receive(messages));
    consumer.start();
    producer = new TransactionMQProducer(topic + "-client-producers", keys);
    producer.setNamesrvAddr(nameServer);
    producer.setTransactionListener(this);
    producer.start();
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt message) {
    return LocalTransactionState.COMMIT_MESSAGE;
  }

  private byte[] bodyOf(int sequence) {
    ByteBuffer body = ByteBuffer.allocate(BODY_SIZE).putLong(run).putInt(sequence);
    return body.put(noise, sequence & 0xFFFF, body.remaining()).array();
  }

  private synchronized ConsumeConcurrentlyStatus receive(List<MessageExt> messages) {
    for (MessageExt message : messages) {
      ByteBuffer body = ByteBuffer.wrap(message.getBody());
      if (body.getLong() != run) {
        continue;
      }
      int sequence = body.getInt();
      if (!Arrays.equals(message.getBody(), bodyOf(sequence))) {
        corrupt++;
      } else if (delivered.get(sequence)) {
        duplicated++;
      } else {
        delivered.set(sequence);
        backlog.release();
      }
    }
    return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
  }

  private Void sendUntil(long deadline) throws InterruptedException {
    while (System.nanoTime() < deadline && backlog.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
      int sequence = nextSequence.getAndIncrement();
      try {
        producer.sendMessageInTransaction(new Message(topic, "paid", "order-" + sequence, bodyOf(sequence)), null);
        synchronized (this) {
          acknowledged.set(sequence);
        }
      } catch (MQClientException refused) {
        // A busy broker's refusal is no fault: the message was never acknowledged, and is not counted.
        backlog.release();
      }
    }
    return null;
  }

  private synchronized int deliveries() {
    return delivered.cardinality();
  }

  private synchronized int undelivered() {
    BitSet missing = (BitSet) acknowledged.clone();
    missing.andNot(delivered);
    return missing.cardinality();
  }

  /** Deliveries a second. */
  private long measure(ExecutorService pool, int threads, double seconds) throws Exception {
    int before = deliveries();
    long start = System.nanoTime();
    Callable<Void> sender = () -> sendUntil(start + (long) (seconds * 1e9));
    for (Future<Void> result : pool.invokeAll(Collections.nCopies(threads, sender))) {
      result.get();
    }
    return Math.round((deliveries() - before) * 1e9 / (System.nanoTime() - start));
  }

  private String compete(int[] threadCounts, double warmUp, double seconds, int runs) throws Exception {
    ExecutorService pool = Executors.newCachedThreadPool();
    measure(pool, threadCounts[0], warmUp);
    int bestThreads = threadCounts[0];
    long bestRate = 0;
    for (int threads : threadCounts) {
      long rate = measure(pool, threads, seconds / 2);
      if (rate > bestRate) {
        bestRate = rate;
        bestThreads = threads;
      }
    }
    List<Long> rates = new ArrayList<>();
    while (rates.size() < runs) {
      rates.add(measure(pool, bestThreads, seconds));
    }
    for (int waited = 0; undelivered() > 0 && waited < PATIENCE_SECONDS * 10; waited++) {
      Thread.sleep(100);
    }
    synchronized (this) {
      return String.format("{\"rates\":%s,\"threads\":%s,\"lost\":%s,\"duplicated\":%s,\"corrupt\":%s}",
          rates, bestThreads, undelivered(), duplicated, corrupt);
    }
  }

  public static void main(String[] arguments) {
    // The client's threads would keep the JVM alive after a failure, so both ways out are explicit.
    try {
      int[] threadCounts = Arrays.stream(arguments[0].split(",")).mapToInt(Integer::parseInt).toArray();
      System.out.println(new ClientLoad(arguments[1], arguments[2]).compete(threadCounts,
          Double.parseDouble(arguments[3]), Double.parseDouble(arguments[4]), Integer.parseInt(arguments[5])));
      System.exit(0);
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(2);
    }
  }
}
