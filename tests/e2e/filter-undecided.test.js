// An event whose repeated keys take a filter past its bound is neither delivered nor dropped.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, range, rawEntry } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { FIFO, subscribeWebhook } from "./support/route.js";

// Twenty fields compete for nineteen arrays, each of which can serve only one.
const fields = range(20).map((n) => `f${n}`);
const a = Object.fromEntries(fields.map((field) => [field, [1]]));
const array = `"a":${JSON.stringify(fields.map((field) => ({ [field]: 1 })))}`;
const TANGLED = `{"name":"tangled",${range(19).map(() => array)}}`;
const Pattern = JSON.stringify({ $or: [{ a }, { name: ["before", "after"] }] });
const FILTERED = { FilterConfiguration: { Filters: [{ Scope: "DATA", Pattern }] } };

const namesOf = (payloads) => payloads.map(({ name }) => name);

describe("an event that a filter cannot decide", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const [name, inputs] of [
    ["a lone subscriber", [FIFO]],
    ["each of several subscribers", [FIFO, {}]],
  ]) {
    it(`goes on the failure list of ${name}, until it is redriven`, async (t) => {
      const bus = await createBus(daemon);
      const routes = await Promise.all(
        inputs.map((input) => subscribeWebhook(t, daemon, bus, { ...input, ...FILTERED })),
      );
      await publish(daemon, bus, [
        jsonEntry({ name: "before" }, { group: "g" }),
        rawEntry(TANGLED, { group: "g" }),
        jsonEntry({ name: "after" }, { group: "g" }),
      ]);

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
});
