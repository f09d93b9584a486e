// @ts-check
// One bus with a long history: filling it, finding events in it, and copying it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createBus, ingestionTime, sequenceNumber } from "../../tests/e2e/support/bus.js";
import { timestamp } from "../../tests/e2e/support/signed.js";
import { GROUPS, gather, hasLength, hasLines, linesOf, timeView, writeEvents } from "./steps.js";

/** @typedef {import("./stage.js").Stage} Stage */

/** Drops a stopped daemon's files, and no others, from the page cache. @param {string} folder */
function evict(folder) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile())
      execFileSync("dd", [`if=${path}`, "iflag=nocache", "count=0", "status=none"]);
  }
}

/**
 * Each is a step, its work and its check.
 * @param {Stage} s
 * @param {string} EventBusArn
 * @param {number} count
 */
async function searchesOf(s, EventBusArn, count) {
  /** @param {object} input */
  const page = async (input) => (await s.call("ReadEvents", { EventBusArn, ...input })).Events;
  /** @param {object} input */
  const search = (input) =>
    gather("Events", (token) => s.call("ReadEvents", { EventBusArn, ...input, ...token }));
  const n = count / 2;
  const middle = JSON.parse((await page({ FromSequenceNumber: sequenceNumber(n) }))[0]);
  const time = ingestionTime(middle);
  const trace = () => s.call("TraceEvent", { EventId: middle.SystemMetadata["aws:EventId"] });

  /** @type {[string, () => Promise<any>, (answer: any) => void][]} */
  const searches = [
    ["ReadEvents, the last 100", () => page({ Last: 100 }), hasLength(100)],
    [
      "ReadEvents, 100 from a time",
      () => page({ FromTime: timestamp(time) }),
      ([first]) => assert.deepEqual(ingestionTime(JSON.parse(first)), time),
    ],
    [
      "ReadEvents, a whole group",
      () => search({ EventGroupId: "g0" }),
      hasLength(Math.ceil(count / GROUPS)),
    ],
    [
      "ReadEvents, one by a pattern",
      () => search({ Pattern: JSON.stringify({ n: [n] }) }),
      (found) => assert.deepEqual(found.map(JSON.parse), [middle]),
    ],
    ["TraceEvent", trace, ({ Stops }) => assert.equal(Stops[0].SequenceNumber, sequenceNumber(n))],
  ];
  return searches;
}

/** @type {import("./stage.js").Scene} */
export const history = {
  unit: "events",
  size: 500_000,
  async play(s, count) {
    const bus = await createBus(s.daemon, { Name: "orders" });
    const file = writeEvents(s, 0, count);
    const keys = ["--group-field", "group", "--deduplication-id-field", "id"];
    await s.timeOnce(
      "trestle publish",
      () => s.command("publish", "orders", "--file", file, ...keys),
      hasLines(1, new RegExp(`^Published ${count} events to orders$`)),
    );
    const searches = await searchesOf(s, bus, count);
    for (const search of searches) await s.time(...search);

    await s.timeOnce(
      "trestle read",
      () => s.command("read", "orders"),
      (output) => assert.deepEqual(linesOf(output), linesOf(file)),
    );
    const lines = await s.timeOnce("trestle export", () => s.command("export", "orders"));
    await createBus(s.daemon, { Name: "copy" });
    await s.timeOnce(
      "trestle import",
      () => s.command("import", "copy", lines),
      async () => assert.deepEqual(linesOf(await s.command("read", "copy")), linesOf(file)),
    );
    const tab = await (await s.openConsole()).signIn();
    await timeView(s, tab, "events", { bus }, `e${count - 1}`);
    await tab.page.close();

    for (const [step, work, check] of searches) {
      await s.daemon.stop();
      evict(s.daemon.data);
      await s.timeOnce("Cold: start", () => s.daemon.start());
      await s.timeOnce(`Cold: ${step}`, work, check);
    }
  },
};
