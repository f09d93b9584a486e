import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  ingestionTime,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readBus,
  readData,
  sequenceNumber,
  setDeduplicationWindow,
} from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { FIFO, createRoute } from "./support/route.js";
import { waitPast, waitUntil } from "./support/wait.js";

const BY_CONTENT = { DeduplicationConfiguration: { DeduplicationType: "CONTENT_BASED" } };
const PLACED = { Source: "shop", DetailType: "Placed" };

const duplicateOf = (result) => ({ ...result, SuccessCode: "DEDUPLICATED" });
const publishOne = async (daemon, bus, entry, input) =>
  (await publish(daemon, bus, [entry], input))[0];

/** Expects each result to be a new event, on a bus that was empty. */
function assertAllNew(results) {
  assert.deepEqual(
    results.map((result) => [result.SuccessCode, result.SequenceNumber]),
    results.map((_, offset) => ["PUBLISHED", sequenceNumber(offset)]),
  );
}

describe("deduplication", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const putEvents = async (bus, Entries, input) =>
    (await daemon.client.putEvents({ EventBusArn: bus, Entries, ...input })).Entries;

  it("does nothing unless asked", async () => {
    assertAllNew(await publish(daemon, await createBus(daemon), [jsonEntry(1), jsonEntry(1)]));
  });

  describe("by id", () => {
    it("answers a repeat with the first result, and stores and delivers nothing", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, FIFO);
      const send = (value, id) => publishOne(daemon, bus, jsonEntry(value, { id, group: "g" }));

      const first = await send("first", "order-1");
      assert.deepEqual(await send("other content", "order-1"), duplicateOf(first));
      assertAllNew([first, await send("second", "order-2")]);

      const events = await readBus(daemon, bus);
      assert.deepEqual(
        events.map((e) => e.SystemMetadata["trestle:GroupSequence"]),
        ["1", "2"],
      );
      assert.deepEqual(await webhook.waitForDelivered(2), ["first", "second"]);
    });

    it("finds repeats inside one request", async () => {
      const bus = await createBus(daemon);
      const entries = ["a", "b", "a", "c", "b", "a"].map((id, n) => jsonEntry(n, { id }));
      const [a, b, a2, c, b2, a3] = await publish(daemon, bus, entries);

      assertAllNew([a, b, c]);
      assert.deepEqual([a2, b2, a3], [a, b, a].map(duplicateOf));
      assert.deepEqual(await readData(daemon, bus), [0, 1, 3]);
    });

    it("shares its keys between both publish calls", async () => {
      const bus = await createBus(daemon);
      const first = await publishOne(daemon, bus, jsonEntry(1, { id: "x" }));
      const results = await putEvents(bus, [
        { ...PLACED, SystemMetadata: { DeduplicationId: "x" } },
      ]);
      assert.deepEqual(results, [duplicateOf(first)]);
    });

    it("takes the id literally, within its bus and group", async () => {
      const entries = [
        { id: "abc" },
        { id: "ABC" },
        { id: "abc " },
        { id: "abc\u0000" },
        { id: "abc", group: "a" },
        { id: "abc", group: "b" },
        { id: "bc", group: "a" },
        { id: "c", group: "ab" },
      ].map((options) => jsonEntry(1, options));
      assertAllNew(await publish(daemon, await createBus(daemon), entries));
      assertAllNew(await publish(daemon, await createBus(daemon), entries));
    });

    it("is not triggered by an entry that failed", async () => {
      const bus = await createBus(daemon);
      const Entries = [rawEntry("{", { id: "x" }), jsonEntry("repaired", { id: "x" })];
      const reply = await daemon.client.putRawEvents({ EventBusArn: bus, Entries });
      assert.equal(reply.FailedEntryCount, 1);
      assertAllNew([reply.Entries[1]]);
    });

    it("lets exactly one of many concurrent publishers store each event", async () => {
      const bus = await createBus(daemon);
      const entries = range(500).map((n) => jsonEntry(n, { id: `${n}` }));
      const results = await Promise.all(range(8).map(() => publish(daemon, bus, entries)));

      assert.deepEqual(await readData(daemon, bus), range(500));
      for (const n of range(500)) {
        const answers = results.map((ofPublisher) => ofPublisher[n]);
        const winner = answers.find((result) => result.SuccessCode === "PUBLISHED");
        const others = answers.filter((result) => result !== winner);
        assert.deepEqual(others, Array(7).fill(duplicateOf(winner)));
      }
    });
  });

  describe("by content", () => {
    it("compares data and metadata, in any key order", async () => {
      const bus = await createBus(daemon);
      const send = (metadata) => publishOne(daemon, bus, jsonEntry(1, { metadata }), BY_CONTENT);
      const first = await send({ a: "1", b: "2" });
      assert.deepEqual(await send({ b: "2", a: "1" }), duplicateOf(first));
    });

    it("tells apart entries that differ in any byte, boundary or group", async () => {
      const entries = [
        rawEntry("12"),
        rawEntry("12 "),
        rawEntry("12", { group: "g" }),
        rawEntry("12", { metadata: { a: "bc" } }),
        rawEntry("12", { metadata: { ab: "c" } }),
        rawEntry("12", { metadata: { a: "bd" } }),
        rawEntry("1", { metadata: { "2a": "bc" } }),
      ];
      assertAllNew(await publish(daemon, await createBus(daemon), entries, BY_CONTENT));
    });

    it("compares what the caller of PutEvents gave, not the envelope", async () => {
      const bus = await createBus(daemon);
      const entries = [
        {},
        { Source: "shopP", DetailType: "laced" },
        { DetailType: "Paid" },
        { Detail: "1" },
        { Resources: ["a", "b"] },
        { Resources: ["ab"] },
        { Time: new Date(0) },
        { Time: new Date(1000) },
      ].map((change) => ({ ...PLACED, ...change }));
      const first = await putEvents(bus, entries, BY_CONTENT);
      assertAllNew(first);

      // The envelope's default time is now another second.
      await waitPast(Date.now() + 1000);
      assert.deepEqual(await putEvents(bus, entries, BY_CONTENT), first.map(duplicateOf));
    });

    it("shows the hash as the id, and as the group if there is none", async () => {
      const bus = await createBus(daemon);
      await publish(daemon, bus, [jsonEntry(1), jsonEntry(1, { group: "g" })], BY_CONTENT);
      const [alone, grouped] = (await readBus(daemon, bus)).map((event) => event.SystemMetadata);

      assert.match(alone.DeduplicationId, /^[0-9a-f]{64}$/);
      assert.equal(alone.EventGroupId, alone.DeduplicationId);
      assert.deepEqual(
        [grouped.DeduplicationId, grouped.EventGroupId],
        [alone.DeduplicationId, "g"],
      );
    });

    it("gives way to an entry's own id", async () => {
      const entries = [
        jsonEntry(1, { id: "a" }),
        jsonEntry(1, { id: "b" }),
        jsonEntry(2, { id: "a" }),
      ];
      const [a, b, repeat] = await publish(daemon, await createBus(daemon), entries, BY_CONTENT);
      assertAllNew([a, b]);
      assert.deepEqual(repeat, duplicateOf(a));
    });
  });

  describe("the window", { concurrency: true }, () => {
    const entry = jsonEntry(1, { id: "x" });

    /** Publishes `entry` on a new bus with a window of one second. */
    async function openWindow(on) {
      const bus = await createBus(on);
      await setDeduplicationWindow(on, bus, 1);
      const first = await publishOne(on, bus, entry);
      const endMs = ingestionTime((await readBus(on, bus))[0]).getTime() + 1000;
      return { bus, first, endMs };
    }

    it("lasts its full length, and is not extended by duplicates", async () => {
      const { bus, first, endMs } = await openWindow(daemon);
      await waitUntil("the id is accepted again", async () => {
        const sentMs = Date.now();
        const result = await publishOne(daemon, bus, entry);
        if (result.SuccessCode === "PUBLISHED") return true;
        assert.deepEqual(result, duplicateOf(first));
        assert.ok(sentMs <= endMs, `Still a duplicate ${sentMs - endMs} ms after the window`);
      });
      assert.ok(ingestionTime((await readBus(daemon, bus))[1]) >= endMs);
    });

    it("belongs to one bus", async () => {
      const other = await createBus(daemon);
      const first = await publishOne(daemon, other, entry);
      await waitPast((await openWindow(daemon)).endMs);
      assert.deepEqual(await publishOne(daemon, other, entry), duplicateOf(first));
    });

    for (const restart of [null, "restart", "killAndRestart"]) {
      it(`revives no expired key when raised${restart ? `, even after ${restart}()` : ""}`, async (t) => {
        const own = await startDaemon(t);
        const { bus, first, endMs } = await openWindow(own);
        await waitPast(endMs);
        await setDeduplicationWindow(own, bus, 300);
        if (restart) await own[restart]();

        const second = await publishOne(own, bus, entry);
        assertAllNew([first, second]);
        assert.deepEqual(await publishOne(own, bus, entry), duplicateOf(second));
      });
    }
  });

  it("is exact across clean and killed restarts", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    const entries = [];
    const results = [];
    for (const restart of ["killAndRestart", "restart", "killAndRestart", "restart"]) {
      const fresh = range(300)
        .map((n) => entries.length + n)
        .map((n) =>
          jsonEntry(n, { id: n % 2 ? `${n}` : undefined, group: n % 3 ? "g" : undefined }),
        );
      entries.push(...fresh);
      results.push(...(await publish(own, bus, fresh, BY_CONTENT)));

      await own[restart]();
      assert.deepEqual(await publish(own, bus, entries, BY_CONTENT), results.map(duplicateOf));
    }
    assertAllNew(results);
    assert.deepEqual(await readData(own, bus), range(1200));
  });
});
