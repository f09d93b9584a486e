// Creating and changing subscribers from the command line.
import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, readBus, subscribe, uniqueName } from "./support/bus.js";
import { fails, json, nameOf, saved, startRelay, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const SECRET = /whsec_[A-Za-z0-9+/=]+/;

function assertSigned({ headers, text }, secret) {
  const signature = createHmac("sha256", Buffer.from(secret.slice("whsec_".length), "base64"))
    .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${text}`)
    .digest("base64");
  assert.equal(headers["webhook-signature"], `v1,${signature}`);
}

const patternsOf = (view) =>
  Object.fromEntries((view.FilterConfiguration?.Filters ?? []).map((f) => [f.Scope, f.Pattern]));

describe("changing subscribers from the command line", () => {
  const daemon = sharedDaemon();

  /** A bus, a webhook, and the commands for a subscriber that does not exist yet. */
  async function setUp(t) {
    const [bus, webhook, name] = [await createBus(daemon), await startWebhook(t), uniqueName("s")];
    return {
      ...{ bus, webhook, name },
      create: `subscriber create ${name} --bus ${nameOf(bus)} --url ${webhook.url}`,
      update: `subscriber update ${name}`,
      send: (...values) => publish(daemon, bus, values.map((value) => jsonEntry(value))),
      view: async () => ({
        ...(await json(daemon, `subscriber describe ${name}`)),
        LastModifiedTime: undefined,
      }),
    };
  }

  const waitForEvents = (bus, count) =>
    waitUntil(`the bus has ${count} events`, async () => {
      const events = await readBus(daemon, bus);
      return events.length >= count && events;
    });

  describe("create", () => {
    it("delivers what matches all three filters, and shows them", async (t) => {
      const { bus, webhook, name, create } = await setUp(t);
      await trestle(
        daemon,
        `${create} --fifo --filter {"n":[1,2,3,4]} --metadata-filter {"k":["v"]} ` +
          '--system-filter {"EventGroupId":["g"]} --timeout 7 --max-concurrency 3 --max-rate 500 ' +
          "--log-level error --log-payloads always",
      );
      const good = { group: "g", metadata: { k: "v" } };
      await publish(daemon, bus, [
        jsonEntry({ n: 0 }, good),
        jsonEntry({ n: 1 }, { ...good, group: "h" }),
        jsonEntry({ n: 2 }, { ...good, metadata: { k: "w" } }),
        jsonEntry({ n: 3 }, good),
      ]);
      assert.deepEqual(await webhook.waitForDelivered(1), [{ n: 3 }]);
      const { stdout } = await trestle(daemon, `subscriber describe ${name}`);
      for (const line of [
        /^ +Pattern +\{"n":\[1,2,3,4\]\}\n +Scope +DATA$/m,
        /^State +RUNNING$/m,
        /^ +InvocationTimeoutSeconds +7$/m,
        /^ +Level +ERROR\n +IncludePayload +FULL$/m,
        /^MaxConcurrency +3\nMaxCallsPerSecond +500\nSigned +false$/m,
      ]) {
        assert.match(stdout, line);
      }
    });

    it("creates nothing from a bad pattern or options for the other kind of target", async (t) => {
      const { bus, name, create } = await setUp(t);
      await fails(daemon, `${create} --filter {"n":1}`, /InvalidInput/);
      await fails(daemon, `${create} --target-group g`, /the target is a URL/, { status: 2 });
      const toBus = `subscriber create ${name} --bus ${bus} --target-bus`;
      await fails(daemon, `${toBus} absent`, /no bus named 'absent'/);
      await fails(daemon, `${toBus} ${bus} --sign`, /the target is a bus/, { status: 2 });
      await fails(daemon, `subscriber describe ${name}`, /no subscriber named/);
    });

    it("forwards to a bus by name, with its parameters", async (t) => {
      const { bus, name, send } = await setUp(t);
      const target = await createBus(daemon);
      await trestle(
        daemon,
        `subscriber create ${name} --bus ${bus} --target-bus ${nameOf(target)} --fifo ` +
          "--target-group g --target-metadata via=a --target-deduplicate-content",
      );
      await send("x", "x", "y");
      const events = await waitForEvents(target, 2);
      assert.deepEqual(
        events.map((e) => [e.Data, e.SystemMetadata.EventGroupId, e.Metadata]),
        ["x", "y"].map((data) => [data, "g", { via: "a" }]),
      );
    });

    it("replays until a time", async (t) => {
      const { webhook, name, create, send } = await setUp(t);
      await send("before");
      const time = new Date(Date.now() + 1);
      await waitPast(time);
      await send("after");
      await trestle(daemon, `${create} --from horizon --until ${time.toISOString()}`);
      await waitUntil("nothing is owed", async () => {
        const status = await json(daemon, `subscriber lag ${name}`);
        return status.UnreadEvents + status.PendingEvents === 0;
      });
      assert.deepEqual(webhook.delivered, ["before"]);
    });

    it("is paused until its settings hold, and prints a new secret once", async (t) => {
      const { webhook, create, send, view } = await setUp(t);
      await send("waiting");
      let stateMeanwhile;
      const look = async () => void (stateMeanwhile = (await view()).State);
      const relay = await startRelay(t, daemon, look, "UpdateSubscriberSettings");
      const { stdout } = await trestle(relay, `${create} --from horizon --sign`);
      assert.equal(stateMeanwhile, "STOPPED");
      assertSigned((await webhook.waitForCalls(1))[0], SECRET.exec(stdout)[0]);
      assert.doesNotMatch(JSON.stringify(await view()), SECRET);
    });

    it("reads a secret from a file, and never shows one that it refuses", async (t) => {
      const { webhook, create, update, send } = await setUp(t);
      const secret = `whsec_${randomBytes(24).toString("base64")}`;
      for (const [path, message] of [
        [saved(t, "\n"), /is empty/],
        [saved(t, secret.slice(0, -4)), /does not hold a secret/],
        [saved(t, Buffer.from(secret, "utf16le")), /is UTF-16/],
        [`${saved(t, "")}.absent`, /cannot open/],
        [secret, /takes a path/],
      ]) {
        const { stderr } = await fails(daemon, `${create} --secret-file ${path}`, message);
        assert.doesNotMatch(stderr, SECRET);
      }
      const untidy = saved(t, `\ufeff${secret}\r\n`);
      const run = await trestle(daemon, `${create} --secret-file ${untidy}`);
      assert.doesNotMatch(run.stdout, SECRET);
      await trestle(daemon, `${update} --secret-file -`, { input: secret });
      await send("signed");
      assertSigned((await webhook.waitForCalls(1))[0], secret);
    });

    it("says what state a failure halfway leaves", async (t) => {
      const first = await setUp(t);
      const clash = `${first.create} --sign --header webhook-id=mine`;
      const refused = await fails(daemon, clash, /was created and is paused, but setting/);
      assert.equal(refused.stdout, "");
      assert.equal((await first.view()).State, "STOPPED");

      const { create, view } = await setUp(t);
      const relay = await startRelay(t, daemon, (n) => n === 2 && "throttle", "UpdateSubscriber");
      const { stdout } = await fails(relay, `${create} --sign --wait 0`, /starting it failed/);
      assert.match(stdout, SECRET);
      const { State, Signed } = await view();
      assert.deepEqual([State, Signed], ["STOPPED", true]);
    });
  });

  describe("update", () => {
    it("leaves alone what is not mentioned, also within a block", async (t) => {
      const { bus, webhook, name, update, view } = await setUp(t);
      await subscribe(daemon, bus, `${webhook.url}/*`, {
        Name: name,
        Description: "Mine",
        InvokeConfiguration: {
          HttpParameters: {
            HeaderParameters: { "X-Kept": "1", "X-Changed": "2", "X-Gone": "3" },
            QueryStringParameters: { q: "4" },
            PathParameterValues: ["p"],
            InvocationTimeoutSeconds: "9",
          },
        },
        BatchConfiguration: { MaxBatchSize: 7, MaxBatchWindowInSeconds: 1 },
        RetryPolicy: { MaxRetryAttempts: 2, MaxEventAgeInSeconds: 99 },
        LogConfiguration: { Level: "INFO", IncludePayload: "FULL" },
        Transformer: { Type: "WITH_METADATA" },
        State: "STOPPED",
        Tags: { old: "1" },
      });
      await trestle(daemon, `${update} --max-rate 5`);
      const expected = await view();
      await trestle(
        daemon,
        `${update} --batch-window 0 --max-retries 3 --log-level error --max-concurrency 2 ` +
          "--header x-changed=5 --remove-header x-gone --untag old --tag new=2",
      );
      const http = expected.InvokeConfiguration.HttpParameters;
      http.HeaderParameters = { "X-Kept": "1", "x-changed": "5" };
      expected.BatchConfiguration.MaxBatchWindowInSeconds = 0;
      expected.RetryPolicy.MaxRetryAttempts = 3;
      expected.LogConfiguration.Level = "ERROR";
      Object.assign(expected, { MaxConcurrency: 2, MaxCallsPerSecond: 5, Tags: { new: "2" } });
      assert.deepEqual(await view(), expected);

      await fails(daemon, `${update} --remove-header x-gone`, /has no header 'x-gone'/);
      await fails(daemon, update, /at least one setting/, { status: 2 });
      await trestle(daemon, `${update} --clear headers --clear timeout --clear with-metadata`);
      delete http.HeaderParameters;
      delete http.InvocationTimeoutSeconds;
      expected.Transformer.Type = "RAW";
      assert.deepEqual(await view(), expected);
    });

    it("has retry limits only while they are asked for", async (t) => {
      const { create, update, webhook } = await setUp(t);
      for (const [command, attempts, age] of [
        [`${create} --max-rate 9`],
        [`${update} --batch-size 2 --header a=b --url ${webhook.url}/new`],
        [`${update} --max-event-age 99`, 5, 99],
        [`${update} --clear retry-limits --max-retries 1`, 1, 300],
        [`${update} --clear retry-limits`],
      ]) {
        const { HasRetryPolicy, RetryPolicy } = await json(daemon, command);
        assert.deepEqual(
          [HasRetryPolicy, RetryPolicy?.MaxRetryAttempts, RetryPolicy?.MaxEventAgeInSeconds],
          [attempts !== undefined, attempts, age],
        );
      }
    });

    it("sets and clears filters one scope at a time", async (t) => {
      const { create, update } = await setUp(t);
      const [a, b] = ['{"a":["1"]}', '{"b":["2"]}'];
      await trestle(daemon, `${create} --filter ${a} --metadata-filter ${a}`);
      for (const [options, expected] of [
        [`--filter ${b}`, { DATA: b, METADATA: a }],
        [`--clear filter --system-filter ${b}`, { METADATA: a, SYSTEM_METADATA: b }],
        [`--clear filters --filter ${a}`, { DATA: a }],
        ["--clear filter", {}],
      ]) {
        assert.deepEqual(patternsOf(await json(daemon, `${update} ${options}`)), expected);
      }
    });

    it("starts and stops signing", async (t) => {
      const { webhook, create, update, send } = await setUp(t);
      await trestle(daemon, create);
      const { SigningSecret } = await json(daemon, `${update} --sign`);
      await send(1);
      assertSigned((await webhook.waitForCalls(1))[0], SigningSecret);
      await trestle(daemon, `${update} --clear signing`);
      await send(2);
      assert.equal((await webhook.waitForCalls(2))[1].headers["webhook-signature"], undefined);
    });

    it("moves the backlog to a new URL, and gives each URL only its own header", async (t) => {
      const { webhook, create, update, send, view } = await setUp(t);
      const next = await startWebhook(t);
      webhook.answer = () => 500;
      await trestle(daemon, `${create} --header Token=old`);
      await send("owed");
      await webhook.waitForCalls(1);
      await trestle(daemon, `${update} --filter {"n":[1]}`);
      await trestle(daemon, `${update} --url ${next.url} --header Token=new`);
      assert.deepEqual(await next.waitForDelivered(1), ["owed"]);
      assert.ok(webhook.calls.every((call) => call.headers.token === "old"));
      assert.ok(next.calls.every((call) => call.headers.token === "new"));
      assert.equal((await view()).State, "RUNNING");
    });

    it("moves from a URL to a bus and back, keeping its place", async (t) => {
      const { webhook, name, create, update, send, view } = await setUp(t);
      const target = await createBus(daemon);
      await trestle(daemon, `${create} --header a=b --sign --paused`);
      await send("first");
      const { stderr } = await trestle(
        daemon,
        `${update} --target-bus ${nameOf(target)} --target-group g --target-metadata k=v`,
      );
      assert.match(stderr, /headers, timeout and signing no longer apply/);
      assert.equal((await view()).State, "STOPPED");
      await trestle(daemon, `subscriber resume ${name}`);
      const [event] = await waitForEvents(target, 1);
      assert.deepEqual([event.Data, event.SystemMetadata.EventGroupId], ["first", "g"]);

      const changed = await json(daemon, `${update} --clear target-group --target-metadata l=w`);
      assert.deepEqual(changed.InvokeConfiguration.EventBusV2Parameters, {
        Metadata: { k: "v", l: "w" },
      });
      await trestle(daemon, `${update} --url ${webhook.url} --header c=d`);
      await send("second");
      assert.deepEqual(await webhook.waitForDelivered(1), ["second"]);
      assert.equal(webhook.calls[0].headers.c, "d");
    });

    it("changes nothing if the new target or a pattern is refused", async (t) => {
      const { bus, webhook, create, update, view } = await setUp(t);
      await trestle(daemon, `${create} --header a=b --sign`);
      const before = await view();
      await fails(daemon, `${update} --target-bus ${bus} --batch-size 3`, /own event bus/);
      await fails(daemon, `${update} --url http:///hook --header a=c`, /not a valid URL/);
      await fails(daemon, `${update} --url ${webhook.url}/new --filter {`, /JSON/);
      await fails(daemon, `${update} --max-rate 1 --filter {`, /JSON/);
      assert.deepEqual(await view(), before);
    });

    it("says what was done, and that it is paused, if a move stops halfway", async (t) => {
      const { webhook, create, update, view } = await setUp(t);
      await trestle(daemon, create);
      const relay = await startRelay(t, daemon, (n) => n === 3 && "throttle", "UpdateSubscriber");
      const command = `${update} --url ${webhook.url}/new --batch-size 3 --sign --wait 0`;
      const run = await fails(relay, command, /was made: pausing, the target.*\n.*left paused/);
      assert.match(run.stdout, SECRET);
      assert.equal((await view()).State, "STOPPED");
    });
  });
});
