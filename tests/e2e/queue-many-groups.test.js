// FIFO backlogs of so many messages and groups that later ones are not sorted into groups at once.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { DAY, restartAt } from "./support/clock.js";
import { startDaemon } from "./support/daemon.js";
import { sendMany } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  bodiesOf,
  createFifoQueue,
  deadLettersTo,
  grouped,
  startMove,
  waitForMove,
} from "./support/queue.js";

const SORTED = 20_000;
const GROUPS = 1100;
/** More than one receive sorts. */
const BURYING = 5000;

const inRound = (round) => (n) => ({ ...grouped(`${n}.${round}`), MessageGroupId: String(n) });

/** Group "a" is long, and the numbered ones get two messages each. Returns how many it sent. */
async function fill(t, queue) {
  await sendMany(t, queue, SORTED, (n) => grouped(`a${n}`));
  for (const round of [1, 2]) await sendMany(t, queue, GROUPS, inRound(round));
  return SORTED + 2 * GROUPS;
}

function assertRoundsInOrder(bodies) {
  assert.equal(new Set(bodies).size, 2 * GROUPS);
  const places = new Map(bodies.map((body, place) => [body, place]));
  for (const n of range(GROUPS)) assert.ok(places.get(`${n}.1`) < places.get(`${n}.2`), n);
}

describe("a FIFO queue with very many groups", { concurrency: true }, () => {
  it("keeps each in order, and finds one behind a stuck group's backlog", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createFifoQueue(daemon, LONG_LEASE);
    await queue.sendAll([grouped("a-stuck")]);
    await queue.next();
    const count = await fill(t, queue);
    await sendMany(t, queue, BURYING, (n) => grouped(`a-late${n}`));
    await queue.sendAll(["z1", "z2"].map(grouped));
    await daemon.killAndRestart();
    await queue.assertCounts({ visible: count + BURYING + 2, inFlight: 1 });

    const first = bodiesOf(await queue.take(10));
    assert.ok(first.every((body) => body.endsWith(".1")), "the second ones were left unsorted");
    await daemon.restart();
    const bodies = [...first, ...bodiesOf(await queue.take(2 * GROUPS + 2 - first.length))];
    assert.deepEqual(bodies.filter((body) => body[0] === "z"), ["z1", "z2"]);
    assertRoundsInOrder(bodies.filter((body) => body[0] !== "z"));
    await queue.assertCounts({ visible: SORTED + BURYING, inFlight: 1 });
  });

  it("moves and expires them all", async (t) => {
    const daemon = await startDaemon(t);
    const dead = await createFifoQueue(daemon);
    const queue = await createFifoQueue(daemon, deadLettersTo(dead));
    const count = await fill(t, dead);
    await startMove(dead, { DestinationArn: queue.arn });
    assert.equal((await waitForMove(dead, "COMPLETED")).ApproximateNumberOfMessagesMoved, count);
    await dead.assertCounts();

    await sendMany(t, queue, GROUPS, inRound(3));
    await queue.assertCounts({ visible: count + GROUPS });
    await restartAt(daemon, Date.now() + 5 * DAY);
    await queue.waitForCounts({ visible: 0 });
    await queue.sendAll([grouped("a-new")]);
    assert.deepEqual(bodiesOf(await queue.receive()), ["a-new"]);
  });
});
