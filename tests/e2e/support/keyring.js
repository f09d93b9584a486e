// An operator's keyring.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Daemon } from "./daemon.js";
import { temporaryFolder } from "./scope.js";
import { callTrestle } from "./signed.js";
import { waitUntil } from "./wait.js";

export const newVersion = () => randomBytes(32).toString("base64");

/** A member of CreateEventBus and UpdateEventBus. */
export const sealedBy = (KmsKeyIdentifier) => ({ EncryptionConfiguration: { KmsKeyIdentifier } });

/** A keyring outside any data folder. `keys` gives a first version for each name. */
export class Keyring {
  #drawer;

  constructor(scope, keys = {}) {
    this.path = temporaryFolder(scope);
    this.#drawer = temporaryFolder(scope);
    this.args = ["--keyring", this.path];
    for (const [name, version] of Object.entries(keys)) this.add(name, version);
  }

  fileOf(name) {
    return join(this.path, `${name}.key`);
  }

  /** Oldest first, in base64. */
  versionsOf(name) {
    return readFileSync(this.fileOf(name), "utf8").match(/^[^#\s]+/gm);
  }

  add(name, version = newVersion()) {
    appendFileSync(this.fileOf(name), `${version}\n`, { mode: 0o600 });
  }

  keepNewest(name) {
    writeFileSync(this.fileOf(name), `${this.versionsOf(name).at(-1)}\n`);
  }

  takeAway(name) {
    renameSync(this.fileOf(name), join(this.#drawer, name));
  }

  putBack(name) {
    renameSync(join(this.#drawer, name), this.fileOf(name));
  }
}

/** A daemon, not yet started, whose `keyring` holds new keys of these names. */
export function daemonWithKeys(scope, ...names) {
  const keyring = new Keyring(scope, Object.fromEntries(names.map((n) => [n, newVersion()])));
  return Object.assign(new Daemon(scope, { args: keyring.args }), { keyring });
}

/** Calls a method of each daemon's `keyring`, and waits until the daemon has read it again. */
export async function changeKeyring(daemons, method, ...args) {
  const change = async (daemon) => {
    daemon.keyring[method](...args);
    await daemon.reload(/reloaded the keyring/);
  };
  await Promise.all([daemons].flat().map(change));
}

/** `[state, count of buses and queues]` for each version of a master key. */
export async function usesOf(daemon, name) {
  const { Keys } = await callTrestle(daemon, "DescribeKeyring", {});
  return Keys.filter(({ Name }) => Name === name).map(({ State, Resources }) => [State, Resources]);
}

/** Calls RewrapDataKeys until none remain. */
export async function rewrapAll(daemon, locked = 0) {
  const last = await waitUntil("every data key is rewrapped", async () => {
    const reply = await callTrestle(daemon, "RewrapDataKeys", {});
    return reply.Remaining === 0 && reply;
  });
  assert.equal(last.Locked, locked);
}
