// More groups than the least budget of memory holds.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { Backups } from "./support/backup.js";
import { createBus, jsonEntry, publish, range } from "./support/bus.js";
import { startDaemon } from "./support/daemon.js";
import { scrape, servingMetrics } from "./support/monitoring.js";
import { call, callTrestle, encode } from "./support/signed.js";
import { LEAST_MEMORY } from "./support/usage.js";

const REQUESTS = 1000;
const SAMPLES = range(20).map((n) => (n * REQUESTS) / 20);

const prefixOf = (request) => `${request}`.padStart(8, "0");

test("each keeps its count and links through a crash, and in a backup", async (t) => {
  const daemon = await startDaemon(t, { args: [...LEAST_MEMORY, ...servingMetrics(t)] });
  const bus = await createBus(daemon);
  const Entries = range(100).map((n) => jsonEntry(0, { group: `########-${n}` }));
  const template = encode({ EventBusArn: bus, Entries }).toString("latin1");
  async function fill(lane) {
    for (let request = lane; request < REQUESTS; request += 4) {
      const body = template.replaceAll("########", prefixOf(request));
      await call(daemon, "PutRawEvents", Buffer.from(body, "latin1"));
    }
  }
  await Promise.all(range(4).map(fill));
  const { values } = await scrape(daemon);
  const [used, size] = ["used", "share"].map(
    (name) => values(`memory_${name}_bytes`, { share: "groups" })[0],
  );
  assert.ok(used > 0 && used <= size, `${used} of ${size} bytes`);

  const groups = SAMPLES.map((request) => `${prefixOf(request)}-7`);
  async function addOneAndExpect(count) {
    const entries = groups.map((group) => jsonEntry(0, { group }));
    await publish(daemon, bus, entries);
    for (const EventGroupId of groups) {
      const input = { EventBusArn: bus, EventGroupId, Order: "NEWEST_FIRST" };
      const { Events } = await callTrestle(daemon, "ReadEvents", input);
      assert.deepEqual(
        Events.map((text) => JSON.parse(text).SystemMetadata["trestle:GroupSequence"]),
        range(count).map((n) => `${count - n}`),
      );
    }
  }
  const backups = new Backups(t);
  await daemon.kill();
  await daemon.start();
  await backups.take(daemon);
  await addOneAndExpect(2);
  await daemon.restart();
  await addOneAndExpect(3);

  await daemon.stop();
  rmSync(daemon.data, { recursive: true });
  await backups.restore(daemon.data);
  await daemon.start();
  await addOneAndExpect(2);
});
