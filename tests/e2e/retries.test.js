import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { jsonEntry, publish, range, readData, subscribe } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import {
  FIFO,
  IN_TURN,
  ascending,
  atFirst,
  attemptOf,
  batching,
  createRoute,
  history,
  inOneGroup,
  refusing,
} from "./support/route.js";
import { dataOf, retrying } from "./support/subscriber.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

// A busy machine can only lengthen a wait, so these tests check lower bounds alone.
function assertGap(calls, index, minimumMs) {
  const gapMs = calls[index].time - calls[index - 1].time;
  assert.ok(gapMs >= minimumMs, `Call ${index} came after only ${gapMs} ms`);
}

describe("retries", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("repeat the same call after growing waits, counting the attempts", async (t) => {
    const { bus, webhook } = await createRoute(t, daemon, IN_TURN, atFirst(500, 500));
    const [{ EventId }] = await publish(daemon, bus, inOneGroup(["a", "b"]));
    const calls = await webhook.waitForCalls(4);

    assert.deepEqual(history(calls), [
      ["a", 1],
      ["a", 2],
      ["a", 3],
      ["b", 1],
    ]);
    assert.deepEqual(
      calls.slice(0, 3).map((call) => call.headers["trestle-event-id"]),
      Array(3).fill(EventId),
    );
    assertGap(calls, 1, 490);
    assertGap(calls, 2, 990);
  });

  for (const answer of [304, 400, 401, 404, 410, 429, 503, "drop"]) {
    it(`follow the answer ${answer}`, async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, IN_TURN, atFirst(answer));
      await publish(daemon, bus, inOneGroup(["a"]));
      assert.deepEqual(history(await webhook.waitForCalls(2)), [
        ["a", 1],
        ["a", 2],
      ]);
    });
  }

  it("do not follow any 2xx, whatever its body", async (t) => {
    const answer = atFirst(201, 202, 204, 299, { status: 200, body: Buffer.alloc(3_000_000) });
    const { bus, webhook } = await createRoute(t, daemon, IN_TURN, answer);
    await publish(daemon, bus, inOneGroup(range(6)));
    assert.deepEqual(
      history(await webhook.waitForCalls(6)),
      range(6).map((n) => [n, 1]),
    );
  });

  it("go to the same place after a redirect", async (t) => {
    const elsewhere = await startWebhook(t);
    const answer = atFirst({ status: 307, headers: { Location: elsewhere.url } });
    const { bus, webhook } = await createRoute(t, daemon, IN_TURN, answer);
    await publish(daemon, bus, inOneGroup(["a"]));

    assert.deepEqual(history(await webhook.waitForCalls(2)), [
      ["a", 1],
      ["a", 2],
    ]);
    assert.deepEqual(elsewhere.calls, []);
  });

  it("wait for a longer Retry-After", async (t) => {
    const answer = atFirst({ status: 429, headers: { "Retry-After": "3" } });
    const { bus, webhook } = await createRoute(t, daemon, IN_TURN, answer);
    await publish(daemon, bus, inOneGroup(["a"]));
    assertGap(await webhook.waitForCalls(2), 1, 2900);
  });

  it("wait until a Retry-After that is a date", async (t) => {
    let date;
    const answer = ({ index }) => {
      date ??= new Date(Date.now() + 3000).toUTCString();
      return index === 0 ? { status: 503, headers: { "Retry-After": date } } : 200;
    };
    const { put, webhook } = await createRoute(t, daemon, IN_TURN, answer);
    await put("a");
    const [, retry] = await webhook.waitForCalls(2);
    assert.ok(retry.time >= Date.parse(date) - 50, `It came at ${retry.time}, before ${date}`);
  });

  for (const value of ["0", "-5", "soon", ""]) {
    it(`keep their own pace after a Retry-After of "${value}"`, async (t) => {
      const answer = atFirst({ status: 429, headers: { "Retry-After": value } });
      const { put, webhook } = await createRoute(t, daemon, IN_TURN, answer);
      await put("a");
      assertGap(await webhook.waitForCalls(2), 1, 490);
    });
  }

  it("of events that failed together are spread out", async (t) => {
    const answer = (call) => (attemptOf(call) === 1 ? 500 : 200);
    const { put, webhook } = await createRoute(t, daemon, batching(1), answer);
    await put(...range(12));
    await webhook.waitForDelivered(12);

    const order = (calls) => calls.map((call) => call.json);
    const retries = order(webhook.calls.filter((call) => call.status === 200));
    assert.deepEqual(ascending(retries), range(12));
    assert.notDeepEqual(retries, order(webhook.calls.filter((call) => call.status === 500)));
  });

  it("follow a call that outlasts InvocationTimeoutSeconds", async (t) => {
    const input = {
      ...IN_TURN,
      InvokeConfiguration: { HttpParameters: { InvocationTimeoutSeconds: "1" } },
    };
    const { bus, webhook } = await createRoute(t, daemon, input, atFirst(gate()));
    await publish(daemon, bus, inOneGroup(["a"]));

    // Well short of the default timeout of 30 seconds.
    await waitUntil("the call is made again", () => webhook.calls.length >= 2, 25_000);
    assert.deepEqual(history(webhook.calls.slice(0, 2)), [
      ["a", 1],
      ["a", 2],
    ]);
  });

  it("split a refused batch, so that one bad event does not hold the others", async (t) => {
    const input = { BatchConfiguration: { MaxBatchSize: 5, MaxBatchWindowInSeconds: 300 } };
    const { bus, webhook } = await createRoute(t, daemon, input, ({ json }) =>
      json.includes(2) ? 400 : 200,
    );
    await publish(
      daemon,
      bus,
      range(5).map((n) => jsonEntry(n)),
    );

    assert.deepEqual(ascending(await webhook.waitForDelivered(4)), [0, 1, 3, 4]);
    const [batch, ...retries] = webhook.calls;
    assert.deepEqual(batch.json, range(5));
    const passed = retries.filter((call) => call.status === 200);
    assert.deepEqual(history(passed).sort(), [
      [[0], 2],
      [[1], 2],
      [[3], 2],
      [[4], 2],
    ]);
  });

  for (const [kind, ordering, groupOf] of [
    ["UNORDERED events", {}, () => undefined],
    ["FIFO groups", FIFO, (n) => `group-${n}`],
    ["one FIFO group", FIFO, () => "g"],
  ]) {
    it(`split a refused batch of ${kind} even with MaxRetryAttempts 0`, async (t) => {
      const input = { ...ordering, ...batching(5, 300), ...retrying(0) };
      const answer = refusing((n) => n === 2, 400);
      const { bus, webhook, controls, received } = await createRoute(t, daemon, input, answer);
      const entries = range(5).map((n) => jsonEntry(n, { group: groupOf(n) }));
      await publish(daemon, bus, entries);

      const delivered = await received();
      assert.deepEqual(groupOf(0) === "g" ? delivered : ascending(delivered), [0, 1, 3, 4]);
      const [batch, ...retries] = webhook.calls;
      assert.deepEqual(batch.json, range(5));
      assert.deepEqual(
        history(retries).sort(),
        range(5).map((n) => [[n], 2]),
      );
      const [failure] = await controls.waitForFailures(1);
      assert.deepEqual([dataOf(failure), failure.Attempts], [2, 2]);
    });
  }

  it("deliver everything in order once a target that was down is up", async (t) => {
    // On an address of its own, nobody else takes the port while it is closed.
    const webhook = await startWebhook(t, undefined, "127.0.0.2");
    const { bus, webhook: clock } = await createRoute(t, daemon, IN_TURN, atFirst(500));
    await subscribe(daemon, bus, webhook.url, IN_TURN);
    await webhook.close();
    await publish(daemon, bus, inOneGroup(range(30)));
    await clock.waitForCalls(2);

    await webhook.listen();
    assert.deepEqual(await webhook.waitForDelivered(30), range(30));
    assert.ok(attemptOf(webhook.calls[0]) > 1);
  });

  for (const MaxRetryAttempts of [0, 2]) {
    it(`end after ${MaxRetryAttempts}: the event is logged and kept, and its group moves on`, async (t) => {
      const input = { ...IN_TURN, RetryPolicy: { MaxRetryAttempts } };
      const { bus, webhook } = await createRoute(t, daemon, input, ({ json }) =>
        json === "bad" ? 500 : 200,
      );
      const [{ EventId }] = await publish(daemon, bus, inOneGroup(["bad", "good"]));
      await webhook.waitForDelivered(1);

      const attempts = range(MaxRetryAttempts + 1).map((n) => ["bad", n + 1]);
      assert.deepEqual(history(webhook.calls), [...attempts, ["good", 1]]);
      await waitUntil("the event's id is logged", () => daemon.stderr.includes(EventId));
      assert.deepEqual(await readData(daemon, bus), ["bad", "good"]);
    });
  }

  it("keep their count across a kill", async (t) => {
    const own = await startDaemon(t);
    const { put, webhook } = await createRoute(t, own, IN_TURN, atFirst(500, 500, gate()));
    await put("a");
    await webhook.waitForCalls(3);
    await own.killAndRestart();

    // The call that was under way may or may not have been counted.
    const [, , , next] = await webhook.waitForCalls(4);
    assert.ok([3, 4].includes(attemptOf(next)), `Attempt ${attemptOf(next)} followed attempt 3`);
  });

  it("keep their count across a restart", async (t) => {
    const own = await startDaemon(t);
    const input = { ...IN_TURN, RetryPolicy: { MaxRetryAttempts: 2 } };
    const { bus, webhook } = await createRoute(t, own, input, ({ json }) =>
      json === "bad" ? 500 : 200,
    );
    await publish(own, bus, inOneGroup(["bad", "good"]));
    await webhook.waitForCalls(1);
    await own.restart();
    await webhook.waitForDelivered(1);

    await publish(await own.restart(), bus, inOneGroup(["last"]));
    await webhook.waitForDelivered(2);
    assert.deepEqual(history(webhook.calls), [
      ["bad", 1],
      ["bad", 2],
      ["bad", 3],
      ["good", 1],
      ["last", 1],
    ]);
  });
});
