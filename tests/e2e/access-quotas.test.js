// Each quota refuses its own account and no other, and lets go again.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Caller, createKey, describeAccount, share, updateAccount } from "./support/accounts.js";
import { FROM_HORIZON, createBus, publish, range, rawEntry, readData, subscribe } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { allow, createNeighbours, policy } from "./support/policies.js";
import { missingQueue, subscribeQueue } from "./support/queue-route.js";
import { rejected } from "./support/queue-wire.js";
import { createQueue, sqs, stringAttribute } from "./support/queue.js";
import { FIFO, publishInOrder } from "./support/route.js";
import { Controls, filtering, retrying } from "./support/subscriber.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const limit = (caller, Quotas) => updateAccount(caller, { Quotas });

/**
 * Makes the call eight at a time until one fails. Returns how many `passed`, and `refusal()`, which
 * fails as that one did.
 */
async function press(call) {
  let passed = 0;
  const error = await waitUntil("a call is refused", async () => {
    const results = await Promise.allSettled(range(8).map(() => call()));
    passed += results.filter(({ status }) => status === "fulfilled").length;
    return results.find(({ reason }) => reason)?.reason;
  });
  return { passed, refusal: () => Promise.reject(error) };
}

/** Repeats the call until it is no longer refused with `name`. */
function recovered(call, name) {
  const again = (error) => assert.equal(error.name, `${name}Exception`, error.message);
  return waitUntil("the call is let through", () => call().then(() => true, again));
}

