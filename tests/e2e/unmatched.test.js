import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { FROM_HORIZON, createBus, jsonEntry, publish, range, rawEntry } from "./support/bus.js";
import { json, nameOf, trestle } from "./support/cli.js";
import { DAY, HOUR, restartAt } from "./support/clock.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { transferLeadership } from "./support/cluster-faults.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { changeKeyring, daemonWithKeys, sealedBy } from "./support/keyring.js";
import { Markers } from "./support/markers.js";
import { everyPage } from "./support/pages.js";
import { subscribeQueue } from "./support/queue-route.js";
import { createQueue } from "./support/queue.js";
import { createClassicBus } from "./support/rules.js";
import { callTrestle } from "./support/signed.js";
import { filtering } from "./support/subscriber.js";
import { unmatched, unmatchedTypes } from "./support/unmatched.js";
import { waitPast, waitUntil } from "./support/wait.js";

const entryOf = (type) => jsonEntry({ source: "shop", type });
const put = (daemon, bus, ...types) => publish(daemon, bus, types.map(entryOf));
const wanting = (...type) => filtering({ DATA: { type } });
const listen = async (daemon, bus, input) => subscribeQueue(bus, await createQueue(daemon), input);

/** Counts the bus, and leaves time for that to be journaled, of which there is no sign. */
async function countAndSave(daemon, bus) {
  await unmatched(daemon, bus);
  await waitPast(Date.now() + 3500);
}

