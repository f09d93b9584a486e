// The limits of JSONata, Avro and Protobuf, each met and then passed.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { reserveAddress } from "./support/address.js";
import { createBus, publish, range, rawEntry, readData } from "./support/bus.js";
import { subscribe, uniqueName } from "./support/bus.js";
import { Authority } from "./support/certificates.js";
import { saved } from "./support/cli.js";
import { REGION } from "./support/client.js";
import { startHurried } from "./support/clock.js";
import { Daemon, sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, sized, text, times } from "./support/edges.js";
import { refused } from "./support/expect.js";
import { STOPPED, jsonata } from "./support/route.js";
import { AVRO, Confluent, PROTOBUF, avroBytes, confluentFrame, record } from "./support/schemas.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { leadingTo, targetsText } from "./support/targets-file.js";
import { UNIVERSAL, requesting } from "./support/universal.js";
import { KiB, LEAST_MEMORY, MiB } from "./support/usage.js";

const json = JSON.stringify;

describe("the edge of JSONata's limit on", () => {
  const scope = suiteScope();
  const daemon = new Daemon(scope);
  let bus, url;
  before(async () => {
    url = `http://${await reserveAddress()}`;
    const models = temporaryFolder(scope);
    const model = {
      metadata: {
        ...{ serviceId: "Toys", protocol: "json", targetPrefix: "Toy", jsonVersion: "1.0" },
        ...{ apiVersion: "1", endpointPrefix: "toy", signatureVersion: "v4" },
      },
      operations: { Put: { http: { method: "POST", requestUri: "/" } } },
      shapes: {},
    };
    mkdirSync(join(models, "toys/1"), { recursive: true });
    writeFileSync(join(models, "toys/1/service-2.json"), json(model));
    const sections = { settings: { models }, [UNIVERSAL]: { ...leadingTo(url), region: REGION } };
    const targets = saved(scope, targetsText(sections));
    await daemon.start({ args: [...LEAST_MEMORY, "--targets", targets] });
    bus = await createBus(daemon);
  });

  /** An expression's failure is thrown, with its code as the name. */
  async function evaluate(Expression) {
    const input = { Events: ['{"Data":0}'], Expression };
    const [{ ErrorCode, ErrorMessage }] = (await callTrestle(daemon, "TestEvents", input)).Results;
    if (ErrorCode) throw Object.assign(new Error(ErrorMessage), { name: ErrorCode });
  }
  const transforming = (body) => subscribe(daemon, bus, url, { ...STOPPED, ...jsonata(body) });

  itHasEdges([
    [
      "a universal target's input",
      262_144,
      (n) =>
        subscribe(daemon, bus, `${UNIVERSAL}toys:put`, {
          ...STOPPED,
          ...requesting(sized(n, (padding) => `{% {"a": "${padding}"} %}`)),
        }),
      /^InvalidInputException.*262144/,
    ],
    [
      "nested evaluations",
      100,
      (n) => evaluate(`${"$abs(".repeat(n - 1)}1${")".repeat(n - 1)}`),
      /^U1001.*100 levels/,
    ],
    ["a width in a picture", 100, (n) => evaluate(`$fromMillis(0, "[D,${n}]")`), /^D3142/],
    ["padding", 1e7, (n) => evaluate(`$exists($pad("", ${n}, "${text(1000)}"))`), /^D2016/],
  ]);

  it("nested evaluations is not met by tail calls", () =>
    evaluate("($f := function($n) { $n = 0 ? 0 : $f($n - 1) }; $f(1000))"));

  it("compiling lies between one large regex and many", async () => {
    const regexes = (count) => `[${times(count, "/(?:ab?){1500}/")}]`;
    await transforming(regexes(1));
    await refused(transforming(regexes(40)), "InvalidInput", /too complex to compile/);
  });

  it("memory is at 10 MiB", async () => {
    const holding = (kib) => `$count([1..${kib / 64}].$pad("", ${64 * KiB}, "${text(1000)}"))`;
    await evaluate(holding(9.5 * KiB));
    await assert.rejects(evaluate(holding(10 * KiB)), /^U1001.*memory/);
  });

  it("a range is at 10 million, though memory gives out first", async () => {
    await assert.rejects(evaluate("[1..10000000]"), /^U1001.*memory/);
    await assert.rejects(evaluate("[1..10000001]"), /^D2014/);
  });

  itStaysWithin(daemon);
});

