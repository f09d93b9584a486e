// Time passes between runs of the real daemon, whose wall clock libfaketime moves.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  ingestionTime,
  jsonEntry,
  publish,
  range,
  sequenceNumber,
  setDeduplicationWindow,
  subscribe,
} from "./support/bus.js";
import { saved } from "./support/cli.js";
import { DAY, HOUR, SECOND, restartAt } from "./support/clock.js";
import { startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { FAKETIME_LIBRARY, eventsFrom, preloading, segmentFiles } from "./support/faults.js";
import { IN_TURN, STOPPED, subscribeWebhook } from "./support/route.js";
import { byId, dataOf, retrying } from "./support/subscriber.js";
import { waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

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

test("a deduplication window still ends after one run with the clock ahead", async (t) => {
  const { daemon, bus, put, start } = await begin(t);
  await setDeduplicationWindow(daemon, bus, 1);
  await restartAt(daemon, start + 2 * HOUR);
  await put("from the future");
  await daemon.restart();

  const entries = range(2).map(() => jsonEntry("first", { id: "same" }));
  const [first, repeated] = await publish(daemon, bus, entries);
  assert.deepEqual(repeated, { ...first, SuccessCode: "DEDUPLICATED" });
  await waitPast(Date.now() + 1.5 * SECOND);
  const { SuccessCode, SequenceNumber } = await put("second", { id: "same" });
  assert.deepEqual([SuccessCode, SequenceNumber], ["PUBLISHED", sequenceNumber(2)]);
});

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

test("retention-grace says how long an owed event stays, and a reload applies it", async (t) => {
  const { daemon, files } = await beginOwing(t);
  const other = await createBus(daemon, { StorageConfiguration: { RetentionPeriodInDays: 1 } });
  await publish(daemon, other, [jsonEntry("owed to nobody")]);
  await daemon.stop();
  const unowed = segmentFiles(daemon).filter((file) => !files.includes(file));

  // Retention looks at a bus once a minute.
  const env = { ...preloading(FAKETIME_LIBRARY), FAKETIME: "+20d x30" };
  const config = saved(t, "retention-grace = 30\n");
  await daemon.start({ env, args: ["--config", config] });
  await waitUntilGone(daemon, unowed);
  assert.ok(files.every((file) => existsSync(join(daemon.data, file))));

  writeFileSync(config, "retention-grace = 2\n");
  daemon.signal("SIGHUP");
  await waitUntilGone(daemon, files);
});

test("failures outlive retention, and are then counted as expired", async (t) => {
  const { daemon, bus, put, values, start } = await begin(t);
  const input = { ...IN_TURN, ...retrying(0) };
  const { webhook, controls } = await subscribeWebhook(t, daemon, bus, input, () => 400);
  const [redriven, lost] = [await put("redriven"), await put("lost"), await put("lost too")];
  await controls.waitForFailures(3);

  await restartAt(daemon, start + 14 * DAY);
  assert.deepEqual(await values(), []);
  assert.deepEqual((await controls.failures()).map(dataOf), ["redriven", "lost", "lost too"]);
  webhook.answer = () => 200;
  assert.equal(await controls.redrive(byId(redriven)), 1);
  await controls.waitForStatus({ FailedEvents: 2, ExpiredEvents: 0 });
  assert.deepEqual(webhook.delivered, ["redriven"]);

  await restartAt(daemon, start + 16 * DAY);
  await controls.waitForStatus({ FailedEvents: 0, ExpiredEvents: 2 });
  assert.deepEqual(await controls.failures(), []);
  await refused(controls.redrive(byId(lost)), "ResourceNotFound");
  await waitUntil("the loss is logged", () => /\b2 .*expired/.test(daemon.stderr));

  await restartAt(daemon, start + 17 * DAY);
  assert.equal((await controls.status()).ExpiredEvents, 2);
});

test("a paused backlog outlives retention, and what expires of it is counted", async (t) => {
  const { daemon, bus, put, start } = await begin(t);
  const { controls, received } = await subscribeWebhook(t, daemon, bus, STOPPED);
  for (const n of range(3)) await put(n);
  await restartAt(daemon, start + 10 * DAY);
  await put("kept");

  await restartAt(daemon, start + 16 * DAY);
  await controls.waitForStatus({ ExpiredEvents: 3, UnreadEvents: 1 });
  await waitUntil("the loss is logged", () => /\b3 .*expired/.test(daemon.stderr));
  await controls.resume();
  assert.deepEqual(await received(), ["kept"]);
  assert.equal((await controls.status()).ExpiredEvents, 3);
});

test("a finished replay is owed nothing, so it keeps nothing and loses nothing", async (t) => {
  const { daemon, bus, put, read, start } = await begin(t);
  await put("replayed");
  const EndPoint = ingestionTime((await read())[0]);
  await waitPast(EndPoint);
  const input = { ...FROM_HORIZON, PointInTimeConfiguration: { PointType: "HORIZON", EndPoint } };
  const { controls, received } = await subscribeWebhook(t, daemon, bus, input);
  for (const n of range(3)) await put(n);
  assert.deepEqual(await received(), ["replayed"]);

  await daemon.restart();
  const files = segmentFiles(daemon);
  await waitUntilGone(await restartAt(daemon, start + 3 * DAY), files);
  await restartAt(daemon, start + 4 * DAY);
  assert.equal((await controls.caughtUp()).ExpiredEvents, 0);
  await daemon.stop();
  assert.doesNotMatch(daemon.stderr, /expired/);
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
