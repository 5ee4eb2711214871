package escrow.clients.support;

import java.util.Collection;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** A transaction listener that decides by a message's body and remembers the checks it got. */
public final class Verdicts implements TransactionListener {
  @FunctionalInterface
  public interface Rule {
    LocalTransactionState decide(String body) throws Exception;
  }

  public record Check(MessageExt message, long at) {}

  private final Rule local;
  private final Rule onCheck;
  private final Queue<Check> checks = new ConcurrentLinkedQueue<>();

  public Verdicts(Rule local, Rule onCheck) {
    this.local = local;
    this.onCheck = onCheck;
  }

  public Verdicts(Rule always) {
    this(always, always);
  }

  /** Leaves every transaction to its check. */
  public static Verdicts onlyWhenChecked(Rule onCheck) {
    return new Verdicts(body -> LocalTransactionState.UNKNOW, onCheck);
  }

  public Collection<Check> checks() {
    return checks;
  }

  @Override
  public LocalTransactionState executeLocalTransaction(Message message, Object unused) {
    return apply(local, message);
  }

  @Override
  public LocalTransactionState checkLocalTransaction(MessageExt message) {
    checks.add(new Check(message, System.currentTimeMillis()));
    return apply(onCheck, message);
  }

  private static LocalTransactionState apply(Rule rule, Message message) {
    try {
      return rule.decide(Messages.body(message));
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
