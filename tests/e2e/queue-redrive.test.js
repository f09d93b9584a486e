// Dead-letter queues, and the tasks that move their messages back.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { members } from "./support/expect.js";
import { BAD_VALUE, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  moveTasks,
  receiveCountOf,
  sqs,
  startMove,
  stringAttribute,
  waitForMove,
  withDeadLetters,
} from "./support/queue.js";
import { waitPast, waitUntil } from "./support/wait.js";

const MessageAttributes = { colour: stringAttribute("red") };
const SLOWLY = { MaxNumberOfMessagesPerSecond: 1 };
const MANY = range(100).map(String);

describe("redrive", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("a policy", { concurrency: true }, () => {
    for (const maxReceiveCount of [2, "2"]) {
      it(`with ${JSON.stringify(maxReceiveCount)} moves a message at its third receive`, async () => {
        const dead = await createQueue(daemon);
        const source = await createQueue(daemon, deadLettersTo(dead, maxReceiveCount));
        await source.send("poison", { MessageAttributes });
        await source.next(NO_LEASE);
        const last = await source.next(NO_LEASE);
        await source.assertCounts({ visible: 1 });
        await dead.assertCounts();

        assert.deepEqual(await source.receive(), []);
        await source.assertCounts();
        await source.delete(last);
        const [letter] = await dead.receive();
        const added = { ApproximateReceiveCount: "3", DeadLetterQueueSourceArn: source.arn };
        assert.deepEqual(letter, {
          ...last,
          ReceiptHandle: letter.ReceiptHandle,
          Attributes: { ...last.Attributes, ...added },
        });
      });
    }

    it("lets that receive go on to other messages", async () => {
      const dead = await createQueue(daemon);
      const source = await createQueue(daemon, deadLettersTo(dead));
      await source.sendAll(["bad", "worse"]);
      await source.receive(NO_LEASE);
      await source.send("good");
      assert.deepEqual(bodiesOf(await source.receive()), ["good"]);
      assert.deepEqual(bodiesOf(await dead.receive()).sort(), ["bad", "worse"]);
    });

    it("unblocks a FIFO group, and makes the message's id its deduplication id", async () => {
      const dead = await createFifoQueue(daemon);
      const source = await createFifoQueue(daemon, deadLettersTo(dead));
      const [{ MessageId }] = await source.sendAll(["a1", "a2", "a3"].map(grouped));
      await source.receive({ ...NO_LEASE, MaxNumberOfMessages: 2 });
      assert.equal((await source.next()).Body, "a3");

      const letters = await dead.receive();
      assert.deepEqual(bodiesOf(letters), ["a1", "a2"]);
      const { MessageGroupId, MessageDeduplicationId } = letters[0].Attributes;
      assert.equal(letters[0].MessageId, MessageId);
      assert.deepEqual([MessageGroupId, MessageDeduplicationId], ["a", MessageId]);
    });

    it("applies to messages that are there, until it is cleared", async () => {
      const [dead, source] = [await createQueue(daemon), await createQueue(daemon, NO_LEASE)];
      await source.send("x");
      await source.set(deadLettersTo(dead));
      await source.next();
      await source.set({ RedrivePolicy: "" });
      assert.equal(receiveCountOf(await source.next()), 2);
      await source.set(deadLettersTo(dead, 1000));
      assert.equal(receiveCountOf(await source.next()), 3);
      await source.set(deadLettersTo(dead));
      assert.deepEqual(await source.receive(), []);
      await dead.assertCounts({ visible: 1 });
    });

    it("delivers as usual while its dead-letter queue is gone", async () => {
      const dead = await createQueue(daemon);
      const source = await createQueue(daemon, { ...deadLettersTo(dead), ...NO_LEASE });
      await source.send("x");
      await dead.call("deleteQueue");
      for (const count of [1, 2, 3]) assert.equal(receiveCountOf(await source.next()), count);
      await dead.create();
      assert.deepEqual(await source.receive(), []);
      await dead.assertCounts({ visible: 1 });
    });

    it("needs the consent of the dead-letter queue", async () => {
      const [friend, stranger] = [await createQueue(daemon), await createQueue(daemon)];
      const RedriveAllowPolicy = { redrivePermission: "byQueue", sourceQueueArns: [friend.arn] };
      const dead = await createQueue(daemon, { RedriveAllowPolicy });
      await friend.set(deadLettersTo(dead));
      await rejected(stranger.set(deadLettersTo(dead)), BAD_VALUE);
      await dead.set({ RedriveAllowPolicy: { redrivePermission: "denyAll" } });
      await rejected(createQueue(daemon, deadLettersTo(dead)), BAD_VALUE);
      await dead.set({ RedriveAllowPolicy: { redrivePermission: "allowAll" } });
      await stranger.set(deadLettersTo(dead));
    });

    it("lists its queue among the sources, a page at a time", async () => {
      const dead = await createQueue(daemon);
      const list = async (input) => members(await dead.call("listDeadLetterSourceQueues", input));
      assert.deepEqual(await list(), { queueUrls: [] });
      const sources = await Promise.all(
        range(4).map(() => createQueue(daemon, deadLettersTo(dead))),
      );
      await sources.pop().set({ RedrivePolicy: "" });
      const first = await list({ MaxResults: 2 });
      const rest = await list({ MaxResults: 2, NextToken: first.NextToken });
      assert.deepEqual([first.queueUrls.length, rest.NextToken], [2, undefined]);
      const urls = sources.map(({ url }) => url);
      assert.deepEqual([...first.queueUrls, ...rest.queueUrls].sort(), urls.sort());
    });
  });

  describe("a move task", { concurrency: true }, () => {
    it("returns each message to its own origin, as a new one", async () => {
      const { source, dead } = await withDeadLetters(daemon, ["one"]);
      const other = await createQueue(daemon, deadLettersTo(dead));
      const { MessageId } = await other.send("two", { MessageAttributes });
      await other.next(NO_LEASE);
      await other.receive();
      assert.deepEqual(await moveTasks(dead), []);

      const start = Date.now();
      await startMove(dead);
      const { StartedTimestamp, ...task } = await waitForMove(dead, "COMPLETED");
      assert.ok(StartedTimestamp >= start && StartedTimestamp <= Date.now());
      assert.deepEqual(task, {
        Status: "COMPLETED",
        SourceArn: dead.arn,
        ApproximateNumberOfMessagesMoved: 2,
        ApproximateNumberOfMessagesToMove: 2,
      });
      await dead.assertCounts();
      assert.deepEqual(bodiesOf(await source.receive()), ["one"]);
      const [back] = await other.receive();
      assert.deepEqual([back.Body, back.MessageAttributes], ["two", MessageAttributes]);
      assert.notEqual(back.MessageId, MessageId);
      assert.ok(back.Attributes.SentTimestamp >= start);
      assert.equal(receiveCountOf(back), 1);
      assert.equal(back.Attributes.DeadLetterQueueSourceArn, undefined);
    });

    it("keeps a FIFO group's order, and nothing is taken for a duplicate", async () => {
      const bodies = range(25).map((n) => `a${n}`);
      const { source, dead } = await withDeadLetters(daemon, bodies.map(grouped), createFifoQueue);
      await startMove(dead);
      await waitForMove(dead, "COMPLETED");
      await source.assertCounts({ visible: 25 });
      assert.deepEqual(bodiesOf(await source.take(25)), bodies);
    });

    it("goes to a chosen destination, no faster than its rate", async () => {
      const bodies = MANY.slice(0, 25);
      const { source, dead } = await withDeadLetters(daemon, bodies);
      const destination = await createQueue(daemon, LONG_LEASE);
      const settings = { DestinationArn: destination.arn, MaxNumberOfMessagesPerSecond: 10 };
      const start = Date.now();
      await startMove(dead, settings);
      await waitUntil("all have moved", async () => {
        const { visible } = await destination.counts();
        assert.ok(visible <= 10 * (1 + (Date.now() - start) / 1000), `${visible} came too soon`);
        return visible === bodies.length;
      });
      const task = await waitForMove(dead, "COMPLETED");
      assert.deepEqual(task, { ...task, ...settings, ApproximateNumberOfMessagesMoved: 25 });
      assert.deepEqual(bodiesOf(await destination.take(25)).sort(), bodies.sort());
      await source.assertCounts();
    });

    it("runs alone until it is cancelled, and the next moves the rest", async () => {
      const { source, dead } = await withDeadLetters(daemon, MANY);
      const TaskHandle = await startMove(dead, SLOWLY);
      await rejected(startMove(dead), BAD_VALUE);
      await waitUntil("one has moved", async () => (await source.counts()).visible > 0);
      await dead.send("late");
      const [running] = await moveTasks(dead);
      assert.deepEqual([running.Status, running.TaskHandle], ["RUNNING", TaskHandle]);
      assert.equal(running.ApproximateNumberOfMessagesToMove, 100);

      const cancel = () => sqs(daemon).cancelMessageMoveTask({ TaskHandle });
      const reply = await cancel();
      const cancelled = await waitForMove(dead, "CANCELLED");
      const moved = cancelled.ApproximateNumberOfMessagesMoved;
      assert.equal(cancelled.TaskHandle, undefined);
      assert.ok(reply.ApproximateNumberOfMessagesMoved > 0);
      await rejected(cancel(), "ResourceNotFoundException");
      await source.assertCounts({ visible: moved });
      await dead.assertCounts({ visible: 101 - moved });

      await startMove(dead, { DestinationArn: source.arn });
      const completed = await waitForMove(dead, "COMPLETED");
      assert.deepEqual(await moveTasks(dead), [completed, cancelled]);
      const { Results } = await sqs(daemon).listMessageMoveTasks({ SourceArn: dead.arn });
      assert.deepEqual(Results, [completed]);
      assert.deepEqual(bodiesOf(await source.take(101)).sort(), [...MANY, "late"].sort());
    });

    for (const create of [createQueue, createFifoQueue]) {
      it(`moves what was there, and nothing that comes later, after ${create.name}`, async () => {
        const asMessage = create === createQueue ? String : grouped;
        const bodies = ["p0", ...range(5).map((n) => `a${n}`)];
        const { source, dead } = await withDeadLetters(daemon, bodies.map(asMessage), create);
        await startMove(dead, { MaxNumberOfMessagesPerSecond: 5, DestinationArn: source.arn });
        const late = ["a9", "p9", "q0", "r0", "s0"];
        await dead.sendAll(late.map(asMessage));
        assert.equal((await waitForMove(dead, "COMPLETED")).ApproximateNumberOfMessagesMoved, 6);
        assert.deepEqual(bodiesOf(await dead.take(5)).sort(), late);
        await source.assertCounts({ visible: 6 });
      });
    }

    it("waits for a message in flight that holds up its group", async () => {
      const messages = ["a1", "a2", "a3", "x1"].map(grouped);
      const { source, dead } = await withDeadLetters(daemon, messages, createFifoQueue);
      const [held] = await dead.receive({ MaxNumberOfMessages: 1 });
      const [brief] = await dead.receive({ MaxNumberOfMessages: 1 });
      await startMove(dead);
      await dead.hide(brief, 0); // It was not counted, and takes no other's place.
      await waitPast(Date.now() + 6000); // Longer than a claim lasts.
      assert.equal((await moveTasks(dead))[0].Status, "RUNNING");
      await dead.delete(held);
      await waitForMove(dead, "COMPLETED");
      assert.deepEqual(bodiesOf(await source.take(3)).sort(), ["a2", "a3", "x1"]);
    });

    it("does not wait for one that holds up nothing", async () => {
      const { dead } = await withDeadLetters(daemon, MANY.slice(0, 6));
      await dead.receive({ MaxNumberOfMessages: 1 });
      await startMove(dead, { MaxNumberOfMessagesPerSecond: 2 });
      const taken = await dead.receive({ MaxNumberOfMessages: 1 }); // So it cannot reach its count.
      const task = await waitForMove(dead, "COMPLETED");
      assert.equal(task.ApproximateNumberOfMessagesMoved, 5 - taken.length);
      await dead.assertCounts({ inFlight: 1 + taken.length });
    });

    it("heeds the destination's delay, and fails on a message too large for it", async () => {
      const { dead } = await withDeadLetters(daemon, ["x".repeat(1024), "x".repeat(1025)]);
      const to = await createQueue(daemon, { MaximumMessageSize: 1024, DelaySeconds: 900 });
      await startMove(dead, { DestinationArn: to.arn });
      const task = await waitForMove(dead, "FAILED");
      assert.equal(task.FailureReason, "MessageTooLargeForDestination");
      await to.assertCounts({ delayed: 1 });
      await dead.assertCounts({ visible: 1 });
    });

    it("completes on an empty queue", async () => {
      const { dead } = await withDeadLetters(daemon, []);
      await startMove(dead);
      assert.equal((await waitForMove(dead, "COMPLETED")).ApproximateNumberOfMessagesMoved, 0);
    });

    it("ends when its source is purged", async () => {
      const { dead } = await withDeadLetters(daemon, MANY);
      await startMove(dead, SLOWLY);
      await dead.call("purgeQueue");
      assert.ok((await waitForMove(dead, "COMPLETED")).ApproximateNumberOfMessagesMoved < 100);
    });

    it("fails when its destination is deleted, and keeps the rest", async () => {
      const { dead } = await withDeadLetters(daemon, MANY);
      const destination = await createQueue(daemon);
      await startMove(dead, { ...SLOWLY, DestinationArn: destination.arn });
      await destination.call("deleteQueue");
      const task = await waitForMove(dead, "FAILED");
      assert.equal(task.FailureReason, "AWS.SimpleQueueService.NonExistentQueue");
      assert.equal(task.TaskHandle, undefined);
      await dead.assertCounts({ visible: 100 - task.ApproximateNumberOfMessagesMoved });
    });

    it("fails on a message that has no origin, and keeps it", async () => {
      const { dead } = await withDeadLetters(daemon, []);
      await dead.send("sent here directly");
      await startMove(dead);
      assert.match((await waitForMove(dead, "FAILED")).FailureReason, /\S/);
      await dead.assertCounts({ visible: 1 });
    });
  });
});
