package escrow.clients;

import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import escrow.clients.support.Broker;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.RPCHook;
import org.junit.jupiter.api.Test;

/** Access keys and TLS. Every client here speaks TLS unless the test says otherwise. */
class AccessTest extends Scenario {
  private static final String SECRET = "first-secret";

  private Path accounts;

  @Test
  void transactionsAndTheirChecksWorkWithKeys() throws Exception {
    useGuardedBroker();
    var verdicts = new Verdicts(
        body -> switch (body) {
          case "committed" -> COMMIT_MESSAGE;
          case "rolled back" -> ROLLBACK_MESSAGE;
          default -> UNKNOW;
        },
        body -> body.equals("rolled back") ? ROLLBACK_MESSAGE : COMMIT_MESSAGE);
    var producer = new TransactionMQProducer(producerGroup, keys(SECRET));
    producer.setTransactionListener(verdicts);
    start(withTls(producer));
    for (String body : List.of("rolled back", "committed", "checked")) {
      producer.sendMessageInTransaction(message(body), null);
    }

    consumeWithKeys(new Inbox()).awaitExactly("committed", "checked");
    assertThat(verdicts.checks()).extracting(check -> body(check.message())).contains("checked");
    assertThat(broker().stderr()).noneMatch(line -> line.contains("refused"));
  }

  @Test
  void batchesLargeMessagesRetriesAndLookupsWorkWithKeys() throws Exception {
    useGuardedBroker();
    var producer = producerWith(keys(SECRET));
    var noise = new byte[3 << 20];
    new Random(1).nextBytes(noise);
    producer.send(new Message(topic, noise));
    producer.send(List.of(keyed(message("retried"), "订单-1"), message("batched")));

    Inbox inbox = consumeWithKeys(new Inbox(got -> !body(got).equals("retried") || got.getReconsumeTimes() > 0));
    eventually(() -> assertThat(inbox.deliveries()).hasSize(4));
    assertThat(inbox.bodies()).filteredOn(body -> body.length() < 10)
        .containsExactlyInAnyOrder("retried", "retried", "batched");
    assertThat(inbox.deliveries()).anyMatch(got -> Arrays.equals(got.message().getBody(), noise));
    assertThat(producer.queryMessage(topic, "订单-1", 8, 0, Long.MAX_VALUE).getMessageList()).hasSize(1);
    assertThat(broker().stderr()).noneMatch(line -> line.contains("refused"));
  }

  @Test
  void sendsAreRefusedWithoutTheKeysOrTheRight() throws Exception {
    useGuardedBroker();
    assertThatThrownBy(() -> producerWith(null).send(message("no keys"))).hasStackTraceContaining("needs an access key");
    assertThatThrownBy(() -> producerWith(keys("wrong-secret")).send(message("wrong secret")))
        .hasStackTraceContaining("secret key is wrong");
    var producer = producerWith(keys(SECRET));
    assertThatThrownBy(() -> producer.send(new Message("payroll", new byte[1])))
        .hasStackTraceContaining("lacks the right PUB on topic 'payroll'");

    producer.send(message("allowed"));
    consumeWithKeys(new Inbox()).awaitExactly("allowed");
    assertThat(broker().stderr()).noneMatch(line -> line.contains(SECRET));
  }

  @Test
  void consumerWithoutKeysGetsNothing() throws Exception {
    useGuardedBroker();
    producerWith(keys(SECRET)).send(message("private"));
    var refused = new Inbox();
    start(withTls(newConsumer(refused)));
    eventually(() -> assertThat(broker().stderr()).anyMatch(line -> line.contains("needs an access key")));

    consumeWithKeys(new Inbox()).awaitExactly("private");
    assertThat(refused.bodies()).isEmpty();
  }

