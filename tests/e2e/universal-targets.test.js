// Universal targets with small models of our own, at a mock. The real models are in interop/.
import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import { createAccount } from "./support/accounts.js";
import { startAwsMock } from "./support/aws-mock.js";
import { Backups } from "./support/backup.js";
import { createBus, jsonEntry, publish, range, subscribe } from "./support/bus.js";
import { saved } from "./support/cli.js";
import { REGION } from "./support/client.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { refused, UUID } from "./support/expect.js";
import { createPipe, pipes } from "./support/pipes.js";
import { createQueue } from "./support/queue.js";
import { deliverTo, failAt, sendTo } from "./support/remote-route.js";
import { batching, FIFO, inOneGroup, ONE_PER_CALL } from "./support/route.js";
import { suiteScope, temporaryFolder } from "./support/scope.js";
import { leadingTo, REMOTE_KEY, targetsText } from "./support/targets-file.js";
import { requesting, UNIVERSAL } from "./support/universal.js";
import { gate, waitUntil } from "./support/wait.js";

const ONE = [jsonEntry({ n: 1 })];
const PUT = `${UNIVERSAL}toys:putBatch`;

const structure = (members, more) => ({ type: "structure", members, ...more });
const listOf = (shape) => ({ type: "list", member: { shape } });
const TEXT = { shape: "Text" };
const SHAPES = {
  Text: { type: "string" },
  Count: { type: "integer" },
  Counts: listOf("Count"),
  Entry: structure({ Error: TEXT }),
  Entries: listOf("Entry"),
  Request: structure(
    { name: TEXT, numbers: { shape: "Counts" }, token: { ...TEXT, idempotencyToken: true } },
    { required: ["name"] },
  ),
  Batch: structure({
    Failed: { shape: "Entries" },
    FailedPutCount: { shape: "Count" },
    Responses: { shape: "Entries" },
  }),
  Run: structure({ status: TEXT }),
  Picture: structure({ bytes: TEXT }, { payload: "bytes" }),
  Wrapped: structure({ run: { shape: "Run" } }, { payload: "run" }),
  Invocation: structure({
    FunctionError: { ...TEXT, location: "header", locationName: "X-Amz-Function-Error" },
  }),
};

function model(serviceId, metadata) {
  const operation = (shape) => ({
    http: { method: "POST", requestUri: "/" },
    input: { shape: "Request" },
    output: { shape },
  });
  const usual = { apiVersion: "1", endpointPrefix: "toy", signatureVersion: "v4" };
  return JSON.stringify({
    metadata: { serviceId, targetPrefix: "Toy", jsonVersion: "1.0", ...usual, ...metadata },
    operations: {
      PutBatch: operation("Batch"),
      StartSyncExecution: operation("Run"),
      Invoke: operation("Invocation"),
      Put: operation("Run"),
      Render: operation("Picture"),
      Report: operation("Wrapped"),
    },
    shapes: SHAPES,
  });
}

const CBOR = "smithy-rpc-v2-cbor";
const TOYS = model("Toys", { protocol: CBOR, protocols: [CBOR, "json"] });
const FILES = {
  "toys/2020-01-01/service-2.json": model("Toys", { protocol: "ec2" }),
  "toys/2021-01-01/service-2.json.gz": gzipSync(TOYS),
  "toy-forms/1/service-2.json": model("Toy Forms", { protocol: "query" }),
  "stepfunctions/1/service-2.json": model("SFN", { protocol: "rest-json", signingName: "states" }),
  "s3/1/service-2.json": model("S3", { protocol: "rest-xml" }),
  "old/1/service-2.json": model("Old", { protocol: "query", signatureVersion: "v2" }),
  "cut/1/service-2.json.gz": gzipSync(TOYS).subarray(0, -4),
};

