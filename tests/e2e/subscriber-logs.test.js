import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  publish,
  range,
  rawEntry,
  readBus,
  subscribe,
} from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { assertSince } from "./support/expect.js";
import { MiB, filesUnder } from "./support/faults.js";
import {
  IN_TURN,
  WITH_METADATA,
  createRoute,
  publishInOrder,
  refusing,
  subscribeWebhook,
} from "./support/route.js";
import { Controls, filtering, retrying } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const logging = (Level, IncludePayload) => ({ LogConfiguration: { Level, IncludePayload } });

function logText(daemon) {
  const path = join(daemon.data, "logs/subscribers.jsonl");
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

const parseLines = (text) => text.split("\n").slice(0, -1).map(JSON.parse);

const recordsOf = (daemon, subscriber) =>
  parseLines(logText(daemon)).filter((record) => record.resource_arn === subscriber);

/** All that a subscriber has logged. The log is in order, so a later record proves it complete. */
async function finalRecords(t, daemon, controls) {
  await controls.caughtUp();
  const marker = await createRoute(t, daemon, logging("INFO"));
  await marker.put("marker");
  await waitUntil("the marker is logged", () => recordsOf(daemon, marker.subscriber).length > 0);
  return recordsOf(daemon, controls.arn);
}

const attemptsIn = (records) =>
  records.filter((record) => record.message_type === "EVENT_DELIVERY_ATTEMPT");

describe("subscriber logs", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  // Each attempt as [log_level, outcome, attempt_count, terminal_kind, target_input].
  const FAILED = [
    ["ERROR", "FAILURE", 1, undefined, "bad"],
    ["ERROR", "FAILURE", 2, "EVENTS_DROPPED", "bad"],
  ];
  const delivered = (input) => ["INFO", "SUCCESS", 1, "EVENTS_DELIVERED", input];
  for (const [input, matches, attempts] of [
    [{}, 0, []],
    [logging("OFF", "FULL"), 0, []],
    [logging("ERROR"), 0, FAILED],
    [logging("ERROR", "FULL"), 0, FAILED],
    [logging("INFO"), 2, [...FAILED, delivered(undefined)]],
    [logging("INFO", "ON_ERROR_ONLY"), 2, [...FAILED, delivered(undefined)]],
    [logging("INFO", "FULL"), 2, [...FAILED, delivered("good")]],
  ]) {
    it(`hold what ${JSON.stringify(input.LogConfiguration ?? "the default")} asks for`, async (t) => {
      const answer = refusing((value) => value === "bad");
      const route = await createRoute(t, daemon, { ...IN_TURN, ...retrying(1), ...input }, answer);
      await route.put("bad", "good");
      const records = await finalRecords(t, daemon, route.controls);

      assert.deepEqual(
        attemptsIn(records).map(({ log_level, details: d }) => [
          ...[log_level, d.outcome, d.attempt_count],
          ...[d.terminal_kind, d.target_input],
        ]),
        attempts,
      );
      const others = records.filter((r) => r.message_type === "SUBSCRIBER_MATCHED");
      assert.deepEqual([others.length, records.length], [matches, matches + attempts.length]);
      const mayShow = attempts.some((attempt) => attempt.includes("good"));
      assert.equal(JSON.stringify(records).includes('"good"'), mayShow);
    });
  }

  it("describe a failed attempt in full, on one line", async (t) => {
    const bus = await createBus(daemon);
    const start = Date.now();
    await publish(daemon, bus, [rawEntry('{\r\n"a": "\\n"\n}', { metadata: { tenant: 'a"\n' } })]);
    const input = { ...FROM_HORIZON, ...WITH_METADATA, ...retrying(0), ...logging("ERROR") };
    const answer = () => ({ status: 403, body: '"no"\nentry' });
    const { webhook, controls } = await subscribeWebhook(t, daemon, bus, input, answer);
    const [{ timestamp, error, details, ...record }] = await finalRecords(t, daemon, controls);

    assertSince(new Date(timestamp), start);
    assert.deepEqual(record, {
      message_type: "EVENT_DELIVERY_ATTEMPT",
      resource_arn: controls.arn,
      log_level: "ERROR",
    });
    assert.equal(error.error_code, "ACCESS_DENIED");
    assert.match(error.error_message, /403/);

    const { ingestion_to_start_latency_ms: toStart, ...rest } = details;
    const { ingestion_to_complete_latency_ms: toEnd, ...exact } = rest;
    assert.ok(toStart >= 0 && toStart <= toEnd && toEnd <= Date.now() - start);
    const [event] = await readBus(daemon, bus);
    event.SystemMetadata["aws:DeliveryType"] = "REPLAY";
    assert.deepEqual(exact, {
      outcome: "FAILURE",
      attempt_count: 1,
      delivery_type: "REPLAY",
      target_arn: new URL(webhook.url).origin,
      http_status: 403,
      terminal_kind: "EVENTS_DROPPED",
      target_input: event,
      event_detail: event.Data,
      event_metadata: event.Metadata,
      event_system_metadata: event.SystemMetadata,
    });
  });

  it("have records for each event of a batch, and none for one that is filtered out", async (t) => {
    const input = { ...logging("INFO"), ...filtering({ DATA: { n: [0, 2] } }) };
    const { put, webhook, controls } = await createRoute(t, daemon, input);
    const published = await put({ n: 0 }, { n: 1 }, { n: 2 });
    const records = await finalRecords(t, daemon, controls);

    assert.equal(webhook.calls.length, 1);
    assert.deepEqual(
      records.map((r) => [r.message_type, r.details.event_system_metadata["aws:EventId"]]),
      ["SUBSCRIBER_MATCHED", "EVENT_DELIVERY_ATTEMPT"].flatMap((type) =>
        [0, 2].map((n) => [type, published[n].EventId]),
      ),
    );
  });

  it("name a target bus", async (t) => {
    const [bus, target] = [await createBus(daemon), await createBus(daemon)];
    const controls = new Controls(daemon, await subscribe(daemon, bus, target, logging("INFO")));
    await publishInOrder(daemon, bus, ["a"]);
    assert.deepEqual(
      attemptsIn(await finalRecords(t, daemon, controls)).map(({ details }) => [
        details.target_arn,
        details.terminal_kind,
      ]),
      [[target, "EVENTS_DELIVERED"]],
    );
  });

  it("follow updates, are complete at a stop, and go on after a restart", async (t) => {
    const own = await startDaemon(t);
    const { put, controls } = await createRoute(t, own);
    for (const [value, input] of [
      ["unlogged", {}],
      ["first", logging("INFO", "FULL")],
      ["second", {}],
      ["unlogged", { LogConfiguration: {} }],
    ]) {
      await controls.update(input);
      await put(value);
      await controls.caughtUp();
      if (value === "first") await own.restart();
    }
    await own.stop();
    assert.deepEqual(
      attemptsIn(recordsOf(own, controls.arn)).map(({ details }) => details.target_input),
      ["first", "second"],
    );
  });

  it("are rotated at 32 MiB, between lines", async (t) => {
    const own = await startDaemon(t);
    const { put, controls } = await createRoute(t, own, logging("INFO", "FULL"));
    // Each event is in two records.
    for (const n of range(18)) {
      await put(`${n}`.padEnd(1_000_000));
      await controls.caughtUp();
    }
    await own.stop();

    const folder = join(own.data, "logs");
    const [current, older, ...more] = filesUnder(folder).map((name) =>
      readFileSync(join(folder, name), "utf8"),
    );
    assert.deepEqual(more, []);
    assert.ok(Math.abs(older.length - 32 * MiB) < 2 * MiB, `It was rotated at ${older.length}`);
    assert.deepEqual(
      attemptsIn([older, current].flatMap(parseLines)).map((r) => Number(r.details.target_input)),
      range(18),
    );
  });

  it("and errors show no secret of a URL or its parameters", async (t) => {
    const bus = await createBus(daemon);
    const echo = ({ json, url }) =>
      json === "reset" ? "drop" : { status: 404, body: `No ${url}` };
    const webhook = await startWebhook(t, echo, "127.0.0.3");
    const url = `${webhook.url.replace("//", "//hush-user:hush-password@")}/hush-path/*?k=hush-query`;
    const HttpParameters = {
      HeaderParameters: { "X-Key": "hush-header" },
      QueryStringParameters: { key: "hush-parameter" },
      PathParameterValues: ["hush-value"],
    };
    const input = { ...IN_TURN, ...retrying(0), ...logging("INFO", "FULL") };
    const arn = await subscribe(daemon, bus, url, {
      ...input,
      InvokeConfiguration: { HttpParameters },
    });
    const controls = new Controls(daemon, arn);
    await publishInOrder(daemon, bus, ["refused", "reset"]);
    const [, reset] = await controls.waitForFailures(2);
    await webhook.close();
    await publishInOrder(daemon, bus, ["unreachable"]);
    const status = await controls.waitForStatus({ TargetState: "DOWN" });
    await waitUntil("all three are logged", () => attemptsIn(recordsOf(daemon, arn)).length >= 3);

    assert.match(webhook.calls[0].url, /hush-path\/hush-value\?k=hush-query&key=hush-parameter/);
    for (const text of [logText(daemon), daemon.stderr, JSON.stringify([reset, status])]) {
      assert.doesNotMatch(text, /hush/);
    }
  });
});
