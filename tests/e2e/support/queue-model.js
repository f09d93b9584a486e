// A queue in its plainest form, which says what a real one may answer. Times are in seconds.
import assert from "node:assert/strict";

const DEDUPLICATION_SECONDS = 300;

export class QueueModel {
  now = 0;
  /** `{id, body, group, sentAt, hiddenUntil, receives, handle}`, oldest first. */
  messages = [];
  #firsts = new Map(); // By deduplication key.

  constructor({ isFifo, retention, maxReceiveCount = Infinity }) {
    Object.assign(this, { isFifo, retention, maxReceiveCount });
  }

  advance(seconds) {
    this.now += seconds;
    this.messages = this.messages.filter(({ sentAt }) => this.now < sentAt + this.retention);
  }

  isVisible = (message) => message.hiddenUntil <= this.now;

  counts() {
    const hidden = this.messages.filter((message) => !this.isVisible(message));
    const inFlight = hidden.filter(({ receives }) => receives > 0).length;
    const visible = this.messages.length - hidden.length;
    return { visible, inFlight, delayed: hidden.length - inFlight };
  }

  /** `id` is what the real queue answered. `key` is for FIFO deduplication. */
  send({ id, body, group, key, delay }) {
    const first = this.isFifo && this.#firsts.get(key);
    if (first && this.now < first.sentAt + DEDUPLICATION_SECONDS) {
      assert.equal(id, first.id, `${body} is a duplicate of ${first.body}`);
      return;
    }
    assert.notEqual(id, first?.id, `${body} is no duplicate`);
    const sentAt = this.now;
    const message = { id, body, group, sentAt, hiddenUntil: sentAt + delay, receives: 0 };
    this.messages.push(message);
    this.#firsts.set(key, message);
  }

  /** Those that a receive may give. */
  ready() {
    const locked = new Set();
    return this.messages.filter((message) => {
      if (this.isFifo && !this.isVisible(message)) locked.add(message.group);
      return this.isVisible(message) && !locked.has(message.group);
    });
  }

  /** Checks and follows a receive of up to `max` that gave `received` and moved `deadLetters`. */
  receive({ max, lease, received, deadLetters }) {
    const find = ({ MessageId, Body }) => {
      const message = this.ready().find(({ id }) => id === MessageId);
      assert.equal(message?.body, Body, `${Body} was not ready`);
      return message;
    };
    for (const message of deadLetters.map(find)) {
      assert.ok(message.receives >= this.maxReceiveCount, `${message.body} was moved too soon`);
      this.remove(message);
    }

    const ready = this.ready();
    const given = received.map(find);
    assert.equal(new Set(given).size, given.length, "A message came twice");
    assert.ok(given.length <= max, "It gave too many");
    // What stood behind a dead letter may have to wait for the next receive.
    const isWhole = deadLetters.length === 0;
    if (isWhole) assert.equal(given.length, Math.min(max, ready.length), "It gave too few");
    const bodies = (messages) => messages.map(({ body }) => body);
    if (this.isFifo) {
      const groups = [...new Set(given.map(({ group }) => group))];
      const inGroup = (messages, name) => messages.filter(({ group }) => group === name);
      const shareOf = (name) => (isWhole ? max : inGroup(given, name).length);
      const drained = groups.flatMap((name) => inGroup(ready, name).slice(0, shareOf(name)));
      assert.deepEqual(bodies(given), bodies(drained.slice(0, max)));
    }

    for (const [i, message] of given.entries()) {
      assert.ok(message.receives < this.maxReceiveCount, `${message.body} is a dead letter`);
      assert.equal(received[i].Attributes.ApproximateReceiveCount, String(++message.receives));
      message.handle = { ReceiptHandle: received[i].ReceiptHandle };
      this.hide(message, lease);
    }
  }

  hide(message, seconds) {
    message.hiddenUntil = this.now + seconds;
  }

  remove(message) {
    this.messages = this.messages.filter((other) => other !== message);
  }

  purge() {
    this.messages = [];
    this.#firsts.clear();
  }
}
