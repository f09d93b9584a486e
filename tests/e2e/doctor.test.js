// Each finding, in an account of its own. metrics.test.js has those about a cluster.
import assert from "node:assert/strict";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it, test } from "node:test";
import { LOCAL_TARGETS, createAccount, share } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, subscribe } from "./support/bus.js";
import { json, nameOf, saved, trestle } from "./support/cli.js";
import { DAY, HOUR, restartAt } from "./support/clock.js";
import { startDaemon } from "./support/daemon.js";
import { mountDisk, reasonToSkip } from "./support/faults-disk.js";
import { changeKeyring, daemonWithKeys, sealedBy } from "./support/keyring.js";
import {
  follow,
  runAs,
  scrape,
  servingMetrics,
  waitForFindings,
  waitForMetrics,
} from "./support/monitoring.js";
import { createPipe } from "./support/pipes.js";
import { createQueue, deadLettersTo, withDeadLetters } from "./support/queue.js";
import { IN_TURN, inOneGroup, jsonata, subscribeWebhook } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { Controls, byId, filtering, retrying } from "./support/subscriber.js";
import { leadingTo, remoteArn, targetsText } from "./support/targets-file.js";
import { MiB } from "./support/usage.js";
import { waitPast } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

describe("the doctor", () => {
  const scope = suiteScope();
  const daemon = daemonWithKeys(scope, "cards");
  before(async () => {
    const { url } = await startWebhook(scope);
    const functions = { ...leadingTo(url), accounts: "*" };
    const map = saved(scope, targetsText({ "arn:aws:lambda": functions }));
    await daemon.start({ args: [...daemon.keyring.args, ...LOCAL_TARGETS.args, "--targets", map] });
  });

  async function begin() {
    const owner = await createAccount(daemon);
    return { owner, bus: await createBus(owner), queue: await createQueue(owner) };
  }

  it("finds nothing wrong with a healthy broker", async () => {
    const owner = await createAccount(daemon);
    const bus = await createClassicBus(owner);
    const { queue } = await bus.routeToQueue();
    await bus.addArchive();
    const last = await createQueue(owner, deadLettersTo(await createQueue(owner)));
    await createPipe(owner, queue, last);
    await subscribe(owner, await createBus(owner), last.arn, filtering({ DATA: { a: [1] } }));
    await bus.put({});
    await last.take(1);
    assert.match(await runAs(owner, "doctor --strict"), /resources: nothing is wrong\.\n$/);
    await waitForFindings(daemon);
  });

  it("finds unmatched events, and the subscriber that waits for them in vain", async () => {
    const { owner, bus, queue } = await begin();
    const arn = await subscribe(owner, bus, queue.arn, filtering({ DATA: { type: ["created"] } }));
    await publish(owner, bus, [jsonEntry({ type: "crated" })]);
    const [unmatched, never] = await waitForFindings(owner, "UNMATCHED_EVENTS", "NEVER_MATCHED");
    assert.deepEqual([unmatched.Arn, unmatched.Severity], [bus, "PROBLEM"]);
    assert.deepEqual([never.Arn, never.Severity], [arn, "WARNING"]);
    assert.match(never.Message, /offered 1 event\./);
    assert.match(await follow(owner, unmatched), /crated/);
    assert.match(await follow(owner, never), /created/);
    await waitForMetrics(owner, bus, { UnmatchedEvents: 1 });

    await publish(owner, bus, [jsonEntry({ type: "created" })]);
    await waitForFindings(owner, "UNMATCHED_EVENTS");
  });

  it("tells two buses of one name apart, and rule targets that never matched", async () => {
    const { owner, bus, queue } = await begin();
    const twin = await createClassicBus(owner, { Name: nameOf(bus) });
    await twin.route({ Arn: queue.arn }, { EventPattern: '{"source":["elsewhere"]}' });
    await twin.put({});
    const [unmatched, never] = await waitForFindings(owner, "UNMATCHED_EVENTS", "NEVER_MATCHED");
    assert.match(await follow(owner, unmatched), /Placed/);
    assert.match(await follow(owner, never), /^EventPattern /m);
  });

  it("finds events that a contract has only reported", async () => {
    const { owner, bus, queue } = await begin();
    await subscribe(owner, bus, queue.arn);
    await callTrestle(owner, "PutContract", { EventBusArn: bus, UnknownTypes: "REPORT" });
    await publish(owner, bus, [jsonEntry({ type: "crated" })]);
    const [finding] = await waitForFindings(owner, "CONTRACT_VIOLATIONS");
    assert.match(await follow(owner, finding), /crated/);
  });

  it("finds a function that is not waited for", async () => {
    const { owner, bus, queue } = await begin();
    const target = remoteArn("lambda", "function:ship");
    const LambdaParameters = { InvocationType: "REQUEST_RESPONSE" };
    await subscribe(owner, bus, target, { InvokeConfiguration: { LambdaParameters } });
    await createPipe(owner, queue, target);
    await waitForFindings(owner);

    await subscribe(owner, bus, target);
    await (await createClassicBus(owner)).route({ Arn: target });
    const LambdaFunctionParameters = { InvocationType: "FIRE_AND_FORGET" };
    await createPipe(owner, queue, target, { TargetParameters: { LambdaFunctionParameters } });
    const found = await waitForFindings(owner, ...Array(3).fill("INVISIBLE_FAILURES"));
    assert.match(await follow(owner, found[0]), /InvocationType +FIRE_AND_FORGET/);
    for (const one of found.slice(1)) assert.match(await follow(owner, one), /function:ship/);
  });

  it("finds a failure list, and a target that is down", async (t) => {
    const { owner, bus } = await begin();
    const webhook = await startWebhook(t, () => 400);
    const arn = await subscribe(owner, bus, `${webhook.url}/a-secret`, retrying(0));
    const [{ EventId }] = await publish(owner, bus, [jsonEntry(1)]);
    const [failed] = await waitForFindings(owner, "FAILED_EVENTS");
    assert.ok((await follow(owner, failed)).includes(EventId));
    await new Controls(owner, arn).discard({ EventIds: [EventId] });

    await webhook.close();
    await publish(owner, bus, [jsonEntry(2)]);
    const [down] = await waitForFindings(owner, "TARGET_DOWN");
    assert.doesNotMatch(down.Message, /a-secret/);
    assert.match(await follow(owner, down), /DOWN/);
  });

  it("does not blame the pattern of a subscriber that is past its EndPoint", async () => {
    const { owner, bus, queue } = await begin();
    const EndPoint = new Date();
    const PointInTimeConfiguration = { PointType: "HORIZON", EndPoint };
    const ended = { StartingPosition: "POINT_IN_TIME", PointInTimeConfiguration };
    await subscribe(owner, bus, queue.arn, ended);
    await subscribe(owner, bus, queue.arn, { ...ended, ...filtering({ DATA: { a: [1] } }) });
    await subscribe(owner, bus, queue.arn);
    await waitPast(EndPoint);
    await publish(owner, bus, [jsonEntry({ a: 1 })]);
    await queue.take(1);
    await waitForFindings(owner);
  });

  it("does not advise a redrive or discard for an event that holds its group", async (t) => {
    const { owner, bus } = await begin();
    const input = { ...IN_TURN, ...jsonata('$number("x")') };
    const { controls } = await subscribeWebhook(t, owner, bus, input);
    const [event] = await publish(owner, bus, inOneGroup([1]));
    const [held] = await waitForFindings(owner, "FAILED_EVENTS");
    assert.match(held.Message, /still retrying 1 event\..*'trestle subscriber skip'\.$/);
    assert.match(await follow(owner, held), new RegExp(`subscriber skip .*${event.EventId}`));
    await controls.skip(byId(event));
    const [failed] = await waitForFindings(owner, "FAILED_EVENTS");
    assert.match(failed.Message, /list\. Redrive or discard/);
  });

  it("finds dead letters, but not other messages that wait", async (t) => {
    const { owner, bus, queue } = await begin();
    const { source, dead } = await withDeadLetters(owner, [{ MessageBody: "poison" }]);
    await source.send("fine");
    const [finding] = await waitForFindings(owner, "DEAD_LETTERS");
    assert.equal(finding.Arn, dead.arn);
    assert.match(await follow(owner, finding), /poison/);
    await dead.call("purgeQueue");

    const { url } = await startWebhook(t, () => 400);
    await subscribe(owner, bus, url, { ...retrying(0), OnFailureConfiguration: { Arn: queue.arn } });
    await publish(owner, bus, [jsonEntry(1)]);
    const [{ Arn, Message }] = await waitForFindings(owner, "DEAD_LETTERS");
    assert.equal(Arn, queue.arn);
    assert.match(Message, /holds 1 message\./);
  });

  it("finds targets, dead-letter queues and pipes' sources that have gone", async () => {
    const { owner, bus, queue } = await begin();
    const [dead, source] = [await createQueue(owner), await createQueue(owner)];
    await subscribe(owner, bus, queue.arn, { OnFailureConfiguration: { Arn: dead.arn } });
    const other = await createQueue(owner, deadLettersTo(dead));
    await createPipe(owner, source, other);
    for (const gone of [queue, dead, source]) await gone.call("deleteQueue");
    const [target, pipe, letters] = await waitForFindings(
      ...[owner, "TARGET_MISSING", "PIPE_FAILING"],
      ...Array(2).fill("DEAD_LETTER_QUEUE_MISSING"),
    );
    assert.match(pipe.Message, /the queue does not exist/);
    for (const finding of [target, letters]) await follow(owner, finding);
    await waitForFindings(owner, "PIPE_FAILING");
  });

  it("finds a pipe failing only while it has messages", async (t) => {
    const { owner, queue } = await begin();
    await createPipe(owner, queue, (await startWebhook(t, () => 400)).url);
    await queue.send("refused");
    await waitForFindings(owner, "PIPE_FAILING");
    await queue.call("purgeQueue");
    await waitForFindings(owner);
  });

  it("finds leftovers", async () => {
    const { owner, queue } = await begin();
    const host = await createAccount(daemon);
    const shared = await createBus(host);
    await share(host, shared, owner);
    await host.client.revokeResource({ Arn: await subscribe(owner, shared, queue.arn) });
    const gone = await createClassicBus(owner);
    const { ArchiveName } = await gone.addArchive();
    await gone.events.deleteEventBus({ Name: gone.name });
    await (await createClassicBus(owner, { Name: "shop" })).addRule({ Name: "idle" });
    const codes = ["RULE_WITHOUT_TARGETS", "ARCHIVE_WITHOUT_BUS", "REVOKED_SUBSCRIBER"];
    const [rule, archive, revoked] = await waitForFindings(owner, ...codes);
    assert.equal(rule.Command, "trestle rule describe idle --bus shop");
    assert.equal(archive.Command, `trestle archive delete ${ArchiveName}`);
    await follow(owner, revoked);
    await follow(owner, archive);
    await waitForFindings(owner, codes[0]);
    assert.match(await runAs(owner, "doctor"), /0 problems, 1 warning/);
    await runAs(owner, "doctor --strict", { status: 1 });
    await waitForFindings(host);
  });

  it("gives 100 findings of a code, and counts the rest", async () => {
    const { owner, queue } = await begin();
    const bus = await createClassicBus(owner);
    const Targets = range(10).map((i) => ({ Id: `t${i}`, Arn: queue.arn }));
    for (const i of range(11)) {
      await bus.addRule({ Name: `r${i}` });
      await bus.call("putTargets", { Rule: `r${i}`, Targets });
    }
    await queue.call("deleteQueue");
    const { Findings, OmittedFindings, CheckedNodes } = await callTrestle(owner, "Diagnose", {});
    assert.deepEqual([Findings.length, OmittedFindings, CheckedNodes], [100, 10, undefined]);
  });

  it("finds a missing key, and shows root the node but not the account", async () => {
    const owner = await createAccount(daemon);
    const bus = await createBus(daemon, sealedBy("cards"));
    await changeKeyring(daemon, "takeAway", "cards");
    const [ofBus, ofNode] = await waitForFindings(daemon, "KEY_MISSING", "KEY_MISSING");
    assert.deepEqual([ofBus.Arn, ofNode.NodeId], [bus, 1]);
    assert.match(await follow(daemon, ofNode), /cards/);
    await waitForFindings(owner);

    const { stdout } = await trestle(daemon, "doctor", { status: 1 });
    assert.match(stdout, /^PROBLEM {2}KEY_MISSING\n {2}Bus .*\n {2}Next: trestle keyring/m);
    const { Findings } = await json(daemon, "doctor", { status: 1 });
    assert.ok(stdout.endsWith(`1 node: ${Findings.length} problems, 0 warnings.\n`), stdout);
    assert.deepEqual(Findings.slice(-2), [ofBus, ofNode]);
    await changeKeyring(daemon, "putBack", "cards");
    await waitForFindings(daemon);
  });
});

