// How a cluster grows, and whom it lets in.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import { createBus, jsonEntry, publish, range, readBus, readData } from "./support/bus.js";
import { json, trestle } from "./support/cli.js";
import { ROOT_KEY } from "./support/client.js";
import { Cluster, STEADY, idsIn, sharedCluster, startCluster } from "./support/cluster.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { Random } from "./support/faults.js";
import { Publishers } from "./support/publishers.js";
import { IN_TURN, createRoute, publishInOrder } from "./support/route.js";
import { callTrestle, dateOf } from "./support/signed.js";
import { Controls } from "./support/subscriber.js";
import { KiB } from "./support/usage.js";
import { gate, waitPast, waitUntil } from "./support/wait.js";

const rootKey = (id, secret) => ({
  TRESTLE_ROOT_ACCESS_KEY_ID: id,
  TRESTLE_ROOT_SECRET_ACCESS_KEY: secret,
});

function assertUnsaid(node, ...secrets) {
  for (const secret of secrets) {
    assert.ok(!(node.stdout + node.stderr).includes(secret), `A secret is in: ${node.stderr}`);
  }
}

describe("joining", { concurrency: true }, () => {
  it("grows a single node into a cluster, with its events and subscribers", async (t) => {
    const single = await startDaemon(t);
    const { bus, put, webhook, subscriber, received } = await createRoute(t, single, IN_TURN);
    await put("alone");
    await received();
    const [kept] = await publish(single, bus, [jsonEntry("kept", { group: "g", id: "once" })]);
    await received();
    await refused(callTrestle(single, "CreateJoinToken", {}), "InvalidInput", /--peer-listen/);
    const before = await readBus(single, bus);
    await single.stop();

    const cluster = new Cluster(t);
    const first = await (await cluster.newNode({ data: single.data })).start();
    const busy = await createBus(first);
    const publishers = new Publishers(t, busy, [first]);
    const { stdout: join } = await trestle(first, "cluster token");
    const [second, third] = [await cluster.newNode(), await cluster.newNode()];
    await Promise.all([second.start({ join }), third.start({ join })]);
    await publishers.finish(cluster);
    assert.deepEqual(idsIn(await third.view()), [1, 2, 3]);
    assert.deepEqual(await cluster.readEverywhere(bus), before);

    await first.kill();
    const [repeat] = await publish(second, bus, [jsonEntry("kept", { group: "g", id: "once" })]);
    assert.deepEqual(repeat, { ...kept, SuccessCode: "DEDUPLICATED" });
    await publishInOrder(third, bus, ["together"]);
    await new Controls(second, subscriber).caughtUp();
    assert.deepEqual(webhook.delivered, ["alone", "kept", "together"]);
  });

  it("makes a node ready only once it has caught up and has a vote", async (t) => {
    const cluster = await startCluster(t, { size: 1, proxied: true });
    const [first] = cluster.nodes;
    const bus = await createBus(first);
    const random = new Random("backlog");
    const backlog = range(20).map(() => random.bytes(30 * KiB).toString("base64"));
    await publishInOrder(first, bus, backlog);

    const [held, release] = [gate(), gate()];
    cluster.network.intercept = (chunk, { from, bytes }) => {
      if (from !== first || bytes < 100 * KiB) return;
      held.open();
      return release;
    };
    const node = await cluster.newNode();
    node.spawn({ join: await cluster.token() });
    await held;
    assert.equal(await node.readiness(), 503);
    assert.deepEqual(
      (await first.view()).Nodes.map(({ Role }) => Role),
      ["LEADER", "JOINING"],
    );
    // With a vote, it would be needed for a majority.
    await publishInOrder(first, bus, ["meanwhile"]);
    assert.equal(node.announced, false);

    release.open();
    await node.ready();
    assert.equal(await node.readiness(), 200);
    assert.notEqual((await first.view()).Nodes[1].Role, "JOINING");
    assert.deepEqual(await readData(node, bus), [...backlog, "meanwhile"]);
  });

  it("keeps trying while the cluster is away, and can be stopped meanwhile", async (t) => {
    const cluster = await startCluster(t, { size: 1 });
    const [first] = cluster.nodes;
    const join = await cluster.token();
    await first.stop();
    const node = await cluster.newNode();
    node.spawn({ join });
    await node.listening();
    await node.stop();

    node.spawn({ join });
    await node.listening();
    assert.equal(await node.readiness(), 503);
    await refused(node.client.listEventBuses({}), "ServiceUnavailable");
    await first.start();
    assert.equal((await node.ready()).id, 2);
  });

  it("lets many nodes in at once with one token, and stops at seven", async (t) => {
    const cluster = await startCluster(t, { size: 1, args: [...STEADY.args, "--threads", "1"] });
    const join = await cluster.token();
    const nodes = await Promise.all(range(7).map(() => cluster.newNode()));
    const refusals = await Promise.all(nodes.map((node) => node.tryStart({ join })));
    assert.deepEqual(refusals.filter(Boolean), [{ code: 1, signal: null }]);
    assert.match(nodes[refusals.findIndex(Boolean)].stderr, /at most 7 nodes/);
    assert.deepEqual(idsIn(await cluster.nodes[0].view()), [1, 2, 3, 4, 5, 6, 7]);
  });

  describe("a token", { concurrency: false }, () => {
    const cluster = sharedCluster({ size: 1, ...STEADY });
    const foreign = sharedCluster({ size: 1 });

    /** Expects a new node to be turned away, and the cluster to stay as it was. */
    async function assertRefused(join, cause, options) {
      const members = idsIn(await cluster.nodes[0].view());
      const node = await cluster.newNode();
      assert.match(await node.startRefused({ join, ...options }), cause);
      assertUnsaid(node, join);
      assert.deepEqual(idsIn(await cluster.nodes[0].view()), members);
      return node;
    }

    it("lasts an hour, or as long as asked", async () => {
      for (const [option, seconds] of [
        ["", 3600],
        [" --lifetime 7d", 604_800],
      ]) {
        const start = Date.now();
        const { ExpirationTime } = await json(cluster.nodes[0], `cluster token${option}`);
        const madeAt = new Date(ExpirationTime) - seconds * 1000;
        assert.ok(madeAt >= start - 1000 && madeAt <= Date.now() + 1000, ExpirationTime);
      }
      for (const LifetimeSeconds of [0, 604_801]) {
        await refused(cluster.token({ LifetimeSeconds }), "InvalidInput", /lifetimeSeconds/i);
      }
    });

    it("is refused once it has expired, and the folder can then join with a new one", async () => {
      const made = await callTrestle(cluster.nodes[0], "CreateJoinToken", { LifetimeSeconds: 1 });
      await waitPast(dateOf(made.ExpirationTime));
      const node = await assertRefused(made.Token, /expired/);
      assert.equal((await node.start({ join: await cluster.token() })).id, 2);
    });

    it("is not shown when its option is forgotten or misspelt", async () => {
      const token = await cluster.token();
      for (const [word, cause] of [
        [token, /takes only options/],
        [`--jion=${token}`, /unknown option --jion; did you mean --join\?\n/],
      ]) {
        const node = await cluster.newNode();
        assert.match(await node.startRefused({ args: [word] }, 2), cause);
        assertUnsaid(node, token);
      }
    });

    it("is refused if it is garbled", async () => {
      const token = await cluster.token();
      const changedAt = (at) =>
        token.slice(0, at) + (token[at] === "a" ? "b" : "a") + token.slice(at + 1);
      const changed = [0, token.length >> 2, token.length >> 1, token.length - 3].map(changedAt);
      for (const join of [...changed, token.slice(0, -4), `${token}AAAA`, "no-such-thing"]) {
        await assertRefused(join, /token/);
      }
    });

    it("is refused by another cluster that has taken over its address", async () => {
      const [stranger] = foreign.nodes;
      const join = await foreign.token();
      await stranger.stop();
      const usurper = await foreign.newNode();
      usurper.peerListen = usurper.peerAddress = stranger.peerListen;
      await usurper.start();
      await assertRefused(join, /another cluster|different cluster/);
      assert.deepEqual(idsIn(await usurper.view()), [1]);
    });

    it("does not let in a node with another root key", async () => {
      const env = rootKey(ROOT_KEY.accessKeyId, "another-secret");
      await assertRefused(await cluster.token(), /TRESTLE_ROOT_|root key/, { env });
    });

    it("does not let in a node with data of its own, which it leaves alone", async (t) => {
      const single = await startDaemon(t);
      const bus = await createBus(single);
      await publishInOrder(single, bus, ["mine"]);
      await single.stop();
      const node = await cluster.newNode({ data: single.data });
      assert.match(await node.startRefused({ join: await cluster.token() }), /remove the setting/);
      assert.deepEqual(await readData(await single.start(), bus), ["mine"]);
    });

    it("works from the environment, with white space, and brings the root key", async () => {
      const token = await cluster.token();
      const env = { ...rootKey(), TRESTLE_JOIN_TOKEN: ` \t${token}\r\n` };
      const node = await (await cluster.newNode()).start({ env });
      assert.deepEqual(await readData(cluster.nodes[0], await createBus(node)), []);
      for (const each of cluster.live) assertUnsaid(each, token, ROOT_KEY.secretAccessKey);
    });

    it("is ignored by a member, even if it has expired", async () => {
      const made = await callTrestle(cluster.nodes[0], "CreateJoinToken", { LifetimeSeconds: 1 });
      const node = cluster.live.at(-1);
      const [id, members] = [node.id, idsIn(await node.view())];
      await waitPast(dateOf(made.ExpirationTime));
      await node.restart({ join: made.Token });
      assert.deepEqual([node.id, idsIn(await node.view())], [id, members]);
    });
  });

  describe("a member", { concurrency: false }, () => {
    const cluster = sharedCluster(STEADY);

    it("does not start without --peer-listen", async (t) => {
      const [, node] = await cluster.roles();
      await node.stop();
      assert.match(await new Daemon(t, { data: node.data }).startRefused(), /--peer-listen/);
      await node.start();
    });

    it("may come back at other addresses, where the others then find it", async () => {
      const [leader, node, other] = await cluster.roles();
      await node.stop();
      node.listen = await reserveAddress();
      node.peerListen = node.peerAddress = await reserveAddress();
      await node.start();
      await waitUntil("the new addresses are known", async () => {
        const seen = (await other.view()).Nodes.find(({ NodeId }) => NodeId === node.id);
        return seen.PeerAddress === node.peerAddress && seen.Url === node.url;
      });

      // Now only what `other` has stored can bring these two together.
      const bus = await createBus(other);
      await Promise.all([leader.kill(), other.kill()]);
      other.peerListen = other.peerAddress = await reserveAddress();
      await other.start();
      await publishInOrder(node, bus, ["moved"]);
      await leader.start();
      assert.equal((await cluster.readEverywhere(bus)).length, 1);
    });

    it("that was wiped does not found a cluster, and rejoins under a new id", async () => {
      const [leader, node] = await cluster.roles();
      const bus = await createBus(leader);
      await publishInOrder(leader, bus, ["before"]);
      await node.kill();
      rmSync(node.data, { recursive: true });
      assert.match(await node.startRefused(), /--join/);

      await node.start({ join: await cluster.token() });
      assert.equal(node.id, 4);
      const expected = cluster.live.map(({ id }) => id).sort();
      await waitUntil("its old self is gone", async () => {
        return idsIn(await leader.view()).join() === expected.join();
      });
      assert.deepEqual(await readData(node, bus), ["before"]);
    });
  });
});
