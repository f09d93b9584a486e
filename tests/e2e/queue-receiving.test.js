// Leases, delays and long polls.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { bytesOf, connect } from "./support/connection.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { BAD_VALUE, jsonRequest, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  receiveCountOf,
} from "./support/queue.js";

const LONGEST = { WaitTimeSeconds: 20 };
const SLACK_MS = 20; // The daemon's clocks count whole milliseconds, and its loops cache them.

function assertWaited(startMs, seconds) {
  const waitedMs = Date.now() - startMs;
  assert.ok(waitedMs >= seconds * 1000 - SLACK_MS, `It took only ${waitedMs} ms`);
}

/** Sits out a short poll on a queue with nothing to give, so that earlier polls are waiting too. */
async function settle(queue) {
  assert.deepEqual(await queue.receive({ WaitTimeSeconds: 1 }), []);
}

/** The bodies from a long poll that must be woken, rather than find them when its time is up. */
async function woken(queue, input) {
  const start = Date.now();
  const messages = await queue.receive({ ...LONGEST, ...LONG_LEASE, ...input });
  assert.ok(Date.now() - start < 19_000, "The poll ran to its end");
  return bodiesOf(messages);
}

/** Starts a long poll, and gives what it returns after `action`. */
async function wokenBy(queue, action) {
  const [bodies] = await Promise.all([woken(queue), settle(queue).then(action)]);
  return bodies;
}

const pollRequest = ({ daemon, url }) =>
  jsonRequest(daemon, "ReceiveMessage", { QueueUrl: url, ...LONGEST });

