// Contracts: what a schema admits, and what becomes of the events that break one.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import { createAccount } from "./support/accounts.js";
import { createBus, jsonEntry, range, rawEntry } from "./support/bus.js";
import { readData, subscribe } from "./support/bus.js";
import { Authority } from "./support/certificates.js";
import { classic } from "./support/classic.js";
import { fails, json, nameOf, trestle } from "./support/cli.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { Contract, enforce } from "./support/contracts.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { casesFrom } from "./support/json-schema-cases.js";
import { createPipe, waitForReason } from "./support/pipes.js";
import { createQueue } from "./support/queue.js";
import { ClassicBus, createClassicBus, detailsOf } from "./support/rules.js";
import { Confluent, PROTOBUF, confluentFrame, protobufBytes, record } from "./support/schemas.js";
import { schemas } from "./support/schema-registry.js";
import { suiteScope } from "./support/scope.js";
import { offerSource } from "./support/sources.js";
import { Controls } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";
import { createWebhookSource, tokenAuth } from "./support/webhook-source.js";

const NUMBERED = { type: "object", required: ["n"], properties: { n: { type: "number" } } };
const NOT_A_NUMBER = 'n is "ten"; the contract wants a number';
const TYPO = "The contract has no type `order.crated` from `shop`: did you mean `order.created`?";
const ORDERS = { "order.created": NUMBERED };
const GOOD = ["order.created", { n: 1 }];
const BAD = ["order.created", { n: "ten" }];
const MISSPELT = ["order.crated", { n: 2 }];

const authority = new Authority(suiteScope());
const daemon = sharedDaemon({ args: ["--target-ca", authority.certPath] });
const enforced = async (bound) => enforce(daemon, await createBus(daemon), bound);
const messagesOf = ({ Entries }) => Entries.map(({ ErrorMessage }) => ErrorMessage);

