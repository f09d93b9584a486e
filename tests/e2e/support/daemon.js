// The real daemon as a child process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { realpathSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { before } from "node:test";
import { ROOT_KEY, sdkClient } from "./client.js";
import { defer, inProject, suiteScope, temporaryFolder } from "./scope.js";
import { waitUntil } from "./wait.js";

/** The executable under test. */
export const TRESTLE = resolve(
  process.env.TRESTLE ?? inProject("build/trestle"),
);
export const SANITIZED = process.env.TRESTLE_SANITIZED === "1";

/** A path in the Meson folder of that executable. */
export const built = (path) =>
  resolve(process.env.TRESTLE_BUILD ?? join(dirname(realpathSync(TRESTLE)), ".."), path);

/** The least. A first start fills the journal with zeros, and the tests make hundreds. */
export const JOURNAL_BYTES = 16 << 20;

const READY_LINE = /^Trestle is ready at (https?:\/\/\S+:(\d+))\n/m;
const SANITIZER_REPORT = /(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: /;

/**
 * One data folder and the daemon that runs on it, through any number of restarts. When the scope
 * ends, a running daemon gets SIGTERM, so that leak checks run. A sanitizer report, or an exit that
 * the test did not ask for, fails the test.
 *
 * Options, which start() and the like can override for one run:
 * - `data`: the data folder. By default a temporary one that does not exist yet.
 * - `listen`: by default a free loopback port, a new one at each start.
 * - `args`: more arguments for `trestle serve`.
 * - `env`: more variables; undefined removes one. The root key is ROOT_KEY unless removed.
 * - `journalBytes`: null for the daemon's own default.
 * - `program`: in place of TRESTLE.
 * - `wrapper`: a command to put in front. It must exec its arguments, so that signals arrive.
 *
 * `url`, `port`, `pid`, `client` (an SDK client), `stdout` and `stderr` are those of the last run.
 */
export class Daemon {
  #options;
  #child = null; // Until its exit has been judged.
  #exit = null;

  constructor(scope, options = {}) {
    this.data = options.data ?? join(temporaryFolder(scope), "data");
    this.#options = options;
    defer(scope, () => this.#child && this.stop());
  }

  get running() {
    return this.#child !== null && this.#exit === null;
  }

  /** Starts it without waiting. Follow with ready(), exited() or kill(). */
  spawn(overrides = {}) {
    assert.equal(this.#child, null, "The last run has not been stopped");
    const { listen = "127.0.0.1:0", ...options } = { ...this.#options, ...overrides };
    const { args = [], env = {}, wrapper = [], journalBytes = JOURNAL_BYTES } = options;
    const serve = [options.program ?? TRESTLE, "serve", "--data", this.data, "--listen", listen];
    if (journalBytes) serve.push("--journal-size", String(journalBytes >> 20));
    const [program, ...rest] = [...wrapper, ...serve, ...args];
    const child = spawn(program, rest, {
      stdio: ["ignore", "pipe", "pipe"],
      env: {
        ...process.env,
        TRESTLE_ROOT_ACCESS_KEY_ID: ROOT_KEY.accessKeyId,
        TRESTLE_ROOT_SECRET_ACCESS_KEY: ROOT_KEY.secretAccessKey,
        ...env,
      },
    });
    this.#child = child;
    this.#exit = null;
    this.pid = child.pid;
    this.clockOffsetMs = null; // A function, where clock.js has moved the clock of this run.
    for (const stream of ["stdout", "stderr"]) {
      this[stream] = "";
      child[stream].setEncoding("utf8").on("data", (text) => (this[stream] += text));
    }
    child.on("error", (error) => (this.stderr += `${error.message}\n`));
    child.on("close", (code, signal) => {
      // libfaketime leaves these behind when its process is killed.
      for (const name of env.FAKETIME ? ["faketime_shm_", "sem.faketime_sem_"] : []) {
        rmSync(`/dev/shm/${name}${child.pid}`, { force: true });
      }
      this.#exit = { code, signal };
    });
  }

  /** Starts it and waits until it serves. */
  start(overrides) {
    this.spawn(overrides);
    return this.ready();
  }

  /** After spawn(), waits until it serves. */
  async ready() {
    const refusal = await this.#readyOrEnded();
    assert.equal(refusal, null, this.#explain("The daemon did not start"));
    return this;
  }

  /** Whether this run has said that it is ready. */
  get announced() {
    return READY_LINE.test(this.stdout);
  }

  /** Waits until this run's stderr matches, and returns the match. */
  logged(pattern) {
    return this.#waitUntil(`the daemon logs ${pattern}`, () => pattern.exec(this.stderr));
  }

  /** Returns null once it serves, or what exited() returns if it ends instead. */
  tryStart(overrides) {
    this.spawn(overrides);
    return this.#readyOrEnded();
  }

  /** Expects it to refuse to start, with that exit status. Returns its stderr. */
  async startRefused(overrides, status = 1) {
    const refusal = await this.tryStart(overrides);
    assert.equal(refusal?.code, status, this.#explain("The daemon did not refuse to start"));
    return this.stderr;
  }

  /** Sends a signal without waiting. */
  signal(name) {
    this.#child.kill(name);
  }

  /** Sends SIGHUP, and waits until what it logs from then on matches. */
  async reload(pattern) {
    const start = this.stderr.length;
    this.signal("SIGHUP");
    await this.#waitUntil(`it logs ${pattern}`, () => pattern.test(this.stderr.slice(start)));
  }

  /** Waits for an exit that the test expects. Returns `{code, signal}`. */
  async exited() {
    try {
      await this.#waitUntil("the daemon has exited", () => !this.running);
    } finally {
      this.#child.kill("SIGKILL");
      this.#child = null;
      this.client?.destroy();
    }
    assert.ok(!SANITIZER_REPORT.test(this.stderr), this.#explain("A sanitizer found a fault"));
    return this.#exit;
  }

  /** Stops it cleanly and expects exit status 0. */
  stop(signal = "SIGTERM") {
    return this.#end(signal, { code: 0, signal: null });
  }

  kill() {
    return this.#end("SIGKILL", { code: null, signal: "SIGKILL" });
  }

  /** stop(), then start(). */
  async restart(overrides) {
    await this.stop();
    return this.start(overrides);
  }

  /** kill(), then start(). */
  async killAndRestart(overrides) {
    await this.kill();
    return this.start(overrides);
  }

  async #readyOrEnded() {
    await this.#waitUntil("the daemon is ready", () => this.announced || !this.running);
    if (!this.running) return this.exited();
    const [, url, port] = READY_LINE.exec(this.stdout);
    Object.assign(this, { url, port: Number(port), client: sdkClient(url) });
    return null;
  }

  #waitUntil(what, probe) {
    return waitUntil(what, probe).catch((error) => assert.fail(this.#explain(error.message)));
  }

  async #end(signal, expected) {
    const wasRunning = this.running;
    this.signal(signal);
    const exit = await this.exited();
    assert.ok(wasRunning, this.#explain("The daemon exited by itself"));
    assert.deepEqual(exit, expected, this.#explain(`The daemon ended badly after ${signal}`));
  }

  #explain(problem) {
    return `${problem}: ${JSON.stringify(this.#exit)}\n${this.stderr.slice(-20_000)}`;
  }
}

/** A daemon that serves, for one test. */
export function startDaemon(scope, options) {
  return new Daemon(scope, options).start();
}

/** A daemon for all tests of the enclosing describe(). It serves once they run. */
export function sharedDaemon(options) {
  const daemon = new Daemon(suiteScope(), options);
  before(() => daemon.start());
  return daemon;
}
