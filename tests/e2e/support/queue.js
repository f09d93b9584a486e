// The stock SQS client, and the steps that most stories about queues share.
import assert from "node:assert/strict";
import { Agent } from "node:http";
import { SQS } from "@aws-sdk/client-sqs";
import { uniqueName } from "./bus.js";
import { ACCOUNT, REGION, clientsOf, sdkConfig } from "./client.js";
import { waitUntil } from "./wait.js";

export const BATCH_MAX = 10;
/** Members of a receive that ask for all that a message has. */
export const EVERYTHING = { MessageSystemAttributeNames: ["All"], MessageAttributeNames: ["All"] };

export const queueArn = (name, account = ACCOUNT) => `arn:aws:sqs:${REGION}:${account}:${name}`;
export const bodiesOf = (messages) => messages.map(({ Body }) => Body);
export const receiveCountOf = ({ Attributes }) => Number(Attributes.ApproximateReceiveCount);
export const stringAttribute = (StringValue) => ({ DataType: "String", StringValue });
/** Batch entries, each with its position as its Id. */
export const numbered = (entries) => entries.map((entry, i) => ({ Id: String(i), ...entry }));

/** As sdkClient(). It has no limit on connections, since each long poll holds one. */
export function sqsClient(url, config = {}) {
  return new SQS({
    ...sdkConfig({ url }),
    requestHandler: { httpAgent: new Agent({ keepAlive: true }) },
    ...config,
  });
}

export const sqs = clientsOf((config) => sqsClient(config.endpoint, config));

/** A queue as reached through one daemon. It stays good across restarts, and need not exist. */
export class Queue {
  constructor(daemon, name, account = daemon.account ?? ACCOUNT) {
    Object.assign(this, { daemon, name, account, arn: queueArn(name, account) });
  }

  get url() {
    return `${this.daemon.url}/${this.account}/${this.name}`;
  }

  /** The same queue through another node, or as another Caller. */
  via(node) {
    return new Queue(node, this.name, this.account);
  }

  /** Calls a method of the SDK, such as "purgeQueue", with this queue's URL. */
  call(method, input, options) {
    return sqs(this.daemon)[method]({ QueueUrl: this.url, ...input }, options);
  }

  /** The values of attributes may be numbers and booleans here, and objects for JSON. */
  async create(attributes = {}, input = {}) {
    const Attributes = asText(attributes);
    await sqs(this.daemon).createQueue({ QueueName: this.name, Attributes, ...input });
    return this;
  }

  set(attributes) {
    return this.call("setQueueAttributes", { Attributes: asText(attributes) });
  }

  async attributes(AttributeNames = ["All"]) {
    return (await this.call("getQueueAttributes", { AttributeNames })).Attributes;
  }

  /** `{visible, inFlight, delayed}` */
  async counts() {
    const attributes = await this.attributes();
    const count = (suffix) => Number(attributes[`ApproximateNumberOfMessages${suffix}`]);
    return { visible: count(""), inFlight: count("NotVisible"), delayed: count("Delayed") };
  }

  /** Expects these counts now. Those left out are 0. */
  async assertCounts(expected = {}) {
    assert.deepEqual(await this.counts(), { visible: 0, inFlight: 0, delayed: 0, ...expected });
  }

  /** Waits for the counts that are given, whatever the others are. */
  waitForCounts(expected) {
    return waitUntil(`${this.name} holds ${JSON.stringify(expected)}`, async () => {
      const counts = await this.counts();
      return Object.entries(expected).every(([name, count]) => counts[name] === count);
    });
  }

  send(MessageBody, input) {
    return this.call("sendMessage", { MessageBody, ...input });
  }

  /** Sends bodies or batch entries in order, and expects none to fail. Returns their results. */
  sendAll(messages) {
    const entryOf = (message) => (typeof message === "string" ? { MessageBody: message } : message);
    return this.#inBatches("sendMessageBatch", messages.map(entryOf));
  }

  /** One receive, by default of up to 10 messages with all their attributes. */
  async receive(input, options) {
    const defaults = { MaxNumberOfMessages: BATCH_MAX, ...EVERYTHING };
    return (await this.call("receiveMessage", { ...defaults, ...input }, options)).Messages ?? [];
  }

