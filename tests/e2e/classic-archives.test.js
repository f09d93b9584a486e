// Archives and replays.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount, createKey, updateAccount } from "./support/accounts.js";
import { range, readBus, readData } from "./support/bus.js";
import { classic, faulted } from "./support/classic.js";
import { assertSince, members, refused } from "./support/expect.js";
import { changeKeyring, daemonWithKeys } from "./support/keyring.js";
import { ClassicBus, createClassicBus, detailsOf, eventsArn } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { Controls } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";

const numbered = (count) => range(count).map((n) => ({ n }));
const atSecond = (n) => new Date(Date.UTC(2020, 0, 1, 0, 0, 0, 1000 * n));
const only = (...numbers) => JSON.stringify({ detail: { n: numbers } });
const replayedOf = (envelopes) => envelopes.filter((envelope) => envelope["replay-name"]);

describe("archives and replays", () => {
  const daemon = daemonWithKeys(suiteScope(), "vault");
  before(() => daemon.start());

  it("an archive reads back as written, and an update keeps what it leaves out", async () => {
    const start = Date.now();
    const bus = await createClassicBus(daemon);
    const given = {
      Description: "d",
      EventPattern: '{ "a": [1] }',
      RetentionDays: 7,
      KmsKeyIdentifier: "vault",
    };
    const { ArchiveName, arn, describe } = await bus.addArchive(given);
    const { CreationTime } = await describe();
    assertSince(CreationTime, start);
    const facts = { ArchiveName, EventSourceArn: bus.arn, State: "ENABLED", CreationTime };
    const empty = { ...facts, EventCount: 0, SizeBytes: 0 };
    const ArchiveArn = eventsArn(`archive/${ArchiveName}`);
    assert.deepEqual(await describe(), { ...empty, ArchiveArn, ...given });
    const { Archives } = await bus.events.listArchives({ EventSourceArn: bus.arn });
    assert.deepEqual(Archives, [{ ...empty, RetentionDays: 7 }]);

    const update = (input) => bus.events.updateArchive({ ArchiveName, ...input });
    const reply = members(await update({ RetentionDays: 0 }));
    assert.deepEqual(reply, { ArchiveArn: arn, State: "ENABLED", CreationTime });
    assert.deepEqual(await describe(), { ...empty, ArchiveArn, ...given, RetentionDays: 0 });
    await update({ Description: "", EventPattern: "", KmsKeyIdentifier: "" });
    assert.deepEqual(await describe(), { ...empty, ArchiveArn, RetentionDays: 0 });
  });

  it("an archive's faults are refused in AWS's words", async () => {
    const bus = await createClassicBus(daemon);
    const { ArchiveName, arn, describe } = await bus.addArchive();
    await faulted(
      bus.addArchive({ ArchiveName }),
      "ResourceAlreadyExists",
      `Archive ${ArchiveName} already exists.`,
    );
    await faulted(bus.addArchive({ EventPattern: "{" }), "InvalidEventPattern");
    await faulted(bus.addArchive({ EventSourceArn: arn }), "Validation", /EventSourceArn/);
    await faulted(
      new ClassicBus(daemon, "none").addArchive(),
      "ResourceNotFound",
      "Event bus none does not exist.",
    );
    await faulted(
      bus.events.updateArchive({ ArchiveName }),
      "Validation",
      "At least one of EventPattern, RetentionDays or Description must be provided.",
    );
    await refused(new Controls(daemon, `${arn}:feed`).seek("HORIZON"), "InvalidInput");
    await bus.events.deleteArchive({ ArchiveName });
    await faulted(describe(), "ResourceNotFound", `Archive ${ArchiveName} does not exist.`);
  });

  it("an archive counts the later events that match its pattern of the time", async () => {
    const bus = await createClassicBus(daemon);
    await bus.put({ n: 1, isEarly: true });
    const { ArchiveName, arn, describe, waitForCount } = await bus.addArchive({
      EventPattern: only(1, 2),
    });
    const ids = await bus.put(...numbered(4));
    await bus.events.updateArchive({ ArchiveName, EventPattern: only(3) });
    ids.push(...(await bus.put(...numbered(4))));
    await waitForCount(3);
    assert.ok((await describe()).SizeBytes > 0);
    const kept = await readData(daemon, arn);
    assert.deepEqual(
      kept.map(({ id }) => id),
      [ids[1], ids[2], ids[7]],
    );
  });

  it("a bus stays until its archive has taken the events that it missed", async () => {
    const bus = await createClassicBus(daemon);
    const { arn } = await bus.addArchive({ KmsKeyIdentifier: "vault" });
    const feed = new Controls(daemon, `${arn}:feed`);
    const deleteBus = () => bus.events.deleteEventBus({ Name: bus.name });
    await changeKeyring(daemon, "takeAway", "vault");
    const EventIds = await bus.put({ n: 1 });
    await waitUntil("it has been tried", async () => (await feed.status()).LastError);
    await assert.rejects(deleteBus(), /has yet to take the last events/);
    await feed.skip({ EventIds });
    await feed.waitForFailures(1);
    await changeKeyring(daemon, "putBack", "vault");
    await assert.rejects(deleteBus(), {
      message: new RegExp(`discard the failures of ${feed.arn},`),
    });

    await feed.redrive();
    await feed.waitForStatus({ FailedEvents: 0 });
    await deleteBus();
    assert.deepEqual(detailsOf(await readData(daemon, arn)), [{ n: 1 }]);
  });

  it("an archive outlives its bus with every event, and replays to its namesake", async () => {
    const bus = await createClassicBus(daemon);
    const { describe, replay } = await bus.addArchive({ EventPattern: only(0, 1) });
    await bus.put(...numbered(3));
    await bus.events.deleteEventBus({ Name: bus.name });
    const { State, EventCount } = await describe();
    assert.deepEqual([State, EventCount], ["DISABLED", 2]);
    await faulted(replay(), "ResourceNotFound");
    await createClassicBus(daemon, { Name: bus.name });
    await (await replay()).reaches("COMPLETED");
    assert.deepEqual(detailsOf(await bus.read()), numbered(2));
  });

  it("a replayed event has a new id and a replay-name, and links to the original", async () => {
    const bus = await createClassicBus(await createAccount(daemon));
    const guest = await createKey(await createAccount(daemon), { UserName: "till" });
    await bus.call("putPermission", {
      StatementId: "s",
      Action: "events:PutEvents",
      Principal: "*",
    });
    const archive = await bus.addArchive();
    const all = await bus.routeToQueue();
    const EventPattern = '{"replay-name":[{"exists":false}]}';
    const live = await bus.routeToQueue({}, { EventPattern });
    const [id] = await bus
      .via(guest)
      .putEntries([bus.entry({ n: 1 }, { Time: atSecond(1), Resources: ["r"] })]);
    for (const ReplayName of ["first", "second"]) {
      await (await archive.replay({ ReplayName })).reaches("COMPLETED");
    }

    const [original, ...copies] = await all.received();
    assert.equal(new Set([original, ...copies].map(({ id }) => id)).size, 3);
    assert.deepEqual(
      copies.map((copy) => ({ ...copy, id })),
      ["first", "second"].map((name) => ({ ...original, "replay-name": name })),
    );
    assert.deepEqual(Object.keys(copies[0]).slice(6), [
      "region",
      "replay-name",
      "resources",
      "detail",
    ]);
    assert.deepEqual(await live.received(), [original]);
    const { SystemMetadata } = (await readBus(bus.caller, bus.arn))[2];
    assert.deepEqual(
      ["EventId", "Account", "Publisher"].map((name) => SystemMetadata[`trestle:Original${name}`]),
      [id, guest.account, guest.keyId],
    );
    await new Controls(bus.caller, `${archive.arn}:feed`).caughtUp();
    assert.equal((await archive.describe()).EventCount, 1);
  });

  it("a replay takes the events whose time is in its window, to the rules that it names", async () => {
    const bus = await createClassicBus(daemon);
    const archive = await bus.addArchive();
    await bus.putEntries([5, 1.9, 4.9, 2, 3].map((n) => bus.entry({ n }, { Time: atSecond(n) })));
    const [chosen, other] = [await bus.routeToQueue(), await bus.routeToQueue()];
    const start = Date.now();
    const given = { Description: "d", EventStartTime: atSecond(2), EventEndTime: atSecond(4) };
    const replay = await archive.replay({ ...given, FilterArns: [chosen.arn] });
    const { ReplayName, ReplayStartTime } = replay;
    assert.deepEqual(
      [replay.State, replay.ReplayArn],
      ["STARTING", eventsArn(`replay/${ReplayName}`)],
    );

    const { ReplayEndTime, ...rest } = await replay.reaches("COMPLETED");
    assertSince(ReplayStartTime, start);
    assertSince(ReplayEndTime, ReplayStartTime);
    assert.deepEqual(rest, {
      ...{ ...given, ReplayName, ReplayArn: replay.ReplayArn, ReplayStartTime, State: "COMPLETED" },
      ...{ EventSourceArn: archive.arn, EventLastReplayedTime: atSecond(4) },
      Destination: { Arn: bus.arn, FilterArns: [chosen.arn] },
    });
    assert.deepEqual(detailsOf(await chosen.received()), [{ n: 4.9 }, { n: 2 }, { n: 3 }]);
    assert.deepEqual(await other.received(), []);

    const idle = await archive.replay({ EventStartTime: atSecond(8), EventEndTime: atSecond(9) });
    assert.equal((await idle.reaches("COMPLETED")).EventLastReplayedTime, undefined);
  });

  it("a narrow window finds events that were archived long before or after their time", async () => {
    const bus = await createClassicBus(daemon);
    const archive = await bus.addArchive();
    const inDays = (days) => new Date(Date.now() + days * 86_400_000);
    const replayOf = async (EventStartTime, EventEndTime) => {
      const { length } = await bus.read();
      await (await archive.replay({ EventStartTime, EventEndTime })).reaches("COMPLETED");
      return detailsOf((await bus.read()).slice(length));
    };
    await bus.put({ n: 0 });
    assert.deepEqual(await replayOf(inDays(-2), inDays(-1)), []);
    assert.deepEqual(await replayOf(inDays(1), inDays(2)), []);
    assert.deepEqual(await replayOf(inDays(-1), inDays(1)), [{ n: 0 }]);

    await bus.putEntries([-10, 10].map((n) => bus.entry({ n }, { Time: inDays(n) })));
    // After so many bytes, what is known of those two comes from the journal.
    for (let i = 0; i < 9; i++) await bus.put({ pad: "x".repeat(1e6) });
    assert.deepEqual(await replayOf(inDays(-11), inDays(-9)), [{ n: -10 }]);
    await daemon.killAndRestart();
    assert.deepEqual(await replayOf(inDays(9), inDays(11)), [{ n: 10 }]);
  });

  it("a long replay of small and large events keeps their order, and none fails", async () => {
    const bus = await createClassicBus(daemon);
    const archive = await bus.addArchive();
    const details = range(900).map((n) => ({ n, pad: "x".repeat(n < 550 ? 0 : 3000) }));
    await bus.put(...details);
    await (await archive.replay()).reaches("COMPLETED");
    assert.deepEqual(detailsOf(replayedOf(await bus.read())), details);
  });

  it("an event that came by a rule can take its hop again when it is replayed", async () => {
    const [first, second, third] = await Promise.all(range(3).map(() => createClassicBus(daemon)));
    await first.route({ Arn: second.arn });
    const archive = await second.addArchive();
    await first.put({ n: 1 });
    await archive.waitForCount(1);
    await second.route({ Arn: third.arn });
    await archive.replay();
    assert.deepEqual(await third.waitForEvents(1), replayedOf(await second.read()));
  });

  it("a replay's faults are refused in AWS's words", async () => {
    const [bus, other] = [await createClassicBus(daemon), await createClassicBus(daemon)];
    const { replay } = await bus.addArchive();
    const { ReplayName, reaches } = await replay();
    const foreign = (await other.addRule()).arn;
    for (const [input, parameter, reason] of [
      [
        { Destination: { Arn: other.arn } },
        "Destination.Arn",
        "Cross event bus replay is not permitted.",
      ],
      [
        { EventSourceArn: eventsArn("archive/none") },
        "EventSourceArn",
        "Archive none does not exist.",
      ],
      [
        { EventEndTime: new Date(0) },
        "EventEndTime",
        "EventStartTime must be before EventEndTime.",
      ],
      [
        { FilterArns: [foreign] },
        "Destination.FilterArns",
        `${foreign} is not a rule of the event bus.`,
      ],
    ]) {
      await faulted(
        replay(input),
        "Validation",
        `Parameter ${parameter} is not valid. Reason: ${reason}`,
      );
    }
    await reaches("COMPLETED");
    await faulted(
      replay({ ReplayName }),
      "ResourceAlreadyExists",
      `Replay ${ReplayName} already exists.`,
    );
    await faulted(bus.events.cancelReplay({ ReplayName }), "IllegalStatus");
    await faulted(
      bus.events.cancelReplay({ ReplayName: "none" }),
      "ResourceNotFound",
      "Replay none does not exist.",
    );
  });

  it("both are listed by prefix, state and source, in pages", async () => {
    const bus = new ClassicBus(await createAccount(daemon));
    const archives = [];
    for (const name of ["b", "a2", "a1"]) {
      archives.push(await bus.addArchive({ ArchiveName: name }));
      await (await archives.at(-1).replay({ ReplayName: name })).reaches("COMPLETED");
    }
    for (const [type, State, EventSourceArn, ofSource] of [
      ["Archive", "ENABLED", eventsArn("event-bus/other", bus.account), []],
      ["Replay", "COMPLETED", archives[0].arn, ["b"]],
    ]) {
      const list = (input) => bus.events[`list${type}s`](input);
      const names = async (input) =>
        (await list(input))[`${type}s`].map((item) => item[`${type}Name`]);
      assert.deepEqual(await names({ State }), ["a1", "a2", "b"]);
      assert.deepEqual(await names({ State: type === "Replay" ? "RUNNING" : "DISABLED" }), []);
      assert.deepEqual(await names({ NamePrefix: "a" }), ["a1", "a2"]);
      assert.deepEqual(await names({ EventSourceArn }), ofSource);
      assert.deepEqual(await names({ NextToken: (await list({ Limit: 2 })).NextToken }), ["b"]);
    }
  });

  describe("a replay that its account's rate holds up", () => {
    const COUNT = 250;

    /** It has replayed some of COUNT events, one for each second. `release()` lets it go on. */
    async function startHeld() {
      const caller = await createAccount(daemon);
      const bus = await createClassicBus(caller);
      const archive = await bus.addArchive();
      await bus.putEntries(range(COUNT).map((n) => bus.entry({ n }, { Time: atSecond(n) })));
      await archive.waitForCount(COUNT);
      const limit = (MaxEventsPerSecond) =>
        updateAccount(caller, { Quotas: { MaxEventsPerSecond } });
      await limit(1);
      const replay = await archive.replay();
      await waitUntil("it has begun", async () => (await replay.describe()).EventLastReplayedTime);
      const replayed = async () => detailsOf(replayedOf(await bus.read()));
      return { bus, archive, replay, replayed, release: () => limit(0) };
    }

    it("shows its progress, keeps its archive, and stops when it is cancelled", async () => {
      const { bus, archive, replay, replayed, release } = await startHeld();
      const { State, EventLastReplayedTime, ReplayEndTime } = await replay.describe();
      assert.deepEqual([State, ReplayEndTime], ["RUNNING", undefined]);
      assert.ok(EventLastReplayedTime < atSecond((await replayed()).length));
      await faulted(
        bus.events.deleteArchive(archive),
        "ConcurrentModification",
        RegExp(replay.ReplayName),
      );

      assert.equal((await bus.events.cancelReplay(replay)).State, "CANCELLING");
      const { length } = await replayed();
      assert.ok(length < COUNT);
      const cancelled = await replay.reaches("CANCELLED");
      assert.deepEqual(cancelled.EventLastReplayedTime, atSecond(length - 1));
      await release();
      await bus.events.deleteArchive(archive);
      assert.deepEqual(await replayed(), numbered(length));
    });

    it("fails if its bus is deleted, and is one of at most 100", async () => {
      const { bus, archive, replay } = await startHeld();
      await Promise.all(range(99).map(() => archive.replay()));
      await faulted(archive.replay(), "LimitExceeded", /^The requested resource exceeds/);
      await bus.events.deleteEventBus({ Name: bus.name });
      assert.match((await replay.reaches("FAILED")).StateReason, /bus was deleted/);
      await waitUntil("all have failed", async () => {
        return (await classic(bus.caller).listReplays({ State: "FAILED" })).Replays.length === 100;
      });
    });

    it("goes on after kill -9, and gives each event once", async () => {
      const { archive, replay, replayed, release } = await startHeld();
      await daemon.killAndRestart();
      assert.equal((await replay.describe()).State, "RUNNING");
      await release();
      await daemon.killAndRestart();
      assert.deepEqual(
        (await replay.reaches("COMPLETED")).EventLastReplayedTime,
        atSecond(COUNT - 1),
      );
      assert.deepEqual(await replayed(), numbered(COUNT));
      assert.equal((await archive.describe()).EventCount, COUNT);
    });
  });
});
