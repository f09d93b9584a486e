// `trestle export` and `trestle import`, against the real daemon.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readBus,
  readBusText,
  readData,
  subscribe,
  uniqueName,
} from "./support/bus.js";
import { classic } from "./support/classic.js";
import { fails, fromLines, saved, startRelay, trestle } from "./support/cli.js";
import { enforce } from "./support/contracts.js";
import { sharedDaemon } from "./support/daemon.js";
import { createClassicBus as createRoutingBus } from "./support/rules.js";
import { call } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const BINARY = "application/octet-stream";
const ENVELOPE = "application/eventbridge+json";

const line = (Data, id, more = {}, system = {}) =>
  `${JSON.stringify({ Data, ...more, SystemMetadata: { "aws:EventId": `${id}`, ...system } })}\n`;
const numbered = (count) => range(count).map((n) => line(n, n));

describe("export and import", () => {
  const daemon = sharedDaemon();
  const exported = async (args) => (await trestle(daemon, `export ${args}`)).stdout;
  const createClassicBus = async () =>
    (await classic(daemon).createEventBus({ Name: uniqueName("classic") })).EventBusArn;

  /** What an import must keep, with the payload byte for byte. */
  async function essence(bus) {
    return (await readBusText(daemon, bus)).map((text) => {
      const { ContentType, EventGroupId, ...system } = JSON.parse(text).SystemMetadata;
      const place = system["trestle:GroupSequence"];
      const content = text.slice(0, text.lastIndexOf(',"SystemMetadata":'));
      return [content.replace(/"id":"[-0-9a-f]{36}"/, ""), ContentType, place, place && EventGroupId];
    });
  }

  it("keeps order, groups, metadata and every byte, and stores nothing twice", async (t) => {
    const [from, to] = [await createBus(daemon), await createBus(daemon)];
    await publish(daemon, from, [
      rawEntry('{"n": 1.50, "big": 12345678901234567890123, "s": "\\u00e9\\/\u0085}"}'),
      rawEntry(' {\r\n\t"pretty": [1,\n 2]\n}\n', { group: "a", metadata: { é: '"\n', b: "2" } }),
      rawEntry(Buffer.from(range(256)), { type: BINARY, group: 'x"y', metadata: { k: "v" } }),
      rawEntry("", { type: BINARY }),
      rawEntry("null", { group: "a", id: "mine" }),
      rawEntry('{"specversion":"1.0"}', { type: "application/cloudevents+json" }),
      rawEntry("[".repeat(1000) + "]".repeat(1000)),
    ]);
    const envelope = { Source: "shop", DetailType: "order", Detail: '{\n "n": 1 }' };
    const dated = { Resources: ["r"], Time: new Date(1e12), SystemMetadata: { EventGroupId: "a" } };
    await daemon.client.putEvents({ EventBusArn: from, Entries: [envelope, { ...envelope, ...dated }] });
    await publish(daemon, from, range(220).map((n) => jsonEntry(n, { group: `g${n % 3}` })));

    const { stdout: text, stderr } = await trestle(daemon, `export ${from}`);
    assert.equal(stderr, "trestle: exported 229 events\n");
    assert.deepEqual(fromLines(text)[1].Data, { pretty: [1, 2] });
    const file = saved(t, text);
    const first = await trestle(daemon, `import ${to} ${file}`);
    assert.match(first.stdout, /^Imported 229 events to \S+\n$/);
    assert.equal(first.stderr, "");
    const again = await trestle(daemon, `import ${to}`, { input: text });
    assert.match(again.stdout, /^Imported 0 events to \S+; 229 already there\n$/);
    assert.deepEqual(await essence(to), await essence(from));
    const ids = async (bus, name) => (await readBus(daemon, bus)).map((e) => e.SystemMetadata[name]);
    assert.deepEqual(await ids(to, "DeduplicationId"), await ids(from, "aws:EventId"));

    const group = fromLines(await exported(`${from} --group g1`)).map((event) => event.Data);
    assert.deepEqual(group, range(220).filter((n) => n % 3 === 1));
  });

  it("carries an event of the greatest size, in more than one page", async () => {
    const [from, to] = [await createBus(daemon), await createBus(daemon)];
    await publish(daemon, from, [rawEntry(`1${"\n".repeat(2 ** 20 - 1)}`)]);
    await publish(daemon, from, [rawEntry(Buffer.alloc(2 ** 20, 0xff), { type: BINARY })]);
    await trestle(daemon, `import ${to}`, { input: await exported(from) });
    assert.deepEqual(await essence(to), await essence(from));
  });

  it("goes by an edited Data, and keeps as JSON what cannot be made again", async () => {
    const bus = await createBus(daemon);
    const envelope = { source: "shop", "detail-type": "t", time: "2026-01-01T00:00:00Z", detail: {} };
    const events = [
      [{ edited: true }, { DataText: '{\n"edited": false}' }, {}],
      [{ decoded: 1 }, {}, { ContentType: "application/avro", "aws:SchemaId": "1" }],
      [envelope, { Metadata: { k: "v" } }, { ContentType: ENVELOPE }],
      [{ ...envelope, source: "aws.s3" }, {}, { ContentType: ENVELOPE }],
    ];
    const input = events.map(([data, ...rest], id) => line(data, id, ...rest)).join("");
    const { stderr } = await trestle(daemon, `import ${bus}`, { input });
    assert.match(stderr, /^trestle: 3 events lost their ContentType, .*\n$/);
    assert.deepEqual(
      (await readBus(daemon, bus)).map((e) => [e.Data, e.Metadata, e.SystemMetadata.ContentType]),
      events.map(([data, { Metadata = {} }]) => [data, Metadata, "application/json"]),
    );
  });

  it("names each bad line with its cause", async () => {
    const bad = [
      ['{"Data":1,"Meta\n', /not JSON/],
      ['{"Version":1,\n', /not JSON/],
      ['{"order":1}\n', /no Data.*trestle publish/],
      ["7\n", /no Data/],
      ['{"Data":1}\n', /no aws:EventId or DeduplicationId/],
      ['{"Data":1,"Data":2}\n', /only once/],
      [line(1, "a", { metadata: {} }), /unknown member 'metadata'; did you mean 'Metadata'/],
      [line(1, "b", {}, { GroupId: "g" }), /did you mean 'EventGroupId'/],
      [line(1, "c", { Metadata: { k: 1 } }), /Metadata must be a string/],
      [line("*", "d", {}, { ContentType: BINARY }), /must be base64/],
      [line(1, "e", {}, { ContentType: "text/csv" }), /unknown ContentType 'text\/csv'/],
      [line(1, "f", {}, { EventGroupId: "g".repeat(129) }), /eventGroupId.*128/i],
    ];
    const bus = await createBus(daemon);
    const input = [line("first", 1), ...bad.map(([text]) => text), line("last", 2)].join("");
    const { stderr } = await fails(daemon, `import ${bus} --skip-bad-lines`, /./, { input });
    const messages = stderr.trimEnd().split("\n");
    assert.equal(messages.length, bad.length);
    bad.forEach(([, cause], i) => {
      assert.ok(messages[i].startsWith(`trestle: line ${i + 2} was not published: `), messages[i]);
      assert.match(messages[i], cause);
    });
    assert.deepEqual(await readData(daemon, bus), ["first", "last"]);

    for (const [input, cause] of [
      [line(1, 3, { Version: 2, New: 1 }) + line(1, 4), /line 1 .*Version 2/],
      [gzipSync(line(1, 3)), /line 1 .*compressed.*zcat/],
    ]) {
      await fails(daemon, `import ${bus} --skip-bad-lines`, cause, { input });
    }
    assert.equal((await readData(daemon, bus)).length, 2);
  });

  it("stops at a bad line, so that no event overtakes it, and goes on from there", async () => {
    const bus = await createBus(daemon);
    const lines = numbered(150);
    const broken = lines.map((text, n) => (n === 119 ? `${text.slice(0, 20)}\n` : text)).join("");
    await fails(daemon, `import ${bus}`, /line 120 was not[^]*--from-line 120;/, { input: broken });
    assert.deepEqual(await readData(daemon, bus), range(119));
    const rest = await trestle(daemon, `import ${bus} --from-line 120`, { input: lines.join("") });
    assert.match(rest.stdout, /^Imported 31 events to \S+\n$/);
    assert.deepEqual(await readData(daemon, bus), range(150));
  });

  it("points out an empty input, as a failed export leaves", async () => {
    const { stderr } = await trestle(daemon, `import ${await createBus(daemon)}`, { input: "\n" });
    assert.match(stderr, /the input has no events/);
  });

  it("stores nothing after an event that a contract rejects, and goes on from there", async () => {
    const envelope = (type, n) =>
      ({ source: "shop", "detail-type": type, time: "2026-01-01T00:00:00Z", detail: { n } });
    for (const [bus, system, options] of [
      [await createBus(daemon), { EventGroupId: "g" }, ""],
      [await createBus(daemon), { EventGroupId: "g", ContentType: ENVELOPE }, ""],
      [await createClassicBus(), {}, " --allow-repeats"],
    ]) {
      const contract = await enforce(daemon, bus, { old: undefined });
      const typeOf = (n) => (n === 104 || n === 107 ? "new" : "old");
      const input = range(210).map((n) => line(envelope(typeOf(n), n), n, {}, system)).join("");
      const stored = async () => (await readData(daemon, bus)).map(({ detail }) => detail.n);
      const told = /^trestle: line 105 .*no type `new`.*\n.*from line 105 on.*\n.*--from-line 105;/;
      const { stdout } = await fails(daemon, `import ${bus}${options}`, told, { input });
      assert.match(stdout, /^Imported 104 events to \S+; 1 failed\n$/);
      assert.deepEqual(await stored(), range(104));

      const resume = `import ${bus}${options} --from-line 105`;
      await fails(daemon, resume, /nothing from line 105 on/, { input });
      await contract.approve("new");
      await trestle(daemon, resume, { input });
      assert.deepEqual(await stored(), range(210));
    }
  });

  it("stores nothing after an entry that fails the broker's own checks", async () => {
    const bus = await createBus(daemon);
    const Entries = ["1", "{", "3"].map((text) => rawEntry(text));
    const request = { EventBusArn: bus, Entries, TrestleStopAtFailure: true };
    const reply = await call(daemon, "PutRawEvents", request);
    assert.deepEqual(
      [reply.FailedEntryCount, ...reply.Entries.map(({ ErrorCode }) => ErrorCode)],
      [2, undefined, "VALIDATION_ERROR", "NotAttempted"],
    );
    assert.deepEqual(await readData(daemon, bus), [1]);

    const old = await createClassicBus();
    const envelope = { "detail-type": "t", time: "2026-01-01T00:00:00Z", detail: {} };
    const input = ["shop", "aws.s3", "shop"].map((source, n) => line({ ...envelope, source }, n));
    await fails(daemon, `import ${old} --allow-repeats`, /--from-line 2;/, { input: input.join("") });
    assert.equal((await readData(daemon, old)).length, 1);
  });

  it("stores nothing twice when a reply is lost, or it is started over", async (t) => {
    const bus = await createBus(daemon);
    const input = numbered(350).join("");
    const relay = await startRelay(t, daemon, (n) => (n === 2 || n === 4) && "lose");
    const doubt = /lines 101 to 200 may or may not[^]*--from-line 101\n/;
    await fails(relay, `import ${bus} --wait 0`, doubt, { input });
    assert.match((await trestle(relay, `import ${bus}`, { input })).stdout, /; 200 already there/);
    assert.deepEqual(await readData(daemon, bus), range(350));
  });

  it("says that an export is incomplete if it cannot read on", async (t) => {
    const bus = await createBus(daemon);
    for (const n of range(3)) await publish(daemon, bus, [jsonEntry(`${n}`.repeat(600_000))]);
    const relay = await startRelay(t, daemon, (n) => n > 1 && "unavailable", "ReadEvents");
    await fails(relay, `export ${bus} --wait 0`, /the export is incomplete\n$/);
  });

  it("keeps a TraceHeader where it can, and counts what the imported events lost", async () => {
    const TraceHeader = 'Root=1-5759e988-bd862e3fe1be46a994272793;a="b"';
    const [from, to] = [await createRoutingBus(daemon), await createRoutingBus(daemon)];
    const { queue } = await to.routeToQueue();
    const archive = await from.addArchive();
    await from.putEntries([from.entry({ n: 1 }, { TraceHeader }), from.entry({ n: 2 })]);
    await archive.waitForCount(2);
    await archive.replay();
    await from.waitForEvents(4);
    const input = await exported(from.arn);
    const intoClassic = `import ${to.arn} --allow-repeats`;
    const { stderr } = await trestle(daemon, intoClassic, { input });
    assert.match(stderr, /^trestle: 2 events lost their replay-name, .*\n$/);
    await queue.waitForCounts({ visible: 4 });
    const headers = (await queue.receive()).map(({ Attributes }) => Attributes.AWSTraceHeader);
    assert.deepEqual(headers.sort(), [TraceHeader, TraceHeader, undefined, undefined]);

    const intoV2 = `import ${await createBus(daemon)}`;
    assert.match(
      (await trestle(daemon, `${intoV2} --from-line 2`, { input })).stderr,
      /^trestle: 2 events lost their replay-name, .*\ntrestle: 1 event lost its TraceHeader, .*\n$/,
    );
    const rest = await trestle(daemon, intoV2, { input });
    assert.match(rest.stderr, /^trestle: 1 event lost its TraceHeader, .*\n$/);

    const tooLong = input.replace("Root=", "x".repeat(500));
    const skipping = `${intoClassic} --skip-bad-lines`;
    const { stdout } = await fails(daemon, skipping, /line 1 .*traceHeader/i, { input: tooLong });
    assert.match(stdout, /^Imported 3 events to \S+; 1 failed\n$/);
  });

  it("takes an envelope with Metadata past the contract that it passed before", async () => {
    const [first, from, to] = await Promise.all(range(3).map(() => createBus(daemon)));
    for (const bus of [from, to]) await enforce(daemon, bus, { t: { required: ["n"] } });
    const InvokeConfiguration = { EventBusV2Parameters: { Metadata: { k: "v" } } };
    await subscribe(daemon, first, from, { InvokeConfiguration });
    const Entries = [{ Source: "shop", DetailType: "t", Detail: '{"n":1}' }];
    await daemon.client.putEvents({ EventBusArn: first, Entries });
    const input = await waitUntil("it is forwarded", () => exported(from));
    await trestle(daemon, `import ${to}`, { input });
    const [{ Data }] = fromLines(input);
    const copies = (await readBus(daemon, to)).map((event) => [event.Data, event.Metadata]);
    assert.deepEqual(copies, [[Data, { k: "v" }]]);

    const lookalikes = [{ detail: {} }, { "replay-name": "r" }, { more: 1 }];
    const reply = await daemon.client.putRawEvents({
      EventBusArn: to,
      Entries: lookalikes.map((changes) => jsonEntry({ ...Data, ...changes })),
    });
    assert.deepEqual(
      reply.Entries.map(({ ErrorMessage }) => ErrorMessage?.split(";")[0]),
      ["detail.n is missing", undefined, "n is missing"],
    );
  });

  it("copies a classic bus, once told that repeats will not be recognised", async () => {
    const [from, to] = [await createClassicBus(), await createClassicBus()];
    await trestle(daemon, `publish ${from} --source shop --detail-type t {"n":1} {"n":2}`);
    const input = await exported(from);
    await fails(daemon, `import ${to}`, /--allow-repeats/, { input, status: 2 });
    await fails(daemon, `import ${to} --allow-repeats`, /line 3 .*only envelopes/, {
      input: input + line(1, 1),
    });
    assert.deepEqual(await essence(to), await essence(from));
  });
});
