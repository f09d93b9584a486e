// For tests that meet a limit exactly, and then pass it by one.
import assert from "node:assert/strict";
import { it } from "node:test";
import { range } from "./bus.js";
import { SANITIZED } from "./daemon.js";
import { BUDGET_BYTES, memoryOf } from "./usage.js";

export const text = (length) => "x".repeat(length);
export const times = (count, value) => range(count).map(() => value);
export const mapOf = (count, value) =>
  Object.fromEntries(range(count).map((n) => [`k${n}`, value]));
/** Makes `make(padding)` exactly that long. */
export const sized = (length, make) => make(text(length - make("").length));

/** An attempt that calls `add(n)` until there are that many, of which `count` exist already. */
export const upTo =
  (add, count = 0) =>
  async (total) => {
    while (count < total) await add(count++);
  };

/**
 * A test for each row: what is limited, the limit, a call with that much, and the error past it.
 * Where the limit also counts what the daemon adds, a fifth item says how much to leave for that.
 */
export function itHasEdges(rows) {
  for (const [what, limit, attempt, error, overhead = 0] of rows) {
    it(`${what} is at ${limit}`, async () => {
      await attempt(limit - overhead);
      await assert.rejects(attempt(limit + 1), error);
    });
  }
}

/** The last test of a suite: the daemon's memory never reached `bytes`. */
export function itStaysWithin(daemon, bytes = BUDGET_BYTES) {
  it("memory is never reached by any of that", { skip: SANITIZED }, () => {
    const peak = memoryOf(daemon, "VmHWM");
    assert.ok(peak < bytes, `the peak was ${peak} bytes`);
  });
}
