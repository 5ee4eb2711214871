package escrow.clients;

import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Mqadmin.row;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Scenario;
import org.junit.jupiter.api.Test;

class MqadminTopicTest extends Scenario {
  @Test
  void updateTopicAndTopicRoute() throws Exception {
    assertThat(mqadmin("updateTopic -c %s -t %s -r 5 -w 3", Broker.CLUSTER, topic)).contains("success");
    assertThat(mqadmin("topicRoute -t %s", topic)).contains(broker().address())
        .containsPattern("\"readQueueNums\":\\s*5").containsPattern("\"writeQueueNums\":\\s*3");
  }

  @Test
  void updateTopicAsOrdered() throws Exception {
    assertThat(mqadmin("updateTopic -b %s -t %s -r 2 -w 2 -o true", broker().address(), topic)).contains("success");
    consume().awaitExactly(sendAll(numbered("m", 2)));
  }

  @Test
  void deleteTopic() throws Exception {
    createTopic(1);
    send(message("deleted"));
    assertThat(mqadmin("deleteTopic -c %s -t %s", Broker.CLUSTER, topic)).contains("success");
    assertThat(mqadmin("topicList")).doesNotContain(topic);

    createTopic(1);
    assertThat(queuedBodies()).isEmpty();
  }

  @Test
  void topicList() throws Exception {
    useOwnBroker();
    send(message("m"));
    consume().await("m");
    assertThat(mqadmin("topicList").lines()).contains(topic, "%RETRY%" + group);
    assertThat(mqadmin("topicList -c")).containsPattern(row(Broker.CLUSTER, topic, group));
  }

  @Test
  void topicStatus() throws Exception {
    createTopic(2);
    for (String body : numbered("m", 3)) producer().send(message(body), queue(1));
    assertThat(mqadmin("topicStatus -t %s", topic))
        .containsPattern(row(Broker.NAME, 0, 0, 0)).containsPattern(row(Broker.NAME, 1, 0, 3));
  }

  @Test
  void clusterList() throws Exception {
    assertThat(mqadmin("clusterList")).doesNotContain("Exception")
        .containsPattern(row(Broker.CLUSTER, Broker.NAME, 0, broker().address()));
    assertThat(mqadmin("clusterList -m")).doesNotContain("Exception").containsPattern(row(Broker.CLUSTER, Broker.NAME));
  }

  @Test
  void brokerStatus() throws Exception {
    assertThat(mqadmin("brokerStatus -b %s", broker().address())).contains("brokerVersionDesc", "putTps");
  }
}
