// What passes between the nodes, and what they do with bytes that no member sent.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { describe, it } from "node:test";
import { splitAddress } from "./support/address.js";
import { createBus, jsonEntry, publish, readData, uniqueName } from "./support/bus.js";
import { ROOT_KEY } from "./support/client.js";
import { HELLO_BYTES } from "./support/cluster-network.js";
import { Cluster, idsIn, startCluster } from "./support/cluster.js";
import { Publishers } from "./support/publishers.js";
import { createRoute, publishInOrder } from "./support/route.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

/** Returns a map in which each flow's chunks gather from now on. */
function record(network) {
  const flows = new Map();
  network.intercept = (chunk, flow) => void flows.set(flow, [...(flows.get(flow) ?? []), chunk]);
  return flows;
}

/** Sends bytes to a node's peer port, and waits until the node closes the connection. */
async function assertDropped(t, node, bytes) {
  const socket = connect(splitAddress(node.peerListen)).on("error", () => {});
  t.after(() => socket.destroy());
  await once(socket.resume(), "connect");
  socket.write(bytes);
  await waitUntil("the node has closed the connection", () => socket.destroyed);
}

describe("the peer wire", { concurrency: true }, () => {
  it("shows no payload, name or secret, and takes no stream but a member's own", async (t) => {
    const cluster = new Cluster(t, { proxied: true });
    const flows = record(cluster.network);
    const [first] = (await cluster.start(1)).nodes;
    const texts = ["early", "forwarded", "header"].map(() => randomBytes(16).toString("hex"));
    const Name = uniqueName("a-name-to-look-for");
    const bus = await createBus(first, { Name });
    await publishInOrder(first, bus, [texts[0]]);
    const join = await cluster.token();
    for (const node of [await cluster.newNode(), await cluster.newNode()])
      await node.start({ join });

    const [leader, follower] = await cluster.roles();
    await publish(follower, bus, [jsonEntry(texts[1])]);
    const HttpParameters = { HeaderParameters: { Token: texts[2] } };
    const { controls } = await createRoute(t, follower, {
      InvokeConfiguration: { HttpParameters },
    });
    const key = randomBytes(32);
    await controls.set({ SigningSecret: `whsec_${key.toString("base64")}` });
    await cluster.readEverywhere(bus);

    const streams = [...flows].map(([flow, chunks]) => [flow, Buffer.concat(chunks)]);
    const wire = Buffer.concat(streams.map(([, bytes]) => bytes));
    assert.ok(wire.includes("TRPL") && wire.length > 2 * KiB);
    for (const secret of [
      ...texts,
      Name,
      join,
      key,
      key.toString("base64"),
      ...Object.values(ROOT_KEY),
    ]) {
      assert.ok(!wire.includes(secret), `The wire shows ${secret}`);
    }

    cluster.network.intercept = null;
    const noise = randomBytes(64 * KiB);
    const request = "GET /ready HTTP/1.1\r\n\r\n".repeat(9);
    const drops = streams
      .filter(([flow]) => flow.isDialler)
      .flatMap(([{ to }, recorded]) => {
        const impostor = Buffer.concat([recorded.subarray(0, HELLO_BYTES), noise]);
        return [noise, request, impostor, recorded].map((bytes) => assertDropped(t, to, bytes));
      });
    await Promise.all(drops);
    const publishers = new Publishers(t, await createBus(leader), cluster.live, 1);
    await publishers.finish(cluster);
    assert.deepEqual(idsIn(await leader.view()), [1, 2, 3]);
    assert.deepEqual(await readData(follower, bus), texts.slice(0, 2));
  });

  it("drops a link whose bytes were changed, and no request fails for it", async (t) => {
    const cluster = await startCluster(t, { proxied: true });
    const [leader, follower] = await cluster.roles();
    const publishers = new Publishers(t, await createBus(leader), cluster.live);
    const flipAt = (place) => (chunk) => chunk.map((byte, i) => byte ^ (i === place(chunk)));
    const changes = [
      flipAt(() => 3), // The frame's size grows by 16 MiB.
      flipAt(({ length }) => length >> 1),
      flipAt(({ length }) => length - 1),
      (chunk) => Buffer.concat([chunk, chunk]),
      (chunk) => chunk.subarray(1),
    ];
    for (const change of changes) {
      for (const [from, to] of [
        [leader, follower],
        [follower, leader],
      ]) {
        let spoiled;
        cluster.network.intercept = (chunk, flow) => {
          if (spoiled || flow.from !== from || flow.to !== to) return;
          spoiled = flow;
          return change(chunk);
        };
        await waitUntil("the link is dropped", () => spoiled?.closed);
        await publishers.progress();
      }
    }
    await publishers.finish(cluster);
  });

  it("refuses a node of another cluster at a member's address", async (t) => {
    const [ours, theirs] = await Promise.all([startCluster(t), startCluster(t, { size: 2 })]);
    const [node, , absent] = ours.nodes;
    const [friend, stranger] = theirs.nodes;
    const [ourBus, theirBus] = [await createBus(node), await createBus(friend)];
    const { ClusterId } = await friend.view();
    await Promise.all([absent.stop(), stranger.stop()]);
    stranger.peerListen = stranger.peerAddress = absent.peerAddress;
    await stranger.start();
    await stranger.logged(/another cluster/);

    await publishInOrder(node, ourBus, ["ours"]);
    await publishInOrder(stranger, theirBus, ["theirs"]);
    assert.equal((await node.view()).Nodes[2].Reachable, false);
    assert.equal((await stranger.view()).ClusterId, ClusterId);
    const { EventBuses } = await stranger.client.listEventBuses({});
    assert.deepEqual(
      EventBuses.map(({ EventBusArn }) => EventBusArn),
      [theirBus],
    );
    assert.equal((await ours.readEverywhere(ourBus)).length, 1);
  });
});
