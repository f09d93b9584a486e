// The failure list: what gets on it, and how it reads.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { jsonEntry, publish, range, rawEntry, readBusText, sequenceNumber } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { assertSince, refused } from "./support/expect.js";
import {
  IN_TURN,
  ONE_PER_CALL,
  createRoute,
  publishApart,
  refusing,
  subscribeWebhook,
} from "./support/route.js";
import { dateOf } from "./support/signed.js";
import { dataOf, during, retrying } from "./support/subscriber.js";
import { gate } from "./support/wait.js";

const ONE_TRY = { ...ONE_PER_CALL, ...retrying(0) };
const refuseAll = () => 400;

describe("the failure list", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("shows each event with its payload and its last error", async (t) => {
    const answer = ({ index }) => (index % 2 ? 422 : 500);
    const { bus, controls } = await createRoute(t, daemon, { ...IN_TURN, ...retrying(1) }, answer);
    assert.deepEqual(await controls.call("ListFailures"), { Failures: [] });
    const start = Date.now();
    const published = await publish(daemon, bus, [
      rawEntry('{ "total": 1.10 }', { group: "g", metadata: { tenant: "a" } }),
      rawEntry([0, 255], { group: "g", type: "application/octet-stream" }),
    ]);

    const failures = await controls.waitForFailures(2);
    const events = await readBusText(daemon, bus);
    for (const [n, { FailureTime, ErrorMessage, ...failure }] of failures.entries()) {
      assertSince(dateOf(FailureTime), start);
      assert.match(ErrorMessage, /422/);
      assert.deepEqual(failure, {
        EventId: published[n].EventId,
        SequenceNumber: sequenceNumber(n),
        State: "FAILED",
        Attempts: 2,
        ErrorCode: "CUSTOMER_VALIDATION",
        Event: events[n],
      });
    }
  });

  for (const [name, answer, code] of [
    ...Object.entries({
      400: "CUSTOMER_VALIDATION",
      403: "ACCESS_DENIED",
      404: "RESOURCE_NOT_FOUND",
      409: "RESOURCE_CONFLICT",
      413: "REQUEST_TOO_LARGE",
      429: "THROTTLING",
      500: "INVOCATION_DEPENDENCY_INTERNAL",
      503: "INVOCATION_DEPENDENCY_INTERNAL",
    }).map(([status, code]) => [status, Number(status), code]),
    ["a reset", "drop", "INVOCATION_DEPENDENCY_INTERNAL"],
    ["a timeout", gate(), "EXECUTION_TIMEOUT"],
  ]) {
    it(`calls ${name} ${code}`, async (t) => {
      const InvocationTimeoutSeconds = code === "EXECUTION_TIMEOUT" ? "1" : undefined;
      const InvokeConfiguration = { HttpParameters: { InvocationTimeoutSeconds } };
      const input = { ...ONE_TRY, InvokeConfiguration };
      const { put, controls } = await createRoute(t, daemon, input, () => answer);
      await put("a");
      const [{ ErrorCode, Attempts }] = await controls.waitForFailures(1);
      assert.deepEqual([ErrorCode, Attempts], [code, 1]);
    });
  }

  it("carries what the target said", async (t) => {
    const answer = () => ({ status: 422, body: "no such SKU" });
    const { put, controls } = await createRoute(t, daemon, ONE_TRY, answer);
    await put("a");
    assert.match((await controls.waitForFailures(1))[0].ErrorMessage, /422.*no such SKU/);
    assert.match((await controls.status()).LastError, /422.*no such SKU/);
  });

  it("keeps at most 1,024 characters of any reply, which cannot forge a log line", async (t) => {
    const bodies = ["é".repeat(100_000), Buffer.from([0xff, 0, 0xc3]), "a\nforged \u001b[2J"];
    const answer = ({ json }) => ({ status: 400, body: bodies[json] });
    const { put, controls } = await createRoute(t, daemon, ONE_TRY, answer);
    await put(0, 1, 2);

    const messages = (await controls.waitForFailures(3)).map((failure) => failure.ErrorMessage);
    assert.match(messages[0], /éé/);
    for (const message of messages) assert.ok(message.length <= 1024, `${message.length}`);
    assert.doesNotMatch(daemon.stderr, /^forged/m);
    assert.ok(!daemon.stderr.includes("\u001b"));
  });

  it("belongs to one subscriber", async (t) => {
    const refuse = (bad) => refusing((value) => value === bad, 400);
    const { bus, put, controls } = await createRoute(t, daemon, ONE_TRY, refuse("a"));
    const other = await subscribeWebhook(t, daemon, bus, ONE_TRY, refuse("b"));
    await put("a", "b", "c");
    assert.deepEqual((await other.controls.waitForFailures(1)).map(dataOf), ["b"]);
    await daemon.client.deleteSubscriber({ SubscriberArn: other.subscriber });
    assert.deepEqual((await controls.waitForFailures(1)).map(dataOf), ["a"]);
  });

  it("selects by time of ingestion, inclusive at both ends", async (t) => {
    const { bus, controls } = await createRoute(t, daemon, ONE_TRY, refuseAll);
    const times = await publishApart(daemon, bus, range(4));
    await controls.waitForFailures(4);
    const listed = async (from, to) =>
      (await controls.failures({ ...during(from, to), MaxResults: 1 })).map(dataOf);

    assert.deepEqual(await listed(times[1], times[2]), [1, 2]);
    assert.deepEqual(await listed(times[2], times[2]), [2]);
    assert.deepEqual(await listed(times[2]), [2, 3]);
    assert.deepEqual(await listed(undefined, times[0]), [0]);
    assert.deepEqual(await listed(new Date(times[3].getTime() + 1)), []);
    await refused(listed(times[2], times[1]), "InvalidInput", /ToTime/);
  });

  it("ends a page of large events early", async (t) => {
    const { put, controls } = await createRoute(t, daemon, ONE_TRY, refuseAll);
    const values = range(5).map((n) => `${n}`.repeat(600_000));
    for (const value of values) await put(value);
    await controls.waitForStatus({ FailedEvents: 5 });

    const pages = (await controls.pages("ListFailures")).map((page) => page.Failures);
    assert.ok(pages.every((page) => page.length <= 2));
    assert.deepEqual(pages.flat().map(dataOf), values);
  });

  it("refuses a bad page size or token", async (t) => {
    const { controls } = await createRoute(t, daemon);
    await refused(controls.failures({ MaxResults: 0 }), "InvalidInput", /maxResults/);
    await refused(controls.failures({ MaxResults: 1001 }), "InvalidInput", /maxResults/);
    await refused(controls.failures({ NextToken: "nonsense" }), "InvalidInput", /NextToken/);
  });

  it("holds thousands in publish order, through restarts and a redrive of all", async (t) => {
    const own = await startDaemon(t);
    const { bus, webhook, controls } = await createRoute(t, own, ONE_TRY, refuseAll);
    const values = range(2500);
    const entries = values.map((n) => jsonEntry(n));
    await publish(own, bus, entries);
    await controls.waitForStatus({ FailedEvents: 2500 });
    const failures = await controls.failures();
    assert.deepEqual(failures.map(dataOf), values);
    assert.equal((await controls.call("ListFailures")).Failures.length, 100);

    for (const restart of ["killAndRestart", "restart"]) {
      await own[restart]();
      const pages = (await controls.pages("ListFailures", { MaxResults: 999 })).map(
        (page) => page.Failures,
      );
      assert.deepEqual(
        pages.map((page) => page.length),
        [999, 999, 502],
      );
      assert.deepEqual(pages.flat(), failures);
    }
    assert.equal(webhook.calls.length, 2500);

    webhook.answer = () => 200;
    await controls.update({ BatchConfiguration: { MaxBatchSize: 100 } });
    assert.equal(await controls.redrive(), 2500);
    await controls.waitForFailures(0);
    assert.deepEqual(webhook.delivered.sort(), values.sort());
  });
});