describe("unmatched events", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("are listed by source and type, with times and the newest as samples", async () => {
    const bus = await createBus(daemon);
    await listen(daemon, bus, wanting("order.created"));
    const results = await put(daemon, bus, "order.created", ...Array(4).fill("order.crated"));
    const { Count, LastTime, Types, OtherCount } = await unmatched(daemon, bus);
    assert.deepEqual([Count, OtherCount], [4, 0]);
    assert.ok(LastTime);
    const SampleEventIds = [4, 3, 2].map((i) => results[i].EventId);
    const times = { FirstTime: LastTime, LastTime };
    assert.deepEqual(Types, [
      { Source: "shop", Type: "order.crated", Count, ...times, SampleEventIds },
    ]);

    const { stdout } = await trestle(daemon, `unmatched ${nameOf(bus)}`);
    assert.match(stdout, /^4 events on \S+ matched no subscriber or rule/);
    assert.match(stdout, new RegExp(`shop +order.crated +4 .* ${SampleEventIds[0]}\n`));
    assert.equal((await json(daemon, `unmatched ${bus}`)).Types[0].Type, "order.crated");
    assert.match((await trestle(daemon, "unmatched")).stdout, new RegExp(`${nameOf(bus)} +4 `));
  });

  it("have a source and type whatever their format", async () => {
    const bus = await createBus(daemon);
    const cloud = { specversion: "1.0", id: "1", source: "/cloud", type: "rain" };
    await publish(daemon, bus, [
      jsonEntry(cloud, { type: "application/cloudevents+json" }),
      jsonEntry({ source: "raw", type: "not this", "detail-type": "first" }),
      jsonEntry({ source: 7, type: `a${"é".repeat(200)}` }),
      jsonEntry([1]),
      rawEntry('{"type":"bytes"}', { type: "application/octet-stream" }),
    ]);
    const Entries = [{ Source: "envelope", DetailType: "Placed", Detail: '{"type":"no"}' }];
    await daemon.client.putEvents({ EventBusArn: bus, Entries });
    assert.deepEqual(await unmatchedTypes(daemon, bus), {
      ...{ "/cloud/rain": 1, "raw/first": 1, [`/a${"é".repeat(127)}`]: 1 },
      ...{ "/": 2, "envelope/Placed": 1 },
    });
  });

  it("are judged by the filters of their time, even after a crash", async (t) => {
    const own = await daemonWithKeys(t).start();
    const bus = await createBus(own);
    await put(own, bus, "before");
    const picky = await listen(own, bus, { ...wanting("a", "before"), ...FROM_HORIZON });
    await put(own, bus, "a", "b");
    await picky.update(wanting("b"));
    await picky.pause();
    await put(own, bus, "a", "a", "b");
    const greedy = await listen(own, bus);
    await put(own, bus, "anything");
    for (const { arn } of [picky, greedy]) await own.client.deleteSubscriber({ SubscriberArn: arn });
    await put(own, bus, "after");

    const expected = { "shop/before": 1, "shop/a": 2, "shop/b": 1, "shop/after": 1 };
    assert.deepEqual(await unmatchedTypes(own, bus), expected);
    await own.kill();
    await own.start();
    assert.deepEqual(await unmatchedTypes(own, bus), expected);
  });

  it("on a classic bus are those that no enabled rule's target gets", async () => {
    const bus = await createClassicBus(daemon);
    const typed = (...types) => bus.putEntries(types.map((DetailType) => bus.entry({}, { DetailType })));
    const archive = await bus.addArchive();
    const [a] = await Promise.all(
      ["A", "B"].map((type) => bus.routeToQueue({}, { EventPattern: `{"detail-type":["${type}"]}` })),
    );
    await typed("A", "B", "C");
    assert.deepEqual(await unmatchedTypes(daemon, bus.arn), { "shop/C": 1 });

    await archive.waitForCount(3);
    await (await archive.replay({ FilterArns: [a.arn] })).reaches("COMPLETED");
    await bus.call("disableRule", { Name: a.Name });
    await typed("A");
    const expected = { "shop/A": 1, "shop/B": 1, "shop/C": 2 };
    assert.deepEqual(await unmatchedTypes(daemon, bus.arn), expected);
    await refused(unmatched(daemon, archive.arn), "InvalidInput", /archive/);
  });

  it("keep an exact count when there are too many types to list", async () => {
    const bus = await createBus(daemon);
    await put(daemon, bus, ...range(250).map((i) => (i % 50 ? `type-${i}` : "steady")));
    const { Count, Types, OtherCount } = await unmatched(daemon, bus);
    assert.deepEqual([Count, Types.length, OtherCount], [250, 100, 146]);
    assert.equal(Types[0].Type, "type-249");
    assert.equal(Types.find(({ Type }) => Type === "steady").Count, 5);
  });

  it("are counted for each of an account's buses, a page at a time", async () => {
    const owner = await createAccount(daemon);
    const buses = [await createBus(owner), await createBus(owner), await createBus(owner)];
    const classic = await createClassicBus(owner);
    for (const bus of buses) await put(owner, bus, "a", "b");
    await classic.put({});
    for (const bus of [...buses, classic.arn]) await unmatched(owner, bus);
    await owner.client.deleteEventBus({ EventBusArn: buses.pop() });

    for (const MaxResults of [1, 2, 1000]) {
      const counts = {};
      const list = (token) => callTrestle(owner, "CountUnmatchedEvents", { MaxResults, ...token });
      for (const page of await everyPage(list)) {
        for (const bus of page.EventBuses) counts[bus.EventBusArn] = bus.Count;
        assert.ok(page.EventBuses.every((bus) => !bus.Types));
      }
      assert.deepEqual(counts, { [buses[0]]: 2, [buses[1]]: 2, [classic.arn]: 1 });
    }
    const astray = callTrestle(owner, "CountUnmatchedEvents", { NextToken: "bad" });
    await refused(astray, "InvalidInput", /NextToken/);
  });

  it("are saved under the bus's key, and age out with retention", async (t) => {
    const own = await daemonWithKeys(t, "orders").start();
    const StorageConfiguration = { RetentionPeriodInDays: 1 };
    const bus = await createBus(own, { ...sealedBy("orders"), StorageConfiguration });
    const markers = new Markers();
    const secret = markers.text("a type");
    await put(own, bus, secret, "both");
    await waitUntil("a restart does not count them again", async () => {
      await countAndSave(own, bus);
      await own.kill();
      await own.start();
      assert.equal((await unmatched(own, bus)).Count, 2);
      const { Resources } = await callTrestle(own, "ListMetrics", {});
      return Resources.find(({ Arn }) => Arn === bus).UnmatchedEvents === 0;
    });

    await changeKeyring(own, "takeAway", "orders");
    await restartAt(own, Date.now() + 12 * HOUR);
    await refused(unmatched(own, bus), "AccessDenied", /orders/);
    await changeKeyring(own, "putBack", "orders");
    assert.deepEqual(await unmatchedTypes(own, bus), { [`shop/${secret}`]: 1, "shop/both": 1 });
    const [later] = await put(own, bus, "both");
    await countAndSave(own, bus);

    await restartAt(own, Date.now() + DAY + 2 * HOUR);
    const { Count, Types } = await unmatched(own, bus);
    assert.deepEqual([Count, Types.length, Types[0].SampleEventIds], [1, 1, [later.EventId]]);
    markers.assertHidden(own);
  });

  it("are counted once across a change of leader, and shown by any node", async (t) => {
    const [leader, follower] = await (await startCluster(t, { size: 2, ...STEADY })).roles();
    const bus = await createBus(leader);
    await listen(leader, bus, wanting("a"));
    await put(follower, bus, "a", "b");
    await countAndSave(leader, bus);
    await put(follower, bus, "a", "b");
    assert.deepEqual(await unmatchedTypes(follower, bus), { "shop/b": 2 });
    for (const [i, next] of [follower, leader].entries()) {
      await transferLeadership(next);
      await put(leader, bus, "a", "b");
      assert.deepEqual(await unmatchedTypes(leader, bus), { "shop/b": 3 + i });
    }
  });
});
