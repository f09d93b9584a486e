// What a busy cluster sees in a day, over and over, with a check of every delivery.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createBus, jsonEntry, publish, range, subscribe, uniqueName } from "../support/bus.js";
import { scrape } from "../support/monitoring.js";
import { BATCH_MAX, LONG_LEASE, createQueue } from "../support/queue.js";
import { FIFO } from "../support/route.js";
import { ClassicBus } from "../support/rules.js";
import { call, callTrestle } from "../support/signed.js";
import { Controls, filtering, retrying } from "../support/subscriber.js";
import { trace } from "../support/trace.js";
import { waitUntil } from "../support/wait.js";
import { startWebhook } from "../support/webhook.js";

const PUBLISHERS = 3;
const GROUPS = 100; // Of one publisher at a time. Each has one event in a batch.
const GROUP_LENGTH = 50; // Then it gives way to a new one.
const QUEUED_ONE_IN = 20;
const REFUSED_ONE_IN = 200; // Of the webhook's calls.
const PATIENCE_MS = 60_000;

export class Traffic {
  counts = { published: 0, delivered: 0, queued: 0, received: 0, rounds: 0, repeatedCalls: 0 };
  #scope;
  #nodes;
  #expected = new Map(); // For each group that is under way, the number of its next event.
  #ended = new Set();
  #runs = [];
  #isPublishing = true;
  #publishing = 0; // Requests under way.
  #isOver = false;
  #failure = null;

  constructor(scope, nodes) {
    this.#scope = scope;
    this.#nodes = nodes;
  }

  async start() {
    const [node] = this.#nodes;
    const bus = await createBus(node, { StorageConfiguration: { RetentionPeriodInDays: 1 } });
    await callTrestle(node, "UpdateAuditSettings", { RetentionDays: 1 });
    const queue = await createQueue(node);
    const ordered = await this.#webhook((call) => this.#take(call));
    await subscribe(node, bus, ordered.url, FIFO);
    await subscribe(node, bus, queue.arn, filtering({ DATA: { isQueued: [true] } }));
    const broken = await this.#webhook(() => 400);
    const failing = { ...filtering({ DATA: { n: [0], isQueued: [true] } }), ...retrying(0) };
    const failures = new Controls(node, await subscribe(node, bus, broken.url, failing));

    const classic = new ClassicBus(node);
    const routed = await classic.routeToQueue();
    await classic.addArchive({ RetentionDays: 1 });

    for (const i of range(PUBLISHERS)) this.#every(250, (round) => this.#publish(bus, i, round));
    this.#every(0, () => this.#consume(queue).then((count) => (this.counts.received += count)));
    this.#every(0, () => this.#consume(routed.queue));
    this.#every(500, () => this.#again(() => classic.put(...range(10).map(padding))));
    this.#every(5000, () => this.#again(() => failures.discard()));
    this.#every(1000, (round) => this.#again(() => this.#comeAndGo(round)));
  }

  /** Throws if anything has gone wrong. */
  check() {
    assert.ifError(this.#failure);
  }

  /** Expects every event to have arrived. */
  async finish() {
    this.#isPublishing = false;
    const { counts } = this;
    const isDone = () =>
      this.#publishing === 0 &&
      counts.delivered === counts.published &&
      counts.received >= counts.queued;
    await waitUntil("every event has arrived", () => this.#failure || isDone());
    await this.stop();
    this.check();
  }

  async stop() {
    this.#isOver = true;
    await Promise.all(this.#runs);
  }

  async #webhook(answer) {
    const webhook = await startWebhook(this.#scope, (call) => {
      webhook.calls.length = 0;
      return answer(call);
    });
    return webhook;
  }

  #every(ms, step) {
    const run = async () => {
      for (let round = 0; !this.#isOver; round++) await Promise.all([step(round), sleep(ms)]);
    };
    this.#runs.push(run().catch((error) => (this.#failure ??= error)));
  }

  /** With a hurried clock, a request that waits two seconds is too old for its signature. */
  async #again(request) {
    for (const end = Date.now() + PATIENCE_MS; ; await sleep(100)) {
      try {
        return await request();
      } catch (error) {
        if (Date.now() > end || this.#isOver) throw error;
        this.counts.repeatedCalls++;
      }
    }
  }

  async #publish(bus, publisher, round) {
    if (!this.#isPublishing) return;
    const n = round % GROUP_LENGTH;
    const entries = range(GROUPS).map((i) => {
      const group = `${publisher}-${round - n}-${i}`;
      const event = { group, n, isQueued: i % QUEUED_ONE_IN === 0, ...padding() };
      return jsonEntry(event, { group, id: `${group}-${n}` });
    });
    this.#publishing++;
    await this.#again(() => publish(this.#nodes[publisher % this.#nodes.length], bus, entries));
    this.#publishing--;
    this.counts.published += GROUPS;
    this.counts.queued += GROUPS / QUEUED_ONE_IN;
  }

  #take({ payloads }) {
    if (Math.random() < 1 / REFUSED_ONE_IN) return 500;
    for (const { group, n } of payloads) {
      const expected = this.#ended.has(group) ? GROUP_LENGTH : (this.#expected.get(group) ?? 0);
      if (n > expected) this.#failure ??= new Error(`${group} got ${n} before ${expected}`);
      if (n !== expected) continue;
      this.counts.delivered++;
      this.#expected.set(group, n + 1);
      if (n + 1 === GROUP_LENGTH && this.#expected.delete(group)) this.#ended.add(group);
    }
    return 200;
  }

  async #consume(queue) {
    const messages = await this.#again(() => queue.receive(LONG_LEASE));
    await this.#again(() => queue.deleteAll(messages));
    if (messages.length < BATCH_MAX) await sleep(100);
    return messages.length;
  }

  /** Resources, connections and refusals, none of which may leave anything behind. */
  async #comeAndGo(round) {
    const node = this.#nodes[round % this.#nodes.length];
    const [EventBusArn, queue] = [await createBus(node), await createQueue(node)];
    const SubscriberArn = await subscribe(node, EventBusArn, queue.arn);
    await trace(node, (await publish(node, EventBusArn, [jsonEntry(padding())]))[0]);
    await node.client.deleteSubscriber({ SubscriberArn });
    await node.client.deleteEventBus({ EventBusArn });
    await queue.call("deleteQueue");
    const credentials = { accessKeyId: uniqueName("UNKNOWN"), secretAccessKey: "wrong" };
    await assert.rejects(call(node, "ListEventBuses", {}, { credentials }));
    await scrape(node);
    this.counts.rounds++;
  }
}

const padding = () => ({ padding: randomBytes(100).toString("hex") });
