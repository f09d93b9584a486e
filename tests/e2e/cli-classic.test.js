// The client commands on classic buses and on rules' targets.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { range, uniqueName } from "./support/bus.js";
import { classic } from "./support/classic.js";
import { fails, fromLines, json, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const ENVELOPE = "--source shop --detail-type Placed";

describe("the command line and the classic API", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const lines = async (command) => fromLines((await trestle(daemon, `${command} --json`)).stdout);

  async function createBus(Name = uniqueName("bus")) {
    await classic(daemon).createEventBus({ Name });
    return Name;
  }

  /** `targets` maps ids to URLs. */
  async function createRule(EventBusName, targets, Name = uniqueName("rule")) {
    await classic(daemon).putRule({ Name, EventBusName, EventPattern: '{"source":["shop"]}' });
    const Targets = Object.entries(targets).map(([Id, Arn]) => ({ Id, Arn }));
    if (Targets.length > 0) await classic(daemon).putTargets({ Rule: Name, EventBusName, Targets });
    return Name;
  }

  it("publishes in batches, fails a bad line alone, and reads the bus back", async () => {
    const bus = await createBus();
    const details = range(25).map((n) => ({ n, filler: "x".repeat(n < 2 ? 600_000 : 0) }));
    const input = [...details.map((detail) => JSON.stringify(detail)), "7"].join("\n");
    const run = await trestle(daemon, `publish ${bus} ${ENVELOPE} --json`, { input, status: 1 });
    const results = fromLines(run.stdout);
    assert.equal(results.pop().ErrorCode, "MalformedDetail");
    const events = fromLines((await trestle(daemon, `tail ${bus} -n 30 --no-follow`)).stdout);
    assert.deepEqual(
      events.map(({ id, source, detail }) => [id, source, detail]),
      results.map(({ EventId }, i) => [EventId, "shop", details[i]]),
    );
  });

  it("refuses what a classic bus has no use for", async () => {
    const bus = await createBus();
    const usage = { status: 2 };
    await fails(daemon, `publish ${bus} {}`, /needs --source and --detail-type/, usage);
    await fails(daemon, `publish ${bus} {} ${ENVELOPE} --group a`, /has no groups/, usage);
    await fails(daemon, `bus update ${bus} --deduplication-window 9`, /has no deduplication/);
    await fails(daemon, `bus delete ${bus}`, /is a classic bus; to delete it, run: trestle bus/);
    await fails(daemon, "tail classic:absent", /Event bus absent does not exist/);
  });

  it("takes a name for the EventBridgeV2 bus first, and `default` for the classic one", async () => {
    const bus = await createBus();
    await daemon.client.createEventBus({ Name: bus });
    assert.match((await json(daemon, `bus describe ${bus}`)).EventBusArn, /event-busv2/);
    assert.match((await json(daemon, `bus describe classic:${bus}`)).Arn, /:event-bus\//);
    assert.match((await trestle(daemon, `publish default {} ${ENVELOPE}`)).stdout, /1 event to de/);
    assert.match((await trestle(daemon, "bus list --classic")).stdout, RegExp(`^${bus}\\b`, "m"));
  });

  it("makes a subscriber that forwards to a classic bus", async () => {
    const [from, to] = [uniqueName("bus"), await createBus()];
    await daemon.client.createEventBus({ Name: from });
    await trestle(daemon, `subscriber create ${uniqueName("s")} --bus ${from} --target-bus ${to}`);
    await trestle(daemon, `publish ${from} {"n":1} ${ENVELOPE}`);
    const read = async () => (await lines(`tail ${to} --no-follow`))[0];
    assert.deepEqual((await waitUntil("it is forwarded", read)).Data.detail, { n: 1 });
  });

  it("changes a bus's retention, description and tags", async () => {
    const bus = await createBus();
    const changes = "--retention-days 30 --description Orders --tag a=1 --tag b=2";
    await trestle(daemon, `bus update ${bus} ${changes}`);
    const shown = await json(daemon, `bus update ${bus} --untag a`);
    assert.deepEqual(
      [shown.RetentionPeriodInDays, shown.Description, shown.Tags],
      [30, "Orders", [{ Key: "b", Value: "2" }]],
    );
    await trestle(daemon, `bus rotate-key ${bus}`);
  });

  it("does not change the caller's own bus when it is given another account's", async () => {
    const guest = await createAccount(daemon);
    const Name = await createBus();
    const { EventBusArn } = await classic(guest).createEventBus({ Name });
    await fails(daemon, `bus update ${EventBusArn} --description Theirs`, /AccessDenied/);
    assert.equal((await classic(daemon).describeEventBus({ Name })).Description, undefined);
  });

  it("shows a rule's targets with their failures, and redrives one's", async (t) => {
    let status = 400;
    const [broken, sound] = [await startWebhook(t, () => ({ status })), await startWebhook(t)];
    const bus = await createBus();
    const rule = await createRule(bus, { broken: broken.url, sound: sound.url });
    const idle = await createRule(bus, {}, `${rule}-idle`);
    const { EventId } = await json(daemon, `publish ${bus} {"n":1} ${ENVELOPE}`);
    await sound.waitForCalls(1);
    const rows = await waitUntil("the event has failed", async () => {
      const found = await lines(`rule list --bus ${bus}`);
      return found[0].FailedEvents > 0 && found;
    });
    assert.deepEqual(
      rows.map(({ Name, TargetArn, FailedEvents }) => [Name, TargetArn, FailedEvents]),
      [
        [`${rule}:broken`, broken.url, 1],
        [`${rule}:sound`, sound.url, 0],
        [idle, undefined, undefined],
      ],
    );
    const table = (await trestle(daemon, `rule list ${rule}`)).stdout;
    assert.match(table, RegExp(`^${rule}:broken +${bus} +ENABLED .* 1 +${broken.url}$`, "m"));
    const summary = (await trestle(daemon, `rule status ${rule}:broken`)).stdout;
    const [, advice] = summary.match(/To send them again: trestle (.*)/);
    const [failure] = await lines(`failures ${rows[0].SubscriberArn}`);
    assert.deepEqual([failure.EventId, failure.Event.Data.detail], [EventId, { n: 1 }]);

    status = 200;
    assert.equal((await trestle(daemon, advice)).stdout, "Redriving 1 event\n");
    assert.equal(JSON.parse((await broken.waitForCalls(2))[1].text).id, EventId);
  });

  it("takes a rule's name for its only target, and otherwise gives the choices", async (t) => {
    const { url } = await startWebhook(t);
    const [first, second] = [await createBus(), await createBus()];
    const rule = await createRule(first, { a: url });
    assert.equal((await json(daemon, `subscriber lag ${rule}`)).Name, `${rule}:a`);
    await fails(daemon, `subscriber pause ${rule}`, /is a rule's target, and this command/);
    await createRule(second, { a: url }, rule);
    await fails(daemon, `failures ${rule}:a`, RegExp(`choose one: .*${rule}:a --bus ${second}`));
    assert.deepEqual(await json(daemon, `discard ${rule} --bus ${second} --all`), { Count: 0 });
    await daemon.client.createEventBus({ Name: second });
    assert.deepEqual(await lines(`failures ${rule}:a --bus ${second}`), []);
    await fails(daemon, `failures ${rule}:b`, /no rule with the target .* 'trestle rule list'/);
  });
});
