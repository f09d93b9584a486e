// The limits of traces and the audit log that take thousands of resources, or a gigabyte, to meet.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { reserveAddress } from "../support/address.js";
import { createBus, jsonEntry, publish, range, subscribe } from "../support/bus.js";
import { ACCOUNT } from "../support/client.js";
import { SANITIZED, sharedDaemon, startDaemon } from "../support/daemon.js";
import { itStaysWithin, text, times } from "../support/edges.js";
import { AUDIT_LOG, filesUnder } from "../support/faults.js";
import { everyPage } from "../support/pages.js";
import { allow, policy } from "../support/policies.js";
import { createQueue } from "../support/queue.js";
import { flood } from "../support/queue-wire.js";
import { STOPPED } from "../support/route.js";
import { call, callTrestle, timestamp } from "../support/signed.js";
import { Controls, filtering } from "../support/subscriber.js";
import { trace } from "../support/trace.js";
import { KiB, MiB, memoryOf } from "../support/usage.js";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

describe("the edge of a trace's limit on", () => {
  const BUDGET_MIB = 1024;
  const daemon = sharedDaemon({ args: ["--memory", `${BUDGET_MIB}`] });
  const put = async (bus) => (await publish(daemon, bus, [jsonEntry(0)]))[0];
  let url;
  before(async () => (url = `http://${await reserveAddress()}/`));

  const addSubscribers = (count, bus, target, input) =>
    Promise.all(range(count).map(() => subscribe(daemon, bus, target, input)));

  it("a stop's fates is at 1000, and the rest are counted", async () => {
    const bus = await createBus(daemon);
    await addSubscribers(1001, bus, url, STOPPED);
    const [stop] = (await trace(daemon, await put(bus), { MaxFates: 1000 })).Stops;
    assert.deepEqual([stop.Fates.length, stop.FatesLeftOut], [1000, 1]);
  });

  it("subscribers is at 50000, and on all fates at 4000", async () => {
    // 50 forwards, and 999 subscribers for each copy.
    const [from, to] = [await createBus(daemon), await createBus(daemon)];
    const forwards = await addSubscribers(50, from, to);
    await addSubscribers(999, to, url, STOPPED);
    async function traceOne() {
      const event = await put(from);
      for (const arn of forwards) await new Controls(daemon, arn).caughtUp();
      return trace(daemon, event, { MaxFates: 1000 });
    }
    const { Stops, Truncated } = await traceOne();
    const shown = sum(Stops.map(({ Fates }) => Fates.length));
    const counted = sum(Stops.map(({ FatesLeftOut }) => FatesLeftOut));
    assert.deepEqual([shown, counted, Truncated], [4000, 46_000, false]);

    await addSubscribers(1, from, url, STOPPED);
    assert.equal((await traceOne()).Truncated, true);
  });

  it("deleted subscribers is at 16 MiB, and then the earliest are unknown", async () => {
    const bus = await createBus(daemon);
    const input = { ...STOPPED, ...filtering({ DATA: { k: [text(4000)] } }) };
    /** Each takes between 4 and 5 KiB. Returns the event that they filtered out. */
    async function addAndDelete(count) {
      const arns = await addSubscribers(count, bus, url, input);
      const event = await put(bus);
      const remove = (SubscriberArn) => daemon.client.deleteSubscriber({ SubscriberArn });
      await Promise.all(arns.map(remove));
      return event;
    }
    const stateOf = async (event) => (await trace(daemon, event)).Stops[0].State;
    const first = await addAndDelete(1);
    let count = 1;
    let last;
    for (; count + 32 < (16 * MiB) / (5 * KiB); count += 32) await addAndDelete(32);
    assert.equal(await stateOf(first), "UNMATCHED");
    for (; count < (16 * MiB) / (4 * KiB); count += 32) last = await addAndDelete(32);
    assert.deepEqual([await stateOf(first), await stateOf(last)], ["UNKNOWN", "UNMATCHED"]);
  });

  itStaysWithin(daemon, BUDGET_MIB * MiB);
});

it("an audit log of over 1 GiB only counts refusals", async (t) => {
  const BUDGET_MIB = 2048; // For 64 queues with large policies, in two versions each.
  const daemon = await startDaemon(t, { args: ["--memory", `${BUDGET_MIB}`] });
  const files = () => filesUnder(daemon.data).filter((file) => file.includes(AUDIT_LOG));
  const storedBytes = () => sum(files().map((file) => statSync(join(daemon.data, file)).size));
  const queues = await Promise.all(range(64).map(() => createQueue(daemon)));
  const changes = queues.map(({ url: QueueUrl }) => {
    const Sid = randomBytes(15 * KiB).toString("hex");
    return { QueueUrl, Attributes: { Policy: policy({ Sid, ...allow(ACCOUNT, "sqs:*") }) } };
  });

  /** Fills the log, and returns the name under which a refusal is then recorded. */
  async function refusalAt(bytes) {
    while (storedBytes() < bytes) {
      await flood(t, daemon, "SetQueueAttributes", times(24, changes).flat());
    }
    assert.ok(SANITIZED || memoryOf(daemon, "VmHWM") < BUDGET_MIB * MiB);
    await daemon.restart(); // A running daemon measures the log only once a second.
    const StartTime = timestamp(Date.now());
    const credentials = { accessKeyId: "AKIA", secretAccessKey: "wrong" };
    await assert.rejects(call(daemon, "ListEventBuses", {}, { credentials }));
    await daemon.restart();
    const list = (token) =>
      callTrestle(daemon, "LookupAuditRecords", { Outcome: "DENIED", StartTime, ...token });
    const records = (await everyPage(list)).flatMap(({ Records }) => Records);
    return records.map((record) => JSON.parse(record).eventName);
  }
  assert.deepEqual(await refusalAt(960 * MiB), ["Authenticate"]);
  assert.deepEqual(await refusalAt(1088 * MiB), ["OmittedCalls"]);
});
