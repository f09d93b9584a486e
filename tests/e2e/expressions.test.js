// The JSONATA transformer, and {% %} in a target's parameters.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readBus,
  subscribe,
  uniqueName,
} from "./support/bus.js";
import { nameOf, trestle } from "./support/cli.js";
import { built, sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { EVERYTHING, createFifoQueue, createQueue, stringAttribute } from "./support/queue.js";
import { FIFO, IN_TURN, STOPPED, batching, createRoute, jsonata } from "./support/route.js";
import { Controls, dataOf, retrying } from "./support/subscriber.js";
import { MiB, memoryOf } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const wrap = (source) => `{% ${source} %}`;
const http = (HttpParameters) => ({ InvokeConfiguration: { HttpParameters } });
const FOR_EVER = "($f := function($n) { $f($n + 1) }; $f(0))";

describe("expressions", { concurrency: true }, () => {
  const daemon = sharedDaemon({ args: ["--threads", "1"] });

  async function receive(queue, count) {
    const messages = [];
    await waitUntil(`${count} messages have come`, async () => {
      messages.push(...(await queue.receive({ ...EVERYTHING, MaxNumberOfMessages: 10 })));
      return messages.length >= count;
    });
    return messages;
  }

  it("are compiled for a subscriber, and not for its events or calls", async (t) => {
    const node = await startDaemon(t, { program: built("tests/counting/trestle-counting") });
    const header = http({ HeaderParameters: { "x-n": wrap("$string(7)") } });
    const input = { ...IN_TURN, ...jsonata("$events.Data + 1"), ...header };
    const { put, webhook } = await createRoute(t, node, input);
    await put(...range(50));
    const calls = await webhook.waitForCalls(50);
    assert.deepEqual([calls[49].text, calls[49].headers["x-n"]], ["50", "7"]);
    await node.stop();

    // Once to check the request, and once to deliver.
    for (const source of [/compiling .*events\.Data/g, /compiling .*string\(7\)/g]) {
      assert.equal(node.stderr.match(source).length, 2);
    }
  });

  it("reshape each event, from its data, metadata and system metadata", async (t) => {
    const input = jsonata(`{"total": $sum($events.Data.items.(price * count)),
      "tenant": $events.Metadata.tenant, "id": $events.SystemMetadata."aws:EventId", "root": $}`);
    const { bus, controls, received } = await createRoute(t, daemon, input);
    const items = [2, 3].map((count) => ({ price: 1.5, count }));
    const entry = jsonEntry({ items }, { metadata: { tenant: "t" } });
    const [{ EventId }] = await publish(daemon, bus, [entry]);

    assert.deepEqual(await received(), [{ total: 7.5, tenant: "t", id: EventId }]);
    assert.deepEqual((await controls.describe()).Transformer, input.Transformer);
  });

  it("give a string without quotes, unless it must be JSON and is not", async (t) => {
    const input = jsonata("$events.Data");
    const { bus, webhook, put, controls } = await createRoute(t, daemon, {
      ...input,
      ...FIFO,
      ...STOPPED,
    });
    const queue = await createQueue(daemon);
    await subscribe(daemon, bus, queue.arn, { ...input, ...FIFO });
    await put("plain words", '{"a":1}', 7);
    await publish(daemon, bus, [rawEntry("bytes", { type: "application/octet-stream", group: "g" })]);
    await controls.resume();

    const base64 = btoa("bytes");
    assert.deepEqual(await webhook.waitForDelivered(4), ["plain words", { a: 1 }, 7, base64]);
    const bodies = (await receive(queue, 4)).map(({ Body }) => Body);
    assert.deepEqual(bodies, ["plain words", '{"a":1}', "7", base64]);
  });

  it("that throw or give nothing fail only their event, with the cause", async (t) => {
    const input = jsonata("$events.Data.(skip ? nothing : null = n ? null : n + 1)");
    const { put, controls, received } = await createRoute(t, daemon, {
      ...input,
      ...FIFO,
      ...retrying(0),
    });
    await put({ n: 1 }, { n: "two" }, { skip: true }, { n: null }, { n: 5 });

    assert.deepEqual(await received(), [2, 6]);
    const failures = await controls.waitForFailures(3);
    assert.deepEqual(failures.map(dataOf), [{ n: "two" }, { skip: true }, { n: null }]);
    for (const [i, cause] of [/T2001/, /no value/, /null/].entries()) {
      assert.equal(failures[i].ErrorCode, "INPUT_TRANSFORMATION_FAILURE");
      assert.match(failures[i].ErrorMessage, cause);
    }
    assert.doesNotMatch(daemon.stderr, /"two"/);
  });

  it("hold back only the failing group, which goes on in order once they are mended", async (t) => {
    const input = { ...jsonata("$events.Data + 0"), ...FIFO, ...STOPPED };
    const { bus, webhook, controls, received } = await createRoute(t, daemon, input);
    const entries = [1, "2", 3].map((n) => jsonEntry(n, { group: "a" }));
    await publish(daemon, bus, [...entries, jsonEntry(9, { group: "b" })]);
    await controls.resume();
    await controls.waitForStatus({ RetryingEvents: 1, PendingEvents: 2 });
    assert.deepEqual(webhook.delivered, [1, 9]);

    await controls.update(jsonata("$number($events.Data)"));
    assert.deepEqual(await received(), [1, 9, 2, 3]);
  });

  it("that never end are stopped, and others go on meanwhile", async (t) => {
    const stuck = await createRoute(t, daemon, { ...jsonata(FOR_EVER), ...retrying(0) });
    const doomed = await createRoute(t, daemon, jsonata(FOR_EVER));
    const heavy = await createRoute(t, daemon, {
      ...jsonata("$sum([1..20000].($ * $events.Data))"),
      ...FIFO,
    });
    await stuck.put(0);
    await doomed.put(...range(50));
    await heavy.put(1, 2, 3);
    await daemon.client.deleteSubscriber({ SubscriberArn: doomed.subscriber });

    assert.deepEqual(await heavy.received(), [200010000, 400020000, 600030000]);
    const [failure] = await stuck.controls.waitForFailures(1);
    assert.match(failure.ErrorMessage, /U1001/);
  });

  it("fill a call's path, query and headers, and part events that differ in them", async (t) => {
    const { webhook, put, controls, received } = await createRoute(t, daemon, {
      ...FIFO,
      ...STOPPED,
    });
    await controls.set({ TargetArn: `${webhook.url}/*` });
    const { RoleArn } = (await controls.describe()).InvokeConfiguration;
    const HttpParameters = {
      PathParameterValues: [wrap("$events.Data.shop")],
      QueryStringParameters: { [wrap("'k' & 1")]: wrap("$length($events.Data.shop)") },
      HeaderParameters: { "x-shop": wrap("$events.Data.shop"), "x-plain": "a {% 1 %}" },
      InvocationTimeoutSeconds: wrap("1000"),
    };
    await controls.update({ InvokeConfiguration: { RoleArn, HttpParameters } });
    await put(...["a/b", "a/b", "c", "a/b"].map((shop) => ({ shop })));
    await controls.resume();
    await received();

    const seen = webhook.calls.map((c) => [c.url, c.headers["x-shop"], c.payloads.length]);
    assert.deepEqual(seen, [
      ["/hook/a%2fb?k1=3", "a/b", 2],
      ["/hook/c?k1=1", "c", 1],
      ["/hook/a%2fb?k1=3", "a/b", 1],
    ]);
    assert.equal(webhook.calls[0].headers["x-plain"], "a {% 1 %}");
  });

  it("cannot add a header, or take one that is reserved or taken", async (t) => {
    const HeaderParameters = { [wrap("$events.Data[0]")]: wrap("$events.Data[1]"), taken: "x" };
    const input = { ...http({ HeaderParameters }), ...IN_TURN, ...retrying(0) };
    const { webhook, put, controls } = await createRoute(t, daemon, input);
    const bad = [["a", "b\r\nc: d"], ["a: b\r\nc", "d"], ["Host", "h"], ["taken", "y"], ["a", {}], []];
    await put(...bad, ["fine", "yes"]);

    assert.deepEqual((await controls.waitForFailures(bad.length)).map(dataOf), bad);
    const calls = await webhook.waitForCalls(1);
    assert.deepEqual(
      calls.map((call) => call.headers.fine),
      ["yes"],
    );
  });

  it("set a message's group, id and attributes from the event, not from its payload", async () => {
    const [bus, queue] = [await createBus(daemon), await createFifoQueue(daemon)];
    const SqsParameters = {
      MessageGroupId: wrap("$events.Data.customer"),
      MessageDeduplicationId: wrap("$events.Data.order"),
      MessageAttributes: { [wrap("'of-' & $events.Data.customer")]: stringAttribute(wrap("2 * 2")) },
    };
    const input = { ...jsonata("'body'"), ...FIFO, InvokeConfiguration: { SqsParameters } };
    const controls = new Controls(daemon, await subscribe(daemon, bus, queue.arn, input));
    const orders = [1, 1, 2].map((order) => ({ customer: `c${order}`, order }));
    await publish(
      daemon,
      bus,
      orders.map((order) => jsonEntry(order, { group: "g" })),
    );
    await controls.caughtUp();

    const seen = (await receive(queue, 2)).map(({ Body, Attributes, MessageAttributes }) => [
      Body,
      Attributes.MessageGroupId,
      Attributes.MessageDeduplicationId,
      Object.entries(MessageAttributes).map(([name, value]) => `${name}=${value.StringValue}`),
    ]);
    assert.deepEqual(seen.sort(), [
      ["body", "c1", "1", ["of-c1=4"]],
      ["body", "c2", "2", ["of-c2=4"]],
    ]);
  });

  it("that give no group id fail the message, rather than fall back on the event's", async () => {
    const [bus, queue] = [await createBus(daemon), await createFifoQueue(daemon)];
    const SqsParameters = { MessageGroupId: wrap("$events.Data.custmer") };
    const input = { ...retrying(0), InvokeConfiguration: { SqsParameters } };
    const controls = new Controls(daemon, await subscribe(daemon, bus, queue.arn, input));
    await publish(daemon, bus, [jsonEntry({ customer: "a" })]);
    assert.match((await controls.waitForFailures(1))[0].ErrorMessage, /MessageGroupId/);
  });

  it("have their stack, whatever the limit that the daemon starts with", async (t) => {
    const own = await startDaemon(t, { wrapper: ["prlimit", "--stack=1048576"] });
    const deep = "($f := function($n) { $n = 0 ? 0 : 1 + $f($n - 1) }; $f(1000000))";
    const input = { ...jsonata(`$events.Data ? $parse($events.Data) : ${deep}`), ...retrying(0) };
    const { put, controls } = await createRoute(t, own, input);
    await put("[".repeat(40_000) + "]".repeat(40_000), "");
    await controls.waitForFailures(2);
  });

  it("keep memory bounded when large results are followed by failures", async (t) => {
    const own = await startDaemon(t);
    const large = jsonata("($a := $pad('', 4000); $join([1..1000].$a))");
    const failing = http({ HeaderParameters: { a: wrap("$error('no')") } });
    const input = { ...large, ...failing, ...batching(100), ...retrying(0) };
    const { put, controls } = await createRoute(t, own, input);
    await put(...range(100));
    await controls.waitForFailures(100);
    const peak = memoryOf(own, "VmHWM");
    assert.ok(process.env.TRESTLE_SANITIZED || peak < 250 * MiB, `${peak / MiB} MiB`);
  });

  it("set a forwarded event's group and metadata, or fail it if those are not valid", async () => {
    const [source, target] = [await createBus(daemon), await createBus(daemon)];
    const EventBusV2Parameters = {
      Metadata: { from: wrap("$events.SystemMetadata.EventGroupId") },
      SystemMetadata: { EventGroupId: wrap("$events.Data.to") },
    };
    const input = { ...jsonata("'hello ' & $events.Data.to"), ...FIFO, ...batching(5) };
    Object.assign(input, retrying(185));
    input.InvokeConfiguration = { EventBusV2Parameters };
    const controls = new Controls(daemon, await subscribe(daemon, source, target, input));
    const values = [{ to: "x" }, {}, { to: "y" }];
    await publish(
      daemon,
      source,
      values.map((value) => jsonEntry(value, { group: "g" })),
    );
    await controls.caughtUp();

    const seen = (await readBus(daemon, target)).map(({ Data, Metadata, SystemMetadata }) => [
      Data,
      Metadata.from,
      SystemMetadata.EventGroupId,
    ]);
    assert.deepEqual(seen, [
      ["hello x", "g", "x"],
      ["hello y", "g", "y"],
    ]);
    const [failure] = await controls.waitForFailures(1);
    assert.match(failure.ErrorMessage, /eventGroupId/i);
  });

  it("are refused at create for their syntax, with the member and the position", async () => {
    const bus = await createBus(daemon);
    for (const [input, reason] of [
      [jsonata("1 + ) "), /the Transformer: S02\d\d at position 8\b/],
      [http({ HeaderParameters: { a: wrap("'open") } }), /HeaderParameters: S0101 at position/],
      [{ Transformer: { Type: "JSONATA" } }, /JsonataConfiguration is required/],
    ]) {
      await refused(subscribe(daemon, bus, "http://127.0.0.1:9/", input), "InvalidInput", reason);
    }
  });

  it("are refused at create if together they would take long to compile", async () => {
    const regex = wrap("$string($contains('a', /(?:ab?){1500}/))");
    const QueryStringParameters = Object.fromEntries(range(40).map((n) => [`k${n}`, regex]));
    const input = http({ QueryStringParameters });
    const creating = subscribe(daemon, await createBus(daemon), "http://127.0.0.1:9/", input);
    await refused(creating, "InvalidInput", /together are too complex/);
  });

  it("are set and cleared from the command line, and their results are logged", async (t) => {
    const { bus, webhook, put } = await createRoute(t, daemon, STOPPED);
    const name = uniqueName("transforming");
    const on = ["--bus", nameOf(bus)];
    const options = ["--url", webhook.url, "--transform", "$events.Data * 2", "--log-level", "info"];
    await trestle(daemon, ["subscriber", "create", name, ...on, ...options, "--log-payloads", "always"]);
    await put(21);
    assert.deepEqual(await webhook.waitForDelivered(1), [42]);
    await waitUntil("the log has the attempt", async () => {
      const { stdout } = await trestle(daemon, ["subscriber", "logs", name, ...on]);
      return stdout.includes('"target_input":42,"event_detail":21');
    });

    await trestle(daemon, ["subscriber", "update", name, ...on, "--clear", "transform"]);
    await put(5);
    assert.deepEqual(await webhook.waitForDelivered(2), [42, 5]);
  });
});
