import assert from "node:assert/strict";
import { afterEach, describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readData,
  sequenceNumber,
  subscribe,
} from "./support/bus.js";
import { sdkClient } from "./support/client.js";
import { bytesOf, connect, headOf, idleConnection } from "./support/connection.js";
import { SANITIZED, sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { scrape, servingMetrics } from "./support/monitoring.js";
import { createQueue } from "./support/queue.js";
import { jsonRequest } from "./support/queue-wire.js";
import { IN_TURN, ONE_PER_CALL, STOPPED, createRoute } from "./support/route.js";
import { defer, suiteScope } from "./support/scope.js";
import { callTrestle, outputOf, signedRequest } from "./support/signed.js";
import { filtering } from "./support/subscriber.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB, memoryOf } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const SCALE = Number(process.env.TRESTLE_OVERLOAD_SCALE ?? 1);

const large = rawEntry(Buffer.alloc(MiB - KiB, "x"), { type: "application/octet-stream" });

describe("under the least budget of memory", () => {
  const daemon = sharedDaemon({ args: [...LEAST_MEMORY, ...servingMetrics(suiteScope())] });
  const metric = async (name, share) =>
    (await scrape(daemon)).values(`memory_${name}`, { share })[0];
  const isFree = async (share) => (await metric("used_bytes", share)) === 0;
  const findings = async () => (await callTrestle(daemon, "Diagnose", {})).Findings;
  const waitForShortage = (share) =>
    waitUntil(`the doctor finds ${share} short`, async () =>
      (await findings()).some(
        ({ Code, Message }) => Code === "LOW_MEMORY" && Message.includes(share),
      ),
    );

  afterEach((t) => {
    const peak = memoryOf(daemon, "VmHWM");
    t.diagnostic(`${Math.round(peak / MiB)} MiB were resident at most`);
    assert.ok(SANITIZED || peak < BUDGET_BYTES, `${peak} bytes were resident`);
  });

  /** Sends all of a request but its last byte. */
  async function stall(t, request) {
    const connection = await connect(t, daemon);
    connection.write(headOf(request));
    await connection.write(request.body.subarray(0, -1));
    return connection;
  }

  it("more large requests than fit are throttled, and exactly the others are stored", async (t) => {
    const input = { EventBusArn: await createBus(daemon), Entries: [large] };
    const request = await signedRequest(daemon, "PutRawEvents", input);
    const stalled = await Promise.all(
      range(Math.min(300 * SCALE, 600)).map(() => stall(t, request)),
    );
    const replies = await Promise.all(
      stalled.map(
        (connection) => (connection.write(request.body.subarray(-1)), connection.reply()),
      ),
    );

    const throttled = replies.filter(({ status }) => status !== 200);
    assert.ok(throttled.length > 0);
    for (const reply of throttled)
      assert.throws(() => outputOf(reply), { name: "ThrottlingException" });
    const [next] = await publish(daemon, input.EventBusArn, [large]);
    assert.equal(next.SequenceNumber, sequenceNumber(replies.length - throttled.length));
    await waitUntil("the memory for requests is free", () => isFree("requests"));
  });

  it("the SDK's retries outlast stalled uploads, and small requests need none", async (t) => {
    const input = { EventBusArn: await createBus(daemon), Entries: [large] };
    const request = await signedRequest(daemon, "PutRawEvents", input);
    const client = sdkClient(daemon.url, { maxAttempts: 20 });
    defer(t, () => client.destroy());

    let stored = 0;
    await waitUntil("the SDK has had to try again", async () => {
      const refusals = await metric("refusals_total", "requests");
      while ((await metric("refusals_total", "requests")) === refusals) await stall(t, request);
      await publish(daemon, input.EventBusArn, [jsonEntry("small")]);
      const { Entries, $metadata } = await client.putRawEvents(input);
      stored += 2;
      assert.equal(Entries[0].SequenceNumber, sequenceNumber(stored - 1));
      return $metadata.attempts > 1;
    });
  });

  it("clients that take no replies are dropped, and publishing goes on", async (t) => {
    const input = { EventBusArn: await createBus(daemon) };
    await publish(daemon, input.EventBusArn, [large]);
    const read = bytesOf(await signedRequest(daemon, "ReadEvents", input, { service: "Trestle" }));
    const readers = [];
    await waitUntil("a large reply is refused", async () => {
      for (const reader of await Promise.all(range(4 * SCALE).map(() => connect(t, daemon)))) {
        readers.push(reader);
        reader.socket.pause();
        reader.write(Buffer.concat(range(20).map(() => read)));
      }
      return metric("refusals_total", "replies");
    });
    await publish(daemon, input.EventBusArn, [jsonEntry("small")]);
    const readAgain = () =>
      readData(daemon, input.EventBusArn).catch(({ name }) =>
        assert.equal(name, "ThrottlingException"),
      );
    assert.equal((await waitUntil("large replies are given again", readAgain))[1], "small");
    for (const reader of readers) reader.socket.destroy();
    await waitUntil("the memory for replies is free", () => isFree("replies"));
  });

  it("receives of large messages are throttled, and leave them on the queue", async (t) => {
    const queue = await createQueue(daemon, { VisibilityTimeout: 0 });
    for (const n of range(4)) await queue.send(String(n).repeat(MiB - KiB));
    const input = { QueueUrl: queue.url, MaxNumberOfMessages: 10 };
    const request = bytesOf(await jsonRequest(daemon, "ReceiveMessage", input));
    const receivers = await Promise.all(
      range(Math.min(100 * SCALE, 600)).map(() => idleConnection(t, daemon)),
    );
    const refusals = await metric("refusals_total", "replies");
    for (const receiver of receivers) {
      receiver.socket.pause();
      receiver.write(request);
    }

    const isRefused = async () =>
      (await metric("refusals_total", "replies")) > refusals + receivers.length / 2;
    await waitUntil("most are refused", isRefused);
    for (const receiver of receivers) receiver.socket.destroy();
    await queue.waitForCounts({ visible: 4 });
    await waitUntil("the memory for replies is free", () => isFree("replies"));
  });

  it("events for stalled targets wait in the log, and then arrive in order", async (t) => {
    const count = 48;
    const padding = "x".repeat(100 * KiB);
    const released = gate();
    const routes = [];
    while (routes.length < 3 * SCALE) {
      routes.push(await createRoute(t, daemon, IN_TURN, () => released));
      for (const n of range(count)) await routes.at(-1).put({ n, padding });
    }

    const size = await metric("share_bytes", "bodies");
    await waitUntil(
      "bodies fill their share",
      async () => (await metric("used_bytes", "bodies")) >= size,
    );
    const healthy = await createRoute(t, daemon);
    await healthy.put({ padding });
    assert.deepEqual(await healthy.received(), [{ padding }]);
    assert.ok((await metric("used_bytes", "bodies")) < size + routes.length * 2 * padding.length);

    released.open(200);
    for (const { received } of routes) {
      const payloads = await received();
      assert.deepEqual([...new Set(payloads.map(({ n }) => n))], range(count));
      assert.ok(payloads.every((payload) => payload.padding === padding));
    }
    await waitUntil("the memory for bodies is free", () => isFree("bodies"));
  });

  it("expressions that make much of little wait for stalled calls to end", async (t) => {
    const count = Math.min(40 * SCALE, 300);
    const released = gate();
    const webhook = await startWebhook(t, () => released);
    const bus = await createBus(daemon);
    const JsonataConfiguration = { Expression: `{% [$pad("", ${MiB - KiB})] %}` };
    const input = { ...ONE_PER_CALL, Transformer: { Type: "JSONATA", JsonataConfiguration } };
    const subscribers = [];
    while (subscribers.length < count)
      subscribers.push(await subscribe(daemon, bus, webhook.url, input));
    await publish(daemon, bus, [jsonEntry(0)]);

    await webhook.waitForCalls(8);
    assert.ok((await metric("used_bytes", "calls")) < 3 * (await metric("share_bytes", "calls")));
    released.open(200);
    await webhook.waitForDelivered(count);
    for (const SubscriberArn of subscribers)
      await daemon.client.deleteSubscriber({ SubscriberArn });
  });

  it("no more resources are made than fit, until some are deleted", async () => {
    const bus = await createBus(daemon);
    const Description = "d".repeat(500);
    const input = { ...STOPPED, ...filtering({ DATA: { k: ["v".repeat(3900)] } }), Description };
    const add = () => subscribe(daemon, bus, "http://127.0.0.1:1/", input);
    const made = [];
    async function fill() {
      while (made.length < 1000) made.push(await add());
    }
    await refused(fill(), "LimitExceeded", /raise the setting memory/);
    await waitForShortage("catalog");
    await publish(daemon, bus, [jsonEntry("still taken")]);

    for (const SubscriberArn of made) await daemon.client.deleteSubscriber({ SubscriberArn });
    await waitUntil("there is room again", () => add().catch(() => null));
  });

  it("full deduplication windows throttle new keys, and forget none", async (t) => {
    const connection = await connect(t, daemon);
    async function put(EventBusArn, Entries) {
      await connection.write(
        bytesOf(await signedRequest(daemon, "PutRawEvents", { EventBusArn, Entries })),
      );
      return (await connection.output()).Entries;
    }
    // A window's first keys take the most memory, so many small windows fill the share soonest.
    const keyed = range(100).map((n) => jsonEntry(0, { id: `${n}` }));
    const buses = [];
    async function fill() {
      while (buses.length < 2000) {
        buses.push(await createBus(daemon));
        await put(buses.at(-1), keyed);
      }
    }
    await refused(fill(), "Throttling", /deduplication/);
    await waitForShortage("deduplication");
    await put(buses[0], [jsonEntry("needs no key")]);

    for (const EventBusArn of buses.slice(1, 10))
      await daemon.client.deleteEventBus({ EventBusArn });
    const results = await waitUntil("keys are taken again", () =>
      put(buses[0], keyed).catch(() => null),
    );
    assert.deepEqual(
      new Set(results.map(({ SuccessCode }) => SuccessCode)),
      new Set(["DEDUPLICATED"]),
    );
  });
});
