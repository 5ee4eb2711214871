package shop;

import java.util.UUID;

/** What the order service tells the stock service. */
public record OrderPlaced(UUID id, String item, int quantity) {
  public static final String TOPIC = "orders";
}
