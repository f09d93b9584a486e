// The edges of the limits on delivery that limits-edges.test.js leaves out.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import { createAccount } from "./support/accounts.js";
import { arnOf, BY_ENTRY, WAITING } from "./support/aws-kinds.js";
import { startAwsMock } from "./support/aws-mock.js";
import { createBus, jsonEntry, publish, range, rawEntry, subscribe } from "./support/bus.js";
import { createConnection, createDestination } from "./support/classic.js";
import { saved } from "./support/cli.js";
import { REGION } from "./support/client.js";
import { startMovable } from "./support/clock.js";
import { Daemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, sized, text, times } from "./support/edges.js";
import { deliverTo, invoking, sendTo, subscribeToPast } from "./support/remote-route.js";
import {
  atFirst,
  batching,
  createRoute,
  inOneGroup,
  IN_TURN,
  jsonata,
  ONE_PER_CALL,
  STOPPED,
} from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { call } from "./support/signed.js";
import { Controls, retrying } from "./support/subscriber.js";
import { leadingTo, REMOTE_KEY, targetsText } from "./support/targets-file.js";
import { requesting, UNIVERSAL } from "./support/universal.js";
import { KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const INVALID = /^InvalidInputException/;
const ONE = [jsonEntry({})];
const LONG_NAME = "F".repeat(KiB);
const json = JSON.stringify;

/** A botocore model with the one action `put`. */
function model(serviceId, protocol) {
  const TEXT = { shape: "Text" };
  return json({
    metadata: {
      ...{ serviceId, protocol, apiVersion: "1", endpointPrefix: "toy", signatureVersion: "v4" },
      ...{ targetPrefix: "Toy", jsonVersion: "1.0" },
    },
    operations: { Put: { http: { method: "POST", requestUri: "/" }, input: { shape: "Request" } } },
    shapes: {
      Text: { type: "string" },
      Flags: { type: "list", member: { shape: "Flag" } },
      Flag: { type: "boolean" },
      Map: { type: "map", key: TEXT, value: TEXT },
      Request: {
        type: "structure",
        members: {
          Name: TEXT,
          Text: TEXT,
          Flags: { shape: "Flags", ...(protocol === "query" && { locationName: LONG_NAME }) },
          Headers: { shape: "Map", location: "headers", locationName: "x-" },
        },
      },
    },
  });
}

describe("the edge of the limit on", () => {
  const scope = suiteScope();
  const [models, logs] = [temporaryFolder(scope), temporaryFolder(scope)];
  const map = saved(scope, "");
  const daemon = new Daemon(scope, {
    args: [...LEAST_MEMORY, "--targets", map, "--log-groups", logs],
  });
  let mock, bus, webhook, controls;

  /** Returns the ARN of its action. */
  function addModel(service, content) {
    fs.mkdirSync(join(models, service, "1"), { recursive: true });
    fs.writeFileSync(join(models, service, "1/service-2.json.gz"), content);
    return `${UNIVERSAL}${service}:put`;
  }
  const [REST, QUERY] = Object.entries({ rest: "rest-json", query: "query" }).map(
    ([service, protocol]) => addModel(service, gzipSync(model(service, protocol))),
  );

  before(async () => {
    mock = await startAwsMock(scope, REMOTE_KEY);
    const keys = { ...leadingTo(mock.url), region: REGION };
    const sections = { [UNIVERSAL]: keys, "arn:aws:*:*:123456789012:": leadingTo(mock.url) };
    fs.writeFileSync(map, targetsText({ settings: { models }, ...sections }));
    await daemon.start();
    [bus, webhook] = [await createBus(daemon), await startWebhook(scope)];
    controls = new Controls(daemon, await addSubscriber(webhook.url));
  });

  const addSubscriber = (target, input) => subscribe(daemon, bus, target, { ...STOPPED, ...input });
  /** Each event is a number, and becomes JSON of that many bytes. */
  const SWELLING = jsonata(`$pad("", $events.Data - 2, "${text(1000)}")`);

  /** Waits until nothing is left to deliver, and throws what is on the failure list. */
  async function settle({ controls }) {
    await controls.caughtUp();
    const [failure] = await controls.failures();
    if (failure) throw Object.assign(new Error(failure.ErrorMessage), { name: failure.ErrorCode });
  }
  const deliver = async (target, entries, input) =>
    settle(await sendTo(daemon, target, entries, { ...retrying(0), ...input }));

  /** The template has 96 copies of a value, in quotes and with the rest as padding. */
  async function render(length) {
    const classicBus = await createClassicBus(daemon);
    const s = text(64 * KiB - 1);
    const InputTemplate = `"${"<s>".repeat(96)}${text(length - 2 - 96 * s.length)}"`;
    const InputTransformer = { InputPathsMap: { s: "$.detail.s" }, InputTemplate };
    const route = await classicBus.route({ Arn: webhook.url, InputTransformer });
    await classicBus.put({ s });
    await settle(route);
  }

  const request = (members) =>
    requesting(`{% {"Name": "${mock.resource().name}", ${members}} %}`);

  /** A form repeats a list's name, which is long, for each of its items. */
  function requestOf(length) {
    const { name } = mock.resource(() => ({ body: "<PutResponse/>" }));
    const Flags = times(16_000, true);
    const fields = Flags.map((_, n) => `&${LONG_NAME}.member.${n + 1}=true`);
    const Text = text(length - `Action=Put&Version=1&Name=${name}&Text=${fields.join("")}`.length);
    const entry = jsonEntry({ Name: name, Text, Flags });
    return deliver(QUERY, [entry], requesting("{% $events[0].Data %}"));
  }

  const SPACES = gzipSync(" ".repeat(MiB));
  function useModelOf(length) {
    const service = `large${length}`;
    const start = gzipSync(model(service, "json").padEnd(length - 63 * MiB));
    const arn = addModel(service, Buffer.concat([start, ...times(63, SPACES)]));
    return addSubscriber(arn, requesting({}));
  }

  /** Takes that many events from a failure list by their ids. */
  const takingFailures = (method) => async (count) => {
    const input = { ...batching(500), ...retrying(0), ...jsonata("null") };
    const { controls, ids } = await sendTo(daemon, webhook.url, times(count, ONE[0]), input);
    await controls.waitForStatus({ FailedEvents: count });
    await controls.pause();
    assert.equal(await controls[method]({ EventIds: ids }), count);
  };

  itHasEdges([
    [
      "a call's time",
      30,
      (n) =>
        addSubscriber(webhook.url, invoking({ HttpParameters: { InvocationTimeoutSeconds: `${n}` } })),
      INVALID,
    ],
    ["ids in a redrive", 1000, takingFailures("redrive"), /^InvalidInputException.*1000/],
    ["ids in a discard", 1000, takingFailures("discard"), /^InvalidInputException.*1000/],
    [
      "a forward's metadata",
      64 * KiB,
      async (n) =>
        addSubscriber(
          await createBus(daemon),
          invoking({ EventBusV2Parameters: { Metadata: { k: text(n - 1) } } }),
        ),
      /^InvalidInputException.*65536/,
    ],
    [
      "a forwarded event",
      1.25 * MiB,
      async (n) => deliver(await createBus(daemon), [jsonEntry(n)], SWELLING),
      /^REQUEST_TOO_LARGE/,
      512,
    ],
    [
      "one event for a URL, with its escapes",
      10 * MiB,
      (n) => {
        const room = n - '[""]'.length;
        const escaped = `$pad("${text(room % 6)}", ${(room % 6) + Math.floor(room / 6)}, "${"\\u0001".repeat(500)}")`;
        return deliver(webhook.url, ONE, jsonata(escaped));
      },
      /^REQUEST_TOO_LARGE/,
    ],
    ["what a template gives", 6 * MiB, render, /^INPUT_TRANSFORMATION_FAILURE.*6 MiB/],
    [
      "path values",
      50,
      (n) =>
        addSubscriber(
          webhook.url + "/*".repeat(n),
          invoking({ HttpParameters: { PathParameterValues: times(n, "v") } }),
        ),
      /^InvalidInputException.*50/,
    ],
    ["a universal request", 16 * MiB, requestOf, /^CUSTOMER_VALIDATION.*16 MiB/],
    [
      "its items",
      200_000,
      (n) =>
        deliver(REST, [jsonEntry(times(n, true))], request(`"Flags": $events[0].Data`)),
      /^CUSTOMER_VALIDATION.*200000/,
    ],
    [
      "its headers from a map",
      100,
      (n) => deliver(REST, [jsonEntry(mapOf(n, "v"))], request(`"Headers": $events[0].Data`)),
      /^CUSTOMER_VALIDATION.*100 headers/,
    ],
    ["its model", 64 * MiB, useModelOf, /^InvalidInputException.*cannot read the model/],
    [
      "an AWS target's reply",
      6 * MiB,
      (n) => {
        const { name } = mock.resource(() => ({ body: sized(n, json) }));
        return deliver(arnOf.lambda(name), ONE, invoking({ LambdaParameters: WAITING }));
      },
      /^[A-Z_]+: the reply has more than 6291456 bytes/,
    ],
  ]);

  it("a signing secret is at 24 from below", async () => {
    const set = (length) => controls.set({ SigningSecret: `whsec_${btoa(text(length))}` });
    await set(24);
    await assert.rejects(set(23), INVALID);
  });

  /**
   * Subscribes to a bus that `fill` has given `count` events, with batches that wait for them all.
   * Returns the first of the target's `calls`.
   */
  async function firstCall(target, calls, count, fill, input) {
    const source = await createBus(daemon);
    await fill(source);
    const waiting = { ...input, ...STOPPED, ...batching(Math.min(count, 500), 300) };
    const controls = await subscribeToPast(daemon, source, target, waiting);
    await controls.set({ MaxConcurrency: 1 });
    await controls.resume();
    const first = await waitUntil("a call has come", () => calls[0]);
    await daemon.client.deleteSubscriber({ SubscriberArn: controls.arn });
    return first;
  }

  const ones = (count) => [count, (source) => publish(daemon, source, times(count, ONE[0]))];
  const inHalves = (total, entryOf) => [
    2,
    async (source) => {
      await publish(daemon, source, [entryOf(total >> 1)]);
      await publish(daemon, source, [entryOf(total - (total >> 1))]);
    },
  ];
  /** Four envelopes. JSON takes six bytes for each character of their resources. */
  const escaping = (total) => [
    4,
    (EventBusArn) => {
      const Resources = times(100, "\u0001".repeat(Math.ceil(total / 4 / 100 / 6)));
      const Entries = times(4, { Source: "s", DetailType: "d", Detail: "{}", Resources });
      return daemon.client.putEvents({ EventBusArn, Entries });
    },
  ];

  /** These give the number of events in the first call. */
  async function atWebhook(events, input, through = (url) => url) {
    const { url, calls } = await startWebhook(scope, gate);
    return (await firstCall(await through(url), calls, ...events, input)).payloads.length;
  }
  async function atUniversal(events) {
    const { name, calls } = mock.resource(gate);
    const input = requesting(`{% {"Name": "${name}", "Flags": [$events.(true)]} %}`);
    return (await firstCall(REST, calls, ...events, input)).json.Flags.length;
  }
  async function atAws(kind, count) {
    const { name, calls } = mock.resource(gate);
    return BY_ENTRY[kind].read(await firstCall(arnOf[kind](name), calls, ...ones(count))).length;
  }

  const toDestination = async (url) =>
    (await createDestination(daemon, await createConnection(daemon), url)).ApiDestinationArn;
  const swelling = (total) => inHalves(total - "[,]".length, (half) => jsonEntry(half));
  const MOST = { sqs: 10, sns: 10, classic: 10, bus: 100, kinesis: 500, firehose: 500 };

  // What is limited, the limit, the batch that so much gives, and its events at the limit and past
  // it. Last is room for what the daemon adds.
  for (const [what, limit, batchOf, expected, overhead = 0] of [
    ["a batch's events", 500, (n) => atWebhook(ones(n)), [500, 500]],
    [
      "its bytes as stored",
      MiB,
      (n) => atWebhook(inHalves(n, (half) => rawEntry(sized(half, json)))),
      [2, 1],
      256,
    ],
    ["a call to a URL", 10 * MiB, (n) => atWebhook(swelling(n), SWELLING), [2, 1]],
    [
      "a call to an API destination",
      10 * MiB,
      (n) => atWebhook(swelling(n), SWELLING, toDestination),
      [2, 1],
    ],
    ["a universal target's batch", 500, (n) => atUniversal(ones(n)), [500, 500]],
    ["its data", 4 * MiB, (n) => atUniversal(escaping(n)), [4, 3], 8 * KiB],
    ...Object.entries(MOST).map(([kind, most]) => {
      return [`a batch for ${kind}`, most, (n) => atAws(kind, n), [most, most]];
    }),
  ]) {
    it(`${what} is at ${limit}, where the batch closes`, async () => {
      assert.deepEqual([await batchOf(limit - overhead), await batchOf(limit + 1)], expected);
    });
  }

  it("a webhook's reply is at 1 MiB, past which only its connection is lost", async (t) => {
    const lengths = [MiB, MiB + 1, 0];
    const target = await startWebhook(t, ({ json }) => ({ status: 200, body: text(json) }));
    await deliverTo(daemon, target.url, inOneGroup(lengths), IN_TURN);
    assert.deepEqual(target.delivered, lengths);
    assert.deepEqual(target.calls.map(({ connection }) => connection), [1, 1, 2]);
  });

  /** Writes a line to the group "g" of a new account that has files of these sizes, oldest first. */
  async function filesAfterOneLine(sizes) {
    const owner = await createAccount(daemon);
    const folder = join(logs, owner.account);
    fs.mkdirSync(folder, { mode: 0o700 });
    for (const [age, [name, size]] of Object.entries(sizes).entries()) {
      const fd = fs.openSync(join(folder, name), "w");
      if (size > 0) fs.writeSync(fd, "\n", size - 1);
      fs.futimesSync(fd, age, age);
      fs.closeSync(fd);
    }
    await deliverTo(owner, `arn:aws:logs:${REGION}:${owner.account}:log-group:g`, ONE);
    return fs.readdirSync(folder).sort();
  }
  const LINE_BYTES = `{"timestamp":${Date.now()},"message":{}}\n`.length;

  it("a log group's file is at 64 MiB", async () => {
    const reaching = (size) => filesAfterOneLine({ "g.jsonl": size - LINE_BYTES });
    assert.deepEqual(await reaching(64 * MiB), ["g.jsonl"]);
    assert.deepEqual(await reaching(64 * MiB + 1), ["g.jsonl", "g.jsonl.1"]);
  });

  it("an account's log groups is at 1 GiB", async () => {
    const reaching = (size) => filesAfterOneLine({ "old.jsonl": size - LINE_BYTES });
    assert.deepEqual(await reaching(1024 * MiB), ["g.jsonl", "old.jsonl"]);
    assert.deepEqual(await reaching(1024 * MiB + 1), ["g.jsonl"]);
  });

  it("their files is at 8192", async () => {
    const reaching = (count) =>
      filesAfterOneLine(Object.fromEntries(range(count - 1).map((n) => [`a${n}.jsonl`, 0])));
    assert.equal((await reaching(8192)).length, 8192);
    const kept = await reaching(8193);
    assert.deepEqual(["a0.jsonl", "a8191.jsonl"].map((name) => kept.includes(name)), [false, true]);
  });

  itStaysWithin(daemon);
});

describe("the edge of the time limit on", () => {
  /** A route on a daemon whose clocks, the steady one too, `leap(seconds)` moves ahead. */
  async function startRoute(t, input, answer) {
    const daemon = new Daemon(t, { args: [...LEAST_MEMORY, "--threads", "1"] });
    const leap = await startMovable(t, daemon);
    const route = await createRoute(t, daemon, { ...ONE_PER_CALL, ...input }, answer);
    // On a connection of its own, since a leap closes those that are idle.
    const put = (value) =>
      call(daemon, "PutRawEvents", { EventBusArn: route.bus, Entries: [jsonEntry(value)] });
    return { ...route, put, leap };
  }

  for (const InvocationTimeoutSeconds of [undefined, "{% 1000 %}"]) {
    it(`a call is at 30 seconds with a timeout of ${InvocationTimeoutSeconds ?? "none"}`, async (t) => {
      const input = { ...retrying(0), ...invoking({ HttpParameters: { InvocationTimeoutSeconds } }) };
      const { put, leap, webhook, controls } = await startRoute(t, input, gate);
      await put(1);
      await webhook.waitForCalls(1);
      leap(31);
      assert.equal((await controls.waitForFailures(1))[0].ErrorCode, "EXECUTION_TIMEOUT");
    });
  }

  it("Retry-After is at a day", async (t) => {
    const answer = atFirst({ status: 500, headers: { "Retry-After": `${10 * 86_400}` } });
    const { put, leap, webhook, controls } = await startRoute(t, {}, answer);
    await put("put off");
    await controls.waitForStatus({ RetryingEvents: 1 });
    leap(86_400 - 600);
    await put("witness");
    await controls.waitForStatus({ UnreadEvents: 0, PendingEvents: 1 });
    assert.deepEqual(webhook.delivered, ["witness"]);
    leap(601);
    await controls.caughtUp();
    assert.deepEqual(webhook.delivered, ["witness", "put off"]);
  });
});
