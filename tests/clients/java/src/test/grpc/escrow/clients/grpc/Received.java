package escrow.clients.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A message as a client showed it to its application, and when. */
record Received(String id, String topic, byte[] bytes, String tag, List<String> keys, String messageGroup,
    Map<String, String> properties, int attempt, long at) {
  static final String PROPERTY = "property.";

  static Received of(Map<String, String> fields) {
    var properties = new HashMap<String, String>();
    fields.forEach((field, value) -> {
      if (field.startsWith(PROPERTY)) properties.put(field.substring(PROPERTY.length()), value);
    });
    return new Received(fields.get("messageId"), fields.get("topic"), Base64.getDecoder().decode(fields.get("body")),
        fields.get("tag"), List.of(fields.get("keys").split(" ")), fields.get("messageGroup"), properties,
        Integer.parseInt(fields.get("attempt")), System.currentTimeMillis());
  }

  String body() {
    return new String(bytes, UTF_8);
  }
}
