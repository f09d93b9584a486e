// Steering delivery and handling failures from the command line.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  sequenceNumber,
  uniqueName,
} from "./support/bus.js";
import { fails, fromLines, json, nameOf, startRelay, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { waitPast, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

describe("steering delivery from the command line", () => {
  const daemon = sharedDaemon();
  const output = async (command) => (await trestle(daemon, command)).stdout;

  /** A subscriber with these options, on a bus and with a webhook of its own. */
  async function setUp(t, options, answer) {
    const [bus, name] = [await createBus(daemon), uniqueName("s")];
    const webhook = await startWebhook(t, answer);
    await trestle(daemon, `subscriber create ${name} --bus ${bus} --url ${webhook.url} ${options}`);
    return {
      ...{ bus, name, webhook },
      /** Returns the events' ids. */
      send: async (values, entry) =>
        (await publish(daemon, bus, values.map((v) => jsonEntry(v, entry)))).map((r) => r.EventId),
      failures: async (more = "") => fromLines(await output(`failures ${name} --json${more}`)),
      waitForStatus: (what, holds) =>
        waitUntil(what, async () => holds(await json(daemon, `subscriber lag ${name}`))),
    };
  }

  /** A subscriber that gives up at once, and whose webhook refuses everything. */
  async function setUpFailing(t) {
    const s = await setUp(t, "--batch-size 1 --max-retries 0", () => 400);
    const waitForFailures = (count) =>
      s.waitForStatus(`${count} events are listed`, (status) => status.FailedEvents === count);
    return { ...s, waitForFailures };
  }

  /** A time after all that has been published, and before all that will be. */
  async function markTime() {
    const time = new Date(Date.now() + 1);
    await waitPast(time);
    return time.toISOString();
  }

  describe("pause, resume and seek", () => {
    it("keeps the backlog while paused, unless told to drop it", async (t) => {
      const { name, webhook, send } = await setUp(t, "--paused");
      await send(["dropped"]);
      const dropBacklog = `subscriber resume ${name} --from latest`;
      assert.equal((await json(daemon, dropBacklog)).State, "RUNNING");
      await fails(daemon, dropBacklog, /is not paused/);
      assert.equal(await output(`subscriber pause ${name}`), `Paused subscriber ${name}\n`);
      await send(["kept"]);
      const lag = await output(`subscriber status ${name}`);
      assert.match(lag, /^State +STOPPED\nTarget +UP\nLag +1 .*\nOldest owed +\w+s old/);
      assert.ok(lag.includes(`trestle subscriber resume ${name}\n`), lag);
      assert.equal(webhook.calls.length, 0);
      await trestle(daemon, `subscriber resume ${name}`);
      assert.deepEqual(await webhook.waitForDelivered(1), ["kept"]);
    });

    it("seeks to the end, the horizon and a time", async (t) => {
      const { name, webhook, send } = await setUp(t, "--paused --fifo");
      await send(["a"], { group: "g" });
      const time = await markTime();
      await send(["b", "c"], { group: "g" });
      for (const [place, offset] of [["latest", 3], ["horizon", 0], [time, 1]]) {
        assert.deepEqual(await json(daemon, `subscriber seek ${name} ${place}`), {
          NextSequenceNumber: sequenceNumber(offset),
        });
      }
      await trestle(daemon, `subscriber resume ${name}`);
      assert.deepEqual(await webhook.waitForDelivered(2), ["b", "c"]);
      assert.match(await output(`subscriber seek ${name} 1h`), /to sequence number 10{19}\n/);
      assert.deepEqual(await webhook.waitForDelivered(5), ["b", "c", "a", "b", "c"]);
    });
  });

  describe("lag and skip", () => {
    it("names the stuck events, and its advice frees their groups", async (t) => {
      const refuseBad = ({ json: data }) => (data === "bad" ? 400 : 200);
      const s = await setUp(t, "--fifo --batch-size 1", refuseBad);
      const [stuck, behind] = await s.send(["bad", 1, 2], { group: "alice" });
      await s.send(["bad", 3], { group: "bob" });
      await s.waitForStatus("both groups are stuck", (status) => status.RetryingEvents === 2);
      const lag = await output(`subscriber lag ${s.name} --bus ${nameOf(s.bus)}`);
      assert.match(lag, /^Lag +5 /m);
      assert.match(lag, /^Last error .* ago: CUSTOMER_VALIDATION: .*400/m);
      assert.match(lag, new RegExp(`^${stuck} +\\d+ +2 +alice$`, "m"));
      await fails(daemon, `subscriber skip ${s.name} ${behind}`, /is not being retried/);

      const [, advice] = /: trestle (subscriber skip .*)/.exec(lag);
      assert.equal(await output(advice), "Skipped 1 event\n");
      assert.deepEqual(await s.webhook.waitForDelivered(2), [1, 2]);
      assert.deepEqual(await json(daemon, `subscriber skip ${s.name} --all`), { Count: 1 });
      assert.deepEqual(await s.webhook.waitForDelivered(3), [1, 2, 3]);
      assert.match(await output(`subscriber lag ${s.name}`), /Failure list +2\n[^]* redrive /);
    });

    it("says when the target is down, and has a line for each subscriber", async (t) => {
      const { bus, name, webhook, send, waitForStatus } = await setUp(t, "--batch-size 1");
      await trestle(daemon, `subscriber create idle --bus ${bus} --url ${webhook.url} --paused`);
      webhook.answer = () => "drop";
      await send(range(8));
      await waitForStatus("the target is down", (status) => status.TargetState === "DOWN");
      assert.match(await output(`subscriber lag ${name}`), /The target is down/);

      const table = await output(`subscriber lag --bus ${bus}`);
      const rows = table.trimEnd().split("\n").map((line) => line.split(/ +/).slice(0, 5));
      assert.deepEqual(rows, [
        ["NAME", "BUS", "STATE", "TARGET", "LAG"],
        ["idle", nameOf(bus), "STOPPED", "UP", "8"],
        [name, nameOf(bus), "RUNNING", "DOWN", "8"],
      ]);
      const mine = fromLines(await output("subscriber lag --json")).find((v) => v.Name === name);
      assert.deepEqual([mine.EventBusArn, mine.TargetState], [bus, "DOWN"]);
    });
  });

  describe("the failure list", () => {
    it("shows each event with its error and data, and keeps text as text", async (t) => {
      const { bus, name, webhook, failures, waitForFailures } = await setUpFailing(t);
      assert.equal(await output(`failures ${name}`), "No failures\n");
      webhook.answer = () => ({ status: 400, body: "no\x1b[2J" });
      const data = '{\n"n": 12345678901234567890.10, "s": "\\u001b[2J\x9b"}';
      const [{ EventId }] = await publish(daemon, bus, [rawEntry(data, { group: "g" })]);
      await waitForFailures(1);

      const compact = '{"n":12345678901234567890.10,"s":"\\u001B[2J\\u009b"}';
      const text = await output(`failures ${name}`);
      assert.ok(text.startsWith(`${EventId}  FAILED  1 attempt\n`), text);
      assert.match(text, /^ {2}Group +g\n.*\n {2}Error +CUSTOMER_VALIDATION: .*400/m);
      for (const shown of [text, await output(`failures ${name} --json`)]) {
        assert.ok(shown.includes(compact), shown);
        assert.match(shown, /^[ -~\n]+$/);
      }
      const [failure] = await failures();
      assert.deepEqual([failure.EventId, failure.Event.Data], [EventId, JSON.parse(data)]);
    });

    it("lists, redrives and discards by time or by id", async (t) => {
      const { name, webhook, send, failures, waitForFailures } = await setUpFailing(t);
      const listed = async (more) => (await failures(more)).map((failure) => failure.Event.Data);
      await send(["a"]);
      const from = await markTime();
      await send(["b", "c"]);
      const to = await markTime();
      const [d, e] = await send(["d", "e"]);
      await waitForFailures(5);
      assert.deepEqual(await listed(` --from ${from} --to ${to}`), ["b", "c"]);
      assert.deepEqual(await listed(` --from ${from} -n3`), ["b", "c", "d"]);

      webhook.answer = () => 200;
      assert.equal(await output(`redrive ${name} ${d} ${d.toUpperCase()}`), "Redriving 1 event\n");
      assert.deepEqual(await webhook.waitForDelivered(1), ["d"]);
      assert.equal(webhook.calls.at(-1).headers["trestle-event-id"], d);
      assert.deepEqual(await json(daemon, `discard ${name} --to ${from}`), { Count: 1 });
      assert.equal(await output(`discard ${name} ${e}`), "Discarded 1 event\n");
      await fails(daemon, `redrive ${name} ${e}`, /is not on the failure list/);
      assert.equal((await json(daemon, `redrive ${name} --from ${from} --to ${to}`)).Count, 2);
      await waitForFailures(0);
      assert.deepEqual(webhook.delivered.sort(), ["b", "c", "d"]);
    });

    it("goes through more events than one call takes", async (t) => {
      const { name, send, failures, waitForFailures } = await setUpFailing(t);
      const ids = await send(range(5200));
      await waitForFailures(ids.length);
      assert.deepEqual((await failures()).map((failure) => failure.EventId), ids);
      assert.equal((await failures(" -n 1001")).length, 1001);
      assert.equal((await json(daemon, ["discard", name, ...ids.slice(0, 1001)])).Count, 1001);
      await trestle(daemon, `subscriber pause ${name}`);
      const relay = await startRelay(t, daemon, () => {}, "RedriveFailures");
      assert.deepEqual(await json(relay, `redrive ${name} --all`), { Count: 4199 });
      assert.ok(relay.watched > 1);
      const message = /1 of the events stayed: they are still being tried/;
      await fails(daemon, `discard ${name} ${ids.at(-1)}`, message);
    });

    it("does not repeat a redrive whose reply was lost", async (t) => {
      const { name } = await setUpFailing(t);
      const relay = await startRelay(t, daemon, () => "lose", "RedriveFailures");
      await fails(relay, `redrive ${name} --all`, /may or may not have taken effect/);
      assert.equal(relay.watched, 1);
    });
  });
});
