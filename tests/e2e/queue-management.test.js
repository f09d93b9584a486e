// Creating, finding, describing, tagging, purging and deleting queues.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range, uniqueName } from "./support/bus.js";
import { ACCOUNT } from "./support/client.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { members } from "./support/expect.js";
import { BAD_VALUE, callJson, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  Queue,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  sqs,
} from "./support/queue.js";
import { waitPast } from "./support/wait.js";

const DEFAULTS = {
  VisibilityTimeout: "30",
  MessageRetentionPeriod: "345600",
  MaximumMessageSize: "1048576",
  DelaySeconds: "0",
  ReceiveMessageWaitTimeSeconds: "0",
  SqsManagedSseEnabled: "true",
  ApproximateNumberOfMessages: "0",
  ApproximateNumberOfMessagesNotVisible: "0",
  ApproximateNumberOfMessagesDelayed: "0",
};
const FIFO_DEFAULTS = {
  ...DEFAULTS,
  FifoQueue: "true",
  ContentBasedDeduplication: "false",
  DeduplicationScope: "queue",
  FifoThroughputLimit: "perQueue",
};
const RANGES = {
  VisibilityTimeout: [0, 43_200],
  MessageRetentionPeriod: [60, 1_209_600],
  MaximumMessageSize: [1024, 1_048_576],
  DelaySeconds: [0, 900],
  ReceiveMessageWaitTimeSeconds: [0, 20],
};
const POLICY = {
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Principal: "*", Action: "sqs:SendMessage", Resource: "*" }],
};

const nowSeconds = () => Math.floor(Date.now() / 1000);

