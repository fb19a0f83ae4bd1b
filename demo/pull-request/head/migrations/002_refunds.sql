CREATE TABLE refunds (
  id                text PRIMARY KEY,
  order_id          text NOT NULL REFERENCES orders (id),
  request_id        text NOT NULL,
  amount_cents      integer NOT NULL CHECK (amount_cents > 0),
  reason            text NOT NULL,
  gateway_reference text,
  created_at        timestamptz NOT NULL DEFAULT now(),
  UNIQUE (order_id, request_id)
);
