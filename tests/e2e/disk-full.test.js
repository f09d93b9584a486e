// A real full disk: a small tmpfs, mounted in a namespace of its own.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { appendFileSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { createBus, jsonEntry, publish, range, subscribe } from "./support/bus.js";
import { Daemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { DISK_BYTES, fillToLastByte, mountDisk, reasonToSkip } from "./support/faults-disk.js";
import { eventsFrom } from "./support/faults.js";
import { defer } from "./support/scope.js";
import { call, encode } from "./support/signed.js";
import { KiB, MiB } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

/** A bus, with the events that it has acknowledged. */
class Account {
  values = [];
  #ids = [];

  static async create(daemon) {
    return Object.assign(new Account(), { daemon, bus: await createBus(daemon) });
  }

  /** Random text, so that compression saves little. */
  async put(count = 1, bytes = 30) {
    const values = range(count).map(() => randomBytes(bytes).toString("base64"));
    const entries = values.map((value) => jsonEntry(value, { group: "g", id: value.slice(0, 32) }));
    const results = await publish(this.daemon, this.bus, entries);
    this.values.push(...values);
    this.#ids.push(...results.map(({ EventId }) => EventId));
  }

  /** As put(), but tells whether there was room. */
  async offer(count, bytes) {
    const putting = this.put(count, bytes);
    if (await putting.then(() => true, () => false)) return true;
    await refused(putting, "Throttling", /disk/i);
    return false;
  }

  waitForRoom() {
    return waitUntil("publishing works again", () => this.offer());
  }

  /** Nothing acknowledged is missing, and nothing refused is there. */
  async check() {
    const ids = [];
    for await (const { Data, SystemMetadata } of eventsFrom(this.daemon, this.bus)) {
      assert.ok(Data === this.values[ids.length], `Event ${ids.length} has other bytes`);
      ids.push(SystemMetadata["aws:EventId"]);
    }
    assert.deepEqual(ids, this.#ids);
  }
}

/** A daemon on a new disk, and a bus whose subscriber gets nothing through until `release()`. */
async function begin(t) {
  const disk = await mountDisk(t);
  const daemon = await new Daemon(t, { data: join(disk, "data") }).start();
  const orders = await Account.create(daemon);
  const held = gate();
  const webhook = await startWebhook(t, () => held);
  defer(t, () => held.open(200));
  await subscribe(daemon, orders.bus, webhook.url, { Type: "FIFO" });
  await orders.put(300);

  const expectDelivery = async () => {
    held.open(200);
    await waitUntil("all is delivered", () => webhook.delivered.includes(orders.values.at(-1)));
    assert.deepEqual([...new Set(webhook.delivered)], orders.values);
  };
  return { disk, daemon, orders, webhook, expectDelivery };
}

/** Publishes from several connections to buses of their own, until each is refused. */
async function fillByPublishing(daemon, count) {
  const fill = async () => {
    const bulk = await Account.create(daemon);
    while (await bulk.offer(10, 60 * KiB)) assert.ok(bulk.values.length * 60 * KiB < DISK_BYTES);
    return bulk;
  };
  return Promise.all(range(count).map(fill));
}

describe("a full disk", { skip: reasonToSkip() }, () => {
  test("filled by publishing: it refuses, delivers, restarts, and frees a bus", async (t) => {
    const { disk, daemon, orders, expectDelivery } = await begin(t);
    const bulks = await fillByPublishing(daemon, 4);
    const { bavail, bsize } = statfsSync(disk);
    assert.ok(bavail * bsize < DISK_BYTES / 8, "Publishes were refused with much room left");
    await expectDelivery();

    await daemon.killAndRestart();
    await daemon.restart();
    for (const account of [orders, ...bulks]) await account.check();

    for (const { bus } of bulks) await daemon.client.deleteEventBus({ EventBusArn: bus });
    await orders.waitForRoom();
    await orders.put(10, 60 * KiB);
    await expectDelivery();
    await orders.check();
  });

  test("filled by many distinct groups: it recovers once their bus is deleted", async (t) => {
    const { disk, daemon, orders, expectDelivery } = await begin(t);
    const { bavail, bsize } = statfsSync(disk);
    appendFileSync(join(disk, "ballast"), Buffer.alloc(bavail * bsize - DISK_BYTES / 16 - 8 * MiB));
    const bus = await createBus(daemon);
    let requests = 0;
    // The groups must pile up between two checkpoints, which is faster than the SDK encodes them.
    const Entries = range(100).map((n) => jsonEntry(0, { group: `######## ${n}` }));
    const template = encode({ EventBusArn: bus, Entries }).toString("latin1");
    const fill = async () => {
      for (;;) {
        const body = template.replaceAll("########", `${requests++}`.padStart(8));
        await call(daemon, "PutRawEvents", Buffer.from(body, "latin1"));
      }
    };
    await Promise.all(range(4).map(() => refused(fill(), "Throttling", /disk/i)));
    t.diagnostic(`${100 * requests} groups`);

    await daemon.client.deleteEventBus({ EventBusArn: bus });
    await orders.waitForRoom();
    await expectDelivery();
    await daemon.restart();
    await orders.waitForRoom();
    await orders.check();
  });

  test("filled by another program: it goes on, and recovers when space returns", async (t) => {
    const { disk, daemon, orders, webhook, expectDelivery } = await begin(t);
    for (const round of range(2)) {
      fillToLastByte(disk);
      await waitUntil("publishes are refused", async () => !(await orders.offer(10, 20 * KiB)));
      await expectDelivery();
      await orders.check();

      rmSync(join(disk, "ballast"));
      await orders.waitForRoom();
      await expectDelivery();
      assert.deepEqual(webhook.delivered, orders.values, `Deliveries repeat in round ${round}`);
    }
    await daemon.killAndRestart();
    await orders.check();
  });

  for (const end of ["stop", "kill"]) {
    test(`filled by another program: it starts again after ${end}()`, async (t) => {
      const { disk, daemon, orders, expectDelivery } = await begin(t);
      await orders.put(10, 60 * KiB);
      fillToLastByte(disk);
      await expectDelivery();
      await daemon[end]();
      await daemon.start();
      assert.equal(await orders.offer(), false);
      await orders.check();

      // Whatever room the daemon made for itself is taken too.
      await daemon[end]();
      fillToLastByte(disk);
      await daemon.start();
      assert.equal(await orders.offer(), false);
      await orders.check();

      rmSync(join(disk, "ballast"));
      await orders.waitForRoom();
      await expectDelivery();
      await daemon.restart();
      await orders.check();
    });
  }

  test("filled by another program: deleting a bus makes room", async (t) => {
    const { disk, daemon, orders, expectDelivery } = await begin(t);
    const [bulk] = await fillByPublishing(daemon, 1);
    fillToLastByte(disk);
    assert.equal(await orders.offer(), false);
    await daemon.client.deleteEventBus({ EventBusArn: bulk.bus });
    await orders.waitForRoom();
    await expectDelivery();
    await daemon.killAndRestart();
    await orders.check();
  });

  test("at the first start: it is named, and the next start works", async (t) => {
    const disk = await mountDisk(t);
    appendFileSync(join(disk, "ballast"), Buffer.alloc(DISK_BYTES - 8 * MiB));
    const daemon = new Daemon(t, { data: join(disk, "data") });
    assert.match(await daemon.startRefused(), /space/i);

    rmSync(join(disk, "ballast"));
    const orders = await Account.create(await daemon.start());
    await orders.put();
    await orders.check();
  });
});
