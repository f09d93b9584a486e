// The JSON and Query protocols as they are on the wire.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range, uniqueName } from "./support/bus.js";
import { ROOT_KEY } from "./support/client.js";
import { sharedDaemon } from "./support/daemon.js";
import { UUID } from "./support/expect.js";
import { QUERY_STYLES, callJson, callQuery } from "./support/queue-wire.js";
import { Queue, bodiesOf, createQueue, withDeadLetters } from "./support/queue.js";

const AWKWARD = " a+b=c&d %20 <e> ]]> &amp; \"'\t\r\n\r é€😀 ";
const STRANGERS = [
  ["InvalidClientTokenId", { credentials: { ...ROOT_KEY, accessKeyId: "UNKNOWNACCESSKEY0001" } }],
  ["SignatureDoesNotMatch", { credentials: { ...ROOT_KEY, secretAccessKey: "wrong" } }],
  ["SignatureDoesNotMatch", { signingName: "events" }],
];

const toMap = (items, key = "Name") =>
  Object.fromEntries([items].flat().map((item) => [item[key], item.Value]));

describe("the wire", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("in JSON", { concurrency: true }, () => {
    it("has no Messages in an empty receive, and only strings as attributes", async () => {
      const { url: QueueUrl } = await createQueue(daemon);
      const { status, headers, json } = await callJson(daemon, "ReceiveMessage", { QueueUrl });
      assert.deepEqual([status, json], [200, {}]);
      assert.equal(headers["content-type"], "application/x-amz-json-1.0");
      assert.match(headers["x-amzn-requestid"], UUID);

      const input = { QueueUrl, AttributeNames: ["DelaySeconds", "SqsManagedSseEnabled"] };
      assert.deepEqual((await callJson(daemon, "GetQueueAttributes", input)).json, {
        Attributes: { DelaySeconds: "0", SqsManagedSseEnabled: "true" },
      });
    });

    it("refuses what is not an input, and stores none of it", async () => {
      const queue = await createQueue(daemon);
      const start = `{"QueueUrl":"${queue.url}","MessageBody":`;
      const ends = ['"x"', "1}", '"\xff"}', '"x","DelaySeconds":[]}'];
      for (const text of ["[]", ...ends.map((end) => start + end)]) {
        const reply = await callJson(daemon, "SendMessage", Buffer.from(text, "latin1"));
        assert.equal(reply.status, 400, text);
        assert.equal(reply.headers["x-amzn-query-error"], "InvalidParameterValue;Sender");
        assert.match(reply.json.__type, /#InvalidParameterValueException$/);
        assert.match(reply.json.message, /\S/);
      }
      await queue.assertCounts();
    });

    it("refuses an unknown action and a bad signature", async () => {
      const { headers } = await callJson(daemon, "Juggle", {});
      assert.equal(headers["x-amzn-query-error"], "InvalidAction;Sender");
      for (const [code, options] of STRANGERS) {
        const reply = await callJson(daemon, "ListQueues", {}, options);
        assert.equal(reply.status, 403);
        assert.equal(reply.headers["x-amzn-query-error"], `${code};Sender`);
      }
    });
  });

  for (const [styleName, style] of Object.entries(QUERY_STYLES)) {
    const call = async (action, form) => {
      const { status, text, result } = await callQuery(daemon, action, form, style);
      assert.equal(status, 200, text);
      return result;
    };
    const callOn = (queue) => (action, form) => call(action, { QueueUrl: queue.url, ...form });

    describe(`in Query, by ${styleName}`, { concurrency: true }, () => {
      it("manages a queue", async () => {
        const queue = new Queue(daemon, `${uniqueName("query")}-`);
        const on = callOn(queue);
        const created = await call("CreateQueue", {
          QueueName: queue.name,
          "Attribute.1.Name": "VisibilityTimeout",
          "Attribute.1.Value": "45",
          "Tag.1.Key": "team",
          "Tag.1.Value": "a b",
        });
        assert.deepEqual(created, { QueueUrl: queue.url });
        assert.deepEqual(await call("GetQueueUrl", { QueueName: queue.name }), created);
        assert.deepEqual(await call("ListQueues", { QueueNamePrefix: queue.name }), created);

        await on("SetQueueAttributes", {
          "Attribute.1.Name": "DelaySeconds",
          "Attribute.1.Value": "9",
        });
        const all = toMap((await on("GetQueueAttributes", { "AttributeName.1": "All" })).Attribute);
        assert.deepEqual(all, await queue.attributes());
        assert.deepEqual([all.VisibilityTimeout, all.DelaySeconds], ["45", "9"]);

        await on("TagQueue", { "Tag.1.Key": "stage", "Tag.1.Value": "test" });
        const { Tag } = await on("ListQueueTags");
        assert.deepEqual(toMap(Tag, "Key"), { team: "a b", stage: "test" });
        await on("UntagQueue", { "TagKey.1": "team" });
        assert.deepEqual((await queue.call("listQueueTags")).Tags, { stage: "test" });

        await queue.send("purged");
        await on("PurgeQueue");
        await queue.assertCounts();
        await on("DeleteQueue");
        assert.equal(await call("ListQueues", { QueueNamePrefix: queue.name }), "");
      });

      it("carries a message and its attributes unchanged", async () => {
        const queue = await createQueue(daemon, { VisibilityTimeout: 3600 });
        const on = callOn(queue);
        assert.equal(await on("ReceiveMessage"), "");
        const sent = await on("SendMessage", {
          MessageBody: AWKWARD,
          "MessageAttribute.1.Name": "text",
          "MessageAttribute.1.Value.DataType": "String",
          "MessageAttribute.1.Value.StringValue": AWKWARD,
          "MessageAttribute.2.Name": "bytes",
          "MessageAttribute.2.Value.DataType": "Binary",
          "MessageAttribute.2.Value.BinaryValue": "AP/+/w==",
        });
        const bySdk = await queue.next();
        assert.equal(bySdk.Body, AWKWARD);
        assert.deepEqual([...bySdk.MessageAttributes.bytes.BinaryValue], [0, 255, 254, 255]);
        const { MessageId, MD5OfBody, MD5OfMessageAttributes } = bySdk;
        assert.deepEqual(sent, { MessageId, MD5OfMessageBody: MD5OfBody, MD5OfMessageAttributes });
        const release = { ReceiptHandle: bySdk.ReceiptHandle, VisibilityTimeout: "0" };
        await on("ChangeMessageVisibility", release);

        const form = { "AttributeName.1": "All", "MessageAttributeName.1": "All" };
        const reply = await callQuery(
          daemon,
          "ReceiveMessage",
          { ...form, QueueUrl: queue.url },
          style,
        );
        assert.match(reply.text, /&#xD;\n&#xD;/);
        const { ReceiptHandle, Attribute, MessageAttribute, ...rest } = reply.result.Message;
        assert.deepEqual(rest, { MessageId, MD5OfBody, MD5OfMessageAttributes, Body: AWKWARD });
        assert.deepEqual(toMap(Attribute), { ...bySdk.Attributes, ApproximateReceiveCount: "2" });
        assert.deepEqual(toMap(MessageAttribute), {
          text: { DataType: "String", StringValue: AWKWARD },
          bytes: { DataType: "Binary", BinaryValue: "AP/+/w==" },
        });
        await on("DeleteMessage", { ReceiptHandle });
        await queue.assertCounts();
      });

      it("takes batches in the order of their numbers", async () => {
        const queue = await createQueue(daemon, { VisibilityTimeout: 3600 });
        const batch = (action, entries) => {
          const parameters = entries.flatMap((entry, i) =>
            Object.entries({ Id: `e${i}`, ...entry }).map(([name, value]) => [
              `${action}RequestEntry.${i + 1}.${name}`,
              value,
            ]),
          );
          // As text, entry 10 sorts before entry 2.
          return callOn(queue)(action, Object.fromEntries(parameters.sort()));
        };
        const bodies = range(10).map((n) => `m${n}`);
        const sent = await batch(
          "SendMessageBatch",
          bodies.map((MessageBody) => ({ MessageBody })),
        );
        const { Message } = await callOn(queue)("ReceiveMessage", { MaxNumberOfMessages: "10" });
        assert.deepEqual(bodiesOf(Message), bodies);
        assert.deepEqual(
          sent.SendMessageBatchResultEntry,
          Message.map(({ MessageId, MD5OfBody }, i) => ({
            Id: `e${i}`,
            MessageId,
            MD5OfMessageBody: MD5OfBody,
          })),
        );

        const handles = Message.map(({ ReceiptHandle }) => ({ ReceiptHandle }));
        const release = [{ ...handles[0], VisibilityTimeout: "0" }];
        assert.deepEqual(await batch("ChangeMessageVisibilityBatch", release), {
          ChangeMessageVisibilityBatchResultEntry: { Id: "e0" },
        });
        const deleted = await batch("DeleteMessageBatch", [handles[1], { ReceiptHandle: "bad" }]);
        assert.deepEqual(deleted.DeleteMessageBatchResultEntry, { Id: "e0" });
        const { Id, Code, SenderFault } = deleted.BatchResultErrorEntry;
        assert.deepEqual([Id, Code, SenderFault], ["e1", "ReceiptHandleIsInvalid", "true"]);
        await queue.assertCounts({ visible: 1, inFlight: 8 });
      });

      it("waits for a message", async () => {
        const on = callOn(await createQueue(daemon));
        await on("SendMessage", { MessageBody: "late", DelaySeconds: "1" });
        assert.equal((await on("ReceiveMessage", { WaitTimeSeconds: "20" })).Message.Body, "late");
      });

      it("runs a move task", async () => {
        const { source, dead } = await withDeadLetters(daemon, range(100).map(String));
        assert.deepEqual(await callOn(dead)("ListDeadLetterSourceQueues"), {
          QueueUrl: source.url,
        });
        const SourceArn = dead.arn;
        const slowly = { SourceArn, MaxNumberOfMessagesPerSecond: "1" };
        const { TaskHandle } = await call("StartMessageMoveTask", slowly);
        const listed = await call("ListMessageMoveTasks", { SourceArn });
        const task = listed.ListMessageMoveTasksResultEntry;
        assert.deepEqual([task.TaskHandle, task.Status], [TaskHandle, "RUNNING"]);
        const cancelled = await call("CancelMessageMoveTask", { TaskHandle });
        assert.match(cancelled.ApproximateNumberOfMessagesMoved, /^\d+$/);
      });

      it("refuses an unknown action, a bad number and a bad signature", async () => {
        const { url: QueueUrl } = await createQueue(daemon);
        const refusal = (action, form, options) =>
          callQuery(daemon, action, { QueueUrl, ...form }, { ...style, ...options });
        assert.equal((await refusal("Juggle")).error.Code, "InvalidAction");
        const { status, error } = await refusal("ReceiveMessage", { WaitTimeSeconds: "soon" });
        assert.deepEqual([status, error.Code], [400, "InvalidParameterValue"]);
        assert.match(error.Message, /WaitTimeSeconds/);
        for (const [code, options] of STRANGERS) {
          const reply = await refusal("PurgeQueue", {}, options);
          assert.deepEqual([reply.status, reply.error.Code], [403, code]);
        }
      });
    });
  }
});
