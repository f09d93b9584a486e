// The edges of the limits that take many thousands of resources or events to reach.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount } from "../support/accounts.js";
import { reserveAddress } from "../support/address.js";
import { createBus, jsonEntry, publish, range, rawEntry, subscribe } from "../support/bus.js";
import { apiKey, createConnection } from "../support/classic.js";
import { bytesOf, connect } from "../support/connection.js";
import { startDaemon } from "../support/daemon.js";
import { sized, times } from "../support/edges.js";
import { jsonRequest } from "../support/queue-wire.js";
import { subscribeToPast } from "../support/remote-route.js";
import { batching, STOPPED } from "../support/route.js";
import { createClassicBus, EVERY_EVENT } from "../support/rules.js";
import { callTrestle, signedRequest } from "../support/signed.js";
import { Controls, filtering, retrying } from "../support/subscriber.js";
import { cpuMsOf, KiB, MiB, memoryOf } from "../support/usage.js";
import { gate } from "../support/wait.js";
import { startWebhook } from "../support/webhook.js";
import { tokenAuth, webhookEvents } from "../support/webhook-source.js";

const LANES = 50;
const DEPTH = 20;

/** A test with a daemon on that many MiB, which it must stay within. */
function itWithin(budget, name, run) {
  it(`${name}, within ${budget} MiB`, async (t) => {
    const daemon = await startDaemon(t, { args: ["--memory", `${budget}`] });
    await run(t, daemon);
    const peak = memoryOf(daemon, "VmHWM") / MiB;
    t.diagnostic(`The peak was ${Math.round(peak)} MiB, and it ran for ${cpuMsOf(daemon)} ms`);
    assert.ok(peak < budget);
  });
}

const classicRequest = (caller, action, input) =>
  jsonRequest(caller, action, input, {
    signingName: "events",
    headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": `AWSEvents.${action}` },
  });

/** Expects `requestOf(n)` to be taken `count` times, and the next to be refused with `message`. */
async function assertRoomFor(t, daemon, count, requestOf, message) {
  let next = 0;
  const pipeline = async () => {
    const connection = await connect(t, daemon);
    while (next < count) {
      const share = range(Math.min(DEPTH, count - next)).map(() => next++);
      connection.write(Buffer.concat((await Promise.all(share.map(requestOf))).map(bytesOf)));
      for (const n of share) {
        const { status, body } = await connection.reply();
        if (status !== 200) assert.fail(`Request ${n} failed: ${body}`);
      }
    }
  };
  await Promise.all(range(LANES).map(pipeline));

  const connection = await connect(t, daemon);
  await connection.write(bytesOf(await requestOf(count)));
  const refusal = (await connection.reply()).body.toString();
  assert.match(refusal, /LimitExceededException/);
  assert.match(refusal, message);
}

