import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount, share } from "./support/accounts.js";
import { createBus, ingestionTime, jsonEntry, publish, range } from "./support/bus.js";
import { rawEntry, readBus, sequenceNumber } from "./support/bus.js";
import { fails, fromLines, startFor, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { everyPage } from "./support/pages.js";
import { callTrestle, timestamp } from "./support/signed.js";
import { waitPast, waitUntil } from "./support/wait.js";

describe("searching a bus", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const groupOf = (n) => (n % 3 ? "b" : "a");
  const numbered = (n, group = groupOf(n), more) =>
    jsonEntry({ n, even: n % 2 === 0, ...more }, { group });
  const EVEN = '{"even":[true]}';

  /** Events 0 to 29, ten at each of three `times`. */
  let bus, times;
  before(async () => {
    bus = await createBus(daemon);
    for (const tens of [0, 10, 20]) {
      await publish(daemon, bus, range(10).map((i) => numbered(tens + i)));
      await waitPast(Date.now());
    }
    const events = await readBus(daemon, bus);
    times = [0, 10, 20].map((i) => ingestionTime(events[i]));
  });

  /** Follows a search to its end. Returns the events' `numbers`, and the `pages`. */
  async function search(EventBusArn, input) {
    const read = (token) => callTrestle(daemon, "ReadEvents", { EventBusArn, ...input, ...token });
    const pages = await everyPage(read);
    const numbers = pages.flatMap(({ Events }) => Events.map((text) => JSON.parse(text).Data.n));
    return { numbers, pages };
  }

  it("combines times, a group, a pattern and either order, across pages", async () => {
    const conditions = [
      [{ FromTime: timestamp(times[1]) }, (n) => n >= 10],
      [{ ToTime: timestamp(times[1]) }, (n) => n < 20],
      [{ EventGroupId: "b" }, (n) => groupOf(n) === "b"],
      [{ Pattern: EVEN }, (n) => n % 2 === 0],
    ];
    for (const choice of range(16)) {
      const chosen = conditions.filter((_, i) => choice & (1 << i));
      const input = Object.assign({ MaxResults: 7 }, ...chosen.map(([members]) => members));
      const expected = range(30).filter((n) => chosen.every(([, holds]) => holds(n)));
      assert.deepEqual((await search(bus, input)).numbers, expected, JSON.stringify(input));
      const { numbers } = await search(bus, { ...input, Order: "NEWEST_FIRST" });
      assert.deepEqual(numbers, expected.reverse(), JSON.stringify(input));
    }
  });

  it("says where to follow the bus from, even when it finds nothing", async () => {
    for (const input of [{ EventGroupId: "none" }, { Pattern: '{"n":[99]}' }, { Last: 0 }]) {
      for (const Order of ["OLDEST_FIRST", "NEWEST_FIRST"]) {
        const { numbers, pages } = await search(bus, { ...input, Order });
        assert.deepEqual([numbers, pages[0].NextSequenceNumber], [[], sequenceNumber(30)]);
      }
    }
  });

  it("does a bounded step in each call, and reads a group without a scan", async () => {
    const long = await createBus(daemon);
    const padding = { padding: "x".repeat(8000) };
    const entries = range(600).map((n) => numbered(n, n % 10 ? "bulk" : "rare", padding));
    await publish(daemon, long, entries);

    const found = await search(long, { Pattern: '{"n":[599]}' });
    assert.deepEqual(found.numbers, [599]);
    const [{ Events, ScannedEvents, RemainingEvents }] = found.pages;
    assert.deepEqual([Events, ScannedEvents + RemainingEvents], [[], 600]);
    assert.ok(RemainingEvents > 0);

    const rare = range(60).map((i) => i * 10);
    const { numbers, pages } = await search(long, { EventGroupId: "rare" });
    assert.deepEqual(numbers, rare);
    assert.deepEqual(pages[0].Events, []);
    assert.equal(pages.reduce((sum, page) => sum + page.ScannedEvents, 0), 60);
    const back = await search(long, { EventGroupId: "rare", Order: "NEWEST_FIRST" });
    assert.deepEqual(back.numbers, rare.reverse());
  });

  it("ends a step early when small events are slow to judge", async () => {
    // Seven fields compete for six arrays, which takes much of what a pattern may spend.
    const fields = range(7).map((n) => `f${n}`);
    const array = `"a":${JSON.stringify(fields.map((field) => ({ [field]: 1 })))}`;
    const tangled = rawEntry(`{${range(6).map(() => array)}}`);
    const Pattern = JSON.stringify({ a: Object.fromEntries(fields.map((field) => [field, [1]])) });
    const EventBusArn = await createBus(daemon);
    await publish(daemon, EventBusArn, Array(200).fill(tangled));
    const page = await callTrestle(daemon, "ReadEvents", { EventBusArn, Pattern });
    assert.deepEqual([page.Events, page.ScannedEvents + page.RemainingEvents], [[], 200]);
    assert.ok(page.ScannedEvents > 0 && page.RemainingEvents > 0);
  });

  it("keeps two accounts' groups of one name apart", async () => {
    const [shared, guest] = await Promise.all([createBus(daemon), createAccount(daemon)]);
    await share(daemon, shared, guest, "publish");
    for (const n of range(4)) await publish(n % 2 ? guest : daemon, shared, [numbered(n, "g")]);
    assert.deepEqual((await search(shared, { EventGroupId: "g" })).numbers, [0, 2]);
    const theirs = await search(shared, { EventGroupId: "g", GroupAccount: guest.account });
    assert.deepEqual(theirs.numbers, [1, 3]);
  });

  it("refuses a bad pattern, range or token", async () => {
    const read = (input) => callTrestle(daemon, "ReadEvents", { EventBusArn: bus, ...input });
    const backwards = { FromTime: timestamp(2000), ToTime: timestamp(1000) };
    await refused(read({ Pattern: '{"n":1}' }), "InvalidInput", /"n"/);
    await refused(read(backwards), "InvalidInput", /FromTime/);
    await refused(read({ GroupAccount: "0".repeat(12) }), "InvalidInput", /EventGroupId/);
    const { NextToken } = await read({ EventGroupId: "a", MaxResults: 1 });
    for (const input of [
      ...["x", "0.31", "5.2", "0.30.3.9"].map((text) => ({ NextToken: text })),
      ...[undefined, "b"].map((EventGroupId) => ({ NextToken, EventGroupId })),
    ]) {
      await refused(read(input), "InvalidInput", /NextToken/);
    }
  });

  it("is what `trestle read` does", async () => {
    const read = async (options) =>
      fromLines((await trestle(daemon, `read ${bus} ${options}`)).stdout).map(({ n }) => n);
    const time = times[1].toISOString();
    assert.deepEqual(await read(`--from ${time} --to ${time} --group a`), [12, 15, 18]);
    assert.deepEqual(await read(`--pattern ${EVEN} --newest-first --limit 2`), [28, 26]);
    await fails(daemon, `read ${bus} --pattern {`, /JSON/);
  });

  it("lets `trestle tail` follow a group and a pattern", async (t) => {
    const live = await createBus(daemon);
    const run = startFor(t, daemon, `tail ${live} --from horizon --group a --pattern ${EVEN}`);
    for (const [start, last] of [[0, 6], [10, 18]]) {
      await publish(daemon, live, range(10).map((i) => numbered(start + i)));
      await waitUntil("it is printed", () => run.stdout.includes(`"n":${last},`));
    }
    assert.deepEqual(fromLines(run.stdout).map(({ n }) => n), [0, 6, 12, 18]);
    assert.equal(run.stderr, "");
  });
});
