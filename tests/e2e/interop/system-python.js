// The system's Python, which has Debian's boto3 and Celery.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { clientEnvironment } from "../support/client.js";
import { defer, temporaryFolder } from "../support/scope.js";
import { waitUntil } from "../support/wait.js";

/**
 * Returns `start(...args)`, which runs Python in this folder. Its result has `child`, `stdout` and
 * `stderr`, and `finished()`, which expects exit status 0. The runs share a temporary home.
 */
export function pythonStarter(scope, daemon) {
  // No other variable is passed on, since one could name a proxy or another broker.
  const aws = Object.entries(clientEnvironment(daemon.url)).filter(([name]) => /^AWS_/.test(name));
  const env = { ...Object.fromEntries(aws), HOME: temporaryFolder(scope), LC_ALL: "C.UTF-8" };

  return (...args) => {
    const options = { env, cwd: new URL(".", import.meta.url), detached: true };
    const child = spawn("/usr/bin/python3", ["-B", ...args], options);
    const run = { child, stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => (run[stream] += text));
    }
    child.on("close", (status, signal) => (run.status = status ?? signal));
    // Its process group includes a worker's pool.
    defer(scope, () => run.status === undefined && process.kill(-child.pid, "SIGKILL"));
    run.finished = async () => {
      await waitUntil(`python ${args.join(" ")} has ended`, () => run.status !== undefined);
      assert.equal(run.status, 0, run.stderr);
      return run;
    };
    return run;
  };
}
