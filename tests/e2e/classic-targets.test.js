// What a rule's targets get, and what becomes of the events that they refuse.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { createAccounts } from "./support/accounts.js";
import { arnOf, BY_ENTRY } from "./support/aws-kinds.js";
import { startAwsMock } from "./support/aws-mock.js";
import { createBus, publish, rawEntry, readBus, subscribe, uniqueName } from "./support/bus.js";
import { apiKey, createConnection, createDestination } from "./support/classic.js";
import { saved } from "./support/cli.js";
import { ACCOUNT } from "./support/client.js";
import { Daemon } from "./support/daemon.js";
import { assertSince } from "./support/expect.js";
import { deny, policy } from "./support/policies.js";
import { Queue, bodiesOf, createFifoQueue, createQueue } from "./support/queue.js";
import { atFirst } from "./support/route.js";
import {
  ClassicBus,
  createClassicBus,
  detailsOf,
  envelopesOf,
  eventsArn,
} from "./support/rules.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { Controls, dataOf } from "./support/subscriber.js";
import { leadingTo, REMOTE_KEY, targetsText } from "./support/targets-file.js";
import { UNIVERSAL } from "./support/universal.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const TraceHeader = "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1";
const AWKWARD = 'a"b\\c\n<s> é/?';

const TOYS = JSON.stringify({
  metadata: {
    ...{ serviceId: "Toys", endpointPrefix: "toys", targetPrefix: "Toys", apiVersion: "1" },
    ...{ protocol: "json", jsonVersion: "1.0", signatureVersion: "v4" },
  },
  operations: { PutToy: { http: { method: "POST", requestUri: "/" }, input: { shape: "Toy" } } },
  shapes: {
    Toy: { type: "structure", members: { name: { shape: "Text" } } },
    Text: { type: "string" },
  },
});

const attributesOf = ({ MessageAttributes }) =>
  Object.fromEntries(Object.entries(MessageAttributes).map(([name, a]) => [name, a.StringValue]));

