// @ts-check
// A fresh daemon for one run of a scene, the ways to reach it, and the stopwatch.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Tab, launchBrowser } from "../../tests/e2e/support/browser.js";
import { classic } from "../../tests/e2e/support/classic.js";
import { clientEnvironment } from "../../tests/e2e/support/client.js";
import { TRESTLE, startDaemon } from "../../tests/e2e/support/daemon.js";
import { servingMetrics } from "../../tests/e2e/support/monitoring.js";
import { sqs } from "../../tests/e2e/support/queue.js";
import { temporaryFolder } from "../../tests/e2e/support/scope.js";
import { callTrestle } from "../../tests/e2e/support/signed.js";

const REPEAT_MS = 150;
const REPEATS_MAX = 25;

/**
 * `size` is the larger of its two. `play` times the same steps at any size.
 * @typedef {{unit: string, size: number, play: (s: Stage, size: number) => Promise<void>}} Scene
 * @typedef {{ms: number, daemon_cpu_ms?: number}} Timing
 * @typedef {{size: number, steps: Record<string, Timing>}} Run
 */

/** @param {number[]} values @param {number} share */
export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];

/**
 * Of the threads that it has now. /proc/PID/stat is too coarse for one call.
 * @param {number} pid
 */
function cpuMsOf(pid) {
  let ns = 0;
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    try {
      ns += parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"));
    } catch {
      // The thread has just ended.
    }
  }
  return ns / 1e6;
}

export class Stage {
  /** @type {Record<string, Timing>} */
  steps = {};
  #outputs = 0;

  /** @param {object} scope @param {any} daemon A Daemon of the tests. */
  constructor(scope, daemon) {
    this.scope = scope;
    this.daemon = daemon;
    this.folder = temporaryFolder(scope);
  }

  /** @returns {import("@aws-sdk/client-eventbridgev2").EventBridgeV2} */
  get v2() {
    return this.daemon.client;
  }

  /** @returns {import("@aws-sdk/client-eventbridge").EventBridge} */
  get classic() {
    return classic(this.daemon);
  }

  /** @returns {import("@aws-sdk/client-sqs").SQS} */
  get sqs() {
    return sqs(this.daemon);
  }

  /** One of Trestle's own operations. @param {string} operation @returns {Promise<any>} */
  call(operation, input = {}) {
    return callTrestle(this.daemon, operation, input);
  }

  /** Runs `trestle`, and returns the file that has its output. @param {string[]} words */
  async command(...words) {
    const path = join(this.folder, `output-${++this.#outputs}`);
    const output = openSync(path, "w");
    const env = clientEnvironment(this.daemon.url);
    const child = spawn(TRESTLE, words, { env, stdio: ["ignore", output, "pipe"] });
    closeSync(output);
    assert.ok(child.stderr);
    const [complaints, [status]] = await Promise.all([text(child.stderr), once(child, "close")]);
    assert.equal(status, 0, `trestle ${words.join(" ")}: ${complaints}`);
    return path;
  }

  /** The console in Chromium, not yet signed in. @returns {Promise<any>} A Tab of the tests. */
  async openConsole() {
    return Tab.open(this.scope, await launchBrowser(this.scope), this.daemon.url);
  }

  /**
   * Times work that can be done only once, and then checks its answer.
   * @template T
   * @param {string} step
   * @param {() => Promise<T>} work
   * @param {(answer: T) => unknown} [check]
   */
  async timeOnce(step, work, check) {
    const { pid } = this.daemon;
    const cpuMs = this.daemon.running ? cpuMsOf(pid) : 0;
    const beganMs = performance.now();
    const answer = await work();
    const ms = performance.now() - beganMs;
    this.steps[step] = { ms, daemon_cpu_ms: Math.max(0, cpuMsOf(this.daemon.pid) - cpuMs) };
    await check?.(answer);
    return answer;
  }

  /**
   * The same for work that can be repeated, which it is if it is short. The medians count.
   * @template T
   * @param {string} step
   * @param {() => Promise<T>} work
   * @param {(answer: T) => unknown} [check]
   */
  async time(step, work, check) {
    const [times, cpuTimes] = /** @type {number[][]} */ ([[], []]);
    const endMs = performance.now() + REPEAT_MS;
    do {
      await this.timeOnce(step, work, check);
      times.push(this.steps[step].ms);
      cpuTimes.push(this.steps[step].daemon_cpu_ms ?? 0);
    } while (performance.now() < endMs && times.length < REPEATS_MAX);
    this.steps[step] = { ms: quantile(times, 0.5), daemon_cpu_ms: quantile(cpuTimes, 0.5) };
  }
}

/** @param {Scene} scene @param {number} size @returns {Promise<Run>} */
export async function perform(scene, size) {
  let unwind = async () => {};
  const scope = { after: (/** @type {typeof unwind} */ step) => (unwind = step) };
  const interrupt = () => unwind().finally(() => process.exit(130));
  process.once("SIGINT", interrupt);
  try {
    const args = ["--memory", "4096", ...servingMetrics(scope)];
    const stage = new Stage(scope, await startDaemon(scope, { args, journalBytes: null }));
    await scene.play(stage, size);
    return { size, steps: stage.steps };
  } finally {
    process.off("SIGINT", interrupt);
    await unwind();
  }
}
