// What becomes of Avro and Protobuf events.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { before, describe, it } from "node:test";
import { createBus, jsonEntry, publish, range, rawEntry, readBus } from "./support/bus.js";
import { readBusText, readData, subscribe } from "./support/bus.js";
import { Authority } from "./support/certificates.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { AVRO, Confluent, PROTOBUF, assertEntryFails, avroBytes } from "./support/schemas.js";
import { confluentFrame, protobufBytes, record } from "./support/schemas.js";
import { suiteScope } from "./support/scope.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const LINE = record("Line", { sku: "string", count: "int" });
const ORDER = record("shop.Order", {
  id: "long",
  note: ["null", "string"],
  state: { type: "enum", name: "State", symbols: ["NEW", "PAID"] },
  lines: { type: "array", items: LINE },
  rates: { type: "map", values: "double" },
  weight: "float",
  is_gift: "boolean",
});
const order = (id, state = "NEW") => ({
  ...{ id, note: id % 2 ? 'größer "als"\n' : null, state, weight: 0.1, is_gift: false },
  lines: range(id).map((n) => ({ sku: `sku-${n}`, count: 0 - n })),
  rates: { eur: 1.25 },
});

const proto3 = (text) => `syntax = "proto3"; package shop; ${text}`;
const MONEY = proto3("message Money { sint64 cents = 1; string currency_code = 2; }");
const LINES = proto3('import "money.proto"; message Line { Money unit_price = 1; }');
const ORDERS = proto3(`
  import "google/protobuf/timestamp.proto"; import "line.proto"; import "money.proto";
  message Unused {}
  message Order {
    enum State { NEW = 0; PAID = 1; }
    message Placed {
      uint64 order_id = 1; State state = 2; repeated Line lines = 3; Money total = 4;
      map<int32, string> notes = 5; google.protobuf.Timestamp placed_at = 6; bytes seal = 7;
      repeated float weights = 8; optional bool is_gift = 9;
    }
  }`);
const reference = (name) => ({ name, subject: `shop/${name}`, version: 1 });

