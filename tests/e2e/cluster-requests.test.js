// Any node takes any request.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  missingArn,
  publish,
  range,
  rawEntry,
  readData,
  sequenceNumber,
  setDeduplicationWindow,
  subscribe,
} from "./support/bus.js";
import { trestle } from "./support/cli.js";
import { STEADY, sharedCluster } from "./support/cluster.js";
import { members, refused } from "./support/expect.js";
import { Random } from "./support/faults.js";
import { IN_TURN, createRoute, refusing } from "./support/route.js";
import { callTrestle } from "./support/signed.js";
import { Controls, byId, dataOf, filtering } from "./support/subscriber.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

describe("through a follower", { concurrency: true }, () => {
  const cluster = sharedCluster(STEADY);

  /** Asks every node, expects the same answer from all, and returns it. */
  async function askAll(ask) {
    const [first, ...rest] = (await Promise.all(cluster.live.map(ask))).map(members);
    for (const answer of rest) assert.deepEqual(answer, first);
    return first;
  }

  it("every node describes the same cluster", async () => {
    const leader = await cluster.leader();
    const { ClusterId, Term, Format, Nodes: [{ Version, OldestFormat }] } = await leader.view();
    const expected = cluster.nodes.map((node) => ({
      ...{ NodeId: node.id, PeerAddress: node.peerAddress, Url: node.url },
      ...{ Role: node === leader ? "LEADER" : "FOLLOWER", DamagedBlocks: 0 },
      ...{ Reachable: true, Ready: true, HasDiskRoom: true, FetchingSnapshot: false },
      ...{ LockedResources: 0, Version, OldestFormat, NewestFormat: Format },
    }));
    for (const node of cluster.nodes) {
      const { Nodes, ...view } = await waitUntil("all are seen to be ready", async () => {
        const seen = await node.view();
        return seen.Nodes.every(({ Ready }) => Ready) && seen;
      });
      assert.deepEqual(view, { ClusterId, Term, Format, NodeId: node.id, LeaderId: leader.id });
      for (const [i, { DiskFreeBytes, DiskBytes, ...row }] of Nodes.entries()) {
        const { JournalIndex, AppliedIndex, Damage = [], ...seen } = row;
        assert.ok(DiskFreeBytes > 0 && DiskFreeBytes <= DiskBytes);
        assert.deepEqual([seen, Damage], [expected[i], []]);
        assert.ok(JournalIndex > 0 && AppliedIndex > 0);
      }
    }
  });

  it("a bus is made, changed, tagged and deleted", async () => {
    const [, one, other] = await cluster.roles();
    const input = { Name: "orders", ClientToken: "first", Tags: { team: "a", old: "b" } };
    const { EventBusArn } = await one.client.createEventBus(input);
    assert.equal((await other.client.createEventBus(input)).EventBusArn, EventBusArn);
    await refused(other.client.createEventBus({ Name: "orders" }), "ResourceAlreadyExists");

    await other.client.updateEventBus({ EventBusArn, Description: "changed" });
    const describeBus = ({ client }) => client.describeEventBus({ EventBusArn });
    assert.equal((await askAll(describeBus)).Description, "changed");
    await setDeduplicationWindow(one, EventBusArn, 77);
    const settings = await askAll((n) => callTrestle(n, "DescribeBusSettings", { EventBusArn }));
    assert.equal(settings.DeduplicationWindowInSeconds, 77);

    const ResourceArn = EventBusArn;
    await one.client.tagResource({ ResourceArn, Tags: { team: "c" } });
    await other.client.untagResource({ ResourceArn, TagKeys: ["old"] });
    const { Tags } = await askAll(({ client }) => client.listTagsForResource({ ResourceArn }));
    assert.deepEqual(Tags, { team: "c" });
    const listed = await askAll(({ client }) => client.listEventBuses({ NamePrefix: "orders" }));
    assert.equal(listed.EventBuses.length, 1);

    await one.client.deleteEventBus({ EventBusArn });
    for (const node of cluster.live) await refused(describeBus(node), "ResourceNotFound");
  });

  it("events of every kind and size are published, and refusals come back whole", async () => {
    const [leader, one, other] = await cluster.roles();
    const bus = await createBus(one);
    const large = new Random("large").bytes(1000 * KiB);
    await publish(one, bus, [rawEntry(large, { type: "application/octet-stream" })]);
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"n":1}' }];
    const enveloped = await other.client.putEvents({ EventBusArn: bus, Entries });
    assert.equal(enveloped.Entries[0].SequenceNumber, sequenceNumber(1));
    const twice = range(2).map(() => jsonEntry("same", { id: "same" }));
    const codes = (await publish(other, bus, twice)).map(({ SuccessCode }) => SuccessCode);
    assert.deepEqual(codes, ["PUBLISHED", "DEDUPLICATED"]);

    const stored = (await cluster.readEverywhere(bus)).map(({ Data }) => Data);
    assert.deepEqual(stored, [large.toString("base64"), stored[1], "same"]);
    assert.deepEqual(stored[1].detail, { n: 1 });
    const astray = (node) => publish(node, missingArn(bus), [jsonEntry(1)]);
    const { message } = await refused(astray(leader), "ResourceNotFound");
    await refused(astray(one), "ResourceNotFound", message);
  });

  it("a read on any node reflects a write that another has just acknowledged", async () => {
    const bus = await createBus(cluster.nodes[0]);
    for (const n of range(60)) {
      const [writer, reader] = [n, n + 1 + (n % 2)].map((i) => cluster.nodes[i % 3]);
      await publish(writer, bus, [jsonEntry(n)]);
      assert.deepEqual(await readData(reader, bus), range(n + 1));
      // Neither a publish nor a read may find the bus missing.
      const fresh = await createBus(writer);
      if (n % 4 < 2) await publish(reader, fresh, [jsonEntry(n)]);
      else await reader.client.describeEventBus({ EventBusArn: fresh });
    }
  });

  it("of creates that race on all nodes, one wins", async () => {
    const tries = cluster.live.map(({ client }) => client.createEventBus({ Name: "contested" }));
    const outcomes = (await Promise.allSettled(tries)).map(({ reason }) => reason?.name ?? "Won");
    assert.deepEqual(outcomes.sort(), [...Array(2).fill("ResourceAlreadyExistsException"), "Won"]);
  });

  it("a subscriber is made, changed, paused, moved and deleted", async (t) => {
    const [, one, other] = await cluster.roles();
    const { bus, put, subscriber, received } = await createRoute(t, one, IN_TURN);
    const controls = new Controls(other, subscriber);
    await controls.update(filtering({ DATA: { wanted: [true] } }));
    await controls.set({ MaxConcurrency: 7 });
    assert.equal((await askAll((n) => new Controls(n, subscriber).settings())).MaxConcurrency, 7);
    await askAll((node) => new Controls(node, subscriber).describe());
    const listed = await askAll(({ client }) => client.listSubscribers({ EventBusArn: bus }));
    assert.equal(listed.Subscribers.length, 1);

    await controls.pause();
    await put({ wanted: false }, { wanted: true });
    const { State, UnreadEvents, PendingEvents } = await controls.status();
    assert.deepEqual([State, UnreadEvents + PendingEvents > 0], ["STOPPED", true]);
    await controls.resume();
    assert.deepEqual(await received(), [{ wanted: true }]);
    assert.equal(await controls.seek("HORIZON"), sequenceNumber(0));
    assert.deepEqual(await received(), [{ wanted: true }, { wanted: true }]);

    await refused(one.client.deleteEventBus({ EventBusArn: bus }), "ResourceInUse");
    await other.client.deleteSubscriber({ SubscriberArn: subscriber });
    await refused(new Controls(one, subscriber).status(), "ResourceNotFound");
  });

  it("stuck events are seen, skipped, redriven and discarded", async (t) => {
    const [, one, other] = await cluster.roles();
    const answer = refusing((value) => value.startsWith("bad"), 400);
    const { put, webhook, subscriber, received } = await createRoute(t, one, IN_TURN, answer);
    const controls = new Controls(other, subscriber);
    const [first, second, good] = await put("bad 1", "bad 2", "good");
    for (const [stuck, behind] of [
      [first, 2],
      [second, 1],
    ]) {
      const status = await controls.waitForStatus({ RetryingEvents: 1, PendingEvents: behind + 1 });
      assert.equal(status.Retrying[0].EventId, stuck.EventId);
      assert.match(status.LastError, /400/);
      assert.ok(
        (await trestle(one, ["subscriber", "lag", subscriber])).stdout.includes(stuck.EventId),
      );
      await refused(controls.skip(byId(good)), "ResourceNotFound");
      assert.equal(await controls.skip(byId(stuck)), 1);
    }
    assert.deepEqual(await received(), ["good"]);
    assert.deepEqual((await controls.waitForFailures(2)).map(dataOf), ["bad 1", "bad 2"]);
    await askAll((node) => new Controls(node, subscriber).call("ListFailures"));

    webhook.answer = () => 200;
    assert.equal(await controls.redrive(byId(second)), 1);
    assert.equal(await controls.discard(byId(first)), 1);
    await controls.waitForFailures(0);
    assert.deepEqual(webhook.delivered, ["good", "bad 2"]);
  });

  it("a bus is forwarded to another, and a token is made", async () => {
    const [, one, other] = await cluster.roles();
    const [source, target] = [await createBus(one), await createBus(other)];
    const controls = new Controls(other, await subscribe(one, source, target));
    await publish(other, source, [jsonEntry("hop")]);
    await controls.caughtUp();
    assert.deepEqual(await readData(one, target), ["hop"]);
    assert.match((await trestle(one, "cluster token")).stdout, /^\S{40,}\n$/);
  });
});
