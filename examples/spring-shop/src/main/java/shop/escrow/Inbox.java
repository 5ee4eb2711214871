package shop.escrow;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** Gives a message one effect, however often it is delivered: its key and its SQL commit together. */
public class Inbox {
  private static final Logger LOG = LoggerFactory.getLogger(Inbox.class);

  private final JdbcTemplate database;

  public Inbox(JdbcTemplate database) {
    this.database = database;
  }

  @Transactional
  public void once(String group, String key, Runnable sql) {
    String insert = "INSERT INTO escrow_inbox (consumer_group, message_key) VALUES (?, ?) ON CONFLICT DO NOTHING";
    if (database.update(insert, group, key) == 1) {
      sql.run();
    } else {
      LOG.info("{} has already handled {}", group, key);
    }
  }
}
