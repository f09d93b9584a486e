// Publishers, a FIFO subscriber, and an account of what the daemon has promised them.
import assert from "node:assert/strict";
import { createBus, jsonEntry, range, sequenceNumber, subscribe, uniqueName } from "./bus.js";
import { Random, eventsFrom } from "./faults.js";
import { callTrestle } from "./signed.js";
import { KiB, MiB } from "./usage.js";
import { waitUntil } from "./wait.js";
import { startWebhook } from "./webhook.js";

const PUBLISHERS = 6;
const GROUPS_PER_PUBLISHER = 5;
const FILLER = new Random("filler").bytes(3 * MiB).toString("base64");

/** Requests as `[most entries, most bytes in each]`. */
const SMALL = [
  [1, 100],
  [10, 100],
  [10, 4 * KiB],
  [100, 300],
];
const MIXED = [...SMALL, ...SMALL, [10, 30 * KiB], [1, 1000 * KiB]];
const LARGE = [[4, 250 * KiB]];

/** Waits for `work`, and tells whether it got to its end before the daemon went away. */
export async function unlessCutOff(work) {
  try {
    await work;
    return true;
  } catch (error) {
    if (["ECONNREFUSED", "ECONNRESET", "EPIPE"].includes(error.code)) return false;
    throw error;
  }
}

function payloadOf({ serial, fillerAt, bytes }) {
  return { serial, filler: FILLER.slice(fillerAt, fillerAt + bytes) };
}

/** However an event is seen, in a reply, a read or a delivery, it has the same id and number. */
function observe(event, id, number) {
  event.identity ??= `${id} ${number}`;
  assert.equal(`${id} ${number}`, event.identity, `Event ${event.serial} is doubled or changed`);
}

/**
 * Each publisher has groups of its own and one request under way, which it sends until it is
 * acknowledged. Every event's place in its group is therefore known before it is sent.
 */
export class Load {
  counts = { events: 0, bytes: 0, resent: 0, deduplicated: 0, deliveries: 0 };
  #daemon;
  #events = []; // By serial.
  #acknowledged = []; // Requests.
  #unread = new Set(); // Acknowledged events that no check has come across yet.
  #buses = [];
  #publishers = range(PUBLISHERS).map((i) => ({ random: new Random(`publisher ${i}`) }));
  #groupLengths = new Map();
  #groupsDelivered = new Map();
  #undelivered = new Set();
  #deliveryFault = null;
  #passingBuses = new Map(); // Name to whether it exists, where that was acknowledged.

