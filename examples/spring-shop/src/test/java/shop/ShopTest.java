package shop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.apache.rocketmq.remoting.protocol.RequestCode.CHECK_TRANSACTION_STATE;
import static org.apache.rocketmq.remoting.protocol.RequestCode.END_TRANSACTION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.apache.rocketmq.client.hook.SendMessageContext;
import org.apache.rocketmq.client.hook.SendMessageHook;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;
import shop.escrow.Barrier;
import shop.order.OrderService;
import shop.stock.StockService;

/** Forces each race on a real broker and PostgreSQL, which {@code tests/clients/run spring-shop} starts. */
@ExtendWith(OutputCaptureExtension.class)
@Timeout(value = 4, unit = MINUTES)
class ShopTest {
  private static final int INITIAL_STOCK = 100;

  private static ConfigurableApplicationContext orders;
  private static ConfigurableApplicationContext stock;
  private static Interference interference;

  /** Hooks into the order service's producer. */
  private static final class Interference implements RPCHook, SendMessageHook {
    volatile boolean losesVerdicts;
    volatile boolean losesChecks = true; // The broker asks every second, so a check comes just when a test wants one.
    volatile Runnable beforeLocalTransaction = () -> {};

    @Override
    public void doBeforeRequest(String address, RemotingCommand request) {
      int code = request.getCode();
      if (losesVerdicts && code == END_TRANSACTION || losesChecks && code == CHECK_TRANSACTION_STATE) {
        throw new IllegalStateException("lost on the way");
      }
    }

    @Override
    public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {}

    @Override
    public void sendMessageBefore(SendMessageContext context) {}

    @Override
    public void sendMessageAfter(SendMessageContext context) {
      beforeLocalTransaction.run();
    }

    @Override
    public String hookName() {
      return "interference";
    }
  }

  @BeforeAll
  static void startServices() {
    Awaitility.setDefaultTimeout(Duration.ofSeconds(90));
    Awaitility.doNotCatchUncaughtExceptionsByDefault();
    escrow("topic", "create", OrderPlaced.TOPIC);
    startStock();
    startOrders();
  }

  @AfterAll
  static void stopServices() {
    orders.close();
    stock.close();
  }

  @BeforeEach
  void resetInterference() {
    interference.losesChecks = true;
    interference.beforeLocalTransaction = () -> {};
  }

  /** Once the broker has nothing left to settle or deliver, exactly the stored orders have been deducted. */
  @AfterEach
  void booksBalance() {
    await().untilAsserted(() -> {
      assertThat(escrow("txn", "list", "--state", "pending")).isEmpty();
      assertThat(escrow("txn", "list", "--state", "committed")).hasSize(count(orders, "orders"));
    });
    await().until(() -> count(stock, "escrow_inbox") == count(orders, "orders"));
    int ordered = database(orders).queryForObject("SELECT coalesce(sum(quantity), 0) FROM orders", Integer.class);
    assertThat(database(stock).queryForObject("SELECT available FROM stock", Integer.class))
        .isEqualTo(INITIAL_STOCK - ordered);
  }

  @Test
  void orderWhoseSqlFailsIsNeverAnnounced() throws Exception {
    assertThat(order(-1).get().statusCode()).isEqualTo(409);
  }

  @Test
  void lostVerdictIsMadeUpForByTheRestartedService() throws Exception {
    interference.losesVerdicts = true;
    assertThat(order(2).get().statusCode()).isEqualTo(200);
    orders.close();
    assertThat(escrow("txn", "list", "--state", "pending")).hasSize(1);
    startOrders();
    interference.losesChecks = false;
  }

