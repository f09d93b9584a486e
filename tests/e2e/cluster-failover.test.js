// What survives the loss of a leader, and what happens without a majority.
import assert from "node:assert/strict";
import { afterEach, describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  readData,
  sequenceNumber,
  setDeduplicationWindow,
  subscribe,
} from "./support/bus.js";
import { fails, startFor, trestle } from "./support/cli.js";
import { STEADY, sharedCluster, startCluster } from "./support/cluster.js";
import { refused } from "./support/expect.js";
import { Publishers } from "./support/publishers.js";
import {
  FIFO,
  IN_TURN,
  assertFirstSeenInOrder,
  attemptOf,
  batching,
  createRoute,
  publishInOrder,
  refusing,
  subscribeWebhook,
} from "./support/route.js";
import { Controls, dataOf, retrying } from "./support/subscriber.js";
import { gate, waitUntil } from "./support/wait.js";

const NOTHING_STORED = /Nothing was stored/;

describe("failover", { concurrency: true }, () => {
  describe("when the leader is killed", { concurrency: false }, () => {
    const cluster = sharedCluster(STEADY);

    it("publishes through the others all succeed, and are stored and forwarded once", async (t) => {
      for (let round = 0; round < 3; round++) {
        const [leader, ...followers] = await cluster.roles();
        const [node] = followers;
        const { bus, webhook, received } = await createRoute(t, node, { ...FIFO, ...batching(50) });
        const copy = await createBus(node);
        const forwarder = new Controls(node, await subscribe(node, bus, copy, FIFO));
        const publishers = new Publishers(t, bus, followers, 4);
        await webhook.waitForDelivered(50);
        await leader.kill();
        await publishers.progress();
        await leader.start();
        const stored = await publishers.finish(cluster);

        const delivered = await received();
        await forwarder.caughtUp();
        const forwarded = await readData(leader, copy);
        assert.equal(forwarded.length, stored.length);
        for (const [group, count] of publishers.counts) {
          assertFirstSeenInOrder(delivered, [group], count);
          assertFirstSeenInOrder(forwarded, [group], count);
        }
      }
    });

    it("windows, numbers, cursors, attempts and failure lists go on", async (t) => {
      const [leader, node] = await cluster.roles();
      const bus = await createBus(node);
      await setDeduplicationWindow(node, bus, 3600);
      const refuseBad = refusing((value) => value === "bad", 400);
      const oneTry = { ...IN_TURN, ...retrying(0) };
      const hasty = await subscribeWebhook(t, node, bus, oneTry, refuseBad);
      const stuck = await subscribeWebhook(t, node, bus, IN_TURN, (call) =>
        attemptOf(call) > 2 ? gate() : refuseBad(call),
      );
      const entries = (...values) => values.map((id) => jsonEntry(id, { group: "g", id }));
      const results = await publish(node, bus, entries("first", "bad", "third"));
      await hasty.received();
      const failures = await hasty.controls.waitForFailures(1);
      assert.deepEqual(failures.map(dataOf), ["bad"]);
      // Two seconds pass before the third attempt, which is ample to journal the second.
      await stuck.webhook.waitForCalls(4);

      stuck.webhook.answer = () => 200;
      await leader.kill();
      const [repeat, fresh] = await publish(node, bus, entries("third", "fourth"));
      assert.deepEqual(repeat, { ...results[2], SuccessCode: "DEDUPLICATED" });
      assert.equal(fresh.SequenceNumber, sequenceNumber(3));
      assert.deepEqual(await hasty.received(), ["first", "third", "fourth"]);
      assert.deepEqual(await hasty.controls.failures(), failures);
      assert.deepEqual(await stuck.received(), ["first", "bad", "third", "fourth"]);
      assert.equal(attemptOf(stuck.webhook.calls[4]), 3);

      await leader.start();
      const stored = await cluster.readEverywhere(bus);
      const counts = stored.map(({ SystemMetadata }) => SystemMetadata["trestle:GroupSequence"]);
      assert.deepEqual(counts.map(Number), [1, 2, 3, 4]);
    });

    it("nothing is lost if the others are killed with it", async () => {
      const [leader] = await cluster.roles();
      const bus = await createBus(leader);
      await publishInOrder(leader, bus, range(200));
      await Promise.all(cluster.live.map((node) => node.kill()));
      await cluster.startAll(cluster.nodes.filter((node) => node !== leader));
      assert.deepEqual(
        (await cluster.readEverywhere(bus)).map(({ Data }) => Data),
        range(200),
      );
    });
  });

  describe("when the leader falls silent", { concurrency: false }, () => {
    // Requests are held for six of these, which leaves a busy machine time for the election.
    const cluster = sharedCluster({ proxied: true, args: ["--election-timeout", "1500"] });
    afterEach(() => cluster.network.heal());

    it("by a pause, requests are held, and it gives no stale read on waking", async (t) => {
      const [leader, ...followers] = await cluster.roles();
      const [bus, marker] = [await createBus(leader), await createBus(leader)];
      const publishers = new Publishers(t, bus, followers);
      await publishers.progress();
      leader.pause();
      t.after(() => leader.paused && leader.resume());
      await publishers.progress();
      await publishInOrder(followers[0], marker, ["while it slept"]);
      const read = readData(leader, marker);
      leader.resume();
      assert.deepEqual(await read, ["while it slept"]);
      await publishers.finish(cluster);
    });

    it("by a cut one way, a publish whose reply was lost is stored once", async (t) => {
      const [leader, ...followers] = await cluster.roles();
      const publishers = new Publishers(t, await createBus(leader), followers);
      await publishers.progress();
      cluster.network.cutOneWay(leader, followers);
      await cluster.leader(followers);
      await publishers.progress();
      cluster.network.heal();
      await publishers.finish(cluster);
    });

    it("by a partition, it stops delivering, and acknowledges and shows nothing", async (t) => {
      const [leader, ...followers] = await cluster.roles();
      const [node] = followers;
      const backlog = range(50);
      const oldCall = gate();
      const route = await createRoute(t, node, IN_TURN, ({ index }) => (index ? 200 : oldCall));
      await route.put(...backlog);
      await route.webhook.waitForCalls(1);

      cluster.network.cut(leader, followers);
      const unavailable = [
        publishInOrder(leader, route.bus, ["lost"]),
        readData(leader, route.bus),
      ];
      await Promise.all(unavailable.map((request) => refused(request, "ServiceUnavailable")));
      await leader.waitForReadiness(503);
      await cluster.leader(followers);
      await node.waitForReadiness(200);
      assert.deepEqual([...new Set(await route.received())], backlog);
      const callsSoFar = route.webhook.calls.length;

      // The answer would let the old leader go on with the second event.
      oldCall.open(200);
      await leader.view();
      cluster.network.heal();
      await leader.waitForReadiness(200);
      await publishInOrder(leader, route.bus, ["healed"]);
      await route.received();
      const later = route.webhook.calls.slice(callsSoFar).map(({ json }) => json);
      assert.deepEqual([...new Set(later)], ["healed"]);
      assert.equal((await cluster.readEverywhere(route.bus)).length, backlog.length + 1);
    });
  });

  it("five nodes bear the loss of two, and give 503 after a third until it is back", async (t) => {
    const cluster = await startCluster(t, { size: 5, args: ["--threads", "1"] });
    const [first, node] = await cluster.roles();
    const bus = await createBus(node);
    const publishers = new Publishers(t, bus, [node]);
    await publishers.progress();
    await first.kill();
    const killAnother = async () => {
      const victim = (await cluster.roles()).find((candidate) => candidate !== node);
      await victim.kill();
      return victim;
    };
    await killAnother();
    const { length } = await publishers.finish(cluster);
    await waitUntil("the danger is shown", async () =>
      /Only 3 of 5 voters are reachable/.test((await trestle(node, "cluster status")).stdout),
    );

    const third = await killAnother();
    await node.waitForReadiness(503);
    const patient = startFor(t, node, ["publish", bus, '"patient"']);
    await Promise.all([
      refused(publishInOrder(node, bus, ["refused"]), "ServiceUnavailable", NOTHING_STORED),
      refused(node.client.listEventBuses({}), "ServiceUnavailable"),
      fails(node, "cluster remove 1 --wait 0", /ServiceUnavailableException/),
      waitUntil("the command tries again", () => /trying again/.test(patient.stderr)),
    ]);
    const { stdout } = await trestle(node, "cluster status");
    assert.match(stdout, /^No majority: node \d reaches 2 of 5 voters, and 3 are needed\.$/m);
    assert.equal(stdout.match(/^\d +FOLLOWER +UNREACHABLE( +-){4} +\S+ +-$/gm)?.length, 3, stdout);

    await third.start();
    await patient.finished();
    await node.waitForReadiness(200);
    await cluster.startAll();
    const stored = await cluster.readEverywhere(bus);
    assert.deepEqual(
      stored.slice(length).map(({ Data }) => Data),
      ["patient"],
    );
  });
});
