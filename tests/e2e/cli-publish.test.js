// `trestle publish` and `trestle tail`, against the real daemon.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import {
  createBus,
  jsonEntry,
  publish,
  publishAround,
  range,
  rawEntry,
  readBus,
  readBusText,
  readData,
  sequenceNumber,
} from "./support/bus.js";
import {
  fails,
  fromLines,
  nameOf,
  saved,
  startFor,
  startRelay,
  trestle,
  words,
} from "./support/cli.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { temporaryFolder } from "./support/scope.js";
import { MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const toLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const numbered = (count) => range(count).map((n) => ({ n }));

describe("the command line", () => {
  const daemon = sharedDaemon();
  const payloads = (bus) => readData(daemon, bus);

  describe("publish", () => {
    it("sends arguments byte for byte, and reports each with --json", async () => {
      const bus = await createBus(daemon);
      const events = ['{ "é": 1.10 }', "-12345678901234567890", "[1]"];
      const command = words(`publish ${bus} --json --group g --`);
      const run = await trestle(daemon, [...command, ...events]);
      const texts = await readBusText(daemon, bus);
      events.forEach((event, i) => assert.ok(texts[i].includes(event), texts[i]));
      const expected = texts.map(JSON.parse).map(({ SystemMetadata }, i) => {
        assert.equal(SystemMetadata.EventGroupId, "g");
        return {
          Line: i + 1,
          EventId: SystemMetadata["aws:EventId"],
          SequenceNumber: sequenceNumber(i),
          SuccessCode: "PUBLISHED",
        };
      });
      assert.deepEqual(fromLines(run.stdout), expected);
    });

    it("wraps events in envelopes, and reports one that the broker refuses", async () => {
      const bus = await createBus(daemon);
      await trestle(daemon, `publish ${bus} {"n":1} --source shop --detail-type Placed`);
      const refused = /argument 1 was not published: Source must not start/;
      await fails(daemon, `publish ${bus} {} --source aws.x --detail-type Placed`, refused);
      const stored = (await payloads(bus)).map((e) => [e.source, e["detail-type"], e.detail]);
      assert.deepEqual(stored, [["shop", "Placed", { n: 1 }]]);
    });

    it("fills batches to the limits of count and size, in order", async (t) => {
      const bus = await createBus(daemon);
      const relay = await startRelay(t, daemon);
      const sized = (size) => "x".repeat(size - 2);
      const events = [...numbered(200), sized(MiB), sized(MiB / 2), sized(MiB / 2), 1];
      const { stdout } = await trestle(relay, `publish ${bus} --file ${saved(t, toLines(events))}`);
      assert.equal(stdout, `Published 204 events to ${nameOf(bus)}\n`);
      assert.deepEqual(await payloads(bus), events);
      assert.equal(relay.watched, 5);
    });

    it("takes group and id from fields, and deduplicates in all three ways", async () => {
      const bus = await createBus(daemon);
      const input = '{"c":{"id":"a"},"x.y":12345678901234567890}\n{"c":{"id":1.0},"x.y":"b"}\n';
      for (const options of [
        "--group-field c.id --deduplication-id-field x.y",
        "--deduplicate-content",
        "{} --deduplication-id once",
      ]) {
        const again = () => trestle(daemon, `publish ${bus} ${options}`, { input });
        assert.match((await again()).stdout, /^Published [12] events? to [^;]+$/);
        assert.match((await again()).stdout, /^Published 0 events to \S+; [12] already there/);
      }
      const stored = (await readBus(daemon, bus)).map((event) => event.SystemMetadata);
      assert.equal(stored.length, 5);
      assert.deepEqual(stored.slice(0, 2).map((m) => [m.EventGroupId, m.DeduplicationId]), [
        ["a", "12345678901234567890"],
        ["1.0", "b"],
      ]);
      const command = `publish ${bus} --deduplication-id twice`;
      await fails(daemon, command, /line 2 .* is for one event/, { input });
    });

    it("names each bad line, and publishes the others", async () => {
      const bus = await createBus(daemon);
      const lines = [
        ['{"g":"first"}'],
        ['{"g":', /not JSON/],
        [""],
        ['{"h":1}', /no field 'g'/],
        ['{"g":null}', /not a string or number/],
        [`{"g":"${"g".repeat(129)}"}`, /eventGroupId.* 128/],
        [`{"g":"a","pad":"${"x".repeat(MiB)}"}`, /1 MiB/],
        [`"${"x".repeat(9 * MiB)}"`, /1 MiB/],
        ['{"g":"caf\xe9"}', /not UTF-8/],
        [`${"[".repeat(2000)}${"]".repeat(2000)}`, /nested/],
        ['{"g":"last"}'],
      ];
      const input = Buffer.from(lines.map(([text]) => text).join("\n"), "latin1");
      const run = await fails(daemon, `publish ${bus} --group-field g --json`, /./, { input });
      const outcomes = fromLines(run.stdout);
      assert.deepEqual(outcomes.map((o) => o.Line), [1, 2, 4, 5, 6, 7, 8, 9, 10, 11]);
      for (const { Line, ErrorMessage, SuccessCode } of outcomes) {
        const [, cause] = lines[Line - 1];
        assert.equal(SuccessCode, cause ? undefined : "PUBLISHED");
        assert.equal(run.stderr.includes(`line ${Line} was not published`), Boolean(cause));
        if (cause) assert.match(ErrorMessage, cause);
      }
      assert.deepEqual(await payloads(bus), [{ g: "first" }, { g: "last" }]);
    });

    it("keeps batches full, and results in order, among many bad lines", async (t) => {
      const bus = await createBus(daemon);
      const relay = await startRelay(t, daemon);
      const good = (n) => n < 400 && n % 2 === 0;
      const file = saved(t, range(1300).map((n) => (good(n) ? n : "bad")).join("\n"));
      const run = await fails(relay, `publish ${bus} --file ${file} --json`, /line 1300 was not/);
      assert.deepEqual(
        fromLines(run.stdout).map((outcome) => [outcome.Line, "EventId" in outcome]),
        range(1300).map((n) => [n + 1, good(n)]),
      );
      assert.deepEqual(await payloads(bus), range(1300).filter(good));
      assert.equal(relay.watched, 2);
    });

    it("finds the same events however the file was saved", async () => {
      const events = [{ a: [1, { b: '}"{\\' }], c: "é" }, "text", [2], {}];
      const clean = toLines(events);
      const pretty = (indent) => events.map((e) => JSON.stringify(e, null, indent)).join("\n");
      const bus = await createBus(daemon);
      const command = `publish ${bus} --deduplicate-content`;
      await trestle(daemon, command, { input: clean });
      for (const input of [
        `\ufeff${clean}`,
        clean.replaceAll("\n", "\r\n"),
        clean.replaceAll("\n", " \n\n \t\n\ufeff"),
        clean.trimEnd(),
        pretty(2),
        pretty("\t").replaceAll("\n", "\r\n"),
      ]) {
        assert.match((await trestle(daemon, command, { input })).stdout, /; 4 already there\n/);
      }
      assert.deepEqual(await payloads(bus), events);
    });

    it("stops where events cannot be told apart, and publishes no fragment", async (t) => {
      for (const [input, line, cause] of [
        [Buffer.from("\ufeff1\n2\n", "utf16le"), 1, /UTF-16/],
        [Buffer.from("1\n2\n", "utf16le").swap16(), 1, /UTF-16/],
        ["1\r2\r", 1, /CR alone/],
        ["count\n1\n2\n", 1, /not JSON/],
        ["[{},{}]", 1, /JSON array.*jq -c/],
        ["[\n  1,\n  2\n]\n", 1, /JSON array/],
        ['0\n{\n"a": [\n1,\n2\n3\n]\n}\n4\n', 2, /on line 6/],
        ['0\n{"a": 1,\n{"a": 2}\n3\n', 2, /on line 3/],
        ['0\n{\n"a": [\n1\n', 2, /never closed/],
      ]) {
        const bus = await createBus(daemon);
        const { stderr } = await fails(daemon, `publish ${bus}`, cause, { input });
        assert.ok(stderr.includes(`nothing from line ${line} on was published`), stderr);
        assert.deepEqual(await payloads(bus), line === 1 ? [] : [0]);
      }
      const bus = await createBus(daemon);
      const folder = temporaryFolder(t);
      await fails(daemon, `publish ${bus} --file ${folder}`, /Is a directory/);
      await fails(daemon, `publish ${bus} --file ${folder}/none`, /cannot open .*none: No such/);
      await trestle(daemon, `publish ${bus} --allow-arrays`, { input: "[1]\n[2]\n" });
      assert.deepEqual(await payloads(bus), [[1], [2]]);
    });

    it("sends a slow pipe's lines at once, and says where Ctrl-C stopped it", async (t) => {
      const bus = await createBus(daemon);
      const run = startFor(t, daemon, `publish ${bus} --json`);
      for (const [count, text] of [[1, '1\n{"n'], [2, '":2}\n3']]) {
        run.child.stdin.write(text);
        await waitUntil("the line is published", () => run.stdout.split("\n").length > count);
      }
      run.child.kill("SIGINT");
      assert.match((await run.finished(1)).stderr, /nothing from line 3 on was published/);
      assert.deepEqual(await payloads(bus), [1, { n: 2 }]);
    });

    /** Publishes 250 events, whose second batch meets `fate`. */
    async function publishThrough(t, fate, options, status) {
      const bus = await createBus(daemon);
      const relay = await startRelay(t, daemon, (n) => n > 1 && fate(n - 1, bus));
      const file = saved(t, toLines(numbered(250)));
      const run = await trestle(relay, `publish ${bus} --file ${file} ${options}`, { status });
      return { ...run, stored: await payloads(bus) };
    }

    it("waits out throttling, for as long as it is told to", async (t) => {
      const patient = await publishThrough(t, (tries) => tries < 3 && "throttle", "--wait 50");
      assert.deepEqual(patient.stored, numbered(250));
      const hasty = await publishThrough(t, () => "throttle", "--wait 0", 1);
      assert.match(hasty.stderr, /Rate exceeded\n.*nothing from line 101 on was published/);
      assert.deepEqual(hasty.stored, numbered(100));
    });

    it("does not send again after a lost reply, and names the lines in doubt", async (t) => {
      const run = await publishThrough(t, (tries) => tries === 1 && "lose", "--json", 1);
      assert.match(run.stderr, /lines 101 to 200 may or may not .*\n.*nothing after line 200 was/);
      assert.deepEqual(
        fromLines(run.stdout).map((outcome) => outcome.SuccessCode ?? outcome.ErrorCode),
        range(200).map((n) => (n < 100 ? "PUBLISHED" : "OutcomeUnknown")),
      );
      assert.deepEqual(run.stored, numbered(200));
    });

    it("sends again after a lost reply if the events are deduplicated", async (t) => {
      const loseOnce = (tries) => tries === 1 && "lose";
      const run = await publishThrough(t, loseOnce, "--deduplication-id-field n");
      assert.match(run.stderr, /no reply .*trying again/);
      assert.deepEqual(run.stored, numbered(250));
    });

    it("stays in doubt when later tries are refused until the window closes", async (t) => {
      const bus = await createBus(daemon);
      await trestle(daemon, `bus update ${bus} --deduplication-window 1`);
      const relay = await startRelay(t, daemon, (n) => (n === 1 ? "lose" : "throttle"));
      const command = `publish ${bus} 1 --deduplicate-content --wait 86400`;
      await fails(relay, command, /argument 1 may or may not have been published/);
    });
  });

  describe("tail", () => {
    const printed = async (options) =>
      fromLines((await trestle(daemon, `tail ${options} --no-follow`)).stdout);

    it("starts from the last N, the horizon, the end, an age or a time", async () => {
      const bus = await createBus(daemon);
      assert.deepEqual(await printed(bus), []);
      // Enough for several pages.
      const events = range(300).map((n) => `${n}`.padEnd(10_000));
      await publish(daemon, bus, events.map((event) => jsonEntry(event)));
      const time = await publishAround(daemon, bus, "before", "after");
      events.push("before", "after");
      assert.deepEqual(await printed(nameOf(bus)), events.slice(-10));
      assert.deepEqual(await printed(`${bus} -n 3`), events.slice(-3));
      assert.deepEqual(await printed(`${bus} -n12`), events.slice(-12));
      assert.deepEqual(await printed(`${bus} --from horizon`), events);
      assert.deepEqual(await printed(`${bus} --from 2h`), events);
      assert.deepEqual(await printed(`${bus} --from latest`), []);
      assert.deepEqual(await printed(`${bus} --from ${time}`), ["after"]);
    });

    it("prints an event as one line, with its numbers' text", async () => {
      const bus = await createBus(daemon);
      await publish(daemon, bus, [
        rawEntry('{\n "n": [1.10, 1e999, -0, 12345678901234567890123],\r\n "s": "a \\n\x9b£"\n}'),
        rawEntry("\0\x01", { type: "application/octet-stream", metadata: { k: "v" } }),
      ]);
      assert.equal(
        (await trestle(daemon, `tail ${bus} --no-follow`)).stdout,
        '{"n":[1.10,1e999,-0,12345678901234567890123],"s":"a \\n\\u009b£"}\n"AAE="\n',
      );
      assert.deepEqual(await printed(`${bus} --json`), await readBus(daemon, bus));
    });

    it("follows a bus across a restart, and ends when it is deleted", async (t) => {
      const listen = await reserveAddress();
      const own = await startDaemon(t, { listen });
      const bus = await createBus(own);
      const run = startFor(t, own, `tail ${nameOf(bus)}`);
      const publishAndSee = async (n) => {
        await publish(own, bus, [jsonEntry(n)]);
        await waitUntil("the event is printed", () => run.stdout.endsWith(`${n}\n`));
      };
      await publishAndSee(1);
      await publishAndSee(2);
      await own.stop();
      await waitUntil("it has noticed", () => run.stderr.includes("trying again"));
      await own.start({ listen });
      await publishAndSee(3);
      await own.client.deleteEventBus({ EventBusArn: bus });
      assert.match((await run.finished(1)).stderr, /ResourceNotFound/);
      assert.equal(run.stdout, "1\n2\n3\n");
    });
  });
});