describe("receiving", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("gives one message unless asked for more, oldest first", async () => {
    const queue = await createQueue(daemon, LONG_LEASE);
    const bodies = range(15).map(String);
    await queue.sendAll(bodies);
    assert.deepEqual(bodiesOf((await queue.call("receiveMessage")).Messages), ["0"]);
    assert.deepEqual(bodiesOf(await queue.receive({ MaxNumberOfMessages: 2 })), ["1", "2"]);
    assert.deepEqual(bodiesOf(await queue.receive()), bodies.slice(3, 13));
    await queue.assertCounts({ visible: 2, inFlight: 13 });
    assert.deepEqual(bodiesOf(await queue.receive()), ["13", "14"]);
    assert.deepEqual(await queue.receive(), []);
  });

  it("lets neither fresh nor returning messages starve the others", async () => {
    const queue = await createQueue(daemon, LONG_LEASE);
    await queue.sendAll(range(30).map(String));
    const counts = [];
    while (counts.length < 10) counts.push(receiveCountOf(await queue.next(NO_LEASE)));
    const fresh = counts.filter((count) => count === 1).length;
    assert.ok(fresh >= 4 && fresh <= 6, `The receive counts were ${counts}`);
  });

  it("gives each message to one of many consumers", async () => {
    const queue = await createQueue(daemon, LONG_LEASE);
    const bodies = range(400).map(String);
    const consumers = range(8).map(() => queue.take(50));
    const [taken] = await Promise.all([Promise.all(consumers), queue.sendAll(bodies)]);
    assert.deepEqual(bodiesOf(taken.flat()).sort(), bodies.sort());
    await queue.assertCounts();
  });

  describe("a lease", { concurrency: true }, () => {
    for (const [whose, attributes, input] of [
      ["queue's", { VisibilityTimeout: 1 }, {}],
      ["request's", LONG_LEASE, { VisibilityTimeout: 1 }],
    ]) {
      it(`lasts for the ${whose} timeout, and the next has a new handle`, async () => {
        const queue = await createQueue(daemon, attributes);
        await queue.send("x");
        const start = Date.now();
        const first = await queue.next(input);
        const second = await queue.next(LONG_LEASE);
        assertWaited(start, 1);
        assert.equal(second.MessageId, first.MessageId);
        assert.notEqual(second.ReceiptHandle, first.ReceiptHandle);
        assert.deepEqual([first, second].map(receiveCountOf), [1, 2]);
        await queue.assertCounts({ inFlight: 1 });
      });
    }

    it("ends in the counts without a receive", async () => {
      const queue = await createQueue(daemon, { VisibilityTimeout: 1 });
      await queue.sendAll(["leased", { MessageBody: "delayed", DelaySeconds: 1 }]);
      await queue.next();
      await queue.waitForCounts({ visible: 2, inFlight: 0, delayed: 0 });
    });

    it("of no time gives a message once in a receive, and leaves it visible", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      await queue.send("x");
      for (const count of [1, 2, 3]) {
        assert.deepEqual((await queue.receive(NO_LEASE)).map(receiveCountOf), [count]);
        await queue.assertCounts({ visible: 1 });
      }
    });

    it("is changed from now, and for this receive only", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      await queue.send("x");
      const message = await queue.next();
      await settle(queue);
      const start = Date.now();
      await queue.hide(message, 1);
      const again = await queue.next();
      assertWaited(start, 1);
      await queue.hide(again, 0);
      await queue.assertCounts({ visible: 1 });
      await queue.next();
      await queue.assertCounts({ inFlight: 1 });
    });

    it("that has run out still serves to hide and to delete", async () => {
      const queue = await createQueue(daemon, { VisibilityTimeout: 1 });
      await queue.sendAll(["hidden", "deleted"]);
      const [hidden, deleted] = await queue.receive();
      await queue.waitForCounts({ visible: 2 });
      await queue.hide(hidden, 3600);
      await queue.delete(deleted);
      await queue.assertCounts({ inFlight: 1 });
      assert.deepEqual(await queue.receive(), []);
    });

    it("on a deleted message can be deleted again, but not changed", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      await queue.sendAll(["deleted", "kept"]);
      const message = await queue.next();
      for (const VisibilityTimeout of [-1, 43_201]) {
        await rejected(queue.hide(message, VisibilityTimeout), BAD_VALUE, /VisibilityTimeout/);
      }
      await queue.delete(message);
      await queue.delete(message);
      await rejected(
        queue.hide(message, 0),
        BAD_VALUE,
        `Value ${message.ReceiptHandle} for parameter ReceiptHandle is invalid. Reason: ` +
          "Message does not exist or is not available for visibility timeout change.",
      );
      await queue.assertCounts({ visible: 1 });
    });

    it("that was superseded is no error to delete with", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      await queue.send("x");
      const [old, current] = [await queue.next(NO_LEASE), await queue.next()];
      await queue.delete(old);
      await queue.delete(current);
      await queue.assertCounts();
    });

    it("is good for its own queue only, and only whole", async () => {
      const queues = [await createQueue(daemon, LONG_LEASE), await createQueue(daemon, LONG_LEASE)];
      for (const queue of queues) await queue.send("x");
      const [{ ReceiptHandle }] = await Promise.all(queues.map((queue) => queue.next()));
      await rejected(queues[1].delete({ ReceiptHandle }), "ReceiptHandleIsInvalid");
      const cut = { ReceiptHandle: ReceiptHandle.slice(0, -4) };
      await rejected(queues[0].delete(cut), "ReceiptHandleIsInvalid");
      for (const queue of queues) await queue.assertCounts({ inFlight: 1 });
    });
  });

  describe("a delay", { concurrency: true }, () => {
    it("is the queue's unless the message has its own", async () => {
      const queue = await createQueue(daemon, { DelaySeconds: 900, ...LONG_LEASE });
      await queue.send("the queue's");
      await queue.send("none", { DelaySeconds: 0 });
      await queue.assertCounts({ visible: 1, delayed: 1 });
      assert.deepEqual(bodiesOf(await queue.receive()), ["none"]);
      const start = Date.now();
      await queue.send("short", { DelaySeconds: 1 });
      assert.deepEqual(await woken(queue), ["short"]);
      assertWaited(start, 1);
      await queue.assertCounts({ inFlight: 2, delayed: 1 });
    });

    it("of a FIFO message is always the queue's", async () => {
      const queue = await createFifoQueue(daemon, { DelaySeconds: 1 });
      const start = Date.now();
      await queue.sendAll([{ ...grouped("a1"), DelaySeconds: 0 }, grouped("a2")]);
      assert.deepEqual(await woken(queue), ["a1", "a2"]);
      assertWaited(start, 1);
    });
  });

  describe("a long poll", { concurrency: true }, () => {
    it("waits as long as it says, or else as long as the queue says", async () => {
      const queue = await createQueue(daemon, { ReceiveMessageWaitTimeSeconds: 1 });
      const start = Date.now();
      assert.deepEqual(await queue.receive(), []);
      assertWaited(start, 1);
      await queue.set({ ReceiveMessageWaitTimeSeconds: 20 });
      assert.deepEqual(await woken(queue, { WaitTimeSeconds: 0 }), []);
    });

    it("returns with the first message, however many it asked for", async () => {
      const queue = await createQueue(daemon);
      assert.deepEqual(await wokenBy(queue, () => queue.send("x")), ["x"]);
    });

    for (const [cause, seconds] of [
      ["a release", 0],
      ["the end of a lease that was shortened meanwhile", 1],
    ]) {
      it(`is woken by ${cause}`, async () => {
        const queue = await createQueue(daemon, LONG_LEASE);
        await queue.send("x");
        const message = await queue.next();
        assert.deepEqual(await wokenBy(queue, () => queue.hide(message, seconds)), ["x"]);
      });
    }

    it("is woken by the end of a lease", async () => {
      const queue = await createQueue(daemon);
      await queue.send("x");
      await queue.next({ VisibilityTimeout: 1 });
      assert.deepEqual(await woken(queue), ["x"]);
    });

    it("is woken by the end of a delay that began meanwhile", async () => {
      const queue = await createQueue(daemon);
      await queue.send("much later", { DelaySeconds: 900 });
      assert.deepEqual(await wokenBy(queue, () => queue.send("x", { DelaySeconds: 1 })), ["x"]);
    });

    it("is woken by the deletion that unlocks a group", async () => {
      const queue = await createFifoQueue(daemon, LONG_LEASE);
      await queue.sendAll(["a1", "a2"].map(grouped));
      const first = await queue.next();
      assert.deepEqual(await wokenBy(queue, () => queue.delete(first)), ["a2"]);
    });

    it("is woken by a dead letter", async () => {
      const dead = await createQueue(daemon);
      const source = await createQueue(daemon, deadLettersTo(dead));
      await source.send("x");
      await source.next(NO_LEASE);
      assert.deepEqual(await wokenBy(dead, () => source.receive()), ["x"]);
    });

    it("learns that its queue is deleted", async () => {
      const queue = await createQueue(daemon);
      await rejected(
        wokenBy(queue, () => queue.call("deleteQueue")),
        "QueueDoesNotExist",
      );
    });

    it("among many gets a message of its own", async () => {
      const queue = await createQueue(daemon);
      const bodies = range(100).map(String);
      const polls = Promise.all(bodies.map(() => woken(queue, { MaxNumberOfMessages: 1 })));
      const sending = async () => {
        await settle(queue);
        for (const body of bodies.slice(0, 5)) await queue.send(body);
        await queue.sendAll(bodies.slice(5));
      };
      const [received] = await Promise.all([polls, sending()]);
      assert.deepEqual(received.flat().sort(), bodies.sort());
    });

    it("that the SDK aborted leases nothing", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      const controller = new AbortController();
      const poll = () => queue.receive(LONGEST, { abortSignal: controller.signal });
      const aborted = range(5).map(() => assert.rejects(poll(), { name: "AbortError" }));
      await settle(queue);
      controller.abort();
      await Promise.all(aborted);
      await settle(queue);
      await queue.send("x");
      assert.deepEqual((await queue.receive()).map(receiveCountOf), [1]);
    });

    it("whose connection was reset leaves the message to one that still waits", async (t) => {
      const queue = await createQueue(daemon, LONG_LEASE);
      const connection = await connect(t, daemon);
      await connection.write(bytesOf(await pollRequest(queue)));
      const leave = async () => {
        connection.socket.resetAndDestroy();
        await settle(queue);
        await queue.send("x");
      };
      assert.deepEqual(await wokenBy(queue, leave), ["x"]);
    });

    it("outlasts the timeouts of connections", async (t) => {
      const args = ["--idle-timeout", "2", "--request-timeout", "2"];
      const queue = await createQueue(await startDaemon(t, { args }));
      await queue.send("x", { DelaySeconds: 3 });
      assert.deepEqual(await woken(queue), ["x"]);
    });

    it("ends with an empty reply when the daemon drains", async (t) => {
      const draining = await startDaemon(t);
      const queue = await createQueue(draining);
      const request = await pollRequest(queue);
      const connections = await Promise.all(range(4).map(() => connect(t, draining)));
      for (const connection of connections) {
        await connection.begin(request);
        await connection.write(request.body);
      }
      await settle(queue);
      await draining.stop();
      for (const connection of connections) {
        const { status, body } = await connection.reply();
        assert.deepEqual([status, String(body)], [200, "{}"]);
      }
    });
  });
});
