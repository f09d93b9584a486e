// Back up under load, wipe, restore.
import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { reserveAddress } from "./support/address.js";
import { Backups } from "./support/backup.js";
import { createBus, jsonEntry, publish, range, readBus, readData, subscribe } from "./support/bus.js";
import { apiKey, createConnection, createDestination } from "./support/classic.js";
import { Cluster, STEADY, startCluster } from "./support/cluster.js";
import { Keyring, changeKeyring, daemonWithKeys, sealedBy } from "./support/keyring.js";
import { plantSecrets } from "./support/markers.js";
import { Publishers } from "./support/publishers.js";
import { LONG_LEASE, bodiesOf, createFifoQueue, createQueue, grouped } from "./support/queue.js";
import { IN_TURN, publishInOrder } from "./support/route.js";
import { defer } from "./support/scope.js";
import { callTrestle, send } from "./support/signed.js";
import { Controls } from "./support/subscriber.js";
import { startWebhook } from "./support/webhook.js";

const idOf = ({ SystemMetadata }) => SystemMetadata["aws:EventId"];

/** Runs `backUp` while publishers go on. The result checks a restored bus, and returns the lost. */
async function underLoad(t, nodes, bus, backUp) {
  const publishers = new Publishers(t, bus, nodes, 1);
  await publishers.progress();
  const acknowledged = await backUp(publishers);
  const all = await publishers.finish({ readEverywhere: () => readBus(nodes[0], bus) });
  return (restored) => {
    assert.deepEqual(restored, all.slice(0, restored.length));
    for (const [group, count] of acknowledged) {
      assert.ok(restored.filter(({ Data }) => Data.group === group).length >= count, group);
    }
    assert.ok(restored.length < all.length);
    return all.slice(restored.length);
  };
}

