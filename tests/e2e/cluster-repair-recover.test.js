// The way back from losing a majority for good.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fails, json } from "./support/cli.js";
import { Ledger, killAll, stopAll, waitForMembers, wipe } from "./support/cluster-faults.js";
import { startCluster } from "./support/cluster.js";
import { filesUnder } from "./support/faults.js";
import { FIFO, subscribeWebhook } from "./support/route.js";
import { KiB } from "./support/usage.js";

const recovering = (node, ...more) => ["cluster", "recover", "--data", node.data, ...more];

/** What `trestle cluster recover` shows. It must change nothing. */
async function standingOf(node) {
  const data = () =>
    filesUnder(node.data)
      .filter((file) => !file.endsWith("lock"))
      .map((file) => [file, statSync(join(node.data, file))])
      .map(([file, { size, mtimeMs }]) => ({ file, size, mtimeMs }));
  const before = data();
  const standing = await json(node, recovering(node));
  assert.deepEqual(data(), before);
  assert.deepEqual([standing.NodeId, standing.NodeCount, standing.Recovered], [node.id, 5, false]);
  return standing;
}

test("the better of two survivors of five starts over, and the cluster grows again", async (t) => {
  const cluster = await startCluster(t, { size: 5 });
  const [best, behind] = cluster.nodes.slice(3);
  const lost = cluster.others(best, behind);
  const ledger = await Ledger.create(best);
  const { controls, received } = await subscribeWebhook(t, best, ledger.bus, FIFO);
  const oldId = (await best.view()).ClusterId;
  const oldToken = await cluster.token();
  await ledger.put(best, 100, 4 * KiB); // Some blocks, which no checkpoint covers yet.
  await controls.caughtUp();
  await controls.pause();
  await behind.kill();
  await ledger.put(best, 100);
  await killAll(lost);

  await t.test("it refuses the folder of a node that runs", async () => {
    await fails(best, recovering(best, "--force"), /in use/);
    await best.stop();
  });

  await t.test("it shows which survivor has more", async () => {
    const [more, less] = [await standingOf(best), await standingOf(behind)];
    assert.ok(more.LastTerm >= less.LastTerm && more.LastIndex > less.LastIndex);
  });

  await t.test("with --force, that one serves alone with all its state", async () => {
    assert.equal((await json(best, recovering(best, "--force"))).Recovered, true);
    await best.start();
    assert.notEqual((await best.view()).ClusterId, oldId);
    await waitForMembers(cluster);
    const [repeated] = await ledger.send(best, ledger.values.slice(-1));
    assert.equal(repeated.SuccessCode, "DEDUPLICATED");
    await ledger.put(best, 10);
    await ledger.check(cluster);
    await controls.resume();
    assert.deepEqual([...new Set(await received())], ledger.values);
  });

  await t.test("old members get neither its vote nor its events", async () => {
    // With its vote, these two would be a majority of the old cluster.
    const old = [lost[0], behind];
    const { Term } = await best.view();
    for (const node of old) node.spawn();
    for (const node of old) await node.listening();
    const error = { name: "ServiceUnavailableException", message: /Nothing was stored/ };
    await Promise.all(old.map((node) => assert.rejects(ledger.put(node), error)));
    for (const node of old) assert.equal(await node.readiness(), 503);
    await stopAll(old);

    assert.equal((await best.view()).Term, Term);
    await waitForMembers(cluster);
    await ledger.check(cluster);
  });

  await t.test("they rejoin empty, though not with a token of the old cluster", async () => {
    const returning = [lost[0], behind];
    returning.forEach(wipe);
    // It keeps trying, since the token also names nodes that may only be down.
    behind.spawn({ join: oldToken });
    await behind.logged(/belongs to another cluster/);
    await behind.stop();
    for (const node of returning) await node.start({ join: await cluster.token() });
    await waitForMembers(cluster);

    await best.kill();
    await ledger.put(behind, 10);
    await best.start();
    await ledger.check(cluster);
  });
});
