// A node that is further behind than the leader's journal reaches.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, it } from "node:test";
import { splitAddress } from "./support/address.js";
import { createBus, jsonEntry, publish, range, readData } from "./support/bus.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { refused } from "./support/expect.js";
import { Random, filesUnder } from "./support/faults.js";
import { Publishers } from "./support/publishers.js";
import { IN_TURN, createRoute } from "./support/route.js";
import { callTrestle } from "./support/signed.js";
import { Controls, dataOf, retrying } from "./support/subscriber.js";
import { KiB, MiB } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";

const FORGETFUL = { proxied: true, args: [...STEADY.args, "--catch-up-buffer", "1"] };
const BULK_BYTES = 12 * MiB;

/** Fills a new bus with what does not compress, and waits until the journal has let go of it. */
async function publishBulk(leader) {
  const bus = await createBus(leader);
  const random = new Random("bulk");
  const values = range(BULK_BYTES / (256 * KiB)).map(() =>
    random.bytes(256 * KiB).toString("base64"),
  );
  for (const value of values) await publish(leader, bus, [jsonEntry(value)]);
  // A deletion that frees space starts a checkpoint.
  const scrap = await createBus(leader);
  await publish(leader, scrap, [jsonEntry("scrap")]);
  await leader.client.deleteEventBus({ EventBusArn: scrap });
  return { bus, values };
}

/** Counts the bytes that reach `node`. `holdAt(count)` stops them there, and returns a release. */
function meter(network, node) {
  const state = { bytes: 0, limit: Infinity };
  network.intercept = (chunk, flow) => {
    if (flow.to !== node) return;
    if (flow.bytes > MiB && state.bytes >= state.limit) {
      state.held.open();
      return state.release;
    }
    state.bytes += chunk.length;
  };
  state.holdAt = async (limit) => {
    Object.assign(state, { limit, held: gate(), release: gate() });
    await state.held;
  };
  state.letGo = () => {
    state.limit = Infinity;
    state.release.open();
  };
  return state;
}

describe("a snapshot", { concurrency: true }, () => {
  it("brings a running node back with everything, while publishing goes on", async (t) => {
    const cluster = await startCluster(t, FORGETFUL);
    const { network } = cluster;
    const [leader, other, node] = await cluster.roles();
    const doomed = await createBus(leader);
    await publish(node, doomed, [jsonEntry("doomed")]);

    network.cut(node, [leader, other]);
    network.sever(node, [leader, other]);
    await leader.client.deleteEventBus({ EventBusArn: doomed });
    const oneTry = { ...IN_TURN, ...retrying(0) };
    const route = await createRoute(t, leader, oneTry, ({ json }) => (json === "bad" ? 400 : 200));
    const entries = ["good", "bad"].map((id) => jsonEntry(id, { group: "g", id }));
    const results = await publish(leader, route.bus, entries);
    await route.controls.waitForFailures(1);
    const bulk = await publishBulk(leader);

    const idle = connect(splitAddress(node.listen)).on("error", () => {});
    idle.resume().write("GET /ready HTTP/1.1\r\nHost: node\r\n\r\n");
    await once(idle, "data");
    const publishers = new Publishers(t, await createBus(leader), [leader, other], 1);
    const link = meter(network, node);
    const midway = link.holdAt(BULK_BYTES / 2);
    network.heal();
    await midway;
    await node.logged(/fetching a snapshot/);
    await waitUntil("its clients are sent away", () => idle.destroyed);
    assert.equal(await node.readiness(), 503);
    await refused(node.client.listEventBuses({}), "ServiceUnavailable");
    await publishers.progress();

    link.letGo();
    await node.logged(/installed a snapshot/);
    await node.waitForReadiness(200);
    await publishers.finish(cluster);
    assert.ok((await readData(node, bulk.bus)).join() === bulk.values.join(), "The bulk differs");
    await refused(readData(node, doomed), "ResourceNotFound");

    await callTrestle(node, "TransferLeadership", { NodeId: node.id });
    const repeats = results.map((result) => ({ ...result, SuccessCode: "DEDUPLICATED" }));
    assert.deepEqual(await publish(node, route.bus, entries), repeats);
    assert.deepEqual((await new Controls(node, route.subscriber).failures()).map(dataOf), ["bad"]);
    await route.put("later");
    assert.deepEqual(await route.received(), ["good", "later"]);
  });

  it("for a new node resumes after a broken link, and after a kill", async (t) => {
    const cluster = await startCluster(t, { size: 1, ...FORGETFUL });
    const [leader] = cluster.nodes;
    const bulk = await publishBulk(leader);
    await leader.restart();
    const token = await cluster.token();
    const node = await cluster.newNode();
    const incoming = join(node.data, "incoming");
    const link = meter(cluster.network, node);

    const firstThird = link.holdAt(0.4 * BULK_BYTES);
    node.spawn({ join: token });
    await firstThird;
    cluster.network.sever(node, leader);
    link.letGo();
    await link.holdAt(0.8 * BULK_BYTES);
    await waitUntil("it has staged something", () => filesUnder(incoming).length > 0);
    await node.kill();
    link.letGo();

    await node.start({ join: token });
    assert.match(node.stderr, /installed a snapshot/);
    assert.equal(node.id, 2);
    assert.ok(link.bytes < 1.35 * BULK_BYTES, `${link.bytes} bytes were sent`);
    assert.ok(!existsSync(incoming) || filesUnder(incoming).length === 0);
    await node.killAndRestart();
    assert.ok((await readData(node, bulk.bus)).join() === bulk.values.join(), "The bulk differs");
  });

  it("for a new node comes from a later member, when the one that let it in has left", async (t) => {
    const cluster = await startCluster(t, { size: 1, ...FORGETFUL });
    const [founder] = cluster.nodes;
    const bulk = await publishBulk(founder);
    const token = await cluster.token();
    const node = await cluster.newNode();
    const link = meter(cluster.network, node);
    const midway = link.holdAt(BULK_BYTES / 2);
    node.spawn({ join: token });
    await midway;
    await node.kill();
    link.letGo();

    const heir = await cluster.join();
    await callTrestle(founder, "TransferLeadership", { NodeId: heir.id });
    await callTrestle(heir, "RemoveNode", { NodeId: founder.id });
    assert.deepEqual(await founder.exited(), { code: 0, signal: null });

    await node.start({ join: token });
    assert.ok((await readData(node, bulk.bus)).join() === bulk.values.join(), "The bulk differs");
  });
});
