import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  subscribe,
} from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import {
  FIFO,
  WITH_METADATA,
  createRoute,
  publishInOrder,
  subscribeWebhook,
} from "./support/route.js";
import { suiteScope } from "./support/scope.js";
import { Controls, filtering } from "./support/subscriber.js";
import { startWebhook } from "./support/webhook.js";

const ORDER = { kind: "order", total: 120, tags: ["new", "gift"], buyer: { city: "Zürich" } };
const REFUND = { kind: "refund", total: 5.5, note: null };

/** Each event's name is its DeduplicationId. */
async function publishSamples(daemon, bus) {
  const [order, refund] = [{ tenant: "a", tier: "1" }, { tenant: "b" }];
  await publish(daemon, bus, [
    jsonEntry(ORDER, { id: "order", group: "eu-1", metadata: order }),
    jsonEntry(REFUND, { id: "refund", group: "us-1", metadata: refund }),
    jsonEntry("order", { id: "scalar" }),
    rawEntry(JSON.stringify(ORDER), {
      ...{ id: "binary", group: "eu-2", metadata: order },
      type: "application/octet-stream",
    }),
  ]);
  const envelope = { Source: "shop", DetailType: "Placed", Detail: JSON.stringify(ORDER) };
  const SystemMetadata = { DeduplicationId: "envelope", EventGroupId: "eu-1" };
  await daemon.client.putEvents({ EventBusArn: bus, Entries: [{ ...envelope, SystemMetadata }] });
}

const JSON_EVENTS = ["order", "refund", "scalar", "envelope"];

/** `[patterns, the events that they select]` */
const SELECTIONS = [
  [{ DATA: { kind: ["order"] } }, ["order"]],
  [{ DATA: { detail: { kind: ["order"] } } }, ["envelope"]],
  [{ DATA: { source: ["shop"], "detail-type": ["Placed"] } }, ["envelope"]],
  [{ DATA: { kind: ["order"], total: [5.5] } }, []],
  [{ DATA: { total: [{ numeric: [">", 5, "<", 120] }] } }, ["refund"]],
  [{ DATA: { tags: ["gift"] } }, ["order"]],
  [{ DATA: { note: [null] } }, ["refund"]],
  [{ DATA: { kind: [{ "anything-but": "order" }] } }, ["refund"]],
  [{ DATA: { kind: [{ wildcard: "*r*d*" }] } }, ["order", "refund"]],
  [{ DATA: { buyer: { city: [{ suffix: "ürich" }] } } }, ["order"]],
  [{ DATA: { $or: [{ kind: ["refund"] }, { source: ["shop"] }] } }, ["refund", "envelope"]],
  [{ DATA: [{ kind: ["refund"] }, { total: [120] }] }, ["order", "refund"]],
  [{ DATA: { absent: [{ exists: false }] } }, JSON_EVENTS],
  [{ METADATA: { tenant: ["a"] } }, ["order", "binary"]],
  [{ METADATA: { tenant: ["b", "c"] } }, ["refund"]],
  [{ METADATA: { tenant: ["a", "b"], tier: ["1"] } }, ["order", "binary"]],
  [{ METADATA: { tier: [1] } }, []],
  [{ METADATA: { kind: ["order"] } }, []],
  [{ SYSTEM_METADATA: { EventGroupId: [{ prefix: "eu-" }] } }, ["order", "binary", "envelope"]],
  [{ SYSTEM_METADATA: { DeduplicationId: ["scalar"] } }, ["scalar"]],
  [{ SYSTEM_METADATA: { ContentType: ["application/octet-stream"] } }, ["binary"]],
  [{ SYSTEM_METADATA: { ContentType: ["application/eventbridge+json"] } }, ["envelope"]],
  [{ SYSTEM_METADATA: { "aws:Source": ["shop"], "aws:DetailType": ["Placed"] } }, ["envelope"]],
  [
    { SYSTEM_METADATA: { "aws:Source": [{ exists: false }] } },
    ["order", "refund", "scalar", "binary"],
  ],
  [{ SYSTEM_METADATA: { "aws:SequenceNumber": ["10000000000000000001"] } }, ["refund"]],
  [{ SYSTEM_METADATA: { "aws:SequenceNumber": [{ numeric: [">", 0] }] } }, []],
  [{ SYSTEM_METADATA: { "trestle:GroupSequence": ["2"] } }, ["envelope"]],
  [{ DATA: { total: [120] }, METADATA: { tenant: ["b"] } }, []],
  [{ METADATA: { tenant: ["a"] }, SYSTEM_METADATA: { EventGroupId: ["eu-2"] } }, ["binary"]],
  [
    {
      DATA: { total: [{ exists: true }] },
      METADATA: { tenant: ["a", "b"] },
      SYSTEM_METADATA: { EventGroupId: [{ prefix: "eu" }] },
    },
    ["order"],
  ],
];

