import type { Db } from "../db.ts";
import { readPage } from "../http/paging.ts";
import { HttpError, type Router } from "../http/router.ts";
import type { Gateway } from "../payments/gateway.ts";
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
}
