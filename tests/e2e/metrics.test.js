// Counters, through ListMetrics and /metrics, and the files in deploy/ that use them.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { describe, it, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { LOCAL_TARGETS, createAccount, share } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, rawEntry, subscribe } from "./support/bus.js";
import { nameOf, saved } from "./support/cli.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { transferLeadership } from "./support/cluster-faults.js";
import { Daemon, sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import {
  TOKEN,
  promtool,
  requestMetrics,
  scrape,
  servingMetrics,
  waitForFindings,
  waitForMetrics,
} from "./support/monitoring.js";
import { createPipe, pipeArn, updatePipe } from "./support/pipes.js";
import { LONG_LEASE, createQueue, numbered } from "./support/queue.js";
import { startMove, waitForMove, withDeadLetters } from "./support/queue.js";
import { createClassicBus } from "./support/rules.js";
import { inProject, suiteScope } from "./support/scope.js";
import { callTrestle, send } from "./support/signed.js";
import { Controls, retrying } from "./support/subscriber.js";
import { waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const read = (path) => readFileSync(inProject(path), "utf8");
const publishBadly = (caller, EventBusArn) =>
  caller.client.putRawEvents({ EventBusArn, Entries: [rawEntry("{")] });

describe("a broker's counters", () => {
  const args = [...servingMetrics(suiteScope()), ...LOCAL_TARGETS.args, "--threads", "3"];
  const daemon = sharedDaemon({ args });

  it("follow events from a bus to a target", async (t) => {
    const bus = await createBus(daemon);
    const webhook = await startWebhook(t, ({ body }) => (String(body).includes("bad") ? 400 : 200));
    const arn = await subscribe(daemon, bus, `${webhook.url}/a-secret`, {
      ...{ BatchConfiguration: { MaxBatchSize: 1 }, ...retrying(0) },
    });
    await publish(daemon, bus, [jsonEntry(1, { id: "a" }), jsonEntry(1, { id: "a" })]);
    await publish(daemon, bus, [jsonEntry(2), jsonEntry("bad")]);
    await publishBadly(daemon, bus);

    const counts = { EventsIn: 3, Duplicates: 1, RefusedEntries: 1, RetentionSeconds: 86400 };
    assert.ok((await waitForMetrics(daemon, bus, { Kind: "BUS", ...counts })).BytesIn > 8);
    const row = await waitForMetrics(daemon, arn, {
      ...{ Kind: "SUBSCRIBER", State: "RUNNING", SourceArn: bus, TargetUp: true },
      ...{ Delivered: 2, Attempts: 3, FailedAttempts: 1, FailedEvents: 1, LagEvents: 0 },
      ...{ LagMillis: 0, HasMatched: true, LastErrorCode: "CUSTOMER_VALIDATION" },
    });
    assert.equal(row.TargetArn, new URL(webhook.url).origin);

    const controls = new Controls(daemon, arn);
    await controls.pause();
    await publish(daemon, bus, [jsonEntry(3), jsonEntry(4)]);
    await waitPast(Date.now() + 20);
    const paused = await waitForMetrics(daemon, arn, { State: "STOPPED", LagEvents: 2 });
    assert.ok(paused.LagMillis >= 20);

    const { values } = await scrape(daemon);
    const labels = { kind: "subscriber", name: nameOf(arn), source: nameOf(bus) };
    assert.deepEqual(values("published_events_total", { name: nameOf(bus) }), [5]);
    assert.deepEqual(values("delivered_events_total", labels), [2]);
    assert.deepEqual(values("paused", labels), [1]);
    assert.ok(values("lag_seconds", labels)[0] >= paused.LagMillis / 1000);
    assert.deepEqual(values("delivery_latency_seconds_count"), [2]);
    assert.ok(values("sync_duration_seconds_count")[0] >= 5);

    await controls.seek("LATEST");
    await waitForMetrics(daemon, arn, { Delivered: 2, LagEvents: 0 });
  });

  it("follow them through a rule, a queue and a pipe", async () => {
    const bus = await createClassicBus(daemon);
    const { queue, controls, Name } = await bus.routeToQueue();
    await bus.addArchive();
    await bus.put({}, {}, {});
    await bus.events.putEvents({ Entries: [bus.entry({}, { Detail: "{" })] });
    await waitForMetrics(daemon, bus.arn, { Kind: "CLASSIC_BUS", EventsIn: 3, RefusedEntries: 1 });
    await waitForMetrics(daemon, controls.arn, { Kind: "RULE_TARGET", Delivered: 3 });
    await bus.call("disableRule", { Name });
    await waitForMetrics(daemon, controls.arn, { State: "DISABLED", TargetArn: queue.arn });

    await queue.next({ ...LONG_LEASE, MaxNumberOfMessages: 1 });
    const entries = [{ MessageBody: "later", DelaySeconds: 900 }, { MessageBody: "\0" }];
    await queue.call("sendMessageBatch", { Entries: numbered(entries) });
    await waitPast(Date.now() + 5);
    const depth = { VisibleMessages: 2, InFlightMessages: 1, DelayedMessages: 1 };
    const counts = { EventsIn: 4, RefusedEntries: 1 };
    const row = await waitForMetrics(daemon, queue.arn, { ...counts, ...depth });
    assert.ok(row.OldestAgeMillis >= 5);

    const pipe = await createPipe(daemon, queue, await createQueue(daemon));
    const done = { Kind: "PIPE", Delivered: 2, LagEvents: 1, TargetUp: true };
    await waitForMetrics(daemon, pipeArn(pipe.Name), done);
    await updatePipe(daemon, pipe, { DesiredState: "STOPPED" });
    await waitForMetrics(daemon, pipeArn(pipe.Name), { ...done, State: "STOPPED" });
  });

  it("count what comes to a queue as a dead letter, or by a move task", async (t) => {
    const { source, dead } = await withDeadLetters(daemon, ["a".repeat(1000), "b".repeat(1000)]);
    const kilobytesIn = async ({ arn }, EventsIn) =>
      Math.floor((await waitForMetrics(daemon, arn, { EventsIn })).BytesIn / 1000);
    assert.equal(await kilobytesIn(dead, 2), 2);
    await startMove(dead);
    await waitForMove(dead, "COMPLETED");
    assert.equal(await kilobytesIn(source, 4), 4);

    const [bus, letters] = [await createBus(daemon), await createQueue(daemon)];
    const webhook = await startWebhook(t, () => 400);
    const OnFailureConfiguration = { Arn: letters.arn };
    await subscribe(daemon, bus, webhook.url, { ...retrying(0), OnFailureConfiguration });
    await publish(daemon, bus, [jsonEntry("c".repeat(1000))]);
    assert.ok((await kilobytesIn(letters, 1)) >= 1);
    const { values } = await scrape(daemon);
    const published = ({ name }) => values("published_events_total", { name });
    assert.deepEqual([source, dead, letters].map(published), [[4], [2], [1]]);
  });

  it("tell entries that a contract rejected from events that nothing matched", async () => {
    const bus = await createClassicBus(daemon);
    await bus.put({}, {});
    await callTrestle(daemon, "PutContract", { EventBusArn: bus.arn, UnknownTypes: "REJECT" });
    await bus.events.putEvents({ Entries: [bus.entry()] });
    const counts = { EventsIn: 2, UnmatchedEvents: 2, RejectedEntries: 1, RefusedEntries: 1 };
    await waitForMetrics(daemon, bus.arn, counts);
    const { values } = await scrape(daemon);
    assert.deepEqual(values("unmatched_events_total", { name: bus.name }), [2]);
    assert.deepEqual(values("rejected_entries_total", { name: bus.name }), [1]);
  });

  it("name the queue that takes a reader's dead letters", async () => {
    const [target, dead] = [await createQueue(daemon), await createQueue(daemon)];
    const settings = { OnFailureConfiguration: { Arn: dead.arn } };
    const arn = await subscribe(daemon, await createBus(daemon), target.arn, settings);
    const { values } = await scrape(daemon);
    assert.deepEqual(values("dead_letter_queue_info", { name: nameOf(arn), queue: dead.name }), [1]);
    assert.deepEqual(values("dead_letter_queue_info", { name: target.name }), []);
  });

  it("count requests by API and outcome", async () => {
    const counts = async () => {
      const { values } = await scrape(daemon);
      return [
        ...values("requests_total", { api: "trestle", outcome: "ok" }),
        ...values("requests_total", { api: "trestle", outcome: "invalid" }),
        ...values("requests_total", { api: "eventsv2", outcome: "denied" }),
      ];
    };
    const before = await counts();
    await callTrestle(daemon, "ListMetrics", {});
    await refused(callTrestle(daemon, "ListMetrics", { NextToken: "x" }), "InvalidInput", /Token/);
    await send(daemon, { method: "POST", path: "/service/AWSEventsV2/operation/ListEventBuses" });
    assert.deepEqual(await counts(), before.map((count) => count + 1));
  });

  it("are listed in pages, to their own account alone", async () => {
    const guest = await createAccount(daemon);
    const shared = await createBus(daemon, { Name: "orders" });
    await share(daemon, shared, guest);
    const own = await createBus(guest, { Name: "orders" });
    const queue = await createQueue(guest);
    const subscribers = await Promise.all(
      [own, shared].map((bus) => subscribe(guest, bus, queue.arn, { Name: "twin" })),
    );
    const listed = [];
    let NextToken;
    do {
      const page = await callTrestle(guest, "ListMetrics", { MaxResults: 1, NextToken });
      listed.push(...page.Resources.map(({ Arn }) => Arn));
      NextToken = page.NextToken;
      if (!NextToken) break;
      await refused(callTrestle(daemon, "ListMetrics", { NextToken }), "InvalidInput");
    } while (NextToken);
    assert.deepEqual(listed.sort(), [own, queue.arn, ...subscribers].sort());
  });

  it("come whole and once from many resources, compressed or not", async () => {
    const owner = await createAccount(daemon);
    const bus = await createClassicBus(owner, { Name: "crowded" });
    const { arn: Arn } = await createQueue(owner);
    const Targets = range(10).map((i) => ({ Id: `t${i}`, Arn }));
    for (const i of range(30)) {
      await bus.addRule({ Name: `r${i}` });
      await bus.call("putTargets", { Rule: `r${i}`, Targets });
    }
    const { text, values } = await scrape(daemon);
    assert.equal(values("lag_events", { source: "crowded" }).length, 300);
    const series = (all) => all.split("\n").map((line) => line.replace(/ [\d.]+$/, ""));
    assert.equal(new Set(series(text)).size, series(text).length);
    const asking = { "accept-encoding": "br, gzip" };
    const { headers, body } = await requestMetrics(daemon, TOKEN, asking);
    assert.equal(headers["content-encoding"], "gzip");
    assert.deepEqual(series(String(gunzipSync(body))), series(text));

    const { Resources } = await callTrestle(owner, "ListMetrics", {});
    assert.equal(Resources.filter(({ Kind }) => Kind === "RULE_TARGET").length, 300);
  });

  it("pass promtool, as do the alert rules and the dashboard's queries", async (t) => {
    const { text } = await scrape(daemon);
    promtool(["check", "metrics"], text);
    promtool(["test", "rules", inProject("deploy/prometheus/alerts.test.yml")]);

    const dashboard = read("deploy/grafana/trestle.json");
    const queries = JSON.parse(dashboard).panels.flatMap(({ targets = [] }) => targets);
    const rules = queries.map(({ expr }, i) => ({
      record: `query:${i}`,
      expr: expr.replaceAll("$__rate_interval", "1m"),
    }));
    const file = saved(t, JSON.stringify({ groups: [{ name: "dashboard", rules }] }));
    promtool(["check", "rules", inProject("deploy/prometheus/alerts.yml"), file]);

    const namesIn = (all, pattern) => [...new Set(all.match(pattern))].sort();
    const metricsIn = (all) => namesIn(all.replaceAll("_bucket", ""), /\btrestle_\w+/g);
    const served = namesIn(text, /(?<=^# TYPE )\w+/gm);
    const alerts = read("deploy/prometheus/alerts.yml");
    const manual = read("docs/monitoring.md");
    assert.deepEqual(metricsIn(manual), served);
    assert.deepEqual(metricsIn(alerts + dashboard).filter((name) => !served.includes(name)), []);
    const alertsIn = (all) => namesIn(all, /\bTrestle[A-Z]\w+/g);
    assert.deepEqual(alertsIn(read("deploy/prometheus/alerts.test.yml")), alertsIn(alerts));
    assert.deepEqual(alertsIn(manual), alertsIn(alerts));
  });

  it("are shown only for the token, which SIGHUP reloads", async () => {
    const status = async (token) => (await requestMetrics(daemon, token)).status;
    const bare = await send(daemon, { path: "/metrics" });
    assert.deepEqual([bare.status, bare.headers["www-authenticate"]], [401, "Bearer"]);
    for (const wrong of ["", TOKEN.slice(1), `${TOKEN}x`]) assert.equal(await status(wrong), 401);

    const next = "another-token-for-the-scraper";
    writeFileSync(args[1], "brief-secret");
    await daemon.reload(/the metrics token stays as it was: .* 16 to 1,024/);
    assert.equal(await status(TOKEN), 200);
    writeFileSync(args[1], next);
    await daemon.reload(/reloaded the metrics token/);
    assert.deepEqual([await status(TOKEN), await status(next)], [401, 200]);
    assert.doesNotMatch(daemon.stderr, /scraper|brief-secret/);
  });
});

test("metrics are off without a token, and a bad file stops the start", async (t) => {
  const { status, body } = await requestMetrics(await startDaemon(t));
  assert.equal(status, 404);
  assert.match(String(body), /--metrics-token-file/);
  const args = ["--metrics-token-file", saved(t, "")];
  assert.match(await new Daemon(t, { args }).startRefused(), /must hold one token/);
});

test("a cluster counts each event once, and tells of a lost node", async (t) => {
  const cluster = await startCluster(t, { args: [...STEADY.args, ...servingMetrics(t)] });
  const [leader, follower, third] = await cluster.roles();
  const everywhere = async (name, labels) =>
    (await Promise.all(cluster.live.map(scrape))).flatMap(({ values }) => values(name, labels));
  const bus = await createBus(follower);
  const arn = await subscribe(follower, bus, (await createQueue(follower)).arn);
  await publish(follower, bus, range(3).map((n) => jsonEntry(n)));
  await publishBadly(follower, bus);
  await waitForMetrics(follower, arn, { Delivered: 3 });
  assert.deepEqual(await everywhere("published_events_total", { kind: "bus" }), [3]);
  assert.deepEqual(await everywhere("delivered_events_total"), [3]);
  assert.deepEqual((await everywhere("refused_entries_total", { kind: "bus" })).sort(), [0, 0, 1]);
  assert.deepEqual((await everywhere("leader")).sort(), [0, 0, 1]);
  assert.equal((await everywhere("replica_lag_entries")).length, 3);
  await waitForFindings(follower);

  await transferLeadership(follower);
  await publish(leader, bus, [jsonEntry(4)]);
  await waitForMetrics(leader, arn, { Delivered: 1, HasMatched: true });
  assert.deepEqual(await everywhere("published_events_total", { kind: "bus" }), [1]);
  assert.equal((await callTrestle(leader, "ListMetrics", {})).NodeId, follower.id);

  await third.kill();
  const [finding] = await waitForFindings(leader, "NODE_UNREACHABLE");
  assert.deepEqual([finding.NodeId, finding.Command], [third.id, "trestle cluster status"]);
  await waitUntil("it is down", async () => (await everywhere("replica_up")).includes(0));
  await waitForFindings(await createAccount(leader));
});
