import type { Delivery } from "../deliveries.js";
import { found, pageSize, Refusal, unprocessable } from "../http.js";
import { type Routes, requireAppJwt } from "./route.js";

// The shorter of GitHub's two windows: Enterprise Server allows 7 days.
const REDELIVERY_WINDOW_MS = 3 * 24 * 3_600_000;

export const deliveryRoutes: Routes = {
  "GET /app/hook/deliveries": (call) => {
    requireAppJwt(call);
    const { cursor, status } = Object.fromEntries(call.url.searchParams);
    const newestFirst = call.deliveries.attempts.toReversed();
    const start = cursor === undefined ? 0 : newestFirst.findIndex((delivery) => cursorOf(delivery) === cursor);
    if (start < 0) throw new Refusal(400, "Invalid cursor");
    const rest = newestFirst.slice(start).filter((delivery) => !status || status === outcomeOf(delivery));
    const size = pageSize(call.url);
    const headers: Record<string, string> = { "content-type": "application/json; charset=utf-8" };
    const next = rest[size];
    if (next) {
      const target = new URL(call.url);
      target.searchParams.set("cursor", cursorOf(next));
      headers.link = `<${target}>; rel="next"`;
    }
    return { status: 200, headers, body: Buffer.from(`[${rest.slice(0, size).map(deliveryText).join(",")}]`) };
  },

  "POST /app/hook/deliveries/{delivery_id}/attempts": (call) => {
    requireAppJwt(call);
    const delivery = found(call.deliveries.attempts.find(({ id }) => String(id) === call.params.delivery_id));
    if (Date.now() - Date.parse(delivery.delivered_at) > REDELIVERY_WINDOW_MS) {
      throw unprocessable("This delivery is too old to be redelivered");
    }
    call.deliveries.redeliver(delivery);
    return { status: 202, body: {} };
  },
};

function cursorOf({ id }: Delivery) {
  return `v1_${id.toString(36)}`;
}

function outcomeOf({ status_code }: Delivery) {
  return status_code < 400 ? "success" : "failure";
}

// JSON.stringify cannot write a number this large.
function deliveryText({ id, url: _url, payload: _payload, ...fields }: Delivery) {
  return `{"id":${id},${JSON.stringify(fields).slice(1)}`;
}
