import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { FROM_HORIZON, createBus, range } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import {
  FIFO,
  IN_TURN,
  STOPPED,
  WITH_METADATA,
  atFirst,
  createRoute,
  history,
  letDeliveryHappen,
  publishApart,
  publishInOrder,
  subscribeWebhook,
} from "./support/route.js";
import { gate, waitPast } from "./support/wait.js";

const deliveryTypes = (events) =>
  events.map(({ Data, SystemMetadata }) => `${Data} ${SystemMetadata["aws:DeliveryType"]}`);

describe("pausing", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const position of [undefined, "LAST_PROCESSED"]) {
    it(`holds the backlog, which a resume from ${position} delivers in order`, async (t) => {
      const { bus, put, webhook, controls, received } = await createRoute(t, daemon, FIFO);
      await put("before");
      await controls.caughtUp();
      await controls.pause();
      await put(...range(250));
      await letDeliveryHappen(t, daemon, bus);
      assert.deepEqual(webhook.delivered, ["before"]);

      assert.equal((await controls.resume(position)).State, "RUNNING");
      await put("after");
      assert.deepEqual(await received(), ["before", ...range(250), "witnessed", "after"]);
    });
  }

  it("lets a call under way end, and starts no other", async (t) => {
    const answer = gate();
    const route = await createRoute(t, daemon, IN_TURN, atFirst(answer));
    const { bus, put, webhook, controls, received } = route;
    await put("under way", "waiting");
    await webhook.waitForCalls(1);
    await controls.pause();
    await controls.waitForStatus({ State: "STOPPED", CallsInFlight: 1 });
    answer.open(200);
    await controls.waitForStatus({ CallsInFlight: 0 });
    await letDeliveryHappen(t, daemon, bus);
    assert.equal(webhook.calls.length, 1);

    await controls.resume();
    assert.deepEqual(await received(), ["under way", "waiting", "witnessed"]);
  });

  it("holds retries too, and keeps their count", async (t) => {
    const answer = gate();
    const { put, webhook, controls } = await createRoute(t, daemon, IN_TURN, atFirst(answer));
    await put("a");
    await webhook.waitForCalls(1);
    await controls.pause();
    answer.open(500);
    // The first retry would have come within a second.
    await waitPast(Date.now() + 1200);
    assert.equal(webhook.calls.length, 1);

    await controls.resume();
    await controls.caughtUp();
    assert.deepEqual(history(webhook.calls), [
      ["a", 1],
      ["a", 2],
    ]);
  });

  it("with a resume from LATEST skips the backlog, retries included", async (t) => {
    const answer = ({ json }) => (json === "stuck" ? 500 : 200);
    const { put, controls, received } = await createRoute(t, daemon, IN_TURN, answer);
    await put("stuck", "behind it");
    await controls.waitForStatus({ RetryingEvents: 1 });
    await controls.pause();
    await put("during the pause");
    await controls.resume("LATEST");
    await put("after");
    assert.deepEqual(await received(), ["after"]);
  });

  it("and both kinds of resume survive a kill", async (t) => {
    const own = await startDaemon(t);
    const { bus, put, ...resumed } = await createRoute(t, own, FIFO);
    const skipping = await subscribeWebhook(t, own, bus, FIFO);
    for (const { controls } of [resumed, skipping]) await controls.pause();
    await put("held");
    await letDeliveryHappen(t, await own.killAndRestart(), bus);
    assert.deepEqual([resumed.webhook.calls, skipping.webhook.calls], [[], []]);

    await resumed.controls.resume();
    await skipping.controls.resume("LATEST");
    await own.killAndRestart();
    await put("after");
    assert.deepEqual([...new Set(await resumed.received())], ["held", "witnessed", "after"]);
    assert.deepEqual(await skipping.received(), ["after"]);
  });

  it("ignores ResumePosition on an update that is no resume", async (t) => {
    const answer = gate();
    const { put, controls, received } = await createRoute(t, daemon, IN_TURN, () => answer);
    await put(1, 2, 3);
    for (const State of ["RUNNING", undefined, "STOPPED", "STOPPED", undefined]) {
      await controls.update({ State, ResumePosition: "LATEST" });
    }
    await controls.resume();
    answer.open(200);
    assert.deepEqual(await received(), [1, 2, 3]);
  });

  it("over and over loses nothing and repeats nothing", async (t) => {
    const { put, controls, received } = await createRoute(t, daemon, FIFO);
    const publishing = put(...range(1500));
    for (let round = 0; round < 15; round++) await controls.pause().then(() => controls.resume());
    await publishing;
    assert.deepEqual(await received(), range(1500));
  });

  it("a replay rules out LATEST, and its backlog from the pause is LIVE", async (t) => {
    const bus = await createBus(daemon);
    await publishInOrder(daemon, bus, ["stored"]);
    const input = { ...FIFO, ...FROM_HORIZON, ...WITH_METADATA, ...STOPPED };
    const { controls, received } = await subscribeWebhook(t, daemon, bus, input);
    await publishInOrder(daemon, bus, ["paused"]);

    await refused(controls.resume("LATEST"), "InvalidInput", /LATEST/);
    assert.equal((await controls.describe()).State, "STOPPED");
    await controls.resume();
    assert.deepEqual(deliveryTypes(await received()), ["stored REPLAY", "paused LIVE"]);
  });

  it("and a restart leave EndPoint where it was, with nothing owed beyond it", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    const [, EndPoint] = await publishApart(own, bus, ["a", "b", "c"]);
    const { controls, received } = await subscribeWebhook(t, own, bus, {
      ...{ ...FIFO, ...FROM_HORIZON, ...WITH_METADATA, ...STOPPED },
      PointInTimeConfiguration: { PointType: "HORIZON", EndPoint },
    });
    await own.restart();
    await controls.resume();
    await letDeliveryHappen(t, own, bus);

    assert.deepEqual(deliveryTypes(await received()), ["a REPLAY", "b REPLAY"]);
    assert.equal((await controls.status()).OldestOwedSequenceNumber, undefined);
  });
});
