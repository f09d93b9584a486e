// Planned changes: moving the leadership, stopping nodes and removing them.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus } from "./support/bus.js";
import { fails, json, trestle } from "./support/cli.js";
import { STEADY, idsIn, sharedCluster } from "./support/cluster.js";
import { refused } from "./support/expect.js";
import { Publishers } from "./support/publishers.js";
import { IN_TURN, createRoute, publishInOrder } from "./support/route.js";
import { callTrestle } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const CLEAN_EXIT = { code: 0, signal: null };

const waitUntilUnreachable = (observer, { id }) =>
  waitUntil(`node ${id} is missed`, async () => {
    return (await observer.view()).Nodes.some((node) => node.NodeId === id && !node.Reachable);
  });

/** A leader that stops gives its calls half a second. A stall can use that up, and they repeat. */
function gaveUpOnCalls({ stderr }) {
  const timeOf = (line) => Date.parse(stderr.match(line)[1]);
  const handedOver = timeOf(/ draining\n[^]*?^(\S+) info: handing the lead over/m);
  return handedOver - timeOf(/^(\S+) info: draining$/m) > 490;
}

describe("planned changes", { concurrency: true }, () => {
  describe("the leadership", { concurrency: false }, () => {
    const cluster = sharedCluster(STEADY);

    it("moves where it is told to, and no request fails", async (t) => {
      const [first, second, third] = await cluster.roles();
      const publishers = new Publishers(t, await createBus(first), cluster.live, 1);
      for (const [via, target] of [
        [first, second],
        [first, third],
        [first, first],
      ]) {
        await publishers.progress();
        const { stdout } = await trestle(via, `cluster transfer ${target.id}`);
        assert.equal(stdout, `Node ${target.id} is the leader\n`);
        assert.equal((await via.view()).LeaderId, target.id);
      }
      const { NodeId } = await json(second, "cluster transfer");
      assert.notEqual(NodeId, first.id);
      assert.equal((await cluster.leader()).id, NodeId);
      await publishers.finish(cluster);
    });

    it("stays, with no election, if the leader itself is named", async () => {
      const [leader, follower] = await cluster.roles();
      const { Term } = await leader.view();
      assert.deepEqual(await json(follower, `cluster transfer ${leader.id}`), {
        NodeId: leader.id,
      });
      assert.equal((await leader.view()).Term, Term);
    });

    it("does not go to a node that is unknown or down", async () => {
      const [leader, follower, down] = await cluster.roles();
      await fails(follower, "cluster transfer 9", /ResourceNotFoundException: .*\b9\b/);
      await down.stop();
      await waitUntilUnreachable(leader, down);
      await fails(follower, `cluster transfer ${down.id}`, /InvalidInputException: .*reach/);
      assert.equal(await cluster.leader(), leader);
      await down.start();
    });

    it("is handed over before a clean stop, so nothing fails or is delivered twice", async (t) => {
      for (let round = 1, prompt = 0; prompt < 2; round++) {
        assert.ok(round <= 6, "The leaders keep waiting for calls that were answered");
        const [leader, ...followers] = await cluster.roles();
        const { bus, webhook, received } = await createRoute(t, followers[0], { Type: "FIFO" });
        const publishers = new Publishers(t, bus, followers, 1);
        await webhook.waitForDelivered(30);
        await leader.stop();
        const views = await Promise.all(followers.map((node) => node.view()));
        const isSuccessor = ({ LeaderId }) => LeaderId && LeaderId !== leader.id;
        assert.ok(views.some(isSuccessor), `Round ${round}: ${JSON.stringify(views)}`);
        const wasStalled = gaveUpOnCalls(leader);
        await leader.start();
        const stored = await publishers.finish(cluster);
        if (wasStalled) continue;
        assert.equal((await received()).length, stored.length);
        prompt++;
      }
    });

    it("is found again after all nodes have stopped at once", async (t) => {
      const { bus, put, received } = await createRoute(t, cluster.nodes[0], IN_TURN);
      await put("before");
      await received();
      await Promise.all(cluster.live.map((node) => node.stop()));
      await cluster.startAll();
      await put("after");
      assert.deepEqual([...new Set(await received())], ["before", "after"]);
      assert.equal((await cluster.readEverywhere(bus)).length, 2);
    });
  });

  describe("removing", { concurrency: false }, () => {
    const cluster = sharedCluster({ size: 4, ...STEADY });
    const assertMembers = async (nodes) => {
      await createBus(nodes[0]);
      assert.deepEqual(idsIn(await nodes[0].view()), nodes.map(({ id }) => id).sort());
    };

    it("refuses an unknown node", async () => {
      const [, follower] = await cluster.roles();
      await refused(callTrestle(follower, "RemoveNode", { NodeId: 9 }), "ResourceNotFound", /9/);
      await refused(callTrestle(follower, "RemoveNode", {}), "InvalidInput", /nodeId/i);
    });

    it("ends a follower, which does not start again", async () => {
      const [leader, gone, ...rest] = await cluster.roles();
      const { stdout } = await trestle(rest[0], `cluster remove ${gone.id}`);
      assert.equal(stdout, `Removed node ${gone.id}\n`);
      assert.deepEqual(await gone.exited(), CLEAN_EXIT);
      await assertMembers([leader, ...rest]);
      assert.match(await gone.startRefused(), /removed/);
      await fails(leader, `cluster remove ${gone.id}`, /ResourceNotFoundException/);
    });

    it("refuses to leave no majority, but takes out the node that is down", async () => {
      const [leader, follower, down] = await cluster.roles();
      await down.kill();
      await waitUntilUnreachable(leader, down);
      for (const { id } of [leader, follower]) {
        await fails(follower, `cluster remove ${id}`, /majority/);
      }
      assert.deepEqual(await json(follower, `cluster remove ${down.id}`), { NodeId: down.id });
      await assertMembers([leader, follower]);
      assert.match(await down.startRefused(), /removed/);
    });

    it("does not give an id out again", async () => {
      assert.equal((await cluster.join()).id, 5);
    });

    it("takes out the leader, through another node or itself, and no request fails", async (t) => {
      const [leader, second, last] = await cluster.roles();
      const publishers = new Publishers(t, await createBus(last), [last]);
      await publishers.progress();
      await trestle(second, `cluster remove ${leader.id}`);
      assert.deepEqual(await leader.exited(), CLEAN_EXIT);

      await trestle(last, `cluster transfer ${second.id}`);
      await trestle(second, `cluster remove ${second.id}`);
      assert.deepEqual(await second.exited(), CLEAN_EXIT);
      await publishers.finish(cluster);
      await assertMembers([last]);
    });

    it("refuses the last node, which has nobody to hand over to either", async () => {
      const [last] = cluster.live;
      await fails(last, `cluster remove ${last.id}`, /InvalidInputException: .*(last|only)/);
      await fails(last, "cluster transfer", /InvalidInputException/);
      await publishInOrder(await last.restart(), await createBus(last), ["alone again"]);
    });
  });
});
