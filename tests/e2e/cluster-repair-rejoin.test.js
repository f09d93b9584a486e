// A node that has lost what it promised must not act as its old self. It comes back as a new one.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, test } from "node:test";
import { splitAddress } from "./support/address.js";
import { Ledger, killAll, waitForMembers, wipe } from "./support/cluster-faults.js";
import { startCluster } from "./support/cluster.js";
import { flipByte } from "./support/faults-segment.js";
import {
  JOURNAL_HEADER_BYTES,
  flipFirstDefinition,
  journalWrites,
} from "./support/faults-store.js";
import { waitPast, waitUntil } from "./support/wait.js";

const HOW_TO_REJOIN = /move its data folder away and join again with a new token/;

async function begin(t) {
  const cluster = await startCluster(t);
  const ledger = await Ledger.create(cluster.nodes[0]);
  await ledger.put(cluster.nodes[0], 100);
  await ledger.check(cluster);
  return { cluster, ledger };
}

/** Expects the node to have a new id, all events, and a vote that keeps the cluster going. */
async function expectNewMember(node, id, { cluster, ledger }) {
  assert.equal(node.id, id);
  await waitForMembers(cluster);
  await ledger.check(cluster);
  const [absent] = cluster.others(node);
  await absent.kill();
  await ledger.put(node, 10);
  await absent.start();
  await ledger.check(cluster);
}

async function rejoin(node, id, stage) {
  wipe(node);
  await node.start({ join: await stage.cluster.token() });
  await expectNewMember(node, id, stage);
}

/**
 * Has events acknowledged by the leader and the `wiped` node alone, and kills both. If `behind`
 * got the wiped node's vote, it would lead without those events.
 */
async function loseTheOnlyOtherCopy({ cluster, ledger }, wiped) {
  const [holder, behind] = cluster.others(wiped);
  await behind.stop();
  await ledger.put(holder, 10);
  await killAll([holder, wiped]);
  wipe(wiped);
  behind.spawn();
  await behind.listening();
  return { holder, behind };
}

async function expectNoMajority(node, ledger) {
  const error = { name: "ServiceUnavailableException", message: /Nothing was stored/ };
  await assert.rejects(ledger.put(node), error);
  assert.equal((await node.view()).LeaderId, undefined);
  assert.ok(!node.announced);
}

describe("a member that has lost data", { concurrency: true }, () => {
  test("in its journal stops, says how to rejoin, and can", async (t) => {
    const stage = await begin(t);
    const { cluster, ledger } = stage;
    const node = cluster.nodes[1];
    const [journal, state] = ["journal/0", "state.mdb"].map((file) => join(node.data, file));
    await node.stop();
    const checkpoint = readFileSync(state);
    const earlier = journalWrites(readFileSync(journal)).length;
    await node.start();
    for (let writes = 0; writes < 2; writes++) {
      await ledger.put(node);
      await ledger.check(cluster, [node]);
    }
    await node.kill();
    writeFileSync(state, checkpoint); // On a slow machine, another may have come meanwhile.
    const later = journalWrites(readFileSync(journal)).slice(earlier);
    flipByte(journal, later.find(({ bodyBytes }) => bodyBytes > 0).start + JOURNAL_HEADER_BYTES);

    const complaint = await node.startRefused();
    assert.match(complaint, /journal\/0/);
    assert.match(complaint, HOW_TO_REJOIN);
    await rejoin(node, 4, stage);
  });

  test("in its state.mdb stops, says how to rejoin, and can", async (t) => {
    const stage = await begin(t);
    const [node] = stage.cluster.nodes;
    await node.stop();
    const state = join(node.data, "state.mdb");
    const whole = readFileSync(state);

    for (const damaged of [flipFirstDefinition(Buffer.from(whole)), whole.subarray(0, 8192), ""]) {
      writeFileSync(state, damaged);
      const complaint = await node.startRefused();
      assert.match(complaint, /state\.mdb/);
      assert.match(complaint, HOW_TO_REJOIN);
    }
    await rejoin(node, 4, stage);
  });

  test("altogether, and has no --join, neither votes nor founds another cluster", async (t) => {
    const stage = await begin(t);
    const { cluster, ledger } = stage;
    const [founder] = cluster.nodes;
    const { holder, behind } = await loseTheOnlyOtherCopy(stage, founder);

    // A supervisor starts it again and again, so a refused start must leave nothing to go on from.
    const startTwice = async () => {
      for (let starts = 0; starts < 2; starts++) {
        assert.match(await founder.startRefused(), /--join/);
      }
    };
    await Promise.all([startTwice(), expectNoMajority(behind, ledger)]);

    await Promise.all([holder.start(), behind.ready()]);
    await ledger.check(cluster);
    assert.match(await founder.startRefused(), /--join/);
    await founder.start({ join: await cluster.token() });
    await expectNewMember(founder, 4, stage);
  });

  test("altogether, and stalls while it listens for its cluster, founds no other", async (t) => {
    const [founder, member] = (await startCluster(t, { size: 2 })).nodes;
    await founder.kill();
    wipe(founder);
    member.pause();
    const spawned = Date.now();
    const refusal = founder.tryStart();
    const answers = () => {
      const socket = connect(splitAddress(founder.peerListen)).end(Buffer.alloc(200));
      return new Promise((resolve) => {
        socket.on("error", () => {}).on("data", resolve).on("close", () => resolve(false));
      });
    };
    await waitUntil("it listens", answers);
    founder.pause();
    const wasInTime = Date.now() - spawned < 700;
    member.resume();
    await waitPast(Date.now() + 1200);
    founder.resume();
    const ending = await refusal;
    if (!wasInTime) return t.skip("its second of listening may have been over");
    assert.equal(ending?.code, 1);
    assert.match(founder.stderr, /--join/);
  });

  test("altogether, and has its old --join, waits for a majority to take it anew", async (t) => {
    const cluster = await startCluster(t, { size: 2 });
    const token = await cluster.token();
    const node = await (await cluster.newNode()).start({ join: token });
    const ledger = await Ledger.create(node);
    const stage = { cluster, ledger };
    const { holder, behind } = await loseTheOnlyOtherCopy(stage, node);

    node.spawn({ join: token });
    await node.listening();
    await expectNoMajority(behind, ledger);
    assert.equal(await node.readiness(), 503);

    await Promise.all([holder.start(), behind.ready(), node.ready()]);
    await expectNewMember(node, 4, stage);
  });
});
