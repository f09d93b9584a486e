// A real disk to fill: a small tmpfs, mounted in a namespace of its own.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defer, temporaryFolder } from "./scope.js";
import { MiB } from "./usage.js";

export const DISK_BYTES = 128 * MiB;

/** The arguments of unshare. The mount lasts until standard input ends. */
const mounting = (folder) => [
  ...["--user", "--map-root-user", "--mount", "sh", "-c"],
  `mount -t tmpfs -o size=${DISK_BYTES} tmpfs "$0" && echo mounted && cat`,
  folder,
];

export function reasonToSkip() {
  const { status, stderr, error } = spawnSync("unshare", mounting(tmpdir()));
  return status !== 0 && `cannot mount a private tmpfs: ${error ?? stderr}`.trim();
}

/** Returns the path by which this process and its children reach the new disk. */
export async function mountDisk(t) {
  const folder = temporaryFolder(t);
  const holder = spawn("unshare", mounting(folder), { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(holder, "close");
  defer(t, () => holder.stdin.end() && closed);
  const [output] = await Promise.race([once(holder.stdout, "data"), closed]);
  assert.equal(String(output), "mounted\n");
  return `/proc/${holder.pid}/root${folder}`;
}

export function fillToLastByte(disk) {
  const chunk = Buffer.alloc(MiB);
  assert.throws(() => {
    for (;;) appendFileSync(join(disk, "ballast"), chunk);
  }, /ENOSPC/);
}