describe("a schema", () => {
  it("admits what ajv does", async () => {
    const seed = Number(process.env.SEED ?? 1);
    const cases = casesFrom(seed);
    // Without allErrors, ajv skips `contains` for an array that is shorter than its `prefixItems`.
    const options = { strict: false, meta: false, validateSchema: false, allErrors: true };
    const references = [new Ajv(options), new Ajv2020(options)];
    references[1].opts.unevaluated = false; // With it, some of the code that ajv makes throws.
    const contract = await enforced();
    const verdicts = { true: 0, false: 0 };
    for (const n of range(Number(process.env.SCHEMAS ?? 60))) {
      const schema = cases.schema(n % 2 === 1);
      const values = range(25).map(() => cases.value());
      const admits = references[n % 2].compile(schema);
      await contract.approve("t", schema);
      const messages = await contract.offer(...values.map((value) => ["t", value]));
      for (const [i, value] of values.entries()) {
        const story = JSON.stringify({ seed, schema, value, message: messages[i] });
        assert.equal(!messages[i], admits(value), story);
        verdicts[!messages[i]]++;
      }
    }
    assert.ok(verdicts.true > 200 && verdicts.false > 200, JSON.stringify(verdicts));
  });

  it("names the field, and what it wants there", async () => {
    const line = { properties: { price: { type: "number" } } };
    const kind = (name, required) => ({ properties: { kind: { const: name } }, required });
    const union = { oneOf: [kind("card", ["pan"]), kind("bank", ["iban"])] };
    const closed = { anyOf: [line, kind("a")], unevaluatedProperties: false };
    const openApi = (all) => ({ openapi: "3.0.0", components: { schemas: all } });
    const note = { type: "string", nullable: true };
    const notes = openApi({ Note: note, Notes: { items: { $ref: "#/components/schemas/Note" } } });
    const lines = { lines: [{}, { price: 1 }, { price: "ten" }] };
    const rows = [
      // A schema, a value that it admits, one that it does not, and why.
      [{ properties: { lines: { items: line } } }, {}, lines, '.lines[2].price is "ten"; a number'],
      [notes, [null], [1], "[0] is 1; a string or null"],
      [{ anyOf: [note, { type: "array" }] }, [], 1, " is 1; an array or a string or null"],
      [union, { kind: "card", pan: 1 }, { kind: "bank" }, /^detail.iban is missing/],
      [union, { kind: "bank", iban: 1 }, { kind: "cash" }, /^detail.kind is "cash"/],
      [closed, { price: 1, kind: "a" }, { price: 1, kind: "b" }, /^detail.kind is "b".*no such/],
      [{ contains: { const: 1 }, unevaluatedItems: note }, [1, "a"], [1, 2], /^detail\[1\] is 2/],
      [{ additionalProperties: false }, {}, { "a.b\n": 1 }, /^detail\["a.b\\u000a"\] is 1/],
      [{ minimum: 0, exclusiveMinimum: true }, 1, 0, " is 0; more than 0"],
      [{ multipleOf: 0.01 }, 19.99, 19.995, " is 19.995; a multiple of 0.01"],
      [{ enum: ["new", 1] }, Buffer.from("1.0"), "old", ' is "old"; "new" or 1'],
      [{ maxLength: 1 }, "😀", "é😀", " has 2 characters; at most 1"],
      [{ format: "int64" }, Buffer.from("9223372036854775807"), Buffer.from("1e999"), /int64/],
      [{ format: "date-time" }, "2024-02-29T23:59:60.5+01:00", "2023-02-29T00:00:00Z", /date-t/],
      [{ format: "uuid" }, "123E4567-e89b-12d3-a456-426614174000", "123", /uuid/],
      [{ format: "email" }, "a.b@example.com", "a@-b", /email/],
      [{ format: "uri" }, "urn:a%20b", "/a", /uri/],
      [{ format: "ipv6" }, "::1", "::1\0", /ipv6/],
      [{ format: "byte" }, "YQ==", "YQ=a", /byte/],
      [{ not: { pattern: "^(a+)+$" } }, "b", `${"a".repeat(60)}b`, /takes too much work/],
      [{ items: { $ref: "#" } }, [[]], Buffer.from("[".repeat(900) + "]".repeat(900)), /deeply/],
    ];
    const contract = await enforced();
    for (const [schema, good, bad, why] of rows) {
      await contract.approve("t", schema);
      const [none, message] = await contract.offer(["t", good], ["t", bad]);
      assert.equal(none, undefined);
      if (why instanceof RegExp) assert.match(message, why);
      else assert.equal(message, `detail${why.replace("; ", "; the contract wants ")}`);
    }
    const twice = (n) => ({ allOf: range(2).map(() => ({ $ref: `#/$defs/${n + 1}` })) });
    await contract.approve("t", { $ref: "#/$defs/0", $defs: { ...range(30).map(twice), 30: {} } });
    assert.match((await contract.offer(["t", 1]))[0], /takes too much work/);
  });

  it("is refused, by name, if some of it would not be honoured", async () => {
    const contract = await enforced();
    for (const [schema, why] of [
      ["{", /not JSON/],
      [{ properties: { a: { requird: [] } } }, /properties.a.requird is not a keyword/],
      [{ $dynamicRef: "#a" }, /\$dynamicRef is not a keyword/],
      [{ format: "iban" }, /format is "iban", which Trestle cannot check/],
      [{ $ref: "other.json" }, /must point into this document/],
      [{ $ref: "#/$defs/none" }, /points at nothing/],
      [{ anyOf: [{ $ref: "#" }] }, /refers to itself/],
      [{ items: { $id: "inner", items: { $ref: "#" } } }, /items.\$id starts a document/],
      [{ type: "text" }, /type must be object/],
      [{ required: true }, /required must be an array of strings/],
      [{ properties: [] }, /properties must be an object/],
      [{ pattern: "(" }, /pattern is refused/],
      [{ openapi: "3.0.0" }, /AWSEvent/],
      [{ allOf: Array(2000).fill({ $ref: "#/x-/9999" }), "x-": Array(10_000).fill({}) }, /too many references/],
      [{ title: "é".repeat(60_000) }, /exceeds the maximum of 100000/],
    ]) {
      await refused(contract.approve("t", schema), "InvalidInput", why);
    }
    assert.deepEqual((await contract.call("DescribeContract")).Bindings, []);
  });
});

