// The real daemon under a clock that libfaketime moves or hurries.
import { before } from "node:test";
import { Daemon } from "./daemon.js";
import { FAKETIME_LIBRARY, preloading } from "./faults.js";
import { suiteScope } from "./scope.js";

export const SECOND = 1000;
export const HOUR = 3600 * SECOND;
export const DAY = 24 * HOUR;

const FAKED = preloading(FAKETIME_LIBRARY);

/** Requests to this run of the daemon are signed with its own time. */
function followClock(daemon, offsetMs) {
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

/** As sharedDaemon(), but started by startHurried(). */
export function sharedHurriedDaemon(speed) {
  const daemon = new Daemon(suiteScope());
  before(() => startHurried(daemon, speed));
  return daemon;
}
