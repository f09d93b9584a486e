// Publishers that go on while a test does things to a cluster.
import assert from "node:assert/strict";
import { jsonEntry, publish, range, sequenceNumber } from "./bus.js";
import { defer } from "./scope.js";
import { waitUntil } from "./wait.js";

const EVENTS_PER_REQUEST = 3;

/**
 * `perNode` publishers for each of `nodes`, each with a group of its own, whose events are
 * `{group, n}`. They use no deduplication and never retry, and any failed request fails the test.
 */
export class Publishers {
  #acknowledged = new Map(); // For each group, its publish results.
  #bus;
  #runs;
  #failure = null;
  #stopping = false;

  constructor(scope, bus, nodes, perNode = 2) {
    this.#bus = bus;
    const run = (node, i) => this.#run(node, `${node.id}-${i}`).catch((e) => (this.#failure ??= e));
    this.#runs = Promise.all(nodes.flatMap((node) => range(perNode).map((i) => run(node, i))));
    defer(scope, () => this.#halt());
  }

  /** `[group, count]` for each publisher's acknowledged events. */
  get counts() {
    return [...this.#acknowledged].map(([group, results]) => [group, results.length]);
  }

  /** Waits until each has had a request acknowledged that it sent after this call. */
  async progress() {
    const before = this.counts;
    const hasMoved = ([group, count]) =>
      this.#acknowledged.get(group).length >= count + 2 * EVENTS_PER_REQUEST;
    await waitUntil("every publisher has got on", () => this.#failure || before.every(hasMoved));
    assert.ifError(this.#failure);
  }

  /** Stops them. Every live node must hold just what was acknowledged, once and in order. */
  async finish(cluster) {
    await this.progress();
    await this.#halt();
    assert.ifError(this.#failure);
    const stored = await cluster.readEverywhere(this.#bus);
    assert.deepEqual(
      stored.map(({ SystemMetadata }) => SystemMetadata["aws:SequenceNumber"]),
      range(stored.length).map(sequenceNumber),
    );
    for (const [group, results] of this.#acknowledged) {
      assert.deepEqual(
        stored.filter(({ Data }) => Data.group === group).map(placeOf),
        results.map(({ EventId, SequenceNumber }, n) => [n, n + 1, EventId, SequenceNumber]),
      );
    }
    return stored;
  }

  async #run(node, group) {
    const results = [];
    this.#acknowledged.set(group, results);
    const entry = (i) => jsonEntry({ group, n: results.length + i }, { group });
    while (!this.#stopping) {
      results.push(...(await publish(node, this.#bus, range(EVENTS_PER_REQUEST).map(entry))));
    }
  }

  #halt() {
    this.#stopping = true;
    return this.#runs;
  }
}

const placeOf = ({ Data, SystemMetadata }) => [
  Data.n,
  Number(SystemMetadata["trestle:GroupSequence"]),
  SystemMetadata["aws:EventId"],
  SystemMetadata["aws:SequenceNumber"],
];
