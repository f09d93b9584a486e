// The limits of minutes, hours and days. Time passes between runs, as libfaketime moves the clock.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { DAY, HOUR, SECOND, restartAt, startHurried } from "./support/clock.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { BAD_VALUE, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  receiveCountOf,
  startMove,
  withDeadLetters,
} from "./support/queue.js";
import { waitUntil } from "./support/wait.js";

const MINUTE = 60 * SECOND;

/** A daemon, and `at(ms)`, which restarts it that long after now. */
async function begin(t, end) {
  const daemon = await startDaemon(t);
  const start = Date.now();
  return { daemon, at: (ms) => restartAt(daemon, start + ms, end) };
}

describe("as time passes", { concurrency: true }, () => {
  it("duplicates and repeated receives are known for 5 minutes from the first", async (t) => {
    const { daemon, at } = await begin(t, "kill");
    const queue = await createFifoQueue(daemon, LONG_LEASE);
    const send = async () => (await queue.sendAll([grouped("a1")]))[0].MessageId;
    const attempt = (ReceiveRequestAttemptId) => queue.receive({ ReceiveRequestAttemptId });
    const first = await send();
    const [{ ReceiptHandle }] = await attempt("repeated");
    await queue.sendAll([grouped("b1")]);
    await attempt("forgotten");

    await at(4 * MINUTE);
    assert.equal(await send(), first);
    assert.equal((await attempt("repeated"))[0].ReceiptHandle, ReceiptHandle);

    await at(6 * MINUTE);
    assert.deepEqual(await attempt("forgotten"), []);
    const second = await send();
    assert.notEqual(second, first);
    assert.equal(await send(), second);
    await queue.assertCounts({ visible: 1, inFlight: 2 });
  });

  it("a delay lasts up to 15 minutes, and a lease up to 12 hours from its receive", async (t) => {
    const { daemon, at } = await begin(t, "stop");
    const queue = await createQueue(daemon, { VisibilityTimeout: 43_200 });
    await queue.sendAll(["leased", { MessageBody: "delayed", DelaySeconds: 900 }]);
    const message = await queue.next();
    await at(14 * MINUTE);
    await queue.assertCounts({ inFlight: 1, delayed: 1 });
    await at(16 * MINUTE);
    assert.deepEqual(bodiesOf(await queue.take(1)), ["delayed"]);

    await at(11 * HOUR);
    await queue.assertCounts({ inFlight: 1 });
    await rejected(queue.hide(message, 3600 + 120), BAD_VALUE, /VisibilityTimeout/);
    await queue.hide(message, 3600 - 120);
    await at(12 * HOUR);
    const again = await queue.next(LONG_LEASE);
    assert.equal(receiveCountOf(again), 2);
    await queue.hide(again, 43_200 - 120);
  });

  it("messages expire by their own age, leased or not", async (t) => {
    const { daemon, at } = await begin(t, "kill");
    const standard = await createQueue(daemon);
    const fifo = await createFifoQueue(daemon);
    const longest = await createQueue(daemon, { MessageRetentionPeriod: 14 * 86_400 });
    await standard.sendAll(["leased", "old"]);
    await fifo.sendAll(["a1", "a2"].map(grouped));
    await longest.send("kept");

    await at(4 * DAY - 10 * MINUTE);
    await standard.send("young");
    await fifo.sendAll([grouped("a3")]);
    const leased = await standard.next(LONG_LEASE);
    await fifo.next(LONG_LEASE);
    for (const queue of [standard, fifo]) await queue.assertCounts({ visible: 2, inFlight: 1 });

    await at(4 * DAY + 10 * MINUTE);
    for (const queue of [standard, fifo]) await queue.assertCounts({ visible: 1 });
    await rejected(standard.hide(leased, 0), BAD_VALUE, /Message does not exist/);
    assert.deepEqual(bodiesOf(await standard.receive()), ["young"]);
    assert.deepEqual(bodiesOf(await fifo.receive()), ["a3"]);

    await at(14 * DAY - 10 * MINUTE);
    await longest.assertCounts({ visible: 1 });
    await at(14 * DAY + 10 * MINUTE);
    assert.deepEqual(await longest.receive(), []);
  });

  it("a change of retention applies to stored messages, and brings none back", async (t) => {
    const { daemon, at } = await begin(t, "kill");
    const lowered = await createQueue(daemon);
    const raised = await createQueue(daemon, { MessageRetentionPeriod: 300 });
    const tooLate = await createQueue(daemon, { MessageRetentionPeriod: 300 });
    for (const queue of [lowered, raised, tooLate]) {
      await queue.sendAll(["old", { MessageBody: "delayed", DelaySeconds: 900 }]);
    }
    await raised.set({ MessageRetentionPeriod: 3600 });

    await at(10 * MINUTE);
    await lowered.send("young");
    await lowered.set({ MessageRetentionPeriod: 300 });
    await lowered.assertCounts({ visible: 1 });
    for (const queue of [lowered, tooLate]) await queue.set({ MessageRetentionPeriod: 3600 });

    await at(20 * MINUTE);
    assert.deepEqual(bodiesOf(await lowered.receive()), ["young"]);
    await raised.assertCounts({ visible: 2 });
    await tooLate.assertCounts();
  });

  it("a dead letter keeps its age on a standard queue, and starts anew on a FIFO one", async (t) => {
    const { daemon, at } = await begin(t, "stop");
    const pairOf = async (create, message) => {
      const dead = await create(daemon, { MessageRetentionPeriod: 3600 });
      const source = await create(daemon, deadLettersTo(dead));
      await source.sendAll([message]);
      await source.next(NO_LEASE);
      return { source, dead };
    };
    const standard = await pairOf(createQueue, "old");
    const fifo = await pairOf(createFifoQueue, grouped("old"));

    await at(40 * MINUTE);
    // The older message then lies behind a younger one.
    await standard.dead.send("young");
    for (const { source } of [standard, fifo]) await source.receive();
    await standard.dead.assertCounts({ visible: 2 });

    await at(70 * MINUTE);
    await standard.dead.assertCounts({ visible: 1 });
    assert.deepEqual(bodiesOf(await standard.dead.receive()), ["young"]);
    await fifo.dead.assertCounts({ visible: 1 });
    await at(110 * MINUTE);
    await fifo.dead.assertCounts();
  });

  it("a move task keeps to its rate, however long it stood still", async (t) => {
    const { daemon, at } = await begin(t, "kill");
    const { source, dead } = await withDeadLetters(daemon, range(200).map(String));
    await startMove(dead, { MaxNumberOfMessagesPerSecond: 5 });
    await at(HOUR);
    const start = Date.now();
    const before = (await source.counts()).visible;
    await waitUntil("ten more have moved", async () => (await source.counts()).visible >= before + 10);
    assert.ok(Date.now() - start > SECOND);
  });

  it("messages expire while the daemon runs, which unlocks their group", async (t) => {
    const daemon = await startHurried(new Daemon(t), 30);
    const queue = await createFifoQueue(daemon, LONG_LEASE);
    await queue.sendAll([grouped("a1")]);
    await queue.next();
    await queue.set({ MessageRetentionPeriod: 60 });
    await queue.waitForCounts({ inFlight: 0 });
    await queue.set({ MessageRetentionPeriod: 86_400 });
    await queue.sendAll([grouped("a2")]);
    assert.deepEqual(bodiesOf(await queue.receive()), ["a2"]);
  });
});
