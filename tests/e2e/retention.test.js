// Time passes between runs of the real daemon, whose wall clock libfaketime moves.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  range,
  sequenceNumber,
  subscribe,
} from "./support/bus.js";
import { sdkClient } from "./support/client.js";
import { startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { eventsFrom, preloading, segmentFiles } from "./support/faults.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const SECOND = 1000;
const HOUR = 3600 * SECOND;
const DAY = 24 * HOUR;

// The faketime program knows where its library is, but would not pass signals on as a wrapper.
const LIBRARY = execFileSync("faketime", ["-m", "-f", "+0", "printenv", "LD_PRELOAD"], {
  encoding: "utf8",
}).trim();

/** Ends the daemon with "stop" or "kill", and starts it with its clock at `time`, in ms. */
async function restartAt(daemon, time, end = "stop") {
  await daemon[end]();
  const seconds = Math.round((time - Date.now()) / SECOND);
  const FAKETIME = seconds < 0 ? `${seconds}` : `+${seconds}`;
  await daemon.start({
    env: { ...preloading(LIBRARY), FAKETIME, FAKETIME_DONT_FAKE_MONOTONIC: "1" },
  });
  daemon.clockOffsetMs = seconds * SECOND;
  daemon.client = sdkClient(daemon.url, { systemClockOffset: daemon.clockOffsetMs });
}

/** A daemon with one bus, and a time just before its first event. */
async function begin(t, RetentionPeriodInDays = 1) {
  const daemon = await startDaemon(t);
  const bus = await createBus(daemon, { StorageConfiguration: { RetentionPeriodInDays } });
  const put = async (value, options) =>
    (await publish(daemon, bus, [jsonEntry(value, options)]))[0];
  const read = async () => {
    const events = [];
    for await (const event of eventsFrom(daemon, bus)) events.push(event);
    return events;
  };
  const values = async () => (await read()).map(({ Data }) => Data);
  const retain = (days) =>
    daemon.client.updateEventBus({
      EventBusArn: bus,
      StorageConfiguration: { RetentionPeriodInDays: days },
    });
  return { daemon, bus, put, read, values, retain, start: Date.now() };
}

function waitUntilGone(daemon, files) {
  assert.notDeepEqual(files, []);
  const gone = () => !files.some((file) => existsSync(join(daemon.data, file)));
  return waitUntil("the expired segments are gone", gone);
}

for (const end of ["stop", "kill"]) {
  test(`events vanish for new readers as they expire (${end})`, async (t) => {
    const { daemon, bus, put, values, start } = await begin(t);
    await put("old");
    await restartAt(daemon, start + 23 * HOUR, end);
    await put("young");
    assert.deepEqual(await values(), ["old", "young"]);

    await restartAt(daemon, start + 25 * HOUR, end);
    assert.deepEqual(await values(), ["young"]);
    const webhook = await startWebhook(t);
    await subscribe(daemon, bus, webhook.url, FROM_HORIZON);
    assert.deepEqual(await webhook.waitForDelivered(1), ["young"]);

    const { StorageConfiguration } = await daemon.client.describeEventBus({ EventBusArn: bus });
    const windowStart = StorageConfiguration.RetentionWindowStartTime - start;
    assert.ok(windowStart > 0.9 * HOUR && windowStart < 1.1 * HOUR, `${windowStart} ms`);
  });

  test(`the deduplication window holds at 280 s and is over at 320 s (${end})`, async (t) => {
    const { daemon, put, read, values } = await begin(t);
    const first = await put("first", { id: "same" });
    const accepted = Date.parse((await read())[0].SystemMetadata["aws:IngestionTime"]);

    await restartAt(daemon, accepted + 280 * SECOND, end);
    assert.deepEqual(await put("held", { id: "same" }), { ...first, SuccessCode: "DEDUPLICATED" });

    await restartAt(daemon, accepted + 320 * SECOND, end);
    const second = await put("second", { id: "same" });
    assert.equal(second.SuccessCode, "PUBLISHED");

    await restartAt(daemon, accepted + 400 * SECOND, end);
    assert.deepEqual(await put("held", { id: "same" }), { ...second, SuccessCode: "DEDUPLICATED" });
    assert.deepEqual(await values(), ["first", "second"]);
  });

  test(`a clock set backwards reorders nothing (${end})`, async (t) => {
    const { daemon, bus, put, read, start } = await begin(t);
    const webhook = await startWebhook(t);
    await subscribe(daemon, bus, webhook.url, { Type: "FIFO" });
    const first = await put(0, { group: "g", id: "first" });
    await restartAt(daemon, start - 2 * DAY, end);
    await put(1, { group: "g" });
    assert.equal((await put(0, { group: "g", id: "first" })).EventId, first.EventId);
    await waitUntil("delivery goes on", () => webhook.delivered.includes(1));
    await restartAt(daemon, start + HOUR, end);
    await put(2, { group: "g" });

    const events = await read();
    const column = (key) => events.map(({ SystemMetadata }) => SystemMetadata[key]);
    assert.deepEqual(column("aws:SequenceNumber"), range(3).map(sequenceNumber));
    assert.deepEqual(column("trestle:GroupSequence"), ["1", "2", "3"]);
    assert.deepEqual(column("aws:IngestionTime"), column("aws:IngestionTime").sort());
    await waitUntil("the last event is delivered", () => webhook.delivered.includes(2));
    assert.deepEqual([...new Set(webhook.delivered)], [0, 1, 2]);
  });
}

test("expired segments are deleted, and sequence numbers go on", async (t) => {
  const { daemon, bus, put, values, start } = await begin(t);
  await publish(daemon, bus, range(250).map((n) => jsonEntry(n)));
  await daemon.restart();
  const files = segmentFiles(daemon);

  await restartAt(daemon, start + 2 * DAY);
  assert.deepEqual(await values(), []);
  await waitUntilGone(daemon, files);

  await restartAt(daemon, start + 2 * DAY, "kill");
  assert.equal((await put("next")).SequenceNumber, sequenceNumber(250));
  await restartAt(daemon, start + 2 * DAY);
  assert.deepEqual(await values(), ["next"]);
});

test("neither a longer retention nor an earlier clock restores an event", async (t) => {
  const { daemon, put, values, retain, start } = await begin(t);
  await put("expired");
  await restartAt(daemon, start + 20 * HOUR);
  await put("kept");
  await restartAt(daemon, start + 30 * HOUR);
  await retain(7);
  assert.deepEqual(await values(), ["kept"]);

  await restartAt(daemon, start + 5 * DAY, "kill");
  assert.deepEqual(await values(), ["kept"]);
  await restartAt(daemon, start);
  assert.deepEqual(await values(), ["kept"]);
});

test("a shorter retention takes effect at once, and for good", async (t) => {
  const { daemon, put, values, retain, start } = await begin(t, 7);
  await put("old");
  await restartAt(daemon, start + 3 * DAY);
  await put("young");
  assert.deepEqual(await values(), ["old", "young"]);
  await retain(2);
  assert.deepEqual(await values(), ["young"]);
  await retain(7);
  assert.deepEqual(await values(), ["young"]);
});

/** As begin(), with the event "owed" stuck at a FIFO subscriber whose webhook is down. */
async function beginOwing(t) {
  const story = await begin(t);
  const webhook = await startWebhook(t, () => 503);
  await subscribe(story.daemon, story.bus, webhook.url, { Type: "FIFO" });
  await story.put("owed", { group: "g" });
  await story.daemon.restart();
  return { ...story, webhook, files: segmentFiles(story.daemon) };
}

test("an event owed to a subscriber outlives retention, unseen by new readers", async (t) => {
  const { daemon, bus, put, values, start, webhook } = await beginOwing(t);
  await restartAt(daemon, start + 13 * DAY);
  await put("later", { group: "g" });
  assert.deepEqual(await values(), ["later"]);
  const newcomer = await startWebhook(t);
  await subscribe(daemon, bus, newcomer.url, { Type: "FIFO", ...FROM_HORIZON });
  assert.deepEqual(await newcomer.waitForDelivered(1), ["later"]);

  webhook.answer = () => 200;
  await restartAt(daemon, start + 14 * DAY - HOUR);
  assert.deepEqual(await webhook.waitForDelivered(2), ["owed", "later"]);
});

test("an owed event goes 14 days after retention, and its group moves on", async (t) => {
  const { daemon, put, start, webhook, files } = await beginOwing(t);
  await restartAt(daemon, start + 16 * DAY);
  await waitUntilGone(daemon, files);

  // An event that was already read into memory is retried for as long as the process lives.
  await restartAt(daemon, start + 16 * DAY);
  webhook.answer = ({ payloads }) => (payloads.includes("owed") ? 503 : 200);
  await put("later", { group: "g" });
  assert.deepEqual(await webhook.waitForDelivered(1), ["later"]);
});

test("a ClientToken lapses after 8 hours", async (t) => {
  const daemon = await startDaemon(t);
  const create = (Name) => daemon.client.createEventBus({ Name, ClientToken: "token" });
  const start = Date.now();
  const { EventBusArn } = await create("first");

  await restartAt(daemon, start + 7.9 * HOUR);
  assert.equal((await create("first")).EventBusArn, EventBusArn);
  await refused(create("second"), "IdempotentParameterMismatch");

  await restartAt(daemon, start + 8.1 * HOUR);
  await refused(create("first"), "ResourceAlreadyExists");
  assert.equal((await create("second")).Name, "second");
});
