// Subscribers whose target is a queue.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { ROLE_ARN, jsonEntry, publish, range, rawEntry, readBusText } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import {
  assertSameByGroup,
  createQueueRoute,
  jsonOf,
  missingQueue,
  settled,
  subscribeQueue,
  takeExactly,
} from "./support/queue-route.js";
import { bodiesOf, createFifoQueue, createQueue, stringAttribute } from "./support/queue.js";
import {
  FIFO,
  WITH_METADATA,
  ascending,
  createRoute,
  groupNames,
  interleaved,
  jsonata,
  numbersOf,
} from "./support/route.js";
import { dataOf, retrying } from "./support/subscriber.js";
import { KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const BINARY = { type: "application/octet-stream" };
const TRACE = "Root=1-5759e988-bd862e3fe1be46a994272793";

const parameters = (SqsParameters) => ({
  InvokeConfiguration: { RoleArn: ROLE_ARN, SqsParameters },
});
const column = (messages, name) => messages.map(({ Attributes }) => Attributes[name]);
const codesOf = (failures) => failures.map(({ ErrorCode }) => ErrorCode);
const lastError = (controls) =>
  waitUntil("it has failed", async () => (await controls.status()).LastError);

describe("a queue as the target", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const standard = async (input) => createQueueRoute(await createQueue(daemon), input);
  const fifo = async (input) => createQueueRoute(await createFifoQueue(daemon), input);

  async function publishEveryKind(bus) {
    const options = { group: "g", metadata: { tenant: "a" } };
    await publish(daemon, bus, [
      rawEntry('{ "total": 1.10,\r\n"é": "🙂" }', options),
      rawEntry([0, 255, 254], { ...options, ...BINARY }),
    ]);
    const SystemMetadata = { EventGroupId: "g" };
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"n":1}', SystemMetadata }];
    return (await daemon.client.putEvents({ EventBusArn: bus, Entries })).Entries[0];
  }

  it("gets RAW JSON byte for byte, binary data as base64, and envelopes", async () => {
    const { bus, controls, arrived } = await standard(FIFO);
    const { EventId } = await publishEveryKind(bus);
    const messages = await arrived(3);
    const [json, binary, envelope] = bodiesOf(messages);

    assert.deepEqual([json, binary], ['{ "total": 1.10,\r\n"é": "🙂" }', "AP/+"]);
    const { id, source, detail } = JSON.parse(envelope);
    assert.deepEqual([id, source, detail], [EventId, "shop", { n: 1 }]);
    for (const { MessageAttributes, Attributes } of messages) {
      assert.deepEqual([MessageAttributes, Attributes.MessageGroupId], [undefined, undefined]);
    }
    assert.equal((await controls.describe()).BatchConfiguration.MaxBatchSize, 10);
  });

  it("gets WITH_METADATA events as they are read from the bus", async () => {
    const { bus, arrived } = await standard({ ...FIFO, ...WITH_METADATA });
    await publishEveryKind(bus);
    assert.deepEqual(bodiesOf(await arrived(3)), await readBusText(daemon, bus));
  });

  it("gets one message for each event, however large the batches", async () => {
    const { put, arrived } = await standard({ BatchConfiguration: { MaxBatchSize: 500 } });
    await put(...range(150));
    const messages = await arrived(150);
    assert.deepEqual(ascending(jsonOf(messages)), range(150));
    assert.equal(new Set(messages.map(({ MessageId }) => MessageId)).size, 150);
  });

  it("gets the attributes, the trace header and the group of its parameters", async () => {
    const text = { tenant: stringAttribute("é"), n: { DataType: "Number.int", StringValue: "5" } };
    const block = {
      MessageGroupId: "tenant-a",
      MessageAttributes: { ...text, key: { DataType: "Binary", BinaryValue: "AP/+" } },
      MessageSystemAttributes: { AWSTraceHeader: stringAttribute(TRACE) },
    };
    const { queue, controls, put, arrived } = await standard(parameters(block));
    await put("a");
    const [{ MessageAttributes, MD5OfMessageAttributes, Attributes }] = await arrived(1);

    const key = { DataType: "Binary", BinaryValue: Uint8Array.of(0, 255, 254) };
    assert.deepEqual(MessageAttributes, { ...text, key });
    const sent = await queue.send("b", { MessageAttributes });
    assert.equal(MD5OfMessageAttributes, sent.MD5OfMessageAttributes);
    assert.deepEqual([Attributes.AWSTraceHeader, Attributes.MessageGroupId], [TRACE, "tenant-a"]);
    assert.deepEqual((await controls.describe()).InvokeConfiguration.SqsParameters, block);
  });

  it("delays messages as the queue says, unless DelaySeconds does", async () => {
    const queue = await createQueue(daemon, { DelaySeconds: 900 });
    const { controls, put } = await createQueueRoute(queue);
    await put("by the queue");
    await controls.caughtUp();
    await queue.assertCounts({ delayed: 1 });

    await controls.update(parameters({ DelaySeconds: "1" }));
    const start = Date.now();
    await put("by the subscriber");
    assert.deepEqual(jsonOf(await queue.take(1)), ["by the subscriber"]);
    assert.ok(Date.now() - start >= 1000);

    await controls.update(parameters({ DelaySeconds: "0" }));
    await put("not at all");
    await controls.caughtUp();
    await queue.assertCounts({ visible: 1, delayed: 1 });
  });

  describe("if FIFO", { concurrency: true }, () => {
    it("takes each event's group and id, and keeps each group in order", async () => {
      const { bus, arrived } = await fifo({ ...FIFO, ...WITH_METADATA });
      const entries = [...interleaved(groupNames(5), 30), jsonEntry({ group: "none" })];
      await publish(daemon, bus, entries);
      const messages = await arrived(entries.length);

      const events = jsonOf(messages);
      const system = (key) => events.map(({ SystemMetadata }) => SystemMetadata[key]);
      assert.deepEqual(column(messages, "MessageGroupId"), system("EventGroupId"));
      assert.deepEqual(column(messages, "MessageDeduplicationId"), system("aws:EventId"));
      assertSameByGroup(
        events.map(({ Data }) => Data),
        entries.map(({ Data }) => JSON.parse(Data)),
      );
    });

    it("keeps apart groups that a send could not name", async () => {
      const { bus, arrived } = await fifo(FIFO);
      const groups = ["a b", "a\u0001b", "é".repeat(128)];
      await publish(daemon, bus, interleaved(groups, 2));
      const messages = await arrived(6);
      for (const group of groups) assert.deepEqual(numbersOf(group, jsonOf(messages)), [0, 1]);
      assert.equal(new Set(column(messages, "MessageGroupId")).size, groups.length);
    });

    it("puts all events in the MessageGroupId of its parameters", async () => {
      const { bus, arrived } = await fifo(parameters({ MessageGroupId: "all" }));
      await publish(daemon, bus, interleaved(groupNames(3), 1));
      assert.deepEqual(column(await arrived(3), "MessageGroupId"), Array(3).fill("all"));
    });

    it("deduplicates by a MessageDeduplicationId that is set, as it does sends", async () => {
      const input = { ...FIFO, ...parameters({ MessageDeduplicationId: "one" }) };
      const { queue, controls, put, arrived } = await fifo(input);
      await put("first", "second");
      const messages = await arrived(1);
      assert.deepEqual(jsonOf(messages), ["first"]);
      assert.deepEqual(column(messages, "MessageDeduplicationId"), ["one"]);

      await put("third");
      await queue.send("fourth", { MessageGroupId: "g", MessageDeduplicationId: "one" });
      await settled(controls);
      await queue.assertCounts();
    });

    it("drops neither equal payloads nor a second subscriber's copy", async () => {
      const queue = await createFifoQueue(daemon, { ContentBasedDeduplication: true });
      const { bus, put, arrived } = await createQueueRoute(queue);
      const second = await subscribeQueue(bus, queue);
      await put("same", "same");
      await second.caughtUp();
      assert.deepEqual(jsonOf(await arrived(4)), Array(4).fill("same"));
    });

    it("gets events again after a seek", async () => {
      const { controls, put, arrived } = await fifo(FIFO);
      const ids = (await put(...range(3))).map(({ EventId }) => EventId);
      await controls.caughtUp();
      await controls.seek("HORIZON");
      const messages = await arrived(6);
      assert.deepEqual(jsonOf(messages), [0, 1, 2, 0, 1, 2]);
      assert.deepEqual(column(messages, "MessageDeduplicationId"), [...ids, ...ids]);
    });

    it("gets a redriven event that it has had before", async () => {
      const { queue, controls, put, arrived } = await fifo(FIFO);
      const large = "x".repeat(2000);
      const [{ EventId }] = await put(large);
      await arrived(1);
      await queue.set({ MaximumMessageSize: 1024 });
      await controls.seek("HORIZON");
      await controls.waitForFailures(1, "RETRYING");
      await controls.skip();
      await controls.waitForFailures(1);

      await queue.set({ MaximumMessageSize: 4096 });
      assert.equal(await controls.redrive(), 1);
      await settled(controls);
      const messages = await arrived(1);
      assert.deepEqual(jsonOf(messages), [large]);
      assert.deepEqual(column(messages, "MessageDeduplicationId"), [EventId]);
    });
  });

  it("need not exist at create, and its events wait in order until it does", async () => {
    const { queue, controls, put, arrived } = await createQueueRoute(missingQueue(daemon), FIFO);
    await put(...range(5));
    assert.match(await lastError(controls), /does not exist/);
    await queue.create();
    assert.deepEqual(jsonOf(await arrived(5)), range(5));
    assert.deepEqual(await controls.failures(), []);
  });

  it("fails events once it is deleted, and they can be redriven to its successor", async () => {
    const { queue, controls, put, arrived } = await standard(retrying(0));
    await put("lost with the queue");
    await controls.caughtUp();
    await queue.call("deleteQueue");
    await put(...range(3));
    const failures = await controls.waitForFailures(3);
    assert.deepEqual(codesOf(failures), Array(3).fill("RESOURCE_NOT_FOUND"));

    await queue.create();
    await controls.redrive();
    await settled(controls);
    assert.deepEqual(ascending(jsonOf(await arrived(3))), range(3));
  });

  it("lists at once the events that cannot be messages, and their group goes on", async () => {
    const queue = await createQueue(daemon, { MaximumMessageSize: 1024 });
    // The attribute's name, type and value take 8 bytes, and a string's quotes 2.
    const block = parameters({ MessageAttributes: { a: stringAttribute("b") } });
    const input = { ...FIFO, ...retrying(185), ...block };
    const { controls, put, arrived } = await createQueueRoute(queue, input);
    const [fits, tooLarge, notText] = ["x".repeat(1014), "x".repeat(1015), "\uffff"];
    await put(fits, tooLarge, notText, "after");

    assert.deepEqual(jsonOf(await arrived(2)), [fits, "after"]);
    const failures = await controls.waitForFailures(2);
    assert.deepEqual(failures.map(dataOf), [tooLarge, notText]);
    assert.deepEqual(codesOf(failures), ["REQUEST_TOO_LARGE", "CUSTOMER_VALIDATION"]);
  });

  it("without a retry policy, holds such an event's group until it fits", async () => {
    const queue = await createFifoQueue(daemon, { MaximumMessageSize: 1024 });
    const { bus, controls, put, arrived } = await createQueueRoute(queue, FIFO);
    const large = "x".repeat(2000);
    await put("before", large, "after");
    await publish(daemon, bus, [jsonEntry("other", { group: "other" })]);

    const [failure] = await controls.waitForFailures(1, "RETRYING");
    assert.deepEqual([dataOf(failure), failure.ErrorCode], [large, "REQUEST_TOO_LARGE"]);
    await controls.waitForStatus({ UnreadEvents: 0, PendingEvents: 2 });
    assert.deepEqual(jsonOf(await takeExactly(queue, 2)).sort(), ["before", "other"]);
    const [{ Attempts }] = await controls.failures();
    assert.ok(Attempts < 12, `It was tried ${Attempts} times`);

    await queue.set({ MaximumMessageSize: 4096 });
    await controls.waitForStatus({ PendingEvents: 0, FailedEvents: 0 });
    assert.deepEqual(jsonOf(await arrived(2)), [large, "after"]);
  });

  it("serves other groups while more bytes are held than it can keep in memory", async (t) => {
    const small = await startDaemon(t, { args: LEAST_MEMORY });
    const queue = await createFifoQueue(small, { MaximumMessageSize: 1024 });
    const { bus, controls } = await createQueueRoute(queue, FIFO);
    const large = "x".repeat(MiB - KiB);
    for (const group of groupNames(70)) await publish(small, bus, [jsonEntry(large, { group })]);
    await publish(small, bus, [jsonEntry("healthy", { group: "other" })]);
    assert.deepEqual(jsonOf(await queue.take(1)), ["healthy"]);
    await controls.waitForStatus({ FailedEvents: 70 });
  });

  it("gets U+FFFE and U+FFFF in a transformer's JSON as escapes", async () => {
    const { put, arrived } = await standard(jsonata("$events.Data"));
    await put({ a: "\uffff\ufffd\ufffe" });
    assert.equal((await arrived(1))[0].Body, '{"a":"\\uffff\ufffd\\ufffe"}');
  });

  it("gets the largest events, but not one that base64 makes larger", async () => {
    const { bus, controls, put, arrived } = await standard(FIFO);
    await controls.pause();
    const values = range(3).map((n) => `${n}`.repeat(1_048_574));
    await publish(daemon, bus, [rawEntry(Buffer.alloc(800_000), BINARY)]);
    for (const value of values) await put(value);
    await controls.resume();

    assert.ok(jsonOf(await arrived(3)).every((value, n) => value === values[n]));
    assert.deepEqual(codesOf(await controls.waitForFailures(1)), ["REQUEST_TOO_LARGE"]);
  });

  it("can take the place of a URL, and give it back", async (t) => {
    const { put, webhook, controls, received } = await createRoute(t, daemon, FIFO);
    const queue = await createFifoQueue(daemon);
    for (const [n, TargetArn] of [webhook.url, queue.arn, webhook.url].entries()) {
      await controls.pause();
      await put(`waiting ${n}`);
      await controls.set({ TargetArn });
      await controls.resume();
      await put(`new ${n}`);
      await controls.caughtUp();
    }
    assert.deepEqual(await received(), ["waiting 0", "new 0", "waiting 2", "new 2"]);
    assert.deepEqual(jsonOf(await takeExactly(queue, 2)), ["waiting 1", "new 1"]);
  });

  it("cannot be changed for a target that its parameters do not fit", async () => {
    const { queue, controls } = await standard(parameters({ DelaySeconds: "5" }));
    const { arn } = await createFifoQueue(daemon);
    await refused(controls.set({ TargetArn: arn }), "InvalidInput", /DelaySeconds/);
    assert.equal((await controls.settings()).TargetArn, queue.arn);
  });
});
