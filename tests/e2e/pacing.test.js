// How hard a target is pushed.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { publish, range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import {
  IN_TURN,
  ONE_PER_CALL,
  STOPPED,
  ascending,
  assertFirstSeenInOrder,
  atFirst,
  batching,
  createRoute,
  groupNames,
  interleaved,
} from "./support/route.js";
import { gate } from "./support/wait.js";

/** A target that takes `delayMs` over each call, and notes how many it has at once. */
function slowTarget(delayMs) {
  const target = { busy: 0, peak: 0 };
  target.answer = async () => {
    target.peak = Math.max(target.peak, ++target.busy);
    await sleep(delayMs);
    target.busy--;
  };
  return target;
}

describe("pacing", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("concurrency grows while a slow target keeps up, and groups keep their order", async (t) => {
    const target = slowTarget(200);
    const groups = groupNames(150);
    const route = await createRoute(t, daemon, { ...IN_TURN, ...STOPPED }, target.answer);
    await publish(daemon, route.bus, interleaved(groups, 4));
    await route.controls.resume();

    assertFirstSeenInOrder(await route.received(), groups, 4);
    assert.equal(route.webhook.calls.length, 600);
    assert.ok(target.peak > 32, `It got no further than ${target.peak} calls at once`);
  });

  it("concurrency falls when the target says that it is overloaded", async (t) => {
    const answers = range(16).map(() => gate());
    const { put, webhook, controls } = await createRoute(
      t,
      daemon,
      ONE_PER_CALL,
      atFirst(...answers),
    );
    await put(...range(16));
    await webhook.waitForCalls(16);
    answers[0].open({ status: 429, headers: { "Retry-After": "250" } });
    assert.equal((await controls.waitForStatus({ RetryingEvents: 1 })).Concurrency, 8);
    answers.forEach((answer) => answer.open(200));
  });

  for (const MaxConcurrency of [1, 5, 24]) {
    it(`MaxConcurrency ${MaxConcurrency} is reached and never passed`, async (t) => {
      const target = slowTarget(MaxConcurrency > 1 ? 200 : 20);
      const route = await createRoute(t, daemon, { ...ONE_PER_CALL, ...STOPPED }, target.answer);
      await route.controls.set({ MaxConcurrency });
      await route.put(...range(8 * MaxConcurrency));
      await route.controls.resume();

      assert.deepEqual(ascending(await route.received()), range(8 * MaxConcurrency));
      assert.equal(target.peak, MaxConcurrency);
    });
  }

  it("a new MaxConcurrency applies to the backlog", async (t) => {
    const answer = gate();
    const route = await createRoute(t, daemon, ONE_PER_CALL, () => answer);
    await route.put(...range(16));
    await route.webhook.waitForCalls(16);
    await route.controls.set({ MaxConcurrency: 2 });
    await route.put(...range(20));
    const target = slowTarget(10);
    route.webhook.answer = target.answer;
    answer.open(200);

    assert.equal((await route.received()).length, 36);
    assert.ok(target.peak <= 2, `${target.peak} calls at once`);
    assert.equal((await route.controls.status()).Concurrency, 2);
  });

  // A busy machine can only slow calls down, so these check lower bounds alone.
  it("MaxCallsPerSecond counts calls, not events, and saves up no burst", async (t) => {
    const { put, webhook, controls, received } = await createRoute(t, daemon, batching(5));
    await controls.set({ MaxCallsPerSecond: 20 });
    await put("first");
    await controls.caughtUp();
    await sleep(500);
    const start = Date.now();
    await put(...range(100));

    assert.equal((await received()).length, 101);
    const times = webhook.calls.slice(1).map((call) => call.time - start);
    assert.equal(times.length, 20);
    times.forEach((ms, n) => assert.ok(ms >= 50 * (n - 2), `Call ${n} came after ${ms} ms`));
  });

  it("MaxCallsPerSecond counts retries too", async (t) => {
    const answer = ({ index }) => (index === 0 ? 400 : 200);
    const { put, webhook, controls } = await createRoute(t, daemon, batching(10), answer);
    await controls.set({ MaxCallsPerSecond: 5 });
    const start = Date.now();
    await put(...range(10));
    const calls = await webhook.waitForCalls(11);
    assert.ok(calls[10].time - start >= 1800, `It took ${calls[10].time - start} ms`);
  });

  it("MaxCallsPerSecond 0 lifts the limit", async (t) => {
    const { put, webhook, controls, received } = await createRoute(t, daemon, IN_TURN);
    await controls.set({ MaxCallsPerSecond: 1 });
    await put(...range(100));
    await webhook.waitForCalls(1);
    await controls.set({ MaxCallsPerSecond: 0 });
    assert.deepEqual(await received(), range(100));
  });
});
