// Input at each limit on size, nesting and count is taken, and one more is refused.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount, createKey, rotateKey } from "./support/accounts.js";
import { reserveAddress } from "./support/address.js";
import { createBus, range, rawEntry, subscribe, uniqueName } from "./support/bus.js";
import { apiKey, createConnection, plain } from "./support/classic.js";
import { ACCOUNT } from "./support/client.js";
import { Contract, REJECTING } from "./support/contracts.js";
import { sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, sized, text, times, upTo } from "./support/edges.js";
import { createPipe, filtering as pipeFiltering } from "./support/pipes.js";
import { createQueue, deadLettersTo, numbered, sqs, stringAttribute } from "./support/queue.js";
import { callJson } from "./support/queue-wire.js";
import { STOPPED, batching, jsonata } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { draft4, schemas } from "./support/schema-registry.js";
import { call, callTrestle, encode, send } from "./support/signed.js";
import { Controls, filtering } from "./support/subscriber.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB } from "./support/usage.js";

const json = JSON.stringify;

describe("the edge of the limit on", () => {
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  let url, bus, queue, classicBus, contract, controls, tenant, rule;
  before(async () => {
    url = `http://${await reserveAddress()}/`;
    [bus, queue, classicBus] = await Promise.all(
      [createBus, createQueue, createClassicBus].map((f) => f(daemon)),
    );
    contract = new Contract(daemon, await createBus(daemon));
    await contract.call("PutContract", REJECTING);
    controls = new Controls(daemon, await addSubscriber());
    tenant = await createAccount(daemon);
    rule = await classicBus.addRule();
  });

  /** A failed entry is thrown as a failed request is. */
  function whole({ Entries: [{ ErrorCode, ErrorMessage }] }) {
    if (ErrorCode) throw Object.assign(new Error(ErrorMessage), { name: "Entry" });
  }
  const putRaw = async (...Entries) =>
    whole(await daemon.client.putRawEvents({ EventBusArn: bus, Entries }));
  const putEnvelope = async (more) =>
    whole(
      await daemon.client.putEvents({
        EventBusArn: bus,
        Entries: [{ Source: "s", DetailType: "d", ...more }],
      }),
    );
  const addSubscriber = (input) => subscribe(daemon, bus, url, { ...STOPPED, ...input });
  const transforming = (body) => addSubscriber(jsonata(body));
  const onBus = (operation, input) =>
    callTrestle(daemon, operation, { EventBusArn: bus, ...input });
  const statement = (Sid) =>
    json({
      Version: "2012-10-17",
      Statement: [
        {
          Sid: `S${Sid}`,
          Effect: "Allow",
          Principal: { AWS: ACCOUNT },
          Action: "events:PutEvents",
          Resource: "*",
        },
      ],
    });

  /** GET /ready with a Host header and these. */
  async function ready(headers) {
    const reply = await send(daemon, {
      path: "/ready",
      headers: { connection: "close", ...headers },
    });
    if (reply.status !== 200) throw new Error(`${reply.status} ${reply.body}`);
  }
  const headBytes = (padding) =>
    `GET /ready HTTP/1.1\r\nconnection: close\r\nx: ${padding}\r\nHost: 127.0.0.1:${daemon.port}`
      .length;

  /** A member that the operation does not have is skipped, but counts towards the limits. */
  const listBuses = (body) => call(daemon, "ListEventBuses", body);
  const cborOf = (length) =>
    encode({ Unknown: text(length - encode({ Unknown: text(MiB) }).length + MiB) });
  async function listQueues(body) {
    const { status, json: reply } = await callJson(daemon, "ListQueues", Buffer.from(body));
    if (status !== 200)
      throw Object.assign(new Error(reply.message ?? reply.Message), { name: reply.__type });
  }
  const nested = (depth) => (depth === 1 ? [] : [nested(depth - 1)]);
  const combinations = (count) => {
    const choice = (name, size) => ({
      [name]: { $or: range(size).map((n) => ({ [`k${n}`]: [1] })) },
    });
    const sizes = count === 1000 ? [10, 10, 10] : [7, 11, 13];
    return Object.assign({}, ...sizes.map((size, n) => choice(`f${n}`, size)));
  };

  const registry = { RegistryName: "r0" };
  const withHttp = (HttpParameters) => addSubscriber({ InvokeConfiguration: { HttpParameters } });

  const INVALID = /^InvalidInputException/;
  const BAD_VALUE = /^InvalidParameterValue/;
  itHasEdges([
    ["headers", 64, (n) => ready(mapOf(n - 2, "v")), /400 .* 64 headers/],
    ["a request's head", 16 * KiB, (n) => ready({ x: text(n - headBytes("")) }), /400 .* 16384 bytes/],
    ["a body in CBOR", 2 * MiB, (n) => listBuses(cborOf(n)), INVALID],
    [
      "a body in JSON",
      4 * MiB,
      (n) => listQueues(sized(n, (Unknown) => json({ Unknown }))),
      /body/,
    ],
    ["nesting in CBOR", 64, (n) => listBuses({ Unknown: nested(n - 1) }), /^Serialization/],

    ["entries", 100, (n) => putRaw(...times(n, rawEntry("0"))), INVALID],
    ["a publish", MiB, (n) => putRaw(rawEntry(sized(n, json))), INVALID],
    [
      "nesting in an event",
      1000,
      (n) => putRaw(rawEntry("[".repeat(n) + "]".repeat(n))),
      /^Entry.*1,?000/,
    ],
    ["a group id", 128, (n) => putRaw(rawEntry("0", { group: text(n) })), INVALID],
    ["a deduplication id", 128, (n) => putRaw(rawEntry("0", { id: text(n) })), INVALID],
    ["metadata keys", 100, (n) => putRaw(rawEntry("0", { metadata: mapOf(n, "v") })), INVALID],
    [
      "a metadata key",
      128,
      (n) => putRaw(rawEntry("0", { metadata: { [text(n)]: "v" } })),
      INVALID,
    ],
    ["a source", 256, (n) => putEnvelope({ Source: text(n) }), INVALID],
    ["a detail type", 128, (n) => putEnvelope({ DetailType: text(n) }), INVALID],
    ["an event's resources", 100, (n) => putEnvelope({ Resources: times(n, "r") }), INVALID],
    ["one of those", 2048, (n) => putEnvelope({ Resources: [text(n)] }), INVALID],
    [
      "classic entries",
      10,
      (n) => classicBus.events.putEvents({ Entries: times(n, classicBus.entry()) }),
      /^Validation/,
    ],

    ["a bus's name", 256, (n) => createBus(daemon, { Name: text(n) }), INVALID],
    ["its description", 512, (n) => createBus(daemon, { Description: text(n) }), INVALID],
    [
      "its retention",
      365,
      (n) => createBus(daemon, { StorageConfiguration: { RetentionPeriodInDays: n } }),
      INVALID,
    ],
    ["its tags", 50, (n) => createBus(daemon, { Tags: mapOf(n, "v") }), /^LimitExceeded/],
    ["a tag's key", 128, (n) => createBus(daemon, { Tags: { [text(n)]: "v" } }), INVALID],
    ["a tag's value", 256, (n) => createBus(daemon, { Tags: { k: text(n) } }), INVALID],
    ["a page of a list", 100, (n) => daemon.client.listEventBuses({ MaxResults: n }), INVALID],
    [
      "a bus's policy",
      20_480,
      (n) =>
        daemon.client.putResourcePolicy({ ResourceArn: bus, PolicyDocument: sized(n, statement) }),
      /^PolicyLengthExceeded/,
    ],
    [
      "a classic bus's policy",
      10_240,
      (n) => classicBus.call("putPermission", { Policy: sized(n, statement) }),
      /^PolicyLengthExceeded/,
    ],

    ["a batch", 500, (n) => addSubscriber(batching(n)), INVALID],
    ["its window", 300, (n) => addSubscriber(batching(10, n)), INVALID],
    ["retries", 185, (n) => addSubscriber({ RetryPolicy: { MaxRetryAttempts: n } }), INVALID],
    ["calls at once", 4096, (n) => controls.set({ MaxConcurrency: n }), INVALID],
    ["calls in a second", 1e6, (n) => controls.set({ MaxCallsPerSecond: n }), INVALID],
    [
      "a rule's pattern",
      4096,
      (n) => classicBus.addRule({ EventPattern: sized(n, (s) => json({ k: [s] })) }),
      /^Validation/,
    ],
    [
      "$or combinations",
      1000,
      (n) => addSubscriber(filtering({ DATA: combinations(n) })),
      /combinations/,
    ],
    ["an expression", 8192, (n) => transforming(sized(n - 6, json)), INVALID],
    [
      "nesting in one",
      400,
      (n) => transforming(`${"(".repeat(n - 1)}1${")".repeat(n - 1)}`),
      /400 levels/,
    ],
    [
      "a contract's schema",
      100_000,
      (n) =>
        contract.approve(
          "t",
          sized(n, (title) => json({ title })),
        ),
      INVALID,
    ],

    ["a page of events", 10_000, (n) => onBus("ReadEvents", { MaxResults: n }), INVALID],
    [
      "a search's pattern",
      4096,
      (n) => onBus("ReadEvents", { Pattern: sized(n, (s) => json({ k: [s] })) }),
      INVALID,
    ],
    [
      "events to test",
      100,
      (n) => callTrestle(daemon, "TestEvents", { Events: times(n, '{"Data":0}') }),
      INVALID,
    ],

    ["a queue's name", 80, (n) => sqs(daemon).createQueue({ QueueName: text(n) }), BAD_VALUE],
    ["a message", MiB, (n) => queue.send(text(n)), BAD_VALUE],
    [
      "its attributes",
      10,
      (n) => queue.send("m", { MessageAttributes: mapOf(n, stringAttribute("v")) }),
      BAD_VALUE,
    ],
    ["its delay", 900, (n) => queue.send("m", { DelaySeconds: n }), BAD_VALUE],
    [
      "messages in a batch",
      10,
      (n) => queue.call("sendMessageBatch", { Entries: numbered(times(n, { MessageBody: "m" })) }),
      /^TooManyEntries/,
    ],
    [
      "a visibility timeout",
      43_200,
      (n) => queue.receive({ VisibilityTimeout: n, MaxNumberOfMessages: 1 }),
      BAD_VALUE,
    ],
    [
      "a long poll",
      20,
      (n) => queue.receive({ WaitTimeSeconds: n, MaxNumberOfMessages: 1 }),
      BAD_VALUE,
    ],
    [
      "attribute names",
      100,
      (n) => queue.call("receiveMessage", { MessageAttributeNames: Object.keys(mapOf(n)) }),
      BAD_VALUE,
    ],
    [
      "a pipe's filters",
      5,
      (n) =>
        createPipe(daemon, queue, bus, {
          DesiredState: "STOPPED",
          SourceParameters: pipeFiltering(...times(n, { k: [1] })),
        }),
      /^Validation/,
    ],
    [
      "a connection's headers",
      100,
      (n) =>
        createConnection(
          daemon,
          apiKey("K", "v", {
            InvocationHttpParameters: {
              HeaderParameters: range(n).map(() => plain(uniqueName("h"), "v")),
            },
          }),
        ),
      /^Validation/,
    ],

    ["an account's keys", 100, upTo(() => createKey(tenant), 1), /^LimitExceeded/],
    ["a key's grace", 90 * 86_400, async (n) => rotateKey(await createAccount(daemon), n), INVALID],
    [
      "a rule's targets",
      100,
      upTo((n) =>
        classicBus.call("putTargets", { Rule: rule.Name, Targets: [{ Id: `t${n}`, Arn: url }] }),
      ),
      /^LimitExceeded/,
    ],
    [
      "a schedule's rate",
      1e9,
      (n) =>
        classicBus.events.putRule({
          Name: "tick",
          State: "DISABLED",
          ScheduleExpression: `rate(${n} minutes)`,
        }),
      /^Validation/,
    ],
    [
      "an event's age",
      86_400,
      (n) => addSubscriber({ RetryPolicy: { MaxEventAgeInSeconds: n } }),
      INVALID,
    ],
    ["a call's headers", 50, (n) => withHttp({ HeaderParameters: mapOf(n, "v") }), INVALID],
    ["its query", 50, (n) => withHttp({ QueryStringParameters: mapOf(n, "v") }), INVALID],
    [
      "a signing secret",
      64,
      (n) => controls.set({ SigningSecret: `whsec_${btoa(text(n))}` }),
      INVALID,
    ],
    ["a page of failures", 1000, (n) => controls.call("ListFailures", { MaxResults: n }), INVALID],
    [
      "a page of metrics",
      1000,
      (n) => callTrestle(daemon, "ListMetrics", { MaxResults: n }),
      INVALID,
    ],
    ["a page of queues", 1000, (n) => sqs(daemon).listQueues({ MaxResults: n }), BAD_VALUE],
    [
      "a peek",
      100,
      (n) => callTrestle(daemon, "PeekMessages", { QueueUrl: queue.url, MaxNumberOfMessages: n }),
      INVALID,
    ],
    ["a receive", 10, (n) => queue.receive({ MaxNumberOfMessages: n }), BAD_VALUE],
    [
      "receives before a dead letter",
      1000,
      (n) => createQueue(daemon, deadLettersTo(queue, n)),
      BAD_VALUE,
    ],
    [
      "a dead-letter queue's sources",
      10,
      (n) =>
        createQueue(daemon, {
          RedriveAllowPolicy: {
            redrivePermission: "byQueue",
            sourceQueueArns: range(n).map((k) => queue.arn + k),
          },
        }),
      BAD_VALUE,
    ],
    [
      "a pipe's batch",
      10_000,
      (BatchSize) =>
        createPipe(daemon, queue, bus, {
          DesiredState: "STOPPED",
          SourceParameters: {
            SqsQueueParameters: { BatchSize, MaximumBatchingWindowInSeconds: 1 },
          },
        }),
      /^Validation/,
    ],
    [
      "registries",
      10,
      upTo((n) => schemas(daemon).createRegistry({ RegistryName: `r${n}` })),
      /at most 10 /,
    ],
    [
      "a schema's versions",
      100,
      upTo((n) =>
        schemas(daemon)[n ? "updateSchema" : "createSchema"]({
          ...registry,
          SchemaName: "s",
          ...draft4({ title: `${n}` }),
        }),
      ),
      /100 versions/,
    ],
    [
      "words in a search",
      10,
      (n) => schemas(daemon).searchSchemas({ ...registry, Keywords: times(n, "w").join(" ") }),
      /10 words/,
    ],
  ]);

  it("values in JSON keeps a body from swelling in memory", async () => {
    const body = (count) => `{"Unknown":[${"0,".repeat(count - 4)}0]}`;
    await listQueues(body(200_000));
    await assert.rejects(listQueues(body(2_000_000)), /more than 200000 values/);
  });

  itStaysWithin(daemon, BUDGET_BYTES / 2);
});