describe("a decoded event", () => {
  const scope = suiteScope();
  const authority = new Authority(scope);
  const daemon = sharedDaemon({ args: ["--target-ca", authority.certPath] });
  let registry, input, orderEntry;
  before(async () => {
    registry = await Confluent.start(scope, authority.issue());
    input = await registry.connect(daemon);
    orderEntry = registry.avro(ORDER);
  });

  it("is JSON to filters, expressions and targets, and keeps its content type", async (t) => {
    const [bus, webhook] = [await createBus(daemon), await startWebhook(t)];
    const filter = (Scope, pattern) => ({ Scope, Pattern: JSON.stringify(pattern) });
    const Filters = [
      filter("DATA", { state: ["PAID"], weight: [0.1], lines: { count: [{ numeric: ["<", 0] }] } }),
      filter("SYSTEM_METADATA", { ContentType: [AVRO], "aws:RegistryType": ["Confluent"] }),
    ];
    const Expression = "{% [$events.Data.lines[1].sku, $events.SystemMetadata.`aws:SchemaId`] %}";
    await subscribe(daemon, bus, webhook.url, {
      Type: "FIFO",
      FilterConfiguration: { Filters },
      Transformer: { Type: "JSONATA", JsonataConfiguration: { Expression } },
      BatchConfiguration: { MaxBatchSize: 1 },
    });
    const orders = [order(2), order(1, "PAID"), order(3, "PAID")];
    const entries = orders.map((value) => orderEntry(value, { metadata: { from: "web" } }));
    await publish(daemon, bus, [jsonEntry(orders[2]), ...entries], input);

    assert.deepEqual(await webhook.waitForDelivered(2), ["sku-1", String(orderEntry.id)]);
    const [plain, ...decoded] = await readBus(daemon, bus);
    assert.equal(plain.SystemMetadata["aws:SchemaId"], undefined);
    assert.deepEqual(
      decoded.map(({ Data, Metadata }) => [Data, Metadata.from]),
      orders.map((value) => [value, "web"]),
    );
  });

  it("keeps Protobuf's field names, through references and well-known types", async () => {
    const bus = await createBus(daemon);
    const [money, line] = ["money.proto", "line.proto"].map(reference);
    registry.add(MONEY, money);
    registry.add(LINES, { ...line, references: [{ ...money, version: 0 }] }); // Outdated.
    const id = registry.add(ORDERS, { references: [line, money] });
    const lines = [{ unit_price: { cents: -5, currency_code: "EUR" } }];
    const same = { lines, notes: { 7: "seven" }, seal: "AQI=", weights: [0.3, 2] };
    const bytes = protobufBytes([MONEY, LINES, ORDERS], "Placed", {
      ...same,
      order_id: "18446744073709551615",
      placed_at: { seconds: 1_700_000_000, nanos: 250_000_000 },
    });
    const asked = registry.paths.length;
    const entry = rawEntry(confluentFrame(id, [4, 2, 0], bytes), { type: PROTOBUF });
    await publish(daemon, bus, [entry], input);

    const [text] = await readBusText(daemon, bus);
    assert.match(text, /"order_id":18446744073709551615,/);
    const { Data, SystemMetadata } = JSON.parse(text);
    const placed_at = "2023-11-14T22:13:20.250Z";
    assert.deepEqual(Data, { ...same, order_id: 2 ** 64, state: "NEW", placed_at });
    assert.equal(SystemMetadata.ContentType, PROTOBUF);
    assert.equal(registry.paths.length - asked, 3);
  });

  it("gets a Protobuf type from what its file imports, or else from any reference", async () => {
    const bus = await createBus(daemon);
    const files = {
      "near.proto": "package shop.common; message Money { optional int32 near = 1; }",
      "far.proto": "package common; message Money { optional int32 far = 1; }",
      "relay.proto": 'import public "far.proto";',
    };
    for (const [name, text] of Object.entries(files)) registry.add(text, reference(name));
    const references = Object.keys(files).map(reference);
    const entries = ['import "far.proto";', 'import "relay.proto";', ""].map((imports) => {
      const text = proto3(`${imports} message M { common.Money m = 1; }`);
      const id = registry.add(text, { references });
      return rawEntry(confluentFrame(id, [0], [0x0a, 2, 0x08, 5]), { type: PROTOBUF });
    });
    await publish(daemon, bus, entries, input);
    const amounts = (await readData(daemon, bus)).map(({ m }) => m);
    assert.deepEqual(amounts, [{ far: 5 }, { far: 5 }, { near: 5 }]);
  });

  it("may use an Avro type from another subject", async () => {
    const bus = await createBus(daemon);
    registry.add(LINE, reference("Line"));
    const id = registry.add(record("Box", { line: "Line" }), { references: [reference("Line")] });
    const line = { sku: "a", count: 1 };
    const entry = rawEntry(confluentFrame(id, avroBytes(LINE, line)), { type: AVRO });
    await publish(daemon, bus, [entry], input);
    assert.deepEqual(await readData(daemon, bus), [{ line }]);
  });

  it("is plain JSON on a bus that it is forwarded to", async () => {
    const [from, to] = [await createBus(daemon), await createBus(daemon)];
    await subscribe(daemon, from, to);
    await publish(daemon, from, [orderEntry(order(1))], input);
    const copy = await waitUntil("it is forwarded", async () => (await readBus(daemon, to))[0]);
    assert.deepEqual(copy.Data, order(1));
    assert.equal(copy.SystemMetadata.ContentType, "application/json");
    assert.equal(copy.SystemMetadata["aws:SchemaId"], undefined);
  });

  it("is deduplicated by the bytes that were sent", async () => {
    const bus = await createBus(daemon);
    const [entry, twin] = [orderEntry, registry.avro(ORDER)].map((make) => make(order(1)));
    const entries = [entry, twin, orderEntry(order(1), { metadata: { a: "b" } }), entry];
    const DeduplicationConfiguration = { DeduplicationType: "CONTENT_BASED" };
    const results = await publish(daemon, bus, entries, { ...input, DeduplicationConfiguration });
    assert.deepEqual(
      results.map(({ SuccessCode }) => SuccessCode),
      ["PUBLISHED", "PUBLISHED", "PUBLISHED", "DEDUPLICATED"],
    );
    const [{ SystemMetadata }] = await readBus(daemon, bus);
    const hash = createHash("sha256").update(entry.Data).digest("hex");
    assert.equal(SystemMetadata.DeduplicationId, hash);
  });

  it("fails alone, with the cause", async () => {
    const bus = await createBus(daemon);
    const good = orderEntry(order(2)).Data;
    const using = (schema, options) => confluentFrame(registry.add(schema, options));
    const loop = reference("loop");
    const faults = [
      [good.subarray(0, good.indexOf("sku-1")), /schema \d+: at lines\[1\]\.sku, the data ends/],
      [Buffer.from("{}"), /must start with Confluent's header/],
      [confluentFrame(9999), /^Schema 9999 is not in the registry$/],
      [using(MONEY), /is for Protobuf, and ContentType is application\/avro/],
      [using("{}", { schemaType: "JSON" }), /neither Avro nor Protobuf/],
      [using({ type: "Absent" }), /is not valid Avro: the type Absent is not defined/],
      [using(LINE, { references: [reference("absent")] }), /refers to one that is not in/],
      [using(LINE, { ...loop, references: [loop] }), /Line is defined twice/],
      [using({ ...LINE, doc: "x".repeat(600_000) }), /larger than 524288 bytes/],
    ];
    for (const [data, cause] of faults) {
      await assertEntryFails(daemon, bus, rawEntry(data, { type: AVRO }), input, cause);
    }
  });

  it("is bounded, and so is its request", async () => {
    const bus = await createBus(daemon);
    const items = record("Wide", { ["w".repeat(990)]: "null" });
    const id = registry.add({ type: "array", items });
    const kilobytes = (count, options) =>
      rawEntry(confluentFrame(id, avroBytes("long", count), [0]), { type: AVRO, ...options });
    const put = (Entries) => daemon.client.putRawEvents({ EventBusArn: bus, Entries, ...input });

    await refused(put([kilobytes(1000), kilobytes(1000)]), "InvalidInput", /exceed the maximum/);
    await refused(put(range(100).map(() => kilobytes(1e9))), "InvalidInput", /too much work/);
    assert.deepEqual(await readData(daemon, bus), []);
    const metadata = { ballast: "x".repeat(100_000) };
    await assertEntryFails(daemon, bus, kilobytes(1000, { metadata }), input, /exceeds 1048576/);
    await publish(daemon, bus, [kilobytes(1000), kilobytes(800)], input);
    const [, ...arrays] = await readData(daemon, bus);
    assert.deepEqual([arrays[0].length, arrays[1].length], [1000, 800]);
  });
});
