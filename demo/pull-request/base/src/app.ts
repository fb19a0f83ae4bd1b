import type { Db } from "./db.ts";
import { Router } from "./http/router.ts";
import { addOrderRoutes } from "./orders/routes.ts";
import type { Gateway } from "./payments/gateway.ts";

export function createApp(db: Db, gateway: Gateway): Router {
  const router = new Router(db);
  addOrderRoutes(router, db, gateway);
  return router;
}
