// Running trestle-bench, and reading its reports.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { JOURNAL_BYTES } from "./daemon.js";
import { inProject, temporaryFolder } from "./scope.js";

export const BENCH = process.env.TRESTLE_BENCH ?? inProject("build/trestle-bench");
export const PEERS = inProject(".deps/peers/bin");
const hasPeer = (name) => existsSync(join(PEERS, `${name}-server`));
export const needsPeers = {
  skip: !["redis", "valkey", "nats"].every(hasPeer) && "bench/install-peers has not been run",
};

/** Starts the benchmark. `ended` gives its exit status and output. */
export function start(args, { env = process.env, program = BENCH } = {}) {
  const options = { env: { ...env, TRESTLE_JOURNAL_SIZE: String(JOURNAL_BYTES >> 20) } };
  let child;
  const ended = new Promise((resolve) => {
    child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
  return { child, ended };
}

export function reportOf({ status, stdout, stderr }) {
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

/** A run that fails prints no figure. */
export function assertFailed({ status, stdout, stderr }, cause, expectedStatus = 1) {
  assert.match(stderr, cause);
  assert.deepEqual([status, stdout], [expectedStatus, ""]);
}

const FAULTS = ["lost", "duplicated", "out_of_order", "damaged", "misdirected"];
export const clean = (events) => ({
  events,
  ...Object.fromEntries(FAULTS.map((name) => [name, 0])),
});

/** A file to give in an option, which may be a program. */
export function script(t, name, text) {
  const path = join(temporaryFolder(t), name);
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}
