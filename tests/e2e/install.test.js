// `meson install` and the Debian package, both from the program that is already built.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { reserveAddress, splitAddress } from "./support/address.js";
import { clientEnvironment } from "./support/client.js";
import { SANITIZED, TRESTLE, built, startDaemon } from "./support/daemon.js";
import { userFolder } from "./support/examples.js";
import { inProject, temporaryFolder } from "./support/scope.js";
import { PATIENCE_MS } from "./support/wait.js";

const skip = SANITIZED && "nobody installs this build";
const read = (...parts) => readFileSync(join(...parts), "utf8");
const run = async (program, args, options) =>
  (await promisify(execFile)(program, args, { timeout: 3 * PATIENCE_MS, ...options })).stdout;

async function assertStandsAlone(program, stage) {
  const searched = /RU?N?PATH\).*\[(.*)\]/.exec(await run("readelf", ["--dynamic", program]));
  if (searched) assert.equal(searched[1], "$ORIGIN/../lib/trestle");
  for (const [, path] of (await run("ldd", [program])).matchAll(/=> (\S+)/g)) {
    assert.ok(path.startsWith(stage) || /^(\/usr)?\/lib/.test(path), `It loads ${path}`);
  }
}

test("meson install leaves a program that runs the README's example", { skip }, async (t) => {
  const stage = temporaryFolder(t);
  const install = () =>
    run("meson", ["install", "-C", built("."), "--no-rebuild", "--destdir", stage]);
  rmSync(built("meson-logs/install-log.txt"), { force: true }); // Root's, after a real install.
  await install();
  const prefix = join(stage, "usr/local");
  const unit = read(prefix, "lib/systemd/system/trestle.service");
  const paths = /^ExecStart=(\S+) serve --config (\S+)$/m.exec(unit).slice(1);
  const [program, config] = paths.map((path) => join(stage, path));
  assert.match(read(prefix, "share/man/man1/trestle.1"), /^\.SS trestle cluster finalize/m);
  assert.match(read(prefix, "share/bash-completion/completions/trestle"), /^complete /m);
  assert.match(read(config), /^data = \/var\/lib\/trestle$/m);
  writeFileSync(config, "threads = 1\n");
  await install();
  assert.equal(read(config), "threads = 1\n");
  await assertStandsAlone(program, stage);

  const daemon = await startDaemon(t, { program });
  const { host, port } = splitAddress(await reserveAddress());
  const [, example] = /^```js\n(.*?)^```/ms.exec(read(prefix, "share/doc/trestle/README.md"));
  const script = join(userFolder(t), "hello.mjs");
  writeFileSync(script, example.replaceAll("8080", port).replaceAll("127.0.0.1", host));
  const output = await run(process.execPath, [script], { env: clientEnvironment(daemon.url) });
  assert.match(output, /^delivered: .*"order":1/);
});

const canInstall = process.getuid() === 0 && /^ID=debian$/m.test(read("/etc/os-release"));
const options = { skip: skip || (!canInstall && "it needs root, on Debian") };

test("the package makes one master key, and a purge keeps it and the data", options, async (t) => {
  const root = temporaryFolder(t);
  const env = { ...process.env, DPKG_DEB_COMPRESSOR_TYPE: "none" };
  const file = (await run(inProject("deploy/debian/build"), [TRESTLE, root], { env })).trim();
  assert.match(await run("dpkg-deb", ["--field", file, "Depends"]), /\bliblmdb0\b/);
  assert.match(await run("dpkg-deb", ["--contents", file]), /man1\/trestle\.1\.gz$/m);

  // Its scripts work on this folder, which stands in for a machine.
  const place = [`--root=${root}`, "--force-depends,script-chrootless", "--log=/dev/null"];
  const dpkg = (...args) => run("dpkg", [...place, ...args]);
  assert.match(await dpkg("--install", file), /has not been started/);
  await assertStandsAlone(join(root, "usr/bin/trestle"), root);
  assert.ok(!existsSync(join(root, "etc/systemd/system/multi-user.target.wants")));

  const [config, keyFile] = ["trestle.conf", "keyring/cluster.key"].map((name) =>
    join(root, "etc/trestle", name),
  );
  const group = Number(/^trestle:x:\d+:(\d+):/m.exec(read(root, "etc/passwd"))[1]);
  const access = (path) => [statSync(path).uid, statSync(path).gid, statSync(path).mode & 0o777];
  assert.deepEqual(access(config), [0, group, 0o640]);
  assert.deepEqual(access(dirname(keyFile)), [0, 0, 0o700]);

  const key = read(keyFile);
  await dpkg("--install", file);
  const data = join(root, "var/lib/trestle");
  mkdirSync(data);
  writeFileSync(join(data, "state.mdb"), "orders");
  assert.match(await dpkg("--purge", "trestle"), /Keeping \/var\/lib\/trestle$/m);
  assert.ok(!existsSync(join(root, "usr/bin/trestle")) && !existsSync(config));
  assert.deepEqual([read(keyFile), read(data, "state.mdb")], [key, "orders"]);

  rmSync(keyFile);
  await dpkg("--install", file);
  assert.ok(!existsSync(keyFile), "No new key takes the place of a lost one");
});
