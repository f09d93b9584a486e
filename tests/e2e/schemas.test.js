// Registries, schemas and discoverers, through the stock SDK. Each test has its own account.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, it } from "node:test";
import { createAccount, share } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range } from "./support/bus.js";
import { fails, json, nameOf, trestle } from "./support/cli.js";
import { startCluster } from "./support/cluster.js";
import { sharedDaemon } from "./support/daemon.js";
import { errorOf, refusalsWith } from "./support/expect.js";
import { follow, waitForFindings } from "./support/monitoring.js";
import { everyPage } from "./support/pages.js";
import { createClassicBus } from "./support/rules.js";
import { draft4, schemas, schemasArn } from "./support/schema-registry.js";
import { callTrestle } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const DISCOVERED = { RegistryName: "discovered-schemas" };
const STATUSES = { BadRequest: 400, Forbidden: 403, NotFound: 404, Conflict: 409 };
const refused = refusalsWith((name) => STATUSES[name]);

/** The number of versions of each discovered schema, once the census has passed `count` events. */
async function discovered(caller, EventBusArn, count, last) {
  await waitUntil(`${count} events are unmatched`, async () => {
    return (await callTrestle(caller, "ListUnmatchedEvents", { EventBusArn })).Count === count;
  });
  return waitUntil("the last proposal is in", async () => {
    const found = {};
    const list = (token) => schemas(caller).listSchemas({ ...DISCOVERED, ...token });
    for (const page of await everyPage(list)) {
      for (const { SchemaName, VersionCount } of page.Schemas) found[SchemaName] = VersionCount;
    }
    return last(found) && found;
  });
}

