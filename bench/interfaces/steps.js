// @ts-check
// The steps and checks that scenes share.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../tests/e2e/support/bus.js";
import { defer } from "../../tests/e2e/support/scope.js";
import { PATIENCE_MS } from "../../tests/e2e/support/wait.js";

/** @typedef {import("./stage.js").Stage} Stage */

const LANES = 16;

/**
 * Does `work(n)` for each n below `count`, several at a time.
 * @template T
 * @param {number} count
 * @param {(n: number) => Promise<T>} work
 */
export async function forEach(count, work) {
  /** @type {T[]} */
  const answers = [];
  let next = 0;
  const lane = async () => {
    for (let n; (n = next++) < count;) answers[n] = await work(n);
  };
  await Promise.all(range(LANES).map(lane));
  return answers;
}

/**
 * The list `member` of all pages.
 * @param {string} member
 * @param {(input: {NextToken?: string}) => Promise<any>} ask
 */
export async function gather(member, ask) {
  const pages = [await ask({})];
  while (pages.at(-1).NextToken) pages.push(await ask({ NextToken: pages.at(-1).NextToken }));
  return pages.flatMap((page) => page[member] ?? []);
}

/** @param {number} count */
export const hasLength = (count) => (/** @type {{length: number} | undefined} */ items) =>
  assert.equal(items?.length, count);

/** @param {string} path */
export const linesOf = (path) => readFileSync(path, "utf8").split("\n").filter(Boolean);

/** Checks that so many lines of a file match. @param {number} count */
export const hasLines =
  (count, pattern = /./) =>
  (/** @type {string} */ path) =>
    assert.equal(linesOf(path).filter((line) => pattern.test(line)).length, count);

/** Text that compresses little. @param {number} length */
export const padding = (length) => randomBytes(length).toString("base64url").slice(0, length);

export const GROUPS = 1000;

/**
 * Writes events of about 256 bytes, numbered from `first`.
 * @param {Stage} s
 * @param {number} first
 * @param {number} count
 */
export function writeEvents(s, first, count) {
  const pool = padding(1 << 20);
  const lines = range(count).map((i) => {
    const n = first + i;
    const at = Math.floor(Math.random() * (pool.length - 200));
    return JSON.stringify({
      n,
      id: `e${n}`,
      group: `g${n % GROUPS}`,
      pad: pool.slice(at, at + 200),
    });
  });
  const path = join(s.folder, `events-${first}.jsonl`);
  writeFileSync(path, lines.join("\n"));
  return path;
}

/**
 * A webhook that keeps no payload. `receive(count)` waits for so many more events, and returns
 * their `n` in order of arrival. `hold`, if set, is awaited before each answer.
 * @param {Stage} s
 */
export async function startSink(s) {
  /** @type {number[]} */
  const numbers = [];
  const server = createServer({ keepAliveTimeout: 0 }, async (request, reply) => {
    for (const event of [JSON.parse(await text(request))].flat())
      numbers.push((event.detail ?? event).n);
    server.emit("events");
    await sink.hold?.();
    reply.end();
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  defer(s.scope, () => server.close().closeAllConnections());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const sink = {
    url: `http://127.0.0.1:${port}/`,
    /** @type {(() => Promise<unknown>) | undefined} */
    hold: undefined,
    /** @param {number} count */
    async receive(count) {
      const signal = AbortSignal.timeout(300_000);
      while (numbers.length < count) await once(server, "events", { signal });
      return numbers.splice(0, count);
    },
  };
  return sink;
}

/** Checks for each number below `count`, once and in any order. @param {number} count */
export const hasEachOf = (count) => (/** @type {number[]} */ numbers) =>
  assert.deepEqual(
    numbers.toSorted((a, b) => a - b),
    range(count),
  );

/**
 * Times a view of the console until it shows a text.
 * @param {Stage} s
 * @param {any} tab
 * @param {string} view
 * @param {object} parameters
 * @param {string | RegExp} shown
 */
export function timeView(s, tab, view, parameters, shown) {
  return s.timeOnce(`console: ${view}`, async () => {
    await tab.go(view, parameters);
    await sees(tab, shown);
  });
}

/** Playwright's own waits grow to half a second. @param {any} tab @param {string | RegExp} shown */
export async function sees(tab, shown) {
  const pattern = new RegExp(shown);
  const endMs = performance.now() + PATIENCE_MS;
  for (let seen; !pattern.test((seen = await tab.main.textContent())); await sleep(2))
    assert.ok(performance.now() < endMs, `${pattern} is not in: ${seen.slice(0, 2000)}`);
}
