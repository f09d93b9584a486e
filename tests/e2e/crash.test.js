// kill -9 and power cuts under load. TRESTLE_CRASH_ROUNDS sets the length of the runs, and
// TRESTLE_SEED repeats their choices, though not the timing of threads.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createBus, jsonEntry, publish, range, readBus } from "./support/bus.js";
import { sdkClient } from "./support/client.js";
import { JOURNAL_BYTES } from "./support/daemon.js";
import { Load, unlessCutOff } from "./support/faults-load.js";
import { Machine } from "./support/faults-machine.js";
import { Random, SEED, inventory } from "./support/faults.js";
import { MiB } from "./support/usage.js";

const ROUNDS = Number(process.env.TRESTLE_CRASH_ROUNDS ?? 12);
assert.ok(Number.isInteger(ROUNDS) && ROUNDS > 0, "TRESTLE_CRASH_ROUNDS must be a count");

/** Whether the daemon serves. Only SIGKILL excuses it. */
async function startUnlessKilled(daemon, options) {
  const exit = await daemon.tryStart(options);
  if (exit) assert.equal(exit.signal, "SIGKILL", `The daemon did not start:\n${daemon.stderr}`);
  return !exit;
}

async function expectKilledOrDrained(daemon) {
  const { code, signal } = await daemon.exited();
  assert.ok(signal === "SIGKILL" || code === 0, `The daemon ended badly:\n${daemon.stderr}`);
}

/** Ways for one run of the daemon to end. */
const ENDINGS = {
  async underLoad({ daemon, load, random, options }) {
    await daemon.start(options);
    await load.check();
    await Promise.all([load.run(), sleep(random.below(300)).then(() => daemon.kill())]);
  },

  async whileStarting({ daemon, random, options, startMs }) {
    daemon.spawn(options);
    await sleep(random.below(startMs));
    await daemon.kill();
  },

  async whileDraining({ daemon, load, random, options }) {
    await daemon.start(options);
    await load.check();
    const end = async () => {
      await sleep(random.below(300));
      daemon.signal("SIGTERM");
      await sleep(random.below(30));
      daemon.signal("SIGKILL");
      await expectKilledOrDrained(daemon);
    };
    await Promise.all([load.run(), end()]);
  },

  // A timer seldom hits the short steps of a recovery or a checkpoint. Counting calls does.
  async atFileCall({ machine, daemon, load, random }) {
    const [path, calls] = random.pick([
      ["", 12],
      ["journal", 60],
      ["buses", 30],
      ["state.mdb", 8],
    ]);
    const options = machine.recorded({ POWERCUT_KILL_AT: `${1 + random.below(calls)}:${path}` });
    if (!(await startUnlessKilled(daemon, options))) return;
    if (await unlessCutOff(load.check())) await load.run({ bytes: 2 * MiB });
    daemon.signal("SIGTERM");
    await expectKilledOrDrained(daemon);
  },

  // From then on, the journal's files hold old writes that recovery could take for new ones.
  async afterJournalWraps({ daemon, load, random, options }) {
    await daemon.start(options);
    await load.check();
    await load.run({ bytes: JOURNAL_BYTES, large: true });
    const killing = sleep(random.below(500)).then(() => daemon.kill());
    await Promise.all([load.run({ large: true }), killing]);
  },
};

function chooseEnding(round, random) {
  if (round % 50 === 3) return "afterJournalWraps";
  const common = ["underLoad", "atFileCall"];
  return random.pick([...common, ...common, ...common, "whileStarting", "whileDraining"]);
}

async function runRounds(t, { powerCuts }) {
  const random = new Random(t.name);
  const machine = new Machine(t);
  const { daemon } = machine;
  const options = powerCuts ? machine.recorded() : {};
  const load = await Load.create(t, await daemon.start(options));
  await daemon.kill();
  const began = Date.now();
  await daemon.start(options);
  const startMs = Date.now() - began;
  await daemon.kill();

  const endings = {};
  for (const round of range(ROUNDS)) {
    const ending = chooseEnding(round, random);
    endings[ending] = (endings[ending] ?? 0) + 1;
    await ENDINGS[ending]({ machine, daemon, load, random, options, startMs }).catch((cause) => {
      throw new Error(`Round ${round} (${ending}) failed:\n${daemon.stderr}`, { cause });
    });
    // Without a cut, the next run recovers unsynced writes, which a later cut can still take.
    const extent = powerCuts && random.pick(["all", "some", "some", null]);
    if (extent) machine.cutPower(extent, random.below(2 ** 32));
  }
  await daemon.start(options);
  await load.finish();
  t.diagnostic(JSON.stringify({ ...endings, ...load.counts, ...(powerCuts && machine.losses) }));
}

