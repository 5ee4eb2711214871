package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class TraceTest extends Scenario {
  @Test
  void traceOfATransactionIsFoundByItsMessageId() throws Exception {
    var producer = new TransactionMQProducer(null, producerGroup, null, true, null);
    producer.setTransactionListener(new Verdicts(body -> COMMIT_MESSAGE));
    String id = start(producer).sendMessageInTransaction(message("traced"), null).getMsgId();
    var consumer = new DefaultMQPushConsumer(group, true, null);
    consumer.registerMessageListener(new Inbox().concurrently());
    start(consumer);

    eventually(() -> {
      var traces = admin().queryMessage("RMQ_SYS_TRACE_TOPIC", id, 32, 0, Long.MAX_VALUE).getMessageList();
      assertThat(String.join("", bodies(traces))).contains("Pub\1", "EndTransaction\1", "SubBefore\1", "SubAfter\1");
    });
  }
}
