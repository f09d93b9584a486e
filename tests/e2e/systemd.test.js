// The daemon as systemd sees it, and deploy/trestle.service as systemd reads it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createBus, jsonEntry, publish, readData } from "./support/bus.js";
import { saved } from "./support/cli.js";
import { Cluster } from "./support/cluster.js";
import { assertServes, idleConnection } from "./support/connection.js";
import { Daemon, TRESTLE } from "./support/daemon.js";
import { newVersion, sealedBy } from "./support/keyring.js";
import { inProject, suiteScope, temporaryFolder } from "./support/scope.js";
import { INTO_JOURNAL, Manager, credentialsOf, holdThread } from "./support/systemd.js";
import { waitUntil } from "./support/wait.js";

const deployed = (name) => inProject(`deploy/${name}`);
const [READY, WATCHDOG, EXTEND] = [/^READY=1$/, /^WATCHDOG=1$/, /^EXTEND_TIMEOUT_USEC=\d+$/];
const FORBIDDEN = "this system lets no process trace another";

describe("the unit", () => {
  const analyze = (...args) => spawnSync("systemd-analyze", args, { encoding: "utf8" });

  it("has an exposure of 2.0 or lower", () => {
    const { stdout, stderr } = analyze("security", "--offline=true", deployed("trestle.service"));
    const exposure = /Overall exposure level for trestle\.service: ([\d.]+)/.exec(stdout)?.[1];
    assert.ok(Number(exposure) <= 2, stdout + stderr);
  });

  it("has no line that systemd would ignore", (t) => {
    const unit = join(temporaryFolder(t), "trestle.service");
    const text = readFileSync(deployed("trestle.service"), "utf8");
    writeFileSync(unit, text.replaceAll("/usr/bin/trestle", TRESTLE));
    const { status, stderr } = analyze("verify", "--man=no", "--recursive-errors=no", unit);
    assert.doesNotMatch(stderr, /trestle\.service/);
    assert.equal(status, 0, stderr);
  });
});

describe("a service", () => {
  const scope = suiteScope();
  const manager = new Manager();
  // The name would forge a line of the log, and a notification.
  const config = join(temporaryFolder(scope), "a\n<0>STOPPING=1\nb");
  const configure = (text) => writeFileSync(config, `threads = 2\n${text}`);
  let daemon;

  async function reload(text) {
    configure(text);
    const [from, ended] = [manager.said.length, manager.hears(READY)];
    daemon.signal("SIGHUP");
    await ended;
    return manager.said.slice(from).filter((line) => !WATCHDOG.test(line));
  }

  before(async () => {
    await manager.listen(scope);
    configure("");
    daemon = new Daemon(scope, { env: manager.env, args: ["--config", config] });
    const ready = manager.hears(READY);
    daemon.spawn({ wrapper: INTO_JOURNAL });
    await ready;
    [, daemon.url, daemon.port] = /^Serving at (http:.*:(\d+))$/.exec(manager.status);
  });

  it("says that it is ready once it has recovered and serves", async () => {
    assert.equal(manager.said[0], "STATUS=Recovering the data folder");
    await assertServes(daemon);
  });

  for (const [thread, loop] of [
    ["commit", "the commit loop"],
    ["io", "an I/O loop"],
  ]) {
    it(`starves the watchdog while ${loop} hangs, and says which`, async (t) => {
      await manager.hears(WATCHDOG, 2);
      const release = await holdThread(t, daemon, thread);
      if (!release) return t.skip(FORBIDDEN);
      const warnings = () => daemon.stderr.split(`<4>${loop} has stood still for`).length;
      const warnsAgain = (count = warnings()) => waitUntil("it warns", () => warnings() > count);
      await warnsAgain();
      const fed = manager.count(WATCHDOG);
      await warnsAgain();
      assert.equal(manager.count(WATCHDOG), fed);
      await release();
      await manager.hears(WATCHDOG, 2);
    });
  }

  it("applies what it can in a reload, and reports what needs a restart", async (t) => {
    const connection = await idleConnection(t, daemon);
    const said = await reload("idle-timeout = 1\nelection-timeout = 500\nregion = eu-west-1\n");
    assert.deepEqual(said.map((line) => line.replace(/USEC=\d+$/, "USEC")), [
      "RELOADING=1",
      "MONOTONIC_USEC",
      `STATUS=Serving at ${daemon.url}; restart to apply region, election-timeout`,
      "READY=1",
    ]);
    await daemon.logged(/^<6>idle-timeout is now 1$/m);
    await daemon.logged(/^<4>region has changed, and needs a restart/m);
    await connection.closed();

    await reload("");
    assert.equal(manager.status, `Serving at ${daemon.url}`);
    await daemon.logged(/^<6>idle-timeout is now 60$/m);
  });

  it("takes nothing from a file with a fault", async () => {
    await reload("request-timeout = 7\nidle-timeout = 0\n");
    const why = /the settings stay as they were: .*\\x0ab:3: idle-timeout must be a whole number/;
    assert.match(manager.status, why);
    assert.match((await daemon.logged(/^<3>.*\n/m))[0], why);
    await reload("");
    await assertServes(daemon);
    assert.doesNotMatch(daemon.stderr, /request-timeout is now/);
  });

  it("says that it stops, and has given each line a priority and no time", async () => {
    assert.equal(manager.count(/^(<0>)?STOPPING=1$/), 0);
    await daemon.stop();
    await manager.shows(/^Stopped$/);
    assert.deepEqual(manager.said.slice(-3), ["STOPPING=1", "STATUS=Draining", "STATUS=Stopped"]);

    const lines = daemon.stderr.trimEnd().split("\n");
    assert.ok(lines.includes(`<6>ready at ${daemon.url}`), daemon.stderr);
    for (const line of lines) assert.match(line, /^<[346]>(?!\d{4}-)/);
  });

  it("exits with the status that prevents a restart if a setting is bad", async () => {
    configure("thread = 2\n");
    const stderr = await daemon.startRefused({ wrapper: INTO_JOURNAL }, 2);
    assert.match(stderr, /^<3>[^\n]*:2: unknown setting 'thread'; did you mean 'threads'\?\n$/);
    await manager.shows(/^Failed: .*unknown setting 'thread'/);
    assert.match(readFileSync(deployed("trestle.service"), "utf8"), /PreventExitStatus=2$/m);
  });

  it("keeps times in its lines if JOURNAL_STREAM is only inherited", async () => {
    configure("");
    await daemon.start({ env: { JOURNAL_STREAM: "1:1" } });
    await daemon.logged(/^\d{4}-\S+ info: listening at/m);
  });
});