describe("a quota", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("is changed without touching the others", async () => {
    const { owner } = await createNeighbours(daemon);
    const { Quotas } = await describeAccount(owner);
    await limit(owner, { MaxEventsPerSecond: 7 });
    const expected = { ...Quotas, MaxEventsPerSecond: 7, MaxResources: 0 };
    assert.deepEqual((await limit(owner, { MaxResources: 0 })).Quotas, expected);
    assert.deepEqual((await describeAccount(owner)).Quotas, expected);
  });

  it("on requests covers all of an account's keys and both APIs", async () => {
    const { owner, guest } = await createNeighbours(daemon);
    const second = await createKey(owner);
    await limit(owner, { MaxRequestsPerSecond: 2 });
    const list = ({ client }) => client.listEventBuses({});
    await refused((await press(() => list(owner))).refusal(), "Throttling");
    await rejected((await press(() => sqs(second).listQueues({}))).refusal(), "RequestThrottled");
    await Promise.all(range(16).map(() => list(guest)));
    await recovered(() => list(owner), "Throttling");
    await limit(owner, { MaxRequestsPerSecond: 0 });
    await Promise.all(range(16).map(() => list(owner)));
  });

  it("on requests is not used up by those who only know a key's id", async () => {
    const { owner } = await createNeighbours(daemon);
    await limit(owner, { MaxRequestsPerSecond: 1 });
    const forger = new Caller(daemon, { ...owner.key, SecretAccessKey: "wrong" });
    await Promise.all(
      range(8).map(() => refused(forger.client.listEventBuses({}), "InvalidSignature")),
    );
    await owner.client.listEventBuses({});
  });

  it("on events counts against the publisher, and what it refuses is not stored", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await share(owner, bus, guest);
    const queue = await createQueue(guest);
    await limit(guest, { MaxEventsPerSecond: 10 });
    const put = (caller) => publishInOrder(caller, bus, range(5));
    const { passed, refusal } = await press(() => put(guest));
    await refused(refusal(), "Throttling");
    await rejected((await press(() => queue.sendAll(["a", "b"]))).refusal(), "RequestThrottled");

    await Promise.all(range(8).map(() => put(owner)));
    await Promise.all(range(16).map(() => queue.counts()));
    await recovered(() => put(guest), "Throttling");
    assert.equal((await readData(owner, bus)).length, 5 * (passed + 8 + 1));
  });

  it("on events lets a large request run up a debt, which goes when it is raised", async () => {
    const { owner, bus } = await createNeighbours(daemon);
    await limit(owner, { MaxEventsPerSecond: 1 });
    await publishInOrder(owner, bus, range(100));
    await refused(publishInOrder(owner, bus, [0]), "Throttling", /MaxEventsPerSecond/);
    await limit(owner, { MaxEventsPerSecond: 1_000_000 });
    await recovered(() => publishInOrder(owner, bus, [0]), "Throttling");
  });

  it("on events counts forwards, which wait and lose nothing", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await share(owner, bus, guest);
    const target = await createBus(guest);
    await limit(guest, { MaxEventsPerSecond: 2 });
    const input = { ...FIFO, ...retrying(0), BatchConfiguration: { MaxBatchSize: 1 } };
    const controls = new Controls(guest, await subscribe(guest, bus, target, input));
    await publishInOrder(owner, bus, range(200));
    const arrived = async () => (await readData(guest, target)).length;
    await waitUntil("more than a burst has arrived", async () => (await arrived()) > 3);
    assert.ok((await arrived()) < 200);
    await waitUntil("it says why", async () =>
      /THROTTLING/.test((await controls.status()).LastError),
    );

    await limit(guest, { MaxEventsPerSecond: 0 });
    await controls.caughtUp();
    assert.deepEqual(await readData(guest, target), range(200));
  });

  /** The owner's `bulk` bus takes the account past its quota. The guest may add to the rest. */
  async function overfilled() {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await share(owner, bus, guest);
    const queue = await createQueue(owner, { Policy: policy(allow(guest, "sqs:SendMessage")) });
    await queue.send("from before");
    await limit(owner, { MaxStorageBytes: 256 * KiB });
    const bulk = await createBus(owner);
    await publish(
      owner,
      bulk,
      range(3).map(() => rawEntry(randomBytes(200 * KiB), { type: "application/octet-stream" })),
    );
    const empty = await createBus(owner);
    await refused(
      (await press(() => publishInOrder(owner, empty, [0]))).refusal(),
      "LimitExceeded",
      /storage/i,
    );
    return { owner, guest, bus, queue, bulk };
  }

  it("on storage refuses all who add to the account, until space is freed", async () => {
    const { owner, guest, bus, queue, bulk } = await overfilled();
    assert.ok((await describeAccount(owner)).StorageBytes > 256 * KiB);
    for (const caller of [owner, guest]) {
      await refused(publishInOrder(caller, bus, ["refused"]), "LimitExceeded");
      await rejected(queue.via(caller).send("refused"), "OverLimit");
    }
    await publishInOrder(guest, await createBus(guest), ["elsewhere"]);
    await queue.take(1);
    assert.equal((await readData(owner, bulk)).length, 3);

    await owner.client.deleteEventBus({ EventBusArn: bulk });
    await recovered(() => publishInOrder(guest, bus, ["let in"]), "LimitExceeded");
    assert.deepEqual(await readData(owner, bus), ["let in"]);
  });

  it("on storage makes forwards wait until it is raised", async () => {
    const { owner, guest, bus } = await overfilled();
    const source = await createBus(guest);
    const controls = new Controls(
      guest,
      await subscribe(guest, source, bus, { ...FIFO, ...retrying(0) }),
    );
    await publishInOrder(guest, source, range(5));
    await waitUntil("a forward is refused", async () => (await controls.status()).LastError);
    assert.deepEqual(await readData(owner, bus), []);

    await limit(owner, { MaxStorageBytes: 0 });
    await controls.caughtUp();
    assert.deepEqual(await readData(owner, bus), range(5));
  });

  it("on storage keeps a subscriber's dead letters on its failure list", async () => {
    const { owner, bus, queue } = await overfilled();
    const quota = (await describeAccount(owner)).Quotas.MaxStorageBytes;
    await limit(owner, { MaxStorageBytes: 0 });
    await publishInOrder(owner, bus, range(3));
    const { visible } = await queue.counts();
    await limit(owner, { MaxStorageBytes: quota });
    const controls = new Controls(
      owner,
      await subscribe(owner, bus, missingQueue(owner).arn, {
        ...FROM_HORIZON,
        ...retrying(0),
        OnFailureConfiguration: { Arn: queue.arn },
      }),
    );
    await waitUntil("all have failed", async () => (await controls.status()).FailedEvents === 3);
    await setTimeout(300);
    assert.equal((await queue.counts()).visible, visible);

    await limit(owner, { MaxStorageBytes: 0 });
    await queue.waitForCounts({ visible: visible + 3 });
  });

  it("on storage counts failure lists, and pauses subscribers once they fill it", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await share(owner, bus, guest);
    await limit(guest, { MaxStorageBytes: 20 * KiB });
    const controls = new Controls(
      guest,
      await subscribe(guest, bus, missingQueue(guest).arn, retrying(0)),
    );
    await publishInOrder(owner, bus, range(100));
    await waitUntil("it pauses", async () =>
      /failure lists fill/.test((await controls.status()).LastError),
    );
    assert.ok((await describeAccount(guest)).StorageBytes > 100 * 256);
    await publishInOrder(owner, bus, range(5));
    await setTimeout(300);
    assert.equal((await controls.status()).FailedEvents, 100);

    await limit(guest, { MaxStorageBytes: 0 });
    await waitUntil("it goes on", async () => (await controls.status()).FailedEvents === 105);
  });

  it("is not needed to bound what a subscriber's filter changes keep", async () => {
    const { owner, bus } = await createNeighbours(daemon);
    const MessageAttributes = { large: stringAttribute("x".repeat(800 * KiB)) };
    const controls = new Controls(
      owner,
      await subscribe(owner, bus, missingQueue(owner).arn, {
        State: "STOPPED",
        InvokeConfiguration: { SqsParameters: { MessageAttributes } },
      }),
    );
    const change = async (n) => {
      await publishInOrder(owner, bus, [n]);
      await controls.update(filtering({ DATA: { n: [n] } }));
    };
    await change(1);
    await change(2);
    await refused(change(3), "LimitExceeded", /2097152 bytes/);
    assert.ok((await describeAccount(owner)).StorageBytes > 2400 * KiB);
  });

  it("on resources counts buses, queues and subscribers, each for its own account", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await share(owner, bus, guest);
    await limit(owner, { MaxResources: 3 });
    const queue = await createQueue(owner);
    await subscribeQueue(bus, queue);
    await refused(createBus(owner), "LimitExceeded", /3/);
    await refused(subscribeQueue(bus, queue), "LimitExceeded", /3/);
    await rejected(createQueue(owner), "OverLimit", /3/);
    await queue.create();
    await subscribeQueue(bus, missingQueue(guest));

    await queue.call("deleteQueue");
    const race = await Promise.allSettled(range(8).map(() => createBus(owner)));
    assert.equal(race.filter(({ value }) => value).length, 1);
    assert.equal((await describeAccount(owner)).Resources, 3);
  });
});
