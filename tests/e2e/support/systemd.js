// systemd's side of a service: its notification socket, its journal, and its credentials.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { defer, temporaryFolder } from "./scope.js";
import { waitUntil } from "./wait.js";

const SCRIPT = fileURLToPath(new URL("systemd.py", import.meta.url));

/** Resolves once the script has printed its first line. `end()` kills it. */
async function runScript(scope, ...args) {
  const child = spawn("/usr/bin/python3", ["-IS", SCRIPT, ...args], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const end = () => (child.kill("SIGKILL"), closed);
  defer(scope, end);
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  await waitUntil(`systemd.py ${args[0]} has started`, () => lines.length > 0);
  return { lines, end };
}

/** The socket of one service. Give the daemon `env`. */
export class Manager {
  #lines;

  async listen(scope, env = {}) {
    const path = join(temporaryFolder(scope), "notify");
    this.#lines = (await runScript(scope, "listen", path)).lines;
    this.env = { NOTIFY_SOCKET: path, WATCHDOG_USEC: "200000", ...env };
    return this;
  }

  /** Every NAME=VALUE so far. */
  get said() {
    return this.#lines.slice(1).flatMap((line) => JSON.parse(line).split("\n"));
  }

  get status() {
    return this.said.findLast((line) => line.startsWith("STATUS="))?.slice("STATUS=".length);
  }

  count(pattern) {
    return this.said.filter((line) => pattern.test(line)).length;
  }

  /** Waits for so many more that match. */
  hears(pattern, times = 1) {
    const enough = this.count(pattern) + times;
    return waitUntil(`the daemon says ${pattern}`, () => this.count(pattern) >= enough);
  }

  shows(pattern) {
    return waitUntil(`the status is ${pattern}`, () => pattern.test(this.status));
  }
}

/** A wrapper for Daemon, under which `stderr` has all output and counts as the journal's stream. */
export const INTO_JOURNAL = [
  "sh",
  "-c",
  'JOURNAL_STREAM=$(stat -L -c %d:%i /proc/$$/fd/2) exec "$@" >&2',
  "sh",
];

/** The variable that LoadCredential=keyring:FOLDER sets, for a folder with these keys. */
export function credentialsOf(scope, keys) {
  const folder = temporaryFolder(scope);
  for (const [name, version] of Object.entries(keys)) {
    writeFileSync(join(folder, `keyring_${name}.key`), `${version}\n`, { mode: 0o400 });
  }
  return { CREDENTIALS_DIRECTORY: folder };
}

/**
 * Stops the daemon's last thread of that name, or its main one, as a deadlock would. Returns the
 * function that lets it go, or null where the system lets no process do that.
 */
export async function holdThread(scope, { pid }, name) {
  const isNamed = (id) => readFileSync(`/proc/${pid}/task/${id}/comm`, "utf8") === `${name}\n`;
  const thread = name ? readdirSync(`/proc/${pid}/task`).findLast(isNamed) : String(pid);
  const { lines, end } = await runScript(scope, "hold", thread);
  return lines[0] === "held" ? end : null;
}
