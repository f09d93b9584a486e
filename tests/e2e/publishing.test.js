import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { describe, it } from "node:test";
import {
  createBus,
  ingestionTime,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readBus,
  readBusText,
  readData,
  sequenceNumber,
} from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { UUID, assertSince, constraint, members, refused } from "./support/expect.js";

const BYTES_MAX = 1_048_576;
const BINARY = { type: "application/octet-stream" };
const PLACED = { Source: "shop", DetailType: "Placed" };
const VECTORS = new URL("../../../shared/vectors/events.jsonl", import.meta.url);

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const groupSequenceOf = (event) => event.SystemMetadata["trestle:GroupSequence"];

/** The payloads of the bus as text, exactly as they are stored. */
async function readDataText(daemon, bus) {
  const texts = await readBusText(daemon, bus);
  return texts.map((text) => text.slice('{"Data":'.length, text.lastIndexOf(',"Metadata":')));
}

describe("publishing", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const putEvents = (bus, Entries) => daemon.client.putEvents({ EventBusArn: bus, Entries });
  const putRaw = (bus, Entries) => daemon.client.putRawEvents({ EventBusArn: bus, Entries });

  describe("PutEvents", () => {
    it("stores the documented envelope, byte for byte", async () => {
      const bus = await createBus(daemon);
      const Detail = '{"total":12345678901234567890.10,"note":"\\u00e9é"}';
      const Time = new Date("2026-08-31T07:23:37.999Z");
      const reply = await putEvents(bus, [{ ...PLACED, Detail, Time, Resources: ["a", "b"] }]);
      const { EventId } = reply.Entries[0];

      assert.match(EventId, UUID);
      assert.deepEqual(members(reply), {
        FailedEntryCount: 0,
        Entries: [{ EventId, SequenceNumber: "10000000000000000000", SuccessCode: "PUBLISHED" }],
      });
      assert.deepEqual(await readDataText(daemon, bus), [
        `{"version":"0","id":"${EventId}","detail-type":"Placed","source":"shop",` +
          `"account":"000000000000","time":"2026-08-31T07:23:37Z","region":"us-east-1",` +
          `"resources":["a","b"],"detail":${Detail}}`,
      ]);
    });

    it("fills in the time, an empty detail and the system metadata", async () => {
      const bus = await createBus(daemon);
      const start = Date.now();
      const { Entries } = await putEvents(bus, [PLACED]);
      const [event] = await readBus(daemon, bus);
      const { EventGroupId, DeduplicationId } = event.SystemMetadata;

      assertSince(new Date(event.Data.time), start - (start % 1000));
      assertSince(ingestionTime(event), start);
      assert.deepEqual([event.Data.detail, event.Data.resources, event.Metadata], [{}, [], {}]);
      assert.match(EventGroupId, UUID);
      assert.match(DeduplicationId, UUID);
      assert.deepEqual(event.SystemMetadata, {
        EventGroupId,
        DeduplicationId,
        ContentType: "application/eventbridge+json",
        "aws:EventId": Entries[0].EventId,
        "aws:SequenceNumber": sequenceNumber(0),
        "aws:IngestionTime": ingestionTime(event).toISOString(),
        "aws:DeliveryType": "LIVE",
        "aws:Source": "shop",
        "aws:DetailType": "Placed",
      });
    });

    it("keeps text that looks like JSON syntax as text", async () => {
      const bus = await createBus(daemon);
      const text = '","account":"1\\ \n\u0000\u001f\u2028📦';
      const SystemMetadata = { EventGroupId: text, DeduplicationId: text };
      await putEvents(bus, [
        { Source: text, DetailType: text, Resources: [text, ""], SystemMetadata },
      ]);
      const [{ Data, SystemMetadata: stored }] = await readBus(daemon, bus);

      assert.deepEqual(
        [Data.source, Data["detail-type"], Data.resources],
        [text, text, [text, ""]],
      );
      for (const key of ["EventGroupId", "DeduplicationId", "aws:Source", "aws:DetailType"]) {
        assert.equal(stored[key], text);
      }
    });

    it("takes any JSON value as the detail", async () => {
      const bus = await createBus(daemon);
      const values = [null, true, -1.5, "text", [1, {}]];
      await putEvents(
        bus,
        values.map((value) => ({ ...PLACED, Detail: JSON.stringify(value) })),
      );
      assert.deepEqual(
        (await readData(daemon, bus)).map((data) => data.detail),
        values,
      );
    });

    it("fails bad entries one by one, and numbers the rest without gaps", async () => {
      const bus = await createBus(daemon);
      const malformed = { ErrorCode: "MalformedDetail", ErrorMessage: "Detail is not valid JSON" };
      const { FailedEntryCount, Entries } = await putEvents(bus, [
        { ...PLACED, Detail: "{" },
        { ...PLACED, Detail: "1" },
        { ...PLACED, Source: "aws.s3" },
        { ...PLACED, Detail: '{},"source":"forged"' },
        { ...PLACED, Detail: "" },
        { ...PLACED, Source: "aws", Detail: "2" },
      ]);

      assert.equal(FailedEntryCount, 4);
      assert.deepEqual(Entries, [
        malformed,
        {
          EventId: Entries[1].EventId,
          SequenceNumber: sequenceNumber(0),
          SuccessCode: "PUBLISHED",
        },
        {
          ErrorCode: "ValidationError",
          ErrorMessage: "Source must not start with the reserved prefix aws.",
        },
        malformed,
        malformed,
        {
          EventId: Entries[5].EventId,
          SequenceNumber: sequenceNumber(1),
          SuccessCode: "PUBLISHED",
        },
      ]);
      assert.deepEqual(
        (await readData(daemon, bus)).map((data) => data.detail),
        [1, 2],
      );
    });
  });

  describe("PutRawEvents", () => {
    it("keeps JSON byte for byte", async () => {
      const bus = await createBus(daemon);
      const texts = [' {\n\t"b" : 1.0, "a": "\\u00e9", "a": 2 }\r\n', "1e999", "null", '"📦"'];
      await publish(
        daemon,
        bus,
        texts.map((text) => rawEntry(text)),
      );
      assert.deepEqual(await readDataText(daemon, bus), texts);
    });

    it("keeps metadata, and adds no source or detail type", async () => {
      const bus = await createBus(daemon);
      const metadata = { tenant: "a", 'quote"\\': "line\nbreak 📦", ["k".repeat(128)]: "v" };
      const entry = jsonEntry({ n: 1 }, { metadata, group: "cart-1", id: "first" });
      const [{ EventId }] = await publish(daemon, bus, [entry]);
      const [event] = await readBus(daemon, bus);

      assert.deepEqual(event, {
        Data: { n: 1 },
        Metadata: metadata,
        SystemMetadata: {
          EventGroupId: "cart-1",
          DeduplicationId: "first",
          ContentType: "application/json",
          "aws:EventId": EventId,
          "aws:SequenceNumber": sequenceNumber(0),
          "aws:IngestionTime": ingestionTime(event).toISOString(),
          "aws:DeliveryType": "LIVE",
          "trestle:GroupSequence": "1",
        },
      });
    });

    it("takes a CloudEvent under either JSON type, and any bytes as an octet stream", async () => {
      const bus = await createBus(daemon);
      const cloudEvent = { specversion: "1.0", id: "1", source: "/shop", type: "placed", data: {} };
      const bytes = Buffer.from(range(256));
      await publish(daemon, bus, [
        jsonEntry(cloudEvent),
        jsonEntry(cloudEvent, { type: "application/cloudevents+json" }),
        rawEntry(bytes, BINARY),
        rawEntry("", BINARY),
      ]);

      assert.deepEqual(
        (await readBus(daemon, bus)).map((event) => [event.SystemMetadata.ContentType, event.Data]),
        [
          ["application/json", cloudEvent],
          ["application/cloudevents+json", cloudEvent],
          ["application/octet-stream", bytes.toString("base64")],
          ["application/octet-stream", ""],
        ],
      );
    });

    const noRegistry = /^SchemaRegistryConfiguration is required for open-format events$/;
    const faults = {
      "another content type": [
        rawEntry("<a/>", { type: "application/xml" }),
        /^Unsupported contentType: application\/xml\. Supported types: .*application\/json.*\.$/,
      ],
      "the envelope's content type": [
        rawEntry("{}", { type: "application/eventbridge+json" }),
        /^Unsupported contentType: application\/eventbridge\+json\./,
      ],
      Avro: [rawEntry("x", { type: "application/avro" }), noRegistry],
      Protobuf: [rawEntry("x", { type: "application/protobuf" }), noRegistry],
      "cut-off JSON": [rawEntry('{"a":'), /JSON/],
      "no JSON at all": [rawEntry(""), /JSON/],
      "two JSON values": [rawEntry("1,2"), /JSON/],
      "JSON that is not UTF-8": [rawEntry([0x22, 0xff, 0x22]), /JSON/],
      "a CloudEvent that is not JSON": [
        rawEntry("{", { type: "application/cloudevents+json" }),
        /JSON/,
      ],
      "JSON nested 1,001 deep": [rawEntry(nested(1001)), /nested/],
      "JSON nested 400,000 deep": [rawEntry(nested(400_000)), /nested/],
    };
    for (const [name, [entry, message]] of Object.entries(faults)) {
      it(`fails only the entry with ${name}`, async () => {
        const bus = await createBus(daemon);
        const { FailedEntryCount, Entries } = await putRaw(bus, [
          jsonEntry(1),
          entry,
          jsonEntry(2),
        ]);
        const { ErrorMessage, ...rest } = Entries[1];

        assert.equal(FailedEntryCount, 1);
        assert.deepEqual(rest, { ErrorCode: "VALIDATION_ERROR" });
        assert.match(ErrorMessage, message);
        assert.deepEqual(await readData(daemon, bus), [1, 2]);
      });
    }

    it("takes JSON nested 1,000 deep", async () => {
      const bus = await createBus(daemon);
      await publish(daemon, bus, [rawEntry(nested(1000))]);
      assert.deepEqual(await readDataText(daemon, bus), [nested(1000)]);
    });

    it("answers a request in which every entry fails", async () => {
      const bus = await createBus(daemon);
      assert.equal((await putRaw(bus, [rawEntry("{"), rawEntry("}")])).FailedEntryCount, 2);
      assert.deepEqual(await readBus(daemon, bus), []);
    });
  });

  describe("the size limit", () => {
    it("lets one entry use all of it", async () => {
      const bus = await createBus(daemon);
      const bytes = Buffer.alloc(BYTES_MAX, "0123456");
      await publish(daemon, bus, [
        rawEntry(bytes, { ...BINARY, group: "not counted", id: "nor this" }),
      ]);

      const larger = rawEntry(Buffer.alloc(BYTES_MAX + 1), BINARY);
      await refused(putRaw(bus, [larger]), "InvalidInput", /1,?048,?576/);
      assert.deepEqual(await readData(daemon, bus), [bytes.toString("base64")]);
    });

    it("counts the bytes of data and metadata over all entries", async () => {
      const bus = await createBus(daemon);
      const entries = (value) => [
        rawEntry(Buffer.alloc(BYTES_MAX - 10), BINARY),
        rawEntry("1234", { metadata: { key: value } }),
      ];
      await refused(putRaw(bus, entries("éé")), "InvalidInput", /1,?048,?576/);
      const results = await publish(daemon, bus, entries("ée"));
      assert.equal(results[1].SequenceNumber, sequenceNumber(1));
    });

    it("counts an envelope's members, and 14 bytes for its time", async () => {
      const bus = await createBus(daemon);
      const others = "shop".length + "Placed".length + "abc".length + 14 + '""'.length;
      const entry = (size) => ({
        ...PLACED,
        Resources: ["a", "bc"],
        Time: new Date(),
        Detail: `"${"x".repeat(size - others)}"`,
      });
      await refused(putEvents(bus, [entry(BYTES_MAX + 1)]), "InvalidInput", /1,?048,?576/);
      const { Entries } = await putEvents(bus, [entry(BYTES_MAX)]);
      assert.equal(Entries[0].SequenceNumber, sequenceNumber(0));
    });

    it("is measured before text is escaped for the envelope", async () => {
      const bus = await createBus(daemon);
      const Resources = Array(100).fill("\u0001".repeat(2048));
      const { FailedEntryCount } = await putEvents(bus, Array(5).fill({ ...PLACED, Resources }));

      assert.equal(FailedEntryCount, 0);
      const stored = await readData(daemon, bus);
      assert.deepEqual(
        stored.map((data) => data.resources),
        Array(5).fill(Resources),
      );
    });
  });

  describe("a broken model constraint fails the whole request", () => {
    const second = (entry) => [jsonEntry("fine"), entry];
    const manyKeys = Object.fromEntries(range(101).map((n) => [n, "v"]));
    const cases = {
      "no entries": [[], /at 'entries' .* length greater than or equal to 1$/],
      "101 entries": [range(101).map((n) => jsonEntry(n)), /at 'entries' .* equal to 100$/],
      "no data": [
        second({ ...jsonEntry(1), Data: undefined }),
        constraint("entries.2.member.data", "not be null"),
      ],
      "no content type": [
        second({ ...jsonEntry(1), SystemMetadata: {} }),
        constraint("entries.2.member.systemMetadata.contentType", "not be null"),
      ],
      "a text content type": [second(jsonEntry(1, { type: "text/plain" })), /application\/\.\*$/],
      "an empty group": [second(jsonEntry(1, { group: "" })), /eventGroupId' .* equal to 1$/],
      "a long group": [second(jsonEntry(1, { group: "g".repeat(129) })), /eventGroupId' .* 128$/],
      "a blank id": [second(jsonEntry(1, { id: " \t\u3000" })), /deduplicationId' .* expression/],
      "a slash in a metadata key": [
        second(jsonEntry(1, { metadata: { "a/b": "v" } })),
        /\[\^\/\]\+$/,
      ],
      "an empty metadata value": [second(jsonEntry(1, { metadata: { a: "" } })), /Value at .* 1$/],
      "101 metadata keys": [second(jsonEntry(1, { metadata: manyKeys })), /metadata' .* 100$/],
    };
    for (const [name, [entries, message]] of Object.entries(cases)) {
      it(name, async () => {
        const bus = await createBus(daemon);
        await refused(putRaw(bus, entries), "InvalidInput", message);
        assert.deepEqual(await readBus(daemon, bus), []);
      });
    }

    it("no source", async () => {
      const attempt = putEvents(await createBus(daemon), [{ DetailType: "Placed" }]);
      await refused(attempt, "InvalidInput", constraint("entries.1.member.source", "not be null"));
    });
  });

  describe("sequence numbers", () => {
    it("count along the bus and, for grouped events, along the group", async () => {
      const bus = await createBus(daemon);
      const groups = ["a", "b", undefined, "a", "A"];
      const results = await publish(
        daemon,
        bus,
        groups.map((group) => jsonEntry(0, { group })),
      );
      const reply = await putEvents(bus, [{ ...PLACED, SystemMetadata: { EventGroupId: "a" } }]);

      assert.deepEqual(
        [...results, ...reply.Entries].map((result) => result.SequenceNumber),
        range(6).map(sequenceNumber),
      );
      const events = await readBus(daemon, bus);
      assert.deepEqual(events.map(groupSequenceOf), ["1", "1", undefined, "2", "1", "3"]);
    });

    it("have no gap or repeat under concurrent publishers", async () => {
      const bus = await createBus(daemon);
      const publishers = range(8).map((publisher) =>
        publish(
          daemon,
          bus,
          range(300).map((n) => jsonEntry([publisher, n], { group: "shared" })),
        ),
      );
      const results = await Promise.all(publishers);
      const events = await readBus(daemon, bus);

      assert.deepEqual(
        events.map(groupSequenceOf),
        range(2400).map((n) => `${n + 1}`),
      );
      assert.equal(new Set(results.flat().map((result) => result.EventId)).size, 2400);
      events.forEach(({ Data: [publisher, n], SystemMetadata }, offset) => {
        assert.deepEqual(results[publisher][n], {
          EventId: SystemMetadata["aws:EventId"],
          SequenceNumber: sequenceNumber(offset),
          SuccessCode: "PUBLISHED",
        });
      });
    });

    it("go on after clean and killed restarts, and stored events stay the same", async (t) => {
      const own = await startDaemon(t);
      const bus = await createBus(own);
      for (const restart of ["restart", "killAndRestart", "killAndRestart", "restart"]) {
        await publish(own, bus, [jsonEntry("grouped", { group: "g" }), jsonEntry("alone")]);
        const before = await readBusText(own, bus);
        assert.deepEqual(await readBusText(await own[restart](), bus), before);
      }

      const events = await readBus(own, bus);
      const numbers = events.map((event) => event.SystemMetadata["aws:SequenceNumber"]);
      assert.deepEqual(numbers, range(8).map(sequenceNumber));
      assert.deepEqual(events.map(groupSequenceOf).filter(Boolean), ["1", "2", "3", "4"]);
    });
  });

  const skip = !existsSync(VECTORS) && "the event vectors are absent";
  it("returns realistic payloads unchanged, from memory and from disk", { skip }, async (t) => {
    const lines = readFileSync(VECTORS, "utf8").trimEnd().split("\n");
    const texts = lines.map((line) => JSON.parse(line).event);
    const own = await startDaemon(t);
    const [raw, enveloped] = [await createBus(own), await createBus(own)];
    for (let start = 0; start < texts.length; start += 20) {
      const batch = texts.slice(start, start + 20);
      await publish(
        own,
        raw,
        batch.map((text) => rawEntry(text)),
      );
      const Entries = batch.map((Detail) => ({ ...PLACED, Detail }));
      await own.client.putEvents({ EventBusArn: enveloped, Entries });
    }

    async function check() {
      assert.deepEqual(await readDataText(own, raw), texts);
      const details = (await readData(own, enveloped)).map((data) => data.detail);
      assert.deepEqual(
        details,
        texts.map((text) => JSON.parse(text)),
      );
    }
    await check();
    await own.restart();
    await check();
  });
});
