// The limits of queues and pipes, each met and then passed.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { startAwsMock } from "./support/aws-mock.js";
import { range } from "./support/bus.js";
import { saved } from "./support/cli.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { bytesOf, connect } from "./support/connection.js";
import { Daemon, SANITIZED, sharedDaemon, startDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, sized, text, times } from "./support/edges.js";
import { createPipe, pipes, waitForReason } from "./support/pipes.js";
import { allow, policy } from "./support/policies.js";
import { LONG_LEASE, createQueue, moveTasks, numbered, startMove } from "./support/queue.js";
import { stringAttribute, waitForMove, withDeadLetters } from "./support/queue.js";
import { flood, jsonRequest } from "./support/queue-wire.js";
import { defer, suiteScope, temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { REMOTE_KEY, leadingTo, remoteArn, targetsText } from "./support/targets-file.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB, memoryOf } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const json = JSON.stringify;
const policyWith = (Sid) => policy({ Sid, ...allow(ACCOUNT, "sqs:SendMessage") });

async function holding(daemon, count, body) {
  const queue = await createQueue(daemon, LONG_LEASE);
  for (const message of times(count, body)) await queue.send(message);
  return queue;
}

/** A pipe that is deleted when the test ends. */
async function startPipe(t, daemon, ...rest) {
  const pipe = await createPipe(daemon, ...rest);
  defer(t, () => pipes(daemon).deletePipe(pipe));
  return pipe;
}

describe("the edge of a queue's limit on", () => {
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  let queue, dead;
  before(async () => {
    queue = await createQueue(daemon);
    ({ dead } = await withDeadLetters(daemon, ["m"]));
  });

  const ACTIONS = [
    ...["SendMessage", "ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility"],
    ...["GetQueueAttributes", "GetQueueUrl", "PurgeQueue", "ListQueueTags"],
  ];
  async function move(input) {
    await startMove(dead, input);
    await waitForMove(dead, "COMPLETED");
  }

  itHasEdges([
    [
      "actions in a permission",
      7,
      (n) =>
        queue.call("addPermission", {
          ...{ Label: `l${n}`, AWSAccountIds: [ACCOUNT] },
          Actions: ACTIONS.slice(0, n),
        }),
      /^OverLimit/,
    ],
    [
      "its policy",
      32 * KiB,
      (n) => queue.set({ Policy: sized(n, policyWith) }),
      /^InvalidAttributeValue.*32768/,
    ],
    [
      "a trace header",
      4 * KiB,
      (n) =>
        queue.send("m", { MessageSystemAttributes: { AWSTraceHeader: stringAttribute(text(n)) } }),
      /^InvalidParameterValue.*4096/,
    ],
    [
      "a move task's rate",
      500,
      (n) => move({ MaxNumberOfMessagesPerSecond: n }),
      /^InvalidParameterValue/,
    ],
  ]);

  it("move tasks is at 10, and then the oldest goes", async () => {
    const rates = async () => (await moveTasks(dead)).map((t) => t.MaxNumberOfMessagesPerSecond);
    const downFrom = (first) => range(10).map((n) => first - n);
    for (const n of range(10)) await move({ MaxNumberOfMessagesPerSecond: n + 1 });
    assert.deepEqual(await rates(), downFrom(10));
    await move({ MaxNumberOfMessagesPerSecond: 11 });
    assert.deepEqual(await rates(), downFrom(11));
    await assert.rejects(moveTasks(dead, 11), /^InvalidParameterValue/);
  });

  it("a receive is at a quarter of the 12 MiB for replies, and the rest wait", async () => {
    const fitting = await holding(daemon, 3, text(MiB - KiB));
    assert.equal((await fitting.receive()).length, 3);
    const larger = await holding(daemon, 3, text(MiB));
    assert.equal((await larger.receive()).length, 2);
    assert.equal((await larger.receive({ WaitTimeSeconds: 20 })).length, 1);
  });

  it("a peek is the message that takes it to 4 MiB", async () => {
    for (const [bytes, shown] of [
      [MiB - KiB, 5],
      [MiB, 4],
    ]) {
      const { url: QueueUrl } = await holding(daemon, 5, text(bytes));
      const { Messages } = await callTrestle(daemon, "PeekMessages", { QueueUrl });
      assert.equal(Messages.length, shown);
    }
  });

  itStaysWithin(daemon);
});

it("hundreds of changes that race for one queue stay within the least budget", async (t) => {
  const daemon = await startDaemon(t, { args: LEAST_MEMORY });
  const Attributes = { Policy: sized(14 * KiB, policyWith) };
  const queue = await createQueue(daemon, Attributes);
  const input = { QueueUrl: queue.url, Attributes };
  const request = await jsonRequest(daemon, "SetQueueAttributes", input);
  const clients = await Promise.all(range(600).map(() => connect(t, daemon)));
  for (const client of clients) client.write(bytesOf(request));
  const replies = await Promise.all(clients.map((client) => client.reply()));
  for (const { body } of replies) assert.match(String(body), /^\{\}$|RequestThrottled|OverLimit/);
  assert.ok(replies.some(({ status }) => status === 200));
  assert.ok(SANITIZED || memoryOf(daemon, "VmHWM") < BUDGET_BYTES);
});

describe("the edge of a pipe's limit on", () => {
  const daemon = sharedDaemon({ args: LEAST_MEMORY });

  it("batches at once is at 32, and messages wait", async (t) => {
    const answers = range(33).map(gate);
    const webhook = await startWebhook(t, ({ index }) => answers[index]);
    const source = await holding(daemon, 33, "m");
    const SourceParameters = { SqsQueueParameters: { BatchSize: 1 } };
    await startPipe(t, daemon, source, webhook.url, { SourceParameters });
    await webhook.waitForCalls(32);
    await source.assertCounts({ inFlight: 32, visible: 1 });
    answers[0].open(200);
    await webhook.waitForCalls(33);
    for (const answer of answers) answer.open(200);
    await source.waitForCounts({ inFlight: 0, visible: 0 });
  });

  for (const [what, limit, reply, items, reason] of [
    ["bytes", 6 * MiB, (n) => "[1]".padEnd(n), 1, /more than 6291456 bytes/],
    ["items", 10_000, (n) => json(times(n, 1)), 10_000, /more than 10000 items/],
  ]) {
    it(`${what} in an enrichment's reply is at ${limit}, and then the batch fails`, async (t) => {
      const answer = ({ index }) => ({ status: 200, body: reply(limit + index) });
      const { url: Enrichment } = await startWebhook(t, answer);
      const [source, target] = [await holding(daemon, 1, "fits"), await createQueue(daemon)];
      const pipe = await startPipe(t, daemon, source, target, { Enrichment });
      await source.waitForCounts({ inFlight: 0, visible: 0 });
      await source.send("does not");
      await waitForReason(daemon, pipe, reason);
      await source.assertCounts({ inFlight: 1 });
      await target.assertCounts({ visible: items });
    });
  }

  itStaysWithin(daemon);
});

describe("with memory for a whole batch, the edge of a pipe's limit on", () => {
  const BUDGET_MIB = 2048;
  const scope = suiteScope();
  const folder = temporaryFolder(scope);
  const daemon = new Daemon(scope);
  let aws;
  before(async () => {
    aws = await startAwsMock(scope, REMOTE_KEY);
    const targets = saved(scope, targetsText({ [remoteArn("*", "*")]: leadingTo(aws.url) }));
    await daemon.start({
      args: ["--memory", `${BUDGET_MIB}`, "--log-groups", folder, "--targets", targets],
    });
  });

  /** The size of a pipe's first batch, whose window outlasts the test. */
  async function firstBatch(t, source, BatchSize, input) {
    const { name, calls } = aws.resource(() => ({ body: "[]" }));
    await startPipe(t, daemon, source, await createQueue(daemon), {
      SourceParameters: { SqsQueueParameters: { BatchSize, MaximumBatchingWindowInSeconds: 300 } },
      Enrichment: remoteArn("lambda", `function:${name}`),
      EnrichmentParameters: { InputTemplate: "{}" },
      ...input,
    });
    return (await waitUntil("the enrichment is called", () => calls[0])).json.length;
  }

  it("messages in a batch is at 10000", async (t) => {
    const source = await holding(daemon, 1, "m");
    const Entries = numbered(times(10, { MessageBody: "m" }));
    await flood(t, daemon, "SendMessageBatch", times(1000, { QueueUrl: source.url, Entries }));
    assert.equal(await firstBatch(t, source, 10_000), 10_000);
  });

  it("bytes in a batch is the receive that takes it to 6 MiB", async (t) => {
    const sixtieth = Math.ceil((6 * MiB) / 60);
    assert.equal(await firstBatch(t, await holding(daemon, 71, text(sixtieth - KiB)), 100), 70);
    assert.equal(await firstBatch(t, await holding(daemon, 61, text(sixtieth)), 100), 60);
  });

  it("log lines that wait is at 4 MiB, and later ones are dropped", async (t) => {
    const LogGroupArn = `arn:aws:logs:${REGION}:${ACCOUNT}:log-group:lines`;
    const file = join(folder, ACCOUNT, "lines.jsonl");
    const LogConfiguration = {
      ...{ Level: "INFO", IncludeExecutionData: ["ALL"] },
      CloudwatchLogsLogDestination: { LogGroupArn },
    };
    const lines = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").length - 1 : 0);
    const source = await holding(daemon, 9, text(MiB / 2));
    await firstBatch(t, source, 9, { LogConfiguration });
    await daemon.logged(/its log group cannot keep up/);
    await waitUntil("the lines are written", () => lines() >= 8);
    assert.equal(lines(), 8);
  });

  itStaysWithin(daemon, BUDGET_MIB * MiB);
});
