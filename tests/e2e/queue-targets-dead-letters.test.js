// OnFailureConfiguration: events that are given up move from the failure list to a queue.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { ingestionTime, jsonEntry, publish, range, rawEntry, readBus } from "./support/bus.js";
import { sharedHurriedDaemon } from "./support/clock.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import {
  assertSameByGroup,
  createQueueRoute,
  deadLettersTo,
  failedIn,
  jsonOf,
  missingQueue,
  settled,
  subscribeQueue,
  takeExactly,
} from "./support/queue-route.js";
import { createFifoQueue, createQueue, stringAttribute } from "./support/queue.js";
import {
  FIFO,
  IN_TURN,
  WITH_METADATA,
  ascending,
  createRoute,
  groupNames,
  interleaved,
  refusing,
} from "./support/route.js";
import { byId, dataOf, retrying } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";

const payloadsIn = (messages) => failedIn(messages).map(({ payload }) => payload);

/** A route on which every event fails once, and is given up. `letters(count)` takes the records. */
async function failingRoute(dead, input) {
  const all = { ...retrying(0), ...deadLettersTo(dead), ...input };
  const route = await createQueueRoute(missingQueue(dead.daemon), all);
  const letters = (count) => settled(route.controls).then(() => takeExactly(dead, count));
  return { ...route, letters };
}

/** Gives a record that should not be written a fair chance: another is written meanwhile. */
async function letRecordsBeWritten(daemon) {
  const { put, letters } = await failingRoute(await createQueue(daemon));
  await put("witness");
  await letters(1);
}

