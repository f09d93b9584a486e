// Long failures, under a hurried clock. Times in the names and comments are the daemon's.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, publish, range, subscribe } from "./support/bus.js";
import { DAY, SECOND, restartAt, sharedHurriedDaemon } from "./support/clock.js";
import { startDaemon } from "./support/daemon.js";
import {
  FIFO,
  IN_TURN,
  ONE_PER_CALL,
  assertFirstSeenInOrder,
  attemptOf,
  createRoute,
  groupNames,
  interleaved,
  refusing,
} from "./support/route.js";
import { Controls, byId, dataOf, retrying } from "./support/subscriber.js";
import { waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const SPEED = 10;
const GROUPS = groupNames(20);
const waitSeconds = (seconds) => waitPast(Date.now() + (seconds * SECOND) / SPEED);

let hosts = 10;

/** A subscriber whose webhook is closed. On an address of its own, nobody else takes the port. */
async function closedRoute(t, daemon, input) {
  const [bus, webhook] = [
    await createBus(daemon),
    await startWebhook(t, undefined, `127.0.0.${++hosts}`),
  ];
  const controls = new Controls(daemon, await subscribe(daemon, bus, webhook.url, input));
  await webhook.close();
  return { bus, webhook, controls };
}

async function expectFullRecovery({ webhook, controls }, length) {
  await controls.waitForStatus({ TargetState: "UP", UnreadEvents: 0, PendingEvents: 0 });
  assertFirstSeenInOrder(webhook.delivered, GROUPS, length);
  await controls.waitForFailures(0);
}

describe("an outage", { concurrency: true }, () => {
  const daemon = sharedHurriedDaemon(SPEED);

  // Each lasts longer than either limit of this policy allows.
  const POLICY = { RetryPolicy: { MaxRetryAttempts: 2, MaxEventAgeInSeconds: 60 } };
  for (const [name, policy] of [
    ["no RetryPolicy", {}],
    ["a RetryPolicy", POLICY],
  ]) {
    it(`that refuses connections ends with everything delivered, with ${name}`, async (t) => {
      const route = await closedRoute(t, daemon, { ...IN_TURN, ...policy });
      const { bus, webhook, controls } = route;
      await publish(daemon, bus, interleaved(GROUPS, 10));
      const { LastError } = await controls.waitForStatus({ TargetState: "DOWN" });
      assert.match(LastError, /connect/i);
      const began = Date.now();
      await waitSeconds(70);
      const { Retrying, FailedEvents } = await controls.status();
      assert.equal(FailedEvents, 0);
      const calls = Retrying.reduce((sum, event) => sum + event.Attempts, 0);
      assertGentle(calls - 16, began);

      await webhook.listen();
      await expectFullRecovery(route, 10);
    });

    it(`that answers 503 ends with everything delivered, with ${name}`, async (t) => {
      const route = await createRoute(t, daemon, { ...IN_TURN, ...policy }, () => 503);
      const { bus, webhook, controls } = route;
      await publish(daemon, bus, interleaved(GROUPS, 10));
      await controls.waitForStatus({ TargetState: "DOWN", CallsInFlight: 0 });
      const [began, earlier] = [Date.now(), webhook.calls.length];
      await waitSeconds(70);
      await webhook.waitForCalls(earlier + 5);
      assertGentle(webhook.calls.length - earlier, began);
      assert.equal((await controls.status()).TargetState, "DOWN");

      webhook.answer = () => 200;
      await expectFullRecovery(route, 10);
    });
  }

  /** Six probes take the gap from 250 ms to 10 s, which jitter may halve. */
  function assertGentle(calls, since) {
    const seconds = ((Date.now() - since) * SPEED) / SECOND;
    assert.ok(calls <= 8 + seconds / 5, `${calls} calls in ${seconds} s`);
  }

  it("that refuses connections costs no event with MaxRetryAttempts 0", async (t) => {
    const route = await closedRoute(t, daemon, { ...FIFO, ...retrying(0) });
    await publish(daemon, route.bus, interleaved(GROUPS, 10));
    await route.controls.waitForStatus({ TargetState: "DOWN" });
    await waitSeconds(20);
    await route.webhook.listen();
    await expectFullRecovery(route, 10);
  });

  it("that refuses every event is probed too, with no RetryPolicy", async (t) => {
    const { put, webhook, controls, received } = await createRoute(
      t,
      daemon,
      ONE_PER_CALL,
      () => 401,
    );
    await put(...range(600));
    await controls.waitForStatus({ TargetState: "DOWN" });
    await waitSeconds(20);
    const tried = new Set(webhook.calls.map((call) => call.json));
    assert.ok(tried.size < 300, `${tried.size} events were tried`);

    webhook.answer = () => 200;
    assert.equal(new Set(await received()).size, 600);
    await controls.waitForFailures(0);
  });

  it("ends at once when the target is changed", async (t) => {
    const { bus, controls } = await closedRoute(t, daemon, FIFO);
    await publish(daemon, bus, interleaved(GROUPS, 10));
    await controls.waitForStatus({ TargetState: "DOWN" });
    const webhook = await startWebhook(t);
    await controls.set({ TargetArn: webhook.url });
    await expectFullRecovery({ webhook, controls }, 10);
  });

  it("of a weekend, past the bus's retention, ends with everything delivered", async (t) => {
    const own = await startDaemon(t);
    const route = await closedRoute(t, own, { ...FIFO, ...POLICY });
    await publish(own, route.bus, interleaved(GROUPS, 100));
    await route.controls.waitForStatus({ TargetState: "DOWN" });
    await restartAt(own, Date.now() + 3 * DAY, "kill");
    await route.controls.waitForStatus({ TargetState: "DOWN" });
    await route.webhook.listen();
    await expectFullRecovery(route, 100);
    assert.equal((await route.controls.status()).ExpiredEvents, 0);
  });

  describe("of one event", { concurrency: true }, () => {
    const isBad = (value) => value === "bad";
    const attemptsOfBad = ({ calls }) => calls.filter(({ json }) => isBad(json)).map(attemptOf);

    /** With no RetryPolicy, "bad" has had its five retries, and "behind it" waits in its group. */
    async function blockedRoute(t, status) {
      const route = await createRoute(t, daemon, IN_TURN, refusing(isBad, status));
      const [bad] = await route.put("bad", "behind it");
      await route.controls.waitForStatus({ RetryingEvents: 1 });
      await publish(daemon, route.bus, interleaved(["free"], 1));
      const [failure] = await route.controls.waitForFailures(1, "RETRYING");
      assert.equal(failure.EventId, bad.EventId);
      assert.ok(failure.Attempts >= 6, `It was listed after ${failure.Attempts} attempts`);
      assert.deepEqual(await route.webhook.waitForDelivered(1), [{ group: "free", n: 0 }]);
      route.webhook.calls = route.webhook.calls.filter(({ json }) => json.group !== "free");
      return route;
    }

    for (const status of [400, 503]) {
      it(`(${status}) blocks its group past 5 retries, until it is delivered`, async (t) => {
        const { webhook, controls, received } = await blockedRoute(t, status);
        assert.equal((await controls.status()).TargetState, "UP");
        assert.equal(await controls.discard(), 0);
        webhook.answer = () => 200;

        assert.deepEqual(await received(), ["bad", "behind it"]);
        await controls.waitForFailures(0);
        const attempts = attemptsOfBad(webhook);
        assert.deepEqual(attempts, range(attempts.length + 1).slice(1));
      });
    }

    it("blocks its group until it is skipped", async (t) => {
      const { controls, received } = await blockedRoute(t, 400);
      assert.equal(await controls.skip(), 1);
      assert.deepEqual(await received(), ["behind it"]);
      assert.deepEqual((await controls.waitForFailures(1)).map(dataOf), ["bad"]);
    });

    it("is retried at once by a redrive", async (t) => {
      // Without the redrive, the seventh attempt would come an hour later, or never.
      const later = { status: 400, headers: { "Retry-After": "3600" } };
      const answer = (call) => [400, 400, 400, 400, 400, later][call.index];
      const { put, controls, received } = await createRoute(t, daemon, IN_TURN, answer);
      const [bad] = await put("bad", "behind it");
      const [{ Attempts }] = await controls.waitForFailures(1, "RETRYING");
      assert.equal(Attempts, 6);

      assert.equal(await controls.redrive(byId(bad)), 1);
      assert.deepEqual(await received(), ["bad", "behind it"]);
      await controls.waitForFailures(0);
    });

    it("that is UNORDERED fails after 5 retries if the target accepts others", async (t) => {
      // Accepted only at its first retry, "good" is sure to follow the first failure of "bad".
      const answer = (call) => (isBad(call.json) || attemptOf(call) === 1 ? 500 : 200);
      const { put, webhook, controls } = await createRoute(t, daemon, ONE_PER_CALL, answer);
      await put("bad", "good");
      const [failure] = await controls.waitForFailures(1);
      assert.deepEqual([dataOf(failure), failure.Attempts], ["bad", 6]);
      assert.deepEqual(attemptsOfBad(webhook), [1, 2, 3, 4, 5, 6]);
      await controls.caughtUp();
    });

    it("that is UNORDERED goes on being retried if the target accepts nothing", async (t) => {
      const route = await createRoute(t, daemon, ONE_PER_CALL, () => 500);
      await route.put("alone");
      await route.controls.waitForFailures(1, "RETRYING");
      route.webhook.answer = () => 200;
      assert.deepEqual(await route.received(), ["alone"]);
      await route.controls.waitForFailures(0);
    });

    it("ends at MaxEventAgeInSeconds, with retries to spare", async (t) => {
      const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 60 };
      const route = await createRoute(t, daemon, { ...IN_TURN, RetryPolicy }, refusing(isBad));
      const start = Date.now();
      await route.put("bad", "behind it");
      await waitUntil("the group moves on", () => route.webhook.delivered.length > 0);

      const seconds = ((route.webhook.calls.at(-1).time - start) * SPEED) / SECOND;
      const [{ Attempts }] = await route.controls.waitForFailures(1);
      assert.ok(seconds >= 59 && Attempts <= 9, `${Attempts} attempts in ${seconds} s`);
    });
  });
});
