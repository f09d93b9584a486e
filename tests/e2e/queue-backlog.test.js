// Queues that hold a great deal: long backlogs, many leases, and the disk space that they take.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { startDaemon } from "./support/daemon.js";
import { Random, segmentFiles } from "./support/faults.js";
import { flood } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createFifoQueue,
  createQueue,
  grouped,
  numbered,
  stringAttribute,
} from "./support/queue.js";
import { KiB, MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const IN_FLIGHT_MAX = 120_000;
const BULK_BYTES = 12 * MiB;

const sizeOf = (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
const storedBytes = (daemon) =>
  segmentFiles(daemon).reduce((sum, file) => sum + sizeOf(join(daemon.data, file)), 0);

/** Sends what does not compress, and waits until it is in files. Returns how many messages. */
async function sendBulk(queue, idsOf = () => ({})) {
  const random = new Random(queue.name);
  const count = BULK_BYTES / (192 * KiB);
  for (const n of range(count)) {
    await queue.send(random.bytes(192 * KiB).toString("base64"), idsOf(n));
  }
  await waitUntil("the bulk is stored", () => storedBytes(queue.daemon) > 0.9 * BULK_BYTES);
  return count;
}

const spaceReturns = (daemon) => waitUntil("the space is back", () => storedBytes(daemon) < MiB);

describe("a long queue", { concurrency: true }, () => {
  it("has at most 120,000 messages in flight", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createQueue(daemon, LONG_LEASE);
    const calls = (input) => Array(IN_FLIGHT_MAX / 10).fill({ QueueUrl: queue.url, ...input });
    await queue.sendAll(["first", "second"]);
    const [first, second] = await queue.receive();
    const Entries = numbered(Array(10).fill({ MessageBody: "x" }));
    await flood(t, daemon, "SendMessageBatch", calls({ Entries }));
    await flood(t, daemon, "ReceiveMessage", calls({ MaxNumberOfMessages: 10 }));
    await queue.assertCounts({ visible: 2, inFlight: IN_FLIGHT_MAX });
    assert.deepEqual(await queue.receive(), []);

    await queue.hide(first, 0);
    assert.deepEqual(bodiesOf(await queue.receive()), ["first"]);
    await queue.delete(second);
    assert.deepEqual(bodiesOf(await queue.receive()), ["x"]);
    await daemon.restart();
    await queue.assertCounts({ visible: 1, inFlight: IN_FLIGHT_MAX });
  });

  it("serves other groups from behind the backlog of a stuck one", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createFifoQueue(daemon, LONG_LEASE);
    await queue.sendAll(["a-head", "a-next"].map(grouped));
    const stuck = await queue.next();
    const batchOf = (n) => numbered(range(10).map((i) => grouped(`a${n}.${i}`)));
    const backlog = range(13_000).map((n) => ({ QueueUrl: queue.url, Entries: batchOf(n) }));
    await flood(t, daemon, "SendMessageBatch", backlog);

    for (const group of "bc") {
      const bodies = [`${group}1`, `${group}2`];
      await queue.sendAll(bodies.map(grouped));
      assert.deepEqual(bodiesOf(await queue.receive()), bodies);
      await daemon.restart();
    }
    await queue.assertCounts({ visible: 130_001, inFlight: 5 });
    await queue.delete(stuck);
    assert.equal((await queue.next()).Body, "a-next");
  });

  for (const [kind, create, idsOf] of [
    ["standard", createQueue, () => ({})],
    [
      "FIFO",
      createFifoQueue,
      (group, id) => ({ MessageGroupId: group, MessageDeduplicationId: id }),
    ],
  ]) {
    it(`gives its space back though an old message is left (${kind})`, async (t) => {
      const daemon = await startDaemon(t);
      const queue = await create(daemon, LONG_LEASE);
      const MessageAttributes = { colour: stringAttribute("red") };
      await queue.send("old é\r", { MessageAttributes, ...idsOf("old", "old") });
      const before = await queue.next();
      // Behind the old one, a FIFO message waits that has never been received.
      const waiting = kind === "FIFO" ? [await queue.send("next", idsOf("old", "next"))] : [];
      await queue.take(await sendBulk(queue, (n) => idsOf("bulk", String(n))));
      await spaceReturns(daemon);

      await queue.assertCounts({ inFlight: 1, visible: waiting.length });
      assert.deepEqual(await queue.receive(), []);
      await queue.hide(before, 0);
      for (const ApproximateReceiveCount of ["2", "3"]) {
        const [after, ...rest] = await queue.receive(NO_LEASE);
        const Attributes = { ...before.Attributes, ApproximateReceiveCount };
        assert.deepEqual(after, { ...before, Attributes, ReceiptHandle: after.ReceiptHandle });
        assert.deepEqual(
          rest.map((message) => [message.MessageId, message.Attributes.SequenceNumber]),
          waiting.map(({ MessageId, SequenceNumber }) => [MessageId, SequenceNumber]),
        );
        await daemon.killAndRestart();
      }
      await spaceReturns(daemon);
    });
  }

  it("gives its space back though the newest message is left", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createQueue(daemon);
    const count = await sendBulk(queue);
    await queue.send("last");
    await daemon.restart();
    await queue.take(count);
    await spaceReturns(daemon);
    assert.equal((await queue.next()).Body, "last");
  });

  it("gives its space back though most of its messages, all tiny, are left", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createQueue(daemon, LONG_LEASE);
    await queue.sendAll(Array(100).fill("x"));
    await Promise.all(range(10).map(() => queue.receive()));
    await queue.take(await sendBulk(queue));
    await spaceReturns(daemon);
    await queue.assertCounts({ inFlight: 100 });
  });

  it("gives its space back when it is purged or deleted", async (t) => {
    const daemon = await startDaemon(t);
    const queue = await createQueue(daemon);
    for (const method of ["purgeQueue", "deleteQueue"]) {
      await sendBulk(queue);
      await queue.call(method);
      await spaceReturns(daemon);
    }
  });
});
