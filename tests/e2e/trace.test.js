// TraceEvent and `trestle trace`: each fate, the ways between stops, and who sees what.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { before, describe, it } from "node:test";
import { inspect } from "node:util";
import { LOCAL_TARGETS, createAccounts, createKey, share } from "./support/accounts.js";
import { WAITING, arnOf } from "./support/aws-kinds.js";
import { startAwsMock } from "./support/aws-mock.js";
import { FROM_HORIZON, createBus, jsonEntry, publish } from "./support/bus.js";
import { range, rawEntry, subscribe } from "./support/bus.js";
import { fails, json, nameOf, saved, trestle } from "./support/cli.js";
import { ACCOUNT, ROOT_KEY } from "./support/client.js";
import { DAY, restartAt } from "./support/clock.js";
import { startCluster } from "./support/cluster.js";
import { Contract, REJECTING } from "./support/contracts.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { errorOf, refused } from "./support/expect.js";
import { createPipe, filtering as pipeFilter } from "./support/pipes.js";
import { LONG_LEASE, NO_LEASE, createQueue, deadLettersTo } from "./support/queue.js";
import { startMove, withDeadLetters } from "./support/queue.js";
import { invoking } from "./support/remote-route.js";
import { IN_TURN, STOPPED, createRoute, refusing, subscribeWebhook } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { Controls, byId, filtering, retrying } from "./support/subscriber.js";
import { REMOTE_KEY, leadingTo, targetsText } from "./support/targets-file.js";
import { outline, trace, traced } from "./support/trace.js";
import { gate, waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const wanting = (type) => filtering({ DATA: { type: [type] } });
const put = async (caller, bus, value = {}, options = {}) =>
  (await publish(caller, bus, [jsonEntry(value, options)]))[0];
const refusingBad = (status) => refusing((payload) => payload === "bad", status);

describe("a trace", { concurrency: true }, () => {
  const scope = suiteScope();
  let mock, daemon;

  before(async () => {
    mock = await startAwsMock(scope, REMOTE_KEY);
    const map = targetsText({ "arn:aws:*:*:123456789012:": leadingTo(mock.url) });
    const args = [...LOCAL_TARGETS.args, "--targets", saved(scope, map)];
    daemon = await new Daemon(scope, { args }).start();
  });

  /** Waits for an event's only fate, and returns it. */
  const fateOf = async (event, state, matched = "MATCHED") =>
    (await traced(daemon, event, `${matched}(${state})`))[0].Fates[0];

  it("shows the publisher, the payload, and each filter as it then was", async (t) => {
    const { bus, webhook, controls } = await createRoute(t, daemon, wanting("a"));
    const other = await subscribeWebhook(t, daemon, bus, { Name: "other", ...wanting("b") });
    const event = await put(daemon, bus, { type: "a" });
    await controls.update(wanting("b"));
    await other.controls.update(wanting("a"));
    await subscribeWebhook(t, daemon, bus);
    const [stop] = await traced(daemon, event, "MATCHED(DELIVERED FILTERED_OUT NOT_OFFERED)");
    const publisher = { Account: ACCOUNT, AccessKeyId: ROOT_KEY.accessKeyId, Address: "127.0.0.1" };
    assert.deepEqual(stop.Publisher, publisher);
    assert.deepEqual([stop.Arn, stop.Id], [bus, event.EventId]);
    assert.deepEqual(JSON.parse(stop.Event).Data, { type: "a" });
    assert.equal(stop.Fates[0].TargetArn, new URL(webhook.url).origin);
    assert.equal(stop.Fates[1].Detail, 'type is "a"; other wants "b"');
    assert.match(stop.Fates[2].Detail, /created after/);

    assert.equal(outline(await trace(daemon, event, { Name: "other" })), "MATCHED(FILTERED_OUT)");
    assert.equal((await trace(daemon, event, { MaxFates: 1 })).Stops[0].FatesLeftOut, 2);
  });

  it("names the nearest filter of an event that only an archive took", async () => {
    const [bus, queue] = [await createClassicBus(daemon), await createQueue(daemon)];
    for (const [Name, source, ...types] of [
      ["billing", "bank", "order.crated"],
      ["shipping", "shop", "order.shipped", "order.lost"],
      ["fulfilment", "shop", "order.created"],
    ]) {
      const EventPattern = JSON.stringify({ source: [source], "detail-type": types });
      await bus.route({ Arn: queue.arn }, { Name, EventPattern });
    }
    await bus.addArchive();
    const [id] = await bus.putEntries([bus.entry({}, { DetailType: "order.crated" })]);
    const filtered = "FILTERED_OUT FILTERED_OUT FILTERED_OUT";
    const [{ Nearest }] = await traced(daemon, id, `UNMATCHED(FORWARDED>STORED ${filtered})`);
    assert.equal(Nearest.Text, 'detail-type is "order.crated"; fulfilment wants "order.created"');
    assert.deepEqual([Nearest.Name, Nearest.Field], ["fulfilment", "detail-type"]);
    const { stdout } = await trestle(daemon, `trace ${id}`);
    assert.match(stdout, /^ {2}unmatched +detail-type is "order.crated"; fulfilment wants "order/m);
    assert.match(stdout, /^ {2}published .* by account \d+ with \w+ from 127.0.0.1$/m);
    assert.equal((await json(daemon, `trace ${id}`)).Stops[0].Nearest.Text, Nearest.Text);
  });

  it("tells the story of a typo: counted, traced, reported, and then rejected", async () => {
    const bus = await createClassicBus(daemon);
    const EventPattern = JSON.stringify({ "detail-type": ["order.created"] });
    const { received } = await bus.routeToQueue({}, { Name: "fulfilment", EventPattern });
    const [good, typo] = ["order.created", "order.crated"].map((DetailType) =>
      bus.entry({ order: 7 }, { DetailType }),
    );
    const [, id] = await bus.putEntries([good, typo]);

    const { Count, Types } = await waitUntil("it is counted", async () => {
      const census = await callTrestle(daemon, "ListUnmatchedEvents", { EventBusArn: bus.arn });
      return census.Count > 0 && census;
    });
    assert.deepEqual([Count, Types[0].Type, Types[0].SampleEventIds], [1, "order.crated", [id]]);
    const why = 'detail-type is "order.crated"; fulfilment wants "order.created"';
    assert.ok((await trestle(daemon, `trace ${id}`)).stdout.includes(`unmatched      ${why}`));

    const contract = new Contract(daemon, bus.arn);
    await contract.call("PutContract", { UnknownTypes: "REPORT" });
    await contract.approve("order.created");
    assert.match((await trestle(daemon, `trace ${id}`)).stdout, /contract +.*did you mean/);

    await contract.call("PutContract", REJECTING);
    const { Entries } = await bus.events.putEvents({ Entries: [typo, good] });
    assert.equal(Entries[0].ErrorCode, "ContractViolation");
    assert.match(Entries[0].ErrorMessage, /order.crated.*did you mean `order.created`/);
    await traced(daemon, Entries[1], "MATCHED(FORWARDED>WAITING)");
    assert.equal((await received()).length, 2);
  });

  it("explains metadata and bytes, and keeps control characters off the terminal", async (t) => {
    const filters = filtering({ DATA: { a: [1] }, METADATA: { tenant: ["x"] } });
    const { bus } = await createRoute(t, daemon, { Name: "picky", ...filters });
    const [tenant, bytes] = await publish(daemon, bus, [
      jsonEntry({ a: 1, b: "\u009b\u001b[2J" }, { metadata: { tenant: "y" } }),
      rawEntry("1", { type: "application/octet-stream", metadata: { tenant: "x" } }),
    ]);
    const textOf = async (event) => (await trace(daemon, event)).Stops[0].Nearest.Text;
    assert.equal(await textOf(tenant), 'Metadata.tenant is "y"; picky wants "x"');
    assert.equal(await textOf(bytes), "the data is bytes, and must be JSON for picky");
    assert.doesNotMatch((await trestle(daemon, `trace ${tenant.EventId}`)).stdout, /[^\n -~]/);
  });

  it("tells in flight from delivered, and retrying from waiting behind", async (t) => {
    const answer = gate();
    const route = await createRoute(t, daemon, IN_TURN, (call) =>
      call.json === "slow" ? answer : refusingBad()(call),
    );
    const [slow, bad, next] = await route.put("slow", "bad", "next");
    await fateOf(slow, "IN_FLIGHT");
    assert.equal((await fateOf(next, "WAITING")).BehindEventId, slow.EventId);
    answer.open(200);
    assert.match((await fateOf(bad, "RETRYING")).ErrorMessage, /500/);
    assert.equal(outline(await trace(daemon, slow)), "MATCHED(DELIVERED)");
    const far = (await route.put(...range(300))).at(-1);
    assert.equal((await fateOf(far, "WAITING")).BehindEventId, bad.EventId);

    await route.controls.skip(byId(bad));
    assert.equal((await fateOf(bad, "FAILED")).ErrorCode, "SKIPPED");
    await fateOf(next, "DELIVERED");
    await route.controls.pause();
  });

  it("follows a failure to its redrive, discard or abandonment", async (t) => {
    let status = 500;
    const { put, controls, subscriber } = await createRoute(t, daemon, retrying(0), () => status);
    const [redriven, discarded, abandoned] = await put(1, 2, 3);
    await controls.waitForFailures(3);
    assert.match((await fateOf(redriven, "FAILED")).ErrorMessage, /500/);
    status = 200;
    await controls.pause();
    await controls.redrive(byId(redriven));
    await fateOf(redriven, "REDRIVING");
    await controls.resume();
    await controls.discard(byId(discarded));
    const [delivered] = await put(4);
    await fateOf(redriven, "REDRIVEN");
    await fateOf(delivered, "DELIVERED");
    await controls.pause();
    const [owed] = await put(5);
    assert.equal((await fateOf(owed, "WAITING")).Detail, "it is paused");

    await daemon.client.deleteSubscriber({ SubscriberArn: subscriber });
    await fateOf(redriven, "REDRIVEN");
    await fateOf(discarded, "DISCARDED");
    assert.ok((await fateOf(abandoned, "ABANDONED")).Attempts > 0);
    assert.equal((await fateOf(delivered, "DELIVERED")).Deleted, true);
    await fateOf(owed, "ABANDONED");
    await traced(daemon, (await put(6))[0], "UNMATCHED");
  });

  it("does not take a jump for a delivery", async (t) => {
    const { bus, put, controls } = await createRoute(t, daemon, {}, refusingBad());
    const [early] = await put("early");
    await fateOf(early, "DELIVERED");
    await controls.pause();
    const [passed] = await put("passed");
    await controls.resume("LATEST");
    const bad = (await publish(daemon, bus, [jsonEntry("bad")]))[0];
    await fateOf(bad, "RETRYING");
    await controls.seek("LATEST");
    await fateOf(early, "DELIVERED");
    await fateOf(passed, "SKIPPED");
    await fateOf(bad, "SKIPPED");

    await controls.pause();
    await controls.seek("HORIZON");
    await traced(daemon, early, "MATCHED(WAITING DELIVERED)");
    await fateOf(passed, "WAITING");
  });

  it("says unknown where a jump could not keep a large cursor", async (t) => {
    const odd = refusing((n) => n % 2 === 1);
    const { bus, controls } = await createRoute(t, daemon, IN_TURN, odd);
    const entries = range(32).map((n) => jsonEntry(n, { group: `g${n}` }));
    const events = await publish(daemon, bus, entries);
    await controls.waitForStatus({ RetryingEvents: 16, PendingEvents: 16 });
    await fateOf(events[30], "DELIVERED");
    await controls.pause();
    await controls.resume("LATEST");
    await fateOf(events[0], "DELIVERED");
    await fateOf(events[1], "UNKNOWN");
  });

  it("keeps a discard apart from the delivery that a later seek makes", async (t) => {
    let status = 500;
    const { put, controls } = await createRoute(t, daemon, retrying(0), () => status);
    const [event] = await put(1);
    await controls.waitForFailures(1);
    await controls.discard();
    await controls.seek("LATEST");
    await fateOf(event, "DISCARDED");
    status = 200;
    await waitPast(Date.now());
    await controls.seek("HORIZON");
    await traced(daemon, event, "MATCHED(DISCARDED DELIVERED)");
  });

  /** An event that was offered once for each status, with a seek back between. */
  async function offeredAgain(t, ...statuses) {
    const route = await createRoute(t, daemon, retrying(0), ({ index }) => statuses[index] ?? 400);
    const [event] = await route.put(1);
    for (const n of range(statuses.length)) {
      if (n > 0) await route.controls.seek("HORIZON");
      await waitUntil("it is offered", () => route.webhook.calls.length > n);
      await route.controls.caughtUp();
      await waitUntil("that is recorded", async () =>
        /^MATCHED\(((FAILED|DELIVERED) ?)+\)$/.test(outline(await trace(daemon, event))),
      );
    }
    return { event, ...route };
  }

  for (const statuses of [[400, 200], [200, 400], [400, 200, 400], [400, 400, 400]]) {
    it(`tells whether seeks that met ${statuses} delivered, whatever follows`, async (t) => {
      const rest = statuses.includes(200) ? " DELIVERED" : "";
      const { event, controls, webhook } = await offeredAgain(t, ...statuses);
      await traced(daemon, event, `MATCHED(FAILED${rest})`);
      await controls.redrive();
      await waitUntil("it is redriven", () => webhook.calls.length > statuses.length);
      await traced(daemon, event, `MATCHED(FAILED${rest})`);
      await controls.discard();
      await traced(daemon, event, `MATCHED(DISCARDED${rest})`);

      const other = await offeredAgain(t, ...statuses);
      await daemon.client.deleteSubscriber({ SubscriberArn: other.subscriber });
      await traced(daemon, other.event, `MATCHED(ABANDONED${rest})`);
    });
  }

  it("keeps a delivery beside the dead letter or the copy that a seek makes", async (t) => {
    const queue = await createQueue(daemon);
    const { event, controls } = await offeredAgain(t, 200);
    await controls.update({ OnFailureConfiguration: { Arn: queue.arn } });
    await controls.seek("HORIZON");
    await traced(daemon, event, "MATCHED(DEAD_LETTERED>WAITING DELIVERED)");
    await controls.set({ TargetArn: queue.arn });
    await controls.seek("HORIZON");
    await traced(daemon, event, "MATCHED(DEAD_LETTERED>WAITING FORWARDED>WAITING DELIVERED)");
  });

  it("knows an EndPoint, a later start and a disabled rule", async (t) => {
    const bus = await createBus(daemon);
    const between = (PointInTimeConfiguration) =>
      subscribeWebhook(t, daemon, bus, {
        StartingPosition: "POINT_IN_TIME",
        PointInTimeConfiguration,
      });
    const EndPoint = new Date();
    await waitPast(EndPoint);
    const event = await put(daemon, bus);
    await waitPast(Date.now());
    const StartingPoint = new Date();
    await put(daemon, bus);
    await between({ PointType: "HORIZON", EndPoint });
    await between({ PointType: "TIMESTAMP", StartingPoint });
    const [{ Fates }] = await traced(daemon, event, "UNMATCHED(NOT_OFFERED NOT_OFFERED)");
    assert.match(Fates.map(({ Detail }) => Detail).join(), /EndPoint.*starts at a later/);

    const classic = await createClassicBus(daemon);
    const { Name } = await classic.routeToQueue({}, { State: "DISABLED" });
    const [id] = await classic.put({});
    await classic.call("enableRule", { Name });
    assert.match((await fateOf(id, "NOT_OFFERED", "UNMATCHED")).Detail, /disabled/);
  });

  it("judges a filter as its subscriber does: undecided, or for a replayed event", async (t) => {
    const fields = range(20).map((n) => `f${n}`);
    const array = `"a":${JSON.stringify(fields.map((field) => ({ [field]: 1 })))}`;
    const a = Object.fromEntries(fields.map((field) => [field, [1]]));
    const { bus } = await createRoute(t, daemon, filtering({ DATA: { a } }));
    const [event] = await publish(daemon, bus, [rawEntry(`{${range(19).map(() => array)}}`)]);
    assert.equal((await fateOf(event, "FAILED")).ErrorCode, "FILTER_UNDECIDED");
    for (const type of ["LIVE", "REPLAY"]) {
      const filters = filtering({ SYSTEM_METADATA: { "aws:DeliveryType": [type] } });
      await subscribeWebhook(t, daemon, bus, { Name: type, ...FROM_HORIZON, ...filters });
    }
    const [{ Fates }] = await traced(daemon, event, "MATCHED(FAILED DELIVERED FILTERED_OUT)");
    assert.equal(Fates[1].Name, "REPLAY");
  });

  it("calls an asynchronous hand-over accepted, even once the target has changed", async () => {
    const bus = await createBus(daemon);
    const lambda = (status) => arnOf.lambda(mock.resource(() => ({ status, body: "null" })).name);
    const controls = new Controls(daemon, await subscribe(daemon, bus, lambda(202)));
    await subscribe(daemon, bus, lambda(200), invoking({ LambdaParameters: WAITING }));
    const event = await put(daemon, bus);
    const [{ Fates }] = await traced(daemon, event, "MATCHED(ACCEPTED DELIVERED)");
    assert.equal(Fates[0].Detail, "accepted, outcome unknown");
    await controls.set({ TargetArn: (await createQueue(daemon)).arn });
    const [after] = await traced(daemon, event, "MATCHED(ACCEPTED DELIVERED)");
    assert.equal(after.Fates[0].TargetArn, undefined);
  });

  it("does not blame a rule's new target for what happened at the old one", async (t) => {
    const [old, next] = [await startWebhook(t, () => 400), await startWebhook(t, () => 400)];
    const bus = await createClassicBus(daemon);
    const { Name, controls } = await bus.route({ Arn: old.url });
    const [failed, discarded] = await bus.put({}, {});
    await controls.waitForFailures(2);
    await bus.call("putTargets", { Rule: Name, Targets: [{ Id: "t", Arn: next.url }] });
    await controls.discard({ EventIds: [discarded] });
    for (const fate of [await fateOf(failed, "FAILED"), await fateOf(discarded, "DISCARDED")]) {
      assert.equal(fate.TargetArn, undefined);
      assert.match(fate.Detail, /failure list.*; its target has changed since the event came$/);
    }
    const [later] = await bus.put({});
    assert.equal((await fateOf(later, "FAILED")).TargetArn, new URL(next.url).origin);
  });

  it("follows forwards both ways, into a queue and through its dead letters", async () => {
    const [first, second] = [await createBus(daemon), await createBus(daemon)];
    const dead = await createQueue(daemon);
    const queue = await createQueue(daemon, deadLettersTo(dead, 2));
    await subscribe(daemon, first, second);
    await subscribe(daemon, second, queue.arn);
    const events = await publish(daemon, first, range(300).map((n) => jsonEntry(n)));
    await queue.waitForCounts({ visible: 300 });
    const way = "MATCHED(FORWARDED>MATCHED(FORWARDED>";
    const far = await traced(daemon, events[299], `${way}WAITING))`);
    const back = await trace(daemon, far[1].Id);
    assert.deepEqual([back.AskedStop, back.Stops[0].Id], [1, events[299].EventId]);
    assert.equal(JSON.parse(back.Stops[1].Event).Data, 299);
    assert.equal((await trace(daemon, far[2].Id)).Stops[0].Event, "299");
    await queue.call("purgeQueue");
    await traced(daemon, events[299], `${way}PURGED))`);

    const event = await put(daemon, first);
    const message = await queue.next(LONG_LEASE);
    assert.equal((await traced(daemon, event, `${way}IN_FLIGHT))`))[2].Id, message.MessageId);
    await queue.hide(message, 0);
    await queue.next(NO_LEASE);
    assert.equal((await traced(daemon, event, `${way}WAITING))`))[2].ReceiveCount, 2);
    await queue.receive();
    await traced(daemon, event, `${way}DEAD_LETTERED(DEAD_LETTERED>WAITING)))`);
    await startMove(dead);
    await queue.take(1);
    const andBack = "DEAD_LETTERED(DEAD_LETTERED>MOVED(FORWARDED>DELETED))";
    const stops = await traced(daemon, message, andBack);
    assert.deepEqual(stops.map(({ ReceiveCount }) => ReceiveCount), [2, 0, 1]);
    const { stdout } = await trestle(daemon, `trace ${far[1].Id}`);
    assert.match(stdout, new RegExp(`^ {4}bus ${nameOf(second)} .* <- this one$`, "m"));
  });

  it("tells a queue's delayed, deleted and purged messages apart", async () => {
    const queue = await createQueue(daemon);
    const delayed = await queue.send("later", { DelaySeconds: 900 });
    const deleted = await queue.send("now");
    await queue.next(NO_LEASE);
    await queue.take(1);
    await traced(daemon, delayed, "DELAYED");
    await queue.call("purgeQueue");
    await traced(daemon, delayed, "PURGED");
    const [stop] = await traced(daemon, deleted, "DELETED");
    assert.deepEqual([stop.ReceiveCount, stop.Event], [2, undefined]);
  });

  it("does not take a large purge for deletes", async () => {
    const [bus, queue] = [await createBus(daemon), await createQueue(daemon)];
    await Promise.all(range(21).map(() => subscribe(daemon, bus, queue.arn)));
    const first = await queue.send("first");
    await queue.next(LONG_LEASE);
    await queue.send("second");
    await queue.take(1);
    await publish(daemon, bus, range(200).map((n) => jsonEntry(n)));
    await queue.waitForCounts({ visible: 4200 });
    await queue.call("purgeQueue");
    await traced(daemon, first, "UNKNOWN");
  });

  it("does not take the failures of a long list for deliveries once it is deleted", async () => {
    const [a, b] = [await createBus(daemon), await createBus(daemon)];
    await subscribe(daemon, a, b);
    const SubscriberArn = await subscribe(daemon, b, a);
    const events = await publish(daemon, a, range(4097).map((n) => jsonEntry(n)));
    await traced(daemon, events[4096], "MATCHED(FORWARDED>MATCHED(FAILED))");
    await new Controls(daemon, SubscriberArn).caughtUp();
    await daemon.client.deleteSubscriber({ SubscriberArn });
    await traced(daemon, events[0], "MATCHED(FORWARDED>MATCHED(ABANDONED))");
    const ends = await Promise.all(events.slice(-2).map((event) => trace(daemon, event)));
    assert.deepEqual(ends.map(({ Stops }) => Stops[1].Fates[0].State), ["ABANDONED", "UNKNOWN"]);
  });

  it("follows a failed event to its dead-letter queue", async (t) => {
    const dead = await createQueue(daemon);
    const input = { ...retrying(0), OnFailureConfiguration: { Arn: dead.arn } };
    const [event] = await (await createRoute(t, daemon, input, () => 500)).put(1);
    await traced(daemon, event, "MATCHED(DEAD_LETTERED>WAITING)");
  });

  it("follows a pipe, and knows what its filter dropped", async () => {
    const bus = await createClassicBus(daemon);
    const lambda = arnOf.lambda(mock.resource(() => ({ body: "null" })).name);
    for (const [target, expected] of [
      [bus.arn, "PIPED(FORWARDED>UNMATCHED)"],
      [lambda, "PIPED(DELIVERED)"],
    ]) {
      const queue = await createQueue(daemon);
      const [kept, dropped] = await queue.sendAll(['{"n":1}', '{"n":2}']);
      const SourceParameters = pipeFilter({ body: { n: [1] } });
      const { Name } = await createPipe(daemon, queue, target, { SourceParameters });
      const stops = await traced(daemon, kept, expected);
      assert.equal(stops[0].Fates[0].Name, Name);
      await traced(daemon, dropped, "FILTERED_OUT(FILTERED_OUT)");
      await traced(daemon, stops.at(-1).Id, expected);
    }
  });

  it("names the pipe that keeps failing a message, also once that is a dead letter", async (t) => {
    const queue = await createQueue(daemon, { VisibilityTimeout: 1 });
    const { Name } = await createPipe(daemon, queue, (await startWebhook(t, () => 400)).url);
    const message = await queue.send("{}");
    const told = new RegExp(`pipe ${Name} reads this queue, and its last failure.* 400`);
    const detail = async () => (await trace(daemon, message)).Stops[0].Detail ?? "";
    await waitUntil("the failure is told", async () => told.test(await detail()), 20_000);
    await queue.set(deadLettersTo(await createQueue(daemon)));
    const [stop, dead] = await traced(daemon, message, "DEAD_LETTERED(DEAD_LETTERED>WAITING)");
    assert.match(stop.Detail, told);
    assert.equal(dead.Detail, undefined);
  });

  it("says how to find a copy once the bus or queue that gave its id is deleted", async () => {
    const { source, dead } = await withDeadLetters(daemon, ["poison"]);
    const { MessageId } = await dead.next(NO_LEASE);
    await source.call("deleteQueue");
    await fails(daemon, `trace ${MessageId}`, /even if a copy still bears it.*trestle queue peek/s);
    assert.ok((await trestle(daemon, `queue peek ${dead.name}`)).stdout.includes(MessageId));

    const [first, second] = [await createClassicBus(daemon), await createClassicBus(daemon)];
    const { Name } = await first.route({ Arn: second.arn });
    const [id] = await first.put({});
    await second.waitForEvents(1);
    await first.call("removeTargets", { Rule: Name, Ids: ["t"] });
    await first.call("deleteRule", { Name });
    await first.events.deleteEventBus({ Name: first.name });
    await fails(daemon, `trace ${id}`, /trestle read --json/);
    const copy = await json(daemon, `read ${second.name} --pattern {"id":["${id}"]}`);
    await traced(daemon, copy.SystemMetadata["aws:EventId"], "UNMATCHED");
  });

  it("follows an archive and a replay both ways", async () => {
    const bus = await createClassicBus(daemon);
    const archive = await bus.addArchive();
    const [id] = await bus.put({});
    const [chosen] = [await bus.routeToQueue(), await bus.routeToQueue()];
    await archive.waitForCount(1);
    await (await archive.replay({ FilterArns: [chosen.arn] })).reaches("COMPLETED");
    const again = "MATCHED(FORWARDED>WAITING NOT_OFFERED NOT_OFFERED)";
    const whole = `UNMATCHED(FORWARDED>STORED(FORWARDED>${again}) NOT_OFFERED NOT_OFFERED)`;
    const stops = await traced(daemon, id, whole);
    assert.equal(stops[1].Fates[0].Kind, "REPLAY");
    assert.match(stops[2].Fates[2].Detail, /replayed for other rules/);
    assert.equal((await traced(daemon, stops[2].Id, whole))[0].Id, id);

    await bus.events.deleteArchive({ ArchiveName: archive.ArchiveName });
    assert.equal((await trace(daemon, stops[2].Id)).Stops[0].Id, id);
  });

  it("ends at a loop, at a duplicate's original, and at 64 stops", async () => {
    const [a, b] = [await createBus(daemon), await createBus(daemon)];
    await Promise.all([subscribe(daemon, a, b), subscribe(daemon, b, a)]);
    const stops = await traced(daemon, await put(daemon, a), "MATCHED(FORWARDED>MATCHED(FAILED))");
    assert.equal(stops[1].Fates[0].ErrorCode, "LOOP_DETECTED");

    const [wide, sink] = [await createBus(daemon), await createBus(daemon)];
    const SystemMetadata = { DeduplicationId: "same" };
    await subscribe(daemon, wide, sink, invoking({ EventBusV2Parameters: { SystemMetadata } }));
    const original = await put(daemon, wide);
    await traced(daemon, original, "MATCHED(FORWARDED>UNMATCHED)");
    await traced(daemon, await put(daemon, wide), "MATCHED(DUPLICATE>UNMATCHED)");

    const queue = await createQueue(daemon);
    await Promise.all(range(300).map(() => subscribe(daemon, sink, queue.arn)));
    const event = await put(daemon, sink);
    await queue.waitForCounts({ visible: 300 });
    const { Stops, Truncated } = await trace(daemon, event);
    assert.deepEqual([Stops.length, Stops[0].FatesLeftOut, Truncated], [64, 200, true]);
    assert.equal((await trace(daemon, original)).Stops[1].FatesLeftOut, 200);
  });

  it("shows each account its own part, and a stranger nothing", async (t) => {
    const [owner, publisher, reader, stranger] = await createAccounts(daemon, 4);
    const bus = await createBus(owner);
    await share(owner, bus, publisher, "publish");
    await share(owner, bus, reader, "subscribe");
    await subscribeWebhook(t, owner, bus, wanting("wanted"));
    await subscribeWebhook(t, reader, bus, retrying(0), () => 500);
    await share(owner, bus, stranger, "subscribe");
    const event = await put(publisher, bus, { type: "secret" });
    await subscribeWebhook(t, stranger, bus, STOPPED);

    const [read] = await traced(reader, event, "STORED(FAILED)");
    assert.deepEqual([read.Publisher, read.Event], [undefined, undefined]);
    const [sent] = await traced(publisher, event, "STORED");
    assert.equal(sent.Publisher.AccessKeyId, publisher.keyId);
    const [all] = await traced(owner, event, "MATCHED(UNKNOWN FILTERED_OUT)");
    assert.equal(all.Publisher.AccessKeyId, publisher.keyId);
    assert.deepEqual(Object.keys(all.Fates[0]), ["Kind", "Arn", "Name", "State", "Detail"]);

    const looker = await createKey(owner, { Preset: "read-only" });
    const looked = await traced(looker, event, "MATCHED(UNKNOWN FILTERED_OUT)");
    assert.doesNotMatch(inspect(looked, { depth: null }), /secret/);

    const answerTo = async (caller, id) =>
      String(await errorOf(trace(caller, id))).replace(id, "ID");
    for (const outsider of [stranger, daemon]) {
      assert.equal(await answerTo(outsider, event.EventId), await answerTo(outsider, randomUUID()));
    }
  });

  it("stops where a forward leaves the account, from either side", async () => {
    const [sender, receiver] = await createAccounts(daemon, 2);
    const [from, to] = [await createBus(sender), await createBus(receiver)];
    await share(receiver, to, sender, "publish");
    await subscribe(sender, from, to);
    await subscribe(receiver, to, (await createQueue(receiver)).arn);
    const [, copy] = await traced(sender, await put(sender, from), "MATCHED(FORWARDED>STORED)");
    const [first] = await traced(receiver, copy.Id, "MATCHED(FORWARDED>WAITING)");
    assert.deepEqual([first.Arn, first.Publisher], [to, { Account: sender.account }]);
  });

  it("refuses what is no id", async () => {
    await refused(trace(daemon, "nonsense"), "InvalidInput", /eventId|EventId/);
    await fails(daemon, `trace ${randomUUID()}`, /no event or message with the id/);
  });
});

it("a trace survives kill -9, and says so once retention has taken the event", async (t) => {
  const daemon = await startDaemon(t);
  const bus = await createBus(daemon, { StorageConfiguration: { RetentionPeriodInDays: 1 } });
  const queue = await createQueue(daemon, { MessageRetentionPeriod: 60 });
  await subscribe(daemon, bus, queue.arn);
  const { subscriber } = await subscribeWebhook(t, daemon, bus, STOPPED);
  const events = await publish(daemon, bus, range(300).map((n) => jsonEntry(n)));
  await queue.waitForCounts({ visible: 300 });
  await daemon.client.deleteSubscriber({ SubscriberArn: subscriber });
  await daemon.killAndRestart();
  const stops = await traced(daemon, events[0], "MATCHED(ABANDONED FORWARDED>WAITING)");

  await restartAt(daemon, Date.now() + 2 * DAY);
  const event = await put(daemon, bus);
  assert.match((await traced(daemon, events[0], "EXPIRED"))[0].Detail, /a copy .* may remain/);
  await traced(daemon, events[299], "EXPIRED");
  await traced(daemon, event, "MATCHED(FORWARDED>WAITING)");
  await queue.waitForCounts({ visible: 1 });
  await traced(daemon, stops[1].Id, "EXPIRED");

  await restartAt(daemon, Date.now() + 31 * DAY);
  const [last] = (await queue.sendAll(range(220).map(String))).slice(-1);
  await queue.call("purgeQueue");
  await traced(daemon, last, "PURGED");
  await traced(daemon, stops[1].Id, "UNKNOWN");
});

it("what a queue has forgotten stays unknown after an older message expires late", async (t) => {
  const daemon = await startDaemon(t);
  const queue = await createQueue(daemon);
  const fill = () => queue.sendAll(range(256).map(String));
  const deleteLate = async () => {
    await fill();
    await queue.take(256);
    const sent = await queue.send("twice");
    await queue.next(NO_LEASE);
    await queue.take(1);
    return sent;
  };
  await queue.send("held");
  await queue.next(LONG_LEASE);
  const [forgotten] = [await deleteLate(), await deleteLate()];

  await restartAt(daemon, Date.now() + 31 * DAY);
  await fill();
  await queue.call("purgeQueue");
  await traced(daemon, forgotten, "UNKNOWN");
});

it("a follower gives the trace, and a new leader the same", async (t) => {
  const cluster = await startCluster(t);
  const [leader, follower] = await cluster.roles();
  const { bus, put } = await createRoute(t, follower, IN_TURN, refusingBad());
  await subscribe(follower, bus, (await createQueue(follower)).arn);
  const [bad, next] = await put("bad", "next");
  await traced(follower, bad, "MATCHED(RETRYING FORWARDED>WAITING)");
  await leader.stop();
  await cluster.leader();
  await traced(follower, bad, "MATCHED(RETRYING FORWARDED>WAITING)");
  const [stop] = await traced(follower, next, "MATCHED(WAITING FORWARDED>WAITING)");
  assert.equal(stop.Fates[0].BehindEventId, bad.EventId);
});
