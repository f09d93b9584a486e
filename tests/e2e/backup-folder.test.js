// A folder of backups through its life, and the checks of it and of a data folder.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, chownSync, cpSync, existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { createKey, rootOf } from "./support/accounts.js";
import { Backups, NO_BROKER, PASSPHRASE } from "./support/backup.js";
import { createBus, publish, range, rawEntry, readBusText } from "./support/bus.js";
import { fails, json, saved, startFor, startRelay, trestle } from "./support/cli.js";
import { ROOT_KEY } from "./support/client.js";
import { DAY, restartAt } from "./support/clock.js";
import { Daemon, TRESTLE, sharedDaemon, startDaemon } from "./support/daemon.js";
import { fillToLastByte, mountDisk, reasonToSkip } from "./support/faults-disk.js";
import { flipByte } from "./support/faults-segment.js";
import { flipFirstDefinition } from "./support/faults-store.js";
import { inventory, segmentFiles } from "./support/faults.js";
import { changeKeyring, daemonWithKeys, sealedBy } from "./support/keyring.js";
import { defer, inProject, suiteScope, temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { KiB, MiB } from "./support/usage.js";
import { gate, waitUntil } from "./support/wait.js";

const bulk = (bytes) => rawEntry(randomBytes(bytes), { type: "application/octet-stream" });
const filesOf = ({ Problems }) => Problems.map(({ File }) => File);
const START = { PublicKey: Buffer.alloc(32, 9) };

describe("a folder of backups", () => {
  const daemon = sharedDaemon();
  const backups = new Backups(suiteScope());
  let bus, made;

  /** A copy, to damage. */
  function copy(t) {
    const other = new Backups(t);
    cpSync(backups.path, other.path, { recursive: true });
    return other;
  }

  before(async () => {
    bus = await createBus(daemon);
    for (const entry of range(3).map(() => bulk(600 * KiB))) await publish(daemon, bus, [entry]);
    made = [await backups.take(daemon)];
    for (const number of [2, 3]) {
      await publish(daemon, bus, [bulk(number * KiB)]);
      made.push(await backups.take(daemon));
    }
  });

  it("grows only by what is new", async () => {
    assert.ok(made[0].AddedBytes > 1.7 * MiB && made[2].Bytes > made[0].Bytes);
    assert.ok(made[1].AddedBytes < 10 * KiB && made[2].AddedBytes < 10 * KiB);
    const { Backups: listed } = await json(NO_BROKER, backups.command("backups list"));
    assert.deepEqual(listed.map((backup) => ({ ...backup, stderr: "" })), made);
  });

  it("takes the passphrase as editors save it, from systemd, or from a terminal", async (t) => {
    const list = ["backups", "list", backups.path];
    const CREDENTIALS_DIRECTORY = temporaryFolder(t);
    const untidy = `\ufeff\r\n ${PASSPHRASE.normalize("NFD")} \r\n\r\n`;
    writeFileSync(join(CREDENTIALS_DIRECTORY, "backup-passphrase"), untidy);
    assert.match((await trestle(NO_BROKER, list, { env: { CREDENTIALS_DIRECTORY } })).stdout, /^3 /m);

    const env = { ...process.env, SHELL: "/bin/sh", PROGRAM: TRESTLE, FOLDER: backups.path };
    const terminal = spawn("script", ["-qec", '"$PROGRAM" backups list "$FOLDER"', "/dev/null"], { env });
    defer(t, () => terminal.kill());
    let shown = "";
    terminal.stdout.on("data", (text) => (shown += text));
    await waitUntil("it asks", () => shown.includes("Passphrase: "));
    terminal.stdin.write(`${PASSPHRASE}\n`);
    await waitUntil("it lists", () => /^3 /m.test(shown));
    assert.doesNotMatch(shown, /horse/);

    const from = (content) => ["--passphrase-file", saved(t, content)];
    await fails(NO_BROKER, list, /no terminal .* --passphrase-file/);
    await fails(NO_BROKER, [...list, ...from("two\nlines")], /more than one line/);
    await fails(NO_BROKER, [...list, ...from(Buffer.from(`\ufeff${PASSPHRASE}`, "utf16le"))], /UTF-16/);
    await fails(daemon, ["backup", temporaryFolder(t), ...from("short")], /at least 12 characters/);
    const wrong = /the passphrase is wrong for \S+000003.manifest/;
    await fails(daemon, ["backup", backups.path, ...from("another passphrase")], wrong);
  });

  it("is filled by the nightly unit, with its credentials and settings", async (t) => {
    const [mine, folder] = [copy(t), temporaryFolder(t)];
    const units = ["service", "timer"].map((kind) => {
      const name = `trestle-backup.${kind}`;
      const text = readFileSync(inProject(`deploy/${name}`), "utf8");
      writeFileSync(join(folder, name), text.replaceAll("/usr/bin/trestle", TRESTLE));
      return join(folder, name);
    });
    const check = ["verify", "--man=no", "--recursive-errors=no", ...units];
    const { status, stderr } = spawnSync("systemd-analyze", check, { encoding: "utf8" });
    assert.ok(status === 0 && !stderr.includes("trestle-backup"), stderr);

    const unit = readFileSync(units[0], "utf8").replaceAll("%d", folder);
    const wordsOf = (key) => [...unit.matchAll(RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, text]) => text.split(" "));
    const [passphrase, key] = wordsOf("LoadCredential").map((text) => join(folder, text.split(":")[0]));
    writeFileSync(passphrase, PASSPHRASE);
    writeFileSync(key, `[default]\naws_access_key_id = ${ROOT_KEY.accessKeyId}\naws_secret_access_key = ${ROOT_KEY.secretAccessKey}\n`);
    const env = {
      ...Object.fromEntries(wordsOf("Environment").map((pair) => pair.split("="))),
      ...{ AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" },
      ...{ CREDENTIALS_DIRECTORY: folder, BACKUP_FOLDER: mine.path },
    };
    const command = wordsOf("ExecStart").slice(1).map((word) => word.replace(/\$\{(\w+)}/, (_, name) => env[name]));
    assert.match((await trestle(daemon, command, { env })).stdout, /^Made backup 4, of .* It added .*\n$/);
  });

  it("is unharmed by a backup that is killed, and is then cleared of it and pruned", async (t) => {
    const mine = copy(t);
    const stalled = gate();
    const relay = await startRelay(t, daemon, (n) => (n === 4 ? stalled : null), "ReadBackup");
    const run = startFor(t, relay, mine.command("backup", "--full"));
    await waitUntil("it is halfway", () => relay.watched === 4);
    await fails(NO_BROKER, mine.command("backups prune", "--keep", "1"), /another trestle command/);
    run.child.kill("SIGKILL");
    await run.finished("SIGKILL");
    stalled.open("throttle");
    assert.equal(mine.packs(4).length, 2);
    assert.deepEqual((await mine.verify()).WholeBackups, [1, 2, 3]);

    const pruned = await mine.take(daemon, "--keep", "1");
    assert.deepEqual([pruned.Number, pruned.PrunedBackups], [4, 3]);
    assert.equal(mine.packs().reduce((sum, path) => sum + statSync(path).size, 0), pruned.Bytes);
    assert.deepEqual(readdirSync(mine.path).sort(), ["000004.manifest", "lock", "packs"]);
    const restored = new Daemon(t);
    await mine.restore(restored.data);
    assert.deepEqual(await readBusText(await restored.start(), bus), await readBusText(daemon, bus));
  });

  it("has each missing, cut, altered or swapped file named", async (t) => {
    const mine = copy(t);
    const [, large] = mine.packs(1);
    const [[rows2, events2], [rows3, events3]] = [mine.packs(2), mine.packs(3)];
    flipByte(large, MiB);
    truncateSync(rows2, statSync(rows2).size - 1);
    rmSync(events2);
    const swapped = readFileSync(rows3);
    renameSync(events3, rows3);
    writeFileSync(events3, swapped);
    cpSync(mine.manifest(2), mine.manifest(1));
    const { Problems, WholeBackups } = await mine.verify(1);
    const expected = [
      [mine.manifest(1), /swapped or renamed/],
      [large, /damaged/],
      [rows2, /cut short/],
      [events2, /missing/],
      [rows3, /swapped/],
      [events3, /swapped/],
    ];
    assert.deepEqual([filesOf({ Problems }), WholeBackups], [expected.map(([file]) => file), []]);
    for (const [i, [, cause]] of expected.entries()) assert.match(Problems[i].Message, cause);

    rmSync(mine.manifest(3));
    const restore = mine.command("restore", "--data", temporaryFolder(t));
    await fails(NO_BROKER, restore, /000003.manifest is missing; choose another with --number/);
    await fails(NO_BROKER, mine.command("backups prune", "--keep", "1"), /nothing was pruned/);

    rmSync(large);
    const mended = await mine.take(daemon);
    assert.match(mended.stderr, /is missing; fetching what it held again/);
    assert.deepEqual((await mine.verify(1)).WholeBackups, [4]);
  });

  it("neither builds on nor prunes down to a file that is damaged inside", async (t) => {
    const mine = copy(t);
    flipByte(mine.packs(3)[1], KiB);
    const prune = mine.command("backups prune", "--keep", "1");
    await fails(NO_BROKER, prune, /000003000001.pack is damaged.*; nothing was pruned/);
    assert.equal((await mine.take(daemon, "--quick")).stderr, "");

    const mended = await mine.take(daemon, "--keep", "2");
    assert.match(mended.stderr, /000003000001.pack is damaged.*; fetching what it held again\n$/);
    assert.ok(mended.AddedBytes < 20 * KiB && mended.PrunedBackups === 3);
    assert.deepEqual((await mine.verify(1)).WholeBackups, [5]);
  });

  it("stays its owner's when root adds to it", { skip: process.getuid() !== 0 && "it needs root" }, async (t) => {
    const mine = new Backups(t);
    const owner = 54321;
    mkdirSync(mine.path);
    chownSync(mine.path, owner, owner);
    await mine.take(daemon);
    const paths = readdirSync(mine.path, { recursive: true });
    assert.deepEqual(paths.filter((path) => statSync(join(mine.path, path)).uid !== owner), []);
  });

  it("keeps the last copy of a master key that a locked bus may need", async (t) => {
    const [node, mine] = [await daemonWithKeys(t, "payments").start(), new Backups(t)];
    const EventBusArn = await createBus(node, sealedBy("payments"));
    await mine.take(node);
    await changeKeyring(node, "takeAway", "payments");
    const refusal = /backup 1 has a version of the master key 'payments' .*; nothing was pruned/;
    assert.match((await trestle(node, mine.command("backup", "--keep", "1"), { status: 1 })).stderr, refusal);
    await node.client.deleteEventBus({ EventBusArn });
    assert.equal((await mine.take(node, "--keep", "1")).PrunedBackups, 2);
  });

  it("gives a keyring its retired versions back, and says if one becomes the newest", async (t) => {
    const [node, mine] = [await daemonWithKeys(t, "payments", "cards").start(), new Backups(t)];
    const { keyring } = node;
    await changeKeyring(node, "add", "payments");
    await mine.take(node);
    const [payments, [cards]] = ["payments", "cards"].map((name) => keyring.versionsOf(name));
    keyring.add("cards");
    for (const name of ["payments", "cards"]) keyring.keepNewest(name);
    chmodSync(keyring.fileOf("payments"), 0o640);

    const restore = mine.command("restore", "--data", temporaryFolder(t), ...keyring.args);
    const { stderr } = await trestle(NO_BROKER, restore);
    assert.deepEqual(keyring.versionsOf("payments"), payments);
    assert.equal(statSync(keyring.fileOf("payments")).mode & 0o777, 0o640);
    assert.equal(keyring.versionsOf("cards").at(-1), cards);
    assert.match(stderr, /^.*the key 'cards' is now the newest .* rotate that key again\n$/);
  });

  it("is given up for a node's full disk, and can be made while that is full", { skip: reasonToSkip() }, async (t) => {
    const [disk, mine] = [await mountDisk(t), new Backups(t)];
    const node = await new Daemon(t, { data: join(disk, "data") }).start();
    const [doomed, lasting] = [await createBus(node), await createBus(node)];
    for (const arn of [doomed, lasting]) await publish(node, arn, [bulk(KiB)]);
    const { BackupId } = await callTrestle(node, "StartBackup", START);
    await node.client.deleteEventBus({ EventBusArn: doomed });
    await publish(node, lasting, [bulk(KiB)]);
    fillToLastByte(disk);
    await node.logged(/giving up a backup, since the disk is nearly full/);
    await waitUntil("the bus's files are gone", () => !existsSync(join(node.data, "buses/1")));
    await assert.rejects(callTrestle(node, "ReadBackup", { BackupId }), /No such backup/);

    await mine.take(node);
    const restored = new Daemon(t);
    await mine.restore(restored.data);
    assert.deepEqual(await readBusText(await restored.start(), lasting), await readBusText(node, lasting));
  });

  it("is restored only into an empty folder, which a failure leaves empty", async (t) => {
    const mine = copy(t);
    const data = temporaryFolder(t);
    const restore = mine.command("restore", "--data", data, "--number", "2");
    mkdirSync(join(data, "lost+found"));
    writeFileSync(join(data, "lost+found/precious"), "");
    flipByte(mine.packs(2)[1], KiB);
    await fails(NO_BROKER, restore, /000002000001.pack is damaged/);
    assert.deepEqual(Object.keys(inventory(data)), ["lost+found/precious"]);

    writeFileSync(join(data, "restoring"), ""); // As a restore leaves it that is killed.
    await fails(NO_BROKER, restore, /is not empty: it holds restoring/);
    assert.match(await new Daemon(t, { data }).startRefused(), /a restore into .* did not finish/);
    await fails(daemon, ["backup", data, ...mine.secret], /holds other files, and no backups/);
  });

  it("is for root's keys that name the action, and is audited", async () => {
    const allowing = (Action) =>
      createKey(rootOf(daemon), {
        Policy: { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action, Resource: "*" }] },
      });
    await assert.rejects(callTrestle(await allowing("*"), "StartBackup", START), /by its full name/);
    const named = await allowing(["trestle:StartBackup", "trestle:FinishBackup"]);
    const { BackupId } = await callTrestle(named, "StartBackup", START);
    await callTrestle(named, "FinishBackup", { BackupId });
    await assert.rejects(callTrestle(daemon, "ReadBackup", { BackupId }), /No such backup/);
    await waitUntil("both calls are recorded", async () => {
      const { Records } = await callTrestle(daemon, "LookupAuditRecords", {});
      const isOf = (name) => (text) => text.includes(`"${name}"`) && text.includes(named.keyId);
      return Records.some(isOf("StartBackup")) && Records.some(isOf("FinishBackup"));
    });
  });

  it("refuses another cluster, whose files a silent client holds only for a while", async (t) => {
    const other = await startDaemon(t);
    await fails(other, backups.command("backup"), /holds the backups of another cluster/);

    const EventBusArn = await createBus(other);
    await publish(other, EventBusArn, [bulk(KiB)]);
    const { BackupId } = await callTrestle(other, "StartBackup", { ...START, IdleTimeoutInSeconds: 2 });
    const read = () => callTrestle(other, "ReadBackup", { BackupId, Log: 1, FirstOffset: 0, EndOffset: 1 });
    await other.client.deleteEventBus({ EventBusArn });
    const later = await callTrestle(other, "StartBackup", START); // So a checkpoint has the deletion.
    await callTrestle(other, "FinishBackup", { BackupId: later.BackupId });
    assert.ok((await read()).Data.length > KiB);
    await other.logged(/giving up a backup, since its client has gone silent/);
    await waitUntil("the bus's files are gone", () => !existsSync(join(other.data, "buses/1")));
    await assert.rejects(read(), /No such backup/);
  });

  it("starts afresh for a node that was put back, and drops what has expired", async (t) => {
    const [node, mine] = [await startDaemon(t), new Backups(t)];
    const arn = await createBus(node, { StorageConfiguration: { RetentionPeriodInDays: 1 } });
    await publish(node, arn, [bulk(KiB)]);
    await node.kill(); // So that this event shares its block with whichever comes next.
    const earlier = join(temporaryFolder(t), "data");
    cpSync(node.data, earlier, { recursive: true, filter: (path) => !path.endsWith("reserve") });
    await publish(await node.start(), arn, [bulk(KiB)]);
    await mine.take(node);
    await node.stop();
    node.data = earlier;
    await publish(await node.start(), arn, [bulk(KiB)]);
    await publish(node, arn, [bulk(MiB - KiB)]);
    const forked = await mine.take(node);
    assert.ok(forked.AddedBytes === forked.Bytes && forked.Bytes > MiB / 2);

    await restartAt(node, Date.now() + 2 * DAY);
    await waitUntil("it has expired", () => segmentFiles(node).length === 0);
    await node.restart();
    const last = await mine.take(node, "--keep", "1");
    assert.ok(last.Bytes < 10 * KiB && last.PrunedBytes > MiB / 2, JSON.stringify(last));
  });

  it("gets no block that is damaged on the broker", async (t) => {
    const mine = new Backups(t);
    const segment = join(daemon.data, segmentFiles(daemon)[0]);
    flipByte(segment, MiB);
    await fails(daemon, mine.command("backup"), /On the broker, \S+\.seg is damaged/);
    flipByte(segment, MiB);
    assert.deepEqual(Object.keys(inventory(mine.path)), ["lock"]);
  });

  it("verify refuses a data folder in use, changes nothing, and names each damaged file", async () => {
    const verify = (status) => json(NO_BROKER, ["verify", daemon.data], { status });
    await publish(daemon, await createBus(daemon), [bulk(KiB)]);
    await fails(NO_BROKER, ["verify", daemon.data], /is in use by another Trestle/);
    await daemon.stop();
    rmSync(join(daemon.data, "reserve"));
    const files = inventory(daemon.data);
    assert.deepEqual(filesOf(await verify(0)), []);
    assert.deepEqual(inventory(daemon.data), files);

    const [first, second] = segmentFiles(daemon).map((file) => join(daemon.data, file));
    const [journal, store] = ["journal/3", "state.mdb"].map((file) => join(daemon.data, file));
    flipByte(first, MiB);
    rmSync(second);
    truncateSync(journal, KiB);
    assert.deepEqual(filesOf(await verify(1)), [journal, first, second]);

    writeFileSync(store, flipFirstDefinition(readFileSync(store)));
    const damaged = await verify(1);
    assert.deepEqual(filesOf(damaged), [store, first]);
    assert.match(damaged.Problems[0].Message, /row \w+ fails its checksum$/);
    truncateSync(store, 8 * KiB);
    assert.deepEqual(filesOf(await verify(1)), [store, first]);
  });
});