describe("the edge of Avro's and Protobuf's limit on", () => {
  const scope = suiteScope();
  const authority = new Authority(scope);
  const daemon = sharedDaemon({ args: [...LEAST_MEMORY, "--target-ca", authority.certPath] });
  let registry, input, bus;
  before(async () => {
    registry = await Confluent.start(scope, authority.issue());
    [input, bus] = [await registry.connect(daemon), await createBus(daemon)];
  });

  /** A failed entry is thrown as a failed request is. */
  async function put(...Entries) {
    const reply = await daemon.client.putRawEvents({ EventBusArn: bus, Entries, ...input });
    const failed = reply.Entries.find(({ ErrorCode }) => ErrorCode);
    if (failed) throw Object.assign(new Error(failed.ErrorMessage), { name: "Entry" });
  }
  const avro = (schema, body = [], options) =>
    rawEntry(confluentFrame(registry.add(schema, options), body), { type: AVRO });
  const proto = (schema, body = []) =>
    rawEntry(confluentFrame(registry.add(schema), [0], body), { type: PROTOBUF });
  const proto3 = (rest) => `syntax = "proto3"; ${rest}`;

  /** An entry that takes that many bytes as JSON, where a zero byte takes six. */
  function swelling(bytes) {
    const value = "\0".repeat(Math.floor((bytes - 2) / 6)) + text((bytes - 2) % 6);
    return avro({ type: "string" }, avroBytes("string", value));
  }
  const arrays = (depth) => (depth === 1 ? "int" : { type: "array", items: arrays(depth - 1) });
  const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, n >> 7]);
  function messages(depth) {
    if (depth === 1) return [];
    const inner = messages(depth - 1);
    return [0x0a, ...varint(inner.length), ...inner];
  }
  function referring(count) {
    const references = range(count).map(() => {
      const subject = uniqueName("subject");
      registry.add(record(subject.replace("-", ""), {}), { subject });
      return { name: subject, subject, version: 1 };
    });
    return avro(record("R", {}), [], { references });
  }
  const documented = (doc) => ({ type: "null", doc });
  const replyBytes = (padding) => json({ schema: json(documented(padding)) }).length;

  itHasEdges([
    ["an entry as JSON", MiB, (n) => put(swelling(n)), /^Entry.*exceeds 1048576/],
    [
      "a request as JSON",
      1792 * KiB,
      (n) => put(swelling(MiB), swelling(n - MiB)),
      /^InvalidInputException.*1835008/,
    ],
    ["nesting in an Avro schema", 100, (n) => put(avro(arrays(n), [0])), /^Entry.*100 levels/],
    [
      "nesting in Avro data",
      100,
      (n) => put(avro(record("R", { r: ["null", "R"] }), [...times(n - 1, 2), 0])),
      /^Entry.*100 levels/,
    ],
    [
      "nesting in Protobuf data",
      100,
      (n) => put(proto(proto3("message M { M m = 1; }"), messages(n))),
      /^Entry.*100 levels/,
    ],
    [
      "nesting in .proto text",
      31,
      (n) => put(proto(proto3("message M {".repeat(n) + "}".repeat(n)))),
      /^Entry.*too deeply/,
    ],
    [
      "tokens in it",
      100_000,
      (n) => put(proto(proto3(`message M {} ${";".repeat(n - 8)}`))),
      /^Entry.*too many tokens/,
    ],
    [
      "the registry's replies",
      512 * KiB,
      (n) => put(avro(documented(text(n - replyBytes(""))))),
      /^Entry.*larger than 524288/,
    ],
    ["references", 64, (n) => put(referring(n)), /^Entry.*more than 64 others/],
    ["a type's name", 512, (n) => put(avro(record(text(n), {}))), /^Entry.*512 bytes/],
    [
      "its name with its package",
      512,
      (n) => put(proto(proto3(`package p; message ${text(n - 2)} {}`))),
      /^Entry.*512 bytes/,
    ],
    [
      "a package's parts",
      32,
      (n) => put(proto(proto3(`package ${times(n, "p").join(".")}; message M {}`))),
      /^Entry.*32 parts/,
    ],
  ]);

  it("a decimal's precision is at 76, and then it is plain bytes", async () => {
    const own = await createBus(daemon);
    const one = (precision) => avro({ type: "bytes", logicalType: "decimal", precision }, [2, 1]);
    await publish(daemon, own, [one(76), one(77)], input);
    assert.deepEqual(await readData(daemon, own), [1, "AQ=="]);
  });

  itStaysWithin(daemon);
});

it("a request starts no fetch of a schema after 5 seconds", async (t) => {
  const SPEED = 4;
  const authority = new Authority(t);
  const wrapper = ["env", `TRESTLE_TARGET_CA=${authority.certPath}`];
  const daemon = await startHurried(new Daemon(t, { wrapper }), SPEED);
  const registry = await Confluent.start(t, authority.issue());
  registry.interfere = () => sleep(2600 / SPEED); // Each is in time, but no two are.
  const entries = range(3).map(() => registry.avro(record("R", {}))({}));
  const [bus, input] = [await createBus(daemon), await registry.connect(daemon)];
  await refused(publish(daemon, bus, entries, input), "SchemaRegistryUnavailable", /time/);
  assert.ok(registry.paths.length < 3, registry.paths.join());
});
