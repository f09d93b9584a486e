// Other AWS clients, from the folder that TRESTLE_INTEROP_BIN names.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { clientEnvironment } from "./client.js";
import { temporaryFolder } from "./scope.js";
import { PATIENCE_MS } from "./wait.js";

const BIN = process.env.TRESTLE_INTEROP_BIN;

/** Test options. */
export const NEEDS_PROGRAMS = { skip: !BIN && "run scripts/test --interop" };

/**
 * Returns `run(program, ...args)`, which gives the program's stdout, or throws an error with `code`
 * and `stderr`. The programs talk to the daemon as root, and share a temporary home.
 */
export function programRunner(scope, daemon) {
  const env = { ...clientEnvironment(daemon.url), HOME: temporaryFolder(scope), AWS_PAGER: "" };
  return async (program, ...args) =>
    (await promisify(execFile)(join(BIN, program), args, { env, timeout: PATIENCE_MS })).stdout;
}