  static async create(scope, daemon) {
    const load = new Load();
    load.#daemon = daemon;
    for (const subscribed of [true, false, false]) {
      const arn = await createBus(daemon);
      // A long run outlasts the default window.
      const settings = { EventBusArn: arn, DeduplicationWindowInSeconds: 86_400 };
      await callTrestle(daemon, "UpdateBusSettings", settings);
      load.#buses.push({ arn, subscribed, checked: 0 });
    }
    const webhook = await startWebhook(scope, ({ payloads }) => {
      webhook.calls.length = 0;
      try {
        load.#receive(payloads);
      } catch (error) {
        load.#deliveryFault ??= error;
      }
    });
    await subscribe(daemon, load.#buses[0].arn, webhook.url, {
      Type: "FIFO",
      Transformer: { Type: "WITH_METADATA" },
      BatchConfiguration: { MaxBatchSize: 50 },
    });
    return load;
  }

  /** Publishes until `bytes` more are acknowledged, or the daemon goes away. Follows a check(). */
  async run({ bytes = Infinity, large = false } = {}) {
    const goal = this.counts.bytes + bytes;
    const publishing = this.#publishers.map(async (publisher) => {
      if (publisher.request) {
        this.counts.resent += 1;
        await this.#sendPending(publisher);
      }
      const earlier = this.#acknowledged;
      if (earlier.length > 0) await this.#send(publisher.random.pick(earlier));
      while (this.counts.bytes < goal) {
        publisher.request = this.#newRequest(publisher.random, large);
        await this.#sendPending(publisher);
      }
    });
    await Promise.all([...publishing, this.#replacePassingBus()].map(unlessCutOff));
  }

  /** Reads what is new since the last check, or everything, and compares it with the account. */
  async check({ everything = false } = {}) {
    assert.ifError(this.#deliveryFault);
    for (const bus of this.#buses) {
      // The overlap shows a bus that has become shorter.
      let offset = everything ? 0 : Math.max(bus.checked - 1, 0);
      for await (const stored of eventsFrom(this.#daemon, bus.arn, offset)) {
        assert.equal(stored.SystemMetadata["aws:SequenceNumber"], sequenceNumber(offset++));
        const event = this.#recognise(stored, bus);
        event.stored = true;
        this.#unread.delete(event);
      }
      assert.ok(offset >= bus.checked, "Events that were read before are lost");
      bus.checked = offset;
    }
    assert.equal(this.#unread.size, 0, `${this.#unread.size} acknowledged events are lost`);

    const listed = (await this.#listPassingBuses()).map(({ Name }) => Name);
    for (const [name, exists] of this.#passingBuses) {
      assert.equal(listed.includes(name), exists, `The creation or deletion of ${name} is lost`);
    }
  }

  /** Settles the requests in doubt, then expects every event once on its bus, and delivered. */
  async finish() {
    await this.check();
    await this.run({ bytes: 0 });
    await this.check({ everything: true });
    const stored = this.#buses.reduce((sum, bus) => sum + bus.checked, 0);
    assert.equal(stored, this.#events.length);
    await waitUntil("all is delivered", () => this.#deliveryFault || this.#undelivered.size === 0);
    assert.ifError(this.#deliveryFault);
  }

  #newRequest(random, large) {
    const bus = random.pick(large ? this.#buses.slice(1) : this.#buses);
    const [entries, bytes] = random.pick(large ? LARGE : MIXED);
    const events = range(1 + random.below(entries)).map(() => {
      const event = { serial: this.#events.length, bus, bytes: random.below(bytes) };
      event.fillerAt = random.below(FILLER.length - event.bytes);
      if (random.below(8) > 0) {
        const number = random.below(GROUPS_PER_PUBLISHER);
        event.group = `${random.stream}, bus ${this.#buses.indexOf(bus)}, group ${number}`;
        event.place = (this.#groupLengths.get(event.group) ?? 0) + 1;
        this.#groupLengths.set(event.group, event.place);
      }
      this.#events.push(event);
      if (bus.subscribed) this.#undelivered.add(event);
      return event;
    });
    return { bus, events };
  }

  async #sendPending(publisher) {
    const { request } = publisher;
    await this.#send(request);
    publisher.request = null;
    this.#acknowledged.push(request);
    for (const event of request.events) {
      if (!event.stored) this.#unread.add(event);
      event.stored = true;
      this.counts.events += 1;
      this.counts.bytes += event.bytes;
    }
  }

  async #send({ bus, events }) {
    const { Entries } = await this.#daemon.client.putRawEvents({
      EventBusArn: bus.arn,
      Entries: events.map((e) => jsonEntry(payloadOf(e), { group: e.group, id: `id-${e.serial}` })),
    });
    events.forEach((event, i) => {
      const { SuccessCode, EventId, SequenceNumber } = Entries[i];
      assert.equal(SuccessCode, event.stored ? "DEDUPLICATED" : "PUBLISHED");
      observe(event, EventId, SequenceNumber);
      if (event.stored) this.counts.deduplicated += 1;
    });
  }

  /** Finds the event that was read or delivered, and expects it unchanged. */
  #recognise({ Data, SystemMetadata: system }, bus) {
    const event = this.#events[Data.serial];
    assert.ok(event?.bus === bus, `Event ${Data.serial} was not sent to this bus`);
    assert.ok(Data.filler === payloadOf(event).filler, `Event ${event.serial} has other bytes`);
    observe(event, system["aws:EventId"], system["aws:SequenceNumber"]);
    assert.equal(system.DeduplicationId, `id-${event.serial}`);
    assert.equal(system["trestle:GroupSequence"], event.place?.toString());
    if (event.group) assert.equal(system.EventGroupId, event.group);
    return event;
  }

  /** A group may go back to repeat itself, but not within a call, and it never skips ahead. */
  #receive(payloads) {
    const inThisCall = new Map();
    for (const payload of payloads) {
      const event = this.#recognise(payload, this.#buses[0]);
      this.#undelivered.delete(event);
      this.counts.deliveries += 1;
      const { group, place } = event;
      if (!group) continue;
      const highest = this.#groupsDelivered.get(group) ?? 0;
      assert.ok(place <= highest + 1, `Group ${group} went from ${highest} to ${place}`);
      assert.equal(place, (inThisCall.get(group) ?? place - 1) + 1, `A call reorders ${group}`);
      this.#groupsDelivered.set(group, Math.max(highest, place));
      inThisCall.set(group, place);
    }
  }

  async #listPassingBuses() {
    return (await this.#daemon.client.listEventBuses({ NamePrefix: "passing" })).EventBuses;
  }

  /** Buses that come and go put the catalog and the folders under the same faults. */
  async #replacePassingBus() {
    const { client } = this.#daemon;
    for (const { Name, EventBusArn } of await this.#listPassingBuses()) {
      this.#passingBuses.delete(Name);
      await client.deleteEventBus({ EventBusArn });
      this.#passingBuses.set(Name, false);
    }
    const Name = uniqueName("passing");
    const EventBusArn = await createBus(this.#daemon, { Name });
    this.#passingBuses.set(Name, true);
    await client.putRawEvents({ EventBusArn, Entries: [jsonEntry(FILLER.slice(0, 200 * KiB))] });
  }
}
