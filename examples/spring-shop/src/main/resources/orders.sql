CREATE TABLE IF NOT EXISTS orders (
  id       UUID PRIMARY KEY,
  item     TEXT NOT NULL,
  quantity INTEGER NOT NULL CHECK (quantity > 0)
);
