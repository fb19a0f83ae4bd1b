import type { Queryable } from "../db.ts";
import type { Page } from "../http/paging.ts";

export interface Refund {
  id: string;
  orderId: string;
  requestId: string;
  amountCents: number;
  reason: string;
  gatewayReference: string | null;
}

const SELECT = `SELECT id, order_id AS "orderId", request_id AS "requestId", amount_cents AS "amountCents",
  reason, gateway_reference AS "gatewayReference" FROM refunds`;

export function allRefunds(db: Queryable, orderId: string): Promise<Refund[]> {
  return db.query<Refund>(`${SELECT} WHERE order_id = $1`, [orderId]);
}

export function listRefunds(db: Queryable, orderId: string, page: Page): Promise<Refund[]> {
  return db.query<Refund>(
    `${SELECT} WHERE order_id = $1 ORDER BY ${page.sort} ${page.direction}, id LIMIT $2 OFFSET $3`,
    [orderId, page.limit, page.offset],
  );
}

export async function insertRefund(tx: Queryable, refund: Refund): Promise<void> {
  await tx.query(
    `INSERT INTO refunds (id, order_id, request_id, amount_cents, reason, gateway_reference)
     VALUES ($1, $2, $3, $4, $5, $6)`,
    [refund.id, refund.orderId, refund.requestId, refund.amountCents, refund.reason, refund.gatewayReference],
  );
}