  /** Polls until a message comes, and returns it. */
  next(input) {
    const poll = { MaxNumberOfMessages: 1, WaitTimeSeconds: 20, ...input };
    return waitUntil(`${this.name} has a message`, async () => (await this.receive(poll))[0]);
  }

  /** Receives and deletes until `count` messages have come, and returns them. */
  async take(count) {
    const taken = [];
    while (taken.length < count) {
      const MaxNumberOfMessages = Math.min(count - taken.length, BATCH_MAX);
      const messages = await waitUntil(`${this.name} has message ${taken.length + 1}`, async () => {
        const batch = await this.receive({ MaxNumberOfMessages, WaitTimeSeconds: 20 });
        return batch.length > 0 && batch;
      });
      await this.deleteAll(messages);
      taken.push(...messages);
    }
    return taken;
  }

  delete({ ReceiptHandle }) {
    return this.call("deleteMessage", { ReceiptHandle });
  }

  deleteAll(messages) {
    const entries = messages.map(({ ReceiptHandle }) => ({ ReceiptHandle }));
    return this.#inBatches("deleteMessageBatch", entries);
  }

  /** ChangeMessageVisibility */
  hide({ ReceiptHandle }, VisibilityTimeout) {
    return this.call("changeMessageVisibility", { ReceiptHandle, VisibilityTimeout });
  }

  async #inBatches(method, entries) {
    const results = [];
    for (let start = 0; start < entries.length; start += BATCH_MAX) {
      const Entries = numbered(entries.slice(start, start + BATCH_MAX));
      const { Successful, Failed = [] } = await this.call(method, { Entries });
      assert.deepEqual(Failed, []);
      results.push(...Successful);
    }
    return results;
  }
}

function asText(attributes) {
  const text = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, text(value)]));
}

/** Creates a standard queue with a name of its own. The arguments are those of Queue's create(). */
export function createQueue(daemon, attributes, input) {
  return new Queue(daemon, uniqueName("queue")).create(attributes, input);
}

export function createFifoQueue(daemon, attributes, input) {
  const queue = new Queue(daemon, `${uniqueName("queue")}.fifo`);
  return queue.create({ FifoQueue: true, ...attributes }, input);
}

/** The attribute that sends what has been received `maxReceiveCount` times to `queue`. */
export const deadLettersTo = (queue, maxReceiveCount = 1) => ({
  RedrivePolicy: { deadLetterTargetArn: queue.arn, maxReceiveCount },
});

/** A FIFO message, for sendAll(). Its group is the body's first letter, and its id the body. */
export const grouped = (MessageBody) => ({
  MessageBody,
  MessageGroupId: MessageBody[0],
  MessageDeduplicationId: MessageBody,
});

/** A member of a receive, for a lease that outlasts any test. */
export const LONG_LEASE = { VisibilityTimeout: 3600 };
/** Likewise, for one that is over at once. */
export const NO_LEASE = { VisibilityTimeout: 0 };

/**
 * `{source, dead}`: two new queues from `create`, where the messages have gone from the first to
 * the second as dead letters.
 */
export async function withDeadLetters(daemon, messages, create = createQueue) {
  const dead = await create(daemon, LONG_LEASE);
  const source = await create(daemon, deadLettersTo(dead));
  await source.sendAll(messages);
  await waitUntil("all are dead letters", async () => {
    await source.receive(NO_LEASE);
    return (await dead.counts()).visible === messages.length;
  });
  return { source, dead };
}

/** The move tasks whose source is `queue`, newest first. */
export async function moveTasks(queue, MaxResults = 10) {
  const input = { SourceArn: queue.arn, MaxResults };
  return (await sqs(queue.daemon).listMessageMoveTasks(input)).Results ?? [];
}

/** Starts a task that empties `queue`, and returns its handle. */
export async function startMove(queue, input) {
  const reply = await sqs(queue.daemon).startMessageMoveTask({ SourceArn: queue.arn, ...input });
  return reply.TaskHandle;
}

/** Waits until the newest task of `queue` has that status, and returns it. */
export function waitForMove(queue, status) {
  return waitUntil(`the move task is ${status}`, async () => {
    const [task] = await moveTasks(queue);
    return task.Status === status && task;
  });
}
