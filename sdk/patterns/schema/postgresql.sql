-- Escrow's tables for PostgreSQL. docs/patterns.md says how each is used and pruned.

CREATE TABLE IF NOT EXISTS escrow_barrier (
  id         VARCHAR(64) COLLATE "C" PRIMARY KEY,
  outcome    VARCHAR(11) NOT NULL,  -- 'committed' by the local transaction, or 'rolled_back' by a check.
  created_at TIMESTAMPTZ NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX IF NOT EXISTS escrow_barrier_age ON escrow_barrier (created_at);

CREATE TABLE IF NOT EXISTS escrow_inbox (
  consumer_group VARCHAR(255) COLLATE "C" NOT NULL,
  message_key    VARCHAR(255) COLLATE "C" NOT NULL,
  created_at     TIMESTAMPTZ NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (consumer_group, message_key)
);
CREATE INDEX IF NOT EXISTS escrow_inbox_age ON escrow_inbox (created_at);

CREATE TABLE IF NOT EXISTS escrow_outbox (
  id         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  topic      VARCHAR(255) NOT NULL,
  message    BYTEA NOT NULL,
  refusal    TEXT,  -- Why the broker will never take it. The relay passes over such a row.
  created_at TIMESTAMPTZ NOT NULL DEFAULT CURRENT_TIMESTAMP
);
