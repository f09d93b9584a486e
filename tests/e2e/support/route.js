// The stage for a delivery story: a new bus, a webhook, and a subscriber between them.
import { createBus, subscribe } from "./bus.js";
import { startWebhook } from "./webhook.js";

export const FIFO = { Type: "FIFO" };
export const ONE_PER_CALL = { BatchConfiguration: { MaxBatchSize: 1 } };
export const WITH_METADATA = { Transformer: { Type: "WITH_METADATA" } };

/** A new webhook that subscribes to `bus`. `input` is for CreateSubscriber. */
export async function subscribeWebhook(scope, daemon, bus, input, answer) {
  const webhook = await startWebhook(scope, answer);
  return { webhook, subscriber: await subscribe(daemon, bus, webhook.url, input) };
}

/** Returns `{bus, webhook, subscriber}`. */
export async function createRoute(scope, daemon, input, answer) {
  const bus = await createBus(daemon);
  return { bus, ...(await subscribeWebhook(scope, daemon, bus, input, answer)) };
}

/** The Trestle-Attempt header of a one-event call. */
export const attemptOf = (call) => Number(call.headers["trestle-attempt"]);

export const ascending = (numbers) => [...numbers].sort((a, b) => a - b);
