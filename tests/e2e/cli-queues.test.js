// `trestle queue`, and queues in the subscriber commands.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, uniqueName } from "./support/bus.js";
import { fails, fromLines, json, nameOf, startFor, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { Queue, bodiesOf, createFifoQueue, createQueue, queueArn, sqs } from "./support/queue.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

describe("queues from the command line", () => {
  const daemon = sharedDaemon();
  const output = async (command) => (await trestle(daemon, command)).stdout;
  const misused = (command, message) => fails(daemon, command, message, { status: 2 });

  /** A queue whose messages have all gone on to its dead-letter queue. */
  async function withDeadLetters(bodies) {
    const dead = await createQueue(daemon);
    const RedrivePolicy = { deadLetterTargetArn: dead.arn, maxReceiveCount: 1 };
    const source = await createQueue(daemon, { RedrivePolicy, VisibilityTimeout: 0 });
    await source.sendAll(bodies);
    await waitUntil("all are dead letters", async () => {
      await source.receive();
      return (await dead.counts()).visible === bodies.length;
    });
    return { source, dead };
  }

  describe("create", () => {
    it("sets every option, and makes a FIFO queue by its name", async () => {
      const [dead, name] = [await createFifoQueue(daemon), `${uniqueName("q")}.fifo`];
      const made = await json(
        daemon,
        `queue create ${name} --visibility-timeout 7 --delay 8 --retention 90 ` +
          `--deduplicate-content --dead-letter-queue ${dead.name} --max-receives 3`,
      );
      const queue = new Queue(daemon, name);
      const Attributes = await queue.attributes();
      assert.deepEqual(made, { QueueName: name, QueueUrl: queue.url, Attributes });
      assert.deepEqual(Attributes, {
        ...Attributes,
        ...{ FifoQueue: "true", ContentBasedDeduplication: "true", VisibilityTimeout: "7" },
        ...{ DelaySeconds: "8", MessageRetentionPeriod: "90" },
      });
      const policy = { deadLetterTargetArn: dead.arn, maxReceiveCount: 3 };
      assert.deepEqual(JSON.parse(Attributes.RedrivePolicy), policy);
    });

    it("tells a new queue from one that is there, and refuses other settings", async () => {
      const { name, url } = new Queue(daemon, uniqueName("q"));
      assert.equal(await output(`queue create ${name}`), `Created queue ${name} at ${url}\n`);
      assert.match(await output(`queue create ${name} --delay 0`), /^There is already a queue/);
      await fails(daemon, `queue create ${name} --delay 1`, /QueueNameExists: ./);
    });

    it("refuses bad usage and a dead-letter queue that cannot serve", async () => {
      await misused("queue create a.b", /'a.b' is not a queue's name/);
      await misused(`queue create ${queueArn("a")}`, /takes a name, not an ARN/);
      await misused("queue create a --deduplicate-content", /is for a FIFO queue/);
      await misused("queue create a --max-receives 2", /needs --dead-letter-queue/);
      await misused("queue create a --delay 901", /from 0 to 900/);
      await fails(daemon, "queue create a --dead-letter-queue none", /there is no queue 'none'/);
      const fifo = await createFifoQueue(daemon);
      await fails(daemon, `queue create a --dead-letter-queue ${fifo.arn}`, /InvalidParameter/);
      await fails(daemon, "queue peek a", /there is no queue 'a'/);
    });
  });

  it("lists counts and peeks at messages in every state, changing none", async () => {
    const queue = await createQueue(daemon);
    const MessageAttributes = {
      bytes: { DataType: "Binary", BinaryValue: Uint8Array.of(0, 255) },
      text: { DataType: "String", StringValue: "a\nb" },
    };
    const { MessageId } = await queue.send("taken\r\n\u009b2J", { MessageAttributes });
    await queue.next({ VisibilityTimeout: 600 });
    await queue.sendAll(["one", "two", { MessageBody: "late", DelaySeconds: 600 }]);

    const peeked = fromLines(await output(`queue peek ${queue.arn} --json`));
    assert.deepEqual(
      peeked.map(({ Body, Attributes }) => `${Attributes.State} ${Body}`),
      ["IN_FLIGHT taken\r\n\u009b2J", "VISIBLE one", "VISIBLE two", "DELAYED late"],
    );
    const text = await output(`queue peek queue:${queue.name} -n1`);
    assert.deepEqual(text.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/, "TIME").split("\n"), [
      `${MessageId}  IN_FLIGHT  1 receive`,
      "  Sent       TIME",
      "  Attribute  bytes (Binary): AP8=",
      "  Attribute  text (String): a\\x0ab",
      "  Body       taken\\x0d\\x0a\\x9b2J",
      "",
    ]);

    assert.match(await output("queue list"), new RegExp(`^${queue.name} +2 +1 +1 +-$`, "m"));
    const { Queues } = await json(daemon, "queue list");
    assert.deepEqual(
      Queues.find(({ QueueName }) => QueueName === queue.name),
      { QueueName: queue.name, QueueUrl: queue.url, Attributes: await queue.attributes() },
    );
  });

  it("purges and deletes only the queue that is named", async () => {
    const queue = await createQueue(daemon);
    await queue.send("a");
    const elsewhere = queue.arn.replace("000000000000", "111111111111");
    await fails(daemon, `queue purge ${elsewhere}`, /there is no queue 'arn:/);
    await queue.assertCounts({ visible: 1 });
    assert.equal(await output(`queue purge ${queue.name}`), `Purged queue ${queue.name}\n`);
    assert.equal(await output(`queue peek ${queue.name}`), "No messages\n");
    assert.deepEqual(await json(daemon, `queue delete ${queue.name}`), { QueueUrl: queue.url });
    await fails(daemon, `queue delete ${queue.name}`, /there is no queue/);
  });

  it("says where a wrong key came from", async () => {
    const env = { AWS_SECRET_ACCESS_KEY: "wrong" };
    await fails(daemon, "queue list", /the key came from/, { env });
  });

  describe("redrive", () => {
    it("moves dead letters back to their queue", async () => {
      const { source, dead } = await withDeadLetters(["a", "b", "c"]);
      assert.match(await output("queue list"), new RegExp(`^${source.name} .* ${dead.name}$`, "m"));
      assert.match(await output(`queue peek ${dead.name}`), new RegExp(`Came from  ${source.name}`));
      assert.equal(await output(`queue redrive ${dead.name}`), "Moved 3 messages\n");
      await source.assertCounts({ visible: 3 });
      assert.equal(await output(`queue redrive ${dead.name}`), "Moved 0 messages\n");
      await fails(daemon, `queue redrive ${source.name}`, /must be configured as a Dead Letter/);
    });

    it("moves them elsewhere at a rate", async () => {
      const [{ dead }, other] = [await withDeadLetters(["a", "b"]), await createQueue(daemon)];
      const task = await json(daemon, `queue redrive ${dead.name} --to ${other.name} --max-rate 50`);
      assert.deepEqual(task, {
        ...task,
        ...{ Status: "COMPLETED", DestinationArn: other.arn, MaxNumberOfMessagesPerSecond: 50 },
        ApproximateNumberOfMessagesMoved: 2,
      });
      assert.deepEqual(bodiesOf(await other.take(2)).sort(), ["a", "b"]);
    });

    async function startSlowly(t) {
      const { dead } = await withDeadLetters(["a"]);
      await dead.sendAll(Array(100).fill("b"));
      const other = await createQueue(daemon);
      const run = startFor(t, daemon, `queue redrive ${dead.name} --to ${other.name} --max-rate 1`);
      const latest = async () =>
        (await sqs(daemon).listMessageMoveTasks({ SourceArn: dead.arn })).Results?.[0];
      await waitUntil("the move has started", latest);
      return { dead, other, run, latest };
    }

    it("cancels the move on Ctrl-C", async (t) => {
      const { dead, other, run, latest } = await startSlowly(t);
      run.child.kill("SIGINT");
      assert.match((await run.finished(1)).stderr, /the move was cancelled/);
      assert.equal((await latest()).Status, "CANCELLED");
      const { visible } = await other.counts();
      assert.match(run.stdout, new RegExp(`^Moved ${visible} message`));
      await dead.assertCounts({ visible: 101 - visible });
    });

    it("fails when the move does", async (t) => {
      const { other, run } = await startSlowly(t);
      await other.call("deleteQueue");
      assert.match((await run.finished(1)).stderr, /the move failed.*NonExistentQueue/);
    });
  });

  describe("subscribers", () => {
    async function setUp() {
      const [bus, name] = [await createBus(daemon), uniqueName("s")];
      return {
        create: `subscriber create ${name} --bus ${nameOf(bus)}`,
        update: `subscriber update ${name}`,
        send: (value, options) => publish(daemon, bus, [jsonEntry(value, options)]),
      };
    }

    it("delivers to a queue, under the group that is set or else the event's", async () => {
      const [{ create, update, send }, queue] = [await setUp(), await createFifoQueue(daemon)];
      const delivered = async (value) => {
        await send(value, { group: "own" });
        const [{ Body, Attributes }] = await queue.take(1);
        return [JSON.parse(Body), Attributes.MessageGroupId];
      };
      await trestle(daemon, `${create} --target-queue queue:${queue.name} --target-group set`);
      assert.deepEqual(await delivered({ n: 1 }), [{ n: 1 }, "set"]);
      await trestle(daemon, `${update} --clear target-group`);
      assert.deepEqual(await delivered({ n: 2 }), [{ n: 2 }, "own"]);
    });

    it("changes between a URL, a queue and a bus", async (t) => {
      const [{ create, update, send }, webhook] = [await setUp(), await startWebhook(t)];
      const [queue, bus] = [await createFifoQueue(daemon), await createBus(daemon)];
      await trestle(daemon, `${create} --url ${webhook.url} --header A=b --sign`);
      const run = await trestle(daemon, `${update} --target-queue ${queue.arn} --target-group g`);
      assert.match(run.stderr, /headers, timeout and signing no longer apply/);
      await send({ n: 1 });
      assert.equal((await queue.next()).Attributes.MessageGroupId, "g");

      const view = await json(daemon, `${update} --target-bus ${nameOf(bus)}`);
      assert.deepEqual(Object.keys(view.InvokeConfiguration).sort(), ["RoleArn", "TargetArn"]);
      assert.deepEqual([view.InvokeConfiguration.TargetArn, view.State], [bus, "RUNNING"]);
    });

    it("sends what it gives up on to a dead-letter queue, until that is cleared", async () => {
      const [{ create, update, send }, dead] = [await setUp(), await createQueue(daemon)];
      const target = `--target-queue ${queueArn("missing")}`;
      await trestle(daemon, `${create} ${target} --max-retries 0 --dead-letter-queue ${dead.name}`);
      await send({ n: 1 });
      assert.deepEqual(JSON.parse((await dead.next()).Body).failedMessages[0].payload, { n: 1 });

      const arnAfter = async (options) =>
        (await json(daemon, `${update} ${options}`)).OnFailureConfiguration?.Arn;
      assert.equal(await arnAfter("--description kept"), dead.arn);
      assert.equal(await arnAfter("--clear dead-letter-queue"), undefined);
      assert.equal(await arnAfter(`--dead-letter-queue ${dead.arn}`), dead.arn);
    });

    it("refuses options that are not for a queue, and unknown names", async () => {
      const [{ create }, { name }] = [await setUp(), await createQueue(daemon)];
      const toQueue = `${create} --target-queue ${name}`;
      await misused(`${toQueue} --target-bus b`, /exclude each other/);
      await misused(`${toQueue} --sign`, /for a URL, but the target is a queue/);
      await misused(`${toQueue} --target-metadata k=v`, /for a bus, but the target is a queue/);
      await fails(daemon, `${toQueue} --dead-letter-queue none`, /there is no queue 'none'/);
      await fails(daemon, `${create} --target-queue none`, /there is no queue 'none'/);
    });
  });
});
