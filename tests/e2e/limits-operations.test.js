// The edges of the limits on clusters, backups and the files that commands read.
import assert from "node:assert/strict";
import { once } from "node:events";
import { truncateSync } from "node:fs";
import { connect } from "node:net";
import { before, describe, it } from "node:test";
import { reserveAddress, splitAddress } from "./support/address.js";
import { Backups, NO_BROKER } from "./support/backup.js";
import { createBus, jsonEntry, publish, uniqueName } from "./support/bus.js";
import { fails, saved, trestle } from "./support/cli.js";
import { startCluster } from "./support/cluster.js";
import { sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, text } from "./support/edges.js";
import { defer, suiteScope, temporaryFolder } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { waitPast, waitUntil } from "./support/wait.js";

describe("the edge of the limit on", () => {
  const scope = suiteScope();
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  let url, bus;
  before(async () => {
    url = `http://${await reserveAddress()}/`;
    bus = await createBus(daemon);
  });

  /** A command that fails is thrown with its complaint. */
  const run = (line, input) => trestle(daemon, line, { input });
  const file = (content, length, padding) => saved(scope, content.padEnd(length, padding));
  const addSubscriber = (options) =>
    run(`subscriber create ${uniqueName("s")} --bus ${bus} --url ${url} ${options}`);
  const checkConfig = (path) =>
    trestle(NO_BROKER, `config check ${path}`, {
      env: { TRESTLE_DATA: temporaryFolder(scope) },
    });
  const backUpWith = (passphrase) =>
    run(`backup ${temporaryFolder(scope)} --passphrase-file ${saved(scope, passphrase)}`);
  const startBackup = (input) =>
    callTrestle(daemon, "StartBackup", { PublicKey: Buffer.alloc(32, 9), ...input });
  const exported = '{"Data":1,"SystemMetadata":{"aws:EventId":"1"}}';
  const larger = (limit) => RegExp(`is larger than ${limit} bytes`);
  /** A row for a file or standard input. */
  const reading = (what, limit, attempt) => [what, limit, attempt, larger(limit)];

  itHasEdges([
    [
      "a node's address",
      300,
      async (n) => {
        const listening = `peer-listen = ${await reserveAddress()}`;
        await checkConfig(saved(scope, `${listening}\npeer-advertise = ${text(n - 2)}:1\n`));
      },
      /peer-advertise.*HOST:PORT/,
    ],
    [
      "a backup's silence",
      3600,
      (n) => startBackup({ IdleTimeoutInSeconds: n }),
      /^InvalidInputException/,
    ],
    reading("its passphrase", 4 * KiB, (n) => backUpWith(text(n))),

    reading("the config file", 64 * KiB, (n) => checkConfig(file("threads = 1\n#", n))),
    reading("a filter's file", MiB, (n) => addSubscriber(`--filter ${file('{"k":[1]}', n)}`)),
    reading("a pattern's file", MiB, (n) => run(`match -f ${file('{"k":[1]}', n)}`, '{"k":1}')),
    reading("the event for match", 64 * MiB, (n) => run('match {"k":[1]}', '{"k":1}'.padEnd(n))),
    reading("the event for eval", 64 * MiB, (n) => run("eval k", '{"k":1}'.padEnd(n))),
    reading("an expression's file", MiB, (n) => run(`eval -f ${file("1", n)}`, "{}")),
    [
      "a line for publish",
      4 * MiB,
      (n) => run(`publish ${bus}`, `${"1".padEnd(n)}\n`),
      /line 1 .*longer than/,
    ],
    [
      "a line for import",
      8 * MiB,
      (n) => run(`import ${bus}`, `${exported.padEnd(n)}\n`),
      /line 1 .*longer than/,
    ],
    reading("a secret's file", 4 * KiB, (n) =>
      run(`connection create c --api-key-header K --secret-file ${file("secret", n, "\n")}`),
    ),
    reading("a signing secret's file", KiB, (n) =>
      addSubscriber(`--secret-file ${file(`whsec_${btoa(text(24))}`, n)}`),
    ),
  ]);

  it("a passphrase is at 12 from below", async () => {
    await backUpWith("é".repeat(12));
    await assert.rejects(backUpWith("é".repeat(11)), /at least 12 characters/);
  });

  it("backups at once is at 4, and the one that has been idle longest goes", async () => {
    await publish(daemon, bus, [jsonEntry(1)]);
    const start = async () => (await startBackup({ IdleTimeoutInSeconds: 3600 })).BackupId;
    const read = (BackupId) =>
      callTrestle(daemon, "ReadBackup", { BackupId, Log: 1, FirstOffset: 0, EndOffset: 1 });
    const ids = [await start(), await start(), await start(), await start()];
    const [idlest] = ids.splice(1, 1);
    await read(idlest);
    await waitPast(Date.now() + 1);
    for (const id of ids) await read(id);

    ids.push(await start());
    await assert.rejects(read(idlest), /No such backup/);
    for (const id of ids) await read(id);
  });

  it("a manifest refuses one of more than 1 GiB unread", async (t) => {
    const backups = new Backups(t);
    await backups.take(daemon);
    truncateSync(backups.manifest(1), 1024 * MiB + 1);
    const restore = backups.command("restore", "--data", temporaryFolder(t));
    await fails(NO_BROKER, restore, /too large for the manifest/);
  });

  it("silent callers on the peer port is at 64, and none stays", async (t) => {
    const [node] = (await startCluster(t, { size: 1, args: LEAST_MEMORY })).nodes;
    const startMs = Date.now();
    const sockets = [];
    while (sockets.length < 65) {
      const socket = connect(splitAddress(node.peerListen)).on("error", () => {});
      defer(t, () => socket.destroy());
      await once(socket.resume(), "connect");
      sockets.push(socket);
    }
    await waitUntil("the oldest is closed", () => sockets[0].destroyed);
    await node.view();
    const closed = sockets.filter((socket) => socket.destroyed);
    // On a busy machine their time may be up already.
    if (Date.now() - startMs < 4900) assert.equal(closed.length, 1);
    await waitUntil("all are closed", () => sockets.every((socket) => socket.destroyed));
  });

  itStaysWithin(daemon, BUDGET_BYTES / 2);
});
