// bench/compare. docs/benchmarks.md describes it.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { toSvg } from "./chart.mjs";
import { describeCommit, describeMachine } from "./machine.mjs";
import { PEERS, readRequest, refuse } from "./request.mjs";
import { judge } from "./rows.mjs";
import { toMarkdown } from "./table.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const USAGE_STATUS = 2;

const request = readRequest();
const out = request.out ?? join(ROOT, "build/comparison");
const bench = request.bench ?? join(ROOT, "build/trestle-bench");
const peerFolder = request["peer-dir"] ?? join(ROOT, ".deps/peers/bin");

const option = (name, value) => (value === undefined ? [] : [`--${name}`, value]);
const needsPeers = (row) => !row.alone || row.args.includes("--peers");

function prepare() {
  try {
    if (request.events) accessSync(request.events, constants.R_OK);
    if (request.bench) accessSync(bench, constants.X_OK);
    accessSync(request.dir, constants.W_OK);
    mkdirSync(out, { recursive: true });
    accessSync(out, constants.W_OK);
  } catch (error) {
    refuse(error.message);
  }
  for (const [script, isNeeded] of [
    ["bench/install-peers", !request["peer-dir"] && request.rows.some(needsPeers)],
    ["scripts/build", !request.bench],
  ]) {
    if (isNeeded && spawnSync(join(ROOT, script), { stdio: [0, 2, 2] }).status !== 0) process.exit(1);
  }
}

/** Trestle, and the peers that have what the row uses. */
function systemsOf(row) {
  const wanted = request.peers ?? row.usualPeers ?? PEERS;
  const peers = row.alone ? [] : wanted.filter((name) => row.peers?.includes(name) ?? true);
  if (row.natsVariant && peers.includes("nats")) peers.push(row.natsVariant);
  return ["trestle", ...peers];
}

function argumentsOf(row) {
  const systems = systemsOf(row);
  return [
    ...row.args,
    ...option("events", row.takesEvents ? request.events : undefined),
    ...(row.counted ? option("count", request.count ?? row.count) : option("seconds", request.seconds)),
    ...option("repeats", request.repeats),
    ...option("system", systems.length > 1 ? systems.join(",") : undefined),
  ];
}

/** An interruption goes on to the benchmark, which removes its servers. */
async function runBench(args) {
  const child = spawn(bench, args, { stdio: ["ignore", "pipe", "pipe"] });
  let interrupted = false;
  const interrupt = (signal) => {
    interrupted = true;
    child.kill(signal);
  };
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) process.on(signal, interrupt);
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  for (const each of signals) process.off(each, interrupt);
  process.stderr.write(stderr);
  if (interrupted || status === USAGE_STATUS) process.exit(status || 1);
  return status === 0 ? { stdout } : { failure: stderr.trim() || `ended by ${signal ?? status}` };
}

async function runRow(given) {
  const isResized = given.counted && request.count;
  const row = isResized ? { ...given, title: `${given.title} (with ${request.count} events)` } : given;
  const { name, title } = row;
  if (row.needsEvents && !request.events) return { name, title, skipped: "needs --events" };
  const args = argumentsOf(row);
  const command = ["trestle-bench", ...args].join(" ");
  console.error(command);
  const hasPeers = args.includes("--system") || args.includes("--peers");
  const places = ["--dir", request.dir, ...option("peer-dir", hasPeers ? peerFolder : undefined)];
  const start = performance.now();
  const { stdout, failure } = await runBench([...args, ...places, "--json"]);
  const seconds = Math.round((performance.now() - start) / 1000);
  if (failure) return { name, title, command, seconds, failure };
  const report = JSON.parse(stdout);
  return { name, title, command, seconds, verdicts: judge(row, report), report };
}

function write(rows) {
  const systems = rows.flatMap(({ report }) => (report ? [report, ...(report.peers ?? [])] : []));
  const results = {
    date: new Date().toISOString(),
    commit: request.bench ? undefined : describeCommit(ROOT),
    machine: describeMachine(request.dir),
    versions: Object.fromEntries(systems.map((each) => [each.system.split("-")[0], each.version])),
    repeats: Number(request.repeats ?? 1),
    rows,
  };
  const markdown = toMarkdown(results);
  writeFileSync(join(out, "results.json"), `${JSON.stringify(results, null, 2)}\n`);
  writeFileSync(join(out, "results.md"), markdown);
  writeFileSync(join(out, "results.svg"), toSvg(results));
  return markdown;
}

prepare();
const rows = [];
let markdown;
// After each row, so that an interrupted run keeps what it has.
for (const row of request.rows) {
  rows.push(await runRow(row));
  markdown = write(rows);
}
console.log(`${markdown.split("\n## ")[0]}\nThe results are in ${out}.`);
process.exitCode = rows.some((row) => row.failure) ? 1 : 0;
