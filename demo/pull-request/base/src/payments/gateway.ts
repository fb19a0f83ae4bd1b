export class GatewayError extends Error {}

export interface Receipt {
  reference: string;
}

/**
 * Each call rejects with a GatewayError if the gateway declines or cannot be reached.
 * Repeating a successful call with the same key returns its receipt and moves no more money.
 */
export interface Gateway {
  capture(paymentId: string, amountCents: number, idempotencyKey: string): Promise<Receipt>;
  refund(paymentId: string, amountCents: number, idempotencyKey: string): Promise<Receipt>;
}

export function createGateway(baseUrl: string, apiKey: string): Gateway {
  const operation = (name: string) => async (paymentId: string, amountCents: number, key: string) => {
    try {
      const response = await fetch(`${baseUrl}/payments/${encodeURIComponent(paymentId)}/${name}`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${apiKey}`,
          "content-type": "application/json",
          "idempotency-key": key,
        },
        body: JSON.stringify({ amount: amountCents }),
        signal: AbortSignal.timeout(10_000),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const { reference } = JSON.parse(text);
      if (typeof reference !== "string") throw new Error("The reply has no reference");
      return { reference };
    } catch (cause) {
      throw new GatewayError(`Could not ${name} payment ${paymentId}`, { cause });
    }
  };
  return { capture: operation("capture"), refund: operation("refund") };
}