describe("a cluster with the packaged config file, and keys as credentials", () => {
  const scope = suiteScope();
  const keys = { cluster: newVersion(), payments: newVersion() };
  const [leading, following] = [new Manager(), new Manager()];
  const withKeys = (own) => ({
    TRESTLE_CONFIG: deployed("trestle.conf"),
    ...credentialsOf(scope, own),
  });
  let cluster, first, second, token;

  before(async () => {
    await leading.listen(scope, withKeys(keys));
    await following.listen(scope, withKeys(keys));
    cluster = new Cluster(scope, { args: ["--log-groups", temporaryFolder(scope)] });
    [first, second] = [await cluster.newNode({ env: leading.env }), await cluster.newNode()];
  });

  it("says how to make the cluster key if there is none", async () => {
    const stderr = await first.startRefused({ env: withKeys({}) });
    assert.match(stderr, /lacks cluster\.key.*trestle keyring add cluster/);
  });

  it("seals with those keys, and keeps none in the data folder", async () => {
    await first.start();
    const bus = await createBus(first, sealedBy("payments"));
    await publish(first, bus, [jsonEntry("sealed")]);
    assert.deepEqual(await readData(first, bus), ["sealed"]);
    assert.ok(!existsSync(join(first.data, "keyring")));
  });

  it("does not admit a node that lacks the cluster's key", async () => {
    token = await cluster.token();
    for (const own of [{}, { cluster: newVersion() }]) {
      const stderr = await second.startRefused({ join: token, env: withKeys(own) });
      assert.match(stderr, /Copy a member's cluster\.key over this node's/);
    }
    assert.equal((await first.view()).Nodes.length, 1);
  });

  it("puts off the start timeout while a node without loops works, not while it hangs", async (t) => {
    await first.stop();
    second.spawn({ env: following.env, join: token });
    await following.shows(/^Joining the cluster$/);
    await following.hears(EXTEND, 2);
    assert.equal(following.count(READY), 0);

    const release = await holdThread(t, second);
    if (!release) return t.skip(FORBIDDEN);
    const held = following.count(EXTEND);
    await sleep(600); // Twelve pulses. Two may have been on their way.
    assert.ok(following.count(EXTEND) <= held + 2);
    await release();
  });

  it("shows each node's role", async () => {
    await first.start();
    await second.ready();
    const [ofLeader, ofFollower] =
      (await cluster.leader()) === first ? [leading, following] : [following, leading];
    await ofLeader.shows(/^Serving as the leader at http/);
    await ofFollower.shows(/^Serving as a follower at http/);
  });

  it("is not ready without a majority, and waits for one without timing out", async (t) => {
    await Promise.all([first.stop(), second.stop()]);
    await Promise.all([leading, following].map((manager) => manager.shows(/^Stopped$/)));
    const starts = leading.count(READY);
    first.spawn();
    await leading.shows(/^No majority/);
    await leading.hears(EXTEND, 3);
    assert.equal(leading.count(READY), starts);

    const config = saved(t, `keyring = credential:keyring\njoin = ${token}\n`);
    await second.start({ env: following.env, args: ["--config", config] });
    await waitUntil("the first is ready", () => leading.count(READY) > starts);

    writeFileSync(config, "keyring = credential:keyring\n");
    second.signal("SIGHUP");
    await second.logged(/reloaded the keyring from systemd's copy/);
    assert.doesNotMatch(second.stderr, /join has changed/);
  });
});
