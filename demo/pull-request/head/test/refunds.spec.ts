import assert from "node:assert/strict";
import { mock, test } from "node:test";
import type { Order } from "../src/orders/store.ts";
import { refundOrder } from "../src/refunds/service.ts";

const order: Order = { id: "o1", merchantId: "m1", status: "paid", totalCents: 5000, currency: "EUR", paymentId: "p1" };
const input = { requestId: "r1", amountCents: 2000, reason: "damaged" };

function setup(earlier: unknown[] = []) {
  const tx = { query: async <Row>(sql: string) => (sql.startsWith("SELECT") ? earlier : []) as Row[] };
  const refund = mock.fn(async () => ({ reference: "g1" }));
  return { tx, gateway: { refund, capture: async () => assert.fail("unexpected capture") } };
}

test("refunds part of an order", async () => {
  const { tx, gateway } = setup();
  assert.equal((await refundOrder(tx, gateway, order, input)).refundedCents, 2000);
  assert.deepEqual(gateway.refund.mock.calls[0].arguments, ["p1", 2000, "refund:o1:r1"]);
});

test("answers a repeated request without paying twice", async () => {
  const { tx, gateway } = setup([{ id: "f1", ...input }]);
  assert.equal((await refundOrder(tx, gateway, order, input)).refund.id, "f1");
  assert.equal(gateway.refund.mock.callCount(), 0);
});

test("rejects an amount that is too large", async () => {
  const { tx, gateway } = setup();
  await assert.rejects(refundOrder(tx, gateway, order, { ...input, amountCents: 5001 }), { status: 422 });
});
