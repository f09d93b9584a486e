// A torn tail is cut. Any other damage is named, never skipped, and nothing is deleted for it.
// storage/journal.h and storage/segment.h give the layouts.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  range,
  readBus,
  readData,
  sequenceNumber,
  subscribe,
} from "./support/bus.js";
import { startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { inventory, segmentFiles } from "./support/faults.js";
import {
  JOURNAL_HEADER_BYTES,
  flipFirstDefinition,
  journalWrites,
} from "./support/faults-store.js";
import { temporaryFolder } from "./support/scope.js";
import { KiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const PAGE_BYTES = 4 * KiB;
const SECTOR_BYTES = 512;
const JOURNAL = "journal/0";
const STATE = "state.mdb";

const randomText = (bytes) => randomBytes(bytes / 2).toString("hex");

function positionsOf(text, bytes) {
  const positions = [];
  for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) positions.push(at);
  assert.notDeepEqual(positions, [], `The file does not hold ${text.slice(0, 30)}`);
  return positions;
}

const publishes = (journal) => journalWrites(journal).filter((w) => w.bodyBytes > 2 * KiB);

function flip(bytes, ...positions) {
  for (const at of positions) bytes[at] ^= 1;
  return bytes;
}

/** A folder whose daemon was killed, with events both before and after its last checkpoint. */
class Wreck {
  inSegment = range(40).map(() => randomText(10 * KiB));
  inJournal = range(3).map(() => randomText(10 * KiB));
  values = [...this.inSegment, ...this.inJournal];

  static async create(t) {
    const wreck = new Wreck();
    const daemon = await startDaemon(t);
    const bus = await createBus(daemon);
    Object.assign(wreck, { daemon, bus });
    await wreck.put(...wreck.inSegment);
    await daemon.stop();
    [wreck.segment] = segmentFiles(daemon);
    wreck.checkpointedBytes = wreck.read(wreck.segment).length;

    // On a slow machine another checkpoint could come before the kill. This takes it back.
    const checkpoint = wreck.read(STATE);
    await daemon.start();
    for (const value of wreck.inJournal) await wreck.put(value);
    await daemon.kill();
    wreck.write(STATE, checkpoint);
    return wreck;
  }

  put(...values) {
    const entries = values.map((value) => jsonEntry(value, { group: "g", id: value.slice(0, 32) }));
    return publish(this.daemon, this.bus, entries);
  }

  read(file) {
    return readFileSync(join(this.daemon.data, file));
  }

  write(file, bytes) {
    writeFileSync(join(this.daemon.data, file), bytes);
  }

  /** `change(bytes)` gives the file's new content, or null to remove it. Returns the repair. */
  damage(file, change) {
    const original = this.read(file);
    const changed = change(Buffer.from(original));
    if (changed) this.write(file, changed);
    else rmSync(join(this.daemon.data, file));
    return () => this.write(file, original);
  }

  /** Where the write of `inJournal[index]` starts in the journal's bytes. */
  journalWrite(bytes, index) {
    return publishes(bytes)[1 + index].start;
  }

  async expectValues(values) {
    const events = await readBus(this.daemon, this.bus);
    assert.deepEqual(
      events.map(({ Data }) => Data),
      values,
    );
  }

  /** Expects a start to name the damaged `file` and change no data. Then repairs the damage. */
  async expectRefusal(file, change, named = new RegExp(file)) {
    const repair = this.damage(file, change);
    try {
      const data = () => ({ ...inventory(this.daemon.data), [`${STATE}-lock`]: null });
      const before = data();
      assert.match(await this.daemon.startRefused(), named);
      assert.deepEqual(data(), before);
    } finally {
      repair();
    }
  }
}

/** Sectors of a write that did not reach the disk, as `[first, end]`. */
const TEARS = {
  "its header": [0, 1],
  "a sector in the middle": [9, 10],
  "its end": [3, 24],
};

for (const [lost, [first, end]] of Object.entries(TEARS)) {
  test(`a last write without ${lost} is cut, and its place is used again`, async (t) => {
    const wreck = await Wreck.create(t);
    wreck.damage(JOURNAL, (bytes) => {
      const start = wreck.journalWrite(bytes, 2);
      // Had the write been torn, none would have followed to vouch for it.
      bytes.fill(0, start + 3 * PAGE_BYTES);
      return bytes.fill(0, start + first * SECTOR_BYTES, start + end * SECTOR_BYTES);
    });
    await wreck.daemon.start();
    const kept = wreck.values.slice(0, -1);
    await wreck.expectValues(kept);

    const [short] = await wreck.put("shorter than the torn write");
    assert.equal(short.SequenceNumber, sequenceNumber(kept.length));
    await wreck.daemon.killAndRestart();
    const [again] = await wreck.put(wreck.values.at(-1));
    assert.equal(again.SuccessCode, "PUBLISHED");
    await wreck.expectValues([...kept, "shorter than the torn write", wreck.values.at(-1)]);
  });
}

/** `[file, change]`, given the wreck. */
const REFUSALS = {
  "a flipped bit in a journal write": (w) => [
    JOURNAL,
    (bytes) => flip(bytes, w.journalWrite(bytes, 1) + PAGE_BYTES),
  ],
  "a flipped bit in a journal header": (w) => [
    JOURNAL,
    (bytes) => flip(bytes, w.journalWrite(bytes, 1) + 20),
  ],
  "a run of zeros over two journal writes": (w) => [
    JOURNAL,
    (bytes) => bytes.fill(0, w.journalWrite(bytes, 0), w.journalWrite(bytes, 2)),
  ],
  "a short journal file": (w) => [JOURNAL, (bytes) => bytes.subarray(0, w.journalWrite(bytes, 1))],
  "a missing journal file": () => [JOURNAL, () => null],
  "a missing journal file that is not in use yet": () => ["journal/2", () => null],
  "a short segment": (w) => [w.segment, (bytes) => bytes.subarray(0, w.checkpointedBytes - 1)],
  "a missing segment": (w) => [w.segment, () => null],
  "a missing state.mdb": () => [STATE, () => null],
  "an empty state.mdb": () => [STATE, () => Buffer.alloc(0)],
  "a short state.mdb": () => [STATE, (bytes) => bytes.subarray(0, 2 * PAGE_BYTES)],
  "a state.mdb without its head": () => [STATE, (bytes) => bytes.fill(0, 0, PAGE_BYTES)],
  "a flipped bit in a row of state.mdb": () => [STATE, flipFirstDefinition],
};

test("damage stops the start, which names the file and changes nothing", async (t) => {
  const wreck = await Wreck.create(t);
  for (const [damage, plan] of Object.entries(REFUSALS)) {
    await t.test(damage, () => wreck.expectRefusal(...plan(wreck)));
  }
  await t.test("once it is repaired, every event is there", async () => {
    await wreck.daemon.start();
    await wreck.expectValues(wreck.values);
  });
});

test("an idle daemon vouches for its last write, so damage there is no torn tail", async (t) => {
  const wreck = await Wreck.create(t);
  const checkpoint = wreck.read(STATE);
  const last = randomText(3 * KiB);
  wreck.values.push(last);
  await wreck.daemon.start();
  await wreck.put(last);
  const { start } = publishes(wreck.read(JOURNAL)).at(-1);
  await waitUntil("a write follows", () => journalWrites(wreck.read(JOURNAL)).at(-1).start > start);
  await wreck.daemon.kill();
  wreck.write(STATE, checkpoint);
  await wreck.expectRefusal(JOURNAL, (bytes) => flip(bytes, start + JOURNAL_HEADER_BYTES + KiB));
  await wreck.daemon.start();
  await wreck.expectValues(wreck.values);
});

for (const restored of [["journal"], ["journal", STATE]]) {
  test(`an older copy of ${restored.join(" and ")} beside newer segments is refused`, async (t) => {
    const wreck = await Wreck.create(t);
    const { daemon } = wreck;
    const copy = (from, to) =>
      restored.forEach((name) => cpSync(join(from, name), join(to, name), { recursive: true }));
    const [older, newer] = [temporaryFolder(t), temporaryFolder(t)];
    copy(daemon.data, older);
    await daemon.start();
    wreck.values.push(randomText(100));
    await wreck.put(wreck.values.at(-1));
    await daemon.stop();
    copy(daemon.data, newer);

    copy(older, daemon.data);
    await wreck.expectRefusal(JOURNAL, (bytes) => bytes, /journal/);
    copy(newer, daemon.data);
    await daemon.start();
    await wreck.expectValues(wreck.values);
  });
}

test("a flipped bit in the key of a group's row is named, and restarts no count", async (t) => {
  const wreck = await Wreck.create(t);
  const { daemon, bus, values } = wreck;
  await (await daemon.start()).stop();

  // The row holds the group's hash, count and last offset, and its key ends just before.
  const row = Buffer.from(
    new BigUint64Array([values.length, values.length - 1].map(BigInt)).buffer,
  );
  const keys = (bytes) => positionsOf(row, bytes).map((at) => at - 28);
  const repair = wreck.damage(STATE, (bytes) => flip(bytes, ...keys(bytes)));
  if ((await daemon.tryStart()) === null) {
    await assert.rejects(wreck.put("in doubt"));
    await daemon.exited();
  }
  assert.match(daemon.stderr, /state\.mdb/);

  repair();
  await daemon.start();
  await wreck.put("next");
  const counts = (await readBus(daemon, bus)).map((e) => e.SystemMetadata["trestle:GroupSequence"]);
  assert.deepEqual(
    counts,
    counts.map((_, n) => `${n + 1}`),
  );
});

test("a bus folder that is removed is named as the cause, until its bus is deleted", async (t) => {
  const daemon = await startDaemon(t);
  const lost = await createBus(daemon);
  await publish(daemon, lost, [jsonEntry("stored")]);
  await daemon.restart();
  const folder = dirname(segmentFiles(daemon)[0]);
  const kept = await createBus(daemon);
  rmSync(join(daemon.data, folder), { recursive: true });

  const refusalOf = (bus, value) =>
    publish(daemon, bus, [jsonEntry(value)]).then(
      () => null,
      (error) => error,
    );
  const large = randomText(1000 * KiB);
  const { message } = await waitUntil("publishes are refused", () => refusalOf(lost, large));
  assert.match(message, /No such file or directory/);
  assert.doesNotMatch(message, /full/);
  await waitUntil("the log names the folder", () => daemon.stderr.includes(folder));

  await daemon.client.deleteEventBus({ EventBusArn: lost });
  await waitUntil("publishing works again", async () => !(await refusalOf(kept, "after")));
  assert.deepEqual(await readData(await daemon.restart(), kept), ["after"]);
});

test("damage to what a checkpoint has made obsolete does no harm", async (t) => {
  const wreck = await Wreck.create(t);
  wreck.damage(JOURNAL, (bytes) => flip(bytes, publishes(bytes)[0].start + KiB));
  wreck.damage(wreck.segment, (bytes) => Buffer.concat([bytes, randomBytes(PAGE_BYTES)]));
  await wreck.daemon.start();
  await wreck.expectValues(wreck.values);
  await wreck.daemon.restart();
  await wreck.expectValues(wreck.values);
});

test("a flipped bit in a segment block is named, and readers wait at it", async (t) => {
  const wreck = await Wreck.create(t);
  const { daemon, bus, segment, values } = wreck;
  await (await daemon.start()).stop();
  const repair = wreck.damage(segment, (bytes) => flip(bytes, positionsOf("TRSB", bytes)[1] + KiB));
  const damaged = wreck.read(segment);

  await daemon.start();
  const webhook = await startWebhook(t);
  await subscribe(daemon, bus, webhook.url, { Type: "FIFO", ...FROM_HORIZON });
  await waitUntil("the log names the segment", () => daemon.stderr.includes(segment));
  await refused(readBus(daemon, bus), "Internal", new RegExp(segment));

  // The damage holds up neither other buses nor what lies before it.
  const elsewhere = await createBus(daemon);
  await publish(daemon, elsewhere, [jsonEntry("unharmed")]);
  assert.equal((await readBus(daemon, elsewhere)).length, 1);
  await webhook.waitForDelivered(1);
  await daemon.stop();
  assert.ok(webhook.delivered.length < wreck.inSegment.length / 2);
  assert.deepEqual(webhook.delivered, values.slice(0, webhook.delivered.length));
  assert.ok(wreck.read(segment).equals(damaged), "The damaged segment was changed");

  await daemon.start();
  await waitUntil("it meets the damage again", () => daemon.stderr.includes(segment));
  repair();
  assert.deepEqual(await webhook.waitForDelivered(values.length), values);
  await wreck.expectValues(values);
});
