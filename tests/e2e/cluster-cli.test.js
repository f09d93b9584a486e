// `trestle cluster` on one node, and what the command line does about a 503.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { createBus, readData, sequenceNumber } from "./support/bus.js";
import { fails, json, startRelay, trestle } from "./support/cli.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { Random, inventory, segmentFiles } from "./support/faults.js";
import { publishInOrder } from "./support/route.js";
import { temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const recover = (data, ...more) => ["cluster", "recover", "--data", data, ...more];

describe("trestle cluster", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("exits 2 for bad usage, naming the mistake, before any call", async (t) => {
    const relay = await startRelay(t, daemon);
    for (const [command, message] of [
      ["remove", /expected NODE/],
      ["remove 0", /NODE must be a node's number.* not '0'/],
      ["remove 127.0.0.1:4591", /NODE must be a node's number/],
      ["transfer 1 2", /unexpected argument '2'/],
      ...["0s", "8d", "60", "1h30m"].map((d) => [`token --lifetime ${d}`, /from 1s to 7d, not/]),
      ["recover --force", /--data must name/],
    ]) {
      await fails(relay, `cluster ${command}`, message, { status: 2 });
    }
    assert.equal(relay.requests, 0);
  });

  it("status shows a lone node as a cluster of one", async () => {
    const { ClusterId, Term, Format } = await callTrestle(daemon, "DescribeCluster", {});
    const lines = (await trestle(daemon, "cluster status")).stdout.split("\n");
    assert.deepEqual(
      [...lines.slice(0, 3), ...lines.slice(4)],
      [
        `Cluster ${ClusterId} in term ${Term} and format ${Format}, as node 1 sees it`,
        "",
        "NODE  ROLE    STATE  VERSION  FORMATS  JOURNAL  APPLIED  PEER ADDRESS  URL",
        "",
      ],
    );
    const row = `^1 {5}LEADER {2}READY +[\\d.]+ +[\\d-]+ +\\d+ +\\d+ +- +${daemon.url}$`;
    assert.match(lines[3], new RegExp(row));
    const view = await json(daemon, "cluster status");
    assert.deepEqual([view.ClusterId, view.LeaderId, view.Nodes[0].Ready], [ClusterId, 1, true]);
    await fails(daemon, "cluster token", /--peer-listen/);
  });

  it("status names the events of a damaged block", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    await publishInOrder(own, bus, ["first", new Random("damage").bytes(8 * KiB).toString("hex")]);
    await own.stop();
    const path = join(own.data, segmentFiles(own)[0]);
    const bytes = readFileSync(path);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(path, bytes);

    await own.start();
    const report =
      "\n\nNode 1 has 1 damaged block, and no good copy yet of:\n" +
      `  sequence numbers ${sequenceNumber(0)} to ${sequenceNumber(1)} of ${bus}\n`;
    await waitUntil("the damage is shown", async () =>
      (await trestle(own, "cluster status")).stdout.endsWith(report),
    );
  });

  it("recover needs a stopped node, and changes nothing without --force", async (t) => {
    const own = await startDaemon(t);
    await publishInOrder(own, await createBus(own), ["event"]);
    await fails(own, recover(own.data, "--force"), /in use|another/);
    const missing = join(temporaryFolder(t), "missing");
    await fails(own, recover(missing, "--force"), /missing/);
    assert.equal(existsSync(missing), false);

    const { Term, Nodes } = await callTrestle(own, "DescribeCluster", {});
    await own.kill();
    const contents = () => ({ ...inventory(own.data), "state.mdb-lock": null, lock: null });
    const before = contents();
    const { LastIndex, ...standing } = await json(own, recover(own.data));
    assert.deepEqual(standing, { NodeId: 1, NodeCount: 1, LastTerm: Term, Recovered: false });
    assert.ok(LastIndex >= Nodes[0].JournalIndex);
    const { stdout } = await trestle(own, recover(own.data));
    assert.match(stdout, new RegExp(`^Last index +${LastIndex}\n\nNothing was changed`, "m"));
    assert.match(stdout, /With --force.*are lost, even acknowledged ones/s);
    assert.deepEqual(contents(), before);
  });

  it("recover --force makes a new cluster with the same events", async (t) => {
    const own = await startDaemon(t);
    const bus = await createBus(own);
    await publishInOrder(own, bus, ["event"]);
    const { ClusterId } = await json(own, "cluster status");
    await own.kill();
    assert.match((await trestle(own, recover(own.data, "--force"))).stdout, /now the only member/);
    assert.deepEqual(await readData(await own.start(), bus), ["event"]);
    assert.notEqual((await json(own, "cluster status")).ClusterId, ClusterId);
  });

  describe("after a 503", () => {
    const atFirst = (verdict) => (n) => n === 1 && verdict;

    it("tries again if nothing was stored", async (t) => {
      const bus = await createBus(daemon);
      const relay = await startRelay(t, daemon, atFirst("unavailable"));
      assert.match((await trestle(relay, ["publish", bus, "1"])).stderr, /trying again/);
      assert.deepEqual([relay.watched, await readData(daemon, bus)], [2, [1]]);
    });

    it("with an unknown outcome, repeats only a publish that is deduplicated", async (t) => {
      const bus = await createBus(daemon);
      const plain = await startRelay(t, daemon, atFirst("doubt"));
      await fails(plain, ["publish", bus, "1"], /may or may not have been published/);
      const keyed = await startRelay(t, daemon, atFirst("doubt"));
      await trestle(keyed, ["publish", bus, "2", "--deduplication-id", "two"]);
      assert.deepEqual([plain.watched, keyed.watched], [1, 2]);
      assert.deepEqual(await readData(daemon, bus), [1, 2]);
    });

    it("with an unknown outcome, repeats a transfer only to a named node", async (t) => {
      for (const [command, operation] of [
        ["remove 1", "RemoveNode"],
        ["transfer", "Transfer"],
      ]) {
        const relay = await startRelay(t, daemon, atFirst("doubt"), operation);
        await fails(relay, `cluster ${command}`, /may or may not have taken effect/);
        assert.equal(relay.watched, 1);
      }
      const relay = await startRelay(t, daemon, atFirst("doubt"), "Transfer");
      assert.deepEqual(
        [await json(relay, "cluster transfer 1"), relay.watched],
        [{ NodeId: 1 }, 2],
      );
    });
  });
});
