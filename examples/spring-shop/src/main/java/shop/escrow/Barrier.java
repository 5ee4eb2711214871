package shop.escrow;

import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.COMMIT;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.ROLLBACK;
import static org.apache.rocketmq.spring.core.RocketMQLocalTransactionState.UNKNOWN;

import java.time.Duration;
import java.util.UUID;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.apache.rocketmq.spring.support.RocketMQHeaders;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/**
 * Sends a message if and only if some SQL commits. The local transaction and the broker's check both try to insert the
 * message's id, and the row that gets there first is the verdict.
 */
@RocketMQTransactionListener
public class Barrier implements RocketMQLocalTransactionListener {
  private static final Logger LOG = LoggerFactory.getLogger(Barrier.class);
  private static final String ID = "ESCROW_BARRIER_ID";

  /** Half the age at which rows are pruned. For an older message, a missing row proves nothing. */
  private static final Duration TRUSTED_AGE = Duration.ofDays(7).dividedBy(2);

  /** Neither the SQL nor the message takes effect. */
  public static class RolledBackException extends RuntimeException {
    RolledBackException(Throwable cause) {
      super("rolled back", cause);
    }
  }

  /** The database did not say. Both take effect or neither does, as a later check finds. */
  public static class InDoubtException extends RuntimeException {
    InDoubtException(Throwable cause) {
      super("not yet known", cause);
    }
  }

  /** Carries the outcome past the client, which swallows a listener's exceptions. */
  private static final class Work {
    Runnable sql;
    RocketMQLocalTransactionState verdict = ROLLBACK;
    RuntimeException failure;
  }

  private final RocketMQTemplate broker;
  private final JdbcTemplate database;
  private final TransactionTemplate transactions;

  public Barrier(RocketMQTemplate broker, JdbcTemplate database, TransactionTemplate transactions) {
    this.broker = broker;
    this.database = database;
    this.transactions = transactions;
  }

  /** Returns once {@code sql} has committed. If the broker does not take the message, it throws and runs nothing. */
  public void send(String topic, Object payload, Runnable sql) {
    Assert.state(!TransactionSynchronizationManager.isActualTransactionActive(),
        "Do not send inside @Transactional: the message would be committed before the database is");
    var work = new Work();
    work.sql = sql;
    var message = MessageBuilder.withPayload(payload).setHeader(ID, UUID.randomUUID().toString()).build();
    broker.sendMessageInTransaction(topic, message, work);
    if (work.verdict == ROLLBACK) throw new RolledBackException(work.failure);
    if (work.verdict == UNKNOWN) throw new InDoubtException(work.failure);
  }

  /** Runs once the broker holds the message, hidden from consumers. */
  @Override
  public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object argument) {
    var work = (Work) argument;
    String id = message.getHeaders().get(ID, String.class);
    work.verdict = UNKNOWN;
    try {
      transactions.executeWithoutResult(status -> {
        Assert.state(claim(id, "committed"), "A check came first, and has rolled the message back");
        work.sql.run();
      });
      work.verdict = COMMIT;
    } catch (RuntimeException failure) {
      // A commit that throws may still have happened, so only the table can tell.
      work.failure = failure;
      work.verdict = settle(id, true);
    }
    return work.verdict;
  }

  /** Runs when the broker has had no verdict, perhaps on another instance of the service. */
  @Override
  public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
    var headers = message.getHeaders();
    if (!headers.containsKey(ID)) return UNKNOWN;
    long born = Long.parseLong(headers.get(RocketMQHeaders.PREFIX + RocketMQHeaders.BORN_TIMESTAMP).toString());
    return settle(headers.get(ID, String.class), System.currentTimeMillis() - born < TRUSTED_AGE.toMillis());
  }

  private RocketMQLocalTransactionState settle(String id, boolean mayRollBack) {
    try {
      // The primary key makes this wait for a local transaction that is running, and shuts out one that is late.
      if (mayRollBack) claim(id, "rolled_back");
      var outcome = database.queryForList("SELECT outcome FROM escrow_barrier WHERE id = ?", String.class, id);
      if (outcome.isEmpty()) return UNKNOWN;
      return outcome.get(0).equals("committed") ? COMMIT : ROLLBACK;
    } catch (DataAccessException failure) {
      LOG.warn("Transaction {} stays in doubt", id, failure);
      return UNKNOWN;
    }
  }

  private boolean claim(String id, String outcome) {
    String insert = "INSERT INTO escrow_barrier (id, outcome) VALUES (?, ?) ON CONFLICT DO NOTHING";
    return database.update(insert, id, outcome) == 1;
  }
}
