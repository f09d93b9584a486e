// Three nodes under steady traffic, with a wall clock so fast that retention runs all the while.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, followClock, leapingClock } from "../support/clock.js";
import { Cluster } from "../support/cluster.js";
import { servingMetrics } from "../support/monitoring.js";
import { defer } from "../support/scope.js";
import { MiB, descriptorsOf, memoryOf } from "../support/usage.js";
import { Traffic } from "./traffic.js";

const MINUTE = 60_000;
const MINUTES = Number(process.env.TRESTLE_SOAK_MINUTES ?? 30);
const DAY_MS = 10 * MINUTE;
const SAMPLE_MS = 5000;

/** Each may end a tenth higher than it was, and `slack` more. */
const GAUGES = [
  { name: "memory, MiB", slack: 2, read: memoryMiBOf },
  { name: "descriptors", slack: 8, read: descriptorsOf },
  { name: "disk, MiB", slack: 2, read: ({ data }) => Math.round(bytesUnder(data) / MiB) },
];

/** Without the pages of files, which the kernel takes back as it likes. */
function memoryMiBOf(daemon) {
  return Math.round(memoryOf(daemon, "RssAnon") / MiB);
}

function bytesUnder(path) {
  try {
    const stats = statSync(path);
    const inside = stats.isDirectory() ? readdirSync(path) : [];
    return inside.reduce((sum, name) => sum + bytesUnder(join(path, name)), stats.blocks * 512);
  } catch (error) {
    if (error.code === "ENOENT") return 0;
    throw error;
  }
}

async function startCluster(t) {
  const clock = leapingClock(t, DAY / DAY_MS);
  const cluster = new Cluster(t, { args: servingMetrics(t) });
  while (cluster.nodes.length < 3) {
    const join = cluster.nodes.length > 0 ? await cluster.token() : undefined;
    const node = await cluster.newNode();
    node.spawn({ join, env: clock.env });
    node.clockOffsetMs = clock.offsetMs;
    followClock(await node.ready(), clock.offsetMs);
  }
  return cluster;
}

/** The highest value in each sixth of the run. */
function peaksOf(samples) {
  const part = (i) => samples.slice((i * samples.length) / 6, ((i + 1) * samples.length) / 6);
  return [0, 1, 2, 3, 4, 5].map((i) => Math.max(...part(i)));
}

test(`memory, descriptors and disk stay flat for ${MINUTES} minutes`, async (t) => {
  const { nodes } = await startCluster(t);
  const traffic = new Traffic(t, nodes);
  await traffic.start();
  defer(t, () => traffic.stop());

  const series = nodes.flatMap((node) => GAUGES.map((gauge) => ({ node, ...gauge, samples: [] })));
  for (const end = Date.now() + MINUTES * MINUTE; Date.now() < end; await sleep(SAMPLE_MS)) {
    traffic.check();
    for (const { node, read, samples } of series) samples.push(read(node));
  }
  await traffic.finish();

  t.diagnostic(JSON.stringify(traffic.counts));
  const growing = series.filter(({ node, name, slack, samples }) => {
    const peaks = peaksOf(samples);
    t.diagnostic(`node ${node.id}, ${name}: ${peaks.join(" ")}`);
    // Retention begins after a third of 30 minutes.
    return peaks[5] > 1.1 * Math.max(peaks[2], peaks[3]) + slack;
  });
  assert.deepEqual(growing.map(({ node, name }) => `node ${node.id}, ${name}`), []);
});
