// Messages on their way through pipes.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { createAccount, createKey } from "./support/accounts.js";
import { startAwsMock } from "./support/aws-mock.js";
import { createBus, range, readBus, readData, uniqueName } from "./support/bus.js";
import { classic, createConnection, createDestination } from "./support/classic.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { Daemon } from "./support/daemon.js";
import {
  createPipe,
  filtering,
  pipeArn,
  pipes,
  updatePipe,
  waitForReason,
} from "./support/pipes.js";
import { allow, policy } from "./support/policies.js";
import {
  LONG_LEASE,
  Queue,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  receiveCountOf,
  stringAttribute,
} from "./support/queue.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { REMOTE_KEY, leadingTo, remoteArn, targetsText } from "./support/targets-file.js";
import { UNIVERSAL } from "./support/universal.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const json = JSON.stringify;
const EMPTY = { visible: 0, inFlight: 0 };
const BRIEF_LEASE = { VisibilityTimeout: 1 };
const BODY = { InputTemplate: "<$.body>" };
const onlyBodies = { TargetParameters: BODY };
const batching = (BatchSize, MaximumBatchingWindowInSeconds) => ({
  SourceParameters: { SqsQueueParameters: { BatchSize, MaximumBatchingWindowInSeconds } },
});
const failing = (records) => ({
  batchItemFailures: records.map(({ messageId }) => ({ itemIdentifier: messageId })),
});
const bodiesIn = (records) => records.map(({ body }) => body);
const taken = async (queue, count) => bodiesOf(await queue.take(count));

const TOYS = {
  metadata: {
    ...{ serviceId: "Toys", protocol: "json", targetPrefix: "Toy", jsonVersion: "1.0" },
    ...{ apiVersion: "1", endpointPrefix: "toy", signatureVersion: "v4" },
  },
  operations: { Put: { http: { method: "POST", requestUri: "/" }, input: { shape: "Request" } } },
  shapes: {
    Text: { type: "string" },
    Request: { type: "structure", members: { name: { shape: "Text" } } },
  },
};

