// trestle-bench, on runs far too small to say anything about speed.
import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";
import { PEERS, clean, needsPeers, reportOf, script, start } from "./support/bench.js";
import { TRESTLE } from "./support/daemon.js";
import { defer, inProject, temporaryFolder } from "./support/scope.js";
import { waitUntil } from "./support/wait.js";

/** As start(), with a folder for its servers. */
function launch(t, args, trestle = TRESTLE) {
  const folder = temporaryFolder(t);
  const { child, ended } = start(["--dir", folder, "--trestle", trestle, ...args]);
  defer(t, () => child.kill() && ended);
  return { child, ended, folder };
}

/** Runs it to the end, which must leave no scratch folder. */
async function run(t, args, trestle) {
  const { ended, folder } = launch(t, args, trestle);
  const result = await ended;
  assert.deepEqual(readdirSync(folder), []);
  return result;
}

async function report(t, ...args) {
  return reportOf(await run(t, [...args, "--json"]));
}

function assertChecked(result, events) {
  assert.equal(result.checks.acknowledged, events);
  assert.deepEqual(result.checks.stored, clean(events));
  assert.ok(result.checks.resent > 0);
  assert.ok(result.events_per_second > 0);
  for (const key of ["server_cpu_us_per_event", "rss_mib", "disk_bytes_per_event"]) {
    assert.ok(result[key] > 0, key);
  }
  const { batch_p50_us: p50, batch_p99_us: p99, batch_p999_us: p999 } = result;
  if (p50 !== undefined) assert.ok(p50 <= p99 && p99 <= p999);
}

function assertDelivered(result, events) {
  assertChecked(result, events);
  assert.deepEqual(result.checks.delivered, clean(events));
}

function assertConsumed(result, messages) {
  assert.equal(result.checks.acknowledged, messages);
  assert.deepEqual(result.checks.delivered, clean(messages));
  assert.ok(result.events_per_second > 0);
  assert.ok(result.receive_p50_us > 0 && result.receive_p50_us <= result.receive_p99_us);
}

function assertReplicated(result, events = result.checks.acknowledged) {
  assert.deepEqual(result.checks.stored, clean(events));
  assert.equal(result.checks.copies, 3);
  assert.ok(result.checks.resent > 0);
  assert.ok(result.events_per_second > 0);
}

/** Whether a reported share agrees with the rounded rates that it comes from. */
function assertShare(percent, rate, whole) {
  const slack = 0.1 + (100 + percent) / whole;
  assert.ok(Math.abs(percent - (100 * rate) / whole) <= slack, `${percent}% of ${whole}: ${rate}`);
}

/** The real daemon, behind a proxy that acknowledges the second such call without passing it on. */
const lossyBroker = (operation) => `#!${process.execPath}
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";

const daemon = spawn(${JSON.stringify(TRESTLE)}, process.argv.slice(2));
const origin = /http:\\S+/.exec(await once(daemon.stdout, "data"))[0];
let calls = 0;
let lastBody;
const proxy = createServer(async (call, reply) => {
  const body = await buffer(call);
  if (!(call.headers["x-amz-target"] ?? call.url).endsWith("${operation}") || ++calls !== 2) {
    const passed = request(origin + call.url, { method: "POST", headers: call.headers }).end(body);
    lastBody = await buffer((await once(passed, "response"))[0]);
  }
  reply.end(lastBody);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
console.log("Trestle is ready at http://127.0.0.1:" + proxy.address().port);
`;

