CREATE TABLE sessions (
  token_hash  text PRIMARY KEY,
  merchant_id text NOT NULL,
  expires_at  timestamptz NOT NULL
);

CREATE TABLE orders (
  id          text PRIMARY KEY,
  merchant_id text NOT NULL,
  status      text NOT NULL CHECK (status IN ('authorized', 'paid')),
  total_cents integer NOT NULL CHECK (total_cents > 0),
  currency    text NOT NULL,
  payment_id  text NOT NULL,
  created_at  timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX orders_by_merchant ON orders (merchant_id, created_at);
