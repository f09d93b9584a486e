// @ts-check
// Many connections at once: publishers, long polls, and calls to a webhook.
import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  range,
  subscribe,
} from "../../tests/e2e/support/bus.js";
import { sdkClient } from "../../tests/e2e/support/client.js";
import { defer } from "../../tests/e2e/support/scope.js";
import { filtering } from "../../tests/e2e/support/subscriber.js";
import { descriptorsOf } from "../../tests/e2e/support/usage.js";
import { waitUntil } from "../../tests/e2e/support/wait.js";
import { forEach, hasEachOf, startSink } from "./steps.js";

/** @typedef {import("./stage.js").Stage} Stage */

/** @param {Stage} s @param {number} count */
async function publishers(s, count) {
  const bus = await createBus(s.daemon);
  const httpAgent = new Agent({ keepAlive: true, maxFreeSockets: count });
  const crowd = { client: sdkClient(s.daemon.url, { requestHandler: { httpAgent } }) };
  defer(s.scope, () => crowd.client.destroy());
  const all = () => Promise.all(range(count).map((n) => publish(crowd, bus, [jsonEntry({ n })])));
  await s.timeOnce("Each connects and publishes", all);
  await s.timeOnce("Each publishes again", all);
  await s.time("One publishes beside them", () => publish(s.daemon, bus, [jsonEntry({})]));
  crowd.client.destroy();
}

/** @param {Stage} s @param {number} count */
async function longPolls(s, count) {
  const { QueueUrl } = await s.sqs.createQueue({ QueueName: "jobs" });
  await waitUntil("the publishers are gone", () => descriptorsOf(s.daemon) < 200);
  const receive = async () => {
    for (;;) {
      const input = { QueueUrl, WaitTimeSeconds: 20, VisibilityTimeout: 600 };
      const { Messages } = await s.sqs.receiveMessage(input);
      if (Messages?.length) return Number(Messages[0].Body);
    }
  };
  const polls = Promise.all(range(count).map(receive));
  await waitUntil("every poll has a connection", () => descriptorsOf(s.daemon) > count);
  await s.timeOnce("Long polls wait", () => sleep(1000));
  const send = (/** @type {number} */ n) => s.sqs.sendMessage({ QueueUrl, MessageBody: `${n}` });
  await s.timeOnce(
    "Each long poll gets a message",
    () => forEach(count, send).then(() => polls),
    hasEachOf(count),
  );
  s.sqs.destroy();
}

/** @param {Stage} s @param {number} count */
async function webhooks(s, count) {
  const [bus, sink] = [await createBus(s.daemon), await startSink(s)];
  await forEach(count, (n) =>
    subscribe(s.daemon, bus, sink.url, { ...FROM_HORIZON, ...filtering({ DATA: { n: [n] } }) }),
  );
  sink.hold = () => sleep(100);
  const entries = range(count).map((n) => jsonEntry({ n }));
  for (const step of ["A call for each of as many subscribers", "Another call for each"]) {
    const deliver = async () => {
      await publish(s.daemon, bus, entries);
      return sink.receive(count);
    };
    await s.timeOnce(step, deliver, hasEachOf(count));
    await sleep(200);
  }
}

/** @type {import("./stage.js").Scene} */
export const connections = {
  unit: "connections",
  size: 5000,
  async play(s, count) {
    for (const part of [publishers, longPolls, webhooks]) await part(s, count);
  },
};
