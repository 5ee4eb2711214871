package shop.order;

import java.util.List;
import java.util.UUID;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import shop.OrderPlaced;
import shop.escrow.Barrier;

/** Takes orders. Each one that is stored is announced, and no other. */
@SpringBootApplication
@Import(Barrier.class)
public class OrderService {
  public static void main(String[] args) {
    new SpringApplicationBuilder(OrderService.class).profiles("order").run(args);
  }

  @RestController
  static class Orders {
    private final Barrier barrier;
    private final JdbcTemplate database;

    Orders(Barrier barrier, JdbcTemplate database) {
      this.barrier = barrier;
      this.database = database;
    }

    /** Not {@code @Transactional}: the barrier opens the transaction, and answers the broker after its commit. */
    @PostMapping("/orders")
    OrderPlaced place(@RequestParam String item, @RequestParam int quantity) {
      var order = new OrderPlaced(UUID.randomUUID(), item, quantity);
      try {
        barrier.send(OrderPlaced.TOPIC, order,
            () -> database.update("INSERT INTO orders VALUES (?, ?, ?)", order.id(), item, quantity));
      } catch (Barrier.RolledBackException e) {
        throw new ResponseStatusException(HttpStatus.CONFLICT, "The order was not placed", e);
      }
      return order;
    }
  }

  /** Unless it knows its topics, a restarted producer cannot be asked about anything until its first send. */
  @Bean
  static BeanPostProcessor connectAtStart() {
    return new BeanPostProcessor() {
      @Override
      public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof DefaultMQProducer producer) producer.setTopics(List.of(OrderPlaced.TOPIC));
        return bean;
      }
    };
  }
}
