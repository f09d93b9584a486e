// Applications test an error's type, its code or its status, so each is checked in each protocol.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { range } from "./support/bus.js";
import { ACCOUNT } from "./support/client.js";
import { sharedDaemon } from "./support/daemon.js";
import {
  BAD_VALUE,
  ERRORS,
  MISSING,
  QUERY_STYLES,
  assertText,
  callJson,
  callQuery,
  formOf,
  rejected,
} from "./support/queue-wire.js";
import { Queue, numbered, queueArn, sqs, stringAttribute } from "./support/queue.js";
import { KiB, MiB } from "./support/usage.js";

const on = (name, action, input) => [action, { ...input, QueueUrl: name }];
const create = (QueueName, Attributes) => ["CreateQueue", { QueueName, Attributes }];
const set = (Attributes, name = "plain") => on(name, "SetQueueAttributes", { Attributes });
const send = (input, name = "plain") => on(name, "SendMessage", { MessageBody: "x", ...input });
const IDS = { MessageGroupId: "g", MessageDeduplicationId: "d" };
const sendFifo = (input) => send({ ...IDS, ...input }, "ordered.fifo");
const attribute = (name, value) => send({ MessageAttributes: { [name]: value } });
const receive = (input) => on("plain", "ReceiveMessage", input);
const redrive = (name, maxReceiveCount, source) =>
  set(
    {
      RedrivePolicy: JSON.stringify({
        deadLetterTargetArn: name && queueArn(name),
        maxReceiveCount,
      }),
    },
    source,
  );
const move = (source, input) => ["StartMessageMoveTask", { SourceArn: queueArn(source), ...input }];

const ENTRIES = {
  SendMessageBatch: { MessageBody: "x" },
  DeleteMessageBatch: { ReceiptHandle: "h" },
  ChangeMessageVisibilityBatch: { ReceiptHandle: "h", VisibilityTimeout: 1 },
};
/** A call of each batch operation, with entries that have these ids. */
const batches = (ids, name = "plain") =>
  Object.entries(ENTRIES).map(([action, entry]) =>
    on(name, action, { Entries: ids.map((Id) => ({ Id, ...entry })) }),
  );
const fifoBatch = (second) =>
  on("ordered.fifo", "SendMessageBatch", {
    Entries: numbered([IDS, second].map((ids) => ({ MessageBody: "x", ...ids }))),
  });
const DENIAL = { Effect: "Deny", Principal: "*", Action: "sqs:*" };

