import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { createAccount, createKey } from "./support/accounts.js";
import {
  FROM_HORIZON,
  createBus,
  publish,
  range,
  rawEntry,
  readBus,
  subscribe,
} from "./support/bus.js";
import { fails, fromLines, nameOf, startFor, trestle } from "./support/cli.js";
import { ACCOUNT } from "./support/client.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { Daemon, sharedDaemon, startDaemon } from "./support/daemon.js";
import { assertSince } from "./support/expect.js";
import { filesUnder } from "./support/faults.js";
import {
  IN_TURN,
  WITH_METADATA,
  createRoute,
  publishInOrder,
  refusing,
  subscribeWebhook,
} from "./support/route.js";
import { temporaryFolder } from "./support/scope.js";
import { callTrestle, timestamp } from "./support/signed.js";
import { Controls, filtering, retrying } from "./support/subscriber.js";
import { MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const logging = (Level, IncludePayload) => ({ LogConfiguration: { Level, IncludePayload } });

function logText(daemon) {
  const path = join(daemon.data, "logs/subscribers.jsonl");
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

const parseLines = (text) => text.split("\n").slice(0, -1).map(JSON.parse);

/** Every reply of ReadSubscriberLog, up to the end. */
async function pagesOf(server, SubscriberArn, input = {}) {
  const pages = [];
  while (!pages.at(-1)?.AtEnd) {
    const NextToken = pages.at(-1)?.NextToken ?? input.NextToken;
    const request = { SubscriberArn, ...input, NextToken };
    pages.push(await callTrestle(server, "ReadSubscriberLog", request));
  }
  return pages;
}

const recordsIn = (pages) => pages.flatMap(({ Records }) => Records.map((r) => JSON.parse(r)));
const recordsOf = async (...rest) => recordsIn(await pagesOf(...rest));

/** All that a subscriber has logged. The log is in order, so a later record proves it complete. */
async function finalRecords(t, daemon, controls) {
  await controls.caughtUp();
  const marker = await createRoute(t, daemon, logging("INFO"));
  await marker.put("marker");
  await waitUntil("the marker is logged", () => logText(daemon).includes(marker.subscriber));
  return recordsOf(daemon, controls.arn);
}

const attemptsIn = (records) =>
  records.filter((record) => record.message_type === "EVENT_DELIVERY_ATTEMPT");
const inputsIn = (records) => attemptsIn(records).map(({ details }) => details.target_input);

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

    const lines = parseLines(logText(daemon));
    const { sealed, ...clear } = lines.find((line) => line.resource_arn === controls.arn);
    const { error_code } = error;
    assert.deepEqual(clear, { timestamp, ...record, outcome: "FAILURE", error_code });
    assert.ok(!Buffer.from(sealed, "base64").includes("tenant"));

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
    await own.restart();
    assert.deepEqual(inputsIn(await recordsOf(own, controls.arn)), ["first", "second"]);
  });

  it("are rotated at 32 MiB, between lines", async (t) => {
    const own = await startDaemon(t);
    const { put, controls } = await createRoute(t, own, logging("INFO", "FULL"));
    const [{ NextToken: atStart }] = await pagesOf(own, controls.arn);
    let midway;
    // Each event is in two records, which base64 makes a third larger.
    for (const n of range(14)) {
      await put(`${n}`.padEnd(1_000_000));
      await controls.caughtUp();
      if (n === 0) midway = await pagesOf(own, controls.arn);
    }
    await own.restart();

    const folder = join(own.data, "logs");
    const [, older, ...more] = filesUnder(folder).map((name) => readFileSync(join(folder, name)));
    assert.deepEqual(more, []);
    assert.ok(Math.abs(older.length - 32 * MiB) < 3 * MiB, `It was rotated at ${older.length}`);
    const rest = await pagesOf(own, controls.arn, { NextToken: midway.at(-1).NextToken });
    const records = recordsIn([...midway, ...rest]);
    assert.deepEqual([records.length, inputsIn(records).map(Number)], [28, range(14)]);
    assert.ok(rest.every(({ Records }) => Records.length <= 1));
    const first = await controls.call("ReadSubscriberLog", { NextToken: atStart });
    assert.deepEqual(recordsIn([first]), records.slice(0, 1));
  });

  it("are read from a time, and only by their own account and token", async (t) => {
    const [route, other] = [
      await createRoute(t, daemon, logging("INFO", "FULL")),
      await createRoute(t, daemon),
    ];
    await route.put("early");
    const [, { timestamp: earlier }] = await finalRecords(t, daemon, route.controls);
    const from = Date.parse(earlier) + 1;
    await waitUntil("that time has passed", () => Date.now() > from);
    await route.put("late");
    const all = await finalRecords(t, daemon, route.controls);
    const FromTime = timestamp(Date.parse(all[2].timestamp));
    const pages = await pagesOf(daemon, route.subscriber, { FromTime });
    assert.deepEqual(recordsIn(pages), all.slice(2));

    for (const NextToken of [pages[0].NextToken, "x", "AAAA"]) {
      await assert.rejects(pagesOf(daemon, other.subscriber, { NextToken }), /NextToken is not/);
    }
    const reader = await createKey({ daemon, account: ACCOUNT }, { Preset: "read-only" });
    for (const caller of [await createAccount(daemon), reader]) {
      await assert.rejects(pagesOf(caller, route.subscriber), { name: "AccessDeniedException" });
    }
  });

  it("outlast a damaged line, a new data key, and a master key's absence", async (t) => {
    const own = new Daemon(t);
    const keyring = temporaryFolder(t);
    const [file, args] = [join(keyring, "logs.key"), ["--keyring", keyring]];
    await trestle(own, `keyring add logs --keyring ${keyring}`);
    await own.start({ args });
    const bus = await createBus(own, { EncryptionConfiguration: { KmsKeyIdentifier: "logs" } });
    const { controls } = await subscribeWebhook(t, own, bus, logging("INFO", "FULL"));
    const put = async (value) => {
      await publishInOrder(own, bus, [value]);
      await controls.caughtUp();
    };
    await put("kept");
    await callTrestle(own, "RotateDataKey", { ResourceArn: bus });
    await put("torn");
    await own.stop();
    writeFileSync(join(own.data, "logs/subscribers.jsonl"), logText(own).slice(0, -20));
    renameSync(file, `${file}.away`);

    await own.start({ args });
    await fails(own, `subscriber logs ${controls.arn}`, /AccessDeniedException: .*'logs'/);
    renameSync(`${file}.away`, file);
    await own.restart({ args });
    await put("next");
    await finalRecords(t, own, controls);
    const { stdout, stderr } = await trestle(own, `subscriber logs ${controls.arn}`);
    assert.deepEqual(inputsIn(fromLines(stdout)), ["kept", "next"]);
    assert.match(stderr, /records left out.*: 1\n/);
  });

  it("are followed from any node, and across a change of leader", async (t) => {
    const cluster = await startCluster(t, { size: 2, ...STEADY });
    const [first, second] = await cluster.roles();
    const route = await createRoute(t, second, logging("INFO", "FULL"));
    const command = `subscriber logs ${nameOf(route.subscriber)}`;
    const run = startFor(t, second, `${command} --follow`);
    const followed = () => inputsIn(parseLines(run.stdout));
    for (const [value, next] of [["a", second], ["b", first], ["c"]]) {
      await route.put(value);
      await waitUntil(`${value} is printed`, () => followed().includes(value));
      await route.controls.seek("LATEST"); // So that the next leader repeats nothing.
      if (next) await callTrestle(first, "TransferLeadership", { NodeId: next.id });
    }
    assert.deepEqual(followed(), ["a", "b", "c"]);

    const printed = async (text) => inputsIn(fromLines((await trestle(second, text)).stdout));
    assert.deepEqual(await printed(command), ["a", "c"]);
    assert.deepEqual(await printed(`${command} --this-node`), ["b"]);
    assert.deepEqual(await printed(`${command} --from 2999-01-01T00:00:00Z`), []);
    await route.controls.update(logging("OFF"));
    assert.match((await trestle(first, command)).stderr, /its log is off/);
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
    const records = await waitUntil("all three are logged", async () => {
      const all = await recordsOf(daemon, arn);
      return attemptsIn(all).length >= 3 && all;
    });

    assert.match(webhook.calls[0].url, /hush-path\/hush-value\?k=hush-query&key=hush-parameter/);
    for (const text of [daemon.stderr, JSON.stringify([records, reset, status])]) {
      assert.doesNotMatch(text, /hush/);
    }
  });
});
