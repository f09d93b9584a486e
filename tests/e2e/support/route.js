// The stage for a delivery story: a new bus, a webhook, and a subscriber between them.
import assert from "node:assert/strict";
import { createBus, ingestionTime, jsonEntry, publish, range, readBus, subscribe } from "./bus.js";
import { Controls } from "./subscriber.js";
import { waitPast } from "./wait.js";
import { startWebhook } from "./webhook.js";

export const FIFO = { Type: "FIFO" };
export const ONE_PER_CALL = { BatchConfiguration: { MaxBatchSize: 1 } };
export const IN_TURN = { ...FIFO, ...ONE_PER_CALL };
export const STOPPED = { State: "STOPPED" };
export const WITH_METADATA = { Transformer: { Type: "WITH_METADATA" } };
export const jsonata = (source) => ({
  Transformer: { Type: "JSONATA", JsonataConfiguration: { Expression: `{% ${source} %}` } },
});

export const batching = (MaxBatchSize, MaxBatchWindowInSeconds) => ({
  BatchConfiguration: { MaxBatchSize, MaxBatchWindowInSeconds },
});

/**
 * A new webhook that subscribes to `bus`. `input` is for CreateSubscriber. Returns the `webhook`,
 * the ARN of the `subscriber`, its `controls`, and `received()`, which waits until it has caught
 * up and gives all that was delivered.
 */
export async function subscribeWebhook(scope, daemon, bus, input, answer) {
  const webhook = await startWebhook(scope, answer);
  const subscriber = await subscribe(daemon, bus, webhook.url, input);
  const controls = new Controls(daemon, subscriber);
  const received = () => controls.caughtUp().then(() => webhook.delivered);
  return { webhook, subscriber, controls, received };
}

/** As subscribeWebhook(), with a new `bus` and `put(...values)`, which is publishInOrder() to it. */
export async function createRoute(scope, daemon, input, answer) {
  const bus = await createBus(daemon);
  const put = (...values) => publishInOrder(daemon, bus, values);
  return { bus, put, ...(await subscribeWebhook(scope, daemon, bus, input, answer)) };
}

export const inOneGroup = (values) => values.map((value) => jsonEntry(value, { group: "g" }));

/** In one FIFO group, the arrival of an event proves that nothing earlier is still to come. */
export const publishInOrder = (daemon, bus, values) => publish(daemon, bus, inOneGroup(values));

/** Publishes each value in a millisecond of its own, and returns the times of all events. */
export async function publishApart(daemon, bus, values) {
  for (const value of values) {
    await waitPast(Date.now());
    await publishInOrder(daemon, bus, [value]);
  }
  return (await readBus(daemon, bus)).map(ingestionTime);
}

/** Gives a subscriber that should stay silent a fair chance: another gets a new event meanwhile. */
export async function letDeliveryHappen(scope, daemon, bus) {
  const { webhook } = await subscribeWebhook(scope, daemon, bus);
  await publishInOrder(daemon, bus, ["witnessed"]);
  await webhook.waitForDelivered(1);
}

export const groupNames = (count) => range(count).map((n) => `group-${n}`);

/** Entries of `{group, n}`: event `n` of each group in turn, for each `n`. */
export const interleaved = (groups, length) =>
  range(length).flatMap((n) => groups.map((group) => jsonEntry({ group, n }, { group })));

export const numbersOf = (group, payloads) =>
  payloads.filter((payload) => payload.group === group).map((payload) => payload.n);

/** Expects events 0 to `length` - 1 of each group, first seen in that order. Repeats may follow. */
export function assertFirstSeenInOrder(payloads, groups, length) {
  for (const group of groups) {
    assert.deepEqual([...new Set(numbersOf(group, payloads))], range(length), group);
  }
}

/** An answer: `status` to a call with a payload that `isBad`, else 200. */
export const refusing =
  (isBad, status = 500) =>
  ({ payloads }) =>
    payloads.some(isBad) ? status : 200;

export const refusingGroups = (...groups) => refusing(({ group }) => groups.includes(group));

/** An answer: the first calls as listed, and the rest with 200. */
export const atFirst =
  (...answers) =>
  (call) =>
    answers[call.index];

/** The Trestle-Attempt header of a one-event call. */
export const attemptOf = (call) => Number(call.headers["trestle-attempt"]);

/** `[body, attempt]` for each one-event call. */
export const history = (calls) => calls.map((call) => [call.json, attemptOf(call)]);

export const ascending = (numbers) => [...numbers].sort((a, b) => a - b);
