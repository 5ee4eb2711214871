package escrow.clients;

import static escrow.clients.support.Messages.with;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Codes;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Tap;
import escrow.clients.support.Verdicts;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransportTest extends Scenario {
  @ParameterizedTest
  @EnumSource
  void transactionRunsInEitherHeaderEncoding(SerializeType encoding) throws Exception {
    var tap = new Tap(encoding);
    var producer = new TransactionMQProducer(producerGroup, tap);
    producer.setTransactionListener(Verdicts.onlyWhenChecked(body -> COMMIT_MESSAGE));
    start(producer).sendMessageInTransaction(with(message("checked"), "city", "Zürich"), null);
    var inbox = new Inbox();
    start(newConsumer(inbox, tap));

    assertThat(inbox.await("checked").message().getUserProperty("city")).isEqualTo("Zürich");
    assertThat(tap.exchanges(Codes.SEND_V2))
        .extracting(send -> send.response().getSerializeTypeCurrentRPC()).containsOnly(encoding);
  }

  @Test
  void vipPortServesProducersAndConsumers() throws Exception {
    var tap = new Tap();
    var producer = new TransactionMQProducer(producerGroup, tap);
    producer.setTransactionListener(Verdicts.onlyWhenChecked(body -> COMMIT_MESSAGE));
    producer.setVipChannelEnabled(true);
    start(producer).sendMessageInTransaction(message("vip"), null);
    var inbox = new Inbox(message -> message.getReconsumeTimes() > 0);
    var consumer = newConsumer(inbox);
    consumer.setVipChannelEnabled(true);
    start(consumer);

    inbox.awaitExactly("vip", "vip");
    String vip = ":" + broker().ports().vip();
    assertThat(tap.exchanges(Codes.SEND_V2)).isNotEmpty().allMatch(send -> send.address().endsWith(vip));
  }
}
