// Log groups as targets: JSON Lines files beside the data folder.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, rawEntry, subscribe } from "./support/bus.js";
import { uniqueName } from "./support/bus.js";
import { classic, faulted } from "./support/classic.js";
import { fromLines } from "./support/cli.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { Daemon, sharedDaemon, startDaemon } from "./support/daemon.js";
import { assertSince, refused } from "./support/expect.js";
import { fillToLastByte, mountDisk, reasonToSkip } from "./support/faults-disk.js";
import { Machine } from "./support/faults-machine.js";
import { Controls } from "./support/subscriber.js";
import { MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";

const skip = reasonToSkip();
const groupArn = (name, account = ACCOUNT) =>
  `arn:aws:logs:${REGION}:${account}:log-group:${name}`;
const folderOf = (daemon, account = ACCOUNT) => join(`${daemon.data}-logs`, account);
const textOf = (path) => fs.readFileSync(path, "utf8");
const messagesIn = (path) => fromLines(textOf(path)).map(({ message }) => message);

const settled = (controls, failures = 0) =>
  waitUntil("every event is delivered or has failed", async () => {
    const status = await controls.status();
    return status.UnreadEvents + status.PendingEvents === 0 && status.FailedEvents === failures;
  });

/** A rule of its own with one target. `send` publishes details, and waits until they are settled. */
async function ruleTo(caller, target) {
  const Name = uniqueName("rule");
  const EventPattern = JSON.stringify({ source: [Name] });
  const { RuleArn } = await classic(caller).putRule({ Name, EventPattern });
  await classic(caller).putTargets({ Rule: Name, Targets: [{ Id: "log", ...target }] });
  const controls = new Controls(caller, `${RuleArn}:log`);
  const send = async (details, failures) => {
    const entry = (detail) => ({ Source: Name, DetailType: "t", Detail: JSON.stringify(detail) });
    const { Entries } = await classic(caller).putEvents({ Entries: details.map(entry) });
    await settled(controls, failures);
    return Entries.map(({ EventId }) => EventId);
  };
  return { controls, send };
}

/** The same for a subscriber, whose `send` takes raw entries. */
async function subscriberTo(caller, name, input) {
  const bus = await createBus(caller);
  const arn = await subscribe(caller, bus, groupArn(name, caller.account), input);
  const controls = new Controls(caller, arn);
  const send = (entries) => publish(caller, bus, entries).then(() => settled(controls));
  return { bus, controls, send };
}

describe("log groups", { concurrency: true }, () => {
  const daemon = sharedDaemon({ args: ["--log-group-space", "16"] });
  const fileOf = (name) => join(folderOf(daemon), `${name}.jsonl`);

  it("get a private line with the envelope for each event of a rule", async () => {
    const startMs = Date.now();
    const { send } = await ruleTo(daemon, { Arn: groupArn("/aws/events/weather:*") });
    const ids = await send([{ note: "two\nlines" }]);
    const path = fileOf("+aws+events+weather");
    const [{ timestamp, message }, ...rest] = fromLines(textOf(path));
    assertSince(new Date(timestamp), startMs);
    assert.deepEqual([message.id, message.detail, rest], [ids[0], { note: "two\nlines" }, []]);
    const modes = [path, dirname(path), dirname(dirname(path))].map((p) => fs.statSync(p).mode);
    assert.deepEqual(modes.map((mode) => mode & 0o777), [0o600, 0o700, 0o700]);
  });

  it("take a transformer's timestamp and message, and fail an event without them", async () => {
    const { controls, send } = await ruleTo(daemon, {
      Arn: groupArn("shaped"),
      InputTransformer: { InputPathsMap: { line: "$.detail.line" }, InputTemplate: "<line>" },
    });
    const good = [
      { timestamp: 1700000000123, message: 'a "quoted"\nword' },
      { timestamp: "2023-11-14T23:13:20.123+01:00", message: { n: 1 } },
    ];
    const bad = [{ timestamp: 1 }, { timestamp: "noon", message: "" }, { ...good[0], more: 1 }, 7];
    await send([...bad, ...good].map((line) => ({ line })), bad.length);
    assert.deepEqual(
      fromLines(textOf(fileOf("shaped"))),
      good.map(({ message }) => ({ timestamp: 1700000000123, message })),
    );
    for (const { ErrorCode, ErrorMessage } of await controls.failures()) {
      assert.equal(ErrorCode, "INPUT_TRANSFORMATION_FAILURE");
      assert.match(ErrorMessage, /must give only a timestamp.*and a message/);
    }
  });

  it("keep each of a subscriber's payloads to a line, after a torn one", async () => {
    fs.mkdirSync(folderOf(daemon), { recursive: true, mode: 0o700 });
    fs.writeFileSync(fileOf("torn"), '{"timestamp":17');
    const { send } = await subscriberTo(daemon, "torn", { Type: "FIFO" });
    const binary = rawEntry("\n\0", { type: "application/octet-stream", group: "g" });
    await send([rawEntry('{\r\n "a": "b c"\n}\n', { group: "g" }), binary]);
    const [torn, ...lines] = textOf(fileOf("torn")).trimEnd().split("\n");
    assert.equal(torn, '{"timestamp":17');
    assert.deepEqual(lines.map((line) => JSON.parse(line).message), [{ a: "b c" }, "CgA="]);
  });

  it("give every name a file of its own in its account's folder", async () => {
    const guest = await createAccount(daemon);
    const long = "x".repeat(511);
    const names = ["..", `../${ACCOUNT}/a`, "a/b", "a_b", "a", "a.jsonl.1", `${long}1`, `${long}2`];
    for (const name of names) {
      const target = { Arn: groupArn(name, guest.account), Input: JSON.stringify(name) };
      await (await ruleTo(guest, target)).send([{}]);
    }
    const folder = folderOf(daemon, guest.account);
    const files = fs.readdirSync(folder).map((file) => messagesIn(join(folder, file)));
    assert.deepEqual(files.sort(), names.map((name) => [name]).sort());
  });

  it("refuse a bad name, and another account's or region's group", async () => {
    for (const name of ["", ":*", "a+b", "a:log-stream:b", "é", "a\0b", "x".repeat(513)]) {
      await faulted(ruleTo(daemon, { Arn: groupArn(name) }), "Validation", /log group's name/);
    }
    for (const Arn of [groupArn("a", "123456789012"), groupArn("a").replace(REGION, "eu-west-1")]) {
      await faulted(ruleTo(daemon, { Arn }), "Validation", /in the caller's account and/);
    }
  });

  it("keep a group's last four files, and an account within its space", async () => {
    const guest = await createAccount(daemon);
    const folder = folderOf(daemon, guest.account);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const [age, name] of ["recent.jsonl", "old.jsonl.1", "notes.txt"].entries()) {
      fs.writeFileSync(join(folder, name), "");
      fs.truncateSync(join(folder, name), 7 * MiB);
      fs.utimesSync(join(folder, name), 1000 - age, 1000 - age);
    }
    const { send } = await subscriberTo(guest, "big");
    for (const n of range(6)) await send([jsonEntry({ n, filler: "x".repeat(0.6 * MiB) })]);
    const kept = ["big.jsonl", "big.jsonl.1", "big.jsonl.2", "big.jsonl.3"];
    assert.deepEqual(fs.readdirSync(folder).sort(), [...kept, "notes.txt", "recent.jsonl"]);
    const numbers = kept.map((name) => messagesIn(join(folder, name)).map(({ n }) => n));
    assert.deepEqual(numbers, [[5], [4], [3], [2]]);
  });

  it("say so when their folder cannot be made, and wait while it cannot be used", async (t) => {
    const own = await startDaemon(t);
    const folder = `${own.data}-logs`;
    fs.writeFileSync(folder, "", { flag: "wx" });
    await refused(subscriberTo(own, "a"), "InvalidInput", /Not a directory.*--log-groups/);
    fs.rmSync(folder);
    const { bus, controls } = await subscriberTo(own, "a");
    fs.writeFileSync(folderOf(own), "");
    await publish(own, bus, [jsonEntry("kept")]);
    const cause = await waitUntil("a write fails", async () => (await controls.status()).LastError);
    assert.match(cause, /cannot be written: Not a directory/);
    fs.rmSync(folderOf(own));
    await settled(controls);
    assert.deepEqual(messagesIn(join(folderOf(own), "a.jsonl")), ["kept"]);
  });

  it("wait while their disk is full, and then write each event once", { skip }, async (t) => {
    const disk = await mountDisk(t);
    const own = await startDaemon(t, { args: ["--log-groups", join(disk, "logs")] });
    const { bus, controls, send } = await subscriberTo(own, "a");
    await send([jsonEntry("before")]);
    fillToLastByte(disk);
    await publish(own, bus, [jsonEntry("during")]);
    const cause = await waitUntil("a write fails", async () => (await controls.status()).LastError);
    assert.match(cause, /No space left on device/);
    fs.rmSync(join(disk, "ballast"));
    await settled(controls);
    assert.deepEqual(messagesIn(join(disk, "logs", ACCOUNT, "a.jsonl")), ["before", "during"]);
  });

  it("may not be in the data folder", async (t) => {
    const own = new Daemon(t);
    const args = ["--log-groups", `${own.data}-logs/../data/plain`];
    assert.match(await own.startRefused({ args }, 2), /must be outside the data folder/);
  });

  it("hold what counts as delivered through a failed sync and a power cut", async (t) => {
    const machine = new Machine(t);
    const own = await machine.daemon.start(machine.recorded());
    const { send } = await subscriberTo(own, "synced");
    await send([jsonEntry(1)]);
    machine.failNextSync("synced.jsonl");
    await send([jsonEntry(2)]);
    await own.logged(/cannot write to .*synced.jsonl/);
    await own.kill();
    machine.cutPower("all");
    assert.deepEqual(messagesIn(join(folderOf(own), "synced.jsonl")), [1, 2]);
  });
});