test("a match is remembered through a crash, and old events are found in time", async (t) => {
  const daemon = await startDaemon(t);
  const bus = await createBus(daemon);
  const queue = await createQueue(daemon, { MessageRetentionPeriod: 86400 });
  const wanting = (n) => subscribe(daemon, bus, queue.arn, filtering({ DATA: { n: [n] } }));
  const [matched, never] = [await wanting(1), await wanting(2)];
  const paused = await subscribe(daemon, bus, queue.arn, { State: "STOPPED" });
  await publish(daemon, bus, [jsonEntry({ n: 1 })]);
  await waitForMetrics(daemon, matched, { Delivered: 1 });
  await waitForFindings(daemon, "NEVER_MATCHED");

  await restartAt(daemon, Date.now() + 19 * HOUR, "kill");
  const found = await waitForFindings(daemon, "NEAR_RETENTION", "NEAR_RETENTION", "NEVER_MATCHED");
  assert.deepEqual(found.map(({ Arn }) => Arn), [queue.arn, paused, never]);
  assert.match(found[1].Message, /1[89] hours old, and its bus's retention is 24 hours/);
});

test("a failure list is found before it expires, and what was lost for a day after", async (t) => {
  const daemon = await startDaemon(t, { args: servingMetrics(t) });
  const bus = await createBus(daemon);
  const { subscriber, controls } = await subscribeWebhook(t, daemon, bus, retrying(0), () => 400);
  await publish(daemon, bus, [jsonEntry(1)]);
  await controls.waitForFailures(1);

  await restartAt(daemon, Date.now() + 3 * DAY + HOUR);
  const [near] = await waitForFindings(daemon, "NEAR_RETENTION", "FAILED_EVENTS");
  assert.match(near.Message, /on its failure list that is 3 days old/);
  assert.match(near.Command, /^trestle failures /);
  assert.deepEqual((await scrape(daemon)).values("retention_used_ratio").map(Math.floor), [3]);

  await restartAt(daemon, Date.now() + 20 * DAY);
  const [lost] = await waitForFindings(daemon, "EXPIRED_EVENTS");
  assert.equal(lost.Arn, subscriber);
  assert.match(lost.Message, /has lost 1 event to retention/);
  assert.match(lost.Command, /^trestle subscriber lag /);

  await restartAt(daemon, Date.now() + 21 * DAY + HOUR);
  await waitForMetrics(daemon, subscriber, { ExpiredEvents: 1, LagEvents: 0 });
  await waitForFindings(daemon);
});

test("the loss of unread events is found for a day, through restarts", async (t) => {
  const daemon = await startDaemon(t);
  const bus = await createBus(daemon);
  const paused = await subscribe(daemon, bus, (await createQueue(daemon)).arn, { State: "STOPPED" });
  await publish(daemon, bus, [jsonEntry(1)]);
  await restartAt(daemon, Date.now() + 20 * DAY);
  await waitForFindings(daemon, "EXPIRED_EVENTS");

  await restartAt(daemon, Date.now() + 21 * DAY - HOUR / 2);
  await new Controls(daemon, paused).seek("LATEST");
  const [lost] = await waitForFindings(daemon, "EXPIRED_EVENTS");
  assert.match(lost.Message, /has lost 1 event .* The last went 23 hours ago/);

  await restartAt(daemon, Date.now() + 21 * DAY + HOUR);
  await waitForMetrics(daemon, paused, { ExpiredEvents: 1 });
  await waitForFindings(daemon);
});

test("a disk is found low before it is full", { skip: reasonToSkip() }, async (t) => {
  const disk = await mountDisk(t);
  const daemon = await startDaemon(t, { data: join(disk, "data") });
  daemon.hasOwnDisk = true;
  await waitForFindings(daemon);
  const { bavail, bsize } = statfsSync(disk);
  writeFileSync(join(disk, "ballast"), Buffer.alloc(bavail * bsize - 11 * MiB));
  const [finding] = await waitForFindings(daemon, "LOW_DISK");
  assert.match(finding.Message, /^Node 1 has 1\d\.\d\sMiB free of 128\.0\sMiB\. /);
  await follow(daemon, finding);
  rmSync(join(disk, "ballast"));
  await waitForFindings(daemon);
});
