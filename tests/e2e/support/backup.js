// A folder of backups, and the commands that work on it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { json, saved, trestle } from "./cli.js";
import { temporaryFolder } from "./scope.js";

export const PASSPHRASE = "correct horse, déjà vu";
/** For the commands that call no broker. */
export const NO_BROKER = { url: "http://127.0.0.1:1" };

export class Backups {
  constructor(scope) {
    this.path = join(temporaryFolder(scope), "backups");
    this.secret = ["--passphrase-file", saved(scope, `${PASSPHRASE}\n`)];
  }

  /** The words of a command about this folder. */
  command(name, ...args) {
    return [...name.split(" "), this.path, ...this.secret, ...args];
  }

  /** Returns what --json prints, with the warnings as `stderr`. */
  async take(server, ...args) {
    const { stdout, stderr } = await trestle(server, this.command("backup", "--json", ...args));
    return { ...JSON.parse(stdout), stderr };
  }

  restore(data, ...args) {
    return json(NO_BROKER, this.command("restore", "--data", data, ...args));
  }

  verify(status) {
    return json(NO_BROKER, this.command("verify"), { status });
  }

  manifest(number) {
    return join(this.path, `${String(number).padStart(6, "0")}.manifest`);
  }

  /** The paths of those that a backup added, or of all. A backup's first has its rows. */
  packs(number) {
    const isWanted = (name) => number === undefined || Number(name.slice(0, 6)) === number;
    const folder = join(this.path, "packs");
    return readdirSync(folder).filter(isWanted).sort().map((name) => join(folder, name));
  }
}
