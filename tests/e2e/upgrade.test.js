// Upgrades: formats, finalizing, rolling restarts, and data folders from earlier releases.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, it, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Caller } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, readBus, readData } from "./support/bus.js";
import { subscribe } from "./support/bus.js";
import { fails, fromLines, json, trestle } from "./support/cli.js";
import { sdkClient } from "./support/client.js";
import { startAt } from "./support/clock.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { Contract } from "./support/contracts.js";
import { Daemon, built, startDaemon } from "./support/daemon.js";
import { inventory, segmentFiles } from "./support/faults.js";
import { startHaproxy } from "./support/haproxy.js";
import { Queue, bodiesOf, createFifoQueue } from "./support/queue.js";
import { ClassicBus, detailsOf, envelopesOf } from "./support/rules.js";
import { temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { Controls, dataOf } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";

/** The daemon with one format more. */
const NEXT = { program: built("tests/upgrade/trestle-next") };
const FLAT_OUT = process.env.TRESTLE_FLAT_OUT === "1";
const FIXTURES = fileURLToPath(new URL("fixtures", import.meta.url));

const view = (daemon) => callTrestle(daemon, "DescribeCluster", {});
const finalize = (daemon) => callTrestle(daemon, "FinalizeUpgrade", {});

async function findings(daemon) {
  const { Findings } = await callTrestle(daemon, "Diagnose", {});
  return Object.fromEntries(Findings.map(({ Code, Message }) => [Code, Message]));
}

/** Expects the older build to refuse the folder, and to leave it as it is. */
async function assertRefused(daemon, format) {
  const contents = () => ({ ...inventory(daemon.data), "state.mdb-lock": null });
  const before = contents();
  const message = `in format ${format}, from a newer Trestle.* up to format ${format - 1}\\.`;
  assert.match(await daemon.startRefused(), new RegExp(message));
  assert.deepEqual(contents(), before);
}

test("a lone node rolls back until it is finalized, and then no more", async (t) => {
  const daemon = await startDaemon(t);
  const { Format } = await view(daemon);
  const bus = await createBus(daemon);
  assert.match((await trestle(daemon, "cluster finalize")).stdout, /in force already/);

  await daemon.restart(NEXT);
  await publish(daemon, bus, [jsonEntry("in a block")]);
  await daemon.restart(NEXT);
  await publish(daemon, bus, [jsonEntry("in the journal")]);
  await daemon.killAndRestart();
  assert.deepEqual(await readData(daemon, bus), ["in a block", "in the journal"]);

  await daemon.restart(NEXT);
  assert.deepEqual(await finalize(daemon), { PreviousFormat: Format, Format: Format + 1 });
  await daemon.kill();
  await assertRefused(daemon, Format + 1); // By its journal.
  await daemon.start(NEXT);
  const newer = await createBus(daemon);
  await publish(daemon, newer, [jsonEntry("new")]);
  await daemon.stop();
  await assertRefused(daemon, Format + 1); // By its store.

  const formatOf = (file) => readFileSync(join(daemon.data, file)).readUInt32LE(12);
  assert.deepEqual(segmentFiles(daemon).map(formatOf), [Format, Format + 1]);
  await daemon.start(NEXT);
  assert.equal((await view(daemon)).Format, Format + 1);
  assert.deepEqual(await readData(daemon, bus), ["in a block", "in the journal"]);
});

/**
 * For each group, a client publishes to a bus whose subscriber feeds a queue, and another receives
 * from that. None retries. `finish()` expects that no request failed, and that each event came once
 * and in its group's order.
 */
async function startTraffic(t, proxy) {
  const front = { url: proxy.url, client: sdkClient(proxy.url) };
  const bus = await createBus(front);
  const queue = await createFifoQueue(front);
  const subscriber = new Controls(front, await subscribe(front, bus, queue.arn, { Type: "FIFO" }));
  const groups = range(FLAT_OUT ? 16 : 2).map(() => ({ sent: 0, received: [] }));
  const count = () => groups.reduce((sum, { received }) => sum + received.length, 0);
  let [requests, isEnding, isPublished, failure] = [0, false, false, undefined];

  async function repeat(step, isDone = () => isEnding) {
    for (; !failure && !isDone(); requests++) {
      const call = step().catch((error) => (failure ??= error));
      await Promise.all([call, FLAT_OUT || sleep(100)]);
    }
  }
  async function publishNext(group, i) {
    const entry = (n) => jsonEntry({ i, n: group.sent + n }, { group: `group-${i}` });
    await publish(front, bus, range(3).map(entry));
    group.sent += 3;
  }
  async function receiveNext() {
    const messages = await queue.receive({ WaitTimeSeconds: 1 });
    for (const { i, n } of bodiesOf(messages).map(JSON.parse)) groups[i].received.push(n);
    await queue.deleteAll(messages);
  }
  const hasAll = () => isPublished && groups.every(({ sent, received }) => received.length >= sent);
  const publishers = groups.map((group, i) => repeat(() => publishNext(group, i)));
  const others = groups.map(() => repeat(receiveNext, hasAll));
  others.push(repeat(() => subscriber.status())); // Only the leader can answer this.

  return {
    async flows() {
      const before = count();
      await waitUntil("more events arrive", () => failure || count() >= before + 10);
      assert.ifError(failure);
    },
    async finish() {
      isEnding = true;
      await Promise.all(publishers);
      isPublished = true;
      await waitUntil("all events arrive", () => failure || hasAll()).catch((e) => (failure = e));
      await Promise.all(others);
      assert.ifError(failure);
      for (const { sent, received } of groups) assert.deepEqual(received, range(sent));
      t.diagnostic(`${count()} events in over ${requests} requests`);
    },
  };
}

test("a cluster behind HAProxy is upgraded with no failed request", async (t) => {
  const cluster = await startCluster(t, { args: [...STEADY.args, "--drain-delay", "2000"] });
  const [first, second, third] = cluster.nodes;
  const { Format, Nodes } = await view(first);
  const [{ Version }] = Nodes;
  const earlyToken = await cluster.token();
  const proxy = await startHaproxy(t, cluster.nodes);
  const traffic = await startTraffic(t, proxy);
  const roll = async (node, overrides) => {
    await traffic.flows();
    await node.restart(overrides);
    await waitUntil("all are seen to be ready", async () =>
      (await view(node)).Nodes.every(({ Ready, NewestFormat }) => Ready && NewestFormat),
    );
  };

  try {
    await roll(second, NEXT);
    await roll(first, NEXT); // The leader.
    const older = `Node 3 at ${third.peerAddress} runs Trestle ${Version}, which reads only up`;
    await fails(proxy, "cluster finalize", new RegExp(older));
    const mixed = await findings(proxy);
    assert.match(mixed.MIXED_VERSIONS, new RegExp(`node 3 runs \\S+ \\(up to format ${Format}\\)`));
    assert.equal(mixed.FINALIZE_PENDING, undefined);

    await roll(first); // Back, with a folder that the newer build has written to.
    await roll(third, NEXT);
    await assert.rejects(finalize(proxy), /Node 1 .* Upgrade it first/);
    await first.stop();
    await assert.rejects(finalize(proxy), /Node 1 .* is not reachable/);
    await first.start(NEXT);

    await waitUntil("the doctor tells", async () => (await findings(proxy)).FINALIZE_PENDING);
    const { stdout } = await trestle(await cluster.leader(), "cluster status");
    assert.match(stdout, new RegExp(`^1 .* ${Version} +\\d+-${Format + 1} `, "m"));
    assert.match(stdout, /run: trestle cluster finalize/);
    assert.equal((await json(proxy, "cluster finalize")).Format, Format + 1);
    await traffic.flows();
  } finally {
    await traffic.finish();
  }

  for (const node of cluster.nodes) {
    const { Format: inForce, PendingFormat } = await view(node);
    assert.deepEqual([inForce, PendingFormat], [Format + 1, undefined]);
  }
  const audit = "audit --json --operation FinalizeUpgrade --outcome succeeded";
  assert.equal(fromLines((await trestle(proxy, audit)).stdout).length, 1);

  const late = await cluster.newNode({ args: [] });
  for (const token of [earlyToken, await cluster.token()]) {
    assert.match(await late.startRefused({ join: token }), /in format \d+, from a newer Trestle/);
    assert.ok(!existsSync(join(late.data, "state.mdb")));
  }
  assert.equal((await view(first)).Nodes.length, 3);
  await late.start({ ...NEXT, join: earlyToken });
  assert.equal((await view(late)).Format, Format + 1);
  await late.stop();
  await assertRefused(late, Format + 1);
  await Promise.all(cluster.live.map((node) => node.stop()));
});

describe("a data folder of each format", () => {
  const all = readdirSync(FIXTURES)
    .filter((name) => name.endsWith(".json"))
    .map((name) => JSON.parse(readFileSync(join(FIXTURES, name), "utf8")));

  function unpack(t, { format }) {
    const data = temporaryFolder(t);
    const file = join(FIXTURES, `format-${format}.tar.gz`);
    execFileSync("tar", ["--extract", "--no-same-owner", "--file", file, "--directory", data]);
    return new Daemon(t, { data });
  }

  it("is refused, and left as it is, if no release wrote that format", async (t) => {
    const daemon = unpack(t, { format: 3 });
    const contents = () => ({ ...inventory(daemon.data), "state.mdb-lock": null, lock: null });
    const before = contents();
    assert.match(await daemon.startRefused(), /in format 3, from an unreleased Trestle/);
    assert.deepEqual(contents(), before);
  });

  for (const facts of all) {
    it(`opens in format ${facts.format}, with all that it held`, async (t) => {
      const daemon = await startAt(unpack(t, facts), facts.openAtMs);
      assert.match(daemon.stderr, /recovered \d+ commands? from the journal/);
      const { Format, Nodes } = await view(daemon);
      assert.equal(Format, facts.format);
      assert.ok(
        all.some(({ format }) => format === Nodes[0].NewestFormat),
        "The newest format has no fixture; run tests/e2e/fixtures/make.js",
      );

      // Events with their ids, deduplication keys, and a group's count.
      const { bus, events } = facts;
      const order = (n) => jsonEntry({ n }, { group: "alice", id: `order-${n}` });
      await publish(daemon, bus, [1, 5, 6].map(order));
      const now = await readBus(daemon, bus);
      assert.deepEqual(now.slice(0, -1), events);
      assert.equal(now.at(-1).SystemMetadata["trestle:GroupSequence"], "5");
      assert.deepEqual(await readBus(daemon, facts.lateBus), []);

      const subscriber = new Controls(daemon, facts.subscriber);
      assert.deepEqual((await subscriber.failures()).map(dataOf), [{ n: "two" }]);
      await subscriber.resume();
      const delivered = await new Queue(daemon, "delivered").take(3);
      assert.deepEqual(bodiesOf(delivered).sort(), ["4", "5", "6"]);

      const jobs = new Queue(daemon, "jobs.fifo");
      await jobs.assertCounts({ visible: 3, inFlight: 1 });
      await jobs.delete({ ReceiptHandle: facts.receipt });
      assert.deepEqual(bodiesOf(await jobs.take(3)), ["b1", "b2", "b3"]);
      await jobs.assertCounts();

      // The rule takes a new event, and the archived one again.
      const classic = new ClassicBus(daemon, "legacy");
      const routed = new Queue(daemon, "routed");
      await classic.events.startReplay({
        ...{ ReplayName: "again", EventSourceArn: facts.archive },
        Destination: { Arn: classic.arn },
        ...{ EventStartTime: new Date(0), EventEndTime: new Date(facts.openAtMs) },
      });
      assert.deepEqual(detailsOf(envelopesOf(await routed.take(1))), [{ n: 1 }]);
      await classic.put({ n: 2 });
      assert.deepEqual(detailsOf(envelopesOf(await routed.take(1))), [{ n: 2 }]);

      const contract = new Contract(daemon, facts.strictBus);
      const refusals = await contract.offer(["Placed", { n: 1 }], ["Placed", {}]);
      assert.deepEqual(refusals.map(Boolean), [false, true]);

      const tenant = new Caller(daemon, facts.throwawayKey);
      tenant.clockOffsetMs = daemon.clockOffsetMs;
      assert.equal((await callTrestle(tenant, "Diagnose", {})).Findings.length, 0);
    });

    it(`opens in format ${facts.format} at today's date, and lets its events expire`, async (t) => {
      const daemon = await unpack(t, facts).start();
      const classic = new ClassicBus(daemon, "legacy");
      await waitUntil("they have expired", async () => (await classic.read()).length === 0);
    });
  }
});
