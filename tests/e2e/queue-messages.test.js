// What a message holds: its body, attributes and digests, alone and in batches.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { UUID } from "./support/expect.js";
import { BAD_VALUE, callQuery, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  NO_LEASE,
  bodiesOf,
  createQueue,
  numbered,
  stringAttribute,
} from "./support/queue.js";
import { KiB, MiB } from "./support/usage.js";

const TRACE = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1";

const md5 = (data) => createHash("md5").update(data).digest("hex");

function attributesMd5(attributes) {
  const counted = (value) => {
    const bytes = Buffer.from(value);
    const length = Buffer.alloc(4);
    length.writeUInt32BE(bytes.length);
    return Buffer.concat([length, bytes]);
  };
  const encode = (name) => {
    const { DataType, StringValue, BinaryValue } = attributes[name];
    const transport = Buffer.of(BinaryValue ? 2 : 1);
    return [counted(name), counted(DataType), transport, counted(BinaryValue ?? StringValue)];
  };
  return md5(Buffer.concat(Object.keys(attributes).sort().flatMap(encode)));
}

/** The characters from `first` to `last`, every `step`th. */
const characters = (first, last, step = 1) =>
  range(Math.floor((last - first) / step) + 1)
    .map((n) => String.fromCodePoint(first + n * step))
    .join("");

const outcomeOf = ({ Successful = [], Failed = [] }) => ({
  done: Successful.map(({ Id }) => Id),
  failed: Object.fromEntries(
    Failed.map(({ Id, Code, Message, SenderFault }) => {
      assert.match(Message, /\S/);
      assert.equal(SenderFault, true);
      return [Id, Code];
    }),
  ),
});

