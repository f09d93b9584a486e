// AWS's kinds of target at a mock: the requests that moto does not show, and faults.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { arnOf, BY_ENTRY, WAITING } from "./support/aws-kinds.js";
import { startAwsMock } from "./support/aws-mock.js";
import { createBus, jsonEntry, range, rawEntry, subscribe } from "./support/bus.js";
import { saved } from "./support/cli.js";
import { Daemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { deadLettersTo, failedIn } from "./support/queue-route.js";
import { createQueue } from "./support/queue.js";
import { deliverTo, failAt, invoking, sendTo } from "./support/remote-route.js";
import { FIFO, interleaved, numbersOf, ONE_PER_CALL, WITH_METADATA } from "./support/route.js";
import { suiteScope } from "./support/scope.js";
import { encode } from "./support/signed.js";
import { Controls, filtering, retrying } from "./support/subscriber.js";
import { leadingTo, REMOTE_KEY, targetsText } from "./support/targets-file.js";
import { gate } from "./support/wait.js";

const KEY = { ...REMOTE_KEY, sessionToken: "session/token==" };
const ONE = [jsonEntry({ n: 1 })];

describe("AWS's kinds of target", { concurrency: true }, () => {
  const scope = suiteScope();
  let mock, daemon;

  before(async () => {
    mock = await startAwsMock(scope, KEY);
    const map = targetsText({ "arn:aws:*:*:123456789012:": leadingTo(`${mock.url}/base/`, KEY) });
    daemon = await new Daemon(scope, { args: ["--targets", saved(scope, map)] }).start();
  });

  /** The failure of one event at a resource that always gives `reply`. */
  async function failureFrom(kind, reply, input) {
    const { name, calls } = mock.resource(() => reply);
    const [failure] = await failAt(daemon, arnOf[kind](name), ONE, input);
    assert.equal(calls.length, 1);
    return failure;
  }

  async function refusedAtCreate(arn, input, message) {
    await refused(subscribe(daemon, await createBus(daemon), arn, input), "InvalidInput", message);
  }

  for (const [kind, { read, reply, input, words = /Busy: <&>/ }] of Object.entries(BY_ENTRY)) {
    it(`${kind}: only a refused entry is retried, and its group waits for it`, async () => {
      const taken = [];
      let refusalsLeft = 1;
      const { name } = mock.resource((call) => {
        const payloads = read(call);
        const refusals = payloads.map((p) => p.group === "b" && p.n === 1 && refusalsLeft-- > 0);
        taken.push(...payloads.filter((_, i) => !refusals[i]));
        return { body: reply(refusals, call) };
      });
      const groups = ["a", "b", "c"];
      await deliverTo(daemon, arnOf[kind](name), interleaved(groups, 3), { ...FIFO, ...input });
      assert.equal(refusalsLeft, -1);
      for (const group of groups) assert.deepEqual(numbersOf(group, taken), [0, 1, 2]);
    });

    it(`${kind}: a refused entry fails in the target's words`, async () => {
      const { name } = mock.resource((call) => {
        return {
          body: reply(
            read(call).map(({ n }) => n === 1),
            call,
          ),
        };
      });
      const entries = range(3).map((n) => jsonEntry({ n }));
      const [failure] = await failAt(daemon, arnOf[kind](name), entries, input, 1);
      assert.deepEqual(JSON.parse(failure.Event).Data, { n: 1 });
      assert.equal(failure.ErrorCode, "PARTIAL_BATCH_FAILURE");
      assert.match(failure.ErrorMessage, words);
    });

    it(`${kind}: a 200 that does not account for each entry is no success`, async () => {
      const miscounted = kind === "lambda" ? [] : [reply([]), reply([false, false]), ""];
      for (const body of ["<html>Welcome</html>", '{"Records":[', ...miscounted]) {
        const { ErrorMessage } = await failureFrom(kind, { body }, input);
        assert.match(ErrorMessage, /200, with a reply that cannot be read/);
      }
    });
  }

  it("throttling of every entry in a 200 is an outage", async () => {
    const throttled = { ErrorCode: "ProvisionedThroughputExceededException", ErrorMessage: "Slow" };
    const { name } = mock.resource(() => ({ body: { FailedRecordCount: 1, Records: [throttled] } }));
    const entries = range(20).map((n) => jsonEntry({ n }));
    const { controls } = await sendTo(daemon, arnOf.kinesis(name), entries, ONE_PER_CALL);
    await controls.waitForStatus({ TargetState: "DOWN", FailedEvents: 0 });
  });

  it("a reply that quotes the operator's token is withheld", async () => {
    const body = `bad token ${KEY.sessionToken}`;
    const entry = { Records: [{ ErrorCode: "Bad", ErrorMessage: body }] };
    for (const [kind, reply] of [
      ["gateway", { status: 500, body }],
      ["kinesis", { body: entry }],
    ]) {
      assert.match((await failureFrom(kind, reply)).ErrorMessage, /withheld/);
    }
  });

  it("a classic bus gets raw events, whatever transformer they came under", async () => {
    const { name, calls } = mock.resource(() => ({ body: { Entries: [{ EventId: "1" }] } }));
    const EventBusArn = await createBus(daemon);
    const controls = new Controls(
      daemon,
      await subscribe(daemon, EventBusArn, arnOf.sns(name), { ...WITH_METADATA, State: "STOPPED" }),
    );
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"n":1}' }];
    await daemon.client.putEvents({ EventBusArn, Entries });
    await controls.update({ ...filtering({ DATA: { n: [2] } }), Transformer: { Type: "RAW" } });
    await controls.set({ TargetArn: arnOf.classic(name) });
    await controls.resume();
    await controls.caughtUp();
    assert.equal(calls[0].json.Entries[0].Detail, '{"n":1}');
  });

  it("Kafka is refused by name, even where it is mapped", () =>
    refusedAtCreate("arn:aws:kafka:us-east-1:123456789012:topic/c/1/t", {}, /deliver to Kafka/));

  it("errors get AWS's codes, whatever their status and format", async () => {
    const xml = (code) =>
      `<ErrorResponse><Error><Code>${code}</Code><Message>words</Message></Error></ErrorResponse>`;
    const json = (__type) => ({ __type, message: "words" });
    const typed = { "x-amzn-errortype": "KMSDisabledException:http://internal.example/" };
    const cases = [
      ["sqs", 400, json("com.amazonaws.sqs#RequestThrottled"), "THROTTLING"],
      ["sns", 403, xml("Throttling"), "THROTTLING"],
      ["kinesis", 400, json("ProvisionedThroughputExceededException"), "THROTTLING"],
      ["sns", 400, xml("InvalidParameter"), "CUSTOMER_VALIDATION"],
      ["firehose", 400, json("AccessDeniedException"), "ACCESS_DENIED"],
      ["states", 400, json("StateMachineTypeNotSupported"), "SFN_TYPE_NOT_SUPPORTED"],
      ["states", 400, json("ExecutionAlreadyExists"), "RESOURCE_CONFLICT"],
      ["lambda", 502, { Message: "words" }, "KMS_INVALID_STATE", typed],
      ["bus", 400, encode(json("a.b#ThrottlingException")), "THROTTLING"],
      ["gateway", 500, "words", "INVOCATION_DEPENDENCY_INTERNAL"],
    ];
    for (const [kind, status, body, code, headers] of cases) {
      const { ErrorCode, ErrorMessage } = await failureFrom(kind, { status, body, headers });
      assert.equal(ErrorCode, code, kind);
      assert.match(ErrorMessage, /words/);
    }
    assert.doesNotMatch(daemon.stderr, /words/);
  });

  it("a throttled call to a FIFO queue is made again with the same ids", async () => {
    const { name, calls } = mock.resource(({ index }) =>
      index === 0
        ? { status: 400, body: { __type: "ThrottlingException" } }
        : { body: BY_ENTRY.sqs.reply([false]) },
    );
    const { ids } = await deliverTo(daemon, arnOf.sqs(`${name}.fifo`), ONE);
    assert.equal(calls[1].text, calls[0].text);
    assert.ok(calls[0].json.Entries[0].MessageDeduplicationId.startsWith(ids[0]));
  });

  it("a complaint about a signature does not pass the session token on", async () => {
    const message = `It does not match.\nx-amz-security-token:${KEY.sessionToken}`;
    const reply = { status: 403, body: { __type: "InvalidSignatureException", message } };
    assert.match((await failureFrom("sqs", reply)).ErrorMessage, /It does not match\.$/);
  });

  it("batches stay within the target's bytes, and a larger event is never sent", async () => {
    const { read, reply } = BY_ENTRY.sns;
    const { name, calls } = mock.resource((call) => ({ body: reply(read(call).map(() => false)) }));
    const entries = [100, 100, 300, 100].map((kib) => jsonEntry("x".repeat(kib * 1024)));
    const { controls } = await sendTo(daemon, arnOf.sns(name), entries);
    assert.equal((await controls.waitForFailures(1))[0].ErrorCode, "REQUEST_TOO_LARGE");
    await controls.caughtUp();
    const counts = calls.map((call) => read(call).length);
    assert.ok(Math.max(...counts) <= 2);
    assert.equal(calls.flatMap(read).length, 3);
  });

  it("each kind has its own limit for one event", async () => {
    const entries = [rawEntry(Buffer.alloc(1001 * 1024), { type: "application/octet-stream" })];
    const { name, calls } = mock.resource();
    for (const kind of ["firehose", "lambda", "sqs", "states", "classic"]) {
      const [failure] = await failAt(daemon, arnOf[kind](name), entries);
      assert.equal(failure.ErrorCode, "REQUEST_TOO_LARGE", kind);
    }
    await deliverTo(daemon, arnOf.lambda(name), entries, invoking({ LambdaParameters: WAITING }));
    assert.equal(calls.length, 1);
  });

  it("SNS gets MessageStructure", async () => {
    const { name, calls } = mock.resource(() => ({ body: BY_ENTRY.sns.reply([false]) }));
    const input = invoking({ SnsParameters: { MessageStructure: "json" } });
    await deliverTo(daemon, arnOf.sns(name), ONE, input);
    const form = new URLSearchParams(calls[0].text);
    assert.equal(form.get("PublishBatchRequestEntries.member.1.MessageStructure"), "json");
  });

  it("Lambda gets its parameters, which see the whole batch", async () => {
    const { name, calls } = mock.resource(() => ({ status: 202 }));
    const LambdaParameters = {
      Qualifier: "$LATEST",
      DurableExecutionName: "{% 'run-' & $sum($events.Data) %}",
      TenantId: "tenant a",
    };
    const entries = [jsonEntry(2), jsonEntry(3)];
    await deliverTo(daemon, arnOf.lambda(name), entries, invoking({ LambdaParameters }));
    const [{ path, query, headers, json, service, region }] = calls;
    const escaped = encodeURIComponent(arnOf.lambda(name));
    assert.equal(path, `/base/2015-03-31/functions/${escaped}/invocations`);
    assert.deepEqual([service, region, query], ["lambda", "us-east-1", { Qualifier: "$LATEST" }]);
    assert.equal(headers["x-amz-invocation-type"], "Event");
    assert.equal(headers["x-amz-durable-execution-name"], "run-5");
    assert.equal(headers["x-amz-tenant-id"], "tenant a");
    assert.deepEqual(json, [2, 3]);
  });

  it("a function that fails, or lists an unknown item, fails the call", async () => {
    const input = invoking({ LambdaParameters: WAITING });
    const headers = { "x-amz-function-error": "Unhandled" };
    const body = { errorType: "TypeError", errorMessage: "x is null" };
    const thrown = await failureFrom("lambda", { headers, body }, input);
    assert.equal(thrown.ErrorCode, "COMPUTE_EXECUTION_ERROR");
    assert.match(thrown.ErrorMessage, /TypeError: x is null/);
    for (const batchItemFailures of [[{ itemIdentifier: "other" }], [{}], "all"]) {
      const failure = await failureFrom("lambda", { body: { batchItemFailures } }, input);
      assert.match(failure.ErrorMessage, /batchItemFailures/);
    }
    assert.match((await failureFrom("lambda", { status: 200 })).ErrorMessage, /cannot be read/);
  });

  it("a function succeeds with whatever its runtime returns, but a proxy's page does not", async () => {
    const input = invoking({ LambdaParameters: WAITING });
    const headers = { "x-amz-executed-version": "$LATEST" };
    for (const reply of [{ body: '["\\ud83d"]' }, { body: '{"x": NaN}' }, { headers, body: "ok" }])
      await deliverTo(daemon, arnOf.lambda(mock.resource(() => reply).name), ONE, input);
    for (const reply of [{ body: "<html>" }, { headers, body: '{"batchItemFailures":[' }])
      assert.match((await failureFrom("lambda", reply, input)).ErrorMessage, /cannot be read/);
  });

  it("a dead letter has the id of the last request, whole or refused in part", async () => {
    const headers = { "x-amzn-requestid": "REQ-123" };
    const refusal = { FailedRecordCount: 1, Records: [{ ErrorCode: "InternalFailure" }] };
    for (const reply of [{ status: 400 }, { body: refusal }]) {
      const dead = await createQueue(daemon);
      const { name } = mock.resource(() => ({ headers, ...reply }));
      await sendTo(daemon, arnOf.kinesis(name), ONE, { ...retrying(0), ...deadLettersTo(dead) });
      assert.equal(failedIn(await dead.take(1))[0].targetRequestId, "REQ-123");
    }
  });

  it("a function gets no longer than InvocationTimeoutSeconds", async () => {
    const LambdaParameters = { ...WAITING, InvocationTimeoutSeconds: "1" };
    const { name } = mock.resource(() => gate());
    const [failure] = await failAt(daemon, arnOf.lambda(name), ONE, invoking({ LambdaParameters }));
    assert.equal(failure.ErrorCode, "EXECUTION_TIMEOUT");
  });

  it("a synchronous execution counts only if it succeeds", async () => {
    const input = invoking({ StepFunctionsParameters: { ...WAITING, TraceHeader: "Root=1" } });
    const { name, calls } = mock.resource(() => ({ body: { status: "SUCCEEDED" } }));
    await deliverTo(daemon, arnOf.states(name), ONE, { ...input, ...ONE_PER_CALL });
    assert.equal(calls[0].headers["x-amz-target"], "AWSStepFunctions.StartSyncExecution");
    assert.deepEqual(calls[0].json, {
      stateMachineArn: arnOf.states(name),
      input: '{"n":1}',
      traceHeader: "Root=1",
    });
    for (const status of ["FAILED", "TIMED_OUT"]) {
      const body = { status, error: "Oops", cause: "no stock" };
      const failure = await failureFrom("states", { body }, input);
      assert.equal(failure.ErrorCode, "COMPUTE_EXECUTION_ERROR");
      assert.match(failure.ErrorMessage, /Oops: no stock/);
    }
    for (const each of [input, {}]) {
      assert.match(
        (await failureFrom("states", { body: {} }, each)).ErrorMessage,
        /cannot be read/,
      );
    }
  });

  it("an execution that is named for its event and already exists is a delivery", async () => {
    const reply = { status: 400, body: { __type: "ExecutionAlreadyExists" } };
    const { name, calls } = mock.resource(() => reply);
    const Name = "{% 'order-' & $events[0].SystemMetadata.`aws:EventId` %}";
    const input = { ...ONE_PER_CALL, ...invoking({ StepFunctionsParameters: { Name } }) };
    const { ids } = await deliverTo(daemon, arnOf.states(name), ONE, input);
    assert.deepEqual(
      calls.map(({ json }) => json.name),
      [`order-${ids[0]}`],
    );
  });

  it("API Gateway gets a request for each set of parameters", async () => {
    const { name, calls } = mock.resource();
    const HttpParameters = {
      PathParameterValues: ["{% $events.Data %}"],
      QueryStringParameters: { "a b": "{% $events.Data %}" },
      HeaderParameters: { "X-Shop": "  two  spaces " },
    };
    const entries = ["a/b?#é", "a/b?#é", "c"].map((value) => jsonEntry(value, { group: "g" }));
    const input = { ...FIFO, ...invoking({ HttpParameters }) };
    await deliverTo(daemon, arnOf.gateway(name, "PUT/carts/*/items"), entries, input);
    assert.deepEqual(
      calls.map(({ method, path, query, json }) => [method, path, query["a b"], json]),
      [
        ["PUT", `/base/${name}/carts/a%2Fb%3F%23%C3%A9/items`, "a/b?#é", ["a/b?#é", "a/b?#é"]],
        ["PUT", `/base/${name}/carts/c/items`, "c", ["c"]],
      ],
    );
    assert.equal(calls[0].service, "execute-api");
    assert.equal(calls[0].headers["x-shop"], "two  spaces");
    assert.equal(calls[0].headers["x-apigw-api-id"], "api1");
  });

  it("API Gateway gets bytes as they are, and a GET no body", async () => {
    const { name, calls } = mock.resource();
    const bytes = Buffer.from([0, 255]);
    const entries = [rawEntry(bytes, { type: "application/octet-stream" })];
    await deliverTo(daemon, arnOf.gateway(name), entries, ONE_PER_CALL);
    await deliverTo(daemon, arnOf.gateway("$default", `GET/${name}`), ONE);
    assert.deepEqual(calls[0].body, bytes);
    assert.equal(calls[0].headers["content-type"], "application/octet-stream");
    assert.deepEqual([calls[1].method, calls[1].path, calls[1].text], ["GET", `/base/${name}`, ""]);
  });

  it("an event cannot leave the ARN's path or add a header", async () => {
    const { name, calls } = mock.resource();
    const data = "{% $events.Data %}";
    const attempts = [
      [{ PathParameterValues: [data] }, ["..", "../admin", "a\\..\\b", ""]],
      [{ PathParameterValues: ["a"], HeaderParameters: { A: data } }, ["1\r\nB: 2", "\0"]],
    ];
    for (const [HttpParameters, values] of attempts) {
      const entries = values.map((value) => jsonEntry(value));
      const arn = arnOf.gateway(name, "POST/public/*");
      for (const failure of await failAt(daemon, arn, entries, invoking({ HttpParameters }))) {
        assert.equal(failure.ErrorCode, "CUSTOMER_VALIDATION");
      }
    }
    assert.equal(calls.length, 0);
  });

  it("what can never be sent is refused at create", async () => {
    const http = (HttpParameters) => invoking({ HttpParameters });
    const lambda = (LambdaParameters) => invoking({ LambdaParameters });
    const header = (name) => http({ HeaderParameters: { [name]: "1" } });
    const binary = { MessageAttributes: { a: { DataType: "Binary", BinaryValue: "{% 1 %}" } } };
    const gateway = arnOf.gateway("prod");
    const cases = [
      [arnOf.lambda("a/../b"), {}, /must be like arn:aws:lambda:REGION:ACCOUNT:function:NAME/],
      [arnOf.lambda("f"), lambda({ InvocationTimeoutSeconds: "31" }), /from 1 to 30/],
      [arnOf.lambda("f"), lambda({ TenantId: "a\nb" }), /LambdaParameters do not make/],
      [arnOf.sqs("a/b"), {}, /must be like/],
      [arnOf.sqs("q"), invoking({ SqsParameters: { DelaySeconds: "901" } }), /DelaySeconds/],
      [arnOf.sns("t"), invoking({ SnsParameters: binary }), /base64/],
      [arnOf.firehose("f"), http({}), /Expected no target parameters/],
      [arnOf.classic("default"), WITH_METADATA, /only the Transformer Type RAW/],
      [arnOf.bus("a/b"), {}, /valid publish/],
      [arnOf.gateway("prod", "*/a"), {}, /with a method such as POST/],
      [arnOf.gateway("prod", "POST/a/%2e%2e/b"), {}, /\.\. segment/],
      [arnOf.gateway("prod", "POST/a?b"), {}, /percent-encoded/],
      [gateway, http({ PathParameterValues: ["a"] }), /one value for each \*/],
      [gateway, http({ HeaderParameters: { A: "1", a: "2" } }), /set twice/],
      [gateway, header("{% 'A' %}"), /must be literals/],
      [gateway, header("Content-Length"), /reserved/],
      ...["Host", "authorization", "X-Amz-Target", "X-HTTP-Method-Override"].map((name) => [
        gateway,
        header(name),
        `HeaderParameters must not set ${name}`,
      ]),
    ];
    for (const each of cases) await refusedAtCreate(...each);
  });
});