describe("the Schemas API", () => {
  const daemon = sharedDaemon();

  async function begin(input) {
    const owner = await createAccount(daemon, input);
    const api = schemas(owner);
    const made = await api.createRegistry({ RegistryName: "shop", Tags: { team: "a" } });
    return { owner, api, made, key: { RegistryName: "shop", SchemaName: "shop@Placed" } };
  }

  it("keeps registries, with their tags", async () => {
    const { owner, api, made, key } = await begin();
    const ResourceArn = schemasArn("registry/shop", owner.account);
    assert.deepEqual([made.$metadata.httpStatusCode, made.RegistryArn], [201, ResourceArn]);
    await refused(api.createRegistry(key), "Conflict", /already exists/);
    await refused(api.createRegistry(DISCOVERED), "BadRequest", /reserved/);
    await refused(api.createRegistry({ RegistryName: "a b" }), "BadRequest", /registryName/);
    await api.updateRegistry({ ...key, Description: "Orders" });
    await api.tagResource({ ResourceArn, Tags: { tier: "1" } });
    await api.untagResource({ ResourceArn, TagKeys: ["team"] });
    const { Description, Tags } = await api.describeRegistry(key);
    assert.deepEqual([Description, Tags], ["Orders", { tier: "1" }]);
    assert.deepEqual((await api.listRegistries({ Scope: "AWS" })).Registries, []);

    for (const n of range(9)) await api.createRegistry({ RegistryName: `r${n}` });
    await refused(api.createRegistry({ RegistryName: "more" }), "Forbidden", /10 registries/);
    const page = await api.listRegistries({ RegistryNamePrefix: "r", Limit: 8 });
    const rest = await api.listRegistries({ RegistryNamePrefix: "r", NextToken: page.NextToken });
    assert.deepEqual(rest.Registries.map((r) => r.RegistryName), ["r8"]);

    await api.createSchema({ ...key, ...draft4({}) });
    await refused(api.deleteRegistry(key), "BadRequest", /has schemas/);
    await api.deleteSchema(key);
    assert.equal((await api.deleteRegistry(key)).$metadata.httpStatusCode, 204);
    await refused(api.describeRegistry(key), "NotFound", /shop does not exist/);
  });

  it("numbers versions, and never uses a number again", async () => {
    const { api, key } = await begin();
    const first = await api.createSchema({ ...key, ...draft4({ title: "Öne" }), Description: "d" });
    assert.equal(first.SchemaVersion, "1");
    assert.ok(first.VersionCreatedDate > new Date(2020, 0));
    const update = async (title, more) =>
      (await api.updateSchema({ ...key, ...draft4({ title }), ...more })).SchemaVersion;
    assert.equal(await update("two", { ClientTokenId: "t" }), "2");
    assert.equal(await update("two", { Description: "e" }), "2");
    assert.deepEqual((await Promise.all([update("a"), update("b")])).sort(), ["3", "4"]);
    assert.equal(await update("two", { ClientTokenId: "t" }), "2");
    await refused(update("other", { ClientTokenId: "t" }), "Conflict", /other parameters/);
    for (const SchemaVersion of "234") await api.deleteSchemaVersion({ ...key, SchemaVersion });
    const { Content, Description } = await api.describeSchema(key);
    assert.deepEqual([Content, Description], ['{"title":"Öne"}', "e"]);
    await refused(api.deleteSchemaVersion({ ...key, SchemaVersion: "1" }), "BadRequest", /only/);
    await refused(api.describeSchema({ ...key, SchemaVersion: "2" }), "NotFound", /no version 2/);
    assert.equal(await update("five"), "5");
    const { SchemaVersions } = await api.listSchemaVersions(key);
    assert.deepEqual(SchemaVersions.map((v) => v.SchemaVersion), ["1", "5"]);
    await refused(api.updateSchema({ ...key, Content: "{" }), "BadRequest", /not valid JSON/);
    await refused(api.updateSchema({ ...key, Type: "OpenApi3" }), "BadRequest", /openapi member/);
    await refused(api.exportSchema({ ...key, Type: "OpenApi3" }), "BadRequest", /discovered/);
  });

  it("searches names and content, and keeps to the account's quota", async () => {
    const { api, key } = await begin({ Quotas: { MaxResources: 3 } });
    await api.createSchema({ ...key, ...draft4({ title: "Total" }) });
    await api.updateSchema({ ...key, ...draft4({ title: "Sum" }) });
    await api.createSchema({ ...key, SchemaName: "totals", ...draft4({}) });
    await refused(api.createSchema({ ...key, SchemaName: "x", ...draft4({}) }), "Forbidden", /quota/);
    const search = async (Keywords, more) => {
      const { Schemas, NextToken } = await api.searchSchemas({ ...key, Keywords, ...more });
      const found = Schemas.map((s) => `${s.SchemaName} ${s.SchemaVersions.map((v) => v.SchemaVersion)}`);
      return NextToken ? [...found, ...(await search(Keywords, { NextToken }))] : found;
    };
    assert.deepEqual(await search("TOTAL", { Limit: 1 }), ["shop@Placed 1", "totals 1"]);
    assert.deepEqual(await search("placed title"), ["shop@Placed 1,2"]);
    assert.deepEqual(await search("nothing"), []);
  });

  it("infers one schema from some events", async () => {
    const infer = async (Type, ...details) => {
      const Events = details.map((detail) => JSON.stringify({ source: "s", "detail-type": "a b", detail }));
      return JSON.parse((await schemas(daemon).getDiscoveredSchema({ Events, Type })).Content);
    };
    const details = [{ id: 1, note: null, aB: {}, lines: [{ '"': true }] }, { id: 2, note: "" }];
    const { AWSEvent, ...rest } = (await infer("OpenApi3", ...details)).components.schemas;
    assert.deepEqual(AWSEvent.properties.detail, { $ref: "#/components/schemas/AB" });
    assert.deepEqual(rest, {
      AB: {
        type: "object",
        required: ["id", "note"],
        properties: {
          id: { type: "number" },
          note: { type: "string", nullable: true },
          aB: { $ref: "#/components/schemas/AB_2" },
          lines: { type: "array", items: { $ref: "#/components/schemas/LinesItem" } },
        },
      },
      AB_2: { type: "object", properties: {} },
      LinesItem: { type: "object", required: ['"'], properties: { '"': { type: "boolean" } } },
    });
    const { properties, definitions } = await infer("JSONSchemaDraft4", ...details);
    assert.deepEqual(properties.detail, { $ref: "#/definitions/AB" });
    assert.deepEqual(definitions.AB.properties.note, { type: ["string", "null"] });
    await refused(infer("OpenApi3", 1), "BadRequest", /object as its detail/);
    const wide = Object.fromEntries(range(1001).map((n) => [n, 0]));
    await refused(infer("OpenApi3", wide), "BadRequest", /at most 1000/);
  });

  it("proposes each form once, even across a crash", async () => {
    const bus = await createClassicBus(daemon);
    await bus.put({ early: 1 });
    const { DiscovererId, State } = await schemas(daemon).createDiscoverer({ SourceArn: bus.arn });
    assert.deepEqual([DiscovererId, State], [`events-event-bus-${bus.name}`, "STARTED"]);
    await refused(schemas(daemon).createDiscoverer({ SourceArn: bus.arn }), "Conflict", /exists/);
    await bus.put({ cardHolder: "a", n: 1 }, { n: 2.5, cardHolder: "b" }, { n: "3" });
    await discovered(daemon, bus.arn, 4, (found) => found["shop@Placed"] >= 2);
    await daemon.killAndRestart();
    await bus.put({ n: 4 }, { cardHolder: "c", n: "5" });
    await bus.putEntries([bus.entry({}, { DetailType: "placed" })]);
    const found = await discovered(daemon, bus.arn, 7, (found) => Object.keys(found).length > 1);
    assert.match(JSON.stringify(found), /^\{"shop@Placed":2,"shop@Placed-[0-9a-f]{8}":1\}$/);
    assert.equal(spawnSync("grep", ["-rq", "cardHolder", daemon.data]).status, 1);

    const key = { ...DISCOVERED, SchemaName: "shop@Placed", SchemaVersion: "1" };
    const { Content } = await schemas(daemon).exportSchema({ ...key, Type: "JSONSchemaDraft4" });
    assert.deepEqual(JSON.parse(Content).definitions.Placed.required, ["cardHolder", "n"]);
    await refused(schemas(daemon).updateSchema({ ...key, ...draft4({}) }), "BadRequest", /Only/);

    const shown = await trestle(daemon, "schema show shop@Placed --version 1");
    assert.match(shown.stdout, /^ +"cardHolder": \{$/m);
    assert.match((await trestle(daemon, "schema list")).stdout, /^shop@Placed +2 +\d{4}-/m);
    await fails(daemon, "schema list --registry none", /no registry 'none'; see 'trestle registry list'/);
    await bus.events.deleteEventBus({ Name: bus.name });
    await refused(schemas(daemon).describeDiscoverer({ DiscovererId }), "NotFound", /not exist/);
    await schemas(daemon).describeSchema(key);
  });

  it("merges the forms of a type into a schema that admits them all, and no others", async () => {
    const owner = await createAccount(daemon);
    const [api, bus] = [schemas(owner), await createClassicBus(owner)];
    await api.createDiscoverer({ SourceArn: bus.arn });
    const widening = [
      { id: 1, note: null, lines: [], to: { zip: 1 } },
      { id: 2, note: "a", lines: [{ sku: "a" }], to: null, "a/b": true },
      { id: "3", note: "b", lines: [{ sku: "b", n: 2 }, 7], to: "home" },
    ];
    const covered = [{ id: "4", note: null, lines: [7], to: { zip: 2 }, "a/b": false }];
    await bus.put(...widening, ...covered, { typo: 1 });
    await discovered(owner, bus.arn, 5, (found) => found["shop@Placed"] === 4);

    const key = { ...DISCOVERED, SchemaName: "shop@Placed" };
    await api.deleteSchemaVersion({ ...key, SchemaVersion: "4" });
    await bus.put({ typo: 2 }, { ...widening[0], gift: true });
    await discovered(owner, bus.arn, 7, (found) => found["shop@Placed"] === 4);
    for (const Type of ["OpenApi3", "JSONSchemaDraft4"]) {
      const { Content, SchemaVersion } = await api.exportSchema({ ...key, Type });
      assert.deepEqual([SchemaVersion, Content.includes("typo")], ["5", false]);
      const other = await createClassicBus(owner);
      await callTrestle(owner, "ApproveSchema", { EventBusArn: other.arn, Schema: Content });
      await callTrestle(owner, "PutContract", { EventBusArn: other.arn, BadPayloads: "REJECT" });
      await other.put(...widening, ...covered);
      const wrong = [{ id: undefined }, { id: true }, { note: 1 }, { lines: [{}] }, { gift: 1 }];
      const Entries = wrong.map((change) => other.entry({ ...widening[0], ...change }));
      assert.equal((await other.events.putEvents({ Entries })).FailedEntryCount, wrong.length);
    }
  });

  it("discovers on a V2 bus, while it is on and from whom it should", async () => {
    const [owner, guest] = [await createAccount(daemon), await createAccount(daemon)];
    const bus = await createBus(owner);
    await share(owner, bus, guest);
    const denied = await errorOf(schemas(guest).createDiscoverer({ SourceArn: bus }));
    assert.equal(denied.name, "AccessDeniedException");
    const { accessKeyId, secretAccessKey } = owner.credentials;
    const env = { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
    const turn = (word) => json(daemon, `schema discover ${nameOf(bus)} ${word}`, { env });
    const send = (caller, type) => publish(caller, bus, [jsonEntry({ source: "a/b", type })]);
    const { DiscovererId } = await turn("on");
    assert.equal((await turn("off")).State, "STOPPED");
    await send(owner, "while.off");
    await turn("on");
    await schemas(owner).updateDiscoverer({ DiscovererId, CrossAccount: false });
    await send(guest, "from.guest");
    await send(owner, "order.created");
    const found = await discovered(owner, bus, 3, (found) => found["a-b@OrderCreated"]);
    assert.deepEqual(found, { "a-b@OrderCreated": 1 });
    const list = async (SourceArnPrefix) =>
      (await schemas(owner).listDiscoverers({ SourceArnPrefix })).Discoverers.length;
    assert.deepEqual([await list(bus), await list(`${bus}x`)], [1, 0]);
  });

  it("counts what is beyond its limits, which are not the account's quota", async () => {
    const owner = await createAccount(daemon, { Quotas: { MaxResources: 3 } });
    const bus = await createBus(owner);
    await schemas(owner).createDiscoverer({ SourceArn: bus });
    await publish(owner, bus, [
      ...range(50).map((n) => jsonEntry({ source: "s", type: "keys", [n]: 1 })),
      ...range(248).map((n) => jsonEntry({ source: "s", type: `t${n}` })),
      jsonEntry({ source: "s", type: "keys", 3: 1, 4: 1 }),
      jsonEntry({ source: "s", type: "wide", ...range(1002) }),
    ]);
    const found = await discovered(owner, bus, 300, (found) => Object.keys(found).length >= 200);
    assert.deepEqual([Object.keys(found).length, found["s@Keys"]], [200, 20]);
    const { Count, Types } = await callTrestle(owner, "ListUndiscoveredEvents", { EventBusArn: bus });
    const told = (type) => Types.filter((t) => t.Type === type).map((t) => `${t.Count}: ${t.Reason}`);
    assert.deepEqual([Count, ...["keys", "t247", "wide"].flatMap(told)], [
      30 + 49 + 1,
      "30: A discovered schema can have at most 20 versions",
      "1: A registry can have at most 200 schemas",
      "1: A schema can have at most 1000 members, in 255 levels",
    ]);
    const [, { Command }] = await waitForFindings(owner, "UNMATCHED_EVENTS", "UNDISCOVERED_EVENTS");
    assert.match(await follow(owner, { Command }), /^80 events on .* did not fit/);
    await createBus(owner);
  });
});

it("a follower takes the calls, and a new leader goes on discovering", async (t) => {
  const cluster = await startCluster(t);
  const leader = await cluster.leader();
  const [follower] = cluster.others(leader);
  const bus = await createClassicBus(follower);
  await schemas(follower).createDiscoverer({ SourceArn: bus.arn });
  await bus.put({ a: 1 });
  await discovered(follower, bus.arn, 1, (found) => found["shop@Placed"]);
  await leader.kill();
  await cluster.leader();
  await bus.put({ a: 2 }, { b: 3 });
  await bus.putEntries([bus.entry({}, { DetailType: "Last" })]);
  const found = await discovered(follower, bus.arn, 4, (found) => found["shop@Last"]);
  assert.deepEqual(found, { "shop@Last": 1, "shop@Placed": 2 });
});
