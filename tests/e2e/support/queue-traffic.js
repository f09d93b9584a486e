// Producers and consumers that keep going while daemons die, and a record of what they were told.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "./bus.js";
import { createFifoQueue, createQueue, grouped } from "./queue.js";
import { defer } from "./scope.js";
import { waitUntil } from "./wait.js";

const GROUPS = [..."abc"];
const LEASE = { VisibilityTimeout: 1 };

function isOutage(error) {
  const codes = ["ECONNRESET", "ECONNREFUSED", "EPIPE"];
  return codes.includes(error.code) || error.$metadata?.httpStatusCode === 503;
}

/** One queue's traffic. Each group has a producer, which repeats a batch until it is accepted. */
class Flow {
  sent = new Set();
  deleted = new Set();
  #nodes;
  #calls = 0;
  #seen = new Map(); // The id of each body that was received.
  #gone = new Set(); // The ids whose deletion was acknowledged.

  constructor(queue, nodes) {
    this.queue = queue;
    this.isFifo = queue.name.endsWith(".fifo");
    this.#nodes = nodes;
  }

  /** Returns nothing if the node was down. */
  async #attempt(step) {
    try {
      return await step(this.queue.via(this.#nodes[this.#calls++ % this.#nodes.length]));
    } catch (error) {
      if (!isOutage(error)) throw error;
      await sleep(10);
    }
  }

  async produce(group, goOn) {
    for (let next = 0; goOn(); next += 5) {
      const bodies = range(5).map((n) => `${group}${next + n}`);
      const send = (queue) => queue.sendAll(this.isFifo ? bodies.map(grouped) : bodies);
      await waitUntil("the batch is accepted", () => this.#attempt(send));
      for (const body of bodies) this.sent.add(body);
      await sleep(10);
    }
  }

  async consume() {
    const goneBefore = new Set(this.#gone);
    const messages = (await this.#attempt((queue) => queue.receive())) ?? [];
    for (const message of messages) {
      assert.ok(!goneBefore.has(message.MessageId), `${message.Body} is back after its deletion`);
      this.#note(message);
    }
    if (messages.length === 0) return sleep(10);

    const Entries = messages.map(({ ReceiptHandle }, i) => ({ Id: String(i), ReceiptHandle }));
    const reply = await this.#attempt((queue) => queue.call("deleteMessageBatch", { Entries }));
    for (const { Id } of reply?.Successful ?? []) {
      this.#gone.add(messages[Id].MessageId);
      this.deleted.add(messages[Id].Body);
    }
  }

  #note({ Body, MessageId }) {
    if (this.isFifo) {
      const number = Number(Body.slice(1));
      assert.ok(number === 0 || this.#seen.has(Body[0] + (number - 1)), `${Body} came too early`);
      assert.equal(this.#seen.get(Body) ?? MessageId, MessageId, `${Body} was stored twice`);
    }
    this.#seen.set(Body, MessageId);
  }

  async drain() {
    await waitUntil("the queue is empty", async () => {
      await this.consume();
      const counts = await this.#attempt((queue) => queue.counts());
      return counts?.visible === 0 && counts.inFlight === 0;
    });
    assert.deepEqual(new Set(this.#seen.keys()), this.sent);
  }
}

/**
 * Starts traffic on a standard and a FIFO queue, through `nodes` in turn. `progress()` waits for
 * more of it. `finish()` expects all that was sent to have come, and nothing after its deletion.
 */
export async function startTraffic(t, nodes) {
  const queues = [await createQueue(nodes[0], LEASE), await createFifoQueue(nodes[0], LEASE)];
  const flows = queues.map((queue) => new Flow(queue, nodes));
  let running = true;
  const loops = flows.flatMap((flow) => [
    ...GROUPS.map((group) => flow.produce(group, () => running)),
    (async () => {
      while (running) await flow.consume();
    })(),
  ]);
  let failure;
  const ended = Promise.all(loops.map((loop) => loop.catch((error) => (failure ??= error))));
  const stop = async () => {
    running = false;
    await ended;
    assert.ifError(failure);
  };
  defer(t, stop);
  return {
    async progress() {
      const goals = flows.map(({ deleted }) => deleted.size + 30);
      await waitUntil("more messages have been handled", () => {
        assert.ifError(failure);
        return flows.every(({ deleted }, i) => deleted.size >= goals[i]);
      });
    },
    async finish() {
      await stop();
      await Promise.all(flows.map((flow) => flow.drain()));
    },
  };
}