  @Test
  void editedAccountsApplyWithoutARestartAndABrokenFileChangesNothing() throws Exception {
    useGuardedBroker();
    var old = producerWith(keys(SECRET));
    old.send(message("before"));

    Files.writeString(accounts, "accounts:\n- secretKey: *second-secret\n");
    eventually(() -> assertThat(broker().stderr()).anyMatch(line -> line.contains("keeping the accounts")));
    old.send(message("while broken"));

    writeAccounts("second-secret");
    eventually(() -> assertThat(broker().stderr()).anyMatch(line -> line.contains("has lost a right")));
    eventually(() -> assertThatThrownBy(() -> old.send(message("after"))).hasStackTraceContaining("secret key is wrong"));
    assertThat(producerWith(keys("second-secret")).send(message("after")).getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    assertThat(broker().stderr()).noneMatch(line -> line.contains("-secret"));
  }

  @Test
  void permissiveTakesBothOnEveryPort() throws Exception {
    useOwnBroker();
    send(message("plain"));
    producerWith(null).send(message("encrypted"));
    var vip = withTls(new DefaultMQProducer(producerGroup));
    vip.setVipChannelEnabled(true);
    start(vip).send(message("vip"));
    assertThat(queuedBodies()).containsExactlyInAnyOrder("plain", "encrypted", "vip");
  }

  @Test
  void enforcingClosesPlainConnectionsAndDisabledClosesHandshakes() throws Exception {
    assertClosedAfter(useOwnBroker("tlsMode=enforcing"), 0x00, "needs TLS");
    assertClosedAfter(useOwnBroker("tlsMode=disabled"), 0x16, "tlsMode=disabled");
  }

  @Test
  void stalledHandshakeBlocksNobodyAndIsClosed() throws Exception {
    Socket stalled = connect(useOwnBroker().ports().broker(), 0x16);
    assertThat(producerWith(null).send(message("meanwhile")).getSendStatus()).isEqualTo(SendStatus.SEND_OK);
    assertThat(stalled.getInputStream().read()).isEqualTo(-1);
  }

  private void assertClosedAfter(Broker broker, int firstByte, String cause) throws Exception {
    for (int port : List.of(broker.ports().nameServer(), broker.ports().broker(), broker.ports().vip())) {
      assertThat(connect(port, firstByte).getInputStream().read()).isEqualTo(-1);
    }
    eventually(() -> assertThat(broker.stderr()).anyMatch(line -> line.contains(cause)));
  }

  private Socket connect(int port, int firstByte) throws Exception {
    Socket socket = closeAfterTest(new Socket("127.0.0.1", port));
    socket.setSoTimeout(TIMEOUT_MILLIS);
    socket.getOutputStream().write(firstByte);
    return socket;
  }

  private void useGuardedBroker() throws Exception {
    accounts = Files.createTempFile("plain_acl", ".yml");
    closeAfterTest(() -> Files.delete(accounts));
    writeAccounts(SECRET);
    useOwnBroker("aclEnable=true", "aclFile=" + accounts, "tlsMode=enforcing");
  }

  private void writeAccounts(String secret) throws Exception {
    Files.writeString(accounts, """
        accounts:
          - accessKey: checkout
            secretKey: %s
            topicPerms:
              - %s=PUB|SUB
            groupPerms:
              - %s=SUB
        """.formatted(secret, topic, group));
  }

  private static RPCHook keys(String secret) {
    return new AclClientRPCHook(new SessionCredentials("checkout", secret));
  }

  private static <T extends ClientConfig> T withTls(T client) {
    client.setUseTLS(true);
    return client;
  }

  private DefaultMQProducer producerWith(RPCHook keys) throws Exception {
    return start(withTls(new DefaultMQProducer(producerGroup, keys)));
  }

  private Inbox consumeWithKeys(Inbox inbox) throws Exception {
    var consumer = new DefaultMQPushConsumer(group, keys(SECRET), new AllocateMessageQueueAveragely());
    consumer.registerMessageListener(inbox.concurrently());
    start(withTls(consumer));
    return inbox;
  }
}
