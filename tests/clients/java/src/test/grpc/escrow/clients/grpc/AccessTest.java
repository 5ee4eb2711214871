package escrow.clients.grpc;

import static escrow.clients.grpc.Client.Answer.ACK;
import static escrow.clients.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import escrow.clients.grpc.Client.Verdict;
import escrow.clients.support.Waits.Action;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AccessTest extends GrpcScenario {
  private static final String SECRET = "checkout-secret";

  @BeforeEach
  void useGuardedBroker() throws Exception {
    Path accounts = Files.writeString(Files.createTempFile("plain_acl", ".yml"), """
        accounts:
          - accessKey: checkout
            secretKey: %s
            topicPerms:
              - %s=PUB|SUB
            groupPerms:
              - %s=SUB
        """.formatted(SECRET, topic, group));
    closeAfterTest(() -> Files.delete(accounts));
    useOwnBroker("aclEnable=true", "aclFile=" + accounts, "transactionCheckMax=1000");
    var keys = new AclClientRPCHook(new SessionCredentials("checkout", SECRET));
    start(new DefaultMQProducer(producerGroup, keys)).send(message("same account over Remoting"));
  }

  @ParameterizedTest
  @EnumSource
  void signedRequestsAreAccepted(Language language) throws Exception {
    useSecret(SECRET);
    Client producer = producer(language, half -> Verdict.COMMIT);
    producer.commit(producer.sendHalf("committed"));
    producer.sendHalf("checked");

    Client consumer = simpleConsumer(language, message -> ACK);
    consumer.receiveUntil(3, LONG);
    assertThat(consumer.bodies()).containsExactlyInAnyOrder("same account over Remoting", "committed", "checked");
    assertThat(broker().stderr()).noneMatch(line -> line.contains("refused"));
  }

  @ParameterizedTest
  @EnumSource
  void requestsAreRefusedWithoutTheKeysOrTheRight(Language language) throws Exception {
    assertRefused(language, () -> producer(language).send("no keys"), "needs an access key");
    useSecret("wrong-secret");
    assertRefused(language, () -> producer(language).send("wrong secret"), "secret key is wrong");
    useSecret(SECRET);
    Client producer = producer(language);
    assertRefused(language, () -> producer.send("other topic", Map.of("topic", "payroll")), "lacks the right");

    Client consumer = simpleConsumer(language, message -> ACK);
    producer.send("allowed");
    consumer.receiveUntil(2, LONG);
    assertThat(consumer.bodies()).containsExactlyInAnyOrder("same account over Remoting", "allowed");
    assertThat(broker().stderr()).noneMatch(line -> line.contains("-secret"));
  }

  private void useSecret(String secret) {
    options.putAll(Map.of("accessKey", "checkout", "secretKey", secret));
  }

  /** Python writes the cause to its log, and tells the application only that there is no route. */
  private void assertRefused(Language language, Action attempt, String cause) {
    assertThatExceptionOfType(Driver.Refusal.class).isThrownBy(attempt::run)
        .withMessageContaining(language == Language.PYTHON ? "failed to fetch topic" : cause);
    eventually(() -> assertThat(broker().stderr()).anyMatch(line -> line.contains(cause)));
  }
}
