// The two ways off the failure list.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { range, readBus } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import {
  IN_TURN,
  WITH_METADATA,
  createRoute,
  history,
  letDeliveryHappen,
  publishApart,
} from "./support/route.js";
import { dateOf } from "./support/signed.js";
import { byId, dataOf, during, retrying } from "./support/subscriber.js";
import { gate, waitUntil } from "./support/wait.js";

/** A FIFO route whose events 0 to `count` - 1 have failed. Its webhook is mended and has no calls. */
async function afterFailures(t, daemon, count, input) {
  const settings = { ...IN_TURN, ...retrying(0), ...input };
  const route = await createRoute(t, daemon, settings, () => 400);
  const times = await publishApart(daemon, route.bus, range(count));
  const failures = await route.controls.waitForFailures(count);
  route.webhook.calls.length = 0;
  route.webhook.answer = () => 200;
  return { ...route, times, failures };
}

/** `[selection, the events of five that it takes]` */
const SELECTIONS = {
  all: [() => ({ All: true }), [0, 1, 2, 3, 4]],
  "by id": [({ failures }) => byId(failures[3], failures[0]), [0, 3]],
  "by an id given twice": [({ failures }) => byId(failures[1], failures[1]), [1]],
  "by an id in capitals": [
    ({ failures }) => ({ EventIds: [failures[2].EventId.toUpperCase()] }),
    [2],
  ],
  "between two times": [({ times }) => during(times[1], times[3]), [1, 2, 3]],
  "from a time": [({ times }) => during(times[3]), [3, 4]],
  "up to a time": [({ times }) => during(undefined, times[1]), [0, 1]],
  "in a time with no events": [({ times }) => during(undefined, new Date(times[0] - 1)), []],
};

describe("failures", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const action of ["redrive", "discard"]) {
    for (const [name, [select, taken]] of Object.entries(SELECTIONS)) {
      it(`${action} ${name}`, async (t) => {
        const story = await afterFailures(t, daemon, 5);
        const { controls, failures, received } = story;
        assert.equal(await controls[action](select(story)), taken.length);

        const left = failures.filter((_, n) => !taken.includes(n));
        assert.deepEqual(await controls.waitForFailures(left.length), left);
        assert.deepEqual(await received(), action === "redrive" ? taken : []);
      });
    }

    it(`${action} nothing if the selection is unclear, or has an id that is not listed`, async (t) => {
      const { put, webhook, controls, failures, times } = await afterFailures(t, daemon, 2);
      for (const selection of [
        {},
        { All: false },
        { All: true, ...byId(failures[0]) },
        { All: true, ...during(times[0]) },
        { ...byId(failures[0]), ...during(times[0]) },
      ]) {
        await refused(controls[action](selection), "InvalidInput", /EventIds.*All/);
      }
      await refused(controls[action]({ EventIds: ["7"] }), "InvalidInput", /eventIds/);

      const [delivered] = await put("delivered");
      await controls.caughtUp();
      for (const stranger of [delivered, { EventId: randomUUID() }]) {
        await refused(controls[action](byId(failures[0], stranger)), "ResourceNotFound");
      }
      assert.deepEqual(await controls.failures(), failures);
      assert.deepEqual(webhook.delivered, ["delivered"]);
    });
  }

  it("redrive names an id that is not listed", async (t) => {
    const { controls, failures } = await afterFailures(t, daemon, 2);
    await controls.discard(byId(failures[1]));
    const named = new RegExp(failures[1].EventId);
    await refused(controls.redrive(byId(...failures)), "ResourceNotFound", named);
  });

  it("are redriven as they were, under their own ids and from attempt 1", async (t) => {
    const { bus, webhook, controls, failures } = await afterFailures(t, daemon, 3, WITH_METADATA);
    await controls.redrive();
    await controls.waitForFailures(0);

    const events = await readBus(daemon, bus);
    assert.deepEqual(
      history(webhook.calls),
      events.map((event) => [event, 1]),
    );
    assert.deepEqual(
      webhook.calls.map((call) => call.headers["trestle-event-id"]),
      failures.map((failure) => failure.EventId),
    );
    assert.equal(await controls.redrive(), 0);
  });

  it("that fail again get all their retries, and are listed with the new error", async (t) => {
    const { webhook, controls, failures } = await afterFailures(t, daemon, 1);
    await controls.update(retrying(1));
    webhook.answer = () => 409;
    await controls.redrive();
    await webhook.waitForCalls(2);

    const [again] = await controls.waitForFailures(1);
    assert.deepEqual(history(webhook.calls), [
      [0, 1],
      [0, 2],
    ]);
    assert.deepEqual(
      [again.EventId, again.ErrorCode, again.Attempts],
      [failures[0].EventId, "RESOURCE_CONFLICT", 2],
    );
    assert.ok(dateOf(again.FailureTime) > dateOf(failures[0].FailureTime));

    webhook.answer = () => 200;
    assert.equal(await controls.redrive(), 1);
    await controls.waitForFailures(0);
    assert.deepEqual(webhook.delivered, [0]);
  });

  it("stay listed while they are redriven, go out once, and cannot be discarded", async (t) => {
    const { webhook, controls, received } = await afterFailures(t, daemon, 3);
    const answer = gate();
    webhook.answer = () => answer;
    await controls.redrive();
    await webhook.waitForCalls(1);
    await controls.redrive();
    assert.equal(await controls.discard(), 0);
    await controls.waitForFailures(3, "REDRIVING");

    answer.open(200);
    await controls.waitForFailures(0);
    assert.deepEqual(await received(), range(3));
  });

  it("that are redriven during a pause wait for its end", async (t) => {
    const { bus, webhook, controls } = await afterFailures(t, daemon, 2);
    await controls.pause();
    assert.equal(await controls.redrive(), 2);
    await letDeliveryHappen(t, daemon, bus);
    assert.deepEqual(webhook.calls, []);

    await controls.resume();
    await controls.waitForFailures(0);
    const delivered = await webhook.waitForDelivered(3);
    assert.deepEqual(delivered.filter(Number.isInteger), [0, 1]);
  });

  it("go on being redriven after a kill, and stay discarded", async (t) => {
    const own = await startDaemon(t);
    const { webhook, controls, failures, times } = await afterFailures(t, own, 12);
    webhook.answer = ({ json }) => (json < 4 ? 200 : gate());
    await controls.redrive(during(undefined, times[9]));
    await webhook.waitForCalls(5);
    await controls.discard(byId(failures[10]));
    await own.kill();

    webhook.answer = () => 200;
    await own.start();
    assert.deepEqual((await controls.waitForFailures(1)).map(dataOf), [11]);
    await waitUntil("the redrive is over", () => webhook.delivered.includes(9));
    assert.deepEqual([...new Set(webhook.delivered)], range(10));

    const calls = webhook.calls.length;
    await own.restart();
    await controls.caughtUp();
    assert.deepEqual(await controls.failures(), [failures[11]]);
    assert.equal(webhook.calls.length, calls);
  });
});
