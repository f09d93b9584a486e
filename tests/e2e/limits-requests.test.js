// The edges of the limits on requests and events that limits-edges.test.js leaves out.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { createBus, range, readBus } from "./support/bus.js";
import { classic } from "./support/classic.js";
import { sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, sized, text, times } from "./support/edges.js";
import { createQueue } from "./support/queue.js";
import { callQuery } from "./support/queue-wire.js";
import { callTrestle } from "./support/signed.js";
import { offerSource } from "./support/sources.js";
import { BUDGET_BYTES, LEAST_MEMORY, MiB } from "./support/usage.js";
import { createWebhookSource, tokenAuth } from "./support/webhook-source.js";

const INVALID = /^InvalidInputException/;

describe("the edge of the limit on", () => {
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  let bus, queue, partner, Source;
  before(async () => {
    [bus, queue, partner] = await Promise.all(
      [createBus, createQueue, createAccount].map((f) => f(daemon)),
    );
    Source = await offerSource(partner, await createAccount(daemon));
  });

  /** Besides these, the form has its action and version. */
  async function listQueues(form) {
    const { error } = await callQuery(daemon, "ListQueues", form);
    if (error) throw Object.assign(new Error(error.Message), { name: error.Code });
  }
  const FORM = "Action=ListQueues&Version=2012-11-05&Unknown=";
  const putAsPartner = (...details) =>
    classic(partner).putPartnerEvents({
      Entries: details.map((Detail) => ({ Source, DetailType: "d", Detail })),
    });
  const copying = (MetadataHttpHeaders) =>
    createWebhookSource(daemon, tokenAuth("a token"), { MetadataHttpHeaders });

  itHasEdges([
    ["a body in Query", 4 * MiB, (n) => listQueues({ Unknown: text(n - FORM.length) }), /body/],
    ["its fields", 10_000, (n) => listQueues(mapOf(n - 2, "v")), /^MalformedQueryString.*10000/],
    [
      "a list in SQS",
      10_000,
      (n) => queue.call("getQueueAttributes", { AttributeNames: times(n, "All") }),
      /^InvalidParameterValue.*10000/,
    ],
    [
      "a list in CBOR",
      10_000,
      (n) =>
        callTrestle(daemon, "ShareEventBus", {
          EventBusArn: bus,
          Shares: times(n, { AccountId: partner.account, Access: "none" }),
        }),
      /^InvalidInputException.*10000/,
    ],
    [
      "a page of a classic list",
      100,
      (n) => classic(daemon).listRules({ Limit: n }),
      /^Validation/,
    ],
    [
      "a page of unmatched events",
      1000,
      (n) => callTrestle(daemon, "CountUnmatchedEvents", { MaxResults: n }),
      INVALID,
    ],
    [
      "a page of the audit log",
      1000,
      (n) => callTrestle(daemon, "LookupAuditRecords", { MaxResults: n }),
      INVALID,
    ],

    ["a partner's entries", 20, (n) => putAsPartner(...times(n, "{}")), /^Validation/],
    [
      "their size",
      MiB - 1,
      (n) => putAsPartner(sized(n - `${Source}d`.length, (s) => JSON.stringify({ s }))),
      /^Validation.*Total size/,
    ],
    ["copied headers", 20, (n) => copying(range(n).map((k) => `x-${k}`)), INVALID],
  ]);

  it("a webhook request, with its copied headers, is at 1 MiB", async () => {
    const hook = await copying(["x-a"]);
    const post = (length, expected) =>
      hook.post(
        { "X-Token": "a token", "x-a": "value" },
        { body: sized(length - "x-avalue".length, JSON.stringify), ...expected },
      );
    await post(MiB);
    await post(MiB + 1, { status: 400, why: /1048576/ });
  });

  it("a copied header is at 1024", async () => {
    const hook = await copying(["x-a", "x-b"]);
    await hook.post({ "X-Token": "a token", "x-a": text(1024), "x-b": text(1025) });
    const [{ Metadata }] = await readBus(daemon, hook.bus);
    assert.deepEqual(Metadata, { "x-a": text(1024) });
  });

  it("a ClientToken's life is at the deletion of its resource", async () => {
    const create = (Name) => createBus(daemon, { Name, ClientToken: "token" });
    const EventBusArn = await create("first");
    await assert.rejects(create("second"), /^IdempotentParameterMismatch/);
    await daemon.client.deleteEventBus({ EventBusArn });
    await create("second");
  });

  itStaysWithin(daemon, BUDGET_BYTES / 2);
});