describe("messages", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("bodies", { concurrency: true }, () => {
    it("keep every character that is allowed, in both protocols", async () => {
      const queue = await createQueue(daemon);
      const body = [
        "\r\n\t\r",
        characters(0x20, 0xd7ff),
        characters(0xe000, 0xfffd),
        characters(0x10000, 0x10ffff, 0xff),
        "\u{10ffff}\r",
      ].join("");
      assert.equal((await queue.send(body)).MD5OfMessageBody, md5(body));
      const form = { QueueUrl: queue.url, MessageBody: body };
      const { result } = await callQuery(daemon, "SendMessage", form);
      assert.equal(result.MD5OfMessageBody, md5(body));

      const inJson = await queue.receive(NO_LEASE);
      const both = { QueueUrl: queue.url, MaxNumberOfMessages: "2" };
      const inXml = (await callQuery(daemon, "ReceiveMessage", both)).result.Message;
      const digests = [...inJson, ...inXml].flatMap(({ Body, MD5OfBody }) => [
        md5(Body),
        MD5OfBody,
      ]);
      assert.deepEqual(digests, Array(8).fill(md5(body)));
    });

    it("may be blank, or look like JSON or an escape", async () => {
      const queue = await createQueue(daemon);
      const bodies = [" ", "\r", "\n", "null", '{ "a": 1.0 }', "\\u0000", "&#xD;", "%00", "\ufeff"];
      await queue.sendAll(bodies);
      assert.deepEqual(bodiesOf(await queue.receive()), bodies);
    });

    it("may be 1 MiB, even if each byte is escaped on the way", async () => {
      const queue = await createQueue(daemon);
      const [quotes, returns] = ['"'.repeat(MiB), "\r".repeat(MiB)];
      await queue.send(quotes);
      const form = { QueueUrl: queue.url, MessageBody: returns };
      assert.equal((await callQuery(daemon, "SendMessage", form)).status, 200);
      assert.deepEqual(bodiesOf(await queue.take(2)).map(md5), [quotes, returns].map(md5));
    });

    it("count in bytes towards the queue's limit, along with the attributes", async () => {
      const queue = await createQueue(daemon, { MaximumMessageSize: KiB });
      const MessageAttributes = {
        ab: stringAttribute("é"),
        c: { DataType: "Binary.x", BinaryValue: Buffer.alloc(81) },
      };
      const MessageSystemAttributes = { AWSTraceHeader: stringAttribute(TRACE) };
      for (const [body, input] of [
        ["é".repeat(KiB / 2), { MessageSystemAttributes }],
        ["x".repeat(KiB - 100), { MessageAttributes }],
      ]) {
        await queue.send(body, input);
        await rejected(queue.send(`${body}x`, input), BAD_VALUE, /1024/);
      }
      await queue.assertCounts({ visible: 2 });
    });
  });

  describe("attributes", { concurrency: true }, () => {
    it("have the digests that AWS gives", async () => {
      const queue = await createQueue(daemon);
      const one = { Hello: stringAttribute("There") };
      for (const [MessageAttributes, digest] of [
        [undefined, undefined],
        [one, "a311262e065454b75da111d535b8dacd"],
        [{ ...one, General: stringAttribute("Kenobi") }, "fca026605781cb4126a1e9044df24232"],
      ]) {
        const alone = await queue.send("x", { MessageAttributes });
        const [inBatch] = await queue.sendAll([{ MessageBody: "x", MessageAttributes }]);
        for (const reply of [alone, inBatch, ...(await queue.take(2))]) {
          assert.equal(reply.MD5OfMessageAttributes, digest);
          assert.equal(reply.MD5OfMessageSystemAttributes, undefined);
        }
      }
    });

    it("of every type come back whole, ten to a message", async () => {
      const queue = await createQueue(daemon);
      const MessageAttributes = {
        b: stringAttribute("é€😀\r\n"),
        B: { DataType: "Number", StringValue: "-1.5e3" },
        "a.b": { DataType: "Number.int", StringValue: "7" },
        a: { DataType: "String.json", StringValue: "{}" },
        "a-b": { DataType: "Binary", BinaryValue: Uint8Array.from(range(256)) },
        _: { DataType: "Binary.gzip", BinaryValue: Uint8Array.of(0) },
        AWSome: stringAttribute(" "),
        "my.AWS.key": stringAttribute("v"),
        9: stringAttribute("v".repeat(70_000)),
        ["n".repeat(256)]: stringAttribute("v"),
      };
      const sent = await queue.send("x", { MessageAttributes });
      const message = await queue.next();
      assert.deepEqual(message.MessageAttributes, MessageAttributes);
      assert.equal(sent.MD5OfMessageAttributes, attributesMd5(MessageAttributes));
      assert.equal(message.MD5OfMessageAttributes, sent.MD5OfMessageAttributes);
    });

    it("come on request, with a digest of just those returned", async () => {
      const queue = await createQueue(daemon, NO_LEASE);
      const all = ["General", "Hello", "Help.me"];
      const having = (names) => Object.fromEntries(names.map((n) => [n, stringAttribute(`${n}!`)]));
      await queue.send("x", { MessageAttributes: having(all) });
      for (const [MessageAttributeNames, names] of [
        [undefined],
        [[]],
        [["Hel", "hello", "Absent.*"]],
        [["All"], all],
        [["*"], all],
        [[".*"], all],
        [["Hello"], ["Hello"]],
        [["Hel.*"], ["Hello", "Help.me"]],
        [["Help.me", "Hel.*", "General", "General"], all],
      ]) {
        const message = await queue.next({ MessageAttributeNames });
        assert.deepEqual(message.MessageAttributes, names && having(names));
        assert.equal(message.MD5OfMessageAttributes, names && attributesMd5(having(names)));
      }
    });
  });

  describe("system attributes", { concurrency: true }, () => {
    it("tell who sent it and when, and when it was first received", async () => {
      const queue = await createQueue(daemon, NO_LEASE);
      const start = Date.now();
      const sent = await queue.send("x");
      assert.match(sent.MessageId, UUID);
      assert.equal(sent.SequenceNumber, undefined);
      const between = Date.now();
      const { MessageId, Attributes } = await queue.next();
      const { SenderId, SentTimestamp, ApproximateFirstReceiveTimestamp, ...rest } = Attributes;
      assert.equal(MessageId, sent.MessageId);
      assert.match(SenderId, /^\w+$/);
      assert.deepEqual(rest, { ApproximateReceiveCount: "1" });
      const times = [start, SentTimestamp, between, ApproximateFirstReceiveTimestamp, Date.now()];
      assert.deepEqual(
        times,
        [...times].sort((a, b) => a - b),
      );

      const again = await queue.next();
      assert.deepEqual(again.Attributes, { ...Attributes, ApproximateReceiveCount: "2" });
    });

    it("come on request, under either parameter", async () => {
      const queue = await createQueue(daemon, NO_LEASE);
      await queue.send("x");
      const namesFor = async (input) => {
        const { Messages } = await queue.call("receiveMessage", input);
        return Object.keys(Messages[0].Attributes ?? {}).sort();
      };
      assert.deepEqual(await namesFor({}), []);
      for (const parameter of ["AttributeNames", "MessageSystemAttributeNames"]) {
        const some = await namesFor({ [parameter]: ["SentTimestamp", "SequenceNumber"] });
        assert.deepEqual(some, ["SentTimestamp"]);
        assert.equal((await namesFor({ [parameter]: ["All"] })).length, 4);
      }
      const both = { AttributeNames: ["SenderId"], MessageSystemAttributeNames: ["SentTimestamp"] };
      assert.deepEqual(await namesFor(both), ["SenderId", "SentTimestamp"]);
    });

    it("carry a trace header, which has a digest of its own", async () => {
      const queue = await createQueue(daemon);
      const MessageSystemAttributes = { AWSTraceHeader: stringAttribute(TRACE) };
      const sent = await queue.send("x", { MessageSystemAttributes });
      assert.equal(sent.MD5OfMessageSystemAttributes, attributesMd5(MessageSystemAttributes));
      assert.equal(sent.MD5OfMessageAttributes, undefined);
      const message = await queue.next();
      assert.equal(message.Attributes.AWSTraceHeader, TRACE);
      assert.equal(message.MessageAttributes, undefined);
    });

    it("show a group on a standard queue, where it locks nothing", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      for (const body of ["first", "second"]) {
        await queue.send(body, { MessageGroupId: "tenant" });
        const { Body, Attributes } = await queue.next();
        assert.deepEqual([Body, Attributes.MessageGroupId], [body, "tenant"]);
      }
    });
  });

  describe("batches", { concurrency: true }, () => {
    it("hold up to 10 entries and 1 MiB, and answer by id", async () => {
      const queue = await createQueue(daemon);
      const Entries = range(10).map((n) => ({
        Id: `${9 - n}_-`.padEnd(80, "Z"),
        MessageBody: String(n).repeat(n === 0 ? MiB - 9 * KiB : KiB),
      }));
      const { Successful } = await queue.call("sendMessageBatch", { Entries });
      const messages = await queue.take(10);
      assert.equal(new Set(messages.map(({ MessageId }) => MessageId)).size, 10);
      assert.deepEqual(
        Successful,
        Entries.map(({ Id, MessageBody }, i) => ({
          Id,
          MessageId: messages[i].MessageId,
          MD5OfMessageBody: md5(MessageBody),
        })),
      );
    });

    it("send the good entries and list the bad", async () => {
      const queue = await createQueue(daemon, { MaximumMessageSize: KiB });
      const Entries = numbered([
        { MessageBody: "\0" },
        { MessageBody: "first" },
        { MessageBody: "x".repeat(KiB + 1) },
        { MessageBody: "x", DelaySeconds: 901 },
        { MessageBody: "x", MessageAttributes: { "AWS.x": stringAttribute("v") } },
        { MessageBody: "second" },
      ]);
      const invalid = "InvalidParameterValue";
      assert.deepEqual(outcomeOf(await queue.call("sendMessageBatch", { Entries })), {
        done: ["1", "5"],
        failed: { 0: "InvalidMessageContents", 2: invalid, 3: invalid, 4: invalid },
      });
      const allBad = await queue.call("sendMessageBatch", { Entries: Entries.slice(0, 1) });
      assert.deepEqual(outcomeOf(allBad), { done: [], failed: { 0: "InvalidMessageContents" } });
      assert.deepEqual(bodiesOf(await queue.receive()), ["first", "second"]);
    });

    it("delete and change what they can, and list the rest", async () => {
      const queue = await createQueue(daemon, LONG_LEASE);
      await queue.sendAll(["deleted", "released", "kept"]);
      const [deleted, released, kept] = await queue.receive();
      const garbage = { ReceiptHandle: "garbage" };
      const batch = async (method, entries) => {
        const handles = entries.map(([{ ReceiptHandle }, VisibilityTimeout]) => ({
          ReceiptHandle,
          VisibilityTimeout,
        }));
        return outcomeOf(await queue.call(method, { Entries: numbered(handles) }));
      };
      assert.deepEqual(await batch("deleteMessageBatch", [[garbage], [deleted], [deleted]]), {
        done: ["1", "2"],
        failed: { 0: "ReceiptHandleIsInvalid" },
      });
      const changes = [
        [garbage, 0],
        [deleted, 0],
        [released, 0],
        [kept, 43_201],
      ];
      const invalid = "InvalidParameterValue";
      assert.deepEqual(await batch("changeMessageVisibilityBatch", changes), {
        done: ["2"],
        failed: { 0: "ReceiptHandleIsInvalid", 1: invalid, 3: invalid },
      });
      await queue.assertCounts({ visible: 1, inFlight: 1 });
      assert.deepEqual(bodiesOf(await queue.receive()), ["released"]);
    });
  });
});
