// npm's sqs-consumer, as an application would use it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, it } from "node:test";
import { Consumer } from "sqs-consumer";
import { publish, range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { createQueueRoute, jsonOf } from "./support/queue-route.js";
import {
  bodiesOf,
  createFifoQueue,
  createQueue,
  receiveCountOf,
  sqs,
  stringAttribute,
} from "./support/queue.js";
import { FIFO, groupNames, interleaved, numbersOf } from "./support/route.js";
import { defer } from "./support/scope.js";
import { gate, waitPast, waitUntil } from "./support/wait.js";

const acknowledge = async (messages) => messages;
const bodies = (count) => range(count).map((n) => `message ${String(n).padStart(2, "0")}`);

/** Starts a consumer, and collects what it reports in `received`, `processed` and `errors`. */
function consume(scope, queue, options) {
  const run = { received: [], processed: [], errors: [], polls: 0 };
  run.consumer = Consumer.create({
    sqs: sqs(queue.daemon),
    queueUrl: queue.url,
    messageSystemAttributeNames: ["All"],
    messageAttributeNames: ["All"],
    suppressFifoWarning: true,
    preReceiveMessageCallback: async () => void run.polls++,
    ...options,
  });
  run.consumer.on("message_received", (message) => run.received.push(message));
  run.consumer.on("message_processed", (message) => run.processed.push(message));
  run.consumer.on("error", (error) => run.errors.push(error));
  run.waitForProcessed = async (count) => {
    const isOver = () => run.processed.length >= count || run.errors.length > 0;
    await waitUntil(`${count} messages are processed`, isOver);
    assert.deepEqual(run.errors, []);
    return run.processed;
  };
  /** The call that follows gives the poll time to arrive. */
  run.polling = () => waitUntil("it polls", () => run.polls > 0).then(() => queue.counts());
  run.consumer.start();
  defer(scope, () => run.consumer.stop({ abort: true }));
  return run;
}

describe("sqs-consumer", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("handles and deletes a backlog, then a message that ends its long poll", async (t) => {
    const queue = await createQueue(daemon);
    await queue.sendAll(bodies(5));
    const run = consume(t, queue, { handleMessage: acknowledge });
    assert.deepEqual(bodiesOf(await run.waitForProcessed(5)), bodies(5));

    await waitUntil("it polls again", () => run.polls > 5);
    await queue.assertCounts();
    const MessageAttributes = { tenant: stringAttribute("a") };
    const { MessageId } = await queue.send("late", { MessageAttributes });
    const late = (await run.waitForProcessed(6))[5];
    assert.deepEqual([late.MessageId, late.MessageAttributes], [MessageId, MessageAttributes]);
    await queue.assertCounts();
  });

  it("deletes the part of a batch that its handler returns, and gets the rest again", async (t) => {
    const queue = await createQueue(daemon);
    await queue.sendAll(bodies(25));
    const sizes = [];
    const kept = [];
    async function handleMessageBatch(messages) {
      if (sizes.push(messages.length) > 1) return messages;
      kept.push(...messages.slice(7));
      return messages.slice(0, 7);
    }
    const run = consume(t, queue, { batchSize: 10, handleMessageBatch });
    await run.waitForProcessed(22);
    assert.deepEqual(sizes, [10, 10, 5]);
    await queue.assertCounts({ inFlight: 3 });

    for (const message of kept) await queue.hide(message, 0);
    const processed = await run.waitForProcessed(25);
    assert.deepEqual(bodiesOf(processed).sort(), bodies(25));
    assert.deepEqual(processed.slice(22).map(receiveCountOf), [2, 2, 2]);
    await queue.assertCounts();
  });

  for (const handler of ["handleMessage", "handleMessageBatch"]) {
    it(`keeps messages from a rival by heartbeat while ${handler} is slow`, async (t) => {
      const visibilityTimeout = 3;
      const queue = await createQueue(daemon);
      await queue.sendAll(bodies(3));
      const finish = gate();
      defer(t, finish.open);
      const slow = consume(t, queue, {
        batchSize: 3,
        visibilityTimeout,
        heartbeatInterval: 0.25,
        [handler]: (messages) => finish.then(() => messages),
      });
      await waitUntil("the handler has all three", () => slow.received.length === 3);
      const rival = consume(t, queue, { handleMessage: acknowledge });
      await waitPast(Date.now() + (visibilityTimeout + 0.5) * 1000);
      await queue.assertCounts({ inFlight: 3 });
      assert.deepEqual(slow.errors, []);

      // A last heartbeat may now cross a delete, and be refused as it is on AWS.
      finish.open();
      await waitUntil("all three are processed", () => slow.processed.length === 3);
      await queue.assertCounts();
      assert.deepEqual([rival.received, rival.errors], [[], []]);
    });
  }

  it("loses a message that always fails to the dead-letter queue, and no other", async (t) => {
    const dead = await createQueue(daemon);
    const RedrivePolicy = { deadLetterTargetArn: dead.arn, maxReceiveCount: 3 };
    const queue = await createQueue(daemon, { RedrivePolicy });
    const [, poison] = await queue.sendAll(["before", "poison", "after"]);
    async function handleMessage(message) {
      if (message.Body === "poison") throw new Error("It cannot be handled");
      return message;
    }
    const run = consume(t, queue, { handleMessage, terminateVisibilityTimeout: true });

    const [letter] = await consume(t, dead, { handleMessage: acknowledge }).waitForProcessed(1);
    assert.deepEqual(
      [letter.MessageId, letter.Body, letter.Attributes.DeadLetterQueueSourceArn],
      [poison.MessageId, "poison", queue.arn],
    );
    assert.deepEqual(bodiesOf(await run.waitForProcessed(2)), ["before", "after"]);
    const attempts = run.received.filter(({ Body }) => Body === "poison");
    assert.deepEqual(attempts.map(receiveCountOf), [1, 2, 3]);
    await queue.assertCounts();
  });

  it("leases nothing once it has aborted its long poll", async (t) => {
    const queue = await createQueue(daemon);
    const run = consume(t, queue, { handleMessage: acknowledge });
    await run.polling();
    run.consumer.stop({ abort: true });
    await waitUntil("the poll has ended", () => !run.consumer.status.isPolling);
    await queue.assertCounts();

    await queue.send("for the next one");
    await queue.assertCounts({ visible: 1 });
    const next = consume(t, queue, { handleMessage: acknowledge });
    assert.deepEqual((await next.waitForProcessed(1)).map(receiveCountOf), [1]);
    assert.deepEqual(run.received, []);
  });

  it("handles what its last long poll brings when it stops gently", async (t) => {
    const queue = await createQueue(daemon);
    const run = consume(t, queue, { handleMessage: acknowledge });
    await run.polling();
    run.consumer.stop();
    await queue.send("last");
    assert.deepEqual(bodiesOf(await run.waitForProcessed(1)), ["last"]);
    await queue.assertCounts();
  });

  it("is told by type and code that its queue is missing", async (t) => {
    const queue = await createQueue(daemon);
    await queue.call("deleteQueue");
    const { consumer } = consume(t, queue, { handleMessage: acknowledge });
    const [error] = await once(consumer, "error");
    assert.deepEqual(
      [error.code, error.cause.Code, error.statusCode],
      ["QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue", 400],
    );
  });

  it("shares a bus's events among three consumers, each group in order", async (t) => {
    const { queue, bus } = await createQueueRoute(await createFifoQueue(daemon), FIFO);
    const handled = [];
    async function handleMessageBatch(messages) {
      handled.push(...jsonOf(messages));
      return messages;
    }
    const runs = range(3).map(() => consume(t, queue, { batchSize: 4, handleMessageBatch }));
    const groups = groupNames(6);
    await publish(daemon, bus, interleaved(groups, 20));

    await waitUntil("all are handled", () => handled.length >= 120);
    await queue.waitForCounts({ visible: 0, inFlight: 0 });
    for (const group of groups) assert.deepEqual(numbersOf(group, handled), range(20));
    for (const { errors } of runs) assert.deepEqual(errors, []);
  });
});