describe("queues", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("names and URLs", { concurrency: true }, () => {
    it("are up to 80 letters, digits, hyphens and underscores, and case matters", async () => {
      const fifo = `${"f".repeat(75)}.fifo`;
      for (const QueueName of ["a", "A", "0_-", "n".repeat(80), fifo]) {
        const Attributes = QueueName === fifo ? { FifoQueue: "true" } : undefined;
        const expected = { QueueUrl: `${daemon.url}/${ACCOUNT}/${QueueName}` };
        const created = await sqs(daemon).createQueue({ QueueName, Attributes });
        assert.deepEqual(members(created), expected);
        assert.deepEqual(members(await sqs(daemon).getQueueUrl({ QueueName })), expected);
      }
      await new Queue(daemon, "a").send("lower");
      await new Queue(daemon, "A").assertCounts();
    });

    it("resolve by path whatever the host, or as a bare name", async () => {
      const queue = await createQueue(daemon);
      for (const QueueUrl of [`https://localhost:1/${ACCOUNT}/${queue.name}`, queue.name]) {
        await queue.send("found", { QueueUrl });
      }
      await queue.assertCounts({ visible: 2 });
      const QueueUrl = `${daemon.url}/111111111111/${queue.name}`;
      await rejected(queue.send("lost", { QueueUrl }), "QueueDoesNotExist");
    });

    it("belong to an account", async () => {
      const { name, url } = await createQueue(daemon);
      const find = (QueueOwnerAWSAccountId) =>
        sqs(daemon).getQueueUrl({ QueueName: name, QueueOwnerAWSAccountId });
      assert.equal((await find(ACCOUNT)).QueueUrl, url);
      await rejected(find("111111111111"), "QueueDoesNotExist");
    });

    it("have the host that the caller used", async () => {
      const { name } = await createQueue(daemon);
      const headers = { host: "localhost:8080" };
      const { json } = await callJson(daemon, "GetQueueUrl", { QueueName: name }, { headers });
      assert.equal(json.QueueUrl, `http://localhost:8080/${ACCOUNT}/${name}`);
    });

    it("begin with --public-url if there is one", async (t) => {
      const proxied = await startDaemon(t, { args: ["--public-url", "https://localhost:8443"] });
      const { QueueUrl } = await sqs(proxied).createQueue({ QueueName: "jobs" });
      assert.equal(QueueUrl, `https://localhost:8443/${ACCOUNT}/jobs`);
      assert.deepEqual((await sqs(proxied).listQueues({})).QueueUrls, [QueueUrl]);
      await sqs(proxied).purgeQueue({ QueueUrl });
    });
  });

  describe("attributes", { concurrency: true }, () => {
    for (const [kind, create, defaults] of [
      ["standard", createQueue, DEFAULTS],
      ["FIFO", createFifoQueue, FIFO_DEFAULTS],
    ]) {
      it(`have AWS's defaults on a ${kind} queue`, async () => {
        const before = nowSeconds();
        const queue = await create(daemon);
        const { CreatedTimestamp, LastModifiedTimestamp, ...rest } = await queue.attributes();
        assert.deepEqual(rest, { ...defaults, QueueArn: queue.arn });
        assert.match(CreatedTimestamp, /^\d{10}$/);
        assert.ok(CreatedTimestamp >= before && CreatedTimestamp <= nowSeconds());
        assert.equal(LastModifiedTimestamp, CreatedTimestamp);
      });
    }

    it("come only as asked for", async () => {
      const queue = await createQueue(daemon);
      assert.deepEqual(await queue.attributes(["QueueArn", "DelaySeconds", "Policy"]), {
        QueueArn: queue.arn,
        DelaySeconds: "0",
      });
      assert.deepEqual((await queue.call("getQueueAttributes")).Attributes ?? {}, {});
    });

    for (const [name, [min, max]] of Object.entries(RANGES)) {
      it(`take a ${name} from ${min} to ${max}`, async () => {
        const queue = await createQueue(daemon, { [name]: max });
        assert.deepEqual(await queue.attributes([name]), { [name]: String(max) });
        await queue.set({ [name]: min });
        for (const value of [min - 1, max + 1, "soon", `${min}.5`, `${min}s`, "9".repeat(30)]) {
          const bad = { [name]: value };
          await rejected(queue.set(bad), "InvalidAttributeValue", new RegExp(name));
          await rejected(createQueue(daemon, bad), "InvalidAttributeValue", new RegExp(name));
        }
        assert.deepEqual(await queue.attributes([name]), { [name]: String(min) });
      });
    }

    it("read back as they were set, at creation or later", async () => {
      const dead = await createFifoQueue(daemon);
      const settings = {
        ...Object.fromEntries(Object.entries(RANGES).map(([name, [min]]) => [name, min + 7])),
        ...deadLettersTo(dead, 5),
        Policy: POLICY,
        RedriveAllowPolicy: { redrivePermission: "byQueue", sourceQueueArns: [dead.arn] },
        SqsManagedSseEnabled: false,
        ContentBasedDeduplication: true,
        DeduplicationScope: "messageGroup",
        FifoThroughputLimit: "perMessageGroupId",
      };
      const later = await createFifoQueue(daemon);
      await later.set(settings);
      for (const queue of [await createFifoQueue(daemon, settings), later]) {
        const found = await queue.attributes();
        for (const [name, value] of Object.entries(settings)) {
          if (typeof value === "object") assert.deepEqual(JSON.parse(found[name]), value);
          else assert.equal(found[name], String(value), name);
        }
      }
    });

    it("that are optional go when set to nothing", async () => {
      const queue = await createQueue(daemon, {
        ...deadLettersTo(await createQueue(daemon)),
        Policy: POLICY,
        RedriveAllowPolicy: { redrivePermission: "denyAll" },
        KmsDataKeyReusePeriodSeconds: 300,
      });
      await queue.set({
        Policy: "",
        RedrivePolicy: "",
        RedriveAllowPolicy: "",
        KmsMasterKeyId: "",
        KmsDataKeyReusePeriodSeconds: "",
      });
      await queue.create({ KmsMasterKeyId: "", KmsDataKeyReusePeriodSeconds: "" });
      const plain = await createQueue(daemon);
      const namesOf = async (of) => Object.keys(await of.attributes()).sort();
      assert.deepEqual(await namesOf(queue), await namesOf(plain));
    });

    it("of FIFO queues are unknown to a standard one", async () => {
      const queue = await createQueue(daemon);
      await rejected(queue.attributes(["FifoQueue"]), "InvalidAttributeName", /FifoQueue/);
    });

    it("change together or not at all, and leave the others alone", async () => {
      const queue = await createQueue(daemon, { DelaySeconds: 5 });
      const before = await queue.attributes();
      await waitPast((Number(before.CreatedTimestamp) + 1) * 1000);
      await rejected(queue.set({ VisibilityTimeout: 1, Colour: "red" }), "InvalidAttributeName");
      assert.deepEqual(await queue.attributes(), before);

      await queue.set({ VisibilityTimeout: 1 });
      const after = await queue.attributes();
      const { LastModifiedTimestamp } = after;
      assert.ok(LastModifiedTimestamp > before.LastModifiedTimestamp);
      assert.deepEqual(after, { ...before, VisibilityTimeout: "1", LastModifiedTimestamp });
    });

    it("that are set at the same moment all hold", async () => {
      const queue = await createQueue(daemon);
      const changes = Object.entries(RANGES).map(([name, [min]]) => [name, String(min + 1)]);
      await Promise.all(changes.map(([name, value]) => queue.set({ [name]: value })));
      assert.deepEqual(await queue.attributes(Object.keys(RANGES)), Object.fromEntries(changes));
    });

    it("cannot change a queue's type", async () => {
      const [standard, fifo] = [await createQueue(daemon), await createFifoQueue(daemon)];
      await rejected(standard.set({ FifoQueue: true }), "InvalidAttributeName");
      await assert.rejects(fifo.set({ FifoQueue: false }), { name: /^InvalidAttribute/ });
      assert.equal((await standard.attributes()).FifoQueue, undefined);
      assert.equal((await fifo.attributes()).FifoQueue, "true");
    });
  });

  describe("creating one again", { concurrency: true }, () => {
    it("succeeds if the attributes that are given equal the current ones", async () => {
      const queue = await createQueue(daemon, { VisibilityTimeout: 60, Policy: POLICY });
      await queue.send("kept");
      for (const same of [{}, { VisibilityTimeout: 60 }, { DelaySeconds: 0, Policy: POLICY }]) {
        await queue.create(same);
      }
      await rejected(queue.create({ VisibilityTimeout: 30 }), "QueueNameExists");
      await queue.set({ VisibilityTimeout: 30 });
      await queue.create({ VisibilityTimeout: 30 });
      await rejected(queue.create({ VisibilityTimeout: 60 }), "QueueNameExists");
      await queue.assertCounts({ visible: 1 });
    });

    it("makes one queue when many try at once", async () => {
      const queue = new Queue(daemon, uniqueName("raced"));
      await Promise.all(range(20).map(async (n) => (await queue.create()).send(`m${n}`)));
      await queue.assertCounts({ visible: 20 });
    });

    it("right after its deletion gives a queue with nothing of the old one", async () => {
      const queue = await createFifoQueue(daemon, LONG_LEASE, { tags: { old: "yes" } });
      await queue.sendAll(["a1", "b1"].map(grouped));
      const old = await queue.next();
      await queue.call("deleteQueue");
      await rejected(queue.attributes(), "QueueDoesNotExist");

      await queue.create({ FifoQueue: true });
      await queue.assertCounts();
      assert.equal((await queue.attributes()).VisibilityTimeout, "30");
      assert.deepEqual((await queue.call("listQueueTags")).Tags ?? {}, {});
      await queue.sendAll([grouped("a1")]);
      assert.notEqual((await queue.next(LONG_LEASE)).MessageId, old.MessageId);
      await Promise.allSettled([queue.delete(old)]);
      await queue.assertCounts({ inFlight: 1 });
    });
  });

  it("are listed by prefix, a page at a time", async () => {
    const urls = [];
    for (const n of range(7)) urls.push((await new Queue(daemon, `paged-${n}`).create()).url);
    await new Queue(daemon, "Paged-0").create();
    const list = (input) => sqs(daemon).listQueues({ QueueNamePrefix: "paged-", ...input });
    assert.deepEqual(members(await list()), { QueueUrls: urls });
    assert.deepEqual(members(await list({ MaxResults: 7 })), { QueueUrls: urls });
    assert.deepEqual((await list({ QueueNamePrefix: "aged" })).QueueUrls ?? [], []);
    const all = (await list({ QueueNamePrefix: undefined })).QueueUrls;
    assert.ok(all.length > urls.length && urls.every((url) => all.includes(url)));

    const first = await list({ MaxResults: 3 });
    assert.deepEqual(first.QueueUrls, urls.slice(0, 3));
    await sqs(daemon).deleteQueue({ QueueUrl: urls[2] });
    const second = await list({ MaxResults: 3, NextToken: first.NextToken });
    assert.deepEqual(second.QueueUrls, urls.slice(3, 6));
    const last = await list({ MaxResults: 3, NextToken: second.NextToken });
    assert.deepEqual(members(last), { QueueUrls: urls.slice(6) });
    for (const MaxResults of [0, 1001]) await rejected(list({ MaxResults }), BAD_VALUE);
  });

  it("can be created again without FifoQueue, but not with a tag that they lack", async () => {
    const queue = await createFifoQueue(daemon, LONG_LEASE, { tags: { team: "a" } });
    await queue.create(LONG_LEASE, { tags: { team: "a" } });
    await assert.rejects(queue.create({}, { tags: { team: "b" } }), { name: "QueueNameExists" });
  });

  it("have tags that are added, replaced and removed", async () => {
    const queue = await createQueue(daemon, {}, { tags: { team: "a", stage: "test" } });
    const tags = async () => (await queue.call("listQueueTags")).Tags ?? {};
    assert.deepEqual(await tags(), { team: "a", stage: "test" });
    await queue.call("tagQueue", { Tags: { team: "b", Team: "", "coût €": "1 + 1" } });
    await queue.set({ DelaySeconds: 1 });
    assert.deepEqual(await tags(), { team: "b", Team: "", "coût €": "1 + 1", stage: "test" });
    await queue.call("untagQueue", { TagKeys: ["team", "coût €", "absent"] });
    assert.deepEqual(await tags(), { Team: "", stage: "test" });
    await queue.call("untagQueue", { TagKeys: ["Team", "stage"] });
    assert.deepEqual(await tags(), {});
    assert.equal((await queue.attributes()).DelaySeconds, "1");
  });

  it("are purged of visible, leased and delayed messages, as often as asked", async () => {
    const [queue, other] = [await createQueue(daemon), await createQueue(daemon)];
    await other.send("spared");
    for (let round = 0; round < 2; round++) {
      await queue.sendAll(["leased", "visible", { MessageBody: "delayed", DelaySeconds: 900 }]);
      const leased = await queue.next(LONG_LEASE);
      await queue.assertCounts({ visible: 1, inFlight: 1, delayed: 1 });
      await queue.call("purgeQueue");
      await queue.assertCounts();
      await rejected(queue.hide(leased, 0), BAD_VALUE, /Message does not exist/);

      await queue.send("later");
      await queue.delete(leased);
      assert.deepEqual(bodiesOf(await queue.take(1)), ["later"]);
    }
    await other.assertCounts({ visible: 1 });
  });
});
