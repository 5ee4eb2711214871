package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Messages.body;
import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Waits.eventually;
import static escrow.clients.support.Waits.momentBetween;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.UNKNOW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import escrow.clients.support.Broker;
import escrow.clients.support.Broker.Signal;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.List;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LookupTest extends Scenario {
  @Test
  void messageIsFoundByOffsetId() throws Exception {
    sendAll(numbered("other-", 3));
    SendResult sent = send(message("wanted"));
    assertThat(body(admin().viewMessage(topic, sent.getOffsetMsgId()))).isEqualTo("wanted");
  }

  @Test
  void messageIsFoundByUniqueKey() throws Exception {
    sendAll(numbered("other-", 3));
    SendResult sent = send(message("wanted"));
    assertThat(body(producer().getDefaultMQProducerImpl().queryMessageByUniqKey(topic, sent.getMsgId())))
        .isEqualTo("wanted");
  }

  @Test
  void messagesAreFoundByBusinessKeyAndTime() throws Exception {
    send(keyed(message("created"), "order-1", "customer-1"));
    long between = momentBetween();
    send(keyed(message("paid"), "order-1"));
    send(keyed(message("another"), "order-2", "customer-1"));

    assertThat(withKey("order-1", 0, Long.MAX_VALUE)).containsExactlyInAnyOrder("created", "paid");
    assertThat(withKey("customer-1", 0, Long.MAX_VALUE)).containsExactlyInAnyOrder("created", "another");
    assertThat(withKey("order-1", 0, between)).containsExactly("created");
    assertThat(withKey("order-1", between, Long.MAX_VALUE)).containsExactly("paid");
    assertThatThrownBy(() -> withKey("order-3", 0, Long.MAX_VALUE)).hasMessageContaining("no message");
  }

  @Test
  void keyFindsOnlyCommittedTransactions() throws Exception {
    var producer = transactionProducer(new Verdicts(LocalTransactionState::valueOf));
    for (var verdict : List.of(UNKNOW, ROLLBACK_MESSAGE, COMMIT_MESSAGE)) {
      producer.sendMessageInTransaction(keyed(message(verdict.name()), "order-1"), null);
    }
    eventually(() -> assertThat(queuedBodies()).isNotEmpty());
    assertThat(withKey("order-1", 0, Long.MAX_VALUE)).containsExactly(COMMIT_MESSAGE.name());
  }

  @ParameterizedTest
  @EnumSource
  void idsAndKeysSurviveARestart(Signal signal) throws Exception {
    Broker broker = useOwnBroker();
    SendResult sent = send(keyed(message("wanted"), "order-1"));
    broker.restart(signal);

    assertThat(body(admin().viewMessage(topic, sent.getOffsetMsgId()))).isEqualTo("wanted");
    assertThat(withKey("order-1", 0, Long.MAX_VALUE)).containsExactly("wanted");
  }

  private List<String> withKey(String key, long from, long to) throws Exception {
    return bodies(admin().queryMessage(topic, key, 32, from, to).getMessageList());
  }
}
