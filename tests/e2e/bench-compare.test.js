// bench/compare, on runs far too small to say anything about speed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { toSvg } from "../../bench/comparison/chart.mjs";
import { ROWS, judge } from "../../bench/comparison/rows.mjs";
import { toMarkdown } from "../../bench/comparison/table.mjs";
import { BENCH, PEERS, assertFailed, needsPeers, script, start } from "./support/bench.js";
import { inProject, temporaryFolder } from "./support/scope.js";

const program = inProject("bench/compare");

async function compare(t, args, peers = PEERS) {
  const out = temporaryFolder(t);
  const places = ["--bench", BENCH, "--peer-dir", peers, "--dir", out, "--out", out];
  const { status, stderr } = await start([...args, ...places], { program }).ended;
  const read = (kind) => readFileSync(join(out, `results.${kind}`), "utf8");
  return { status, stderr, results: JSON.parse(read("json")), table: read("md"), chart: read("svg") };
}

describe("bench/compare", () => {
  it("calls a target met only if it is", () => {
    const against = (key, ratio) => ({ [key]: { peer: "redis", figure: 100, ratio } });
    const rows = [
      ["publish", { events_per_second: 400, against_best_peer: against("events_per_second", 4) }],
      ["single", { events_per_second: 130, against_best_peer: against("events_per_second", 1.299) }],
      ["latency", { p50_over_floor_us: 30, batch_p99_us: 100, against_best_peer: against("batch_p99_us", 1) }],
      ["queue", { events_per_second: 5 }],
    ].map(([name, report]) => {
      const row = ROWS.find((each) => each.name === name);
      return { ...row, report, verdicts: judge(row, report) };
    });
    const results = { date: "", machine: {}, versions: {}, rows };
    const lines = toMarkdown(results).match(/(?<=^\| [^|]+ \| ).*(met|short\*\*) \|$/gm);
    assert.deepEqual(lines, [
      "400 events/s | 100 (redis) | 4.00× | 4× | met |",
      "130 events/s | 100 (redis) | 1.29× | 1.3× | **short** |",
      "30 µs | - | - | at most 30 µs | met |",
      "100 µs | 100 (redis) | 1.00× | above 1× | **short** |",
      "5 events/s | - | - | 2× | **short** |",
    ]);
    assert.deepEqual(toSvg(results).match(/\d\.\d\d×/g), ["4.00×", "1.29×", "1.00×"]);
  });

  it("goes on after a row that fails, and then fails", async (t) => {
    const peers = join(script(t, "redis-server", "#!/bin/sh\necho no room\n"), "..");
    const args = ["trace", "replay", "--count", "5", "--peers", "redis"];
    const { status, results, table } = await compare(t, args, peers);
    assert.equal(status, 1);
    const [replay, trace] = results.rows;
    assert.match(replay.failure, /no room/);
    assert.match(table, /^\| Replay of a backlog .* \*\*failed\*\* \|$/m);
    assert.equal(trace.report.checks.acknowledged, 10);
    assert.ok(results.machine.cores > 0 && results.versions.trestle);
  });

  it("sets Trestle against peers that do not sync", needsPeers, async (t) => {
    const { status, stderr, results, table, chart } = await compare(t, ["no-sync", "--seconds", "0.01"]);
    assert.equal(status, 0, stderr);
    assert.deepEqual(Object.keys(results.versions), ["trestle", "redis", "valkey", "nats"]);
    const [{ report, verdicts }] = results.rows;
    assert.deepEqual(
      [report, ...report.peers].map((each) => each.synced),
      [true, false, false, false],
    );
    assert.equal(verdicts[0].best.figure, Math.max(...report.peers.map((each) => each.events_per_second)));
    assert.match(table, /^\| nats, not synced \|/m);
    assert.match(chart, /against peers that do not sync/);
  });

  it("refuses bad usage, naming the cause", async () => {
    for (const [args, cause] of [
      [["sprint"], /no row "sprint"/],
      [["samples"], /needs --events/],
      [["publish", "--count", "5"], /--count applies to none/],
      [["--peers", "kafka"], /--peers takes some of/],
    ]) {
      assertFailed(await start(args, { program }).ended, cause, 2);
    }
  });
});
