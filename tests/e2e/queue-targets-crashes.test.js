// Subscribers write to queues exactly once, whatever happens to the daemon.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createBus, jsonEntry, publish, range, readData } from "./support/bus.js";
import { startCluster } from "./support/cluster.js";
import { unlessCutOff } from "./support/faults-load.js";
import { Machine } from "./support/faults-machine.js";
import { Random, SEED } from "./support/faults.js";
import { Publishers } from "./support/publishers.js";
import {
  assertSameByGroup,
  deadLettersTo,
  failedIn,
  jsonOf,
  missingQueue,
  settled,
  subscribeQueue,
  takeExactly,
} from "./support/queue-route.js";
import { createFifoQueue, createQueue } from "./support/queue.js";
import { FIFO, batching } from "./support/route.js";
import { retrying } from "./support/subscriber.js";

const ROUNDS = Number(process.env.TRESTLE_CRASH_ROUNDS ?? 6);

const sorted = (payloads) => [...payloads].sort((a, b) => a.n - b.n);

/**
 * A new `bus` of `{group, n}` events that go to a standard queue, a FIFO queue and a dead-letter
 * queue. `check()` expects each of its events once in each, and returns how many there are.
 */
async function feedQueues(daemon) {
  const bus = await createBus(daemon);
  const [standard, dead] = [await createQueue(daemon), await createQueue(daemon)];
  const fifo = await createFifoQueue(daemon);
  // Small batches keep a backlog for the faults to land in.
  const subscribers = [
    await subscribeQueue(bus, standard, batching(1)),
    await subscribeQueue(bus, fifo, { ...FIFO, ...batching(3) }),
    await subscribeQueue(bus, missingQueue(daemon), { ...retrying(0), ...deadLettersTo(dead) }),
  ];

  async function check() {
    for (const controls of subscribers) await settled(controls);
    const stored = await readData(daemon, bus);
    const [unordered, ordered, letters] = await Promise.all(
      [standard, fifo, dead].map((queue) => takeExactly(queue, stored.length)),
    );
    assertSameByGroup(jsonOf(ordered), stored);
    assertSameByGroup(sorted(jsonOf(unordered)), sorted(stored));
    assertSameByGroup(sorted(failedIn(letters).map(({ payload }) => payload)), sorted(stored));
    assert.ok(stored.length > 0);
    return stored.length;
  }
  return { bus, check };
}

describe(`queues get each event once, with TRESTLE_SEED=${SEED}`, { concurrency: true }, () => {
  for (const powerCuts of [false, true]) {
    it(`through ${powerCuts ? "power cuts" : "kill -9"}`, async (t) => {
      const random = new Random(t.name);
      const machine = new Machine(t);
      const options = powerCuts ? machine.recorded() : {};
      const daemon = await machine.daemon.start(options);
      const { bus, check } = await feedQueues(daemon);

      let serial = 0;
      function publishSome() {
        const group = `group-${random.below(5)}`;
        const entries = range(20).map(() => jsonEntry({ group, n: serial++ }, { group }));
        return publish(daemon, bus, entries);
      }
      async function publishMore() {
        for (let request = 0; request < 4; request++) await publishSome();
      }
      for (let round = 0; round < ROUNDS; round++) {
        await publishSome();
        // Half the kills come during delivery, and the others as late as the dead letters do.
        const killing = sleep(random.below(round % 2 ? 250 : 20)).then(() => daemon.kill());
        await Promise.all([killing, unlessCutOff(publishMore())]);
        if (powerCuts) machine.cutPower(random.pick(["all", "some"]), random.below(2 ** 32));
        await daemon.start(options);
      }
      t.diagnostic(`${await check()} events`);
    });
  }

  it("through failovers while events are published", async (t) => {
    const cluster = await startCluster(t);
    for (let round = 0; round < 2; round++) {
      const [leader, ...followers] = await cluster.roles();
      const { bus, check } = await feedQueues(followers[0]);
      const publishers = new Publishers(t, bus, followers, 1);
      for (let step = 0; step < 3; step++) await publishers.progress();
      await leader.kill();
      await publishers.progress();
      await publishers.finish(cluster);
      await leader.start();
      t.diagnostic(`${await check()} events`);
    }
  });
});
