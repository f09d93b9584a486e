// The limits of contracts, schemas and policies, each met and then passed.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount, createKey, rootOf } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, rawEntry, uniqueName } from "./support/bus.js";
import { ACCOUNT } from "./support/client.js";
import { enforce } from "./support/contracts.js";
import { sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, sized, text, times, upTo } from "./support/edges.js";
import { refused } from "./support/expect.js";
import { allow, policy, putPolicy } from "./support/policies.js";
import { draft4, schemas } from "./support/schema-registry.js";
import { callTrestle } from "./support/signed.js";
import { KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const json = JSON.stringify;
const INVALID = /^InvalidInputException/;
const daemon = sharedDaemon({ args: LEAST_MEMORY });

const nested = (depth, wrap, core) => (depth === 0 ? core : wrap(nested(depth - 1, wrap, core)));

describe("the edge of a contract's limit on", () => {
  let contract;
  before(async () => (contract = await enforce(daemon, await createBus(daemon))));

  /** A breach is thrown. */
  async function check(schema, detail) {
    await contract.approve("t", schema);
    const [breach] = await contract.offer(["t", detail]);
    if (breach) throw new Error(breach);
  }
  /** 500 references pass 2 members and 7,998 items each. For an odd count, one passes one more. */
  function passing(count) {
    const [many, last] = [{ $ref: "#/x-/0" }, { $ref: count % 2 ? "#/x-/1/x-" : "#/x-/0" }];
    return { allOf: [...times(499, many), last], "x-": [{}, { "x-": {} }, ...times(7996, 0)] };
  }
  /** That many references, one after the other. The root has the first. */
  function chain(count) {
    const link = (n) => (n <= count ? { $ref: `#/$defs/${n}` } : {});
    return { ...link(1), $defs: { ...range(count + 1).map((n) => link(n + 1)) } };
  }

  itHasEdges([
    ["a source", 256, (n) => contract.approve("t", {}, { Source: text(n) }), INVALID],
    ["a type", 256, (n) => contract.approve(text(n), {}), INVALID],
    ["what references pass", 4e6, (n) => contract.approve("t", passing(n)), /too many references/],
    [
      "subschemas within one check",
      500,
      (n) => check(nested(n - 1, (items) => ({ items }), {}), nested(n - 1, (item) => [item], 0)),
      /too deeply/,
    ],
    ["those above one", 64, (n) => contract.approve("t", chain(n)), /more than 64 schemas/],
    [
      "those above one that is first met by a shorter way",
      64,
      (n) => {
        const { $defs } = chain(n - 1);
        const allOf = [{ $ref: "#/$defs/32" }, { $ref: "#/$defs/1" }];
        return contract.approve("t", { allOf, $defs });
      },
      /more than 64 schemas/,
    ],
  ]);

  it("work grows with the event", async () => {
    const costly = { properties: { a: { items: { allOf: times(100, { minimum: 0 }) } } } };
    const a = times(1000, 0);
    await assert.rejects(check(costly, { a }), /too much work/);
    await check(costly, { a, ballast: text(MiB / 2) });
  });

  it("bindings is at 1000, and one of them can still be replaced", async () => {
    const full = await enforce(daemon, await createBus(daemon));
    for (const round of range(20)) {
      await Promise.all(range(50).map((n) => full.approve(`t${round}-${n}`)));
    }
    await refused(full.approve("more"), "LimitExceeded", /1000 bindings/);
    await full.approve("t0-0", {});
    await daemon.client.deleteEventBus({ EventBusArn: full.bus });
  });
});

describe("the edge of the limit on a schema's", () => {
  const infer = (details) =>
    schemas(daemon).getDiscoveredSchema({
      Type: "OpenApi3",
      Events: details.map((detail) => json({ source: "s", "detail-type": "t", detail })),
    });
  const key = { RegistryName: "r", SchemaName: "s" };
  before(() => schemas(daemon).createRegistry(key));

  itHasEdges([
    [
      "characters",
      100_000,
      (n) =>
        schemas(daemon).createSchema({
          ...{ ...key, SchemaName: uniqueName("s"), Type: "JSONSchemaDraft4" },
          Content: sized(n, (title) => json({ title })).replace("x", "é"),
        }),
      /^BadRequestException.*100000/,
    ],
    ["envelopes to infer it from", 10, (n) => infer(times(n, {})), /^BadRequestException/],
  ]);
});

describe("the edge of the limit on a discovered event's", () => {
  /** Publishes an event where nothing was discovered before, and throws why it is left out. */
  async function discover(data, owner) {
    owner ??= await createAccount(daemon);
    const EventBusArn = await createBus(owner);
    await schemas(owner).createDiscoverer({ SourceArn: EventBusArn });
    await publish(owner, EventBusArn, [rawEntry(data)]);
    const key = { RegistryName: "discovered-schemas" };
    return waitUntil("it is discovered or left out", async () => {
      const { Types } = await callTrestle(owner, "ListUndiscoveredEvents", { EventBusArn });
      if (Types.length > 0) throw new Error(Types[0].Reason);
      const { Schemas } = await schemas(owner).listSchemas(key);
      return Schemas[0] && schemas(owner).describeSchema({ ...key, ...Schemas[0] });
    });
  }
  const labelled = (members) => json({ source: "s", type: "t", ...members });

  itHasEdges([
    ["size", 1000 * KiB, (n) => discover(sized(n, (a) => labelled({ a }))), /1,000 KiB/],
    ["levels", 255, (n) => discover(labelled(nested(n, (a) => ({ a }), 0))), /255 levels/],
    ["members", 1000, (n) => discover(labelled(mapOf(n - 2, 0))), /1000 members/],
    [
      "source and type",
      KiB,
      (n) => discover(json({ source: text(KiB / 2), type: text(n - KiB / 2) })),
      /source and type 1 KiB/,
    ],
  ]);

  it("schema is at 100000 bytes", async () => {
    // A member's name is there twice, so only every other size can be met.
    const sizeWith = async (length) =>
      (await discover(labelled({ [text(length)]: 0 }))).Content.length;
    const longest = 1 + Math.floor((100_000 - (await sizeWith(1))) / 2);
    assert.ok((await sizeWith(longest)) >= 99_999);
    await assert.rejects(sizeWith(longest + 1), /at most 100000 bytes/);
  });

  it("registry is not among an account's 10", async () => {
    const owner = await createAccount(daemon);
    await upTo((n) => schemas(owner).createRegistry({ RegistryName: `r${n}` }))(10);
    await discover(labelled({}), owner);
  });

  it("versions is at 20, deleted ones included", async () => {
    const owner = await createAccount(daemon);
    const [api, EventBusArn] = [schemas(owner), await createBus(owner)];
    const key = { RegistryName: "discovered-schemas", SchemaName: "s@T" };
    const form = (n) => jsonEntry({ source: "s", type: "t", [`k${n}`]: 0 });
    await api.createDiscoverer({ SourceArn: EventBusArn });
    await publish(owner, EventBusArn, range(20).map(form));
    const last = { ...key, SchemaVersion: "20" };
    await waitUntil("all are discovered", () => api.describeSchema(last).catch(() => false));
    await api.deleteSchemaVersion(last);
    await publish(owner, EventBusArn, [form(20)]);
    const { Reason } = await waitUntil(
      "the next is left out",
      async () => (await callTrestle(owner, "ListUndiscoveredEvents", { EventBusArn })).Types[0],
    );
    assert.match(Reason, /at most 20 versions/);
  });
});

describe("the edge of a policy's limit on", () => {
  let bus;
  before(async () => (bus = await createBus(daemon)));
  const like = (key, pattern) =>
    putPolicy(daemon, bus, allow(ACCOUNT, "events:*", { StringLike: { [key]: pattern } }));

  itHasEdges([
    [
      "a key's bytes",
      20_480,
      (n) =>
        createKey(rootOf(daemon), {
          Policy: sized(n, (Sid) => policy({ Sid, ...allow(null, "events:*") })),
        }),
      INVALID,
    ],
    [
      "runs between stars in metadata",
      8,
      (n) => like("events:Metadata/k", `*${"a*".repeat(n)}`),
      /at most 32 runs/,
    ],
    [
      "variables in a run with a ?",
      0,
      (n) => like("events:source", `*?${"${aws:userid}".repeat(n)}*`),
      /no variable/,
    ],
  ]);
});

describe("the edge of a registry's limit on", () => {
  const BUDGET_MIB = 512;
  const roomy = sharedDaemon({ args: ["--memory", `${BUDGET_MIB}`] });
  const FORBIDDEN = (what) => new RegExp(`^ForbiddenException.*at most ${what}`);
  const inBatches = async (count, add) => {
    for (const round of range(count / 50)) {
      await Promise.all(range(50).map((n) => add(50 * round + n)));
    }
  };

  it("schemas is at 1000, and on versions at 2000", async () => {
    const api = schemas(roomy);
    const { RegistryName } = await api.createRegistry({ RegistryName: "many" });
    const version = (n, title) => ({ RegistryName, SchemaName: `s${n}`, ...draft4({ title }) });
    await inBatches(1000, (n) => api.createSchema(version(n, "1")));
    await assert.rejects(api.createSchema(version(1000, "1")), FORBIDDEN("1000 schemas"));
    await inBatches(1000, (n) => api.updateSchema(version(n, "2")));
    await assert.rejects(api.updateSchema(version(0, "3")), FORBIDDEN("2000 versions"));
  });

  it("content is at 8 MiB", async () => {
    const api = schemas(roomy);
    const { RegistryName } = await api.createRegistry({ RegistryName: "heavy" });
    const add = (bytes) =>
      api.createSchema({
        ...{ RegistryName, SchemaName: uniqueName("s"), Type: "JSONSchemaDraft4" },
        Content: sized(bytes, (title) => json({ title })),
      });
    await upTo(() => add(100_000))(83);
    const room = 8 * MiB - 83 * 100_000;
    await assert.rejects(add(room + 1), FORBIDDEN("8388608 bytes"));
    await add(room);
  });

  itStaysWithin(roomy, BUDGET_MIB * MiB);
});

describe("on the least budget", () => itStaysWithin(daemon));