describe("trestle-bench", () => {
  it("publish stores every event once and in order", async (t) => {
    const result = await report(t, "publish", "--count", "2550");
    assertChecked(result, 2550);
    assert.equal(result.workload, "publish");
    assert.equal(result.system, "trestle");
    assert.equal(result.synced, true);
    const commitUs = result.commit_cpu_ns_per_event / 1000;
    assert.ok(commitUs > 0 && commitUs < result.server_cpu_us_per_event);
    const { connections, batch, size, groups } = result.settings;
    assert.deepEqual([connections, batch, size, groups], [8, 100, 256, 1000]);
  });

  it("single sends one event in each request", async (t) => {
    const result = await report(t, "single", "--count", "300");
    assertChecked(result, 300);
    assert.deepEqual([result.settings.connections, result.settings.batch], [64, 1]);
  });

  it("latency sets one connection against the disk and loopback", async (t) => {
    const result = await report(t, "latency", "--count", "20");
    assertChecked(result, 20);
    const { batch_p50_us, synced_write_us, round_trip_us, p50_over_floor_us } = result;
    assert.ok(synced_write_us > 0 && round_trip_us > 0);
    assert.ok(Math.abs(batch_p50_us - synced_write_us - round_trip_us - p50_over_floor_us) < 1.2);
  });

  for (const options of [[], ["--put-events"], ["--groups", "1", "--size", "4000"]]) {
    it(`${["pipeline", ...options].join(" ")} checks what the webhook gets`, async (t) => {
      const result = await report(t, "pipeline", "--count", "2500", ...options);
      assertDelivered(result, 2500);
    });
  }

  it("publish --tls does the same over HTTPS", async (t) => {
    const result = await report(t, "publish", "--count", "2550", "--tls");
    assertChecked(result, 2550);
    assert.equal(result.settings.tls, true);
  });

  for (const options of [[], ["--put-events"]]) {
    it(`${["access", ...options].join(" ")} checks three brokers, and compares them`, async (t) => {
      const result = await report(t, "access", "--count", "150", ...options);
      assertChecked(result, 3 * 6 * 150);
      for (const way of ["tls", "guest"]) {
        const rate = result[`${way}_events_per_second`];
        assertShare(result[`${way}_percent_of_owner`], rate, result.events_per_second);
        assert.ok(result[`${way}_server_cpu_us_per_event`] > 0);
      }
    });
  }

  it("classic checks five brokers, and what the rules of three deliver", async (t) => {
    const result = await report(t, "classic", "--count", "130", "--subscribers", "20");
    assert.equal(result.checks.acknowledged, 5 * 5 * 130);
    assert.deepEqual(result.checks.stored, clean(5 * 5 * 130));
    assert.deepEqual(result.checks.delivered, clean(3 * 5 * 130));
    const { one_rule_events_per_second: one } = result;
    assertShare(result.rules_percent_of_one, result.rules_events_per_second, one);
    assertShare(result.spread_percent_of_one, result.spread_events_per_second, one);
  });

  it("restart loses nothing, and the oldest ids stay duplicates", async (t) => {
    const result = await report(t, "restart", "--count", "3000", "--orders");
    assertChecked(result, 3001);
    assert.ok(result.checks.resent >= 3001);
    assert.equal(typeof result.rss_bytes_per_key, "number");
    for (const key of ["idle_rss_mib", "rss_mib", "disk_bytes_per_event", "restart_seconds"]) {
      assert.ok(result[key] > 0, key);
    }
  });

  it("publishes to millions of groups", async (t) => {
    assertChecked(await report(t, "publish", "--count", "500", "--groups", "5000000"), 500);
  });

  it("replay delivers a backlog that was stored first", async (t) => {
    assertDelivered(await report(t, "replay", "--count", "2550"), 2550);
  });

  it("stuck delivers the other groups, and then the blocked one", async (t) => {
    const result = await report(t, "stuck", "--count", "500", "--backlog", "12000");
    assertDelivered(result, 3 * 500 + 1 + 12000);
    const { percent_of_baseline, events_per_second, baseline_events_per_second } = result;
    assertShare(percent_of_baseline, events_per_second, baseline_events_per_second);
    for (const key of ["rss_before_mib", "rss_after_mib", "catch_up_events_per_second"]) {
      assert.ok(result[key] > 0, key);
    }
  });

  for (const options of [[], ["--put-events"]]) {
    it(`${["fanout", ...options].join(" ")} gives each subscriber its own events`, async (t) => {
      const size = ["--count", "600", "--subscribers", "20", "--call-size", "5", "--lead", "300"];
      const result = await report(t, "fanout", ...size, ...options);
      assertDelivered(result, 4 * 600);
      const { groups, subscribers, call_size, lead } = result.settings;
      assert.deepEqual([groups, subscribers, call_size, lead], [20, 20, 5, 300]);
      for (const shape of ["", "spread_"]) {
        const [percent, rate, callSize] = [
          "percent_of_baseline",
          "events_per_second",
          "events_per_call",
        ].map((key) => result[shape + key]);
        assertShare(percent, rate, result.baseline_events_per_second);
        assert.ok(callSize >= 1 && callSize <= 5);
      }
      assert.ok(result.idle_cpu_percent >= 0);
      assert.ok(result.rss_after_mib > 0);
    });
  }

  it("pipeline at a fixed rate counts latency up to delivery", async (t) => {
    const result = await report(t, "pipeline", "--rate", "1000", "--count", "100", "--call-window", "1");
    assertDelivered(result, 100);
    assert.ok(result.batch_p50_us > 900_000, "The call waits a second to fill");
  });

  it("slow-target cannot beat what its groups allow", async (t) => {
    const result = await report(t, "slow-target", "--count", "160", "--groups", "40");
    assertDelivered(result, 160);
    assertShare(result.percent_of_ideal, result.events_per_second, 40 * 20);
    assert.ok(result.percent_of_ideal <= 100);
  });

  it("transform checks reshaped events, and its results against npm's", async (t) => {
    const peer = script(
      t,
      "jsonata-peer",
      `#!/bin/sh\nNODE_PATH='${inProject("tests/e2e/node_modules")}' exec '${process.execPath}' \\
        '${inProject("bench/jsonata-peer.cjs")}' "$@"\n`,
    );
    const lines = [{ id: 1, sender: { login: "é" } }, { event: '{"Records":\n[{}]}' }];
    const events = script(t, "events", lines.map((line) => JSON.stringify(line)).join("\n"));
    const options = ["--events", events, "--peers", "--peer-dir", dirname(peer)];
    const result = await report(t, "transform", "--count", "150", ...options);
    assertDelivered(result, 8 * 150);
    const { percent_of_baseline, events_per_second, baseline_events_per_second } = result;
    assertShare(percent_of_baseline, events_per_second, baseline_events_per_second);
    assert.ok(result.least_times_npm > 0 && result.least_times_npm <= result.times_npm);
  });

  it("transform reshapes envelopes too, and runs without npm", async (t) => {
    const result = await report(t, "transform", "--count", "150", "--put-events");
    assertDelivered(result, 8 * 150);
    assert.ok(result.evaluations_per_second > 0 && !("times_npm" in result));
  });

  it("transform gives no figure for bad events, or if npm disagrees", async (t) => {
    const peer = script(t, "jsonata-peer", "#!/bin/sh\necho 1; echo {}\n");
    for (const [options, cause] of [
      [["--events", script(t, "events", "{}\n\n[]\n")], /line 3 of .* is not a JSON object/],
      [["--peers", "--peer-dir", dirname(peer)], /another result for the expression pick on event 1/],
    ]) {
      const { status, stdout, stderr } = await run(t, ["transform", "--count", "1", ...options]);
      assert.match(stderr, cause);
      assert.deepEqual([status, stdout], [1, ""]);
    }
  });

  it("cluster finds every event on each of three nodes", async (t) => {
    const result = await report(t, "cluster", "--count", "2550", "--spread");
    assertReplicated(result, 2550);
    assert.equal(result.settings.spread, true);
    assert.ok(result.server_cpu_us_per_event > 0);
    assert.ok(Number.isInteger(result.elections));
  });

  for (const [rounds, ...options] of [
    [2, "--connections", "4", "--batch", "20"],
    [1, "--silent"],
  ]) {
    it(`failover ${options.join(" ")} loses the leader and no event`, async (t) => {
      const length = ["--rounds", String(rounds), "--seconds", "0.05"];
      const result = await report(t, "failover", ...length, ...options);
      assertReplicated(result);
      assert.ok(result.elections >= rounds);
      assert.ok(result.median_gap_ms > 0 && result.median_gap_ms <= result.longest_gap_ms);
      assert.ok(Number.isInteger(result.failed_requests));
    });
  }

  for (const options of [[], ["--fifo"], ["--fifo", "--groups", "3"]]) {
    it(`${["queue", ...options].join(" ")} receives every message once`, async (t) => {
      const result = await report(t, "queue", "--count", "1005", ...options);
      assertConsumed(result, 1005);
      const { connections, batch, size, fifo } = result.settings;
      assert.deepEqual([connections, batch, size, fifo], [64, 10, 256, options.length > 0]);
    });
  }

  for (const options of [[], ["--fifo"]]) {
    it(`${["backlog", ...options].join(" ")} keeps the oldest message to the end`, async (t) => {
      const result = await report(t, "backlog", "--count", "205", "--wait", "1", ...options);
      assertConsumed(result, 1 + 3 * 205);
      assert.ok(result.empty_receive_p50_us <= result.empty_receive_p99_us);
      for (const when of ["before", "after"]) {
        const anonymous = result[`anonymous_${when}_mib`];
        assert.ok(anonymous > 0 && anonymous < result[`rss_${when}_mib`], when);
      }
      for (const when of ["empty", "full", "drained"]) {
        assert.ok(result[`${when}_disk_bytes`] > 0, when);
      }
    });
  }

  it("trace follows events of both brokers into their queues", async (t) => {
    const result = await report(t, "trace", "--count", "40");
    assert.deepEqual(result.checks.stored, clean(80));
    assert.ok(result.trace_p50_us <= result.trace_p99_us && result.trace_times_few > 0);
  });

  it("checks each repeat", async (t) => {
    assertChecked(await report(t, "publish", "--count", "200", "--repeats", "3"), 600);
  });

  it("prints a table for a timed run", async (t) => {
    const { status, stdout, stderr } = await run(t, ["publish", "--seconds", "0.01"]);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^events per second +\d+$/m);
    assert.match(stdout, /^events checked +[1-9]\d*00$/m);
  });

  it("fails, with no figure, when an acknowledged event is missing", async (t) => {
    const args = ["publish", "--connections", "1", "--count", "400", "--json"];
    const lossy = script(t, "lossy.mjs", lossyBroker("PutRawEvents"));
    const { status, stdout, stderr } = await run(t, args, lossy);
    assert.match(stderr, /of 400 acknowledged events, 100 lost, 0 duplicated/);
    assert.deepEqual([status, stdout], [1, ""]);
  });

  it("fails, with no figure, when a deleted message is still in the queue", async (t) => {
    const lossy = script(t, "lossy.mjs", lossyBroker("DeleteMessageBatch"));
    const args = ["queue", "--connections", "1", "--count", "40"];
    const { status, stdout, stderr } = await run(t, args, lossy);
    assert.match(stderr, /trestle holds 10 messages rather than 0/);
    assert.deepEqual([status, stdout], [1, ""]);
  });

  it("shows why a broker did not start", async (t) => {
    const broken = script(t, "broken", "#!/bin/sh\necho no room >&2\n");
    const { status, stderr } = await run(t, ["publish"], broken);
    assert.equal(status, 1);
    assert.match(stderr, /ended before it was ready\n.*no room/);
  });

  it("leaves no process and no folder when it is interrupted", async (t) => {
    const { child, ended, folder } = launch(t, ["single", "--seconds", "600"]);
    await waitUntil("the broker has started", () =>
      readdirSync(folder).some((name) => existsSync(join(folder, name, "data", "lock"))),
    );
    const broker = Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8"));
    assert.ok(existsSync(`/proc/${broker}`));
    child.kill("SIGTERM");
    assert.equal((await ended).status, 143);
    assert.ok(!existsSync(`/proc/${broker}`));
    assert.deepEqual(readdirSync(folder), []);
  });

  it("refuses bad usage, naming the cause", async () => {
    for (const [args, cause] of [
      [[], /name one workload/],
      [["sprint"], /no workload "sprint"/],
      [["publish", "--fast"], /--fast/],
      [["publish", "--batch", "101"], /--batch takes a whole number from 1 to 100/],
      [["publish", "--size", "20000", "--batch", "100"], /--batch times --size/],
      [["publish", "--seconds", "soon"], /--seconds takes a number/],
      [["publish", "--seconds", "1", "--count", "1"], /not both/],
      [["publish", "--system", "redis", "--put-events"], /do not apply to redis/],
      [["access", "--tls"], /--tls does not apply to access/],
      [["publish", "--tls", "--peers"], /--tls applies only to trestle/],
      [["stuck", "--peers"], /stuck runs only against trestle/],
      [["pipeline", "--backlog", "5"], /--backlog does not apply to pipeline/],
      [["slow-target", "--call-size", "5"], /--call-size does not apply to slow-target/],
      [["fanout", "--events", "x"], /--events does not apply to fanout/],
      [["publish", "--orders", "--size", "300"], /only one of --size, --orders and --events/],
      [["publish", "--size", "1048576", "--put-events"], /--size takes .* to 1048554/],
      [["publish", "--skew", "-1"], /--skew takes a number above 0/],
      [["publish", "--duplicates", "100"], /--duplicates takes a whole number from 0 to 99/],
      [["publish", "--rate", "0"], /--rate takes a whole number/],
      [["publish", "--subscribers", "2"], /--subscribers does not apply to publish/],
      [["publish", "--no-sync"], /Trestle always syncs/],
      [["publish", "--system", "redis,trestle"], /must name trestle first/],
      [["publish", "--system", "trestle,kafka"], /no system "kafka"/],
      [["publish", "--skew", "1", "--groups", "8"], /--skew needs more groups than connections/],
      [["restart", "--rate", "5"], /--rate does not apply to restart/],
      [["transform", "--orders"], /--orders does not apply to transform/],
      [["failover", "--duplicates", "5"], /--duplicates does not apply to failover/],
      [["queue", "--by-content"], /--by-content does not apply to queue/],
      [["queue", "--skew", "1"], /--skew applies to queue only with --fifo/],
      [["publish", "--spread"], /--spread does not apply to publish/],
      [["cluster", "--silent"], /--silent does not apply to cluster/],
      [["cluster", "--rounds", "2"], /--rounds does not apply to cluster/],
      [["cluster", "--system", "nats", "--spread"], /do not apply to nats/],
      [["failover", "--count", "5"], /--count does not apply to failover/],
      [["failover", "--system", "redis"], /failover does not run against redis/],
      [["queue", "--batch", "11"], /--batch takes a whole number from 1 to 10,/],
      [["queue", "--groups", "5"], /--groups applies to queue only with --fifo/],
      [["queue", "--put-events"], /--put-events does not apply to queue/],
      [["queue", "--wait", "5"], /--wait does not apply to queue/],
      [["queue", "--system", "redis", "--fifo"], /do not apply to redis/],
      [["publish", "--fifo"], /--fifo does not apply to publish/],
      [["backlog", "--seconds", "1"], /--seconds does not apply to backlog/],
      [["backlog", "--peers"], /backlog runs only against trestle/],
      [["fanout", "--groups", "5"], /--groups does not apply to fanout/],
      [["fanout", "--subscribers", "10001"], /--subscribers takes a whole number from 1 to 10000/],
    ]) {
      const { status, stderr } = await start(args).ended;
      assert.match(stderr, cause);
      assert.equal(status, 2);
    }
  });

  it("says how to get missing peers", async (t) => {
    const args = ["publish", "--peers", "--peer-dir", temporaryFolder(t)];
    const { status, stderr } = await run(t, args);
    assert.equal(status, 1);
    assert.match(stderr, /redis-server is missing; run bench\/install-peers/);
  });

  const withPeers = ["--count", "1250", "--peers", "--peer-dir", PEERS];

  it("holds the peers to the same checks, and compares with the best", needsPeers, async (t) => {
    const result = await report(t, "pipeline", ...withPeers);
    assert.deepEqual(
      result.peers.map((peer) => [peer.system, peer.synced]),
      [
        ["redis", true],
        ["valkey", true],
        ["nats", true],
      ],
    );
    for (const each of [result, ...result.peers]) {
      assertDelivered(each, 1250);
    }
    const best = Math.max(...result.peers.map((peer) => peer.events_per_second));
    const { ratio } = result.against_best_peer.events_per_second;
    const expected = result.events_per_second / best;
    assert.ok(Math.abs(ratio - expected) < 0.01 * (1 + expected));
  });

  it("gives the peers every shape of load", needsPeers, async (t) => {
    const shape = ["--orders", "--by-content", "--duplicates", "40", "--groups", "5000000"];
    const result = await report(t, "pipeline", ...shape, "--subscribers", "2", ...withPeers);
    for (const peer of result.peers) {
      assertChecked(peer, 1250);
      assert.deepEqual(peer.checks.delivered, clean(2 * 1250));
      assert.ok(peer.checks.duplicates > 0);
    }
  });

  it("empties the peers' queues too", needsPeers, async (t) => {
    const { peers } = await report(t, "queue", "--count", "205", "--peers", "--peer-dir", PEERS);
    assert.equal(peers.length, 3);
    for (const peer of peers) {
      assertConsumed(peer, 205);
      assert.equal(peer.synced, true);
    }
  });

  it("replays from peers that all sync by then", needsPeers, async (t) => {
    const result = await report(t, "replay", ...withPeers);
    assert.equal(result.peers.length, 3);
    for (const peer of result.peers) {
      assertDelivered(peer, 1250);
      assert.equal(peer.synced, true);
    }
  });

  it("runs clusters of the peers, and NATS in both its modes", needsPeers, async (t) => {
    const { peers } = await report(t, "cluster", ...withPeers);
    assert.deepEqual(
      peers.map((peer) => peer.system),
      ["redis", "valkey", "nats", "nats-plain"],
    );
    for (const peer of peers) {
      assertReplicated(peer, 1250);
    }
  });

  it("restarts Redis at its best too, and does not race unsynced NATS", needsPeers, async (t) => {
    const result = await report(t, "restart", ...withPeers);
    const [redis, valkey, nats, compressed] = result.peers;
    assert.equal(compressed.system, "nats-s2");
    assertChecked(compressed, 1251);
    assertChecked(redis, 1252);
    assertChecked(valkey, 1252);
    assertChecked(nats, 1251);
    assert.ok(redis.compacted_disk_bytes_per_event < redis.disk_bytes_per_event);
    assert.equal(nats.synced, false);
    assert.notEqual(result.against_best_peer.events_per_second.peer, "nats");
  });
});
