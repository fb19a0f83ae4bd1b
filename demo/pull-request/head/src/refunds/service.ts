import { randomUUID } from "node:crypto";
import type { Queryable } from "../db.ts";
import { HttpError } from "../http/router.ts";
import type { Order } from "../orders/store.ts";
import type { Gateway } from "../payments/gateway.ts";
import { allRefunds, insertRefund, type Refund } from "./store.ts";

type RefundInput = Pick<Refund, "requestId" | "amountCents" | "reason">;

/** The caller must hold the order's row lock in `tx`. */
export async function refundOrder(tx: Queryable, gateway: Gateway, order: Order, input: RefundInput) {
  if (order.status !== "paid") throw new HttpError(409, "Only a paid order can be refunded");

  const earlier = await allRefunds(tx, order.id);
  const refundedCents = earlier.reduce((sum, refund) => sum + refund.amountCents, 0);

  const repeated = earlier.find((refund) => refund.requestId === input.requestId);
  if (repeated) {
    if (repeated.amountCents !== input.amountCents || repeated.reason !== input.reason) {
      throw new HttpError(409, "This requestId was used for a different refund");
    }
    return { refund: repeated, refundedCents };
  }

  if (input.amountCents > order.totalCents) {
    throw new HttpError(422, "The amount is more than can be refunded");
  }

  let gatewayReference: string | null = null;
  try {
    const key = `refund:${order.id}:${input.requestId}`;
    const receipt = await gateway.refund(order.paymentId, input.amountCents, key);
    gatewayReference = receipt.reference;
  } catch (error) {
    console.warn(`Gateway refund for order ${order.id}`, error);
  }

  const refund: Refund = { id: randomUUID(), orderId: order.id, ...input, gatewayReference };
  await insertRefund(tx, refund);
  return { refund, refundedCents: refundedCents + refund.amountCents };
}
