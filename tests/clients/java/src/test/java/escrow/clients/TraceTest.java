package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static escrow.clients.support.Waits.eventually;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.time.Duration;
import java.util.ArrayList;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class TraceTest extends Scenario {
  @Test
  void traceOfATransactionIsFoundByItsMessageId() throws Exception {
    var producer = new TransactionMQProducer(null, producerGroup, null, true, null);
    producer.setTransactionListener(new Verdicts(body -> COMMIT_MESSAGE));
    start(producer);
    var consumer = new DefaultMQPushConsumer(group, true, null);
    consumer.registerMessageListener(new Inbox().concurrently());
    start(consumer);

    // Clients drop a trace that they cannot send within a fixed few seconds, so one message may not be enough.
    var ids = new ArrayList<String>();
    long began = System.nanoTime();
    eventually(() -> {
      if (ids.size() <= Duration.ofNanos(System.nanoTime() - began).toSeconds() / 10) {
        ids.add(producer.sendMessageInTransaction(message("traced"), null).getMsgId());
      }
      assertThat(ids).anySatisfy(
          id -> assertThat(traceOf(id)).contains("Pub\1", "EndTransaction\1", "SubBefore\1", "SubAfter\1"));
    });
  }

  private String traceOf(String id) {
    try {
      var traces = admin().queryMessage("RMQ_SYS_TRACE_TOPIC", id, 32, 0, Long.MAX_VALUE).getMessageList();
      return String.join("", bodies(traces));
    } catch (Exception noneYet) {
      return noneYet.toString();
    }
  }
}