describe("a dead-letter queue", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("gets AWS's record and attributes, and the payload", async () => {
    const dead = await createQueue(daemon);
    const { queue, bus, controls, letters } = await failingRoute(dead, retrying(1));
    const entry = rawEntry('{"total":1.10}', { group: "cart-1", id: "order-1" });
    const [{ EventId }] = await publish(daemon, bus, [entry]);
    const [{ Body, MessageAttributes }] = await letters(1);

    const record = JSON.parse(Body);
    assert.match(record.errorMessage, /does not exist/);
    assert.deepEqual(record, {
      version: "1.0",
      busArn: bus,
      subscriberArn: controls.arn,
      targetArn: queue.arn,
      errorCode: "RESOURCE_NOT_FOUND",
      errorMessage: record.errorMessage,
      exhaustedRetryCondition: "MaximumRetryAttempts",
      retryAttempts: 1,
      failedMessages: [
        {
          eventId: EventId,
          eventGroupId: "cart-1",
          deduplicationId: "order-1",
          timestamp: ingestionTime((await readBus(daemon, bus))[0]).toISOString(),
          targetRequestId: "",
          payload: { total: 1.1 },
        },
      ],
    });
    assert.ok(Body.includes('"payload":{"total":1.10}'));
    assert.deepEqual(MessageAttributes, {
      ERROR_CODE: stringAttribute("RESOURCE_NOT_FOUND"),
      ERROR_MESSAGE: stringAttribute(record.errorMessage),
      SUBSCRIBER_ARN: stringAttribute(controls.arn),
      TARGET_ARN: stringAttribute(queue.arn),
      BUS_ARN: stringAttribute(bus),
      EXHAUSTED_RETRY_CONDITION: stringAttribute("MaximumRetryAttempts"),
      RETRY_ATTEMPTS: stringAttribute("1"),
    });
    assert.deepEqual((await controls.describe()).OnFailureConfiguration, { Arn: dead.arn });
  });

  it("gets a payload with characters that a message can hold only as escapes", async () => {
    const { bus, letters } = await failingRoute(await createQueue(daemon));
    const text = "a\ufffd\ufffe\uffff";
    await publish(daemon, bus, [rawEntry(JSON.stringify({ text }))]);
    assert.deepEqual(payloadsIn(await letters(1)), [{ text }]);
  });

  it("gets the RAW form of each kind of event, whatever the transformer", async () => {
    const input = { ...FIFO, ...WITH_METADATA };
    const { bus, letters } = await failingRoute(await createQueue(daemon), input);
    await publish(daemon, bus, [rawEntry([0, 255, 254], { type: "application/octet-stream" })]);
    const [binary] = failedIn(await letters(1));
    assert.deepEqual([binary.payload, binary.deduplicationId], ["AP/+", null]);

    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"n":1}' }];
    await daemon.client.putEvents({ EventBusArn: bus, Entries });
    const [{ eventId, payload }] = failedIn(await letters(1));
    assert.deepEqual([payload.id, payload.source, payload.detail], [eventId, "shop", { n: 1 }]);
  });

  it("gets only the event that a webhook refuses, and the reply as message text", async (t) => {
    const dead = await createQueue(daemon);
    const body = Buffer.concat([Buffer.from('No "entry" \0\x1b\uffff'), Buffer.of(255)]);
    const answer = refusing((payload) => payload === "bad", { status: 403, body });
    const input = { ...FIFO, ...retrying(0), ...deadLettersTo(dead) };
    const { put, controls, received } = await createRoute(t, daemon, input, answer);
    await put("before", "bad", "after");
    await settled(controls);
    assert.deepEqual(await received(), ["before", "after"]);

    const messages = await takeExactly(dead, 1);
    const [{ errorCode, errorMessage }] = jsonOf(messages);
    assert.deepEqual([errorCode, payloadsIn(messages)], ["ACCESS_DENIED", ["bad"]]);
    assert.match(errorMessage, /403.*No "entry"/);
    // A send checks the characters.
    await dead.send(messages[0].Body, { MessageAttributes: messages[0].MessageAttributes });
  });

  it("is not told the secrets in a webhook's URL", async (t) => {
    const dead = await createQueue(daemon);
    const input = { ...retrying(0), ...deadLettersTo(dead) };
    const { put, webhook, controls } = await createRoute(t, daemon, input, () => 500);
    const { host, origin } = new URL(webhook.url);
    await controls.set({ TargetArn: `http://user:secret@${host}/secret?key=secret` });
    await put("a");
    const messages = await dead.take(1);
    assert.doesNotMatch(JSON.stringify(messages), /secret/);
    assert.equal(jsonOf(messages)[0].targetArn, origin);
  });

  it("gets a payload if the message then fits, to the byte", async () => {
    const dead = await createQueue(daemon);
    const { put, letters } = await failingRoute(dead);
    await put("x".repeat(1000));
    const [{ Body, MessageAttributes }] = await letters(1);
    const parts = Object.entries(MessageAttributes).map(([name, { DataType, StringValue }]) =>
      [name, DataType, StringValue].join(""),
    );
    await dead.set({ MaximumMessageSize: Buffer.byteLength(Body + parts.join("")) });

    await put("y".repeat(1000));
    assert.deepEqual(payloadsIn(await letters(1)), ["y".repeat(1000)]);
    const [{ EventId }] = await put("z".repeat(1001));
    const [bare] = failedIn(await letters(1));
    assert.deepEqual([bare.eventId, "payload" in bare], [EventId, false]);
  });

  it("gets the events that could never be messages of the target queue", async () => {
    const dead = await createQueue(daemon);
    const target = await createQueue(daemon, { MaximumMessageSize: 1024 });
    const { controls, put } = await createQueueRoute(target, { ...FIFO, ...deadLettersTo(dead) });
    const results = [];
    // One at a time, since events that fail in a batch get a further attempt alone.
    for (const value of ["x".repeat(2000), "\uffff"]) {
      results.push(...(await put(value)));
      await settled(controls);
    }

    const messages = await takeExactly(dead, 2);
    assert.deepEqual(
      jsonOf(messages).map((r) => [r.failedMessages[0].eventId, r.errorCode, r.retryAttempts]),
      [
        [results[0].EventId, "REQUEST_TOO_LARGE", 0],
        [results[1].EventId, "CUSTOMER_VALIDATION", 0],
      ],
    );
    assert.equal(payloadsIn(messages)[0], "x".repeat(2000));
    await dead.send(messages[1].Body); // A send checks the characters.
  });

  it("if FIFO, gets each record in its event's group, in order", async () => {
    const { bus, letters } = await failingRoute(await createFifoQueue(daemon), FIFO);
    const entries = interleaved(groupNames(3), 5);
    await publish(daemon, bus, entries);
    const messages = await letters(entries.length);

    const payloads = payloadsIn(messages);
    assertSameByGroup(
      payloads,
      entries.map(({ Data }) => JSON.parse(Data)),
    );
    for (const [n, { Attributes }] of messages.entries()) {
      assert.equal(Attributes.MessageGroupId, payloads[n].group);
      assert.match(Attributes.MessageDeduplicationId, /^\S+$/);
    }
  });

  it("if FIFO, takes no further failure of an event for a duplicate", async () => {
    const dead = await createFifoQueue(daemon);
    const { queue, bus, controls, put, letters } = await failingRoute(dead);
    const second = await subscribeQueue(bus, queue, { ...retrying(0), ...deadLettersTo(dead) });
    await put("again");
    for (const each of [controls, second]) await settled(each);
    await controls.seek("HORIZON");
    assert.deepEqual(payloadsIn(await letters(3)), Array(3).fill("again"));
  });

  it("has an event's record by the time that the subscriber lets go of it", async () => {
    const dead = await createQueue(daemon);
    const { controls, put, letters } = await failingRoute(dead);
    await controls.pause();
    await put(...range(200));
    await controls.resume();
    await waitUntil("all have moved", async () => {
      const { UnreadEvents, PendingEvents, FailedEvents } = await controls.status();
      const kept = UnreadEvents + PendingEvents + FailedEvents;
      const { visible } = await dead.counts();
      assert.ok(kept + visible >= 200, `Only ${kept} are kept and ${visible} written`);
      return kept === 0;
    });
    assert.deepEqual(ascending(payloadsIn(await letters(200))), range(200));
  });

  it("that is missing leaves the event on the list, also through a restart", async (t) => {
    const own = await startDaemon(t);
    const dead = missingQueue(own);
    const { controls, put, letters } = await failingRoute(dead);
    await put("kept");
    await controls.waitForFailures(1);
    await own.killAndRestart();
    await letRecordsBeWritten(own);
    const [failure] = await controls.waitForFailures(1);
    assert.deepEqual([dataOf(failure), failure.ErrorCode], ["kept", "RESOURCE_NOT_FOUND"]);

    await dead.create();
    await controls.redrive();
    assert.deepEqual(payloadsIn(await letters(1)), ["kept"]);
  });

  it("that is too small for a record leaves the event on the list", async () => {
    const dead = await createQueue(daemon, { MaximumMessageSize: 1024 });
    const { bus, controls } = await failingRoute(dead, { Name: "n".repeat(200) });
    await publish(daemon, bus, [jsonEntry("kept")]);
    await controls.waitForFailures(1);
    await letRecordsBeWritten(daemon);
    assert.deepEqual((await controls.failures()).map(dataOf), ["kept"]);
    await dead.assertCounts();
  });

  it("gets no event that was skipped, but those that fail after it", async () => {
    const dead = await createQueue(daemon);
    const { controls, put } = await failingRoute(dead, retrying(185));
    const [result] = await put("skipped");
    await waitUntil("it is skipped", () => controls.skip(byId(result)));
    await controls.update(retrying(0));
    await put("failed");

    assert.deepEqual(payloadsIn(await dead.take(1)), ["failed"]);
    const [failure] = await controls.waitForFailures(1);
    assert.deepEqual([dataOf(failure), failure.ErrorCode], ["skipped", "SKIPPED"]);
    await dead.assertCounts();
  });

  it("can be set, changed and cleared by an update", async () => {
    const { controls, put } = await createQueueRoute(missingQueue(daemon), retrying(0));
    const queues = [await createQueue(daemon), await createFifoQueue(daemon)];
    for (const dead of queues) {
      await controls.update(deadLettersTo(dead));
      await controls.update({ Description: "This leaves it set" });
      assert.deepEqual((await controls.describe()).OnFailureConfiguration, { Arn: dead.arn });
      await put(dead.name);
      await settled(controls);
      assert.deepEqual(payloadsIn(await takeExactly(dead, 1)), [dead.name]);
    }

    await controls.update({ OnFailureConfiguration: {} });
    assert.equal((await controls.describe()).OnFailureConfiguration, undefined);
    await put("listed");
    await controls.waitForFailures(1);
    await letRecordsBeWritten(daemon);
    assert.deepEqual((await controls.failures()).map(dataOf), ["listed"]);
    for (const dead of queues) await dead.assertCounts();
  });
});

describe("a dead-letter record names the limit", { concurrency: true }, () => {
  const daemon = sharedHurriedDaemon(20);

  async function giveUp(t, input) {
    const dead = await createQueue(daemon);
    const all = { ...IN_TURN, ...deadLettersTo(dead), ...input };
    const answer = refusing((payload) => payload === "bad");
    const { put, webhook, controls } = await createRoute(t, daemon, all, answer);
    await put("bad", "after");
    await settled(controls);
    assert.deepEqual(webhook.delivered, ["after"]);
    const [record] = jsonOf(await takeExactly(dead, 1));
    assert.equal(record.retryAttempts, webhook.calls.length - 2);
    return record;
  }

  it("of AWS's default policy, when there is no other", async (t) => {
    const { exhaustedRetryCondition, retryAttempts } = await giveUp(t);
    assert.deepEqual([exhaustedRetryCondition, retryAttempts], ["MaximumRetryAttempts", 5]);
  });

  it("of age", async (t) => {
    const RetryPolicy = { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 60 };
    const { exhaustedRetryCondition } = await giveUp(t, { RetryPolicy });
    assert.equal(exhaustedRetryCondition, "MaximumEventAgeInSeconds");
  });
});