/** Each request goes to the next of the nodes. */
async function startBalancer(t, nodes) {
  let turn = 0;
  const server = createServer(async (request, reply) => {
    const { method, url: path, headers } = request;
    const node = nodes[turn++ % nodes.length];
    const answer = await send(node, { method, path, headers, body: await buffer(request) });
    reply.writeHead(answer.status).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}` };
}

test("a lone node comes back from its backup and the passphrase alone", async (t) => {
  const listen = await reserveAddress();
  const daemon = await daemonWithKeys(t, "payments").start({ listen });
  const backups = new Backups(t);
  const { markers, readBack } = await plantSecrets(t, daemon);
  markers.note("a master key", Buffer.from(daemon.keyring.versionsOf("payments")[0], "base64"));

  const payments = await createBus(daemon, sealedBy("payments"));
  const webhook = await startWebhook(t);
  const connection = await createConnection(daemon, apiKey("X-Key", markers.text("an API key")));
  const { ApiDestinationArn } = await createDestination(daemon, connection, webhook.url);
  const subscriber = new Controls(daemon, await subscribe(daemon, payments, ApiDestinationArn, IN_TURN));
  const pay = async (n) => (await publish(daemon, payments, [jsonEntry(n, { group: "g", id: `p${n}` })]))[0];
  const first = await pay(1);
  await webhook.waitForDelivered(1);
  await subscriber.caughtUp();
  await subscriber.pause();
  await daemon.restart({ listen }); // Only a clean stop is sure to have journaled that delivery.
  await pay(2);

  const [fifo, jobs] = [await createFifoQueue(daemon, LONG_LEASE), await createQueue(daemon, LONG_LEASE)];
  await fifo.sendAll(["a1", "a2", "a3"].map(grouped));
  await fifo.take(1);
  const leased = await fifo.next();

  const busy = await createBus(daemon);
  const stored = await readBack();
  const checkBusy = await underLoad(t, [daemon], busy, async ({ counts }) => {
    await backups.take(daemon);
    return counts;
  });
  markers.assertHidden({ data: backups.path, stdout: "", stderr: "" });
  const lostPayment = await pay(3);
  await jobs.send("lost");
  const lostJob = await jobs.next();
  await daemon.kill();
  for (const folder of [daemon.data, daemon.keyring.path]) rmSync(folder, { recursive: true });

  const keyring = new Keyring(t);
  await backups.restore(daemon.data, ...keyring.args);
  await daemon.start({ args: keyring.args, listen });
  assert.deepEqual(await readBack(), stored);

  const restored = await readBus(daemon, busy);
  const lost = checkBusy(restored);
  const { group } = lost[0].Data;
  await publish(daemon, busy, [jsonEntry({}, { group })]);
  const next = (await readBus(daemon, busy)).at(-1);
  const [place, count] = ["trestle:GroupSequence", "aws:SequenceNumber"];
  assert.equal(next.SystemMetadata[place], lost[0].SystemMetadata[place]);
  assert.equal(next.SystemMetadata[count], lost[0].SystemMetadata[count]);
  assert.notEqual(idOf(next), idOf(lost[0]));

  assert.equal((await pay(1)).EventId, first.EventId);
  const { EventId } = await pay(4);
  assert.deepEqual(await readData(daemon, payments), [1, 2, 4]);
  await callTrestle(daemon, "TraceEvent", { EventId });
  await assert.rejects(callTrestle(daemon, "TraceEvent", { EventId: lostPayment.EventId }), /NotFound/);
  await subscriber.resume();
  assert.deepEqual(await webhook.waitForDelivered(3), [1, 2, 4]);
  assert.equal(webhook.calls[2].headers["x-key"], webhook.calls[0].headers["x-key"]);

  await fifo.sendAll([grouped("a1")]);
  await fifo.assertCounts({ visible: 1, inFlight: 1 });
  await fifo.delete(leased);
  assert.deepEqual(bodiesOf(await fifo.take(1)), ["a3"]);
  await jobs.send("new");
  const job = await jobs.next();
  await assert.rejects(jobs.delete(lostJob), { name: "ReceiptHandleIsInvalid" });
  await jobs.delete(job);
  await jobs.assertCounts();

  await changeKeyring(Object.assign(daemon, { keyring }), "takeAway", "payments");
  const { stderr, Locked } = await backups.take(daemon);
  assert.match(stderr, /has been restored .* so this is a full one\n.* lacks their master keys/);
  assert.equal(Locked, 1);
});

test("a cluster is backed up through any node, and others join the restored one", async (t) => {
  const old = await startCluster(t, STEADY);
  const [leader, ...followers] = await old.roles();
  const backups = new Backups(t);
  const bus = await createBus(leader);
  const checkBus = await underLoad(t, old.nodes, bus, async (publishers) => {
    assert.equal((await backups.take(followers[0])).stderr, "");
    const { counts } = publishers;
    const balanced = await backups.take(await startBalancer(t, followers));
    assert.match(balanced.stderr, /^[^\n]*beginning again on the leader\n$/);
    assert.ok(balanced.Number === 2 && balanced.AddedBytes < balanced.Bytes);
    return counts;
  });
  const oldToken = await old.token();
  await Promise.all(old.nodes.map((node) => node.stop()));

  const cluster = new Cluster(t, STEADY);
  const founder = await cluster.newNode();
  Object.assign(founder, { peerListen: leader.peerListen, peerAddress: leader.peerAddress });
  await backups.restore(founder.data);
  await founder.start();
  const lost = checkBus(await readBus(founder, bus));
  await publishInOrder(founder, bus, range(3));
  const stranger = await cluster.newNode();
  stranger.spawn({ join: oldToken });
  await stranger.logged(/another cluster/);
  await (stranger.running ? stranger.kill() : stranger.exited());

  const joiner = await cluster.join();
  const [{ EventId }] = await publishInOrder(joiner, bus, ["joined"]);
  const ids = (await cluster.readEverywhere(bus)).map(idOf);
  assert.equal(ids.at(-1), EventId);
  assert.deepEqual(lost.map(idOf).filter((id) => ids.includes(id)), []);
});
