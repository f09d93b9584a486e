// Keys in a cluster, where each node has a keyring of its own.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { range } from "./support/bus.js";
import { Ledger, killAll, transferLeadership } from "./support/cluster-faults.js";
import { Cluster, STEADY } from "./support/cluster.js";
import { Keyring, changeKeyring, newVersion, rewrapAll, usesOf } from "./support/keyring.js";
import { plantSecrets } from "./support/markers.js";
import { FIFO, subscribeWebhook } from "./support/route.js";
import { suiteScope } from "./support/scope.js";
import { VAULT_KEY, Vault } from "./support/vault.js";
import { waitUntil } from "./support/wait.js";

/** Starts one more node of the cluster, with a `keyring` that holds `keys`. */
async function addNode(scope, cluster, keys) {
  const keyring = new Keyring(scope, keys);
  const options = { args: [...STEADY.args, ...keyring.args] };
  const node = await (cluster.nodes.length > 0
    ? cluster.join(options)
    : (await cluster.newNode(options)).start());
  return Object.assign(node, { keyring });
}

describe("keys in a cluster", () => {
  const scope = suiteScope();
  const cluster = new Cluster(scope);
  const keys = { [VAULT_KEY]: newVersion() };
  before(async () => {
    while (cluster.nodes.length < 3) await addNode(scope, cluster, keys);
  });

  it("a node that joins gets the cluster key, and stores nothing in the clear", async (t) => {
    const [leader, follower, other] = await cluster.roles();
    const [version] = leader.keyring.versionsOf("cluster");
    assert.deepEqual(follower.keyring.versionsOf("cluster"), [version]);
    const { markers, readBack } = await plantSecrets(t, follower);
    markers.note("the cluster key", Buffer.from(version, "base64"));
    const stored = await readBack();
    await other.client.listEventBuses({});

    await follower.kill();
    markers.assertHidden(follower);
    await follower.start();
    await other.stop();
    markers.assertHidden(other);
    await other.start();
    assert.deepEqual(await readBack(), stored);
  });

  it("a follower that lacks a key keeps its copy, and can even lead", async (t) => {
    const [leader, follower, other] = await cluster.roles();
    const [vault, ledger] = [await Vault.create(leader), await Ledger.create(leader)];
    const { webhook } = await subscribeWebhook(t, leader, vault.bus, FIFO);
    await vault.put(follower);
    await changeKeyring(follower, "takeAway", VAULT_KEY);
    for (const node of [leader, other]) await vault.put(node);
    await vault.assertLocked(follower);
    await ledger.put(follower);

    await follower.killAndRestart();
    await vault.put(other);
    await transferLeadership(follower);
    await vault.put(other);
    await ledger.put(follower);
    await ledger.check(cluster);

    await changeKeyring(follower, "putBack", VAULT_KEY);
    await vault.assertWhole(follower);
    await waitUntil("all are delivered", () => new Set(webhook.delivered).size === vault.count);
    assert.deepEqual([...new Set(webhook.delivered)], range(vault.count));
  });

  it("the cluster key is rotated, and every node starts with only the new version", async () => {
    const [, follower] = await cluster.roles();
    const ledger = await Ledger.create(follower);
    await ledger.put(follower);
    await changeKeyring(cluster.nodes, "add", "cluster", newVersion());
    await rewrapAll(follower);
    await changeKeyring(cluster.nodes, "keepNewest", "cluster");
    await ledger.put(follower);

    await killAll(cluster.nodes);
    await cluster.startAll();
    await ledger.put(follower);
    await ledger.check(cluster);
  });
});

it("a node that joins during a rotation does not go back to the older cluster key", async (t) => {
  const cluster = new Cluster(t);
  const founder = await addNode(t, cluster, {});
  const version = newVersion();
  await changeKeyring(founder, "add", "cluster", version);
  const { keyring } = await addNode(t, cluster, { cluster: version });
  assert.deepEqual(keyring.versionsOf("cluster"), founder.keyring.versionsOf("cluster"));
});

it("a node joins by snapshot while no node has a bus's key", async (t) => {
  const cluster = new Cluster(t);
  const version = newVersion();
  const founder = await addNode(t, cluster, { [VAULT_KEY]: version });
  const [vault, ledger] = [await Vault.create(founder), await Ledger.create(founder)];
  await vault.put(founder);
  await founder.restart();
  await vault.put(founder);
  await ledger.put(founder);
  await founder.kill();
  founder.keyring.takeAway(VAULT_KEY);
  await founder.start();

  const node = await addNode(t, cluster, {});
  assert.match(node.stderr, /installed a snapshot/);
  await vault.assertLocked(node);
  assert.deepEqual(await usesOf(node, VAULT_KEY), [["MISSING", 2]]);
  await ledger.put(node);
  await ledger.check(cluster);

  await changeKeyring(node, "add", VAULT_KEY, version);
  await vault.put(node);
  await vault.assertWhole(node);
  await changeKeyring(founder, "putBack", VAULT_KEY);
  await vault.assertBusWhole(founder);
});
