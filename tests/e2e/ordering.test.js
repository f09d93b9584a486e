import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonEntry, publish, range } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { FIFO, ONE_PER_CALL, ascending, createRoute } from "./support/route.js";
import { gate } from "./support/wait.js";

const PARALLEL_CALLS = 16;

/** Event `n` of each group in turn, for each `n`. */
const interleaved = (groups, length) =>
  range(length).flatMap((n) => groups.map((group) => jsonEntry({ group, n }, { group })));
const groupNames = (count) => range(count).map((n) => `group-${n}`);
const numbersOf = (group, payloads) => payloads.filter((p) => p.group === group).map((p) => p.n);
const unlessGroup =
  (...groups) =>
  (call) =>
    call.payloads.some((p) => groups.includes(p.group)) ? 500 : 200;

describe("ordering", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const MaxBatchSize of [1, 10]) {
    it(`FIFO keeps each group in order and in one call, in batches of ${MaxBatchSize}`, async (t) => {
      const groups = groupNames(30);
      const faults = new Map([
        [3, 500],
        [10, "drop"],
        [11, 429],
        [25, 404],
        [40, "drop"],
        [55, 503],
      ]);
      const busy = new Set();
      const overlaps = [];
      async function answer({ payloads, index }) {
        const own = new Set(payloads.map((payload) => payload.group));
        own.forEach((group) => (busy.has(group) ? overlaps.push(group) : busy.add(group)));
        // Uneven answers let later calls overtake earlier ones.
        await sleep((index * 7) % 11);
        own.forEach((group) => busy.delete(group));
        return faults.get(index);
      }
      const input = { ...FIFO, BatchConfiguration: { MaxBatchSize } };
      const { bus, webhook } = await createRoute(t, daemon, input, answer);
      await Promise.all(
        [0, 10, 20].map((i) => publish(daemon, bus, interleaved(groups.slice(i, i + 10), 30))),
      );

      const delivered = await webhook.waitForDelivered(900);
      assert.deepEqual(overlaps, []);
      for (const group of groups) assert.deepEqual(numbersOf(group, delivered), range(30));
    });
  }

  for (const [name, Type, groupOf] of [
    ["FIFO groups", "FIFO", (n) => `group-${n}`],
    ["FIFO events without a group", "FIFO", () => undefined],
    ["UNORDERED events of one group", "UNORDERED", () => "same"],
  ]) {
    it(`${name} go out ${PARALLEL_CALLS} calls at a time`, async (t) => {
      const answer = gate();
      const { bus, webhook } = await createRoute(
        t,
        daemon,
        { Type, ...ONE_PER_CALL },
        () => answer,
      );
      const entries = range(40).map((n) => jsonEntry(n, { group: groupOf(n) }));
      await publish(daemon, bus, entries.slice(0, -1));
      await webhook.waitForCalls(PARALLEL_CALLS);
      await publish(daemon, bus, entries.slice(-1));
      assert.equal(webhook.calls.length, PARALLEL_CALLS);

      answer.open(200);
      assert.deepEqual(ascending(await webhook.waitForDelivered(40)), range(40));
    });
  }

  // The long backlog is more than a subscriber can be expected to keep in memory.
  for (const backlog of [500, 20_000]) {
    it(`a failing FIFO group with ${backlog} events holds back only itself`, async (t) => {
      const input = { ...FIFO, BatchConfiguration: { MaxBatchSize: 100 } };
      const { bus, webhook } = await createRoute(t, daemon, input, unlessGroup("stuck"));
      await publish(daemon, bus, interleaved(["stuck"], backlog));
      await publish(daemon, bus, interleaved(["free"], 500));
      assert.deepEqual(numbersOf("free", await webhook.waitForDelivered(500)), range(500));

      webhook.answer = () => 200;
      const delivered = await webhook.waitForDelivered(500 + backlog);
      assert.deepEqual(numbersOf("stuck", delivered), range(backlog));
    });
  }

  it("more failing groups than parallel calls do not starve a healthy one", async (t) => {
    const answer = ({ json }) => (json.group === "free" ? 200 : 500);
    const { bus, webhook } = await createRoute(t, daemon, { ...FIFO, ...ONE_PER_CALL }, answer);
    await publish(daemon, bus, interleaved([...groupNames(2 * PARALLEL_CALLS), "free"], 5));
    assert.deepEqual(numbersOf("free", await webhook.waitForDelivered(5)), range(5));
  });

  it("a slow call holds back only its own FIFO group", async (t) => {
    const slow = gate();
    const answer = ({ json }) => (json.group === "slow" ? slow : 200);
    const { bus, webhook } = await createRoute(t, daemon, { ...FIFO, ...ONE_PER_CALL }, answer);
    await publish(daemon, bus, interleaved(["slow", "free"], 50));
    await webhook.waitForDelivered(50);
    assert.deepEqual(
      numbersOf(
        "slow",
        webhook.calls.map((call) => call.json),
      ),
      [0],
    );

    slow.open(200);
    assert.deepEqual(numbersOf("slow", await webhook.waitForDelivered(100)), range(50));
  });

  it("a failing UNORDERED event does not hold back its group", async (t) => {
    const { bus, webhook } = await createRoute(t, daemon, ONE_PER_CALL, ({ json }) =>
      json.n ? 200 : 500,
    );
    await publish(daemon, bus, interleaved(["g"], 50));
    assert.deepEqual(
      ascending(numbersOf("g", await webhook.waitForDelivered(49))),
      range(50).slice(1),
    );
  });

  it("a failing FIFO group of large events holds back only itself", async (t) => {
    const { bus, webhook } = await createRoute(t, daemon, FIFO, unlessGroup("stuck"));
    const padding = "x".repeat(1_000_000);
    for (const n of range(12)) {
      await publish(daemon, bus, [jsonEntry({ group: "stuck", n, padding }, { group: "stuck" })]);
    }
    await publish(daemon, bus, interleaved(["free"], 5));
    assert.deepEqual(numbersOf("free", await webhook.waitForDelivered(5)), range(5));

    webhook.answer = () => 200;
    assert.deepEqual(numbersOf("stuck", await webhook.waitForDelivered(17)), range(12));
  });

  it("blocked groups catch up in turn across restarts, and nothing repeats", async (t) => {
    const own = await startDaemon(t);
    const groups = ["free", "mended", "stuck"];
    const length = 6000;
    const input = { ...FIFO, BatchConfiguration: { MaxBatchSize: 100 } };
    const { bus, webhook } = await createRoute(t, own, input, unlessGroup("mended", "stuck"));
    await publish(own, bus, interleaved(groups, length));
    await webhook.waitForDelivered(length);

    for (const [stillFailing, count] of [
      [["stuck"], 2 * length],
      [[], 3 * length],
    ]) {
      await own.stop();
      webhook.answer = unlessGroup(...stillFailing);
      await own.start();
      await webhook.waitForDelivered(count);
    }
    await own.stop();
    for (const group of groups)
      assert.deepEqual(numbersOf(group, webhook.delivered), range(length));
  });
});