describe("a pipe", { concurrency: true }, () => {
  const scope = suiteScope();
  const folder = temporaryFolder(scope);
  const daemon = new Daemon(scope);
  let aws;
  before(async () => {
    aws = await startAwsMock(scope, REMOTE_KEY);
    const file = join(folder, "targets");
    const models = join(folder, "models");
    mkdirSync(join(models, "toys/1"), { recursive: true });
    writeFileSync(join(models, "toys/1/service-2.json"), json(TOYS));
    const sections = {
      settings: { models },
      [remoteArn("*", "*")]: leadingTo(aws.url),
      [UNIVERSAL]: { ...leadingTo(aws.url), region: REGION },
    };
    writeFileSync(file, targetsText(sections), { mode: 0o600 });
    await daemon.start({ args: ["--targets", file, "--log-groups", folder] });
  });

  /** A mock of that service. `arnOf(name)` gives the last part of its ARN. */
  function mock(service, arnOf, answer) {
    const resource = aws.resource(answer);
    return Object.assign(resource, { arn: remoteArn(service, arnOf(resource.name)) });
  }
  /** `handle(records, call)` returns the function's result. */
  const lambda = (handle = () => {}) =>
    mock(
      "lambda",
      (name) => `function:${name}`,
      async (call) => ({
        body: json((await handle(call.json, call)) ?? null),
      }),
    );
  const machine = (handle) =>
    mock(
      "states",
      (name) => `stateMachine:${name}`,
      (call) => ({
        body: { status: "SUCCEEDED", output: json(handle(JSON.parse(call.json.input))) },
      }),
    );

  /** A queue that has those messages before any pipe reads it. */
  async function holding(messages, attributes, create = createQueue) {
    const queue = await create(daemon, { ...LONG_LEASE, ...attributes });
    return Object.assign(queue, { sent: await queue.sendAll(messages) });
  }
  const holdingFifo = (bodies, attributes) =>
    holding(bodies.map(grouped), attributes, createFifoQueue);

  function logGroup() {
    const name = uniqueName("group");
    const read = () => {
      const text = readFileSync(join(folder, ACCOUNT, `${name}.jsonl`), "utf8");
      return text
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    };
    const lines = (count) =>
      waitUntil(`${name} has ${count} lines`, async () => {
        const found = await Promise.resolve()
          .then(read)
          .catch(() => []);
        return found.length >= count && found;
      });
    return { arn: `arn:aws:logs:${REGION}:${ACCOUNT}:log-group:${name}`, lines };
  }

  it("gives the target a message's whole record, and deletes the message", async () => {
    const [source, target] = [await createQueue(daemon), await createQueue(daemon)];
    await createPipe(daemon, source, target);
    const MessageAttributes = { kind: stringAttribute("order") };
    const sent = await source.send('{"id": 1}', { MessageAttributes });
    const { receiptHandle, attributes, ...record } = JSON.parse((await target.next()).Body);
    assert.deepEqual(record, {
      ...{ messageId: sent.MessageId, body: '{"id": 1}', md5OfBody: sent.MD5OfMessageBody },
      messageAttributes: { kind: { stringValue: "order", dataType: "String" } },
      md5OfMessageAttributes: sent.MD5OfMessageAttributes,
      ...{ eventSource: "aws:sqs", eventSourceARN: source.arn, awsRegion: REGION },
    });
    assert.equal(attributes.ApproximateReceiveCount, "1");
    await source.assertCounts();
    await source.delete({ ReceiptHandle: receiptHandle });
  });

  it("filters on the parsed body, deletes the rest, and logs what became of each", async () => {
    const bodies = [json({ total: 5 }), json({ total: 50 }), "text", "other", '{"total": 7'];
    const [source, target, log] = [await holding(bodies), await createQueue(daemon), logGroup()];
    await createPipe(daemon, source, target, {
      SourceParameters: filtering({ body: { total: [{ numeric: [">", 6] }] } }, { body: ["text"] }),
      LogConfiguration: { Level: "INFO", CloudwatchLogsLogDestination: { LogGroupArn: log.arn } },
      ...onlyBodies,
    });
    assert.deepEqual(await taken(target, 2), ['{"total":50}', "text"]);
    await source.assertCounts();
    await target.assertCounts();
    const records = (await log.lines(5)).map(({ message }) => message);
    const fateOf = ({ MessageId }) => records.find((r) => r.messageId === MessageId).messageType;
    const [kept, left] = ["ExecutionSucceeded", "MessageFiltered"];
    assert.deepEqual(source.sent.map(fateOf), [left, kept, kept, left, left]);
    assert.ok(!json(records).includes("total"));
  });

  it("deletes no message that its filter could not read", async () => {
    const deep = `{"k":1,"d":${"[".repeat(1100)}${"]".repeat(1100)}}`;
    const [source, target] = [
      await holding([json({ k: 1, cut: "\ud83d" }), deep]),
      await createQueue(daemon),
    ];
    const pipe = await createPipe(daemon, source, target, {
      SourceParameters: filtering({ body: { k: [1] } }),
      ...onlyBodies,
    });
    assert.deepEqual(await taken(target, 1), [json({ k: 1, cut: "\ufffd" })]);
    await waitForReason(daemon, pipe, /FILTER_UNDECIDED/);
    await source.waitForCounts({ visible: 0, inFlight: 1 });
  });

  it("deletes no message after a reply that it could not read", async (t) => {
    const queue = await createQueue(daemon);
    const unreadable = machine((records) => ({ ...failing(records), note: "\ud83d" }));
    const withheld = machine(() => undefined);
    const huge = await startWebhook(t, () => ({ status: 200, body: "x".repeat(7e6) }));
    for (const [target, Enrichment, reason] of [
      [unreadable, undefined, /Target/],
      [queue, withheld.arn, /Enrichment/],
      [queue, huge.url, /more than 6291456 bytes/],
    ]) {
      const source = await holding(["a"]);
      await waitForReason(daemon, await createPipe(daemon, source, target, { Enrichment }), reason);
      await source.assertCounts({ visible: 0, inFlight: 1 });
    }
  });

  it("lets no sender choose an aws. source", async () => {
    await classic(daemon).describeEventBus({});
    const source = await holding([json({ s: "aws.ec2" })]);
    const bus = `arn:aws:events:${REGION}:${ACCOUNT}:event-bus/default`;
    const pipe = await createPipe(daemon, source, bus, {
      TargetParameters: { EventBridgeEventBusParameters: { Source: "$.body.s" } },
    });
    await waitForReason(daemon, pipe, /starts with aws\./);
  });

  it("renders its template, and takes a FIFO target's ids from paths", async () => {
    const order = { id: "o1", user: "ann", note: 'a "b"\n', items: [1, 2] };
    const [source, target] = [
      await holding([json(order), json(order)]),
      await createFifoQueue(daemon),
    ];
    const { Name } = await createPipe(daemon, source, target, {
      TargetParameters: {
        InputTemplate: '{"n": "is <$.body.note>", "i": <$.body.items>, "p": <aws.pipes.pipe-arn>}',
        SqsQueueParameters: { MessageGroupId: "$.body.user", MessageDeduplicationId: "$.body.id" },
      },
    });
    const [{ Body, Attributes }] = await target.take(1);
    assert.deepEqual(JSON.parse(Body), { n: `is ${order.note}`, i: [1, 2], p: pipeArn(Name) });
    assert.deepEqual([Attributes.MessageGroupId, Attributes.MessageDeduplicationId], ["ann", "o1"]);
    await source.assertCounts();
    await target.assertCounts();
  });

  it("publishes to a classic bus, and fails alone a message that makes no event", async () => {
    const Name = uniqueName("bus");
    const [events, inbox] = [classic(daemon), await createQueue(daemon)];
    const { EventBusArn } = await events.createEventBus({ Name });
    await events.putRule({ Name, EventBusName: Name, EventPattern: json({ source: ["shop"] }) });
    await events.putTargets({
      Rule: Name,
      EventBusName: Name,
      Targets: [{ Id: "q", Arn: inbox.arn }],
    });
    const detail = { kind: "Paid", at: "2020-01-02T03:04:05Z" };
    const source = await holding(["text", json({ ...detail, at: "soon" }), json(detail)]);
    const parameters = { Source: "shop", DetailType: "$.body.kind", Time: "$.body.at" };
    const pipe = await createPipe(daemon, source, EventBusArn, {
      TargetParameters: {
        ...BODY,
        EventBridgeEventBusParameters: { ...parameters, Resources: ["$.eventSourceARN"] },
      },
    });
    const event = JSON.parse((await inbox.next()).Body);
    assert.deepEqual(
      [event["detail-type"], event.time, event.resources, event.detail, event.account],
      ["Paid", detail.at, [source.arn], detail, ACCOUNT],
    );
    await source.assertCounts({ inFlight: 2 });
    await waitForReason(daemon, pipe, /Target: CUSTOMER_VALIDATION: the path for Time/);
  });

  it("writes none of an enrichment's items if one is too large for the queue", async (t) => {
    const body = json([1, 2, "x".repeat(2000), 4]);
    const { url: Enrichment } = await startWebhook(t, () => ({ status: 200, body }));
    const target = await createQueue(daemon, { MaximumMessageSize: 1024 });
    const pipe = await createPipe(daemon, await holding(["a"]), target, { Enrichment });
    await waitForReason(daemon, pipe, /too large for the queue/);
    await target.assertCounts();
  });

  it("writes no part of a long reply once its message has been received again", async (t) => {
    const late = gate();
    const replies = [late, { status: 200, body: '"again"' }];
    const { url: Enrichment, calls } = await startWebhook(t, ({ index }) => replies[Math.min(index, 1)]);
    const [source, target] = [await holdingFifo(["a1"], BRIEF_LEASE), await createFifoQueue(daemon)];
    const pipe = await createPipe(daemon, source, target, { Enrichment });
    await waitUntil("it is called again", () => calls.length > 1);
    await source.waitForCounts(EMPTY);
    late.open({ status: 200, body: json(range(1001)) });
    await waitForReason(daemon, pipe, /visibility timeout/);
    await target.assertCounts({ visible: 1 });
  });

  it("gives back a batch that is filling when its grant is taken back", async () => {
    const guest = await createAccount(daemon);
    const Policy = policy(allow(guest, ["sqs:ReceiveMessage", "sqs:DeleteMessage"]));
    const [source, target] = [await holding(["a"], { Policy }), await createQueue(guest)];
    await createPipe(guest, source, target, batching(2, 300));
    await source.waitForCounts({ visible: 0, inFlight: 1 });
    await source.set({ Policy: "" });
    await source.send("b");
    await source.waitForCounts({ visible: 2, inFlight: 0 });
    await target.assertCounts();
  });

  it("gives a V2 bus each message's group", async () => {
    const [source, bus] = [await createFifoQueue(daemon), await createBus(daemon)];
    await source.sendAll(["a1", "b1", "a2"].map(grouped));
    await createPipe(daemon, source, bus);
    await source.waitForCounts(EMPTY);
    const places = (await readBus(daemon, bus)).map(({ Data, SystemMetadata: system }) =>
      [Data.body, system.EventGroupId, system["trestle:GroupSequence"]].join(),
    );
    assert.deepEqual(places.sort(), ["a1,a,1", "a2,a,2", "b1,b,1"]);
  });

  it("takes a function's plain result for a success", async () => {
    const reply = { headers: { "x-amz-executed-version": "1" }, body: "ok" };
    const target = mock("lambda", (name) => `function:${name}`, () => reply);
    const source = await holding(["a"]);
    await createPipe(daemon, source, target.arn);
    await source.waitForCounts(EMPTY);
    assert.equal(target.calls.length, 1);
  });

  it("publishes to a V2 bus, a log group, a stream and a URL", async (t) => {
    const body = json({ id: "a/b", at: 1234 });
    const [bus, log, webhook] = [await createBus(daemon), logGroup(), await startWebhook(t)];
    const stream = mock(
      "kinesis",
      (name) => `stream/${name}`,
      () => ({
        body: { Records: [{ SequenceNumber: "1" }] },
      }),
    );
    const http = { PathParameterValues: ["$.body.id"], HeaderParameters: { "X-At": "$.body.at" } };
    for (const [target, parameters] of [
      [bus, {}],
      [log, { CloudWatchLogsParameters: { LogStreamName: "$.body.id", Timestamp: "$.body.at" } }],
      [stream, { KinesisStreamParameters: { PartitionKey: "$.body.id" } }],
      [`${webhook.url}/*`, { HttpParameters: http }],
    ]) {
      const source = await holding([body]);
      await createPipe(daemon, source, target, { TargetParameters: { ...BODY, ...parameters } });
      await source.waitForCounts(EMPTY);
    }
    assert.deepEqual(await readData(daemon, bus), [JSON.parse(body)]);
    const message = JSON.parse(body);
    assert.deepEqual(await log.lines(1), [{ timestamp: 1234, message, logStreamName: "a/b" }]);
    assert.deepEqual(stream.calls[0].json.Records, [{ Data: btoa(body), PartitionKey: "a/b" }]);
    const [{ url, headers, text }] = webhook.calls;
    assert.deepEqual([url.toLowerCase(), headers["x-at"], text], ["/hook/a%2fb", "1234", body]);
  });

  it("calls each other kind of target elsewhere", async () => {
    const published =
      "<PublishBatchResponse><PublishBatchResult><Successful><member><Id>0</Id></member></Successful></PublishBatchResult></PublishBatchResponse>";
    const topic = mock(
      "sns",
      (name) => name,
      () => ({ body: published }),
    );
    const firehose = mock(
      "firehose",
      (name) => `deliverystream/${name}`,
      () => ({
        body: { RequestResponses: [{ RecordId: "r" }] },
      }),
    );
    const bus = mock(
      "events",
      (name) => `event-bus/${name}`,
      () => ({
        body: { Entries: [{ EventId: "e" }] },
      }),
    );
    const queued = mock(
      "lambda",
      (name) => `function:${name}`,
      () => ({ status: 202 }),
    );
    const started = mock(
      "states",
      (name) => `stateMachine:${name}`,
      () => ({
        body: { executionArn: "e" },
      }),
    );
    const forgetting = { InvocationType: "FIRE_AND_FORGET" };
    for (const [target, parameters] of [
      [topic, {}],
      [firehose, {}],
      [bus, {}],
      [queued, { LambdaFunctionParameters: forgetting }],
      [started, { StepFunctionStateMachineParameters: forgetting }],
    ]) {
      const source = await holding(["{}"]);
      const input = { Name: target.name, TargetParameters: { ...BODY, ...parameters } };
      await createPipe(daemon, source, target, input);
      await source.waitForCounts(EMPTY);
    }
    assert.equal(
      new URLSearchParams(topic.calls[0].text).get("PublishBatchRequestEntries.member.1.Message"),
      "{}",
    );
    assert.deepEqual(firehose.calls[0].json.Records, [{ Data: btoa("{}") }]);
    const [{ Source, DetailType, Detail }] = bus.calls[0].json.Entries;
    assert.deepEqual(
      [Source, DetailType, Detail],
      [`Pipe ${bus.name}`, "Event from aws:sqs", "{}"],
    );
    assert.deepEqual([queued.calls[0].text, started.calls[0].json.input], ["[{}]", "[{}]"]);
  });

  it("makes a universal target's request of each message", async () => {
    const { name, calls } = aws.resource(() => ({ body: {} }));
    const source = await holding([name, name]);
    await createPipe(daemon, source, `${UNIVERSAL}toys:put`, {
      TargetParameters: { InputTemplate: '{"Name": <$.body>}' },
    });
    await source.waitForCounts(EMPTY);
    assert.deepEqual(
      calls.map((call) => call.json),
      [{ name }, { name }],
    );
  });

  it("drops a slow batch's work once its messages have been received again", async () => {
    const [source, target, held] = [
      await holding(["a"], BRIEF_LEASE),
      await createQueue(daemon),
      gate(),
    ];
    const slowAtFirst = lambda(
      async (records, { index }) => (index > 0 || (await held)) && records,
    );
    const pipe = await createPipe(daemon, source, target, {
      Enrichment: slowAtFirst.arn,
      ...onlyBodies,
    });
    assert.deepEqual(await taken(target, 1), ["a"]);
    held.open(true);
    await waitForReason(daemon, pipe, /longer than the source queue's visibility timeout/);
    await target.assertCounts();
  });

  it("finds the one message of a batch that a queue cannot take", async () => {
    const source = await holding(["a", "b", "c".repeat(2000), "d", "e"]);
    const target = await createQueue(daemon, { MaximumMessageSize: 1024 });
    const pipe = await createPipe(daemon, source, target, onlyBodies);
    assert.deepEqual(await taken(target, 4), ["a", "b", "d", "e"]);
    await source.assertCounts({ inFlight: 1 });
    await waitForReason(daemon, pipe, RegExp(`REQUEST_TOO_LARGE.*${source.sent[2].MessageId}`));
  });

  it("fills a batch within its window, and sends a short one at the window's end", async () => {
    const [source, target] = [await holding(["first"]), lambda()];
    const pipe = await createPipe(daemon, source, target, batching(25, 300));
    await source.waitForCounts({ inFlight: 1 });
    await source.sendAll(range(26).map(String));
    await source.waitForCounts({ visible: 0, inFlight: 2 });
    assert.deepEqual(
      target.calls.map((call) => call.json.length),
      [25],
    );

    await updatePipe(daemon, pipe, batching(25, 1));
    await source.waitForCounts(EMPTY);
    const counts = target.calls[1].json.map(({ attributes }) => attributes.ApproximateReceiveCount);
    assert.deepEqual(counts, ["1", "1"]);
  });

  for (const [kind, create] of Object.entries({ function: lambda, "state machine": machine })) {
    it(`retries only what a ${kind} lists, until the redrive policy takes it`, async () => {
      const dead = await createQueue(daemon);
      const source = await holding(["a", "bad", "c"], deadLettersTo(dead, 2));
      const seen = [];
      const target = create((records) => {
        seen.push(...records);
        return failing(records.filter(({ body }) => body === "bad"));
      });
      const pipe = await createPipe(daemon, source, target);
      for (const count of [3, 4]) {
        await waitUntil(`${count} records are seen`, () => seen.length === count);
        await source.waitForCounts({ visible: 0, inFlight: 1 });
        const { receiptHandle } = seen.findLast(({ body }) => body === "bad");
        await source.hide({ ReceiptHandle: receiptHandle }, 0);
      }
      assert.equal((await dead.next()).MessageId, source.sent[1].MessageId);
      assert.deepEqual(bodiesIn(seen), ["a", "bad", "c", "bad"]);
      await source.waitForCounts(EMPTY);
      await dead.assertCounts({ inFlight: 1 });
      await waitForReason(daemon, pipe, /Target: PARTIAL_BATCH_FAILURE/);
    });
  }

  it("fails the whole batch for an unknown or empty itemIdentifier", async () => {
    for (const messageId of ["unknown", ""]) {
      const source = await holding(["a", "b"]);
      const pipe = await createPipe(
        daemon,
        source,
        lambda(() => failing([{ messageId }])),
      );
      await waitForReason(daemon, pipe, /not the messageId/);
      await source.assertCounts({ inFlight: 2 });
    }
  });

  it("deletes nothing of a FIFO group past a failure, and gives it out again in order", async () => {
    const source = await holdingFifo(["a1", "a2", "a3", "b1", "b2"]);
    const target = lambda((records, { index }) => failing(index === 0 ? [records[1]] : []));
    await createPipe(daemon, source, target);
    await source.waitForCounts({ visible: 1, inFlight: 1 });
    await source.sendAll(["a4", "b3"].map(grouped));
    await waitUntil("b3 has gone", () => target.calls.length === 2);
    await source.hide({ ReceiptHandle: target.calls[0].json[1].receiptHandle }, 0);
    await source.waitForCounts(EMPTY);
    assert.deepEqual(
      target.calls.map((call) => bodiesIn(call.json).join(" ")),
      ["a1 a2 a3 b1 b2", "b3", "a2 a3 a4"],
    );
  });

  it("has one batch of a FIFO group out at a time, while other groups go on", async () => {
    const [source, held] = [await holdingFifo(["a1", "a2", "b1", "b2"]), gate()];
    const target = lambda(([{ body }]) => (body === "a1" ? held : null));
    await createPipe(daemon, source, target, batching(1));
    const seen = () => target.calls.flatMap((call) => bodiesIn(call.json));
    await waitUntil("group b is through", () => seen().length === 3);
    assert.deepEqual(seen().sort(), ["a1", "b1", "b2"]);
    held.open();
    await source.waitForCounts(EMPTY);
    assert.equal(seen().at(-1), "a2");
  });

  it("sends no FIFO message past one that a queue elsewhere has refused", async () => {
    const source = await holdingFifo(["a1", "a2", "b1", "b2"]);
    const target = mock(
      "sqs",
      (name) => name,
      ({ json: { Entries } }) => {
        const refused = Entries.filter(({ MessageBody }) => MessageBody === "a1");
        const result = ({ Id }) => ({ Id, MessageId: "m", Code: "Refused", SenderFault: true });
        const Successful = Entries.filter((entry) => !refused.includes(entry)).map(result);
        return { body: { Successful, Failed: refused.map(result) } };
      },
    );
    await createPipe(daemon, source, target, onlyBodies);
    await source.waitForCounts({ visible: 1, inFlight: 1 });
    const sent = target.calls.map((call) => call.json.Entries.map((entry) => entry.MessageBody));
    assert.deepEqual(sent, [["a1", "b1"], ["b2"]]);
  });

  for (const [kind, create] of Object.entries({ function: lambda, "state machine": machine })) {
    it(`sends on what a ${kind} makes of the batch, however much that is`, async () => {
      const [source, target] = [
        await holding([json({ n: 1 }), json({ n: 12 })]),
        await createQueue(daemon),
      ];
      const enrichment = create((items) =>
        items.flatMap(({ n }) => range(n).map((i) => ({ n, i }))),
      );
      await createPipe(daemon, source, target, {
        ...{ Enrichment: enrichment.arn, EnrichmentParameters: BODY },
        TargetParameters: { InputTemplate: "<$.i> of <$.n>" },
      });
      assert.deepEqual(await taken(target, 13), ["0 of 1", ...range(12).map((i) => `${i} of 12`)]);
      await source.assertCounts();
    });
  }

  it("skips the target for an empty reply, but not for [{}] or text", async (t) => {
    const replies = ["", '""', "{}", "[]", "null", "[{}]", "plain", '{"a": 1.50}'];
    const webhook = await startWebhook(t, ({ json: { body } }) => ({
      status: 200,
      body: replies[body],
    }));
    const [source, target] = [
      await holding(range(replies.length).map(String)),
      await createQueue(daemon),
    ];
    await createPipe(daemon, source, target, { Enrichment: webhook.url });
    await source.waitForCounts(EMPTY);
    assert.deepEqual((await taken(target, 3)).sort(), ["plain", '{"a":1.50}', "{}"]);
    await target.assertCounts();
  });

  it("enriches through an API destination and through API Gateway", async (t) => {
    const echo = ({ url, path }) => ({
      status: 200,
      body: json([(url ?? path).split("/").at(-1)]),
    });
    const webhook = await startWebhook(t, echo);
    const destination = await createDestination(
      daemon,
      await createConnection(daemon),
      `${webhook.url}/*`,
    );
    const gateway = mock("execute-api", (name) => `api/live/POST/${name}/*`, echo);
    for (const Enrichment of [destination.ApiDestinationArn, gateway.arn]) {
      const [source, target] = [await holding([json({ id: "x1" })]), await createQueue(daemon)];
      const EnrichmentParameters = { HttpParameters: { PathParameterValues: ["$.body.id"] } };
      await createPipe(daemon, source, target, { Enrichment, EnrichmentParameters });
      assert.deepEqual(await taken(target, 1), ['"x1"']);
    }
    assert.equal(webhook.calls[0].headers["x-key"], "key-value");
  });

  it("after an enrichment keeps what the target names, or all if an item cannot go", async () => {
    const reversing = { Enrichment: lambda((records) => records.reverse()).arn };
    const source = await holding(["a", "b", "c"]);
    const target = lambda((records, { index }) => failing(index === 0 ? [records[0]] : []));
    await createPipe(daemon, source, target, reversing);
    await source.waitForCounts({ visible: 0, inFlight: 1 });
    await source.hide({ ReceiptHandle: target.calls[0].json[0].receiptHandle }, 0);
    await source.waitForCounts(EMPTY);
    assert.deepEqual(bodiesIn(target.calls[1].json), ["c"]);

    const [other, queue] = [await holding(["a", "b"]), await createQueue(daemon)];
    const Enrichment = lambda(() => [{ body: "fine" }, {}]).arn;
    const pipe = await createPipe(daemon, other, queue, { Enrichment, ...onlyBodies });
    await waitForReason(daemon, pipe, /Target: CUSTOMER_VALIDATION/);
    await other.assertCounts({ inFlight: 2 });
    await queue.assertCounts();
  });

  it("says why it fails, with the reply's words only to one who may read the messages", async (t) => {
    const webhook = await startWebhook(t, () => ({ status: 500, body: "no stock for ann" }));
    const [source, log] = [await holding(["a"]), logGroup()];
    const pipe = await createPipe(daemon, source, await createQueue(daemon), {
      Enrichment: `${webhook.url}?key=hush`,
      LogConfiguration: {
        ...{ Level: "ERROR", IncludeExecutionData: ["ALL"] },
        CloudwatchLogsLogDestination: { LogGroupArn: log.arn },
      },
    });
    const cause = `Enrichment: \\w+: HTTP status 500 \\(message ${source.sent[0].MessageId}\\)`;
    await waitForReason(daemon, pipe, RegExp(`^\\S+Z ${cause}: no stock for ann$`));
    const reader = await createKey({ daemon, account: ACCOUNT }, { Preset: "read-only" });
    await waitForReason(reader, pipe, RegExp(`${cause}$`));
    await daemon.logged(RegExp(`pipe ${pipeArn(pipe.Name)}: ${cause}\n`));
    assert.doesNotMatch(daemon.stderr, /hush|no stock/);
    const [{ message }] = await log.lines(1);
    assert.deepEqual(
      [message.errorDetail, JSON.parse(message.payload).body],
      ["no stock for ann", "a"],
    );
    await pipes(daemon).startPipe(pipe);
    await waitForReason(daemon, pipe, /^$/);
  });

  it("takes nothing while stopped or once deleted", async () => {
    const [source, target] = [await createQueue(daemon), await createQueue(daemon)];
    const pipe = await createPipe(daemon, source, target, onlyBodies);
    const expectLeftAlone = async (body) => {
      await source.send(body);
      const message = await source.next();
      assert.equal(receiveCountOf(message), 1);
      await source.hide(message, 0);
      await target.assertCounts();
    };
    await pipes(daemon).stopPipe(pipe);
    await expectLeftAlone("a");
    await pipes(daemon).startPipe(pipe);
    assert.deepEqual(await taken(target, 1), ["a"]);
    await pipes(daemon).deletePipe(pipe);
    await expectLeftAlone("b");
  });

  it("waits for a source that has been deleted, and for a target that is missing", async () => {
    const [source, target] = [await createQueue(daemon), new Queue(daemon, uniqueName("later"))];
    const pipe = await createPipe(daemon, source, target, onlyBodies);
    await source.call("deleteQueue");
    await waitForReason(daemon, pipe, /Source: RESOURCE_NOT_FOUND: the queue does not exist/);
    await source.create(BRIEF_LEASE);
    await source.send("a");
    await waitForReason(daemon, pipe, /Target: RESOURCE_NOT_FOUND/);
    await target.create();
    assert.deepEqual(await taken(target, 1), ["a"]);
  });

  it("reads another account's queue only while its policy allows", async () => {
    const [guest, source] = [await createAccount(daemon), await createQueue(daemon)];
    const grant = { Policy: policy(allow(guest, ["sqs:ReceiveMessage", "sqs:DeleteMessage"])) };
    await source.set(grant);
    const target = await createQueue(guest);
    const pipe = await createPipe(guest, source, target, onlyBodies);
    await source.send("granted");
    assert.deepEqual(await taken(target, 1), ["granted"]);
    await source.set({ Policy: "" });
    await source.send("private");
    await waitForReason(guest, pipe, /Source: ACCESS_DENIED/);
    await source.waitForCounts({ visible: 1, inFlight: 0 });
    await target.assertCounts();
    await source.set(grant);
    assert.deepEqual(await taken(target, 1), ["private"]);
    await waitForReason(guest, pipe, /^$/);
  });
});
