// What the daemon spends on each of five counts, and on ten times as many: node bench/scale.mjs [NAME...]
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonEntry, range, subscriberInput } from "../tests/e2e/support/bus.js";
import { bytesOf, connect } from "../tests/e2e/support/connection.js";
import { startDaemon } from "../tests/e2e/support/daemon.js";
import { FIFO } from "../tests/e2e/support/route.js";
import { defer } from "../tests/e2e/support/scope.js";
import { signedRequest } from "../tests/e2e/support/signed.js";
import { filtering } from "../tests/e2e/support/subscriber.js";
import { MiB, cpuMsOf, memoryOf } from "../tests/e2e/support/usage.js";
import { waitUntil } from "../tests/e2e/support/wait.js";

const LANES = 16;
const BATCH = 100;
/** Until then a short load has put off its checkpoint, which a long one has paid for. */
const SETTLING_MS = 12_000;

/** A daemon, and a webhook that counts events. */
async function setUp(scope) {
  const daemon = await startDaemon(scope, {
    args: ["--memory", "4096", "--threads", "2"],
    journalBytes: null,
  });
  let delivered = 0;
  const webhook = createServer(async (request, reply) => {
    delivered += JSON.parse(Buffer.concat(await request.toArray())).length;
    reply.end();
  });
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => webhook.close().closeAllConnections());
  const url = `http://127.0.0.1:${webhook.address().port}/`;

  /** Makes `count` calls, with `inputOf(n)`, and returns their outputs. */
  async function callAll(count, operation, inputOf, lanes = LANES) {
    const outputs = [];
    const connections = [];
    while (connections.length < Math.min(lanes, count))
      connections.push(await connect(scope, daemon));
    const work = async (connection, first) => {
      for (let n = first; n < count; n += lanes) {
        const input = inputOf(n);
        const request = await signedRequest(daemon, operation, {
          ClientToken: input.Name,
          ...input,
        });
        await connection.write(bytesOf(request));
        outputs[n] = await connection.output();
      }
    };
    await Promise.all(connections.map(work));
    return outputs;
  }

  return {
    daemon,
    callAll,
    createBuses: async (count) =>
      (await callAll(count, "CreateEventBus", (n) => ({ Name: `bus-${n}` }))).map(
        (bus) => bus.EventBusArn,
      ),
    subscribe: (count, EventBusArn, inputOf) =>
      callAll(count, "CreateSubscriber", (n) => subscriberInput(EventBusArn, url, inputOf(n))),
    publish: (count, EventBusArn, entryOf) =>
      callAll(count / BATCH, "PutRawEvents", (batch) => ({
        EventBusArn,
        Entries: range(BATCH).map((n) => entryOf(batch * BATCH + n)),
      })),
    deliver: (count) => waitUntil("all is delivered", () => delivered >= count, 600_000),
  };
}

/** Each has its usual count, and does work in proportion to it. */
const COUNTS = {
  // With deduplication ids, in 100 groups, delivered in order.
  async events(s, count) {
    const [bus] = await s.createBuses(1);
    await s.subscribe(1, bus, () => FIFO);
    await s.publish(count, bus, (n) => jsonEntry({ n }, { group: `g${n % 100}`, id: `${n}` }));
    await s.deliver(count);
  },
  // Two events in each.
  async groups(s, count) {
    const [bus] = await s.createBuses(1);
    await s.subscribe(1, bus, () => FIFO);
    await s.publish(2 * count, bus, (n) => jsonEntry({ n }, { group: `g${n % count}` }));
    await s.deliver(2 * count);
  },
  // Each gets ten events.
  async buses(s, count) {
    const buses = await s.createBuses(count);
    const Entries = range(10).map((n) => jsonEntry({ n }, { id: `${n}` }));
    await s.callAll(count, "PutRawEvents", (n) => ({ EventBusArn: buses[n], Entries }));
  },
  // Each has a filter of its own, which ten events match.
  async subscribers(s, count) {
    const [bus] = await s.createBuses(1);
    await s.subscribe(count, bus, (n) => filtering({ DATA: { to: [n] } }));
    await s.publish(10 * count, bus, (n) => jsonEntry({ to: n % count }));
    await s.deliver(10 * count);
  },
  // Each publishes three times, and all stay open.
  async connections(s, count) {
    const [EventBusArn] = await s.createBuses(1);
    await s.callAll(
      3 * count,
      "PutRawEvents",
      (n) => ({ EventBusArn, Entries: [jsonEntry({ n })] }),
      count,
    );
  },
};
const USUAL = { events: 100_000, groups: 50_000, buses: 1000, subscribers: 1000, connections: 800 };

async function measure(name, count) {
  let end;
  const s = await setUp({ after: (step) => (end = step) });
  try {
    const before = { cpu: cpuMsOf(s.daemon), bytes: memoryOf(s.daemon, "RssAnon") };
    let peak = 0;
    const sample = () => (peak = Math.max(peak, memoryOf(s.daemon, "RssAnon")));
    const timer = setInterval(sample, 50);
    await COUNTS[name](s, count)
      .then(() => sleep(SETTLING_MS))
      .finally(() => clearInterval(timer));
    const cpuMs = cpuMsOf(s.daemon) - before.cpu;
    const addedMiB = ((sample() - before.bytes) / MiB).toFixed(1);
    console.log(`${count} ${name}: ${cpuMs} ms of CPU, and at most ${addedMiB} MiB more than idle`);
  } finally {
    await end();
  }
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(COUNTS)) {
  if (!(name in USUAL)) throw new Error(`${name} is none of ${Object.keys(USUAL).join(", ")}`);
  for (const factor of [1, 10]) await measure(name, factor * USUAL[name]);
}
