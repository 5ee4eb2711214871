package escrow.clients.support;

import static escrow.clients.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.constant.PermName;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * The stage of one test: a topic and groups that no other test uses, and stock clients that are shut down afterwards.
 * Only their timeouts and the heartbeat's pace are changed, so that a busy machine fails no test.
 */
@ExtendWith(SharedBroker.class)
@SuppressWarnings("deprecation") // DefaultMQPullConsumer is deprecated, and still widely used.
public abstract class Scenario {
  protected static final int TIMEOUT_MILLIS = 60_000;
  // A rebalance gives a subscription a new version, and skips the heartbeat that announces it if another one is under
  // way. Filtered pulls are then refused until the next heartbeat, which by default takes 30 s.
  private static final int HEARTBEAT_MILLIS = 3_000;
  private static final AtomicInteger SERIAL = new AtomicInteger();

  // Short, because mqadmin cuts names at 32 characters.
  private final String name = "%.16s-%04d".formatted(getClass().getSimpleName(), SERIAL.incrementAndGet());
  protected final String topic = name + "-topic";
  protected final String group = name + "-consumers";
  protected final String producerGroup = name + "-producers";

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private Broker ownBroker;
  private DefaultMQProducer producer;
  private DefaultMQPullConsumer reader;
  private DefaultMQAdminExt admin;

  @AfterEach
  final void closeAll() throws Exception {
    while (!opened.isEmpty()) opened.pop().close();
  }

  protected final <T extends AutoCloseable> T closeAfterTest(T resource) {
    opened.push(resource);
    return resource;
  }

  // Brokers

  /** The shared one, unless the test has called {@link #use}. */
  protected final Broker broker() {
    return ownBroker != null ? ownBroker : SharedBroker.get();
  }

  protected final Broker use(Broker stopped) throws IOException {
    assertThat(new Object[] {producer, reader, admin}).as("clients of the shared broker").containsOnlyNulls();
    ownBroker = stopped;
    return stopped.start();
  }

  protected final Broker useOwnBroker(String... settings) throws IOException {
    return use(newBroker(Stream.concat(Broker.QUICK.stream(), Stream.of(settings)).toList()));
  }

  protected final Broker newBroker(List<String> settings) throws IOException {
    return closeAfterTest(new Broker(name, settings));
  }

  // Clients

  protected final <T extends ClientConfig> T aim(T client) {
    client.setNamesrvAddr(broker().nameServer());
    client.setMqClientApiTimeout(TIMEOUT_MILLIS);
    // Broadcast consumers keep their offsets in a file of this name, which outlasts the run.
    client.setInstanceName("%s-%d-%d".formatted(name, ProcessHandle.current().pid(), SERIAL.incrementAndGet()));
    return client;
  }

  protected final <T extends DefaultMQProducer> T start(T stopped) throws Exception {
    aim(stopped).setSendMsgTimeout(TIMEOUT_MILLIS);
    closeAfterTest(stopped::shutdown);
    stopped.start();
    awaitNameServer(bePatient(stopped));
    return stopped;
  }

  /** Look-ups of queues, offsets and messages have a timeout of their own, which exists only after the start. */
  private static <T extends ClientConfig> T bePatient(T started) {
    var shared = MQClientManager.getInstance().getOrCreateMQClientInstance(started);
    shared.getMQAdminImpl().setTimeoutMillis(TIMEOUT_MILLIS);
    return started;
  }

  /** A send gives up after a fixed 3 s if a background look-up is still connecting. This look-up waits its turn. */
  private void awaitNameServer(DefaultMQProducer started) {
    try {
      started.fetchPublishMessageQueues(topic);
    } catch (MQClientException noSuchTopicYet) {
      // Any answer shows that the connection stands.
    }
  }

  /** Subscribes it to all of the topic, unless it has a subscription. */
  protected final DefaultMQPushConsumer start(DefaultMQPushConsumer stopped) throws Exception {
    if (stopped.getDefaultMQPushConsumerImpl().getSubscriptionInner().isEmpty()) stopped.subscribe(topic, "*");
    aim(stopped).setAwaitTerminationMillisWhenShutdown(TIMEOUT_MILLIS);
    stopped.setHeartbeatBrokerInterval(Math.min(stopped.getHeartbeatBrokerInterval(), HEARTBEAT_MILLIS));
    closeAfterTest(stopped::shutdown);
    stopped.start();
    return stopped;
  }

  protected final DefaultMQProducer producer() throws Exception {
    if (producer == null) producer = start(new DefaultMQProducer(name + "-plain"));
    return producer;
  }

  protected final TransactionMQProducer newTransactionProducer(TransactionListener listener) {
    var stopped = new TransactionMQProducer(producerGroup);
    stopped.setTransactionListener(listener);
    return stopped;
  }

  protected final TransactionMQProducer transactionProducer(TransactionListener listener) throws Exception {
    return start(newTransactionProducer(listener));
  }

