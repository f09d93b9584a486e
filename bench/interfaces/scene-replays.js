// @ts-check
// Replays of an archive and of a bus, and what they do to live traffic beside them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  subscribe,
} from "../../tests/e2e/support/bus.js";
import { ClassicBus, eventsArn } from "../../tests/e2e/support/rules.js";
import { quantile } from "./stage.js";
import { forEach, hasEachOf, startSink, writeEvents } from "./steps.js";

/** @typedef {import("./stage.js").Stage} Stage */

const FILLERS = 10;

/** Times events from publish to delivery, one at a time, until `work` ends. @param {Stage} s */
async function startLiveTraffic(s) {
  const [bus, sink] = [await createBus(s.daemon), await startSink(s)];
  await subscribe(s.daemon, bus, sink.url);
  /** @param {string} when @param {Promise<unknown>} work */
  return async (when, work) => {
    let isOver = false;
    const times = [];
    const over = work.catch(() => {}).then(() => (isOver = true));
    for (let n = 0; !isOver; n++) {
      const beganMs = performance.now();
      const [, numbers] = await Promise.all([
        publish(s.daemon, bus, [jsonEntry({ n })]),
        sink.receive(1),
      ]);
      times.push(performance.now() - beganMs);
      assert.deepEqual(numbers, [n]);
    }
    await Promise.all([over, work]);
    s.steps[`A live event ${when}, p50`] = { ms: quantile(times, 0.5) };
    s.steps[`A live event ${when}, p99`] = { ms: quantile(times, 0.99) };
  };
}

/** @type {import("./stage.js").Scene} */
export const replays = {
  unit: "events",
  size: 300_000,
  async play(s, count) {
    const bus = new ClassicBus(s.daemon);
    const archive = await bus.addArchive({});
    const share = count / FILLERS;
    const envelope = ["--source", "shop", "--detail-type", "Placed"];
    const files = await forEach(FILLERS, async (i) => writeEvents(s, i * share, share));
    await s.timeOnce("trestle publish, ten at once, archived", async () => {
      await forEach(FILLERS, (i) =>
        s.command("publish", "default", "--file", files[i], ...envelope),
      );
      await archive.waitForCount(count);
    });
    await sleep(1000);
    const EventStartTime = new Date();
    await bus.put({ n: count });

    /** @param {object} window @param {number} expected */
    const replay = async (window, expected) => {
      const last = { EventBusArn: eventsArn("event-bus/default"), Last: 1 };
      const end = async () => BigInt((await s.call("ReadEvents", last)).NextSequenceNumber);
      const before = await end();
      const { describe } = await archive.replay(window);
      for (let state; (state = (await describe()).State) !== "COMPLETED"; await sleep(5))
        assert.notEqual(state, "FAILED");
      assert.equal((await end()) - before, BigInt(expected));
    };
    await s.timeOnce("An archive's replay of one event", () => replay({ EventStartTime }, 1));

    const beside = await startLiveTraffic(s);
    await beside("alone", sleep(1000));
    await beside(
      "beside an archive's replay",
      s.timeOnce("An archive's replay of all", () => replay({}, count + 1)),
    );

    const [backlog, sink] = [await createBus(s.daemon, { Name: "backlog" }), await startSink(s)];
    await forEach(FILLERS, (i) => s.command("publish", "backlog", "--file", files[i]));
    const deliver = async () => {
      const BatchConfiguration = { MaxBatchSize: 500 };
      await subscribe(s.daemon, backlog, sink.url, { ...FROM_HORIZON, BatchConfiguration });
      return sink.receive(count);
    };
    await s.timeOnce("A subscriber's replay to a webhook", deliver, hasEachOf(count));
  },
};
