import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, range, readBus, readData } from "./support/bus.js";
import { READY_REQUEST, connect, idleConnection } from "./support/connection.js";
import { startDaemon } from "./support/daemon.js";
import { FIFO, ONE_PER_CALL, createRoute } from "./support/route.js";
import { signedRequest } from "./support/signed.js";
import { gate, waitUntil } from "./support/wait.js";

const CLEAN_EXIT = { code: 0, signal: null };
// With one loop, all connections learn of the drain at the same moment.
const ONE_LOOP = { args: ["--threads", "1"] };

/** Returns once the drain has begun, which shows in the closing of idle connections. */
async function beginDrain(t, daemon) {
  const idle = await idleConnection(t, daemon);
  daemon.signal("SIGTERM");
  await idle.closed();
}

describe("stopping", { concurrency: true }, () => {
  it("is clean on SIGINT too", async (t) => {
    const daemon = await startDaemon(t);
    daemon.signal("SIGINT");
    assert.deepEqual(await daemon.exited(), CLEAN_EXIT);
  });

  it("finishes a publish that was still arriving", async (t) => {
    const daemon = await startDaemon(t, ONE_LOOP);
    const bus = await createBus(daemon);
    const input = { EventBusArn: bus, Entries: [jsonEntry("late")] };
    const request = await signedRequest(daemon, "PutRawEvents", input);
    const connection = await connect(t, daemon);
    await connection.begin(request);

    await beginDrain(t, daemon);
    await connection.write(request.body);
    assert.equal((await connection.output()).Entries[0].SuccessCode, "PUBLISHED");
    await connection.closed();
    assert.deepEqual(await daemon.exited(), CLEAN_EXIT);

    assert.deepEqual(await readData(await daemon.start(), bus), ["late"]);
  });

  it("stops answering /ready with 200", async (t) => {
    const daemon = await startDaemon(t, ONE_LOOP);
    const connection = await connect(t, daemon);
    await connection.write(READY_REQUEST + READY_REQUEST.slice(0, -2));
    assert.equal((await connection.reply()).status, 200);

    await beginDrain(t, daemon);
    await connection.write("\r\n");
    assert.equal((await connection.reply()).status, 503);
    assert.deepEqual(await daemon.exited(), CLEAN_EXIT);
  });

  it("stores exactly the events that busy publishers were told it had stored", async (t) => {
    const daemon = await startDaemon(t);
    const bus = await createBus(daemon);
    const acknowledged = [];
    const publishers = range(8).map(async () => {
      for (;;)
        acknowledged.push(
          ...(await publish(
            daemon,
            bus,
            range(10).map((n) => jsonEntry(n)),
          )),
        );
    });
    const ended = Promise.allSettled(publishers);

    await waitUntil("publishing is under way", () => acknowledged.length >= 500);
    daemon.signal("SIGTERM");
    await ended;
    assert.deepEqual(await daemon.exited(), CLEAN_EXIT);

    const stored = await readBus(await daemon.start(), bus);
    assert.deepEqual(
      stored.map((event) => event.SystemMetadata["aws:EventId"]).sort(),
      acknowledged.map((result) => result.EventId).sort(),
    );
  });

  it("gives up on a webhook and a client that hang, and still owes the event", async (t) => {
    const daemon = await startDaemon(t);
    const { bus, webhook } = await createRoute(t, daemon, {}, () => gate());
    await publish(daemon, bus, [jsonEntry("unanswered")]);
    await webhook.waitForCalls(1);
    await (await connect(t, daemon)).begin(await signedRequest(daemon, "ListEventBuses", {}));

    await daemon.stop();
    webhook.answer = () => 200;
    await daemon.start();
    assert.deepEqual(await webhook.waitForDelivered(1), ["unanswered"]);
  });

  it("waits for a webhook's answer, so that the event is not sent again", async (t) => {
    const daemon = await startDaemon(t);
    const answer = gate();
    const { bus, webhook } = await createRoute(
      t,
      daemon,
      { ...FIFO, ...ONE_PER_CALL },
      () => answer,
    );
    await publish(daemon, bus, [jsonEntry("in flight", { group: "g" })]);
    await webhook.waitForCalls(1);

    await beginDrain(t, daemon);
    answer.open(200);
    assert.deepEqual(await daemon.exited(), CLEAN_EXIT);

    await publish(await daemon.start(), bus, [jsonEntry("next", { group: "g" })]);
    assert.deepEqual(await webhook.waitForDelivered(2), ["in flight", "next"]);
  });
});
