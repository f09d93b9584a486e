// Random calls on real queues, each checked against a model. TRESTLE_SEED repeats a run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { range } from "./support/bus.js";
import { SECOND, restartAt } from "./support/clock.js";
import { startDaemon } from "./support/daemon.js";
import { Random, SEED } from "./support/faults.js";
import { QueueModel } from "./support/queue-model.js";
import { BAD_VALUE, rejected } from "./support/queue-wire.js";
import { createFifoQueue, createQueue, deadLettersTo } from "./support/queue.js";

// The clock jumps by a round at each restart. Every span ends halfway between two jumps, so the
// time that the calls really take decides nothing.
const ROUND_SECONDS = 200;
const SPANS = [0, 0, 100, 300, 500];
const RETENTION_SECONDS = 900;
const ROUNDS = 8;
const STEPS_PER_ROUND = 25;

const KINDS = {
  standard: {},
  "standard with dead letters": { maxReceiveCount: 2 },
  FIFO: { isFifo: true },
  "FIFO with dead letters and ids by group": { isFifo: true, maxReceiveCount: 2, byGroup: true },
};

/** A real queue and its model, which take the same steps. */
class Pair {
  #history = [];
  #serial = 0;

  static async create(daemon, name, { isFifo, maxReceiveCount, byGroup }) {
    const create = isFifo ? createFifoQueue : createQueue;
    const dead = maxReceiveCount && (await create(daemon));
    const queue = await create(daemon, {
      MessageRetentionPeriod: RETENTION_SECONDS,
      ...(dead && deadLettersTo(dead, maxReceiveCount)),
      ...(byGroup && { DeduplicationScope: "messageGroup" }),
    });
    const model = new QueueModel({ isFifo, maxReceiveCount, retention: RETENTION_SECONDS });
    return Object.assign(new Pair(), { queue, dead, model, byGroup, random: new Random(name) });
  }

  async playRound() {
    const weights = { send: 12, receive: 14, delete: 12, hide: 10, purge: 1 };
    const steps = Object.entries(weights).flatMap(([step, weight]) => Array(weight).fill(step));
    try {
      for (let n = 0; n < STEPS_PER_ROUND; n++) {
        await this.queue.assertCounts(this.model.counts());
        await this[this.random.pick(steps)]();
      }
    } catch (cause) {
      const story = this.#history.slice(-30).join("\n");
      throw new Error(`${this.random.stream}, TRESTLE_SEED=${SEED}, after:\n${story}`, { cause });
    }
    this.model.advance(ROUND_SECONDS);
  }

  #log(...words) {
    this.#history.push([`${this.model.now} s:`, ...words].join(" "));
  }

  async send() {
    const { random, model } = this;
    const entries = range(1 + random.below(6)).map(() => {
      const MessageGroupId = random.pick([..."aabc"]);
      const entry = { MessageBody: MessageGroupId + this.#serial++, MessageGroupId };
      if (model.isFifo) return { ...entry, MessageDeduplicationId: String(random.below(40)) };
      return { ...entry, DelaySeconds: random.pick([0, ...SPANS]) };
    });
    this.#log("send", JSON.stringify(entries.map(Object.values)));
    for (const { Id, MessageId } of await this.queue.sendAll(entries)) {
      const { MessageBody: body, MessageGroupId: group, DelaySeconds: delay = 0 } = entries[Id];
      const key = `${this.byGroup ? group : ""} ${entries[Id].MessageDeduplicationId}`;
      model.send({ id: MessageId, body, group, key, delay });
    }
  }

  async receive() {
    const [max, lease] = [this.random.pick([1, 2, 3, 10]), this.random.pick(SPANS)];
    const received = await this.queue.receive({
      MaxNumberOfMessages: max,
      VisibilityTimeout: lease,
    });
    const deadLetters = this.dead ? await this.dead.take((await this.dead.counts()).visible) : [];
    const [given, moved] = [received, deadLetters].map((list) => list.map(({ Body }) => Body));
    this.#log(`receive ${max} for ${lease} s: [${given}], moved [${moved}]`);
    this.model.receive({ max, lease, received, deadLetters });
  }

  #pickReceived() {
    const received = this.model.messages.filter(({ handle }) => handle);
    return received.length > 0 && this.random.pick(received);
  }

  async delete() {
    const { queue, model } = this;
    const message = this.#pickReceived();
    if (!message) return;
    this.#log("delete", message.body);
    if (model.isFifo && model.isVisible(message)) {
      await rejected(queue.delete(message.handle), BAD_VALUE, /has expired/);
    } else {
      await queue.delete(message.handle);
      model.remove(message);
    }
  }

  async hide() {
    const message = this.#pickReceived();
    if (!message || (this.model.isFifo && this.model.isVisible(message))) return;
    const seconds = this.random.pick(SPANS);
    this.#log(`hide ${message.body} for ${seconds} s`);
    await this.queue.hide(message.handle, seconds);
    this.model.hide(message, seconds);
  }

  async purge() {
    if (this.random.below(4) > 0) return;
    this.#log("purge");
    await this.queue.call("purgeQueue");
    this.model.purge();
  }
}

test("queues do as their model does, through restarts and kills", async (t) => {
  const daemon = await startDaemon(t);
  const random = new Random("restarts");
  const start = Date.now();
  const pairs = [];
  for (const [name, kind] of Object.entries(KINDS))
    pairs.push(await Pair.create(daemon, name, kind));

  for (const round of range(ROUNDS)) {
    await Promise.all(pairs.map((pair) => pair.playRound()));
    const time = start + (round + 1) * ROUND_SECONDS * SECOND;
    await restartAt(daemon, time, random.pick(["stop", "kill"]));
  }
  for (const { queue, model } of pairs) assert.deepEqual(await queue.counts(), model.counts());
});
