-- Escrow's tables for MySQL and MariaDB. docs/patterns.md says how each is used and pruned.
-- Keys are binary, because a text collation would take 'a', 'A' and 'a ' for one key.

CREATE TABLE IF NOT EXISTS escrow_barrier (
  id         VARBINARY(64) PRIMARY KEY,
  outcome    VARCHAR(11) NOT NULL,  -- 'committed' by the local transaction, or 'rolled_back' by a check.
  created_at DATETIME NOT NULL DEFAULT (UTC_TIMESTAMP()),
  INDEX escrow_barrier_age (created_at)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS escrow_inbox (
  consumer_group VARBINARY(255) NOT NULL,
  message_key    VARBINARY(255) NOT NULL,
  created_at     DATETIME NOT NULL DEFAULT (UTC_TIMESTAMP()),
  PRIMARY KEY (consumer_group, message_key),
  INDEX escrow_inbox_age (created_at)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS escrow_outbox (
  id         BIGINT AUTO_INCREMENT PRIMARY KEY,
  topic      VARCHAR(255) NOT NULL,
  message    LONGBLOB NOT NULL,
  refusal    BLOB,  -- Why the broker will never take it. The relay passes over such a row.
  created_at DATETIME NOT NULL DEFAULT (UTC_TIMESTAMP())
) ENGINE = InnoDB;
