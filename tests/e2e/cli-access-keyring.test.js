// `trestle keyring`, and the keys of buses and queues.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { fails, json, trestle } from "./support/cli.js";
import { startDaemon } from "./support/daemon.js";
import { temporaryFolder } from "./support/scope.js";
import { waitUntil } from "./support/wait.js";

const OFFLINE = {};

describe("master keys from the command line", { concurrency: true }, () => {
  it("adds versions without a broker, also side by side, and prints no key", async (t) => {
    const folder = join(temporaryFolder(t), "new/keyring");
    const [add, file] = [`keyring add cards --keyring ${folder}`, join(folder, "cards.key")];
    const { stdout } = await trestle(OFFLINE, add);
    assert.match(stdout, /^Made the first version [0-9a-f]{8} .*SIGHUP.*--key cards\n$/s);
    assert.equal(statSync(file).mode & 0o777, 0o600);

    chmodSync(file, 0o640);
    const added = await Promise.all(range(6).map(() => json(OFFLINE, add)));
    const text = readFileSync(file, "utf8");
    for (const { Version, ...rest } of added) {
      assert.deepEqual(rest, { Name: "cards", File: file, Created: false });
      assert.ok(text.includes(`# version ${Version}\n`));
    }
    assert.equal(statSync(file).mode & 0o777, 0o640);
    assert.ok(!stdout.includes(text.split("\n")[1]));

    writeFileSync(file, `${text}oops\n`);
    await fails(OFFLINE, add, /line 15 of the key file .*cards.key is not 32 bytes/);
    assert.equal(readFileSync(file, "utf8"), `${text}oops\n`);
    await fails(OFFLINE, `keyring add a --keyring ${file}`, /cannot open the keyring/);
    await fails(OFFLINE, `keyring add ../a --keyring ${folder}`, /not a key's name/, { status: 2 });
    await fails(OFFLINE, "keyring add a", /--keyring must name/, { status: 2 });
  });

  it("takes a key through its whole life", async (t) => {
    const daemon = await startDaemon(t);
    const folder = join(daemon.data, "keyring");
    const [add, file] = [`keyring add cards --keyring ${folder}`, join(folder, "cards.key")];
    const output = async (command) => (await trestle(daemon, command)).stdout;
    const versions = async () =>
      (await json(daemon, "keyring status")).Keys.filter(({ Name }) => Name === "cards");
    async function reload(...states) {
      daemon.signal("SIGHUP");
      const agree = async () => `${(await versions()).map(({ State }) => State)}` === `${states}`;
      await waitUntil(`the versions are ${states}`, agree);
    }

    await fails(daemon, "bus create a --key cards", /InvalidInput.*cards/);
    const old = (await json(daemon, add)).Version;
    await reload("NEWEST");
    const bus = await json(daemon, "bus create a --key cards");
    assert.match(bus.EncryptionConfiguration.KmsKeyIdentifier, /:key\/cards$/);
    await output("bus create b");
    await output("bus update b --key cards");
    await fails(daemon, "bus update b --key=", /--key must name/, { status: 2 });
    await output("queue create q --key cards");
    await output("publish a 1");
    assert.equal(await output("bus rotate-key a"), "Gave bus a a new data key\n");
    await output("publish a 2");

    assert.match(await output(add), /^Added version .*keyring rewrap/s);
    await reload("OLDER", "NEWEST");
    const status = await output("keyring status");
    assert.match(status, new RegExp(`^cards +${old} +OLDER +3$[^]*keyring rewrap\n$`, "m"));
    assert.match((await json(daemon, "queue rotate-key q")).ResourceArn, /:q$/);
    assert.equal(await output("keyring rewrap"), "Rewrapped the keys of 2 buses and queues\n");
    assert.doesNotMatch(await output("keyring status"), /rewrap/);
    writeFileSync(file, readFileSync(file, "utf8").split("\n").at(-2));
    await reload("NEWEST");
    assert.equal(await output("tail a --no-follow"), "1\n2\n");

    const back = await json(daemon, "bus update a --key cluster");
    assert.equal(back.EncryptionConfiguration, undefined);
    rmSync(file);
    await reload("MISSING");
    assert.match(await output("keyring status"), /MISSING +2\n[^]*Put it back/);
    await fails(daemon, "keyring rewrap", /2 could not be rewrapped/);
    const { stderr } = await fails(daemon, "publish b 1", /cards/);
    assert.doesNotMatch(stderr, /--profile/);
    assert.equal(await output("tail a --no-follow"), "1\n2\n");
  });
});
