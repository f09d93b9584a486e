// The stage for a story about a subscriber that writes to a queue, as its target or on failure.
import assert from "node:assert/strict";
import { createBus, subscribe, uniqueName } from "./bus.js";
import { Queue, bodiesOf } from "./queue.js";
import { publishInOrder } from "./route.js";
import { Controls } from "./subscriber.js";

export const deadLettersTo = ({ arn }) => ({ OnFailureConfiguration: { Arn: arn } });
export const missingQueue = (daemon) => new Queue(daemon, uniqueName("missing"));
export const jsonOf = (messages) => bodiesOf(messages).map((body) => JSON.parse(body));
/** The entry of `failedMessages` in each dead-letter record. */
export const failedIn = (messages) => jsonOf(messages).flatMap((record) => record.failedMessages);

/** Receives and deletes all that the queue holds, and expects that to be `count` messages. */
export async function takeExactly(queue, count) {
  await queue.assertCounts({ visible: count });
  return queue.take(count);
}

/** Waits until the subscriber has nothing to deliver and nothing on its failure list. */
export const settled = (controls) =>
  controls.waitForStatus({ UnreadEvents: 0, PendingEvents: 0, FailedEvents: 0 });

/** Subscribes a queue to `bus`, and returns the subscriber's Controls. */
export async function subscribeQueue(bus, { daemon, arn }, input) {
  return new Controls(daemon, await subscribe(daemon, bus, arn, input));
}

/**
 * As createRoute(), with `queue` in place of a webhook. `arrived(count)` waits until the subscriber
 * has caught up, and is then takeExactly().
 */
export async function createQueueRoute(queue, input) {
  const bus = await createBus(queue.daemon);
  const controls = await subscribeQueue(bus, queue, input);
  const put = (...values) => publishInOrder(queue.daemon, bus, values);
  const arrived = (count) => controls.caughtUp().then(() => takeExactly(queue, count));
  return { queue, bus, controls, put, arrived };
}

/** Expects the same `{group, n}` payloads, in the same order within each group. */
export function assertSameByGroup(actual, expected) {
  const byGroup = (payloads) => [...payloads].sort((a, b) => a.group.localeCompare(b.group));
  assert.deepEqual(byGroup(actual), byGroup(expected));
}
