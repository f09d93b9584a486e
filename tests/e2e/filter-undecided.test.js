// An event whose repeated keys take a filter past its bound is neither delivered nor dropped.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, range, rawEntry } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { FIFO, subscribeWebhook } from "./support/route.js";
import { retrying } from "./support/subscriber.js";

// Twenty fields compete for nineteen arrays, each of which can serve only one.
const fields = range(20).map((n) => `f${n}`);
const a = Object.fromEntries(fields.map((field) => [field, [1]]));
const array = `"a":${JSON.stringify(fields.map((field) => ({ [field]: 1 })))}`;
const TANGLED = `{"name":"tangled",${range(19).map(() => array)}}`;
const Pattern = JSON.stringify({ $or: [{ a }, { name: ["before", "after"] }] });
const FILTERED = { FilterConfiguration: { Filters: [{ Scope: "DATA", Pattern }] } };
const ENTRIES = [
  jsonEntry({ name: "before" }, { group: "g" }),
  rawEntry(TANGLED, { group: "g" }),
  jsonEntry({ name: "after" }, { group: "g" }),
];

const namesOf = (payloads) => payloads.map(({ name }) => name);

describe("an event that a filter cannot decide", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const [name, inputs] of [
    ["a lone subscriber", [{ ...FIFO, ...retrying(5) }]],
    ["each of several subscribers", [{ ...FIFO, ...retrying(5) }, {}]],
  ]) {
    it(`goes on the failure list of ${name}, until it is redriven`, async (t) => {
      const bus = await createBus(daemon);
      const routes = await Promise.all(
        inputs.map((input) => subscribeWebhook(t, daemon, bus, { ...input, ...FILTERED })),
      );
      await publish(daemon, bus, ENTRIES);

      for (const { controls, webhook, received } of routes) {
        const [failure] = await controls.waitForFailures(1);
        assert.equal(failure.ErrorCode, "FILTER_UNDECIDED");
        assert.match(failure.ErrorMessage, /repeats keys/);
        assert.deepEqual(namesOf(await received()).sort(), ["after", "before"]);

        await controls.redrive();
        await webhook.waitForDelivered(3);
        assert.equal(webhook.delivered[2].name, "tangled");
      }
    });
  }

  it("holds its FIFO group without a retry policy, and a redrive keeps the order", async (t) => {
    const bus = await createBus(daemon);
    const route = await subscribeWebhook(t, daemon, bus, { ...FIFO, ...FILTERED });
    await publish(daemon, bus, ENTRIES);
    await route.controls.waitForFailures(1, "RETRYING");
    assert.deepEqual(namesOf(route.webhook.delivered), ["before"]);
    await route.controls.redrive();
    assert.deepEqual(namesOf(await route.received()), ["before", "tangled", "after"]);
  });
});
