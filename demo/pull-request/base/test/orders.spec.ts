import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { createApp } from "../src/app.ts";
import type { Db } from "../src/db.ts";

function setup(overrides = {}) {
  const order = { id: "o1", merchantId: "m1", status: "authorized", totalCents: 5000, paymentId: "p1" };
  const db: Db = {
    async query<Row>(sql: string) {
      if (sql.includes("FROM sessions")) return [{ merchantId: "m1" }] as Row[];
      return (sql.includes("FROM orders") ? [{ ...order, ...overrides }] : []) as Row[];
    },
    transaction: (work) => work(db),
  };
  const capture = mock.fn(async () => ({ reference: "g1" }));
  const app = createApp(db, { capture, refund: async () => assert.fail("unexpected refund") });
  const send = (method: string, path: string) =>
    app.handle({ method, path, query: new URLSearchParams(), sessionToken: "test" });
  return { send, capture };
}

test("captures the order total", async () => {
  const { send, capture } = setup();
  assert.equal((await send("POST", "/orders/o1/capture")).status, 200);
  assert.deepEqual(capture.mock.calls[0].arguments, ["p1", 5000, "capture:o1"]);
});

test("does not capture a paid order", async () => {
  const { send, capture } = setup({ status: "paid" });
  assert.equal((await send("POST", "/orders/o1/capture")).status, 409);
  assert.equal(capture.mock.callCount(), 0);
});

test("hides the orders of other merchants", async () => {
  const { send } = setup({ merchantId: "m2" });
  assert.equal((await send("GET", "/orders/o1")).status, 404);
  assert.equal((await send("POST", "/orders/o1/capture")).status, 404);
});
