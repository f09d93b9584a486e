// The limits of reading, tracing, testing, auditing and scraping, each met and then passed.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import { createBus, jsonEntry, publish, range, readBus, subscribe } from "./support/bus.js";
import { ACCOUNT } from "./support/client.js";
import { connect } from "./support/connection.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, text, times, upTo } from "./support/edges.js";
import { TOKEN, servingMetrics } from "./support/monitoring.js";
import { everyPage } from "./support/pages.js";
import { allow, policy } from "./support/policies.js";
import { createQueue } from "./support/queue.js";
import { STOPPED } from "./support/route.js";
import { call, callTrestle } from "./support/signed.js";
import { Controls, filtering } from "./support/subscriber.js";
import { trace } from "./support/trace.js";
import { unmatchedTypes } from "./support/unmatched.js";
import { KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const INVALID = /^InvalidInputException/;

async function auditRecords(daemon, input) {
  const list = (token) => callTrestle(daemon, "LookupAuditRecords", { ...input, ...token });
  return (await everyPage(list)).flatMap(({ Records }) => Records.map((r) => JSON.parse(r)));
}

describe("the edge of the limit on", () => {
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  const put = async (bus, value = 0) => (await publish(daemon, bus, [jsonEntry(value)]))[0];
  const test = async (count, input) =>
    (await callTrestle(daemon, "TestEvents", { Events: times(count, '{"Data":{}}'), ...input }))
      .Results;

  itHasEdges([
    [
      "a stop's fates",
      1000,
      async (MaxFates) => trace(daemon, await put(await createBus(daemon)), { MaxFates }),
      INVALID,
    ],
    [
      "the audit log's retention",
      3653,
      (RetentionDays) => callTrestle(daemon, "UpdateAuditSettings", { RetentionDays }),
      INVALID,
    ],
  ]);

  it("a page of events is the event that takes it to 1 MiB", async () => {
    for (const [bytes, count] of [
      [MiB / 4 - KiB, 5],
      [MiB / 4, 4],
    ]) {
      const EventBusArn = await createBus(daemon);
      for (const value of times(6, text(bytes))) await put(EventBusArn, value);
      const { Events } = await callTrestle(daemon, "ReadEvents", { EventBusArn });
      assert.equal(Events.length, count);
    }
  });

  it("a trace's stops is at 64", async () => {
    const [bus, queue] = [await createBus(daemon), await createQueue(daemon)];
    const fanOut = upTo(() => subscribe(daemon, bus, queue.arn));
    let visible = 0;
    for (const stops of [64, 65]) {
      await fanOut(stops - 1);
      const event = await put(bus);
      await queue.waitForCounts({ visible: (visible += stops - 1) });
      const { Stops, Truncated } = await trace(daemon, event);
      assert.deepEqual([Stops.length, Truncated], [64, stops > 64]);
    }
  });

  it("its stops on the way back is at 32", async () => {
    const buses = await Promise.all(range(33).map(() => createBus(daemon)));
    await Promise.all(range(32).map((n) => subscribe(daemon, buses[n], buses[n + 1])));
    for (const stops of [32, 33]) {
      await put(buses.at(-stops));
      const arrival = async () => (await readBus(daemon, buses.at(-1)))[stops - 32];
      const { SystemMetadata } = await waitUntil("it has come all the way", arrival);
      const { Stops, Truncated } = await trace(daemon, SystemMetadata["aws:EventId"]);
      assert.deepEqual([Stops.length, Truncated], [32, stops > 32]);
    }
  });

  it("an unmatched event's source and type is at 256 bytes, where they are cut", async () => {
    const bus = await createBus(daemon);
    for (const n of [255, 256, 257]) await put(bus, { source: text(n), type: text(n) });
    assert.deepEqual(await unmatchedTypes(daemon, bus), {
      [`${text(255)}/${text(255)}`]: 1,
      [`${text(256)}/${text(256)}`]: 2,
    });
  });

  it("the output of a test is at 4 MiB", async () => {
    const outcome = async (count, bytes) =>
      (await test(count, { Expression: `$pad("", ${bytes - 2}, "${text(100)}")` })).map(
        ({ Output, ErrorCode }) => Output?.length ?? ErrorCode,
      );
    assert.deepEqual(await outcome(5, MiB), [...times(4, MiB), "U1001"]);
    assert.deepEqual(await outcome(4, MiB + 1), [...times(3, MiB + 1), "U1001"]);
  });

  it("the mismatches that a test explains is at 20", async () => {
    for (const fields of [20, 21]) {
      const [{ Mismatches }] = await test(1, filtering({ DATA: mapOf(fields, [1]) }));
      assert.equal(Mismatches.length, 20);
    }
  });

  for (const [EventName, limit, prepare] of [
    [
      "SetQueueAttributes",
      32 * KiB,
      async () => {
        const queue = await createQueue(daemon);
        const grant = allow(ACCOUNT, "sqs:*");
        return [queue.arn, (Sid) => queue.set({ Policy: policy({ Sid, ...grant }) })];
      },
    ],
    [
      "TraceEvent",
      KiB,
      async () => {
        const bus = await createBus(daemon);
        const event = await put(bus);
        return [bus, (padding) => trace(daemon, event, { Name: "€".repeat(300) + padding })];
      },
    ],
  ]) {
    it(`the recorded parameters of ${EventName} is at ${limit}`, async () => {
      const [ResourceArn, attempt] = await prepare();
      let count = 0;
      const recorded = async (padding) => {
        await attempt(text(padding));
        const index = count++;
        const find = async () => (await auditRecords(daemon, { EventName, ResourceArn }))[index];
        return waitUntil("the call is recorded", find);
      };
      const sizeOf = (record) => Buffer.byteLength(JSON.stringify(record.requestParameters));
      const room = limit - sizeOf(await recorded(1)) + 1;
      assert.equal(sizeOf(await recorded(room)), limit);
      assert.deepEqual((await recorded(room + 1)).requestParameters, { omitted: true });
    });
  }

  itStaysWithin(daemon);
});

it("a trace remembers 1000 seeks, and a burst of them leaves room for resources", async (t) => {
  const daemon = await startDaemon(t, { args: [...LEAST_MEMORY, "--threads", "1"] });
  const bus = await createBus(daemon);
  const url = `http://${await reserveAddress()}/`;
  const controls = new Controls(daemon, await subscribe(daemon, bus, url, STOPPED));
  const [event] = await publish(daemon, bus, [jsonEntry(0)]);
  const seek = upTo(async (n) => {
    await controls.seek("LATEST");
    if (n % 50 === 0) await createBus(daemon);
  });
  for (const [seeks, state] of [
    [1000, "SKIPPED"],
    [1001, "UNKNOWN"],
  ]) {
    await seek(seeks);
    assert.equal((await trace(daemon, event)).Stops[0].Fates[0].State, state);
  }
});

it("a minute has 240 records of an account's look-ups, and 20 of unknown callers", async (t) => {
  const daemon = await startDaemon(t, { args: LEAST_MEMORY });
  const buses = await Promise.all(range(241).map(() => createBus(daemon)));
  await Promise.all(buses.map((EventBusArn) => callTrestle(daemon, "ReadEvents", { EventBusArn })));
  for (const n of range(21)) {
    const credentials = { accessKeyId: `AKIA${n}`, secretAccessKey: "wrong" };
    await assert.rejects(call(daemon, "ListEventBuses", {}, { credentials }));
  }
  await daemon.restart();
  for (const [Outcome, limit] of [
    ["SUCCEEDED", 240],
    ["DENIED", 20],
  ]) {
    const records = (await auditRecords(daemon, { Outcome })).filter(
      ({ eventName }) => eventName !== "CreateEventBus",
    );
    const omitted = records.filter(({ eventName }) => eventName === "OmittedCalls");
    assert.deepEqual(omitted.map((record) => record.additionalEventData.callCount), [1]);
    assert.equal(records.length, limit + 1);
  }
});

it("a node serves 4 scrapes at once, and answers a fifth with 429", async (t) => {
  const args = [...LEAST_MEMORY, "--threads", "1", ...servingMetrics(t)];
  const daemon = await startDaemon(t, { args });
  const request = `GET /metrics HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer ${TOKEN}\r\n\r\n`;
  const scrapers = await Promise.all(range(5).map(() => connect(t, daemon)));
  const statusAt = async (scraper) => (await scraper.reply()).status;
  for (const scraper of scrapers) {
    await scraper.write(request);
    assert.equal(await statusAt(scraper), 200);
  }

  // A stopped daemon finds all five in one turn of its loop, and a scrape takes several turns.
  const threads = `/proc/${daemon.pid}/task`;
  const isStopped = (id) => /\) T /.test(readFileSync(`${threads}/${id}/stat`, "utf8"));
  daemon.signal("SIGSTOP");
  try {
    await waitUntil("it has stopped", () => readdirSync(threads).every(isStopped));
    for (const scraper of scrapers) await scraper.write(request);
  } finally {
    daemon.signal("SIGCONT");
  }
  assert.deepEqual((await Promise.all(scrapers.map(statusAt))).sort(), [...times(4, 200), 429]);
});
