// Damaged segments are fetched again from a peer. What no node has is named, and never skipped.
import assert from "node:assert/strict";
import { rmSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { FROM_HORIZON, readBus, sequenceNumber } from "./support/bus.js";
import { nameOf } from "./support/cli.js";
import { Ledger, stopAll, transferLeadership, waitForReport } from "./support/cluster-faults.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { refused } from "./support/expect.js";
import { AT, Segment } from "./support/faults-segment.js";
import { eventsFrom } from "./support/faults.js";
import { FIFO, subscribeWebhook } from "./support/route.js";
import { callTrestle } from "./support/signed.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const EVENTS = 120;
const EVENT_BYTES = 10 * KiB;
const IN_ORDER_FROM_HORIZON = { ...FIFO, ...FROM_HORIZON };

/** Shorter than the scrub's pause, so that a later pass cannot make up for a miss. */
const BEFORE_NEXT_SCRUB_MS = 25_000;

/**
 * A stopped cluster, and a bus with about ten blocks in `segments`, by node. One node's blocks
 * end at other events than the rest's.
 */
async function begin(t, options) {
  const cluster = await startCluster(t, options);
  const [first, , last] = cluster.nodes;
  const ledger = await Ledger.create(first);
  await ledger.put(first, 5, EVENT_BYTES);
  await ledger.check(cluster);
  await last.restart();
  await ledger.put(first, EVENTS - 5, EVENT_BYTES);
  await ledger.check(cluster);
  await stopAll(cluster.nodes);
  const segments = new Map(cluster.nodes.map((node) => [node, new Segment(node)]));
  return { cluster, ledger, segments };
}

/** How the log names the events of a block. */
const naming = (bus, { first, last }) =>
  `bus ${nameOf(bus)} with sequence numbers ${sequenceNumber(first)} to ${sequenceNumber(last)}`;

/** Waits for the block that holds `offset`. It reads nothing, so it starts no repair itself. */
function waitForRepair(node, offset, { ledger, segments }) {
  const line = `repaired the events of ${naming(ledger.bus, segments.get(node).blockOf(offset))}`;
  const isLogged = () => node.stderr.includes(line);
  return waitUntil(`node ${node.id} has ${line}`, isLogged, BEFORE_NEXT_SCRUB_MS);
}

/** Reads until no damage is in the way. */
function waitUntilReadable(node, bus) {
  const isDamage = (error) => assert.equal(error.name, "InternalException", error);
  return waitUntil(`node ${node.id} reads the whole bus`, () => readBus(node, bus).catch(isDamage));
}

/** Takes the bus from every other node, so that this node's file is all there is. */
async function expectEnoughAlone(node, { cluster, ledger, segments }) {
  const others = cluster.others(node);
  await stopAll(cluster.nodes);
  for (const other of others) rmSync(segments.get(other).path);
  await cluster.startAll();
  await ledger.check(cluster, [node]);
  for (const other of others) await waitUntilReadable(other, ledger.bus);
  await ledger.check(cluster);
  assert.doesNotMatch(node.stderr, /repaired/);
}

describe("damaged segments in a cluster", { concurrency: true }, () => {
  test("the scrub finds other blocks flipped on every node, and each is repaired", async (t) => {
    const stage = await begin(t);
    const { cluster, ledger, segments } = stage;
    const [first, second, third] = cluster.nodes;
    const flips = [
      [first, 0, AT.magic],
      [first, 20],
      [second, 50, AT.frameBytes],
      [second, 63, AT.firstOffset],
      [third, 95, AT.checksum],
      [third, EVENTS - 1],
    ];
    for (const [node, offset, at] of flips) segments.get(node).flip(offset, at);
    await cluster.startAll();
    for (const [node, offset] of flips) await waitForRepair(node, offset, stage);
    await ledger.check(cluster);
    await expectEnoughAlone(third, stage);
  });

  test("a read or a subscriber that meets damage has it repaired at once", async (t) => {
    const stage = await begin(t, STEADY);
    const { cluster, ledger, segments } = stage;
    await cluster.startAll();
    const [leader, follower, nextLeader] = await cluster.roles();

    for (const [node, offset] of [
      [follower, 30],
      [leader, 60],
    ]) {
      const { file } = segments.get(node);
      segments.get(node).flip(offset);
      // It succeeds only if the first scrub was slow enough to get there just before.
      const reading = readBus(node, ledger.bus);
      await reading.catch(() => refused(reading, "Internal", new RegExp(file)));
      await waitForRepair(node, offset, stage);
      await ledger.check(cluster, [node]);
    }

    await transferLeadership(nextLeader);
    segments.get(nextLeader).flip(90);
    const { received } = await subscribeWebhook(t, leader, ledger.bus, IN_ORDER_FROM_HORIZON);
    await waitForRepair(nextLeader, 90, stage);
    assert.deepEqual([...new Set(await received())], ledger.values);
  });

  test("a short or missing segment is fetched, and takes new events", async (t) => {
    const stage = await begin(t);
    const { cluster, ledger, segments } = stage;
    const [healthy, , node] = cluster.nodes;
    const { path, blocks } = segments.get(node);
    const losses = {
      "cut within a block": () => truncateSync(path, blocks[3].position + KiB),
      "cut between blocks": () => truncateSync(path, blocks[6].position),
      emptied: () => truncateSync(path, 0),
      deleted: () => rmSync(path),
      "deleted with its folder": () => rmSync(dirname(path), { recursive: true }),
    };
    await cluster.startAll(cluster.nodes.slice(0, 2));
    for (const [loss, inflict] of Object.entries(losses)) {
      await t.test(loss, async () => {
        // These reach the damaged file while it is being repaired.
        await ledger.put(healthy, 20, EVENT_BYTES);
        if (node.running) await node.kill();
        inflict();
        await waitForRepair(await node.start(), EVENTS - 1, stage);
        await waitUntilReadable(node, ledger.bus);
        await ledger.check(cluster);
      });
    }
    await expectEnoughAlone(node, stage);
  });

  test("a range that no node has is named, and waited for", async (t) => {
    const { cluster, ledger, segments } = await begin(t);
    const lost = 60;
    for (const segment of segments.values()) segment.flip(lost);
    await cluster.startAll();

    for (const [node, segment] of segments) {
      const { first, last } = segment.blockOf(lost);
      const [FirstSequenceNumber, LastSequenceNumber] = [first, last].map(sequenceNumber);
      const { Damage } = await waitForReport(cluster.nodes[0], node, { DamagedBlocks: 1 });
      const named = { EventBusArn: ledger.bus, FirstSequenceNumber, LastSequenceNumber };
      assert.deepEqual(Damage, [named]);
      await node.logged(new RegExp(`${naming(ledger.bus, { first, last })} cannot be read`));

      await refused(readBus(node, ledger.bus), "Internal", new RegExp(segment.file));
      const after = [];
      for await (const { Data } of eventsFrom(node, ledger.bus, last + 1)) after.push(Data);
      assert.deepEqual(after, ledger.values.slice(last + 1));
    }

    await waitUntil("the doctor finds the damage on each node", async () => {
      const { Findings } = await callTrestle(cluster.nodes[0], "Diagnose", {});
      return Findings.filter(({ Code }) => Code === "DAMAGED_BLOCKS").length === 3;
    });

    const [leader, follower] = await cluster.roles();
    const waiting = await subscribeWebhook(t, leader, ledger.bus, IN_ORDER_FROM_HORIZON);
    const before = Math.min(...[...segments.values()].map((s) => s.blockOf(lost).first));
    await waiting.webhook.waitForDelivered(before);

    // The bus still takes events, and another bus delivers them.
    await ledger.put(follower);
    const elsewhere = await Ledger.create(follower);
    const unharmed = await subscribeWebhook(t, follower, elsewhere.bus, FIFO);
    await elsewhere.put(follower, 10);
    assert.deepEqual([...new Set(await unharmed.received())], elsewhere.values);
    await elsewhere.check(cluster);
    const reached = new Set(waiting.webhook.delivered).size;
    assert.ok(before <= reached && reached <= lost, `The subscriber got ${reached} events`);

    // One good copy, as from a backup, is enough for all.
    segments.get(follower).flip(lost);
    for (const node of cluster.nodes) await waitUntilReadable(node, ledger.bus);
    assert.deepEqual([...new Set(await waiting.received())], ledger.values);
    await ledger.check(cluster);
    for (const node of cluster.nodes) await waitForReport(leader, node, { DamagedBlocks: 0 });
  });
});
