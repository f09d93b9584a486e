// Queues on three nodes, each of which takes any call.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { Ledger, transferLeadership } from "./support/cluster-faults.js";
import { STEADY, sharedCluster, startCluster } from "./support/cluster.js";
import { beginScenes } from "./support/queue-scenes.js";
import { startTraffic } from "./support/queue-traffic.js";
import { callJson, callQuery } from "./support/queue-wire.js";
import { LONG_LEASE, bodiesOf, createQueue, receiveCountOf } from "./support/queue.js";
import { KiB } from "./support/usage.js";

const LONGEST = { WaitTimeSeconds: 20, MaxNumberOfMessages: 1 };

/** Takes the leader's journal past what it keeps for an absent node. */
async function outrun(leader) {
  const scrap = await Ledger.create(leader);
  for (let n = 0; n < 4; n++) await scrap.put(leader, 1, 800 * KiB);
  await leader.client.deleteEventBus({ EventBusArn: scrap.bus });
}

describe("queues in a cluster", { concurrency: true }, () => {
  describe("that is whole", { concurrency: true }, () => {
    const cluster = sharedCluster(STEADY);

    it("show each node at once what another has done", async () => {
      for (const turn of range(3)) {
        const nodes = range(3).map((n) => cluster.nodes[(turn + n) % 3]);
        const queue = await createQueue(nodes[0], LONG_LEASE);
        const [a, b, c] = nodes.map((node) => queue.via(node));
        const { MessageId } = await b.send("x");
        const [message] = await c.receive();
        assert.equal(message.MessageId, MessageId);
        await a.assertCounts({ inFlight: 1 });
        await b.hide(message, 0);
        await c.delete((await a.receive())[0]);
        await b.assertCounts();
        const { json } = await callJson(b.daemon, "GetQueueUrl", { QueueName: queue.name });
        assert.equal(json.QueueUrl, b.url);
      }
    });

    it("give each message to one long poll, on whichever node", async () => {
      const queue = await createQueue(cluster.nodes[0], LONG_LEASE);
      const views = cluster.nodes.map((node) => queue.via(node));
      const bodies = range(30).map(String);
      const polls = Promise.all(bodies.map((_, i) => views[i % 3].receive(LONGEST)));
      assert.deepEqual(await queue.receive({ WaitTimeSeconds: 1 }), []);
      await Promise.all(bodies.map((body, i) => views[i % 3].send(body, { DelaySeconds: i % 2 })));
      assert.deepEqual(bodiesOf((await polls).flat()).sort(), bodies.sort());
    });

    it("lease nothing to a poll that left a follower", async () => {
      const [leader, follower] = await cluster.roles();
      const queue = await createQueue(leader, LONG_LEASE);
      const abortSignal = AbortSignal.timeout(500);
      await assert.rejects(queue.via(follower).receive(LONGEST, { abortSignal }));
      assert.deepEqual(await queue.via(follower).receive({ WaitTimeSeconds: 1 }), []);
      await queue.send("x");
      await queue.via(follower).assertCounts({ visible: 1 });
      assert.deepEqual((await queue.receive()).map(receiveCountOf), [1]);
    });
  });

  it("outlive their leader, as does a long poll on a follower", async (t) => {
    const cluster = await startCluster(t, STEADY);
    const [leader, ...followers] = await cluster.roles();
    const queue = await createQueue(followers[0]);
    const finish = await beginScenes(cluster.nodes);
    const failOver = async () => {
      await leader.kill();
      await cluster.leader();
      await queue.via(followers[1]).send("after");
    };
    const [messages] = await Promise.all([queue.receive(LONGEST), failOver()]);
    assert.deepEqual(bodiesOf(messages), ["after"]);
    await finish(followers);
  });

  it("refuse a send without a majority, as the fault of the receiver", async (t) => {
    const { nodes } = await startCluster(t, { size: 2 });
    const queue = await createQueue(nodes[0]);
    await nodes[1].kill();
    await nodes[0].waitForReadiness(503);
    const input = { QueueUrl: queue.url, MessageBody: "refused" };
    const calls = [callJson, callQuery].map((call) => call(nodes[0], "SendMessage", input));
    const [json, { status, error }] = await Promise.all(calls);
    assert.equal(json.status, 503);
    assert.equal(json.headers["x-amzn-query-error"], "ServiceUnavailable;Receiver");
    assert.deepEqual([status, error.Type, error.Code], [503, "Receiver", "ServiceUnavailable"]);
  });

  it("lose no message and revive none through failovers under load", async (t) => {
    const cluster = await startCluster(t);
    const traffic = await startTraffic(t, cluster.nodes);
    for (const restart of ["killAndRestart", "restart"]) {
      await traffic.progress();
      await (await cluster.leader())[restart]();
    }
    await traffic.progress();
    await traffic.finish();
  });

  it("come whole to a node in a snapshot", async (t) => {
    const cluster = await startCluster(t, { args: [...STEADY.args, "--catch-up-buffer", "1"] });
    const [leader, other, absent] = await cluster.roles();
    const finishOlder = await beginScenes(cluster.nodes);
    await absent.stop();
    const finishNewer = await beginScenes([leader, other]);
    await outrun(leader);
    // A leader that restarts keeps nothing for others from before its checkpoint.
    for (const node of [other, leader]) await node.restart();

    await absent.start();
    assert.match(absent.stderr, /installed a snapshot/);
    await finishOlder([absent]);
    await absent.killAndRestart();
    await transferLeadership(absent);
    await finishNewer([absent]);
  });
});
