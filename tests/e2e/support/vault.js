// A bus and a queue under a named key, for stories in which that key goes missing.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { createBus, jsonEntry, publish, range, readBus, readData } from "./bus.js";
import { refused } from "./expect.js";
import { eventsFrom } from "./faults.js";
import { sealedBy } from "./keyring.js";
import { bodiesOf, createFifoQueue, grouped, receiveCountOf } from "./queue.js";
import { callTrestle } from "./signed.js";
import { KiB } from "./usage.js";

export const VAULT_KEY = "vault";

/** It keeps account of what it has been given: the numbers up to `count`, in one group. */
export class Vault {
  count = 0;

  static async create(daemon) {
    const bus = await createBus(daemon, sealedBy(VAULT_KEY));
    const queue = await createFifoQueue(daemon, { KmsMasterKeyId: VAULT_KEY });
    return Object.assign(new Vault(), { bus, queue });
  }

  async put(daemon, count = 3) {
    const numbers = range(count).map((n) => this.count + n);
    await this.#publish(daemon, numbers);
    await this.queue.via(daemon).sendAll(numbers.map((n) => grouped(`g${n}`)));
    this.count += count;
  }

  /** Expects that daemon to refuse to add or to show anything, and to name the key. */
  async assertLocked(daemon) {
    const naming = new RegExp(VAULT_KEY);
    await refused(this.#publish(daemon, [-1]), "AccessDenied", naming);
    await refused(readData(daemon, this.bus), "AccessDenied", naming);
    const queue = this.queue.via(daemon);
    const error = { name: "KmsNotFound", message: naming };
    await assert.rejects(queue.sendAll([grouped("g-1")]), error);
    await assert.rejects(queue.receive(), error);
    await assert.rejects(callTrestle(daemon, "PeekMessages", { QueueUrl: queue.url }), {
      message: naming,
    });
    assert.equal((await queue.counts()).visible, this.count);
    await daemon.client.describeEventBus({ EventBusArn: this.bus });
  }

  /** Expects every event in its place, and still known as a duplicate. */
  async assertBusWhole(daemon) {
    assert.equal((await this.#publish(daemon, [0]))[0].SuccessCode, "DEDUPLICATED");
    assert.deepEqual(
      (await readBus(daemon, this.bus)).map((e) => [
        e.Data,
        e.SystemMetadata["trestle:GroupSequence"],
      ]),
      range(this.count).map((n) => [n, `${n + 1}`]),
    );
    const middle = Math.floor(this.count / 2);
    assert.equal((await eventsFrom(daemon, this.bus, middle).next()).value.Data, middle);
  }

  /** The same, and takes every message, none of which has been received before. */
  async assertWhole(daemon) {
    await this.assertBusWhole(daemon);
    const messages = await this.queue.via(daemon).take(this.count);
    assert.deepEqual(
      bodiesOf(messages),
      range(this.count).map((n) => `g${n}`),
    );
    assert.deepEqual(messages.map(receiveCountOf), Array(this.count).fill(1));
  }

  /** The padding makes a few events fill a block. */
  #publish(daemon, numbers) {
    const padded = () => ({ padding: randomBytes(24 * KiB).toString("base64") });
    const entries = numbers.map((n) =>
      jsonEntry(n, { group: "g", id: `${n}`, metadata: padded() }),
    );
    return publish(daemon, this.bus, entries);
  }
}
