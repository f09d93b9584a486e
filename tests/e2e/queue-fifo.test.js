// FIFO queues: order, locked groups, deduplication and repeated receives.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { BAD_VALUE, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createFifoQueue,
  grouped,
  receiveCountOf,
  stringAttribute,
} from "./support/queue.js";
import { waitPast } from "./support/wait.js";

const ids = (MessageGroupId, MessageDeduplicationId) => ({
  MessageGroupId,
  MessageDeduplicationId,
});
const handlesOf = (messages) => messages.map(({ ReceiptHandle }) => ReceiptHandle);

describe("a FIFO queue", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  async function holding(bodies, attributes) {
    const queue = await createFifoQueue(daemon, { ...LONG_LEASE, ...attributes });
    await queue.sendAll(bodies.map(grouped));
    return queue;
  }

  it("numbers its messages, and shows their ids", async () => {
    const queue = await holding([]);
    const widest = String.fromCharCode(...range(94).map((n) => 33 + n)).padEnd(128, "~");
    const sent = [await queue.send("first", ids(widest, widest))];
    sent.push(...(await queue.sendAll(["a1", "b1"].map(grouped))));
    const numbers = sent.map(({ SequenceNumber }) => SequenceNumber);
    for (const number of numbers) assert.match(number, /^\d{20}$/);
    assert.ok(numbers[0] < numbers[1] && numbers[1] < numbers[2]);

    const shown = (await queue.take(3)).map(({ Attributes }) => Attributes);
    assert.deepEqual(
      shown.map(({ SequenceNumber }) => SequenceNumber),
      numbers,
    );
    assert.deepEqual([shown[0].MessageGroupId, shown[0].MessageDeduplicationId], [widest, widest]);
    await queue.call("purgeQueue");
    assert.ok((await queue.send("last", ids("a", "last"))).SequenceNumber > numbers[2]);
  });

  describe("order", { concurrency: true }, () => {
    it("drains one group, then the next", async () => {
      const queue = await holding(["a1", "b1", "a2", "c1", "b2"]);
      assert.deepEqual(bodiesOf(await queue.receive()), ["a1", "a2", "b1", "b2", "c1"]);
    });

    it("locks a group until all that it gave is deleted", async () => {
      const queue = await holding(["a1", "a2", "a3", "b1"]);
      const [a1, a2] = await queue.receive({ MaxNumberOfMessages: 2 });
      assert.deepEqual(bodiesOf(await queue.receive()), ["b1"]);
      await queue.delete(a1);
      await queue.sendAll([grouped("a4")]);
      assert.deepEqual(await queue.receive(), []);
      await queue.assertCounts({ visible: 2, inFlight: 2 });
      await queue.delete(a2);
      assert.deepEqual(bodiesOf(await queue.receive()), ["a3", "a4"]);
    });

    it("starts a group again from its head when the leases end", async () => {
      const queue = await holding(["a1", "a2", "a3"]);
      await queue.receive({ MaxNumberOfMessages: 2, VisibilityTimeout: 1 });
      const again = await queue.receive({ WaitTimeSeconds: 20 });
      assert.deepEqual(bodiesOf(again), ["a1", "a2", "a3"]);
      assert.deepEqual(again.map(receiveCountOf), [2, 2, 1]);
    });

    it("yields nothing past the first message in flight", async () => {
      const queue = await holding(["a1", "a2", "a3"]);
      const [a1, a2, a3] = await queue.receive();
      for (const message of [a3, a1]) await queue.hide(message, 1);
      await queue.waitForCounts({ visible: 2, inFlight: 1 });
      assert.deepEqual(bodiesOf(await queue.take(1)), ["a1"]);
      assert.deepEqual(await queue.receive(), []);
      await queue.hide(a2, 0);
      assert.deepEqual(bodiesOf(await queue.receive()), ["a2", "a3"]);
    });

    it("closes the gap that a deletion leaves in a group", async () => {
      const queue = await holding(["a1", "a2", "a3", "a4"]);
      const [a1, a2, a3, a4] = await queue.receive();
      await queue.deleteAll([a4, a2]);
      await queue.sendAll([grouped("a5")]);
      for (const message of [a3, a1]) await queue.hide(message, 0);
      assert.deepEqual(bodiesOf(await queue.receive()), ["a1", "a3", "a5"]);
    });

    it("lets groups take turns", async () => {
      const queue = await holding([..."abc"].flatMap((group) => range(20).map((n) => group + n)));
      const turns = [];
      while (turns.length < 15) turns.push((await queue.take(1))[0].Body[0]);
      for (let start = 0; start + 5 <= turns.length; start++) {
        assert.equal(new Set(turns.slice(start, start + 5)).size, 3, `The turns were ${turns}`);
      }
    });

    it("holds for each group among competing consumers", async () => {
      const queue = await holding([]);
      const groups = [..."abcdef"];
      const bodiesIn = (group) => range(40).map((n) => group + n);
      const handled = [];
      const consume = async () => {
        for (let left = 40; left > 0;) {
          const input = { MaxNumberOfMessages: Math.min(left, 3), WaitTimeSeconds: 20 };
          const messages = await queue.receive(input);
          assert.notDeepEqual(messages, []);
          for (const message of messages) {
            handled.push(message.Body);
            await queue.delete(message);
          }
          left -= messages.length;
        }
      };
      const produce = (group) => queue.sendAll(bodiesIn(group).map(grouped));
      await Promise.all([...groups.map(consume), ...groups.map(produce)]);
      for (const group of groups) {
        assert.deepEqual(
          handled.filter((body) => body[0] === group),
          bodiesIn(group),
        );
      }
    });

    it("refuses to delete with a handle that has expired", async () => {
      const queue = await holding(["a1"]);
      const old = await queue.next({ VisibilityTimeout: 1 });
      await queue.waitForCounts({ visible: 1 });
      const expired =
        `Value ${old.ReceiptHandle} for parameter ReceiptHandle is invalid. ` +
        "Reason: The receipt handle has expired.";
      await rejected(queue.delete(old), BAD_VALUE, expired);
      const current = await queue.next();
      await Promise.allSettled([queue.delete(old), queue.hide(old, 0)]);
      await queue.assertCounts({ inFlight: 1 });
      await queue.delete(current);
      await queue.delete(current);
      await queue.assertCounts();
    });
  });

  describe("deduplication", { concurrency: true }, () => {
    it("answers with the first message's id, in any group and after its deletion", async () => {
      const queue = await holding([]);
      const first = await queue.send("first", ids("a", "same"));
      const repeat = async (group) => {
        const { MessageId, SequenceNumber } = await queue.send("other", ids(group, "same"));
        assert.deepEqual([MessageId, SequenceNumber], [first.MessageId, first.SequenceNumber]);
      };
      await repeat("a");
      await repeat("b");
      assert.deepEqual(bodiesOf(await queue.take(1)), ["first"]);
      await repeat("a");
      await queue.assertCounts();
    });

    it("works within a batch, among racing senders, and for each queue apart", async () => {
      for (const queue of [await holding([]), await holding([])]) {
        const batch = ["a1", "a1", "a2", "a1"].map(grouped);
        const results = await Promise.all(range(8).map(() => queue.sendAll(batch)));
        assert.equal(new Set(results.flat().map(({ MessageId }) => MessageId)).size, 2);
        assert.deepEqual(bodiesOf(await queue.receive()), ["a1", "a2"]);
      }
    });

    it("can be for each group apart", async () => {
      const queue = await holding([], { DeduplicationScope: "messageGroup" });
      await queue.send("first", ids("a", "bc"));
      await queue.send("other group", ids("b", "bc"));
      await queue.send("same letters", ids("ab", "c"));
      await queue.send("repeat", ids("a", "bc"));
      assert.deepEqual(bodiesOf(await queue.receive()), ["first", "other group", "same letters"]);
    });

    it("by content takes the SHA-256 of the body alone, unless an id is given", async () => {
      const queue = await holding([], { ContentBasedDeduplication: true });
      const digest = createHash("sha256").update("é").digest("hex");
      await queue.send("é", ids("a"));
      await queue.send("é", { ...ids("a"), MessageAttributes: { n: stringAttribute("2") } });
      await queue.send("other", ids("a", digest));
      await queue.send("é", ids("a", "explicit"));
      const shown = (await queue.receive()).map((m) => m.Attributes.MessageDeduplicationId);
      assert.deepEqual(shown, [digest, "explicit"]);

      await queue.set({ ContentBasedDeduplication: false });
      await rejected(queue.send("new", ids("a")), BAD_VALUE);
    });

    it("is forgotten in a purge, as are the locks", async () => {
      const queue = await holding(["a1", "a2"]);
      await queue.next();
      await queue.call("purgeQueue");
      await queue.sendAll(["a2", "a1", "a2"].map(grouped));
      assert.deepEqual(bodiesOf(await queue.receive()), ["a2", "a1"]);
    });

    it("does not remember a message that was refused", async () => {
      const queue = await holding([]);
      await rejected(queue.send("\0", ids("a", "same")), "InvalidMessageContents");
      await queue.send("mended", ids("a", "same"));
      await queue.assertCounts({ visible: 1 });
    });
  });

  describe("a repeated receive", { concurrency: true }, () => {
    const ATTEMPT = { ReceiveRequestAttemptId: "attempt", MaxNumberOfMessages: 2 };

    it("gives the same messages and handles", async () => {
      const queue = await holding(["a1", "a2", "b1"]);
      const first = await queue.receive(ATTEMPT);
      const again = await queue.receive(ATTEMPT);
      assert.deepEqual(bodiesOf(again), ["a1", "a2"]);
      assert.deepEqual(handlesOf(again), handlesOf(first));
      const other = await queue.receive({ ReceiveRequestAttemptId: "other" });
      assert.deepEqual(bodiesOf(other), ["b1"]);
      await queue.deleteAll(first);
      await queue.assertCounts({ inFlight: 1 });
    });

    it("gives them even while the first try is still waiting", async () => {
      const queue = await createFifoQueue(daemon);
      const tries = [1, 2].map(() => queue.receive({ ...ATTEMPT, WaitTimeSeconds: 20 }));
      await waitPast(Date.now() + 200);
      await queue.sendAll([grouped("a1")]);
      const [first, again] = await Promise.all(tries);
      assert.deepEqual(bodiesOf(again), ["a1"]);
      assert.deepEqual(handlesOf(again), handlesOf(first));
    });

    it("restarts their timeout", async () => {
      const queue = await holding(["a1"]);
      await queue.receive({ ...ATTEMPT, VisibilityTimeout: 2 });
      await waitPast(Date.now() + 500);
      const repeated = Date.now();
      await queue.receive({ ...ATTEMPT, VisibilityTimeout: 2 });
      await queue.next();
      assert.ok(Date.now() - repeated > 1900);
    });

    it("is a new receive once one of them was deleted or changed", async () => {
      for (const touch of ["delete", "hide"]) {
        const queue = await holding(["a1", "a2", "b1"]);
        const [a1] = await queue.receive(ATTEMPT);
        await queue[touch](a1, 600);
        assert.deepEqual(bodiesOf(await queue.receive(ATTEMPT)), ["b1"], touch);
      }
    });

    it("does not take back what another consumer has received since", async () => {
      const queue = await holding(["a1"]);
      await queue.receive({ ...ATTEMPT, ...NO_LEASE });
      await queue.next();
      assert.deepEqual(await queue.receive(ATTEMPT), []);
    });

    it("looks again if it found nothing", async () => {
      const queue = await holding([]);
      assert.deepEqual(await queue.receive(ATTEMPT), []);
      await queue.sendAll([grouped("a1")]);
      assert.deepEqual(bodiesOf(await queue.receive(ATTEMPT)), ["a1"]);
    });
  });
});
