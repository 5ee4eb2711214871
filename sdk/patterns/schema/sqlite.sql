-- Escrow's tables for SQLite. docs/patterns.md says how each is used and pruned.

CREATE TABLE IF NOT EXISTS escrow_barrier (
  id         TEXT PRIMARY KEY,
  outcome    TEXT NOT NULL,  -- 'committed' by the local transaction, or 'rolled_back' by a check.
  created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS escrow_barrier_age ON escrow_barrier (created_at);

CREATE TABLE IF NOT EXISTS escrow_inbox (
  consumer_group TEXT NOT NULL,
  message_key    TEXT NOT NULL,
  created_at     TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (consumer_group, message_key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS escrow_inbox_age ON escrow_inbox (created_at);

-- AUTOINCREMENT, because a slow relay would delete a new row that had reused the id of one it sent.
CREATE TABLE IF NOT EXISTS escrow_outbox (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  topic      TEXT NOT NULL,
  message    BLOB NOT NULL,
  refusal    TEXT,  -- Why the broker will never take it. The relay passes over such a row.
  created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
