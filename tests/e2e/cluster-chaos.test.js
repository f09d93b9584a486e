// Three daemons behind HAProxy, under one fault after another. TRESTLE_CHAOS_ROUNDS sets how many,
// and TRESTLE_SEED repeats their choices, though not their timing.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  createBus,
  range,
  sequenceNumber,
  setDeduplicationWindow,
  subscribe,
} from "./support/bus.js";
import { EXPOSED, FAULTS, faultNames, mend, strike } from "./support/chaos-nemesis.js";
import { Traffic } from "./support/chaos-traffic.js";
import { stopAll } from "./support/cluster-faults.js";
import { startCluster } from "./support/cluster.js";
import { Random, SEED } from "./support/faults.js";
import { startHaproxy } from "./support/haproxy.js";
import { FIFO, WITH_METADATA, subscribeWebhook } from "./support/route.js";
import { defer } from "./support/scope.js";
import { Controls } from "./support/subscriber.js";

const FAULT_COUNT = Object.keys(FAULTS).length;
const ROUNDS = Number(process.env.TRESTLE_CHAOS_ROUNDS ?? FAULT_COUNT);
assert.ok(Number.isInteger(ROUNDS) && ROUNDS > 0, "TRESTLE_CHAOS_ROUNDS must be a count");

const serialOf = ({ Data }) => Data.serial;
const groupOf = ({ SystemMetadata }) => SystemMetadata.EventGroupId;
const placeOf = ({ SystemMetadata }) => Number(SystemMetadata["trestle:GroupSequence"]);

/** Expects each request whole or not at all, as its publisher was told, and no event twice. */
function checkStored(log, sent) {
  const stored = new Set();
  for (const [offset, { Data, SystemMetadata: system }] of log.entries()) {
    const { data, group, identity, request } = sent[Data.serial];
    const name = `Event ${Data.serial} at offset ${offset}`;
    assert.ok(!stored.has(Data.serial), `${name} is stored twice`);
    stored.add(Data.serial);
    assert.notEqual(request.fate, "refused", `${name} was refused`);
    assert.deepEqual([Data, system.EventGroupId], [data, group]);
    const found = { EventId: system["aws:EventId"], SequenceNumber: system["aws:SequenceNumber"] };
    assert.equal(found.SequenceNumber, sequenceNumber(offset));
    if (identity) assert.deepEqual(found, identity, `${name} is not as acknowledged`);
  }
  for (const { data, request } of sent) {
    const isStored = stored.has(data.serial);
    assert.ok(isStored || request.fate !== "acknowledged", `Event ${data.serial} is lost`);
    const isFirstStored = stored.has(request.events[0].data.serial);
    assert.equal(isStored, isFirstStored, `The request of event ${data.serial} is stored in part`);
  }
}

/** Only a request that its publisher gave up on may be overtaken by later ones. */
function checkGroupOrder(log, sent) {
  const groups = new Map();
  for (const event of log) {
    const [serial, name] = [serialOf(event), groupOf(event)];
    const { length, highest } = groups.get(name) ?? { length: 0, highest: -1 };
    assert.equal(placeOf(event), length + 1, `The count of ${name} jumps at event ${serial}`);
    const mayBeLate = sent[serial].request.fate === "unknown";
    assert.ok(serial > highest || mayBeLate, `Event ${highest} overtook event ${serial}`);
    groups.set(name, { length: length + 1, highest: Math.max(highest, serial) });
  }
}

/** A group may go back to repeat itself, but it never skips ahead. */
function checkDeliveries(log, delivered) {
  const owed = new Map(log.map((event) => [serialOf(event), event]));
  const stored = new Map(owed);
  const reached = new Map();
  for (const event of delivered) {
    const [serial, name] = [serialOf(event), groupOf(event)];
    assert.deepEqual(event, stored.get(serial), `Event ${serial} is not delivered as stored`);
    if (!owed.delete(serial)) continue;
    assert.equal(placeOf(event), (reached.get(name) ?? 0) + 1, `Event ${serial} came early`);
    reached.set(name, placeOf(event));
  }
  assert.equal(owed.size, 0, `${owed.size} events were never delivered`);
}

async function runRounds(cluster, traffic) {
  const stage = { cluster, traffic, random: new Random("nemesis") };
  const names = faultNames(stage.random);
  await traffic.flows();
  for (const round of range(ROUNDS)) {
    const name = names.next().value;
    try {
      await strike(name, stage);
      // A longer run has time for faults that outlast the requests that a node holds.
      const lingers = round >= FAULT_COUNT && stage.random.below(8) === 0;
      await sleep(lingers ? 4000 : stage.random.below(300));
      await mend(stage);
    } catch (cause) {
      const logs = cluster.nodes.map(({ id, stderr }) => `Node ${id}:\n${stderr.slice(-3000)}`);
      throw new Error(`Round ${round} (${name}) failed\n${logs.join("\n")}`, { cause });
    }
  }
  for (const node of cluster.nodes) await node.waitForReadiness(200);
  await traffic.flows();
}

test(`a cluster keeps its promises through faults, with TRESTLE_SEED=${SEED}`, async (t) => {
  const cluster = await startCluster(t, EXPOSED);
  const [node] = cluster.nodes;
  const [bus, copy] = [await createBus(node), await createBus(node)];
  await setDeduplicationWindow(node, bus, 86_400); // A long run outlasts the default.
  const { webhook, controls } = await subscribeWebhook(t, node, bus, { ...FIFO, ...WITH_METADATA });
  const forward = new Controls(node, await subscribe(node, bus, copy, FIFO));

  const traffic = new Traffic(await startHaproxy(t, cluster.nodes), bus);
  defer(t, () => traffic.stop());
  await runRounds(cluster, traffic);
  await traffic.stop();
  // No request that was given up outlives this, so the log stands still.
  await stopAll(cluster.nodes);
  await cluster.startAll();
  for (const subscriber of [controls, forward]) await subscriber.caughtUp();

  // All reads come first: a long check would stall the network, which runs in this process.
  const log = await cluster.readEverywhere(bus);
  const forwarded = await cluster.readEverywhere(copy);
  const counts = { rounds: ROUNDS, terms: (await node.view()).Term, events: log.length };
  const { delivered } = webhook;
  checkStored(log, traffic.events);
  checkGroupOrder(log, traffic.events);
  checkDeliveries(log, delivered);
  assert.deepEqual(forwarded.map(serialOf), log.map(serialOf), "Forwards are not exactly once");

  const repeatedDeliveries = delivered.length - log.length;
  t.diagnostic(JSON.stringify({ ...counts, repeatedDeliveries, ...traffic.counts }));
});
