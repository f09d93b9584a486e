import assert from "node:assert/strict";
import { afterEach, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { LOCAL_TARGETS, createAccount, rotateKey } from "./support/accounts.js";
import { reserveAddress } from "./support/address.js";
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
import { STEADY, startCluster } from "./support/cluster.js";
import { bytesOf, connect, headOf, idleConnection } from "./support/connection.js";
import { SANITIZED, sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { scrape, servingMetrics } from "./support/monitoring.js";
import { createPipe, pipes } from "./support/pipes.js";
import { LONG_LEASE, bodiesOf, createQueue, numbered } from "./support/queue.js";
import { flood, jsonRequest, queryRequest } from "./support/queue-wire.js";
import { IN_TURN, ONE_PER_CALL, STOPPED, createRoute } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { defer, suiteScope } from "./support/scope.js";
import { callTrestle, outputOf, signedRequest } from "./support/signed.js";
import { filtering } from "./support/subscriber.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB, memoryOf } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const SCALE = Number(process.env.TRESTLE_OVERLOAD_SCALE ?? 1);

const large = rawEntry(Buffer.alloc(MiB - KiB, "x"), { type: "application/octet-stream" });

/** Sends all of a request but its last byte. */
async function stall(t, daemon, request) {
  const connection = await connect(t, daemon);
  connection.write(headOf(request));
  await connection.write(request.body.subarray(0, -1));
  return connection;
}

/** Has that many large publishes end at once. Some must be throttled, and just the others stored. */
async function overwhelm(t, daemon, count) {
  const input = { EventBusArn: await createBus(daemon), Entries: [large] };
  const request = await signedRequest(daemon, "PutRawEvents", input);
  const stalled = await Promise.all(range(count).map(() => stall(t, daemon, request)));
  const replies = await Promise.all(
    stalled.map((connection) => (connection.write(request.body.subarray(-1)), connection.reply())),
  );

  const throttled = replies.filter(({ status }) => status !== 200);
  assert.ok(throttled.length > 0);
  for (const reply of throttled)
    assert.throws(() => outputOf(reply), { name: "ThrottlingException" });
  const [next] = await publish(daemon, input.EventBusArn, [large]);
  assert.equal(next.SequenceNumber, sequenceNumber(replies.length - throttled.length));
}

it("a follower with the least memory throttles what it cannot hold for its leader", async (t) => {
  const args = [...LEAST_MEMORY, ...STEADY.args, ...servingMetrics(t)];
  const cluster = await startCluster(t, { size: 2, args });
  const [follower] = cluster.others(await cluster.leader());
  await overwhelm(t, follower, Math.min(40 * SCALE, 600));

  for (const node of cluster.nodes) {
    await waitUntil("no request or command is held", async () => {
      const { values } = await scrape(node);
      return ["requests", "commands"].every(
        (share) => values("memory_used_bytes", { share })[0] === 0,
      );
    });
    assert.ok(SANITIZED || memoryOf(node, "VmHWM") < BUDGET_BYTES);
  }
});

describe("under the least budget of memory", () => {
  const daemon = sharedDaemon({
    args: [...LEAST_MEMORY, ...LOCAL_TARGETS.args, ...servingMetrics(suiteScope())],
  });
  const metric = async (name, share) =>
    (await scrape(daemon)).values(`memory_${name}`, { share })[0];
  const isFree = async (share) => (await metric("used_bytes", share)) === 0;
  const findings = async () => (await callTrestle(daemon, "Diagnose", {})).Findings;
  const waitForShortage = (share, topUp) =>
    waitUntil(`the doctor finds ${share} short`, async () => {
      await topUp?.();
      const isShort = ({ Code, Message }) => Code === "LOW_MEMORY" && Message.includes(share);
      return (await findings()).some(isShort);
    });
  /** What is deleted or replaced keeps its memory for a moment, until its last user lets go. */
  async function waitForEmptyCatalog() {
    const little = (await metric("share_bytes", "catalog")) / 8;
    const isEmpty = async () => (await metric("used_bytes", "catalog")) < little;
    await waitUntil("the catalog is nearly empty", isEmpty);
  }

  afterEach((t) => {
    const peak = memoryOf(daemon, "VmHWM");
    t.diagnostic(`${Math.round(peak / MiB)} MiB were resident at most`);
    assert.ok(SANITIZED || peak < BUDGET_BYTES, `${peak} bytes were resident`);
  });

  it("more large requests than fit are throttled, and exactly the others are stored", async (t) => {
    await overwhelm(t, daemon, Math.min(300 * SCALE, 600));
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
      while ((await metric("refusals_total", "requests")) === refusals)
        await stall(t, daemon, request);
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

  it("a slow client that is alone may take a reply of any size", async (t) => {
    const queue = await createQueue(daemon);
    // As XML these take 12 MiB, of which the kernel's buffers hold about 4.
    for (const n of range(3)) await queue.send(String(n).padEnd(820 * KiB, "&"));
    const form = { QueueUrl: queue.url, MaxNumberOfMessages: "3" };
    const receiver = await idleConnection(t, daemon);
    receiver.socket.pause();
    receiver.write(bytesOf(await queryRequest(daemon, "ReceiveMessage", form)));

    const size = await metric("share_bytes", "replies");
    const isWaiting = async () => (await metric("used_bytes", "replies")) > size / 2;
    await waitUntil("the reply takes half of the share", isWaiting);
    await sleep(2600); // It would have 2 seconds, if another were refused meanwhile.
    receiver.socket.resume();
    assert.equal((await receiver.reply()).status, 200);
  });

  it("a queue leaves leases for others, and gives out more once some are deleted", async (t) => {
    const before = await metric("used_bytes", "leases");
    const fitting = ((await metric("share_bytes", "leases")) - before) / 256 / 2;
    const [greedy, modest] = [await createQueue(daemon, LONG_LEASE), await createQueue(daemon)];
    const repeated = (input) => range(Math.ceil(fitting / 10) + 10).map(() => input);
    const Entries = numbered(range(10).map(() => ({ MessageBody: "m" })));
    await flood(t, daemon, "SendMessageBatch", repeated({ QueueUrl: greedy.url, Entries }));
    const first = await greedy.receive();
    const receive = { QueueUrl: greedy.url, MaxNumberOfMessages: 10 };
    await flood(t, daemon, "ReceiveMessage", repeated(receive).slice(100));
    while ((await greedy.receive()).length > 0);
    const { inFlight, visible } = await greedy.counts();
    assert.ok(visible > 0 && Math.abs(inFlight - fitting) <= 10, `${inFlight} are in flight`);

    await modest.send("mine");
    assert.deepEqual(bodiesOf(await modest.take(1)), ["mine"]);
    await greedy.deleteAll(first);
    assert.ok((await greedy.receive()).length > 0);
    await greedy.call("deleteQueue");
    await waitUntil(
      "its leases' memory is free",
      async () => (await metric("used_bytes", "leases")) === before,
    );
  });

  it("a pipe whose target hangs leaves memory for others, and loses nothing", async (t) => {
    const released = gate();
    const [hanging, healthy] = [await startWebhook(t, () => released), await startWebhook(t)];
    const [heavy, light] = [await createQueue(daemon, LONG_LEASE), await createQueue(daemon)];
    const padding = "x".repeat(MiB - KiB);
    for (const n of range(6)) await heavy.send(JSON.stringify({ n, padding }));
    const TargetParameters = { InputTemplate: '{"n": <$.body.n>}' };
    const SourceParameters = { SqsQueueParameters: { BatchSize: 1 } };
    const made = [
      await createPipe(daemon, heavy, hanging.url, { TargetParameters, SourceParameters }),
    ];
    await hanging.waitForCalls(2);

    made.push(await createPipe(daemon, light, healthy.url, { TargetParameters }));
    await light.send('{"n": 6}');
    assert.deepEqual(await healthy.waitForDelivered(1), [{ n: 6 }]);
    assert.ok(hanging.calls.length < 3);
    released.open(200);
    assert.deepEqual((await hanging.waitForDelivered(6)).map(({ n }) => n).sort(), range(6));
    for (const pipe of made) await pipes(daemon).deletePipe(pipe);
    await waitUntil("the memory for pipes is free", () => isFree("pipes"));
  });

  /** Many subscribers of a new bus get `events` each, in calls that hang until `release()`. */
  async function hang(t, events) {
    const count = Math.min(120 * SCALE, 380);
    const released = gate();
    const webhook = await startWebhook(t, () => released);
    const bus = await createBus(daemon);
    for (let n = 0; n < count; n++) {
      const SubscriberArn = await subscribe(daemon, bus, webhook.url, ONE_PER_CALL);
      defer(t, () => daemon.client.deleteSubscriber({ SubscriberArn }));
    }
    await publish(
      daemon,
      bus,
      range(events).map((n) => jsonEntry(n)),
    );
    await webhook.waitForCalls(64);
    const release = () => (released.open(200), webhook.waitForDelivered(count * events));
    const source = bus.split("/")[1];
    const failures = async () =>
      (await scrape(daemon)).values("delivery_failures_total", { source });
    return { release, failures };
  }

  it("hanging targets hold up no other account, and no target that answers", async (t) => {
    const answering = await createRoute(t, daemon);
    await answering.put("before");
    await answering.received();
    const stranger = await createRoute(t, await createAccount(daemon));
    const { failures } = await hang(t, 5);

    const padding = "x".repeat(500 * KiB);
    await answering.put("during");
    await stranger.put({ padding });
    assert.deepEqual(await answering.received(), ["before", "during"]);
    assert.deepEqual(await stranger.received(), [{ padding }]);
    assert.deepEqual(new Set(await failures()), new Set([0]), "They waited for a timeout");
  });

  it("the connections that a burst of calls leaves idle do not keep its memory", async (t) => {
    await (await hang(t, 5)).release();
    const size = await metric("share_bytes", "calls");
    const isLeft = async () => (await metric("used_bytes", "calls")) < size / 3;
    await waitUntil("most of the memory for calls is free", isLeft);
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

    const size = await metric("share_bytes", "calls");
    await webhook.waitForCalls(2);
    for (const end = Date.now() + 500; Date.now() < end; )
      assert.ok((await metric("used_bytes", "calls")) < 3 * size);
    released.open(200);
    await webhook.waitForDelivered(count);
    for (const SubscriberArn of subscribers)
      await daemon.client.deleteSubscriber({ SubscriberArn });
  });

  it("no more resources are made than fit, until some are deleted", async () => {
    await waitForEmptyCatalog();
    const bus = await createBus(daemon);
    const Description = "d".repeat(500);
    const input = { ...STOPPED, ...filtering({ DATA: { k: ["v".repeat(3900)] } }), Description };
    const url = `http://${await reserveAddress()}/`;
    const add = () => subscribe(daemon, bus, url, input);
    const [tenant, classicBus] = [await createAccount(daemon), await createClassicBus(daemon)];
    const patternOf = (length) => JSON.stringify({ k: ["v".repeat(length)] });
    const { Name } = await classicBus.addRule({ EventPattern: patternOf(1000) });
    const Targets = range(8).map((n) => ({ Id: `t${n}`, Arn: url }));
    await classicBus.call("putTargets", { Rule: Name, Targets });
    const made = [];
    async function fill() {
      while (made.length < 1000) made.push(await add());
    }
    await waitForShortage("catalog", () =>
      refused(fill(), "LimitExceeded", /raise the setting memory/),
    );
    await publish(daemon, bus, [jsonEntry("still taken")]);
    await rotateKey(tenant, 0);

    // Changes can use up the rest. Those that add nothing still pass.
    await classicBus.addRule({ Name, EventPattern: patternOf(3900) });
    const change = { SubscriberArn: made[0], ...filtering({ DATA: { k: ["w".repeat(3900)] } }) };
    await refused(daemon.client.updateSubscriber(change), "LimitExceeded");
    await classicBus.call("disableRule", { Name });
    await classicBus.call("removeTargets", { Rule: Name, Ids: Targets.map(({ Id }) => Id) });

    for (const SubscriberArn of made) await daemon.client.deleteSubscriber({ SubscriberArn });
    await waitUntil("there is room again", () => add().catch(() => null));
    await waitForEmptyCatalog();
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