describe("the edge of the limit on", () => {
  // What is limited, the limit, a budget that holds so many, and what gives the nth request.
  // Last is the number that a broker begins with.
  for (const [what, limit, budget, prepare, builtIn = 0] of [
    [
      "accounts",
      10_000,
      2048,
      (daemon) => (n) =>
        signedRequest(daemon, "CreateAccount", { Name: `a${n}` }, { service: "Trestle" }),
      1,
    ],
    [
      "rules",
      100_000,
      8192,
      (daemon) => (n) =>
        classicRequest(daemon, "PutRule", { Name: `r${n}`, EventPattern: EVERY_EVENT }),
    ],
    [
      "event sources",
      100_000,
      16_384,
      async (daemon) => {
        const EventBusArn = await createBus(daemon);
        const input = { EventBusArn, Configuration: webhookEvents(daemon, tokenAuth()) };
        return (n) =>
          signedRequest(daemon, "CreateEventSource", { Name: `s${n}`, ClientToken: `s${n}`, ...input });
      },
    ],
    [
      "partner event sources",
      100_000,
      8192,
      async (daemon) => {
        const partner = await createAccount(daemon, { Quotas: { MaxResources: 0 } });
        const { account: Account } = await createAccount(daemon);
        return (n) =>
          classicRequest(partner, "CreatePartnerEventSource", {
            Name: `aws.partner/${partner.key.Name}/s${n}`,
            Account,
          });
      },
    ],
    [
      "connections",
      10_000,
      1024,
      (daemon) => (n) =>
        classicRequest(daemon, "CreateConnection", { Name: `c${n}`, ...apiKey("K", "v") }),
    ],
    [
      "API destinations",
      10_000,
      1024,
      async (daemon) => {
        const { ConnectionArn } = await createConnection(daemon);
        const InvocationEndpoint = `http://${await reserveAddress()}/`;
        const input = { ConnectionArn, InvocationEndpoint, HttpMethod: "POST" };
        return (n) => classicRequest(daemon, "CreateApiDestination", { Name: `d${n}`, ...input });
      },
    ],
  ]) {
    itWithin(budget, `${what} is at ${limit}`, async (t, daemon) => {
      const message = RegExp(`at most ${limit} ${what}`);
      await assertRoomFor(t, daemon, limit - builtIn, await prepare(daemon), message);
    });
  }

  itWithin(1024, "buses of both kinds and archives is at 10000", async (t, daemon) => {
    const bus = await createClassicBus(daemon);
    const kinds = [
      (Name) => signedRequest(daemon, "CreateEventBus", { Name, ClientToken: Name }),
      (Name) => classicRequest(daemon, "CreateEventBus", { Name }),
      (ArchiveName) =>
        classicRequest(daemon, "CreateArchive", { ArchiveName, EventSourceArn: bus.arn }),
    ];
    const requestOf = (n) => kinds[n < 100 ? 2 : n % 2](`b${n}`);
    await assertRoomFor(t, daemon, 10_000 - 1, requestOf, /at most 10000 buses/);
    await assert.rejects(bus.addArchive(), /^LimitExceeded.*10000/);
    await assert.rejects(createBus(daemon), /^LimitExceeded.*10000/);
  });

  itWithin(16_384, "a bus's targets and archives is at 50000", async (t, daemon) => {
    const bus = await createClassicBus(daemon);
    const Arn = `http://${await reserveAddress()}/`;
    const addTargets = async (count) => {
      const Targets = range(count).map((n) => ({ Id: `t${n}`, Arn }));
      await bus.call("putTargets", { Rule: (await bus.addRule()).Name, Targets });
    };
    await bus.addArchive();
    for (const count of [...times(499, 100), 99]) await addTargets(count);
    await assert.rejects(addTargets(1), /^LimitExceeded.*50000/);
    await assert.rejects(bus.addArchive(), /^LimitExceeded.*50000/);
  });

  itWithin(256, "an account's replays is at 1000, and the oldest goes", async (t, daemon) => {
    const archive = await (await createClassicBus(daemon)).addArchive();
    const replay = async () => {
      const started = await archive.replay();
      await started.reaches("COMPLETED");
      return started;
    };
    const [first, second] = [await replay(), await replay()];
    for (const count of [...times(19, 50), 48]) await Promise.all(range(count).map(replay));
    await first.describe();
    await replay();
    await assert.rejects(first.describe(), /^ResourceNotFound/);
    await second.describe();
  });

  // What is limited, how many there are at first, and what gives the change.
  for (const [what, atFirst, prepare] of [
    [
      "a subscriber's filter changes",
      0,
      async (daemon, url) => {
        const bus = await createBus(daemon);
        const controls = new Controls(daemon, await subscribe(daemon, bus, url, STOPPED));
        return async (n) => {
          await publish(daemon, bus, [jsonEntry(n)]);
          await controls.update(filtering({ DATA: { n: [n] } }));
        };
      },
    ],
    [
      "a rule's",
      0,
      async (daemon, Arn) => {
        const bus = await createClassicBus(daemon);
        const { Name } = await bus.route({ Arn });
        return async (n) => {
          await bus.put({ n });
          await bus.addRule({ Name, EventPattern: JSON.stringify({ n: [n] }) });
        };
      },
    ],
    [
      "a bus's data keys",
      1,
      async (daemon) => {
        const ResourceArn = await createBus(daemon);
        return async (n) => {
          await publish(daemon, ResourceArn, [jsonEntry(n)]);
          await callTrestle(daemon, "RotateDataKey", { ResourceArn });
        };
      },
    ],
  ]) {
    itWithin(256, `${what} is at 1000`, async (t, daemon) => {
      const change = await prepare(daemon, `http://${await reserveAddress()}/`);
      for (const n of range(1000 - atFirst)) await change(n);
      await assert.rejects(change(1000), /^LimitExceeded.*1000/);
    });
  }
});

describe("what a subscriber holds", () => {
  /** A backlog for a webhook that gives `answer` until `release()`, which waits for all of it. */
  async function startBacklog(t, daemon, batches, input, answer) {
    const bus = await createBus(daemon);
    for (const entries of batches) await publish(daemon, bus, entries);
    const webhook = await startWebhook(t, answer);
    const controls = await subscribeToPast(daemon, bus, webhook.url, input);
    return { webhook, controls };
  }

  for (const [what, budget, batches, held] of [
    ["16384 events", 2048, [times(16_384 + 500, jsonEntry(1))], 16_384],
    ["8 MiB", 1024, times(10, times(8, rawEntry(sized(128 * KiB - 256, JSON.stringify)))), 65],
  ]) {
    itWithin(budget, `is ${what} ahead of its target`, async (t, daemon) => {
      const answer = gate();
      const { webhook, controls } = await startBacklog(t, daemon, batches, batching(500), () => answer);
      const { length } = batches.flat();
      await controls.waitForStatus({ PendingEvents: held, UnreadEvents: length - held });
      answer.open(200);
      await controls.caughtUp();
      assert.equal(webhook.delivered.length, length);
    });
  }

  itWithin(1024, "is 4096 events of a redrive", async (t, daemon) => {
    const input = { ...batching(500), ...retrying(0) };
    const entries = times(4097, jsonEntry(1));
    const { webhook, controls } = await startBacklog(t, daemon, [entries], input, () => 400);
    await controls.waitForStatus({ FailedEvents: 4097 });
    const answer = gate();
    webhook.answer = () => answer;
    assert.equal(await controls.redrive(), 4097);
    await controls.waitForStatus({ PendingEvents: 4096 });
    answer.open(200);
    await controls.waitForStatus({ FailedEvents: 0 });
    assert.equal(webhook.delivered.length, 4097);
  });

  for (const [what, budget, batches, held] of [
    ["32768 events", 4096, [times(32_768 + 500, jsonEntry(1))], 32_768],
    ["any size of events", 4096, times(70, times(8, rawEntry(sized(128 * KiB, JSON.stringify)))), 560],
  ]) {
    itWithin(budget, `is ${what} that are being retried`, async (t, daemon) => {
      const input = { ...batching(500), RetryPolicy: { MaxEventAgeInSeconds: 86_400 } };
      const later = () => ({ status: 500, headers: { "Retry-After": "3600" } });
      const { controls } = await startBacklog(t, daemon, batches, input, later);
      const { length } = batches.flat();
      await controls.waitForStatus({ RetryingEvents: held, UnreadEvents: length - held });
    });
  }
});
