import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  ingestionTime,
  jsonEntry,
  publish,
  range,
  readBus,
} from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import {
  FIFO,
  ONE_PER_CALL,
  WITH_METADATA,
  ascending,
  attemptOf,
  createRoute,
  letDeliveryHappen,
  publishApart,
  publishInOrder,
  subscribeWebhook,
} from "./support/route.js";
import { gate, waitPast, waitUntil } from "./support/wait.js";

const between = (StartingPoint, EndPoint) => ({
  ...FIFO,
  StartingPosition: "POINT_IN_TIME",
  PointInTimeConfiguration: {
    PointType: StartingPoint ? "TIMESTAMP" : "HORIZON",
    StartingPoint,
    EndPoint,
  },
});

describe("a subscriber's position", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("LATEST has every event after its creation, and none before", async (t) => {
    const bus = await createBus(daemon);
    await publishInOrder(daemon, bus, ["before"]);
    const { webhook } = await subscribeWebhook(t, daemon, bus, FIFO);
    await publishInOrder(daemon, bus, ["after"]);
    assert.deepEqual(await webhook.waitForDelivered(1), ["after"]);
  });

  it("HORIZON replays stored events as they were, then goes live", async (t) => {
    const bus = await createBus(daemon);
    await publishInOrder(daemon, bus, range(150));
    const input = { ...FIFO, ...FROM_HORIZON, ...WITH_METADATA };
    const { webhook } = await subscribeWebhook(t, daemon, bus, input);
    await publishInOrder(daemon, bus, ["new"]);

    const expected = await readBus(daemon, bus);
    for (const { Data, SystemMetadata } of expected) {
      SystemMetadata["aws:DeliveryType"] = Data === "new" ? "LIVE" : "REPLAY";
    }
    assert.deepEqual(await webhook.waitForDelivered(151), expected);
  });

  it("TIMESTAMP starts at that very millisecond of ingestion", async (t) => {
    const bus = await createBus(daemon);
    const [, time] = await publishApart(daemon, bus, ["a", "b", "c"]);
    const at = await subscribeWebhook(t, daemon, bus, between(time));
    const past = await subscribeWebhook(t, daemon, bus, between(new Date(time.getTime() + 1)));
    await publishInOrder(daemon, bus, ["live"]);

    assert.deepEqual(await at.webhook.waitForDelivered(3), ["b", "c", "live"]);
    assert.deepEqual(await past.webhook.waitForDelivered(2), ["c", "live"]);
  });

  it("TIMESTAMP finds its place in a long log on disk", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    const filler = range(2000).map((n) => `${n}`.padEnd(500));
    await publishInOrder(own, bus, filler);
    const times = await publishApart(own, bus, ["wanted"]);
    await publishInOrder(own, bus, filler);

    const { webhook } = await subscribeWebhook(t, await own.restart(), bus, between(times.at(-1)));
    assert.deepEqual(await webhook.waitForDelivered(2001), ["wanted", ...filler]);
  });

  it("EndPoint is inclusive, and a finished replay stays RUNNING", async (t) => {
    const bus = await createBus(daemon);
    const times = await publishApart(daemon, bus, ["a", "b", "c", "d"]);
    const { webhook, subscriber } = await subscribeWebhook(
      t,
      daemon,
      bus,
      between(times[1], times[2]),
    );
    await webhook.waitForDelivered(2);
    await letDeliveryHappen(t, daemon, bus);

    assert.deepEqual(webhook.delivered, ["b", "c"]);
    const { State } = await daemon.client.describeSubscriber({ SubscriberArn: subscriber });
    assert.equal(State, "RUNNING");
  });

  it("an EndPoint in the future lets live events through until then", async (t) => {
    const bus = await createBus(daemon);
    const end = new Date(Date.now() + 2000);
    const { webhook } = await subscribeWebhook(t, daemon, bus, between(undefined, end));
    await publishInOrder(daemon, bus, ["early"]);
    await waitPast(end);
    await letDeliveryHappen(t, daemon, bus);

    const inTime = (await readBus(daemon, bus)).filter((event) => ingestionTime(event) <= end);
    assert.deepEqual(
      await webhook.waitForDelivered(inTime.length),
      inTime.map((event) => event.Data),
    );
  });

  it("does not move while STOPPED", async (t) => {
    const { bus, webhook } = await createRoute(t, daemon, { State: "STOPPED" });
    await publishInOrder(daemon, bus, ["held"]);
    await letDeliveryHappen(t, daemon, bus);
    assert.deepEqual(webhook.calls, []);
  });

  it("survives a clean restart exactly, with gaps where events are still owed", async (t) => {
    const own = await startDaemon(t);
    const isOwed = (n) => n % 10 === 3;
    const { bus, webhook } = await createRoute(t, own, ONE_PER_CALL, (call) =>
      isOwed(call.json) ? 503 : 200,
    );
    await publish(
      own,
      bus,
      range(50).map((n) => jsonEntry(n)),
    );
    await webhook.waitForDelivered(45);

    await own.stop();
    webhook.answer = () => 200;
    await own.start();
    await webhook.waitForDelivered(50);
    await own.stop();
    assert.deepEqual(ascending(webhook.delivered), range(50));
  });

  it("survives a kill with LATEST still meaning the time of creation", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    await publishInOrder(own, bus, ["before"]);
    const { webhook } = await subscribeWebhook(t, own, bus, { ...FIFO, ...WITH_METADATA }, () =>
      gate(),
    );
    await publishInOrder(own, bus, ["owed"]);
    await webhook.waitForCalls(1);

    await own.kill();
    webhook.answer = () => 200;
    await own.start();
    const [event] = await webhook.waitForDelivered(1);
    assert.deepEqual([event.Data, event.SystemMetadata["aws:DeliveryType"]], ["owed", "LIVE"]);
  });

  it("ends with the subscriber, retries and backlog included", async (t) => {
    const answer = gate();
    const input = { ...FIFO, ...ONE_PER_CALL };
    const { bus, webhook, subscriber } = await createRoute(t, daemon, input, () => answer);
    await publishInOrder(daemon, bus, ["in flight", "waiting"]);
    await webhook.waitForCalls(1);

    await daemon.client.deleteSubscriber({ SubscriberArn: subscriber });
    answer.open(500);
    // Two retries for another subscriber take longer than the one that this one would have had.
    const clock = await subscribeWebhook(t, daemon, bus, input, (call) =>
      attemptOf(call) < 3 ? 500 : 200,
    );
    await publishInOrder(daemon, bus, ["later"]);
    await waitUntil("the other subscriber is served", () => clock.webhook.delivered.length);
    assert.deepEqual(
      webhook.calls.map((call) => call.json),
      ["in flight"],
    );
  });
});
