// A target that breaks the rules of HTTP costs only its own subscriber.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { describe, it } from "node:test";
import { ROLE_ARN, createBus, jsonEntry, publish, range, subscribe } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { Random } from "./support/faults.js";
import { FIFO, IN_TURN, ONE_PER_CALL, createRoute, subscribeWebhook } from "./support/route.js";
import { defer } from "./support/scope.js";
import { Controls, dataOf, retrying } from "./support/subscriber.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const timingOut = (InvocationTimeoutSeconds) => ({
  InvokeConfiguration: { RoleArn: ROLE_ARN, HttpParameters: { InvocationTimeoutSeconds } },
});

/** Writes `chunk` every `gapMs` until the socket closes. */
function repeat(socket, chunk, gapMs) {
  const timer = setInterval(() => socket.writableNeedDrain || socket.write(chunk), gapMs);
  socket.on("close", () => clearInterval(timer));
}

const BROKEN = "INVOCATION_DEPENDENCY_INTERNAL";

/** `[what it does once a request begins, the error code]` */
const MANNERS = {
  hangs: [() => {}, "EXECUTION_TIMEOUT"],
  "drips its status line": [
    (socket) => socket.write("HTTP/1.1 200 ", () => repeat(socket, "z", 100)),
    "EXECUTION_TIMEOUT",
  ],
  resets: [(socket) => socket.resetAndDestroy(), BROKEN],
  "closes without a word": [(socket) => socket.end(), BROKEN],
  "speaks another protocol": [(socket) => socket.end("220 mail ready\r\n"), BROKEN],
  "answers noise": [(socket) => socket.end(new Random("noise").bytes(10_000)), BROKEN],
  "answers an impossible status": [(socket) => socket.end("HTTP/1.1 2x0 OK\r\n\r\n"), BROKEN],
  "sends a head without end": [
    (socket) =>
      socket.write("HTTP/1.1 500 Oops\r\n", () =>
        repeat(socket, `X: ${"z".repeat(60_000)}\r\n`, 1),
      ),
    BROKEN,
  ],
};

async function startRawTarget(scope, misbehave) {
  const sockets = new Set();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => {}); // The daemon may hang up at any point.
    socket.once("data", () => misbehave(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return `http://127.0.0.1:${server.address().port}/hook`;
}

describe("a target", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const [manner, [misbehave, code]] of Object.entries(MANNERS)) {
    it(`that ${manner} fails its own events, which can be redriven elsewhere`, async (t) => {
      const healthy = await createRoute(t, daemon, FIFO);
      const timeout = timingOut(code === BROKEN ? "30" : "1");
      const input = { ...ONE_PER_CALL, ...retrying(0), ...timeout };
      const url = await startRawTarget(t, misbehave);
      const controls = new Controls(daemon, await subscribe(daemon, healthy.bus, url, input));
      await healthy.put(...range(3));
      assert.deepEqual(await healthy.received(), range(3));
      assert.deepEqual(
        (await controls.waitForFailures(3)).map((failure) => [dataOf(failure), failure.ErrorCode]),
        range(3).map((n) => [n, code]),
      );

      const mended = await startWebhook(t);
      await controls.set({ TargetArn: mended.url });
      await controls.update(timingOut("30"));
      await controls.redrive();
      assert.deepEqual((await mended.waitForDelivered(3)).sort(), range(3));
    });
  }

  it("that answers 200 has taken the event, whatever becomes of the rest of its reply", async (t) => {
    const url = await startRawTarget(t, (socket) =>
      socket.end("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\ncut short"),
    );
    const { put, controls } = await createRoute(t, daemon, { ...IN_TURN, ...retrying(0) });
    await controls.set({ TargetArn: url });
    await put(...range(3));
    const { FailedEvents, LastError } = await controls.caughtUp();
    assert.deepEqual([FailedEvents, LastError], [0, undefined]);
  });

  it("that speaks no TLS is DOWN for an https URL, and its events wait", async (t) => {
    const { put, webhook, controls, received } = await createRoute(t, daemon, retrying(0));
    await controls.set({ TargetArn: webhook.url.replace("http:", "https:") });
    await put("a");
    await controls.waitForStatus({ TargetState: "DOWN", PendingEvents: 1, FailedEvents: 0 });
    await controls.set({ TargetArn: webhook.url });
    assert.deepEqual(await received(), ["a"]);
  });

  it("that hangs for many subscribers leaves another of its paths free", async (t) => {
    const hanging = gate();
    const answer = ({ url }) => (url === "/hook" ? 200 : hanging);
    const { bus, put, webhook, received } = await createRoute(t, daemon, IN_TURN, answer);
    for (const n of range(8)) await subscribe(daemon, bus, `${webhook.url}/${n}`, ONE_PER_CALL);
    await put(...range(40));
    assert.deepEqual(await received(), range(40));
    hanging.open(200);
  });

  it("that is far behind does not slow the reading of its bus for another", async (t) => {
    const hanging = gate();
    const { bus, put, received } = await createRoute(t, daemon, FIFO);
    const behind = await subscribeWebhook(t, daemon, bus, FIFO, () => hanging);
    const values = range(24).map((n) => `${n}`.padEnd(500_000));
    for (const value of values) await put(value);
    assert.deepEqual(await received(), values);

    hanging.open(200);
    assert.deepEqual(await behind.received(), values);
  });
});

it("hanging calls with large bodies leave another subscriber its parallel calls", async (t) => {
  const daemon = await startDaemon(t, { args: ["--threads", "1"] });
  let hanging = 0;
  let ended = 0;
  const url = await startRawTarget(t, (socket) => {
    hanging++;
    socket.on("close", () => ended++);
  });
  const bus = await createBus(daemon);
  await Promise.all(range(20).map(() => subscribe(daemon, bus, url, ONE_PER_CALL)));
  for (const n of range(8)) await publish(daemon, bus, [jsonEntry(`${n}`.padEnd(1_000_000))]);
  await waitUntil("128 MiB of bodies in flight", () => hanging >= 135);

  const held = gate();
  const route = await createRoute(t, daemon, ONE_PER_CALL, () => held);
  const entries = range(100).map((n) => jsonEntry(`${n}`.padEnd(1000)));
  await publish(daemon, route.bus, entries);
  await route.webhook.waitForCalls(16);
  assert.equal(ended, 0, "it had to wait for the hanging calls to time out");
  held.open(200);
  assert.equal((await route.webhook.waitForDelivered(100)).length, 100);
});