  protected final DefaultMQPushConsumer newConsumer(Inbox inbox) {
    return newConsumer(inbox, null);
  }

  protected final DefaultMQPushConsumer newConsumer(Inbox inbox, Tap tap) {
    var stopped = new DefaultMQPushConsumer(group, tap, new AllocateMessageQueueAveragely());
    stopped.registerMessageListener(inbox.concurrently());
    return stopped;
  }

  protected final DefaultMQPushConsumer newOrderlyConsumer(Inbox inbox) {
    var stopped = new DefaultMQPushConsumer(group);
    stopped.registerMessageListener(inbox.orderly());
    return stopped;
  }

  /** Starts a member of the group. */
  protected final Inbox consume() throws Exception {
    var inbox = new Inbox();
    start(newConsumer(inbox));
    return inbox;
  }

  /** In a group of its own. */
  protected final DefaultMQPullConsumer reader() throws Exception {
    if (reader == null) {
      reader = aim(new DefaultMQPullConsumer(name + "-reader"));
      reader.setConsumerPullTimeoutMillis(TIMEOUT_MILLIS);
      closeAfterTest(reader::shutdown);
      reader.start();
      bePatient(reader);
    }
    return reader;
  }

  protected final DefaultMQAdminExt admin() throws Exception {
    if (admin == null) {
      admin = aim(new DefaultMQAdminExt(TIMEOUT_MILLIS));
      closeAfterTest(admin::shutdown);
      admin.start();
      bePatient(admin);
    }
    return admin;
  }

  protected final Wire wire() throws IOException {
    return closeAfterTest(new Wire(broker()));
  }

  protected final String mqadmin(String commandLine, Object... arguments) {
    return Mqadmin.run(broker(), commandLine.formatted(arguments));
  }

  // Steps

  protected final void createTopic(int queues) throws Exception {
    createTopic(topic, queues);
  }

  protected final void createTopic(String named, int queues) throws Exception {
    var config = new TopicConfig(named, queues, queues, PermName.PERM_READ | PermName.PERM_WRITE);
    admin().createAndUpdateTopicConfig(broker().address(), config);
  }

  protected final MessageQueue queue(int id) {
    return new MessageQueue(topic, Broker.NAME, id);
  }

  protected final Message message(String body) {
    return new Message(topic, body.getBytes(UTF_8));
  }

  protected final SendResult send(Message message) throws Exception {
    SendResult result = producer().send(message);
    assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    return result;
  }

  /** Sends them one by one, to the queues in turn. */
  protected final List<String> sendAll(List<String> bodies) throws Exception {
    for (String body : bodies) send(message(body));
    return bodies;
  }

  // Observations

  /** All that the queues of a topic hold, queue by queue. Unlike deliveries, this shows a duplicate for certain. */
  protected final List<MessageExt> queued(String inTopic) throws Exception {
    var found = new ArrayList<MessageExt>();
    for (MessageQueue queue : new TreeSet<>(reader().fetchSubscribeMessageQueues(inTopic))) {
      var result = reader().pull(queue, "*", 0, 1024, TIMEOUT_MILLIS);
      while (result.getPullStatus() != PullStatus.NO_NEW_MSG) {
        assertThat(result.getPullStatus()).isEqualTo(PullStatus.FOUND);
        found.addAll(result.getMsgFoundList());
        result = reader().pull(queue, "*", result.getNextBeginOffset(), 1024, TIMEOUT_MILLIS);
      }
    }
    return found;
  }

  protected final List<String> queuedBodies() throws Exception {
    return Messages.bodies(queued(topic));
  }

  /** Waits for these bodies, and then watches that no check adds another. */
  protected final void awaitQueuedForGood(Collection<String> expected) throws Exception {
    eventually(() -> assertThat(queuedBodies()).hasSizeGreaterThanOrEqualTo(expected.size()));
    Waits.throughout(Waits.TWO_CHECKS, () -> assertThat(queuedBodies()).containsExactlyInAnyOrderElementsOf(expected));
  }

  protected final List<MessageExt> awaitDeadLetters(String ofGroup) throws Exception {
    eventually(() -> assertThat(queued("%DLQ%" + ofGroup)).isNotEmpty());
    return queued("%DLQ%" + ofGroup);
  }

  /** Waits until the group's stored offsets in the topic add up to this. */
  protected final void awaitStoredOffsets(long total) {
    eventually(() -> assertThat(admin().examineConsumeStats(group, topic).getOffsetTable().values().stream()
        .mapToLong(offsets -> offsets.getConsumerOffset()).sum()).isEqualTo(total));
  }

  protected final void awaitQueueCount(DefaultMQPushConsumer member, int count) {
    var held = member.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable();
    eventually(() -> assertThat(held.keySet()).filteredOn(queue -> queue.getTopic().equals(topic)).hasSize(count));
  }
}
