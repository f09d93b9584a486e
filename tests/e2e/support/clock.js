// The real daemon under a clock that libfaketime moves or hurries.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before } from "node:test";
import { Daemon } from "./daemon.js";
import { FAKETIME_LIBRARY, preloading } from "./faults.js";
import { defer, suiteScope, temporaryFolder } from "./scope.js";

export const SECOND = 1000;
export const HOUR = 3600 * SECOND;
export const DAY = 24 * HOUR;

const FAKED = preloading(FAKETIME_LIBRARY);

function writeOffset(file, seconds) {
  writeFileSync(`${file}.new`, `+${seconds}`);
  renameSync(`${file}.new`, file);
}

/** Requests to this run of the daemon are signed with its own time. */
export function followClock(daemon, offsetMs) {
  daemon.clockOffsetMs = offsetMs;
  Object.defineProperty(daemon.client.config, "systemClockOffset", { get: offsetMs, set() {} });
  return daemon;
}

/** Ends the daemon with "stop" or "kill", and then does as startAt(). */
export async function restartAt(daemon, time, end = "stop") {
  await daemon[end]();
  return startAt(daemon, time);
}

/** Starts the daemon with its clock at `time`, in ms. */
export async function startAt(daemon, time) {
  const seconds = Math.round((time - Date.now()) / SECOND);
  const FAKETIME = seconds < 0 ? `${seconds}` : `+${seconds}`;
  await daemon.start({ env: { ...FAKED, FAKETIME, FAKETIME_DONT_FAKE_MONOTONIC: "1" } });
  return followClock(daemon, () => seconds * SECOND);
}

/** Starts the daemon with all its clocks and waits `speed` times as fast. So are its timeouts. */
export async function startHurried(daemon, speed) {
  const began = Date.now();
  await daemon.start({
    env: { ...FAKED, FAKETIME: `+0 x${speed}`, FAKETIME_DONT_FAKE_MONOTONIC: "0" },
    args: ["--idle-timeout", "3600", "--request-timeout", "3600"],
  });
  return followClock(daemon, () => (Date.now() - began) * (speed - 1));
}

/** Starts the daemon, and returns `leap(seconds)`, which moves all its clocks ahead at once. */
export async function startMovable(scope, daemon) {
  const file = join(temporaryFolder(scope), "time");
  let offset = 0;
  const leap = (seconds) => writeOffset(file, (offset += seconds));
  leap(0);
  const env = { FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: "1" };
  await daemon.start({ env: { ...FAKED, ...env, FAKETIME_DONT_FAKE_MONOTONIC: "0" } });
  followClock(daemon, () => offset * SECOND);
  return leap;
}

/** As sharedDaemon(), but started by startHurried(). */
export function sharedHurriedDaemon(speed) {
  const daemon = new Daemon(suiteScope());
  before(() => startHurried(daemon, speed));
  return daemon;
}

/**
 * A wall clock that leaps each second to be `speed` times as fast, for daemons that start with its
 * `env`. Their timers keep real time. They may be a leap behind, and so is `offsetMs()`.
 */
export function leapingClock(scope, speed) {
  const file = join(temporaryFolder(scope), "time");
  let seconds = 0;
  writeOffset(file, 0);
  const timer = setInterval(() => writeOffset(file, (seconds += speed - 1)), SECOND);
  defer(scope, () => clearInterval(timer));
  const env = { FAKETIME_TIMESTAMP_FILE: file, FAKETIME_CACHE_DURATION: "1" };
  return {
    env: { ...FAKED, ...env, FAKETIME_DONT_FAKE_MONOTONIC: "1" },
    offsetMs: () => Math.max(seconds - (speed - 1), 0) * SECOND,
  };
}