/** What is wrong, the error's type, the calls, and the message if it is fixed. */
const CASES = [
  [
    "a queue that does not exist",
    "QueueDoesNotExist",
    [
      ["GetQueueUrl", { QueueName: "absent" }],
      ...["DeleteQueue", "PurgeQueue", "ListQueueTags", "ReceiveMessage"].map((action) =>
        on("absent", action),
      ),
      on("absent", "ListDeadLetterSourceQueues"),
      on("absent", "GetQueueAttributes", { AttributeNames: ["All"] }),
      on("absent", "TagQueue", { Tags: { a: "b" } }),
      on("absent", "UntagQueue", { TagKeys: ["a"] }),
      on("absent", "DeleteMessage", ENTRIES.DeleteMessageBatch),
      on("absent", "ChangeMessageVisibility", ENTRIES.ChangeMessageVisibilityBatch),
      set({ DelaySeconds: "1" }, "absent"),
      send({}, "absent"),
      ...batches(["a"], "absent"),
    ],
    "The specified queue does not exist.",
  ],
  ["a name in use", "QueueNameExists", [create("plain", { DelaySeconds: "1" })]],
  [
    "a bad queue name",
    BAD_VALUE,
    [
      ...["n".repeat(81), "a b", "a.b", "a/b", "é", "<&>", "new.fifo"].map((name) => create(name)),
      ...["new", `${"n".repeat(76)}.fifo`, "a.b.fifo"].map((n) => create(n, { FifoQueue: "true" })),
    ],
  ],
  [
    "an unknown attribute",
    "InvalidAttributeName",
    [
      create("new", { "<Colour>": "red" }),
      set({ "<Colour>": "red" }),
      on("plain", "GetQueueAttributes", { AttributeNames: ["QueueArn", "<Colour>"] }),
    ],
    "Unknown Attribute <Colour>.",
  ],
  [
    "an attribute that this queue cannot be given",
    "InvalidAttributeName",
    [
      create("new", { ContentBasedDeduplication: "true" }),
      set({ DeduplicationScope: "queue" }),
      set({ FifoThroughputLimit: "perQueue" }),
      set({ QueueArn: queueArn("other") }),
      set({ ApproximateNumberOfMessages: "1" }),
    ],
    /^Unknown Attribute \w+\.$/,
  ],
  [
    "a bad value of an attribute",
    "InvalidAttributeValue",
    [
      set({ DelaySeconds: "901" }),
      set({ SqsManagedSseEnabled: "maybe" }),
      set({ Policy: "{" }),
      set({ ContentBasedDeduplication: "1" }, "ordered.fifo"),
      set({ DeduplicationScope: "world" }, "ordered.fifo"),
      set({ FifoThroughputLimit: "none" }, "ordered.fifo"),
    ],
  ],
  [
    "a setting that would not be honoured",
    "InvalidAttributeValue",
    [
      set({ Policy: JSON.stringify({ Statement: { ...DENIAL, Unless: {} } }) }),
      create("new", { KmsMasterKeyId: "alias/unknown" }),
    ],
  ],
  [
    "a bad permission",
    "InvalidParameterValueException",
    [
      on("plain", "AddPermission", { Label: "l", AWSAccountIds: [ACCOUNT], Actions: ["Fly"] }),
      on("plain", "RemovePermission", { Label: "l" }),
    ],
  ],
  [
    "a missing parameter",
    MISSING,
    [
      create(undefined),
      ["GetQueueUrl", {}],
      ["SendMessage", { MessageBody: "x" }],
      send({ MessageBody: undefined }),
      send({ MessageBody: "" }),
      on("plain", "DeleteMessage"),
      sendFifo({ MessageGroupId: undefined }),
      fifoBatch({ MessageDeduplicationId: "e" }),
    ],
  ],
  [
    "a character that XML lacks",
    "InvalidMessageContents",
    [..."\0\x08\x0b\x0c\x0e\x1f\ufffe\uffff"].map((bad) => send({ MessageBody: `a${bad}b` })),
  ],
  ["a message over 1 MiB", BAD_VALUE, [send({ MessageBody: "x".repeat(MiB + 1) })]],
  ["a bad delay", BAD_VALUE, [send({ DelaySeconds: -1 }), send({ DelaySeconds: 901 })]],
  [
    "a bad name of a message attribute",
    BAD_VALUE,
    ["n".repeat(257), "a b", "é", ".a", "a.", "a..b", "AWS.a", "aWs.a", "Amazon.a", "AMAZON.a"].map(
      (name) => attribute(name, stringAttribute("v")),
    ),
  ],
  [
    "a bad message attribute",
    BAD_VALUE,
    [
      ...["Text", "string", "Stringy", undefined].map((DataType) =>
        attribute("a", { DataType, StringValue: "v" }),
      ),
      attribute("a", stringAttribute("")),
      attribute("a", { DataType: "String" }),
      attribute("a", { DataType: "Binary", StringValue: "v" }),
      attribute("a", { DataType: "Number", StringValue: "many" }),
      attribute("a", { ...stringAttribute("v"), StringListValues: ["w"] }),
      attribute("a", { ...stringAttribute("v"), BinaryListValues: ["dw=="] }),
      send({ MessageSystemAttributes: { SenderId: stringAttribute("me") } }),
      send({
        MessageAttributes: Object.fromEntries(range(11).map((n) => [n, stringAttribute("v")])),
      }),
    ],
  ],
  [
    "a bad FIFO message",
    BAD_VALUE,
    [
      ...["i".repeat(129), "a b", "é", "a\x7f"].flatMap((id) => [
        sendFifo({ MessageGroupId: id }),
        sendFifo({ MessageDeduplicationId: id }),
      ]),
      sendFifo({ MessageDeduplicationId: undefined }),
      fifoBatch({ MessageGroupId: "g" }),
      sendFifo({ DelaySeconds: 1 }),
      send({ MessageDeduplicationId: "d" }),
    ],
  ],
  ["an empty batch", "EmptyBatchRequest", batches([])],
  ["a batch of 11", "TooManyEntriesInBatchRequest", batches(range(11).map(String))],
  ["a repeated entry id", "BatchEntryIdsNotDistinct", batches(["a", "b", "a"])],
  [
    "a bad entry id",
    "InvalidBatchEntryId",
    ["", "a.b", "a b", "i".repeat(81)].flatMap((id) => batches(["good", id])),
  ],
  [
    "a batch over 1 MiB",
    "BatchRequestTooLong",
    [
      on("plain", "SendMessageBatch", {
        Entries: numbered([0, 1].map((more) => ({ MessageBody: "x".repeat(MiB / 2 + more) }))),
      }),
    ],
  ],
  [
    "a receive out of range",
    BAD_VALUE,
    [
      ...[0, 11].map((MaxNumberOfMessages) => receive({ MaxNumberOfMessages })),
      ...[-1, 21].map((WaitTimeSeconds) => receive({ WaitTimeSeconds })),
      ...[-1, 43_201].map((VisibilityTimeout) => receive({ VisibilityTimeout })),
    ],
  ],
  [
    "a handle that is none",
    "ReceiptHandleIsInvalid",
    ["garbage", "<&>", "A".repeat(1000)].flatMap((ReceiptHandle) => [
      on("plain", "DeleteMessage", { ReceiptHandle }),
      on("ordered.fifo", "ChangeMessageVisibility", { ReceiptHandle, VisibilityTimeout: 1 }),
    ]),
  ],
  [
    "a bad redrive policy",
    BAD_VALUE,
    [
      set({ RedrivePolicy: "{" }),
      ...[undefined, 0, 1001, "often"].map((count) => redrive("dead", count)),
      ...[undefined, "absent", "ordered.fifo"].map((name) => redrive(name, 1)),
      redrive("dead", 1, "ordered.fifo"),
    ],
  ],
  [
    "a move from what is no dead-letter queue",
    BAD_VALUE,
    [move("plain")],
    "Source queue must be configured as a Dead Letter Queue.",
  ],
  [
    "a bad move",
    BAD_VALUE,
    [
      ...[0, 501].map((rate) => move("dead", { MaxNumberOfMessagesPerSecond: rate })),
      move("dead", { DestinationArn: queueArn("ordered.fifo") }),
    ],
  ],
  [
    "a move between unknown ARNs",
    "ResourceNotFoundException",
    [
      move("absent"),
      move("dead", { DestinationArn: queueArn("absent") }),
      ["ListMessageMoveTasks", { SourceArn: queueArn("absent") }],
    ],
  ],
];

