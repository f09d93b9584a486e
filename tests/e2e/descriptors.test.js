import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createBus, jsonEntry, range, readData, subscriberInput } from "./support/bus.js";
import { Cluster, STEADY } from "./support/cluster.js";
import { assertServes, bytesOf, connect, idleConnection } from "./support/connection.js";
import { startDaemon } from "./support/daemon.js";
import { FIFO } from "./support/route.js";
import { signedRequest } from "./support/signed.js";
import { cpuMsOf } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const LIMIT = 128;
const FEW = { wrapper: ["prlimit", `--nofile=${LIMIT}`] };

const flood = (t, daemon, count) => Promise.all(range(count).map(() => connect(t, daemon)));
const disperse = (connections) => connections.forEach(({ socket }) => socket.destroy());

/** A function that calls operations on one connection, which the daemon already holds. */
async function regular(t, daemon) {
  const connection = await idleConnection(t, daemon);
  return async (operation, input) => {
    const request = await signedRequest(daemon, operation, { ClientToken: input.Name, ...input });
    await connection.write(bytesOf(request));
    return connection.output();
  };
}

const put = (call, EventBusArn, value) =>
  call("PutRawEvents", { EventBusArn, Entries: [jsonEntry(value, { group: "g" })] });

/** Keeps that connection from counting as idle until the promise is settled. */
async function busyUntil(call, promise) {
  let isSettled = false;
  promise.catch(() => {}).then(() => (isSettled = true));
  for (; !isSettled; await sleep(100)) await call("ListTagsForResource", {}).catch(() => {});
  return promise;
}

async function assertRests(daemon) {
  const before = cpuMsOf(daemon);
  await sleep(600);
  assert.ok(cpuMsOf(daemon) - before < 200, "The daemon spins");
}

describe("with few file descriptors", { concurrency: true }, () => {
  it("a flood of clients leaves enough for storage, peers and targets", async (t) => {
    const cluster = await new Cluster(t, {
      ...FEW,
      args: [...STEADY.args, "--threads", "2"],
    }).start(1);
    const [daemon] = cluster.nodes;
    const [webhook, join] = [await startWebhook(t), await cluster.token()];
    const call = await regular(t, daemon);
    const crowd = await flood(t, daemon, 3 * LIMIT);
    await assertRests(daemon);

    const buses = [];
    for (const n of range(LIMIT)) {
      buses.push((await call("CreateEventBus", { Name: `bus-${n}` })).EventBusArn);
      if (n === 0) await call("CreateSubscriber", subscriberInput(buses[0], webhook.url, FIFO));
      await put(call, buses[n], n);
    }
    const peer = await busyUntil(call, (await cluster.newNode()).start({ join }));
    assert.deepEqual(await webhook.waitForDelivered(1), [0]);
    assert.deepEqual(await readData(peer, buses.at(-1)), [LIMIT - 1]);

    disperse(crowd);
    assert.deepEqual(await readData(daemon, buses.at(-1)), [LIMIT - 1]);
    assert.doesNotMatch(daemon.stderr + peer.stderr, /open files/);
  });

  it("idle clients make way for one that waits", async (t) => {
    const daemon = await startDaemon(t, {
      ...FEW,
      args: ["--threads", "2", "--idle-timeout", "3600"],
    });
    const crowd = await flood(t, daemon, LIMIT / 3);
    await assertServes(daemon);
    await waitUntil("one has been closed", () => crowd.some(({ socket }) => socket.destroyed));
  });

  it("hanging targets leave enough for clients, and lose nothing", async (t) => {
    const daemon = await startDaemon(t, { ...FEW, args: ["--threads", "2"] });
    const released = gate();
    const webhook = await startWebhook(t, () => released);
    const bus = await createBus(daemon);
    const call = await regular(t, daemon);
    for (const n of range(LIMIT))
      await call("CreateSubscriber", subscriberInput(bus, `${webhook.url}/${n}`));
    await put(call, bus, "for all");
    await webhook.waitForCalls(LIMIT / 8);

    await assertServes(daemon);
    released.open(200);
    await webhook.waitForDelivered(LIMIT);
    assert.equal(new Set(webhook.calls.map(({ url }) => url)).size, LIMIT);
  });

  it("having none at all is waited out", async (t) => {
    const daemon = await startDaemon(t, { ...FEW, args: ["--threads", "2"] });
    const setLimit = (count) =>
      execFileSync("prlimit", [`--pid=${daemon.pid}`, `--nofile=${count}:`]);
    const webhook = await startWebhook(t);
    const [bus, doomed] = [await createBus(daemon), await createBus(daemon)];
    const call = await regular(t, daemon);
    await call("CreateSubscriber", subscriberInput(bus, webhook.url, FIFO));

    setLimit(3);
    const crowd = await flood(t, daemon, 10);
    await put(call, bus, "meanwhile");
    await call("DeleteEventBus", { EventBusArn: doomed }); // It starts a checkpoint.
    await busyUntil(call, daemon.logged(/open files/));
    await assertRests(daemon);

    setLimit(LIMIT);
    disperse(crowd);
    await assertServes(daemon);
    assert.deepEqual(await webhook.waitForDelivered(1), ["meanwhile"]);
    assert.deepEqual(await readData(await daemon.killAndRestart(), bus), ["meanwhile"]);
  });
});
