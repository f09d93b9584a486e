// Clients that keep going through a load balancer, and a record of what they were told.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonEntry, range } from "./bus.js";
import { sdkClient } from "./client.js";
import { Random } from "./faults.js";
import { outputOf, send, signedRequest } from "./signed.js";
import { KiB } from "./usage.js";
import { waitUntil } from "./wait.js";

/** Those who give up leave requests behind that may be stored late. The rest hear late replies. */
const PUBLISHERS = [true, false].flatMap((withIds) =>
  [500, 500, 0, 0].map((requestTimeout) => ({ withIds, requestTimeout })),
);
const GROUPS_PER_PUBLISHER = 4;
const OUTAGE_STATUSES = [502, 503, 504];

/** Returns an error that an outage explains, and throws any other. */
function excuse(error) {
  const isOutage =
    ["ECONNRESET", "EPIPE"].includes(error.code) ||
    error.name === "TimeoutError" ||
    OUTAGE_STATUSES.includes(error.$metadata?.httpStatusCode);
  if (!isOutage) throw error;
  return error;
}

/**
 * Each publisher has groups of its own and one request under way. One with deduplication ids sends
 * it until it is acknowledged. One without sends it once, so only the cluster could double it.
 *
 * A request has `events` and a `fate`: "acknowledged", "refused" if it was told that nothing was
 * stored, or "unknown". An event has its `data`, `group`, `id`, `request`, and its `identity` once
 * it is acknowledged.
 */
export class Traffic {
  events = []; // By `data.serial`, which grows within a publisher.
  counts = { acknowledged: 0, refused: 0, unknown: 0, resent: 0, deduplicated: 0, reads: 0 };
  #proxy;
  #bus;
  #latest = null; // The acknowledged event that was sent last.
  #stopping = false;
  #fault = null;
  #clients;

  constructor(proxy, bus) {
    this.#proxy = proxy;
    this.#bus = bus;
    const clients = [this.#read(), ...PUBLISHERS.map((kind, i) => this.#publish(kind, i))];
    this.#clients = clients.map((client) => client.catch((error) => (this.#fault ??= error)));
  }

  /** Waits until an event that has not been sent yet is acknowledged. */
  async flows() {
    const next = this.events.length;
    await waitUntil("publishing goes on", () => this.#fault || this.#latest?.data.serial >= next);
    assert.ifError(this.#fault);
  }

  /** Waits for the attempts under way, and makes no more. */
  async stop() {
    this.#stopping = true;
    await Promise.all(this.#clients);
    assert.ifError(this.#fault);
  }

  async #publish({ withIds, requestTimeout }, number) {
    const random = new Random(`publisher ${number}`);
    const client = sdkClient(this.#proxy.url, {
      maxAttempts: withIds ? 3 : 1,
      requestHandler: { requestTimeout, throwOnRequestTimeout: true },
    });
    const earlier = [];
    while (!this.#stopping) {
      const request = this.#newRequest(random, withIds);
      await this.#attempt(client, request);
      while (withIds && request.fate !== "acknowledged" && !this.#stopping) {
        this.counts.resent += 1;
        await this.#attempt(client, request);
      }
      this.counts[request.fate] += 1;
      earlier.push(request);
      if (withIds && random.below(8) === 0) await this.#attempt(client, random.pick(earlier));
      await sleep(random.below(40));
    }
    client.destroy();
  }

  #newRequest(random, withIds) {
    const request = { fate: null };
    request.events = range(1 + random.below(10)).map(() => {
      const serial = this.events.length;
      const filler = randomBytes(random.pick([8, 8, 100, KiB])).toString("base64");
      const group = `${random.stream}, group ${random.below(GROUPS_PER_PUBLISHER)}`;
      const id = withIds ? `id-${serial}` : undefined;
      this.events.push({ data: { serial, filler }, group, id, request });
      return this.events[serial];
    });
    return request;
  }

  async #attempt(client, request) {
    const Entries = request.events.map(({ data, group, id }) => jsonEntry(data, { group, id }));
    const reply = await client.putRawEvents({ EventBusArn: this.#bus, Entries }).catch(excuse);
    const isOnlyAttempt = request.fate === null && reply.$metadata?.attempts === 1;
    if (reply instanceof Error) {
      const isRefused = isOnlyAttempt && reply.message.includes("Nothing was stored");
      if (request.fate !== "acknowledged") request.fate = isRefused ? "refused" : "unknown";
      return sleep(50); // The balancer fails at once while no node is ready.
    }

    for (const [i, event] of request.events.entries()) {
      const { SuccessCode, EventId, SequenceNumber } = reply.Entries[i];
      const name = `Event ${event.data.serial}`;
      if (isOnlyAttempt) assert.equal(SuccessCode, "PUBLISHED", `${name} is new`);
      if (event.identity) assert.equal(SuccessCode, "DEDUPLICATED", `${name} is a repeat`);
      if (SuccessCode === "DEDUPLICATED") this.counts.deduplicated += 1;
      event.identity ??= { EventId, SequenceNumber };
      assert.deepEqual({ EventId, SequenceNumber }, event.identity, `${name} has changed`);
      if (!(this.#latest?.data.serial > event.data.serial)) this.#latest = event;
    }
    request.fate = "acknowledged";
  }

  /** Whichever node answers, even a deposed leader, must show what was just acknowledged. */
  async #read() {
    while (!this.#stopping) {
      await sleep(20);
      const event = this.#latest;
      if (!event) continue;
      const FromSequenceNumber = event.identity.SequenceNumber;
      const input = { EventBusArn: this.#bus, FromSequenceNumber, MaxResults: 1 };
      const request = await signedRequest(this.#proxy, "ReadEvents", input, { service: "Trestle" });
      const reply = await send(this.#proxy, request).catch(excuse);
      if (reply instanceof Error || OUTAGE_STATUSES.includes(reply.status)) continue;
      const shown = outputOf(reply).Events.map((text) => JSON.parse(text).Data);
      assert.deepEqual(shown, [event.data], `A read misses event ${event.data.serial}`);
      this.counts.reads += 1;
    }
  }
}
