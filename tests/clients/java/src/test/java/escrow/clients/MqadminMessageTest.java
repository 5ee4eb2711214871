package escrow.clients;

import static escrow.clients.support.Messages.keyed;
import static escrow.clients.support.Messages.numbered;
import static escrow.clients.support.Mqadmin.row;
import static org.assertj.core.api.Assertions.assertThat;

import escrow.clients.support.Broker;
import escrow.clients.support.Dialect;
import escrow.clients.support.Inbox;
import escrow.clients.support.Scenario;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.apache.rocketmq.client.producer.SendResult;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MqadminMessageTest extends Scenario {
  private SendResult sent;

  @BeforeEach
  void sendOneAmongOthers() throws Exception {
    createTopic(1);
    sendAll(numbered("other-", 2));
    sent = send(keyed(message("wanted"), "order-1"));
  }

  @Test
  void queryMsgById() throws Exception {
    consume();
    awaitStoredOffsets(3);
    String output = mqadmin(Dialect.queryMsgById(topic, sent.getOffsetMsgId()));
    assertShowsTheMessage(output);
    assertThat(output).contains("consumerGroup=" + group + ", trackType=CONSUMED,");
  }

  @Test
  void queryMsgByIdHandsTheMessageToAConsumer() throws Exception {
    var inbox = new Inbox();
    var consumer = start(newConsumer(inbox));
    inbox.await("wanted");
    String query = Dialect.queryMsgById(topic, sent.getOffsetMsgId());
    assertThat(mqadmin("%s -g %s -d %s", query, group, consumer.buildMQClientId())).contains("CR_SUCCESS");
    inbox.awaitExactly("other-0", "other-1", "wanted", "wanted");
  }

  @Test
  void queryMsgByKey() throws Exception {
    assertThat(mqadmin("queryMsgByKey -t %s -k order-1", topic)).containsPattern(row(sent.getMsgId(), 0, 2));
  }

  @Test
  void queryMsgByUniqueKey() throws Exception {
    assertShowsTheMessage(mqadmin("queryMsgByUniqueKey -t %s -i %s", topic, sent.getMsgId()));
  }

  @Test
  void queryMsgByOffset() throws Exception {
    assertShowsTheMessage(mqadmin("queryMsgByOffset -t %s -b %s -i 0 -o 2", topic, Broker.NAME));
  }

  private void assertShowsTheMessage(String output) throws IOException {
    assertThat(output).containsPattern(row("Topic:", topic)).containsPattern(row("Queue Offset:", 2))
        .contains("[order-1]", sent.getMsgId());
    // The tool saves the body under /tmp, and prints where.
    var path = Pattern.compile("Message Body Path:\\s+(\\S+)").matcher(output);
    assertThat(path.find()).as(output).isTrue();
    assertThat(Path.of(path.group(1))).hasContent("wanted");
    Files.delete(Path.of(path.group(1)));
  }
}