describe(`with TRESTLE_SEED=${SEED}`, () => {
  test("every acknowledged event survives kill -9", (t) => runRounds(t, { powerCuts: false }));

  test("every acknowledged event survives power cuts", (t) => runRounds(t, { powerCuts: true }));

  test("a first start that is cut short leaves a folder that starts", async (t) => {
    const random = new Random(t.name);
    const noKey = {
      TRESTLE_ROOT_ACCESS_KEY_ID: undefined,
      TRESTLE_ROOT_SECRET_ACCESS_KEY: undefined,
    };
    const paths = ["", "credentials", "reserve", "state.mdb", "journal", "journal/3"];
    const cases = range(Math.ceil(ROUNDS / 3)).map(() => [
      `${1 + random.below(8)}:${random.pick(paths)}`,
      random.pick(["all", "some", "some", null]),
    ]);
    // The data folder exists, but its name is not durable, and the next start must see to that.
    cases.push(["2:", null]);
    for (const [round, [killAt, extent]] of cases.entries()) {
      await t.test(`${round}: killed at ${killAt}, losing ${extent ?? "nothing"}`, async (t) => {
        const machine = new Machine(t);
        const { daemon } = machine;
        const doomed = machine.recorded({ ...noKey, POWERCUT_KILL_AT: killAt });
        if (await startUnlessKilled(daemon, doomed)) await daemon.kill();
        if (extent) machine.cutPower(extent, random.below(2 ** 32));

        await daemon.start(machine.recorded(noKey));
        const file = readFileSync(join(daemon.data, "credentials"), "utf8");
        const [, accessKeyId] = /aws_access_key_id *= *(\S+)/.exec(file);
        const [, secretAccessKey] = /aws_secret_access_key *= *(\S+)/.exec(file);
        const client = () =>
          sdkClient(daemon.url, { credentials: { accessKeyId, secretAccessKey } });
        const { EventBusArn } = await client().createEventBus({ Name: "first" });
        await daemon.kill();
        machine.cutPower("all");

        await daemon.start(machine.recorded(noKey));
        assert.equal((await client().describeEventBus({ EventBusArn })).Name, "first");
        assert.equal(readFileSync(join(daemon.data, "credentials"), "utf8"), file);
      });
    }
  });
});

test("a write that only recovery acknowledged survives the next power cut", async (t) => {
  const machine = new Machine(t);
  const { daemon } = machine;
  const bus = await createBus(await daemon.start(machine.recorded()));
  const entries = [jsonEntry("in doubt", { id: "once" })];

  // Ignoring the sync leaves the same state as a kill just before it.
  await daemon.restart(machine.recorded({ POWERCUT_IGNORE_SYNCS: "journal/" }));
  const [first] = await publish(daemon, bus, entries);
  await daemon.killAndRestart(machine.recorded());
  const repeated = [{ ...first, SuccessCode: "DEDUPLICATED" }];
  assert.deepEqual(await publish(daemon, bus, entries), repeated);
  await daemon.kill();
  machine.cutPower("all");

  await daemon.start();
  assert.equal((await readBus(daemon, bus)).length, 1);
  assert.deepEqual(await publish(daemon, bus, entries), repeated);
});

describe("a failed sync", () => {
  test("of the journal ends the process, with no acknowledgement", async (t) => {
    const machine = new Machine(t);
    const { daemon } = machine;
    const bus = await createBus(await daemon.start(machine.recorded()));
    await publish(daemon, bus, [jsonEntry("before")]);

    machine.failNextSync("journal/");
    assert.equal(await unlessCutOff(publish(daemon, bus, [jsonEntry("doomed")])), false);
    assert.notEqual((await daemon.exited()).code, 0);
    assert.match(daemon.stderr, /journal.*Input\/output error/);

    machine.cutPower("all");
    const events = await readBus(await daemon.start(), bus);
    assert.deepEqual(
      events.map(({ Data }) => Data),
      ["before"],
    );
  });

  for (const path of [".seg", "state.mdb"]) {
    test(`of ${path} in a checkpoint is named, and loses nothing`, async (t) => {
      const machine = new Machine(t);
      const { daemon } = machine;
      const load = await Load.create(t, await daemon.start(machine.recorded()));
      machine.failNextSync(path);
      await load.run({ bytes: MiB });
      daemon.signal("SIGTERM");
      await daemon.exited();
      assert.match(daemon.stderr, new RegExp(`${path}.*Input/output error`));

      machine.cutPower("all");
      await daemon.start();
      await load.finish();
    });
  }
});

describe("the simulator", () => {
  /** Runs a load while syncs of `path` do nothing, stops the daemon, and cuts the power. */
  async function loseSyncs(t, path) {
    const machine = new Machine(t);
    const { daemon } = machine;
    const load = await Load.create(t, await daemon.start(machine.recorded()));
    await load.run({ bytes: MiB });
    await daemon.stop();
    machine.cutPower("all");
    const before = inventory(daemon.data);

    await daemon.start(machine.recorded({ POWERCUT_IGNORE_SYNCS: path }));
    await load.run({ bytes: MiB });
    await daemon.stop();
    machine.cutPower("all");
    return { daemon, load, before };
  }

  test("sees every change, and the check notices their loss", async (t) => {
    const { daemon, load, before } = await loseSyncs(t, "");
    assert.deepEqual(inventory(daemon.data), before);
    await daemon.start();
    await assert.rejects(load.check(), /acknowledged events are lost/);
  });

  test("exposes a checkpoint that does not sync its segments", async (t) => {
    const { daemon } = await loseSyncs(t, ".seg");
    assert.match(await daemon.startRefused(), /\.seg/);
  });
});
