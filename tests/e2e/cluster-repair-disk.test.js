// Full disks in a cluster. Each node has a small one of its own.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { Ledger, killAll, waitForReport } from "./support/cluster-faults.js";
import { Cluster } from "./support/cluster.js";
import { refused } from "./support/expect.js";
import { DISK_BYTES, fillToLastByte, mountDisk, reasonToSkip } from "./support/faults-disk.js";
import { FIFO, subscribeWebhook } from "./support/route.js";
import { defer } from "./support/scope.js";
import { KiB } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";

/** More than a node's journal and reserve can take together. */
const FLOOD_BYTES = DISK_BYTES / 4;

async function begin(t) {
  const cluster = new Cluster(t);
  const onNewDisk = async () => ({ data: join(await mountDisk(t), "data") });
  const founder = await (await cluster.newNode(await onNewDisk())).start();
  while (cluster.nodes.length < 3) await cluster.join(await onNewDisk());
  const ledger = await Ledger.create(founder);
  await ledger.put(founder, 100);
  return { cluster, ledger };
}

/** Tells whether there was room. */
async function offer(ledger, node, count = 10, bytes = 20 * KiB) {
  const putting = ledger.put(node, count, bytes);
  if (await putting.then(() => true, () => false)) return true;
  await refused(putting, "Throttling", /disk/i);
  return false;
}

/** On a busy machine a sound node can seem silent for a moment, and then too few have room. */
const place = (ledger, node, ...size) =>
  waitUntil("a publish is taken", () => offer(ledger, node, ...size));

const fill = (node) => fillToLastByte(dirname(node.data));

function free(node) {
  rmSync(join(dirname(node.data), "ballast"));
  return waitForReport(node, node, { HasDiskRoom: true, Ready: true });
}

describe("a full disk in a cluster", { skip: reasonToSkip(), concurrency: true }, () => {
  test("on the leader: another leads, and publishing goes on", async (t) => {
    const { cluster, ledger } = await begin(t);
    const [full, follower] = await cluster.roles();
    fill(full);
    await waitUntil("another node leads", async () => {
      await offer(ledger, follower);
      return (await cluster.leader()) !== full;
    });
    await waitForReport(follower, full, { HasDiskRoom: false });
    for (const node of cluster.others(full)) await place(ledger, node);

    await free(full);
    await ledger.put(full);
    await ledger.check(cluster);
  });

  test("on a follower: the others go on, and it catches up once it has room", async (t) => {
    const { cluster, ledger } = await begin(t);
    const [leader, full, other] = await cluster.roles();
    fill(full);
    for (let bytes = 0; bytes < FLOOD_BYTES; bytes += 1000 * KiB) {
      await place(ledger, leader, 10, 100 * KiB);
    }
    await waitForReport(leader, full, { HasDiskRoom: false });

    await free(full);
    const applied = async (node) => (await waitForReport(leader, node, {})).AppliedIndex;
    const flooded = await applied(leader);
    await waitUntil("it has caught up", async () => (await applied(full)) >= flooded);
    await other.kill();
    await cluster.leader();
    await place(ledger, full);
    await ledger.check(cluster);
  });

  test("on every node: only publishes are refused, until a majority has room", async (t) => {
    const { cluster, ledger } = await begin(t);
    const [first] = cluster.nodes;
    const held = gate();
    const { received } = await subscribeWebhook(t, first, ledger.bus, FIFO, () => held);
    defer(t, () => held.open(200));
    const unsubscribed = ledger.values.length;
    await ledger.put(first, 100);

    cluster.nodes.forEach(fill);
    await waitUntil("publishes are refused", async () => !(await offer(ledger, first)));
    for (const node of cluster.nodes) assert.equal(await offer(ledger, node), false);
    held.open(200);
    assert.deepEqual([...new Set(await received())], ledger.values.slice(unsubscribed));
    await ledger.check(cluster);

    await killAll(cluster.nodes);
    await cluster.startAll();
    const [leader, ...followers] = await cluster.roles();
    assert.equal(await offer(ledger, leader), false);
    await ledger.check(cluster);

    for (const node of followers) await free(node);
    await waitUntil("publishing works again", () => offer(ledger, followers[0]));
    await free(leader);
    await ledger.check(cluster);
  });
});
