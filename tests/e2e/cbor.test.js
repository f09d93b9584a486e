import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, readData } from "./support/bus.js";
import { bytesOf, connect } from "./support/connection.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { call, decode, encode, send, signedRequest } from "./support/signed.js";

/** Bytes from hex, in which 'quoted' words stand for CBOR text. */
function cbor(source) {
  const hex = source.replace(/'([^']*)'/g, (_, text) => encode(text).toString("hex"));
  return Buffer.from(hex.replaceAll(" ", ""), "hex");
}

describe("CBOR bodies", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  const malformed = {
    JSON: Buffer.from('{"MaxResults":1}').toString("hex"),
    "a list in place of the map": "80",
    "a map that is cut off": "a2 'MaxResults' 01",
    "a map that never ends": "bf 'MaxResults' 01",
    "a key without a value": "bf 'Unknown' ff",
    "bytes after the end": "a0 00",
    "a stray break": "a1 'Unknown' ff",
    "a reserved head": "a1 'Unknown' 1c",
    "a number as a key": "a1 01 01",
    "a repeated member": "a2 'MaxResults' 01 'MaxResults' 02",
    "text for a number": "a1 'MaxResults' 'ten'",
    "a number beyond 64 bits with its sign": "a1 'MaxResults' 3b ffffffffffffffff",
    "bytes for text": "a1 'NamePrefix' 41 61",
    "text that is not UTF-8": "a1 'NamePrefix' 62 c328",
    "text that claims 2^64 bytes": "a1 'NamePrefix' 7b ffffffffffffffff 61",
    "a list that claims 2^64 items": "a1 'Unknown' 9b ffffffffffffffff 00",
    "a map that claims 2^63 pairs": "a1 'Unknown' bb 8000000000000000",
    "chunked text with a number in it": "a1 'NamePrefix' 7f 01 ff",
    "lists nested 100 deep": `a1 'Unknown' ${"81".repeat(100)} 00`,
    "open lists nested a million deep": `a1 'Unknown' ${"9f".repeat(1_000_000)}`,
    "maps nested 100,000 deep": `a1 'Unknown' ${"a160".repeat(100_000)} 00`,
  };
  for (const [name, source] of Object.entries(malformed)) {
    it(`are refused for ${name}, and the connection serves on`, async (t) => {
      const connection = await connect(t, daemon);
      for (const input of [cbor(source), { NamePrefix: "none" }]) {
        await connection.write(bytesOf(await signedRequest(daemon, "ListEventBuses", input)));
      }
      await refused(connection.output(), "Serialization");
      assert.deepEqual(await connection.output(), { EventBuses: [] });
    });
  }

  it("are refused when cut off at any byte, and nothing is stored", async () => {
    const bus = await createBus(daemon);
    const body = encode({ EventBusArn: bus, Entries: [jsonEntry(1, { metadata: { a: "b" } })] });
    for (let size = 1; size < body.length; size++) {
      await refused(call(daemon, "PutRawEvents", body.subarray(0, size)), "Serialization");
    }
    assert.deepEqual(await readData(daemon, bus), []);
  });

  it("never cause a server fault, whichever byte of a publish is changed", async () => {
    const Entries = [jsonEntry(1, { group: "g", id: "x", metadata: { a: "b" } })];
    const body = encode({ EventBusArn: await createBus(daemon), Entries });
    for (let at = body.indexOf("Entries") - 1; at < body.length; at++) {
      for (const byte of [0x1b, 0x7f, 0xbf, 0xf6]) {
        const changed = Buffer.from(body).fill(byte, at, at + 1);
        const reply = await send(daemon, await signedRequest(daemon, "PutRawEvents", changed));
        const outcome = reply.status === 200 ? "accepted" : decode(reply.body).__type;
        assert.match(
          outcome,
          /^accepted$|#(Serialization|InvalidInput)Exception$/,
          changed.toString("hex"),
        );
      }
    }
  });

  it("may use every form that the protocol allows other SDKs", async () => {
    const bus = await createBus(daemon);
    const entry = (data, rest) =>
      `bf 'Source' 7f 'sh' '' 'op' ff 'DetailType' 78 01 44 'Detail' '${data}' ${rest} ff`;
    const body = cbor(
      `bf 'Unknown' a1 'a' 82 c1 00 f9 3c00 'EventBusArn' '${bus}' 'Entries' 9f
      ${entry(1, "'Time' c1 1b 0000000000000001 'Resources' 9f 'r' ff")}
      ${entry(2, "'Time' c1 f9 4000 'Resources' f6")}
      ${entry(3, "'Time' c1 fa 40400000 'SystemMetadata' f7")}
      ff 'DeduplicationConfiguration' f6 ff`.replaceAll("\n", ""),
    );
    await call(daemon, "PutEvents", body);

    assert.deepEqual(
      (await readData(daemon, bus)).map((e) => [
        e.source,
        e["detail-type"],
        e.detail,
        e.time,
        e.resources,
      ]),
      [
        ["shop", "D", 1, "1970-01-01T00:00:01Z", ["r"]],
        ["shop", "D", 2, "1970-01-01T00:00:02Z", []],
        ["shop", "D", 3, "1970-01-01T00:00:03Z", []],
      ],
    );
  });

  it("are refused for a time that is no time", async () => {
    const bus = await createBus(daemon);
    for (const time of [
      "c1 f9 7e00",
      "c1 f9 7c00",
      "c1 1b 7fffffffffffffff",
      "c0 '2026-08-31T07:23:37Z'",
    ]) {
      const body = cbor(
        `a2 'EventBusArn' '${bus}' 'Entries' 81 a3 'Source' 's' 'DetailType' 'd' 'Time' ${time}`,
      );
      await refused(call(daemon, "PutEvents", body), "Serialization", /Time/);
    }
  });
});
