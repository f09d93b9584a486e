import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a sanitizer build on a busy machine. Only a failing test waits this long. */
export const PATIENCE_MS = 60_000;

/** Polls `probe`, which may be async, and returns its first truthy result. `what` names the wait. */
export async function waitUntil(what, probe, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(2 * pauseMs, 50)) {
    const result = await probe();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Waited ${timeoutMs} ms in vain until ${what}`);
    await sleep(pauseMs);
  }
}

/** Waits until the wall clock, which the daemon shares, is past a Date or a time in ms. */
export function waitPast(time) {
  return waitUntil("the clock has moved on", () => Date.now() > time);
}

/** A promise with an `open(value)` method, for holding a webhook's answer back. */
export function gate() {
  let open;
  const promise = new Promise((resolve) => (open = resolve));
  return Object.assign(promise, { open });
}
