// trestle-bench against a daemon that it has not started. A proxy in between shows what each shape
// of load sends, and makes the faults that the checks must catch.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createAccount } from "./support/accounts.js";
import { reserveAddress } from "./support/address.js";
import { assertFailed, clean, reportOf, script, start } from "./support/bench.js";
import { createBus } from "./support/bus.js";
import { Authority, tlsArgs } from "./support/certificates.js";
import { clientEnvironment } from "./support/client.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { sqs } from "./support/queue.js";
import { defer } from "./support/scope.js";
import { decode, send, signedRequest } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const WEBHOOK = ["--webhook", "127.0.0.1:0"];

const launch = (url, args, env) =>
  start([...args, "--endpoint", url, "--json"], { env: { ...clientEnvironment(url), ...env } });

const textOf = (entry) => Buffer.from(entry.Data).toString();

describe("trestle-bench --endpoint", () => {
  const daemon = sharedDaemon({ args: ["--allow-targets", "127.0.0.0/8"] });

  async function resources() {
    const { EventBuses = [] } = await daemon.client.listEventBuses({});
    const { QueueUrls = [] } = await sqs(daemon).listQueues({});
    return [...EventBuses.map((bus) => bus.Name), ...QueueUrls];
  }

  /** Runs it to the end, which must leave the daemon with what it had. */
  async function run(args, url = daemon.url) {
    const before = await resources();
    const result = await launch(url, args).ended;
    assert.deepEqual(await resources(), before, result.stderr);
    return result;
  }

  /** `change` gets the input of each publish, and may alter or delay it. */
  async function runThrough(t, change, args) {
    const proxy = createServer(async (call, reply) => {
      let request = { method: "POST", path: call.url, headers: call.headers };
      request.body = await buffer(call);
      if (call.url.endsWith("/PutRawEvents")) {
        const input = decode(request.body);
        await change(input);
        request = await signedRequest(daemon, "PutRawEvents", input);
      }
      const { status, body } = await send(daemon, request);
      reply.writeHead(status, { "content-length": body.length }).end(body);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    defer(t, () => proxy.close());
    return run(args, `http://127.0.0.1:${proxy.address().port}`);
  }

  /** The report, and every entry that was published. */
  async function watch(t, args) {
    const entries = [];
    const result = await runThrough(t, (input) => entries.push(...input.Entries), args);
    return { report: reportOf(result), entries };
  }

  const few = ["publish", "--connections", "1", "--batch", "20", "--count", "60"];

  it("reads back from each endpoint, touches nothing else, and guesses no figure", async () => {
    await createBus(daemon, { Name: "bench" });
    const urls = `${daemon.url}/,${daemon.url.replace("127.0.0.1", "localhost")}`;
    const report = reportOf(await run(few, urls));
    assert.deepEqual([report.checks.stored, report.checks.copies], [clean(60), 2]);
    const figures = Object.keys(report).filter((key) => typeof report[key] === "number");
    assert.deepEqual(figures, [
      "events_per_second",
      "client_cpu_us_per_event",
      "batch_p50_us",
      "batch_p99_us",
      "batch_p999_us",
    ]);
  });

  it("delivers to several subscribers of another account, at the URL that it is given", async () => {
    const { credentials } = await createAccount(daemon);
    const address = await reserveAddress();
    const args = ["pipeline", "--count", "300", "--subscribers", "3", "--duplicates", "20"];
    args.push("--webhook", address, "--webhook-url", `http://${address}/`);
    const report = reportOf(
      await launch(daemon.url, args, {
        AWS_ACCESS_KEY_ID: credentials.accessKeyId,
        AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      }).ended,
    );
    assert.deepEqual(report.checks.delivered, clean(3 * 300));
  });

  it("fills and empties a queue at a fixed rate", async () => {
    const args = ["queue", "--fifo", "--connections", "2", "--count", "50", "--rate", "1000"];
    const report = reportOf(await run(args));
    assert.deepEqual(report.checks.delivered, clean(50));
    assert.ok(report.events_per_second <= 50 / 0.04);
  });

  it("removes its bus and subscribers when it is interrupted", async () => {
    const before = await resources();
    const args = ["pipeline", "--batch", "1", "--rate", "20", "--seconds", "600", ...WEBHOOK];
    const { child, ended } = launch(daemon.url, args);
    await waitUntil("it has a subscriber", async () => {
      const { Subscribers = [] } = await daemon.client.listSubscribers({});
      return Subscribers.length > 0;
    }).finally(() => child.kill("SIGTERM"));
    assert.equal((await ended).status, 143);
    assert.deepEqual(await resources(), before);
  });

  it("checks the certificate", async (t) => {
    const authority = new Authority(t);
    const certificate = authority.issue({ names: "DNS:localhost" });
    const { port } = await startDaemon(t, { args: tlsArgs(certificate) });
    const trust = { AWS_CA_BUNDLE: authority.certPath };
    const [named, numbered] = ["localhost", "127.0.0.1"].map((host) => `https://${host}:${port}`);
    assert.deepEqual(reportOf(await launch(named, few, trust).ended).checks.stored, clean(60));
    assertFailed(await launch(numbered, few, trust).ended, /refused: IP address mismatch/);
    assertFailed(await launch(named, few).ended, /certificate is refused/);
  });

  it("refuses what it cannot do there, naming the cause", async () => {
    for (const [args, cause, url = daemon.url, env] of [
      [["restart"], /restart kills its servers/],
      [["failover"], /failover kills its servers/],
      [["classic"], /classic needs servers of its own/],
      [["publish", "--peers"], /do not apply with --endpoint/],
      [["pipeline"], /needs --webhook HOST:PORT/],
      [["publish", ...WEBHOOK], /--webhook does not apply to publish/],
      [["publish"], /--endpoint takes http/, `${daemon.url}/path`],
      [["publish"], /needs a key/, daemon.url, { AWS_SECRET_ACCESS_KEY: "" }],
    ]) {
      assertFailed(await launch(url, args, env).ended, cause, 2);
    }
    const wrongKey = { AWS_SECRET_ACCESS_KEY: "wrong" };
    assertFailed(await launch(daemon.url, few, wrongKey).ended, /answered 40\d, .*Signature/);
  });

  it("sends the share of duplicates that is asked for, and skews the groups", async (t) => {
    const { report, entries } = await watch(t, [...few, "--duplicates", "50", "--skew", "3"]);
    // The first batch has nothing to repeat, and the last is sent again.
    assert.deepEqual([report.checks.duplicates, entries.length], [40, 60 + 40 + 20]);
    assert.equal(new Set(entries.map(textOf)).size, 60);
    assert.deepEqual(report.checks.stored, clean(60));
    const hottest = entries.filter((entry) => entry.SystemMetadata.EventGroupId === "g000");
    assert.ok(hottest.length > entries.length / 2);
  });

  it("publishes a file's events alike, whatever its line ends, mark and blank lines", async (t) => {
    const lines = ['{"id": "own", "é": [1.50]}', JSON.stringify({ event: '{"a":\n"@@@@"}' }), "{}"];
    const sent = [];
    for (const text of [lines.join("\n"), `\ufeff${lines.join("\r\n \r\n")}\r\n\r\n`]) {
      const { report, entries } = await watch(t, [...few, "--events", script(t, "events", text)]);
      assert.deepEqual(report.checks.stored, clean(60));
      sent.push(entries.map(textOf));
    }
    assert.deepEqual(sent[0], sent[1]);
    assert.deepEqual(
      sent[0].slice(0, 3).map((text) => text.replace(/^\{"benchId":"[0-9a-f]{32}",?/, "{")),
      ['{"id":"own","é":[1.50]}', '{"a":"@@@@"}', "{}"],
    );
  });

  it("names the line of a bad file", async (t) => {
    for (const [text, cause] of [
      ['{}\n\n{"a":\n', /line 3 of .* is not JSON/],
      ["{}\r\n7\r\n", /line 2 of .* is not a JSON object/],
      [Buffer.from('{"a":"\xff"}', "latin1"), /line 1 of .* is not JSON/],
      [`{}\n{"a":"${"x".repeat(1 << 20)}"}`, /line 2 of .* has an event of more than/],
      ["\ufeff\r\n", /has no events/],
    ]) {
      assertFailed(await run([...few, "--events", script(t, "events", text)]), cause);
    }
  });

  it("delivers the largest event, and cuts batches of large ones to fit", async (t) => {
    const events = script(t, "events", `{"a":"${"x".repeat(600_000)}"}\n{}`);
    for (const shape of [
      ["--size", "1048576"],
      ["--events", events],
    ]) {
      const args = ["pipeline", "--connections", "1", "--count", "3", ...shape, ...WEBHOOK];
      assert.deepEqual(reportOf(await run(args)).checks.delivered, clean(3));
    }
  });

  for (const [fault, shape, change, cause] of [
    [
      "duplicates are stored",
      ["--duplicates", "50"],
      ({ Entries }) => Entries.forEach((entry) => delete entry.SystemMetadata.DeduplicationId),
      /0 lost, 60 duplicated/,
    ],
    [
      "content is not deduplicated",
      ["--by-content"],
      (input) => delete input.DeduplicationConfiguration,
      /0 lost, 20 duplicated/,
    ],
    [
      "a group's orders are swapped",
      ["--orders", "--groups", "1"],
      ({ Entries }) => Entries.push(Entries.shift()),
      /0 duplicated, 3 out of order/,
    ],
    [
      "an order is altered",
      ["--orders"],
      ({ Entries: [first] }) => (first.Data = Buffer.from(textOf(first).replace("ORD", "ODR"))),
      /3 lost, 0 duplicated, 0 out of order, 3 damaged/,
    ],
  ]) {
    it(`fails, and removes its bus, when ${fault}`, async (t) => {
      assertFailed(await runThrough(t, change, [...few, ...shape]), cause);
    });
  }

  it("counts a stall against every request that was due during it", async (t) => {
    let calls = 0;
    const stallOnce = () => calls++ === 0 && sleep(300);
    const args = ["latency", "--rate", "1000", "--count", "11"];
    const report = reportOf(await runThrough(t, stallOnce, args));
    assert.ok(report.batch_p50_us > 280_000);
    assert.equal(report.kept_rate, false);
  });

  it("gives no latency for a rate that is out of reach", async (t) => {
    const args = ["latency", "--rate", "1000", "--seconds", "0.05"];
    const report = reportOf(await runThrough(t, () => sleep(200), args));
    assert.deepEqual([report.kept_rate, report.batch_p50_us], [false, undefined]);
  });
});
