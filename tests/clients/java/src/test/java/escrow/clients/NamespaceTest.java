package escrow.clients;

import static escrow.clients.support.Messages.bodies;
import static org.apache.rocketmq.client.producer.LocalTransactionState.COMMIT_MESSAGE;
import static org.apache.rocketmq.client.producer.LocalTransactionState.ROLLBACK_MESSAGE;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import escrow.clients.support.Verdicts;
import java.util.HashMap;
import java.util.List;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation")
class NamespaceTest extends Scenario {
  @Test
  void namespacesKeepChecksDeliveriesAndRetriesApart() throws Exception {
    var inboxes = new HashMap<String, Inbox>();
    for (String namespace : List.of("blue", "green")) {
      var producer = newTransactionProducer(
          Verdicts.onlyWhenChecked(body -> body.equals(namespace) ? COMMIT_MESSAGE : ROLLBACK_MESSAGE));
      producer.setNamespace(namespace);
      start(producer).sendMessageInTransaction(message(namespace), null);

      var inbox = new Inbox(message -> message.getReconsumeTimes() > 0);
      var consumer = newConsumer(inbox);
      consumer.setNamespace(namespace);
      start(consumer);
      inboxes.put(namespace, inbox);
    }

    for (var entry : inboxes.entrySet()) {
      String namespace = entry.getKey();
      entry.getValue().awaitExactly(namespace, namespace);
      assertThat(bodies(queued(namespace + "%" + topic))).containsExactly(namespace);
    }
  }
}