describe("universal targets", () => {
  const scope = suiteScope();
  const models = temporaryFolder(scope);
  const file = saved(scope, "");
  const daemon = new Daemon(scope, { args: ["--targets", file] });
  let mock, bus;

  function writeMap(settings) {
    const keys = { ...leadingTo(mock.url), region: REGION };
    const forAll = { [`${UNIVERSAL}sfn:`]: { ...keys, accounts: "*" } };
    writeFileSync(file, targetsText({ settings, [UNIVERSAL]: keys, ...forAll }));
  }

  async function reload(settings) {
    writeMap(settings);
    await daemon.reload(/reloaded the map/);
  }

  const refusedAtCreate = (arn, input, message) =>
    refused(subscribe(daemon, bus, arn, input), "InvalidInput", message);

  before(async () => {
    for (const [path, content] of Object.entries(FILES)) {
      mkdirSync(dirname(join(models, path)), { recursive: true });
      writeFileSync(join(models, path), content);
    }
    mock = await startAwsMock(scope, REMOTE_KEY);
    writeMap({ models });
    await daemon.start();
    bus = await createBus(daemon);
  });

  it("makes one signed call for a batch, from Input alone", async () => {
    const { name, calls } = mock.resource();
    const input = `{% {"Name": "${name}", "Numbers": [$events.Data.n], "Token": "mine"} %}`;
    const entries = range(5).map((n) => jsonEntry({ n }, { group: `g${n}` }));
    const { controls } = await deliverTo(daemon, PUT, entries, requesting(input, 3));
    assert.equal((await controls.describe()).Transformer, undefined);
    calls.sort((a, b) => a.json.numbers[0] - b.json.numbers[0]);
    assert.deepEqual(
      calls.map(({ json }) => json),
      [[0, 1, 2], [3, 4]].map((numbers) => ({ name, numbers, token: "mine" })),
    );
    const { service, region, headers } = calls[0];
    assert.deepEqual(
      [service, region, headers["x-amz-target"], headers["content-type"]],
      ["toy", REGION, "Toy.PutBatch", "application/x-amz-json-1.0"],
    );
  });

  it("never has two events of a FIFO group in a call, since one can fail alone", async () => {
    const { name, calls } = mock.resource();
    const input = `{% {"Name": "${name}", "Numbers": [$events.Data]} %}`;
    await deliverTo(daemon, PUT, inOneGroup(range(3)), { ...FIFO, ...requesting(input, 3) });
    assert.deepEqual(
      calls.map(({ json }) => json.numbers),
      [[0], [1], [2]],
    );
  });

  it("sends a large request whole", async () => {
    const { name, calls } = mock.resource();
    await deliverTo(daemon, PUT, ONE, requesting({ Name: name, Numbers: range(20_000) }));
    assert.deepEqual(calls[0].json.numbers, range(20_000));
  });

  it("a retry has the same idempotency token, and another event another", async () => {
    const { name, calls } = mock.resource(({ index }) => ({ status: index === 0 ? 500 : 200 }));
    await deliverTo(daemon, PUT, inOneGroup([1, 2]), { ...FIFO, ...requesting({ Name: name }) });
    const [first, retry, next] = calls.map(({ json }) => json.token);
    assert.match(first, UUID);
    assert.equal(retry, first);
    assert.notEqual(next, first);
  });

  it("no token comes again for another event, after a restore or from a new queue", async (t) => {
    const { name, calls } = mock.resource();
    const [node, backups] = [await startDaemon(t, { args: ["--targets", file] }), new Backups(t)];
    const [own, queue] = [await createBus(node), await createQueue(node)];
    await subscribe(node, own, PUT, requesting({ Name: name }));
    const called = (count) => waitUntil(`call ${count} has come`, () => calls.length >= count);
    await backups.take(node);
    await publish(node, own, ONE);
    await called(1);
    await node.kill();
    rmSync(node.data, { recursive: true });
    await backups.restore(node.data);
    await publish(await node.start(), own, ONE);
    await called(2);

    for (const count of [3, 4]) {
      await (await queue.create()).send(JSON.stringify({ Name: name }));
      const TargetParameters = { InputTemplate: "<$.body>" };
      const pipe = await createPipe(node, queue, PUT, { Name: "same", TargetParameters });
      await called(count);
      await pipes(node).deletePipe(pipe);
      await queue.call("deleteQueue");
    }
    assert.equal(new Set(calls.map(({ json }) => json.token)).size, 4);
  });

  it("an event that makes a bad request fails alone, with the path", async () => {
    const { name, calls } = mock.resource();
    const input = requesting(`{% {"Name": "${name}", "Numbers": [$events.Data]} %}`, 10);
    const [failure] = await failAt(daemon, PUT, [1, "two", 3].map((n) => jsonEntry(n)), input, 1);
    assert.equal(failure.ErrorCode, "CUSTOMER_VALIDATION");
    assert.match(failure.ErrorMessage, /Input\.Numbers\[0\] must be an integer/);
    await waitUntil("the others have come", () => calls.length === 2);
    assert.deepEqual(calls.flatMap(({ json }) => json.numbers).sort(), [1, 3]);
  });

  const form = (inner) => `<R><PutBatchResult>${inner}</PutBatchResult></R>`;
  const PARTIAL = "PARTIAL_BATCH_FAILURE";
  const COMPUTE = "COMPUTE_EXECUTION_ERROR";
  const UNREADABLE = ["INVOCATION_DEPENDENCY_INTERNAL", /cannot be read/];
  const REPLIES = {
    "toys:putBatch": [
      [{ body: { Failed: [], FailedPutCount: 0, Responses: [{}] } }],
      [{ body: { Failed: [{ Error: "Busy" }], FailedPutCount: 1 } }, PARTIAL, /in Failed\b.*Busy/],
      [{ body: { FailedPutCount: 1 } }, PARTIAL, /in FailedPutCount/],
      [{ body: { Responses: [{}, { Error: "Busy" }] } }, PARTIAL, /in Responses.*Busy/],
      [{ body: "<html>" }, ...UNREADABLE],
      [{ body: "" }, ...UNREADABLE],
      [{ status: 400, body: { __type: "a#NotFoundException" } }, "RESOURCE_NOT_FOUND", /400/],
    ],
    "toyforms:putBatch": [
      [{ body: form("<Failed/><FailedPutCount>0</FailedPutCount><Responses><m/></Responses>") }],
      [{ body: form("<Failed><m><Id>1</Id><Why>No</Why></m></Failed>") }, PARTIAL, /Id=1 Why=No/],
      [{ body: form("<Responses><m/><m><Error>Busy</Error></m></Responses>") }, PARTIAL, /Busy/],
      [{ body: "<html/>" }, ...UNREADABLE],
    ],
    "toys:put": [[{ body: {} }], [{ body: "" }], [{ body: "<html>login</html>" }, ...UNREADABLE]],
    "toyforms:put": [[{ body: "<PutResponse/>" }], [{ body: "<html/>" }, ...UNREADABLE]],
    "sfn:put": [[{ status: 204 }], [{ body: "<html/>" }, ...UNREADABLE]],
    "sfn:render": [[{ body: "<svg/>" }]],
    "sfn:report": [[{ body: {} }], [{ body: "<svg/>" }, ...UNREADABLE]],
    "sfn:startSyncExecution": [
      [{ body: { status: "SUCCEEDED" } }],
      [{ body: { status: "TIMED_OUT" } }, COMPUTE, /TIMED_OUT/],
      [{ body: "" }, COMPUTE, /did not succeed/],
    ],
    "sfn:invoke": [
      [{ body: '"anything"' }],
      [{ headers: { "X-Amz-Executed-Version": "1" }, body: "anything" }],
      [{ body: "<html/>" }, ...UNREADABLE],
      [{ headers: { "X-Amz-Function-Error": "Unhandled" }, body: "thrown" }, COMPUTE, /thrown/],
    ],
  };
  for (const [action, rows] of Object.entries(REPLIES)) {
    it(`${action} fails if its reply hides a failure`, () =>
      Promise.all(
        rows.map(async ([reply, code, words]) => {
          const input = requesting({ Name: mock.resource(() => reply).name });
          if (!code) return deliverTo(daemon, UNIVERSAL + action, ONE, input);
          const [failure] = await failAt(daemon, UNIVERSAL + action, ONE, input);
          assert.equal(failure.ErrorCode, code);
          assert.match(failure.ErrorMessage, words);
        }),
      ));
  }

  it("a call ends at its timeout, or when its subscriber is deleted", async () => {
    const { name, calls } = mock.resource(() => gate());
    const { controls } = await sendTo(daemon, PUT, ONE, requesting({ Name: name }));
    await waitUntil("the call has come", () => calls.length === 1);
    await daemon.client.deleteSubscriber({ SubscriberArn: controls.arn });
    const [failure] = await failAt(daemon, PUT, ONE, requesting({ Name: name }, 1, "{% '1' %}"));
    assert.equal(failure.ErrorCode, "EXECUTION_TIMEOUT");
  });

  it("refuses a target that it cannot call", async () => {
    for (const [target, message] of [
      ["toys:putNothing", /The api putNothing is not valid for the service toys$/],
      ["toys:PutBatch", /must start in lower case/],
      ["toys:getThing", /only reads/],
      ["toys:batchGetThing", /only reads/],
      ["toys:scan", /only reads/],
      ["eventbridge:putEvents", /make its ARN the TargetArn/],
      ["eventbridgev2:putRawEvents", /make its ARN the TargetArn/],
      ["nothing:putBatch", /has no model .*`models`/],
      ["stepfunctions:putBatch", /SDK id .* is sfn/],
      ["s3:putBatch", /its protocol is rest-xml/],
      ["old:putBatch", /Signature Version 4/],
      ["cut:putBatch", /cannot read the model/],
      ["../toys:putBatch", /TargetArn must be like/],
      ["toys:putBatch/..", /TargetArn must be like/],
      ["toys", /TargetArn must be like/],
    ]) {
      await refusedAtCreate(UNIVERSAL + target, requesting({ Name: "n" }), message);
    }
    const placed = `arn:aws:events:${REGION}:123456789012:aws-sdk:toys:putBatch`;
    await refusedAtCreate(placed, requesting({ Name: "n" }), /no region or account/);
  });

  it("refuses a bad definition, at create and at update", async () => {
    const good = requesting({ Name: "n" });
    const { controls } = await sendTo(daemon, PUT, [], good);
    const { RoleArn } = (await controls.describe()).InvokeConfiguration;
    for (const [change, message] of [
      [{ Transformer: { Type: "RAW" } }, /takes no Transformer/],
      [ONE_PER_CALL, /requires a BatchConfiguration/],
      [batching(undefined, 0), /requires a BatchConfiguration/],
      [requesting("{Name}"), /Input is not JSON/],
      [requesting({}), /Input\.Name is required/],
      [requesting({ Name: "n", Size: 1 }), /Input\.Size is not a member/],
      [requesting({ Name: "n" }, 1, "31"), /InvocationTimeoutSeconds/],
      [{ InvokeConfiguration: {} }, /requires UniversalTargetParameters/],
    ]) {
      await refusedAtCreate(PUT, { ...good, ...change }, message);
      const invoke = change.InvokeConfiguration;
      const InvokeConfiguration = invoke && { RoleArn, ...invoke };
      await refused(controls.update({ ...change, InvokeConfiguration }), "InvalidInput", message);
    }
    await refusedAtCreate(PUT, { ...good, BatchConfiguration: undefined }, /requires a BatchConf/);
  });

  it("another account may call only what is mapped for it", async () => {
    const guest = await createAccount(daemon);
    const { name, calls } = mock.resource();
    const creating = subscribe(guest, await createBus(guest), PUT, requesting({ Name: name }));
    await refused(creating, "InvalidInput", /not mapped .* --targets/);
    await deliverTo(guest, `${UNIVERSAL}sfn:invoke`, ONE, requesting({ Name: name }));
    assert.deepEqual(calls.map(({ service }) => service), ["states"]);
  });

  it("without its model a target is down, and nothing is lost", async () => {
    const { name, calls } = mock.resource();
    const route = await sendTo(daemon, PUT, [], requesting({ Name: name }));
    await reload({});
    await refusedAtCreate(PUT, requesting({ Name: name }), /needs `models`.* --targets/);

    const elsewhere = temporaryFolder(scope);
    await reload({ models: elsewhere });
    await publish(daemon, route.bus, ONE);
    await waitUntil("the status has the cause", async () =>
      /toys has no model/.test(JSON.stringify(await route.controls.status())),
    );
    renameSync(join(models, "toys"), join(elsewhere, "toys"));
    await route.controls.waitForStatus({ UnreadEvents: 0, PendingEvents: 0, FailedEvents: 0 });
    assert.equal(calls.length, 1);
  });
});
