import type { Queryable } from "../db.ts";
import type { Page } from "../http/paging.ts";
import { HttpError, type Session } from "../http/router.ts";

export interface Order {
  id: string;
  merchantId: string;
  status: "authorized" | "paid";
  totalCents: number;
  currency: string;
  paymentId: string;
}

const SELECT = `SELECT id, merchant_id AS "merchantId", status, total_cents AS "totalCents",
  currency, payment_id AS "paymentId" FROM orders`;

export async function getOrder(db: Queryable, id: string): Promise<Order> {
  const [order] = await db.query<Order>(`${SELECT} WHERE id = $1`, [id]);
  if (!order) throw new HttpError(404, "No such order");
  return order;
}

/** Like getOrder, and holds the row lock until the transaction ends. */
export async function lockOrder(tx: Queryable, id: string): Promise<Order> {
  const [order] = await tx.query<Order>(`${SELECT} WHERE id = $1 FOR UPDATE`, [id]);
  if (!order) throw new HttpError(404, "No such order");
  return order;
}

/** Answers 404 rather than 403, so that the reply does not reveal which ids exist. */
export function assertOwner(session: Session, order: Order): void {
  if (order.merchantId !== session.merchantId) throw new HttpError(404, "No such order");
}

export function listOrders(db: Queryable, merchantId: string, page: Page): Promise<Order[]> {
  return db.query<Order>(
    `${SELECT} WHERE merchant_id = $1 ORDER BY ${page.sort} ${page.direction}, id LIMIT $2 OFFSET $3`,
    [merchantId, page.limit, page.offset],
  );
}

export async function markPaid(tx: Queryable, id: string): Promise<void> {
  await tx.query("UPDATE orders SET status = 'paid' WHERE id = $1", [id]);
}
