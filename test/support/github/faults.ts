import { STATUS_CODES } from "node:http";
import { Refusal } from "./http.js";

export interface Fault {
  status: number;
  headers?: Record<string, string>;
  message?: string;
  /** Perform the write first, so that the client cannot tell whether it landed. */
  afterStoring?: boolean;
  /** How many requests fail: 1 unless given, `Infinity` for all. */
  times?: number;
}

/** Injected failures, used up per route in the order they were added. */
export class Faults {
  readonly #queue: (Fault & { route: string; times: number })[] = [];

  add(route: string, fault: Fault) {
    this.#queue.push({ ...fault, route, times: fault.times ?? 1 });
  }

  async around<T>(route: string, work: () => T | Promise<T>): Promise<T> {
    const fault = this.#queue.find((fault) => fault.route === route && fault.times > 0);
    if (!fault) return work();
    fault.times--;
    if (fault.afterStoring) await work();
    throw new Refusal(fault.status, fault.message ?? STATUS_CODES[fault.status] ?? "Error", { headers: fault.headers });
  }
}