  @Test
  void checkDuringTheLocalTransactionWaitsForIt() throws Exception {
    CompletableFuture<HttpResponse<String>> reply;
    try (var blocker = orders.getBean(DataSource.class).getConnection()) {
      blocker.setAutoCommit(false);
      blocker.createStatement().execute("LOCK TABLE orders");
      reply = order(3);
      await().until(() -> count(orders, "pg_stat_activity WHERE wait_event = 'relation'") > 0);
      interference.losesChecks = false;
      await().until(() -> count(orders, """
          pg_stat_activity WHERE wait_event = 'transactionid' AND query LIKE 'INSERT INTO escrow_barrier%'""") > 0);
      blocker.commit();
    }
    assertThat(reply.get().statusCode()).isEqualTo(200);
  }

  @Test
  void checkBeforeTheLocalTransactionShutsItOut() throws Exception {
    String fences = "escrow_barrier WHERE outcome = 'rolled_back'";
    int before = count(orders, fences);
    interference.beforeLocalTransaction = () -> {
      interference.losesChecks = false;
      await().until(() -> count(orders, fences) > before);
    };
    assertThat(order(5).get().statusCode()).isEqualTo(409);
  }

  @Test
  void redeliveryDeductsNothing(CapturedOutput log) throws Exception {
    String id = new ObjectMapper().readTree(order(7).get().body()).get("id").asText();
    booksBalance();
    stock.close();
    escrow("group", "reset", "stock-service", "--topic", OrderPlaced.TOPIC, "--to", "earliest", "--yes");
    startStock();
    await().until(() -> log.getOut().contains("has already handled " + id));
  }

  @Test
  void sendInsideATransactionIsRefused() {
    var barrier = orders.getBean(Barrier.class);
    assertThatIllegalStateException()
        .isThrownBy(() -> orders.getBean(TransactionTemplate.class)
            .executeWithoutResult(status -> barrier.send(OrderPlaced.TOPIC, "early", () -> {})))
        .withMessageContaining("@Transactional");
  }

  private static void startOrders() {
    orders = new SpringApplicationBuilder(OrderService.class).profiles("order").run("--server.port=0");
    interference = new Interference();
    @SuppressWarnings("deprecation")
    var producer = orders.getBean(RocketMQTemplate.class).getProducer().getDefaultMQProducerImpl();
    producer.registerSendMessageHook(interference);
    producer.getMqClientFactory().getMQClientAPIImpl().getRemotingClient().registerRPCHook(interference);
    // On a busy machine, a first look-up can outlast the client's 3 s.
    await().ignoreExceptions().until(() -> !producer.fetchPublishMessageQueues(OrderPlaced.TOPIC).isEmpty());
  }

  private static void startStock() {
    stock = new SpringApplicationBuilder(StockService.class).profiles("stock").run();
  }

  private static CompletableFuture<HttpResponse<String>> order(int quantity) {
    String port = orders.getEnvironment().getProperty("local.server.port");
    var address = URI.create("http://127.0.0.1:" + port + "/orders?item=teapot&quantity=" + quantity);
    var request = HttpRequest.newBuilder(address).POST(HttpRequest.BodyPublishers.noBody()).build();
    return HttpClient.newHttpClient().sendAsync(request, HttpResponse.BodyHandlers.ofString());
  }

  private static JdbcTemplate database(ConfigurableApplicationContext service) {
    return service.getBean(JdbcTemplate.class);
  }

  private static int count(ConfigurableApplicationContext service, String rows) {
    return database(service).queryForObject("SELECT count(*) FROM " + rows, Integer.class);
  }

  private static JsonNode escrow(String... arguments) {
    var command = new ArrayList<>(List.of(System.getenv("ESCROW_BIN")));
    command.addAll(List.of(arguments));
    command.addAll(List.of("--json", "--server", System.getenv("DASHBOARD_URL")));
    try {
      Process process = new ProcessBuilder(command).start();
      byte[] output = process.getInputStream().readAllBytes();
      String errors = new String(process.getErrorStream().readAllBytes(), UTF_8);
      assertThat(process.waitFor()).as("%s: %s", command, errors).isZero();
      return new ObjectMapper().readTree(output);
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