const alternatives = (field, count) => ({ $or: range(count).map((n) => ({ [field]: [n] })) });
const withFilters = (...Filters) => ({ FilterConfiguration: { Filters } });
const data = (pattern) => filtering({ DATA: pattern });
const padded = (length) => ({ a: ["x".repeat(length - '{"a":[""]}'.length)] });

/** `[input, reason]` */
const REFUSALS = {
  "a language alone": [
    { FilterConfiguration: { Language: "EVENT_BRIDGE_PATTERN" } },
    /FilterConfiguration/,
  ],
  "an empty list": [withFilters(), /filterConfiguration\.filters.*greater than or equal to 1/],
  "another language": [
    { FilterConfiguration: { ...data({ a: [1] }).FilterConfiguration, Language: "SQL" } },
    /enum value set: \[EVENT_BRIDGE_PATTERN\]/,
  ],
  "another scope": [filtering({ BODY: { a: [1] } }), /\[DATA, METADATA, SYSTEM_METADATA\]/],
  "no scope": [withFilters({ Pattern: '{"a":[1]}' }), /scope.*must not be null/],
  "an empty pattern": [data(""), "Filter pattern must not be empty"],
  "a scope twice": [
    withFilters(...range(2).map((n) => ({ Scope: "DATA", Pattern: `{"a":[${n}]}` }))),
    "Duplicate filter scope: DATA",
  ],
  "two patterns of 2,048 bytes": [
    filtering({ DATA: padded(2048), METADATA: padded(2048) }),
    "FilterConfiguration exceeds maximum size of 4096 bytes",
  ],
  "a pattern of 4,097 bytes": [data(padded(4097)), /4096/],
  "bad JSON": [data('{"a":[1]'), /JSON/],
  "a scalar pattern": [data("1"), /Filter is not an object/],
  "an empty object": [data({}), /Empty objects are not allowed|must not be empty/],
  "an empty array of values": [data({ a: [] }), /Empty arrays are not allowed/],
  "a bare value": [data({ a: 1 }), /"a" must be an object or an array/],
  "an unknown operator": [data({ a: [{ like: "x" }] }), /Unrecognized match type like/],
  "a numeric prefix": [data({ a: [{ prefix: 1 }] }), /prefix match pattern must be a string/],
  "two stars in a row": [
    data({ a: [{ wildcard: "a**" }] }),
    /Consecutive wildcard characters at pos 2/,
  ],
  "a wildcard that is too complex": [
    data({ a: [{ wildcard: "*:*:*:*:*:event-bus/*" }] }),
    /Rule is too complex/,
  ],
  "a block without bits": [data({ a: [{ cidr: "10.0.0.0" }] }), /Malformed CIDR, one '\/'/],
  "a comparison with text": [data({ a: [{ numeric: [">", "1"] }] }), /Value of > must be numeric/],
  "over 1,000 combinations": [
    data({ x: alternatives("a", 32), y: alternatives("b", 32) }),
    /over 1000 rule combinations/,
  ],
  "an operator on METADATA": [
    filtering({ METADATA: { a: [{ prefix: "x" }] } }),
    /no operators or nesting/,
  ],
  "nesting in METADATA": [filtering({ METADATA: { a: { b: ["x"] } } }), /no operators or nesting/],
  "a root array on METADATA": [filtering({ METADATA: [{ a: ["x"] }] }), /object/],
  "a root array on SYSTEM_METADATA": [filtering({ SYSTEM_METADATA: [{ a: ["x"] }] }), /object/],
};

