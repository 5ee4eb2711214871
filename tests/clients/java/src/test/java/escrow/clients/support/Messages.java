package escrow.clients.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.rocketmq.common.message.Message;

/** Tests tell messages apart by their bodies, which are text. */
public final class Messages {
  private Messages() {}

  public static String body(Message message) {
    return new String(message.getBody(), UTF_8);
  }

  public static List<String> bodies(Collection<? extends Message> messages) {
    return messages.stream().map(Messages::body).toList();
  }

  public static List<String> numbered(String prefix, int count) {
    return IntStream.range(0, count).mapToObj(n -> prefix + n).toList();
  }

  public static Message with(Message message, String property, Object value) {
    message.putUserProperty(property, value.toString());
    return message;
  }

  public static Message tagged(Message message, String tag) {
    message.setTags(tag);
    return message;
  }

  public static Message keyed(Message message, String... keys) {
    message.setKeys(List.of(keys));
    return message;
  }
}