describe("a rule's targets", { concurrency: true }, () => {
  const scope = suiteScope();
  let mock, daemon;

  before(async () => {
    mock = await startAwsMock(scope, REMOTE_KEY);
    const models = temporaryFolder(scope);
    mkdirSync(join(models, "toys/1"), { recursive: true });
    writeFileSync(join(models, "toys/1/service-2.json"), TOYS);
    const map = targetsText({
      settings: { models },
      "arn:aws:*:*:123456789012:": leadingTo(mock.url),
      [UNIVERSAL]: { ...leadingTo(mock.url), region: "us-east-1" },
    });
    daemon = await new Daemon(scope, { args: ["--targets", saved(scope, map)] }).start();
  });

  /** A new `bus` with a rule for that target, which has had these details. Also their `ids`. */
  async function sendTo(target, ...details) {
    const bus = await createClassicBus(daemon);
    const route = await bus.route(target);
    const ids = await bus.putEntries(details.map((detail) => bus.entry(detail, { TraceHeader })));
    return { ...route, bus, ids };
  }

  /** The same, and waits until all are delivered. Also returns the bus's `envelopes`. */
  async function deliverTo(target, ...details) {
    const route = await sendTo(target, ...details);
    assert.equal((await route.controls.caughtUp()).FailedEvents, 0);
    return { ...route, envelopes: await route.bus.read() };
  }

  /** The dead letter of one event for that target: its `attributes` and `envelope`, and the route. */
  async function deadLetterOf(target, detail = { n: 1 }) {
    const dead = await createQueue(daemon);
    const route = await sendTo({ ...target, DeadLetterConfig: { Arn: dead.arn } }, detail);
    const [letter] = await dead.take(1);
    return { ...route, attributes: attributesOf(letter), envelope: JSON.parse(letter.Body) };
  }

  describe("of each kind", () => {
    it("a URL gets one envelope in a call, with its trace header", async (t) => {
      const webhook = await startWebhook(t);
      const { envelopes } = await deliverTo({ Arn: webhook.url }, { n: 1 }, { n: 2 });
      const calls = webhook.calls.sort((a, b) => a.json.detail.n - b.json.detail.n);
      assert.deepEqual(
        calls.map(({ json, headers }) => [
          json,
          headers["trestle-event-id"],
          headers["x-amzn-trace-id"],
        ]),
        envelopes.map((envelope) => [envelope, envelope.id, TraceHeader]),
      );
    });

    it("a trace header gives way to the target's own, and never breaks a line", async (t) => {
      const webhook = await startWebhook(t);
      const HttpParameters = { HeaderParameters: { "X-Amzn-Trace-Id": "own" } };
      await deliverTo({ Arn: webhook.url, HttpParameters }, {});
      const { bus } = await sendTo({ Arn: webhook.url });
      await bus.putEntries([bus.entry({}, { TraceHeader: "a\r\nX-Extra: 1" })]);
      const [first, second] = (await webhook.waitForCalls(2)).map(({ headers }) => headers);
      assert.equal(first["x-amzn-trace-id"], "own");
      assert.deepEqual([second["x-amzn-trace-id"], second["x-extra"]], [undefined, undefined]);
    });

    it("a queue that two rules share gets the event twice", async () => {
      const queue = await createQueue(daemon);
      const { bus } = await sendTo({ Arn: queue.arn });
      await bus.route({ Arn: queue.arn });
      const [id] = await bus.put({});
      assert.deepEqual(
        envelopesOf(await queue.take(2)).map(({ id }) => id),
        [id, id],
      );
    });

    it("a FIFO queue gets the group as it is written, and equal payloads all", async () => {
      const queue = await createFifoQueue(daemon);
      const target = { Arn: queue.arn, SqsParameters: { MessageGroupId: "$.id" } };
      await deliverTo({ ...target, InputPath: "$.detail.n" }, { n: 1 }, { n: 1 }, { n: 2 });
      assert.deepEqual(
        (await queue.take(3)).map(({ Body, Attributes }) => `${Attributes.MessageGroupId} ${Body}`),
        ["$.id 1", "$.id 1", "$.id 2"],
      );
    });

    it("an EventBridgeV2 bus gets the envelope, or what is made of it", async () => {
      const Arn = await createBus(daemon);
      const { envelopes } = await deliverTo({ Arn }, { n: 1 });
      await deliverTo({ Arn, InputPath: "$.detail" }, { n: 2 });
      const [whole, part] = await readBus(daemon, Arn);
      assert.deepEqual([whole.Data, part.Data], [envelopes[0], { n: 2 }]);
      assert.equal(whole.SystemMetadata["aws:Source"], "shop");
    });

    it("a classic bus gets the same envelope, and a second hop is dead-lettered", async () => {
      const [second, third] = [await createClassicBus(daemon), await createClassicBus(daemon)];
      const dead = await createQueue(daemon);
      const { queue } = await second.routeToQueue();
      await second.route({ Arn: third.arn, DeadLetterConfig: { Arn: dead.arn } });
      const { envelopes } = await deliverTo({ Arn: second.arn }, { n: 1 });
      const [[message], [letter]] = [await queue.take(1), await dead.take(1)];
      assert.deepEqual(envelopesOf([message, letter]), [envelopes[0], envelopes[0]]);
      assert.equal(message.Attributes.AWSTraceHeader, TraceHeader);
      assert.equal(attributesOf(letter).ERROR_CODE, "THIRD_ACCOUNT_HOP_DETECTED");
      await second.put({ n: 2 });
      assert.deepEqual(detailsOf(await third.waitForEvents(1)), [{ n: 2 }]);
    });

    it("another account's bus needs its grant, and learns no key of the publisher", async () => {
      const [from, to] = (await createAccounts(daemon, 2)).map((caller) => new ClassicBus(caller));
      const { controls } = await from.route({ Arn: to.arn });
      const [id] = await from.put({});
      assert.equal((await controls.waitForFailures(1))[0].ErrorCode, "ACCESS_DENIED");
      const grant = { StatementId: "s", Action: "events:PutEvents", Principal: from.account };
      await to.call("putPermission", grant);
      await controls.redrive();
      const [envelope] = await to.waitForEvents(1);
      assert.deepEqual([envelope.id, envelope.account], [id, from.account]);
      assert.ok(!JSON.stringify(await readBus(to.caller, to.arn)).includes(from.caller.keyId));
    });

    it("an API destination's parameters are read from the original event", async (t) => {
      const webhook = await startWebhook(t);
      const connection = await createConnection(daemon, apiKey("X-Key", "connection's"));
      const url = `${webhook.url}/*/x/*`;
      const destination = await createDestination(daemon, connection, url, { HttpMethod: "PUT" });
      const HttpParameters = {
        PathParameterValues: ["$.detail.path", "{%fixed%}"],
        HeaderParameters: { "X-N": "$.detail.n", "X-Text": "is $.id", "X-Key": "target's" },
        QueryStringParameters: { q: "$.detail.s", "$.id": "$.detail.none", "{%k%}": "$5" },
      };
      const target = { Arn: destination.ApiDestinationArn, HttpParameters, Input: '{"fixed":1}' };
      await deliverTo(target, { path: "a/b?", n: 7, s: AWKWARD });
      const [{ method, headers, text, ...call }] = webhook.calls;
      const { pathname, searchParams } = new URL(call.url, webhook.url);
      assert.deepEqual(
        [method, pathname.toLowerCase(), text],
        ["PUT", "/hook/a%2fb%3f/x/%7b%25fixed%25%7d", '{"fixed":1}'],
      );
      assert.deepEqual(Object.fromEntries(searchParams), { q: AWKWARD, "$.id": "", "{%k%}": "$5" });
      assert.deepEqual(
        ["x-n", "x-text", "x-key", "x-amzn-trace-id"].map((name) => headers[name]),
        ["7", "is $.id", "connection's", TraceHeader],
      );

      for (const detail of [
        { path: "..", n: 1 },
        { path: "a", n: "1\r\nX-Extra: 1" },
      ]) {
        const { attributes } = await deadLetterOf(target, detail);
        assert.equal(attributes.ERROR_CODE, "INVALID_PARAMETER");
      }
      assert.equal(webhook.calls.length, 1);
    });

    for (const kind of ["sqs", "sns", "kinesis", "firehose", "bus", "classic"]) {
      it(`${kind} elsewhere gets an entry for each event`, async () => {
        const { read, reply } = BY_ENTRY[kind];
        const { name, calls } = mock.resource((call) => ({
          body: reply(read(call).map(() => false)),
        }));
        const { envelopes } = await deliverTo({ Arn: arnOf[kind](name) }, { n: 1 });
        assert.deepEqual(calls.flatMap(read), kind === "classic" ? [{ n: 1 }] : envelopes);
        if (kind === "kinesis")
          assert.equal(calls[0].json.Records[0].PartitionKey, envelopes[0].id);
        if (kind === "classic") assert.equal(calls[0].json.Entries[0].TraceHeader, TraceHeader);
      });
    }

    it("Kinesis takes its key from PartitionKeyPath", async () => {
      const { name, calls } = mock.resource(() => ({ body: BY_ENTRY.kinesis.reply([false]) }));
      const KinesisParameters = { PartitionKeyPath: "$.detail.customer" };
      await deliverTo(
        { Arn: arnOf.kinesis(name), KinesisParameters, Input: "1" },
        { customer: "c7" },
      );
      assert.deepEqual(calls[0].json.Records, [{ Data: btoa("1"), PartitionKey: "c7" }]);
    });

    it("Lambda, Step Functions and API Gateway get the bare event", async () => {
      const lambda = mock.resource(() => ({ status: 202 }));
      const states = mock.resource(() => ({ body: { executionArn: "x", startDate: 1 } }));
      const gateway = mock.resource();
      const HttpParameters = { PathParameterValues: ["$.detail.n"] };
      const sent = async (target) => (await deliverTo(target, { n: 1 })).envelopes[0];
      assert.deepEqual(await sent({ Arn: arnOf.lambda(lambda.name) }), lambda.calls[0].json);
      assert.equal(lambda.calls[0].headers["x-amz-invocation-type"], "Event");
      assert.deepEqual(
        await sent({ Arn: arnOf.states(states.name) }),
        JSON.parse(states.calls[0].json.input),
      );
      const Arn = arnOf.gateway(gateway.name, "POST/orders/*");
      assert.deepEqual(await sent({ Arn, HttpParameters }), gateway.calls[0].json);
      assert.equal(gateway.calls[0].path, `/${gateway.name}/orders/1`);
      for (const { calls } of [lambda, states, gateway]) {
        assert.equal(calls[0].headers["x-amzn-trace-id"], TraceHeader);
      }
    });

    it("a universal target takes the payload for its request", async () => {
      const { name, calls } = mock.resource(() => ({ body: {} }));
      await deliverTo({ Arn: `${UNIVERSAL}toys:putToy`, InputPath: "$.detail" }, { Name: name });
      assert.deepEqual(
        [calls[0].headers["x-amz-target"], calls[0].json],
        ["Toys.PutToy", { name }],
      );
    });
  });

  describe("input", () => {
    const InputPathsMap = { s: "$.detail.s", o: "$.detail.o", none: "$.detail.none" };
    const template = (InputTemplate) => ({ InputTransformer: { InputPathsMap, InputTemplate } });
    const DETAIL = { s: AWKWARD, o: { a: "b", l: [1, "c"] } };

    it("is a constant, the value at a path, or a template whose values are escaped", async () => {
      const rows = [
        [{ Input: '{ "a": "<s>" }' }, '{ "a": "<s>" }'],
        [{ InputPath: "$.detail.o" }, '{"a":"b","l":[1,"c"]}'],
        [{ InputPath: "$.detail-type" }, '"Placed"'],
        [{ InputPath: "$.detail.o.l[1]" }, '"c"'],
        [{ InputPath: "$.detail.none" }, "{}"],
        [template("[<s>,<o>,<none>]"), JSON.stringify([AWKWARD, DETAIL.o, ""])],
        [
          template('["<s>/<none>/<o>"]'),
          JSON.stringify([`${AWKWARD}//${JSON.stringify(DETAIL.o)}`]),
        ],
        [template('"is <s> <o>"'), JSON.stringify(`is ${AWKWARD} {a:b,l:[1,c]}`)],
        [template('"one"\n"<none>two"'), '"one"\n"two"'],
      ];
      const bus = await createClassicBus(daemon);
      const routes = await Promise.all(rows.map(([target]) => bus.routeToQueue(target)));
      await bus.put(DETAIL);
      const bodies = await Promise.all(routes.map(async ({ queue }) => (await queue.next()).Body));
      assert.deepEqual(
        bodies,
        rows.map(([, body]) => body.replace("\\n", "\\u000a")),
      );
    });

    it("has reserved variables that need no map", async () => {
      const names = ["rule-arn", "rule-name", "event.ingestion-time", "event.json", "event"];
      const InputTemplate = `[${names.map((name) => `<aws.events.${name}>`)}]`;
      const bus = await createClassicBus(daemon);
      const { arn, Name, received } = await bus.routeToQueue({
        InputTransformer: { InputTemplate },
      });
      const start = Date.now();
      await bus.putEntries([bus.entry(DETAIL, { Time: new Date(0) })]);
      const [[ruleArn, ruleName, ingested, whole, summary]] = await received();
      assert.deepEqual([ruleArn, ruleName, [whole]], [arn, Name, await bus.read()]);
      assertSince(new Date(ingested), start);
      const { detail, "detail-type": detailType, ...rest } = whole;
      assert.deepEqual([detail, summary], [DETAIL, { ...rest, detailType }]);
    });

    it("that grows too large fails its own event at once", async () => {
      const { arn: Arn } = await createQueue(daemon);
      const target = { Arn, ...template(`"${"<s>".repeat(1000)}"`) };
      const { controls } = await sendTo(target, { s: "x".repeat(10_000) }, { s: "" });
      const [{ ErrorCode, Attempts }] = await controls.waitForFailures(1);
      assert.deepEqual([ErrorCode, Attempts], ["INPUT_TRANSFORMATION_FAILURE", 1]);
      await controls.caughtUp();
    });
  });

  describe("failures", { concurrency: true }, () => {
    it("401, 407, 409, 429 and 5xx are retried", async (t) => {
      const retried = async (status) => {
        const webhook = await startWebhook(t, atFirst(status));
        await deliverTo({ Arn: webhook.url }, {});
        assert.deepEqual(
          webhook.calls.map((call) => call.status),
          [status, 200],
        );
      };
      await Promise.all([401, 407, 409, 429, 500].map(retried));
    });

    it("other statuses are final, and so is a negative Retry-After", async (t) => {
      for (const [answer, code] of [
        [302, "ERROR_FROM_TARGET"],
        [400, "ERROR_FROM_TARGET"],
        [403, "NO_PERMISSIONS"],
        [404, "NO_RESOURCE"],
        [{ status: 429, headers: { "Retry-After": "-1" } }, "THROTTLING"],
      ]) {
        const webhook = await startWebhook(t, () => answer);
        const { attributes } = await deadLetterOf({ Arn: webhook.url });
        assert.deepEqual([attributes.ERROR_CODE, attributes.RETRY_ATTEMPTS], [code, undefined]);
        assert.equal(webhook.calls.length, 1);
      }
    });

    it("a dead letter is the original event, with AWS's attributes", async (t) => {
      const webhook = await startWebhook(t, () => ({ status: 500, body: "out of stock" }));
      const target = { Arn: webhook.url, Input: "1", RetryPolicy: { MaximumRetryAttempts: 1 } };
      const { attributes, envelope, arn, bus, controls } = await deadLetterOf(target);
      assert.deepEqual([envelope], await bus.read());
      const { ERROR_MESSAGE, ...rest } = attributes;
      assert.match(ERROR_MESSAGE, /500.*out of stock/);
      assert.deepEqual(rest, {
        RULE_ARN: arn,
        TARGET_ARN: new URL(webhook.url).origin,
        ERROR_CODE: "ERROR_FROM_TARGET",
        RETRY_ATTEMPTS: "1",
        EXHAUSTED_RETRY_CONDITION: "MaximumRetryAttempts",
      });
      assert.equal(webhook.calls.length, 2);
      await controls.waitForStatus({ FailedEvents: 0 });
    });

    it("a broken connection is a CONNECTION_FAILURE", async (t) => {
      const webhook = await startWebhook(t, () => "drop");
      const target = { Arn: webhook.url, RetryPolicy: { MaximumRetryAttempts: 0 } };
      assert.equal((await deadLetterOf(target)).attributes.ERROR_CODE, "CONNECTION_FAILURE");
    });

    it("a missing destination or permission is dead-lettered at once", async () => {
      const Policy = policy(
        deny("*", "sqs:SendMessage", { ArnLike: { "aws:SourceArn": eventsArn("rule/*") } }),
      );
      for (const [Arn, code] of [
        [new Queue(daemon, "absent").arn, "NO_RESOURCE"],
        [eventsArn("event-bus/absent"), "NO_RESOURCE"],
        [eventsArn("api-destination/absent/00000000-0000-0000-0000-000000000000"), "NO_RESOURCE"],
        [(await createQueue(daemon, { Policy })).arn, "NO_PERMISSIONS"],
      ]) {
        const { attributes } = await deadLetterOf({ Arn });
        assert.deepEqual([attributes.TARGET_ARN, attributes.ERROR_CODE], [Arn, code]);
      }
    });

    it("without a queue they are listed, and can be redriven to a mended target", async (t) => {
      const webhook = await startWebhook(t, ({ json }) => (json.detail.n === 1 ? 500 : 200));
      const target = { Arn: webhook.url, RetryPolicy: { MaximumRetryAttempts: 0 } };
      const { bus, Name, controls, ids } = await sendTo(target, { n: 1 }, { n: 2 });
      const [failure] = await controls.waitForFailures(1);
      assert.deepEqual([failure.EventId, dataOf(failure).detail], [ids[0], { n: 1 }]);
      assert.deepEqual(detailsOf(await webhook.waitForDelivered(1)), [{ n: 2 }]);

      const queue = await createQueue(daemon);
      await bus.addRule({ Name, State: "DISABLED" });
      await bus.call("putTargets", {
        Rule: Name,
        Targets: [{ Id: "t", Arn: queue.arn, InputPath: "$.id" }],
      });
      assert.equal(await controls.redrive(), 1);
      assert.deepEqual(bodiesOf(await queue.take(1)), [`"${ids[0]}"`]);
      await controls.waitForStatus({ FailedEvents: 0 });
    });

    it("an outage uses up no retries, and holds up no other target", async (t) => {
      // On an address of its own, nobody else takes the port while it is closed.
      const webhook = await startWebhook(t, undefined, "127.0.0.4");
      const queue = await createQueue(daemon);
      await webhook.close();
      const { bus, Name, controls } = await sendTo({
        Arn: webhook.url,
        RetryPolicy: { MaximumRetryAttempts: 0 },
      });
      await bus.call("putTargets", { Rule: Name, Targets: [{ Id: "other", Arn: queue.arn }] });
      await bus.put({ n: 1 });
      await queue.next();
      await controls.waitForStatus({ TargetState: "DOWN", FailedEvents: 0 });
      await webhook.listen();
      assert.deepEqual(detailsOf(await webhook.waitForDelivered(1)), [{ n: 1 }]);
    });
  });

  describe("a classic bus as a subscriber's target", () => {
    it("takes envelopes and raw events for its rules, with ids of its own", async () => {
      const [EventBusArn, to] = [await createBus(daemon), await createClassicBus(daemon)];
      const { queue } = await to.routeToQueue();
      await subscribe(daemon, EventBusArn, to.arn);
      const entry = { Source: "shop", DetailType: "Placed", Resources: ["r"], Time: new Date(0) };
      const Entries = [{ ...entry, Detail: '{ "n": 1.0 }' }];
      const [{ EventId }] = (await daemon.client.putEvents({ EventBusArn, Entries })).Entries;
      await publish(daemon, EventBusArn, [rawEntry('{\n"n": 2}')]);
      const messages = await queue.take(2);
      const [first, second] = envelopesOf(messages);
      assert.notEqual(first.id, EventId);
      assert.deepEqual(
        [first.source, first["detail-type"], first.resources, first.time, first.account],
        ["shop", "Placed", ["r"], "1970-01-01T00:00:00Z", ACCOUNT],
      );
      assert.deepEqual([second.source, second["detail-type"]], ["trestle", "application/json"]);
      const endings = bodiesOf(messages).map((body) => body.split('"detail":')[1]);
      assert.deepEqual(endings, ['{"n":1.0}}', '{"n":2}}']);
    });

    it("takes no bytes that its own archive could not take from it", async () => {
      const [from, to] = [await createBus(daemon), await createClassicBus(daemon)];
      const { describe } = await to.addArchive();
      const controls = new Controls(daemon, await subscribe(daemon, from, to.arn));
      for (const size of [780_000, 900_000]) {
        const type = "application/octet-stream";
        await publish(daemon, from, [rawEntry(Buffer.alloc(size), { type })]);
      }
      assert.equal((await controls.waitForFailures(1))[0].ErrorCode, "REQUEST_TOO_LARGE");
      await waitUntil("the first is archived", async () => (await describe()).EventCount === 1);
    });

    it("may come later, and stops an event that would come round again", async () => {
      const [from, Name] = [await createBus(daemon), uniqueName("later")];
      const back = new Controls(
        daemon,
        await subscribe(daemon, from, eventsArn(`event-bus/${Name}`)),
      );
      const bus = await createClassicBus(daemon, { Name });
      await bus.route({ Arn: from });
      await bus.put({});
      assert.equal((await back.waitForFailures(1))[0].ErrorCode, "LOOP_DETECTED");
      assert.equal((await bus.read()).length, 1);
    });
  });
});
