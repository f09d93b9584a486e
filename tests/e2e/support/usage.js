// What the kernel says that a daemon uses.
import { readFileSync, readdirSync } from "node:fs";

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** The least setting of `memory`. */
export const BUDGET_BYTES = 256 * MiB;
export const LEAST_MEMORY = ["--memory", String(BUDGET_BYTES / MiB)];

/** A line of /proc/PID/status: "VmHWM" is the most that was ever resident, with pages of files. */
export function memoryOf({ pid }, name) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)[1]) * KiB;
}

/** The time that its threads have run. */
export function cpuMsOf({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

export const descriptorsOf = ({ pid }) => readdirSync(`/proc/${pid}/fd`).length;