describe("filters", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const scope = suiteScope();

  // Subscribers at the tail share one matcher, and those that are behind do not.
  describe("select the same events live and in a replay:", () => {
    const settings = (patterns) => ({ ...filtering(patterns), ...WITH_METADATA });
    const live = new Map();
    let bus;
    before(async () => {
      bus = await createBus(daemon);
      for (const [patterns] of SELECTIONS) {
        live.set(patterns, await subscribeWebhook(scope, daemon, bus, settings(patterns)));
      }
      await publishSamples(daemon, bus);
    });

    for (const [patterns, expected] of SELECTIONS) {
      it(JSON.stringify(patterns), async (t) => {
        const input = { ...settings(patterns), ...FROM_HORIZON };
        for (const route of [live.get(patterns), await subscribeWebhook(t, daemon, bus, input)]) {
          const names = (await route.received()).map((e) => e.SystemMetadata.DeduplicationId);
          assert.deepEqual(names.sort(), [...expected].sort());
        }
      });
    }
  });

  it("see aws:DeliveryType as each subscriber does", async (t) => {
    const bus = await createBus(daemon);
    const only = (type) => {
      const filter = filtering({ SYSTEM_METADATA: { "aws:DeliveryType": [type] } });
      return subscribeWebhook(t, daemon, bus, { ...FIFO, ...FROM_HORIZON, ...filter });
    };
    const routes = [];
    for (const value of ["a", "b"]) {
      await publishInOrder(daemon, bus, [value]);
      routes.push(await only("REPLAY"), await only("LIVE"));
    }
    await publishInOrder(daemon, bus, ["c"]);

    const received = await Promise.all(routes.map((route) => route.received()));
    assert.deepEqual(received, [["a"], ["b", "c"], ["a", "b"], ["c"]]);
  });

  it("keep many subscribers apart, also as some are deleted", async (t) => {
    const [bus, webhook] = [await createBus(daemon), await startWebhook(t)];
    const add = (n) => subscribe(daemon, bus, `${webhook.url}/${n}`, data({ key: [n % 20] }));
    const arns = await Promise.all(range(40).map(add));
    const isKept = (n) => n % 3 > 0;
    for (const [n, SubscriberArn] of arns.entries()) {
      if (!isKept(n)) await daemon.client.deleteSubscriber({ SubscriberArn });
    }
    const events = range(25).map((key) => ({ key }));
    await publishInOrder(daemon, bus, events);

    const kept = range(40).filter(isKept);
    for (const n of kept) await new Controls(daemon, arns[n]).caughtUp();
    assert.deepEqual(
      webhook.calls.map(({ url, text }) => `${url} ${text}`).sort(),
      kept.map((n) => `/hook/${n} [{"key":${n % 20}}]`).sort(),
    );
  });

  it("keep a group's order past events that they leave out", async (t) => {
    const { put, received } = await createRoute(t, daemon, { ...FIFO, ...data({ rest: [0] }) });
    const events = range(500).map((n) => ({ n, rest: n % 7 }));
    await put(...events);
    assert.deepEqual(
      await received(),
      events.filter(({ rest }) => rest === 0),
    );
  });

  it("may have exactly 1,000 combinations", async (t) => {
    const filter = data({ x: alternatives("a", 40), y: alternatives("b", 25) });
    const { put, received } = await createRoute(t, daemon, filter);
    await put({ x: { a: 39 }, y: { b: 25 } }, { x: { a: 39 }, y: { b: 24 } });
    assert.deepEqual(await received(), [{ x: { a: 39 }, y: { b: 24 } }]);
  });

  describe("are refused at create and at update, with the reason, for", () => {
    let route, described;
    before(async () => {
      route = await createRoute(scope, daemon, data({ kept: [true] }));
      described = await route.controls.describe();
    });
    const create = (input) => subscribe(daemon, route.bus, route.webhook.url, input);

    for (const [name, [input, reason]] of Object.entries(REFUSALS)) {
      it(name, async () => {
        await refused(create(input), "InvalidInput", reason);
        await refused(route.controls.update(input), "InvalidInput", reason);
        assert.deepEqual(await route.controls.describe(), described);
        const { Subscribers } = await daemon.client.listSubscribers({ EventBusArn: route.bus });
        assert.equal(Subscribers.length, 1);
      });
    }

    it("an empty block, though only at create", async () => {
      await refused(create({ FilterConfiguration: {} }), "InvalidInput", /FilterConfiguration/);
    });
  });
});
