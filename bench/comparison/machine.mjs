// What the figures were measured on.
import { spawnSync } from "node:child_process";
import os from "node:os";

/** Undefined if the command is missing or fails. */
function ask(program, ...args) {
  const { status, stdout } = spawnSync(program, args, { encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

export function describeMachine(folder) {
  const release = ask("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"');
  const mounts = ask("findmnt", "--noheadings", "--output", "FSTYPE", "--target", folder);
  return {
    cpu: os.cpus()[0]?.model.trim() ?? os.machine(),
    cores: os.availableParallelism(),
    memory_gib: Math.round(os.totalmem() / 2 ** 30),
    file_system: mounts?.split("\n").at(-1) ?? "an unknown file system",
    system: [release, `Linux ${os.release()}`].filter(Boolean).join(", "),
  };
}

export const describeCommit = (root) => ask("git", "-C", root, "describe", "--always", "--dirty");
