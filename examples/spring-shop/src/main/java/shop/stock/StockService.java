package shop.stock;

import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.util.Assert;
import shop.OrderPlaced;
import shop.escrow.Inbox;

/** Deducts each order from the stock, once. */
@SpringBootApplication
@Import(Inbox.class)
public class StockService {
  private static final String GROUP = "stock-service";

  public static void main(String[] args) {
    new SpringApplicationBuilder(StockService.class).profiles("stock").run(args);
  }

  @Component
  @RocketMQMessageListener(topic = OrderPlaced.TOPIC, consumerGroup = GROUP)
  static class Deductions implements RocketMQListener<OrderPlaced> {
    private final Inbox inbox;
    private final JdbcTemplate database;

    Deductions(Inbox inbox, JdbcTemplate database) {
      this.inbox = inbox;
      this.database = database;
    }

    /** An exception also rolls back the inbox's row, so the broker's retry counts as the first time. */
    @Override
    public void onMessage(OrderPlaced order) {
      inbox.once(GROUP, order.id().toString(), () -> {
        int rows = database.update("UPDATE stock SET available = available - ? WHERE item = ? AND available >= ?",
            order.quantity(), order.item(), order.quantity());
        Assert.state(rows == 1, () -> "Not enough in stock for " + order);
      });
    }
  }
}