describe("a contract that rejects", () => {
  it("fails just that entry of PutEvents, in either API", async () => {
    const contract = await enforced(ORDERS);
    const expected = [`detail.${NOT_A_NUMBER}`, undefined, TYPO, undefined];
    const events = [BAD, GOOD, MISSPELT, ["order.created", { n: 3 }]];
    assert.deepEqual(await contract.offer(...events), expected);
    assert.deepEqual(detailsOf(await readData(daemon, contract.bus)), [{ n: 1 }, { n: 3 }]);

    const [bus, other] = [await createClassicBus(daemon), await createClassicBus(daemon)];
    await enforce(daemon, bus.arn, ORDERS);
    const Entries = events.map(([DetailType, detail]) => bus.entry(detail, { DetailType }));
    const reply = await bus.events.putEvents({ Entries: [...Entries, other.entry()] });
    assert.deepEqual(messagesOf(reply), [...expected, undefined]);
    assert.deepEqual([reply.FailedEntryCount, reply.Entries[0].ErrorCode], [2, "ContractViolation"]);
    const ids = (await bus.read()).map(({ id }) => id);
    assert.deepEqual(ids, [reply.Entries[1].EventId, reply.Entries[3].EventId]);
  });

  it("comes to the same verdicts when they are too much work for an I/O loop", async () => {
    const costly = { ...NUMBERED, patternProperties: { "^s$": { not: { pattern: "^(a+)+$" } } } };
    const heavy = { n: 0, s: `${"a".repeat(60)}b`, ballast: "x".repeat(60_000) };
    const details = [{ n: 1 }, heavy, { n: "ten" }, { n: 2 }];
    const events = details.map((detail) => ["t", detail]);
    const tooMuch = "detail takes too much work to check against the contract";
    const expected = [undefined, tooMuch, `detail.${NOT_A_NUMBER}`, undefined];
    const contract = await enforced({ t: costly });
    await contract.offer(["t", { n: 0 }]); // From here on its schema is compiled.
    assert.deepEqual(await contract.offer(...events), expected);

    const buses = [await createClassicBus(daemon), await createClassicBus(daemon)];
    for (const { arn } of buses) await enforce(daemon, arn, { t: costly });
    const Entries = buses.flatMap((bus) => details.map((d) => bus.entry(d, { DetailType: "t" })));
    assert.deepEqual(messagesOf(await buses[0].events.putEvents({ Entries })), [...expected, ...expected]);

    const from = new Contract(daemon, await createBus(daemon));
    const controls = new Controls(daemon, await subscribe(daemon, from.bus, contract.bus));
    await from.offer(...events);
    await controls.waitForFailures(2);
    await controls.caughtUp();
    const numbers = detailsOf(await readData(daemon, contract.bus)).map(({ n }) => n);
    assert.deepEqual(numbers.sort(), [0, 1, 1, 2, 2]);
  });

  it("checks an envelope or a detail, and has a mode for each kind of breach", async () => {
    const contract = await enforced();
    const properties = { detail: NUMBERED, id: { format: "uuid" }, time: { format: "date-time" } };
    const whole = { required: ["id", "time", "account", "region", "resources"], properties };
    await contract.approve("order.created", whole, { Describes: "ENVELOPE" });
    assert.deepEqual(await contract.offer(GOOD, BAD), [undefined, `detail.${NOT_A_NUMBER}`]);
    await contract.call("PutContract", { BadPayloads: "OFF" });
    assert.deepEqual(await contract.offer(BAD, MISSPELT), [undefined, TYPO]);
    await contract.call("PutContract", { UnknownTypes: "REPORT", BadPayloads: "REJECT" });
    assert.deepEqual((await contract.offer(BAD, MISSPELT)).map(Boolean), [true, false]);
    await contract.call("DeleteContract");
    assert.deepEqual(await contract.offer(BAD), [undefined]);
  });

  it("checks raw, CloudEvents, Avro and Protobuf entries, and webhooks", async (t) => {
    const contract = await enforced(ORDERS);
    const registry = await Confluent.start(t, authority.issue());
    const input = await registry.connect(daemon);
    const avro = registry.avro(record("Order", { source: "string", type: "string", n: "string" }));
    const label = { source: "shop", type: "order.created" };
    const cloud = { type: "application/cloudevents+json" };
    const proto = 'syntax = "proto3"; message O { string source=1; string type=2; string n=3; }';
    const bytes = protobufBytes([proto], "O", { ...label, n: "ten" });
    const Entries = [
      jsonEntry({ ...label, n: 1 }),
      jsonEntry({ ...label, n: "ten" }),
      jsonEntry({ ...label, data: { n: "ten" } }, cloud),
      avro({ ...label, n: "ten" }),
      rawEntry(confluentFrame(registry.add(proto), [0], bytes), { type: PROTOBUF }),
      rawEntry("bytes", { type: "application/octet-stream" }),
    ];
    assert.deepEqual(
      messagesOf(await daemon.client.putRawEvents({ EventBusArn: contract.bus, Entries, ...input })),
      [
        ...[undefined, NOT_A_NUMBER, `data.${NOT_A_NUMBER}`, NOT_A_NUMBER, NOT_A_NUMBER],
        "The contract has no binding for events without a type",
      ],
    );
    const token = "t".repeat(32);
    const hook = await createWebhookSource(daemon, tokenAuth(token), { bus: contract.bus });
    await contract.approve("", NUMBERED, { Source: undefined });
    await hook.postToken(token, { body: '{"n":"ten"}', status: 400, why: /^n is "ten"/ });
    await hook.postToken(token, { body: '{"n":2}' });
    assert.deepEqual(await hook.data(), [{ ...label, n: 1 }, { n: 2 }]);
  });

  it("is not passed by repeating a key", async () => {
    const card = { if: { properties: { kind: { const: "card" } } }, then: { required: ["pan"] } };
    const contract = await enforced({ any: undefined, n: NUMBERED, pay: { items: card } });
    const offer = async (members, type) => {
      const Entries = [rawEntry(`{"source":"shop",${members}}`, { type })];
      return messagesOf(await daemon.client.putRawEvents({ EventBusArn: contract.bus, Entries }))[0];
    };
    const repeated = (key) => `The key \`${key}\` is repeated; the contract wants it once`;
    const cloud = "application/cloudevents+json";
    assert.equal(await offer('"type":"any","type":"z"'), repeated("type"));
    assert.equal(await offer('"type":"any","x":1e999,"\\u0074ype":"z"', cloud), repeated("type"));
    assert.equal(await offer('"type":"any","source":"z"'), repeated("source"));
    assert.equal(await offer('"detail-type":"any","detail-type":"z"'), repeated("detail-type"));
    assert.equal(await offer('"type":"n","data":{"n":1},"data":{}', cloud), repeated("data"));
    assert.equal(await offer('"type":"any","x":1,"x":{"type":1,"type":2}'), undefined);

    const many = range(30_000).map((n) => `"${n}":0,`).join("");
    const payments = [
      '[{"kind":"cash","kind":"card"}]',
      `[{"kind":"cash",${many}"kind":"card"}]`,
      `[{${many}"kind":"cash"},{"kind":"cash"}]`,
    ];
    assert.deepEqual(
      await contract.offer(...payments.map((text) => ["pay", Buffer.from(text)])),
      [repeated("kind"), repeated("kind"), undefined],
    );
    await contract.call("PutContract", { UnknownTypes: "OFF" });
    assert.equal(await offer('"type":"z","type":"n"'), repeated("type"));
  });

  it("holds JSON with both a type and a detail-type to the binding of each", async () => {
    const contract = await enforced({ any: undefined, n: NUMBERED });
    const offer = async (type, detailType, n, options) => {
      const data = { source: "shop", type, "detail-type": detailType, n, data: { n } };
      const Entries = [jsonEntry(data, options)];
      return messagesOf(await daemon.client.putRawEvents({ EventBusArn: contract.bus, Entries }))[0];
    };
    const cloud = { type: "application/cloudevents+json" };
    const asOther = `${NOT_A_NUMBER}, for the event's other type, \`n\``;
    assert.equal(await offer("n", "any", "ten"), asOther);
    assert.equal(await offer("any", "n", "ten"), NOT_A_NUMBER);
    assert.equal(await offer("any", "n", "ten", cloud), `data.${asOther}`);
    assert.equal(await offer("premium", "n", 1), undefined);
    assert.match(await offer("any", "unheard", 1), /no type `unheard`/);
    assert.match(await offer("unheard", "any", 1, cloud), /no type `unheard`/);
    await contract.call("PutContract", { UnknownTypes: "OFF" });
    assert.equal(await offer("premium", "n", "ten"), NOT_A_NUMBER);
    assert.equal(await offer("n", "unheard", "ten"), asOther);
  });

  it("checks a partner's events", async () => {
    const [partner, customer] = [await createAccount(daemon), await createAccount(daemon)];
    const Source = await offerSource(partner, customer);
    const bus = await createClassicBus(customer, { Name: Source, EventSourceName: Source });
    await enforce(customer, bus.arn, ORDERS, { Source });
    const Entries = [GOOD, BAD].map(([DetailType, detail]) => {
      return { Source, DetailType, Detail: JSON.stringify(detail) };
    });
    const reply = await classic(partner).putPartnerEvents({ Entries });
    assert.deepEqual(messagesOf(reply), [undefined, `detail.${NOT_A_NUMBER}`]);
  });

  it("leaves a forward on its sender's failure list, to be redriven", async () => {
    const [from, to] = [new Contract(daemon, await createBus(daemon)), await enforced(ORDERS)];
    const controls = new Controls(daemon, await subscribe(daemon, from.bus, to.bus));
    await from.offer(GOOD, BAD, GOOD);
    const [failure] = await controls.waitForFailures(1);
    assert.equal(failure.ErrorCode, "CONTRACT_VIOLATION");
    assert.match(failure.ErrorMessage, /detail.n is "ten"/);
    await controls.caughtUp();
    await to.approve("order.created");
    await controls.redrive();
    await controls.waitForStatus({ FailedEvents: 0 });
    const numbers = detailsOf(await readData(daemon, to.bus)).map(({ n }) => n);
    assert.deepEqual(numbers, [1, 1, "ten"]);
  });

  it("fails a rule's event and a pipe's message, but not a replay", async () => {
    const [from, to] = [await createClassicBus(daemon), await createClassicBus(daemon)];
    const archive = await to.addArchive();
    await to.put({ n: "old" });
    await archive.waitForCount(1);
    await enforce(daemon, to.arn, { Placed: NUMBERED });
    const { controls } = await from.route({ Arn: to.arn });
    await from.put({ n: "ten" });
    assert.match((await controls.waitForFailures(1))[0].ErrorMessage, /detail.n is "ten"/);

    const queue = await createQueue(daemon);
    await queue.call("sendMessage", { MessageBody: "ten" });
    const TargetParameters = {
      EventBridgeEventBusParameters: { Source: "shop", DetailType: "Placed" },
    };
    const pipe = await createPipe(daemon, queue, to.arn, { TargetParameters });
    await waitForReason(daemon, pipe, /CONTRACT_VIOLATION/);
    await queue.assertCounts({ inFlight: 1 });

    await archive.replay();
    assert.deepEqual(detailsOf(await to.waitForEvents(2)), [{ n: "old" }, { n: "old" }]);
  });

  it("holds on a follower that lags, whichever way it has changed", async (t) => {
    const cluster = await startCluster(t, { proxied: true, ...STEADY });
    const [leader, follower] = await cluster.roles();
    const bus = await createBus(leader);
    const [there, here] = [new Contract(leader, bus), new Contract(follower, bus)];
    const offerAfter = async (change) => {
      await here.call("DescribeContract");
      cluster.network.cutOneWay(leader, follower);
      await change();
      const reply = here.offer(MISSPELT);
      await follower.readiness();
      cluster.network.heal();
      return (await reply)[0];
    };
    assert.equal(await offerAfter(() => enforce(leader, bus, ORDERS)), TYPO);
    assert.equal(await offerAfter(() => there.approve("order.crated")), undefined);
  });
});