/** Makes the call through the SDK, in bare JSON, and in each style of Query. */
async function expectEverywhere(daemon, [action, input], type, message) {
  const [code, status] = ERRORS[type];
  await rejected(sqs(daemon)[action[0].toLowerCase() + action.slice(1)](input), type, message);

  const { json, headers, ...reply } = await callJson(daemon, action, input);
  assert.equal(reply.status, status);
  assert.equal(json.__type, `com.amazonaws.sqs#${type}`);
  assert.equal(headers["x-amzn-query-error"], `${code};Sender`);
  assertText(json.message, message);

  const fitsUrl = JSON.stringify(input).length < 4 * KiB;
  for (const style of Object.values(QUERY_STYLES)) {
    if (style.method === "GET" && !fitsUrl) continue;
    const { error, text, ...xml } = await callQuery(daemon, action, formOf(action, input), style);
    assert.deepEqual([xml.status, error?.Type, error?.Code], [status, "Sender", code], text);
    assertText(error.Message, message);
  }
}

describe("SQS refuses", () => {
  const daemon = sharedDaemon();
  const queues = ["dead", "ordered.fifo", "plain"].map((name) => new Queue(daemon, name));
  const [dead, fifo, plain] = queues;
  const describeAll = () => Promise.all(queues.map((queue) => queue.attributes()));
  let untouched;

  before(async () => {
    await dead.create();
    await fifo.create({ FifoQueue: true });
    await plain.create({ RedrivePolicy: { deadLetterTargetArn: dead.arn, maxReceiveCount: 5 } });
    await plain.send("waiting");
    untouched = await describeAll();
  });

  for (const [what, type, calls, message] of CASES) {
    it(`${what} with ${type}, and changes nothing`, async () => {
      const check = ([action, input]) => {
        const QueueUrl = input.QueueUrl && new Queue(daemon, input.QueueUrl).url;
        const call = [action, { ...input, QueueUrl }];
        return expectEverywhere(daemon, call, type, message).catch((cause) => {
          throw new Error(`${action} ${JSON.stringify(input).slice(0, 300)}`, { cause });
        });
      };
      await Promise.all(calls.map(check));
      assert.deepEqual(await describeAll(), untouched);
      assert.equal((await sqs(daemon).listQueues({})).QueueUrls.length, queues.length);
    });
  }

  it("half of a surrogate pair, which only JSON can carry", async () => {
    await assert.rejects(plain.send("a\ud800b"), { name: "InvalidMessageContents" });
  });
});
