package escrow.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import escrow.clients.support.Codes;
import escrow.clients.support.Scenario;
import java.util.Map;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.constant.PermName;
import org.junit.jupiter.api.Test;

class TopicTest extends Scenario {
  @Test
  void firstSendCreatesTheTopic() throws Exception {
    assertThatExceptionOfType(MQClientException.class).isThrownBy(() -> admin().examineTopicRouteInfo(topic))
        .matches(refusal -> refusal.getResponseCode() == Codes.TOPIC_NOT_EXIST);
    send(message("first"));
    assertThat(producer().fetchPublishMessageQueues(topic)).containsExactly(queue(0), queue(1), queue(2), queue(3));
  }

  @Test
  void topicIsCreatedAndWidenedOnRequest() throws Exception {
    createTopic(2);
    producer().send(message("before"), queue(1));
    createTopic(6);
    producer().send(message("after"), queue(5));

    assertThat(reader().fetchSubscribeMessageQueues(topic)).hasSize(6);
    consume().awaitExactly("before", "after");
  }

  @Test
  void readOnlyTopicRefusesSends() throws Exception {
    admin().createAndUpdateTopicConfig(broker().address(), new TopicConfig(topic, 1, 1, PermName.PERM_READ));
    assertThat(wire().send(topic, Map.of(), new byte[1]).getCode()).isEqualTo(Codes.NO_PERMISSION);
    assertThat(queuedBodies()).isEmpty();
  }

  @Test
  void creationOfTopicsCanBeTurnedOff() throws Exception {
    useOwnBroker("autoCreateTopicEnable=false");
    assertThatThrownBy(() -> send(message("early"))).hasMessageContaining("No route info");
    assertThat(wire().send(topic, Map.of(), new byte[1]).getCode()).isEqualTo(Codes.TOPIC_NOT_EXIST);

    createTopic(1);
    assertThat(send(message("late")).getQueueOffset()).isZero();
  }

  @Test
  void creationOfGroupsCanBeTurnedOff() throws Exception {
    useOwnBroker("autoCreateSubscriptionGroup=false");
    send(message("guarded"));
    assertThatExceptionOfType(MQBrokerException.class).isThrownBy(this::queuedBodies)
        .matches(refusal -> refusal.getResponseCode() == Codes.GROUP_NOT_EXIST);

    mqadmin("updateSubGroup -b %s -g %s", broker().address(), group);
    consume().awaitExactly("guarded");
  }
}