describe("a contract", () => {
  it("reports what it lets in, and is run from the command line", async () => {
    const contract = new Contract(daemon, await createBus(daemon));
    const bus = nameOf(contract.bus);
    const binding = `${bus} --source shop --type order.created`;
    await contract.offer(["before", {}]);
    const input = JSON.stringify(NUMBERED);
    await trestle(daemon, `contract approve ${binding} --file -`, { input });
    const events = [BAD, GOOD, MISSPELT, MISSPELT];
    assert.deepEqual((await contract.offer(...events)).filter(Boolean), []);
    const { Types } = await waitUntil("all are counted", async () => {
      const reply = await contract.call("ListContractViolations");
      return reply.UncountedEvents === 0 && reply;
    });
    assert.deepEqual(Types.map((t) => [t.Type, t.Count, t.SampleEventIds.length, t.Reason]).sort(), [
      ["order.crated", 2, 2, TYPO],
      ["order.created", 1, 1, `detail.${NOT_A_NUMBER}`],
    ]);
    assert.match((await trestle(daemon, `contract violations ${bus}`)).stdout, /3 events.*mean/s);
    const modes = await json(daemon, `contract set ${bus} --unknown-types reject`);
    assert.deepEqual([modes.UnknownTypes, modes.BadPayloads], ["REJECT", "REPORT"]);
    const { stdout } = await trestle(daemon, `contract describe ${binding}`);
    assert.match(stdout, /shop +order.created +inline +DETAIL.*"required"/s);
    await trestle(daemon, `contract remove ${binding}`);
    await fails(daemon, `contract remove ${binding}`, /has no binding/);
    assert.match((await contract.offer(GOOD))[0], /has no type `order.created`/);
    await trestle(daemon, `contract delete ${bus}`);
    assert.equal((await contract.call("DescribeContract")).UnknownTypes, "OFF");
  });

  it("takes a discovered schema only when it is approved, version by version", async () => {
    const bus = await createClassicBus(daemon);
    const contract = new Contract(daemon, bus.arn);
    const proposed = (version) =>
      waitUntil(`version ${version} waits`, async () => {
        const { Proposals } = await contract.call("DescribeContract");
        return Proposals[0]?.SchemaVersion === version && Proposals[0];
      });
    const offer = async (...details) =>
      messagesOf(await bus.events.putEvents({ Entries: details.map((d) => bus.entry(d)) }));
    const approve = `contract approve classic:${bus.name} --type Placed --proposal`;
    await schemas(daemon).createDiscoverer({ SourceArn: bus.arn });
    await bus.put({ n: 1 });
    const { SchemaArn } = await proposed("1");
    const binding = await contract.call("ApproveSchema", { SchemaArn, SchemaVersion: "1" });
    assert.deepEqual([binding.Source, binding.Type, binding.Describes], ["shop", "Placed", "ENVELOPE"]);
    await fails(daemon, approve, /no such proposal/);
    await bus.put({ n: "ten" });
    assert.equal((await proposed("2")).ApprovedVersion, "1");
    await contract.call("PutContract", { BadPayloads: "REJECT" });
    assert.deepEqual(await offer({ n: 2 }, { n: "ten" }), [undefined, `detail.${NOT_A_NUMBER}`]);
    await trestle(daemon, approve);
    assert.deepEqual(await offer({ n: "ten" }), [undefined]);

    const stranger = await createAccount(daemon);
    const theirs = new Contract(stranger, await createBus(stranger));
    await refused(theirs.call("ApproveSchema", { SchemaArn, SchemaVersion: "1" }), "AccessDenied");
    const missing = { SchemaArn, SchemaVersion: "9" };
    await refused(contract.call("ApproveSchema", missing), "ResourceNotFound");
  });

  it("says who approved what, survives kill -9, and goes with its bus", async () => {
    const owner = await createAccount(daemon, { Quotas: { MaxResources: 2 } });
    const bus = await createClassicBus(owner);
    const contract = await enforce(owner, bus.arn);
    const binding = await contract.approve("Placed", NUMBERED);
    assert.equal(binding.ApprovedWithKey, owner.keyId);
    assert.deepEqual([binding.Describes, JSON.parse(binding.Schema)], ["DETAIL", NUMBERED]);
    assert.ok(binding.ApprovedBy.includes(owner.account) && binding.ApprovedAt);
    await refused(contract.approve("Paid"), "LimitExceeded");
    await bus.events.updateEventBus({ Name: bus.name, Description: "changed" });
    for (const restart of ["killAndRestart", "restart"]) {
      await daemon[restart]();
      const described = await contract.call("DescribeContract", { Source: "shop", Type: "Placed" });
      assert.deepEqual(described.Bindings, [binding]);
      const reply = await bus.events.putEvents({ Entries: [bus.entry({ n: "ten" })] });
      assert.deepEqual(messagesOf(reply), [`detail.${NOT_A_NUMBER}`]);
    }
    await bus.events.deleteEventBus({ Name: bus.name });
    await enforce(owner, new ClassicBus(owner).arn, { a: undefined, b: undefined });
  });
});
