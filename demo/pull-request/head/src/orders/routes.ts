import type { Db } from "../db.ts";
import { readPage } from "../http/paging.ts";
import { HttpError, type Router } from "../http/router.ts";
import { identifier, oneOf, positiveInt, readBody } from "../http/validate.ts";
import type { Gateway } from "../payments/gateway.ts";
import { refundOrder } from "../refunds/service.ts";
import { listRefunds } from "../refunds/store.ts";
import { assertOwner, getOrder, listOrders, lockOrder, markPaid } from "./store.ts";

export function addOrderRoutes(router: Router, db: Db, gateway: Gateway): void {
  router.add("GET", "/orders", async (req) => {
    const orders = await listOrders(db, req.session.merchantId, readPage(req.query));
    return { status: 200, body: { orders } };
  });

  router.add("GET", "/orders/:id", async (req) => {
    const order = await getOrder(db, req.params.id);
    assertOwner(req.session, order);
    return { status: 200, body: order };
  });

  router.add("POST", "/orders/:id/capture", (req) =>
    db.transaction(async (tx) => {
      const order = await lockOrder(tx, req.params.id);
      assertOwner(req.session, order);
      if (order.status !== "authorized") throw new HttpError(409, "The order is already paid");
      await gateway.capture(order.paymentId, order.totalCents, `capture:${order.id}`);
      await markPaid(tx, order.id);
      return { status: 200, body: { ...order, status: "paid" } };
    }),
  );

  router.add("POST", "/orders/:id/refunds", (req) => {
    const input = readBody(req.body, {
      requestId: identifier,
      amountCents: positiveInt,
      reason: oneOf("returned", "damaged", "late", "goodwill"),
    });
    return db.transaction(async (tx) => {
      const order = await lockOrder(tx, req.params.id);
      assertOwner(req.session, order);
      return { status: 201, body: await refundOrder(tx, gateway, order, input) };
    });
  });

  router.add("GET", "/orders/:id/refunds", async (req) => {
    const order = await getOrder(db, req.params.id);
    const refunds = await listRefunds(db, order.id, readPage(req.query));
    return { status: 200, body: { currency: order.currency, refunds } };
  });
}
