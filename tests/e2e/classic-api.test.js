// The classic API's buses, PutEvents, lists, permissions and tags.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount, createAccounts, createKey } from "./support/accounts.js";
import { createBus, range } from "./support/bus.js";
import { classic, faulted, invalid, missing } from "./support/classic.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { UUID, assertSince, members } from "./support/expect.js";
import { changeKeyring, daemonWithKeys } from "./support/keyring.js";
import { everyPage } from "./support/pages.js";
import { allow, deny, policy } from "./support/policies.js";
import { bodiesOf, queueArn } from "./support/queue.js";
import { ClassicBus, createClassicBus, detailsOf, eventsArn } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { MiB } from "./support/usage.js";

const INBOX = queueArn("inbox");

const codesOf = ({ Entries }) => Entries.map(({ ErrorCode }) => ErrorCode);
const nested = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

/** The `member` of every page of two. */
async function pagesOf(list, member) {
  const pages = await everyPage((token) => list({ Limit: 2, ...token }));
  return pages.map((page) => page[member].map((item) => item.Name ?? item.Id ?? item));
}

describe("the classic API", () => {
  const daemon = daemonWithKeys(suiteScope(), "payments", "lost");
  let events;
  before(async () => (events = classic(await daemon.start())));

  const describeBus = async (Name) => members(await events.describeEventBus({ Name }));

  describe("buses", () => {
    it("every account has its own default, which cannot be made or deleted", async () => {
      for (const firstCall of [
        (own) => faulted(own.createEventBus({ Name: "default" }), "ResourceAlreadyExists"),
        (own) =>
          invalid(own.deleteEventBus({ Name: "default" }), "Cannot delete event bus default."),
        (own) => Promise.all(range(5).map(() => own.describeEventBus({}))),
        () => {},
      ]) {
        const caller = await createAccount(daemon);
        await firstCall(classic(caller));
        const { EventBuses } = await classic(caller).listEventBuses({});
        assert.deepEqual(
          EventBuses.map(({ Name, Arn }) => [Name, Arn]),
          [["default", eventsArn("event-bus/default", caller.account)]],
        );
      }
    });

    it("read back as written, by name and by ARN, with no defaults", async () => {
      const start = Date.now();
      const settings = {
        Description: "Órders",
        KmsKeyIdentifier: "alias/payments",
        DeadLetterConfig: { Arn: INBOX },
        LogConfig: { IncludeDetail: "FULL", Level: "INFO" },
      };
      for (const [Name, given] of Object.entries({ full: settings, bare: {} })) {
        const Arn = eventsArn(`event-bus/${Name}`);
        const made = await events.createEventBus({ Name, ...given });
        assert.deepEqual(members(made), { EventBusArn: Arn, ...given });
        const { CreationTime, LastModifiedTime, ...rest } = await describeBus(Name);
        assert.deepEqual(rest, { Name, Arn, ...given });
        for (const time of [CreationTime, LastModifiedTime]) assertSince(time, start);
        assert.deepEqual(await describeBus(Arn), await describeBus(Name));
      }
    });

    it("an update keeps what it leaves out, and clears what is empty", async () => {
      const LogConfig = { Level: "OFF" };
      const bus = await createClassicBus(daemon, { Description: "old", LogConfig });
      const identity = { Name: bus.name, Arn: bus.arn };
      const update = async (input) =>
        members(await events.updateEventBus({ Name: bus.name, ...input }));
      await bus.put({ n: 1 });
      const kept = { ...identity, Description: "old", KmsKeyIdentifier: "payments" };
      const change = { DeadLetterConfig: { Arn: INBOX }, LogConfig, KmsKeyIdentifier: "payments" };
      assert.deepEqual(await update(change), { ...kept, ...change });
      assert.deepEqual(await update({}), kept);
      const empty = { Description: "", DeadLetterConfig: {}, KmsKeyIdentifier: "" };
      assert.deepEqual(await update(empty), identity);
      await invalid(update({ KmsKeyIdentifier: "unknown" }), /unknown/);
      assert.deepEqual(detailsOf(await bus.read()), [{ n: 1 }]);
    });

    it("go after their rules, and take their events, tags and policy along", async () => {
      const bus = await createClassicBus(daemon, { Tags: [{ Key: "k", Value: "v" }] });
      const { name: Name } = bus;
      await bus.call("putPermission", { Policy: policy(allow("*", "events:PutEvents")) });
      await bus.put({});
      const rule = await bus.addRule();
      const exists = `Event bus ${Name} already exists.`;
      await faulted(events.createEventBus({ Name }), "ResourceAlreadyExists", exists);
      await invalid(events.deleteEventBus({ Name }), /has rules/);
      await bus.call("deleteRule", rule);
      await events.deleteEventBus({ Name });
      await events.deleteEventBus({ Name });
      for (const method of ["describeEventBus", "listRules", "describeRule", "deleteRule"]) {
        await missing(bus.call(method, { Name }), `Event bus ${Name} does not exist.`);
      }
      await missing(bus.addRule(), `Event bus ${Name} does not exist.`);

      await events.createEventBus({ Name });
      assert.deepEqual((await events.listTagsForResource({ ResourceARN: bus.arn })).Tags, []);
      assert.equal((await describeBus(Name)).Policy, undefined);
      assert.deepEqual(await bus.read(), []);
    });

    it("are apart from EventBridgeV2's", async () => {
      const caller = await createAccount(daemon);
      const arn = await createBus(caller, { Name: "same" });
      await createClassicBus(caller, { Name: "same" });
      const listed = (await caller.client.listEventBuses({})).EventBuses;
      assert.deepEqual(
        listed.map(({ EventBusArn }) => EventBusArn),
        [arn],
      );
      await missing(classic(caller).listTagsForResource({ ResourceARN: arn }));
    });
  });

  describe("PutEvents", () => {
    it("makes AWS's envelope, byte for byte, with one id for all targets", async () => {
      const bus = await createClassicBus(daemon);
      const routes = [await bus.routeToQueue(), await bus.routeToQueue()];
      const [id] = await bus.putEntries([
        bus.entry(null, {
          Source: 'a"b',
          Time: new Date("1969-07-20T20:17:40.900Z"),
          Resources: ["r1", ""],
          Detail: ' {\n "z": 9223372036854775807, "a": [1.50, "é \\u00e9"] } ',
          TraceHeader: "Root=1-5759e988-bd862e3fe1be46a994272793",
        }),
      ]);
      assert.match(id, UUID);
      for (const { queue } of routes) {
        const [{ Body, Attributes }] = await queue.take(1);
        assert.equal(
          Body,
          `{"version":"0","id":"${id}","detail-type":"Placed","source":"a\\"b",` +
            `"account":"${ACCOUNT}","time":"1969-07-20T20:17:40Z","region":"${REGION}",` +
            '"resources":["r1",""],"detail":{"z":9223372036854775807,"a":[1.50,"é \\u00e9"]}}',
        );
        assert.equal(Attributes.AWSTraceHeader, "Root=1-5759e988-bd862e3fe1be46a994272793");
      }
    });

    it("goes to the default bus and at the present time, unless told otherwise", async () => {
      const bus = new ClassicBus(await createAccount(daemon));
      const start = Date.now() - 1000;
      const ids = await bus.putEntries([bus.entry({}, { EventBusName: undefined }), bus.entry()]);
      const envelopes = await bus.read();
      assert.deepEqual(
        envelopes.map(({ id }) => id),
        ids,
      );
      assertSince(new Date(envelopes[0].time), start);
      assert.deepEqual([envelopes[0].account, envelopes[0].resources], [bus.account, []]);
    });

    it("fails bad entries alone, and answers in order across buses", async () => {
      const [a, b] = [await createClassicBus(daemon), await createClassicBus(daemon)];
      const required = (name) => ({
        ErrorCode: "InvalidArgument",
        ErrorMessage: `Parameter ${name} is not valid. Reason: ${name} is a required argument.`,
      });
      const malformed = { ErrorCode: "MalformedDetail", ErrorMessage: "Detail is malformed." };
      const { Entries, FailedEntryCount } = await events.putEvents({
        Entries: [
          a.entry({}, { Source: undefined }),
          a.entry({ n: 1 }),
          b.entry({}, { DetailType: "" }),
          b.entry({ n: 2 }),
          a.entry({}, { Detail: undefined }),
          a.entry({}, { EventBusName: "nowhere" }),
          a.entry({ n: 3 }, { EventBusName: a.name }),
          a.entry([]),
          b.entry({}, { Detail: "{" }),
          a.entry({ n: 4 }),
        ],
      });
      const [onA, onB] = [await a.read(), await b.read()];
      assert.deepEqual(detailsOf([...onA, ...onB]), [{ n: 1 }, { n: 3 }, { n: 4 }, { n: 2 }]);
      assert.equal(FailedEntryCount, 6);
      assert.deepEqual(Entries, [
        required("Source"),
        { EventId: onA[0].id },
        required("DetailType"),
        { EventId: onB[0].id },
        required("Detail"),
        {
          ErrorCode: "ResourceNotFoundException",
          ErrorMessage: "Event bus nowhere does not exist.",
        },
        { EventId: onA[1].id },
        malformed,
        malformed,
        { EventId: onA[2].id },
      ]);
      assert.deepEqual((await events.putEvents({ Entries: [{}] })).Entries, [required("Source")]);
    });

    it("fails only the entries of a locked bus, if there are others", async () => {
      const open = await createClassicBus(daemon);
      const locked = await createClassicBus(daemon, { KmsKeyIdentifier: "lost" });
      await changeKeyring([daemon], "takeAway", "lost");
      await faulted(locked.put({}), "AccessDenied");
      const Entries = [open.entry(), locked.entry(), open.entry()];
      const codes = codesOf(await events.putEvents({ Entries }));
      assert.deepEqual(codes, [undefined, "AccessDeniedException", undefined]);
      assert.equal((await open.read()).length, 2);
    });

    it("takes 1 to 10 entries of less than 1 MiB in all", async () => {
      const bus = await createClassicBus(daemon);
      const archive = await bus.addArchive();
      for (const count of [0, 11]) {
        await invalid(
          events.putEvents({ Entries: range(count).map(() => bus.entry()) }),
          /'entries'/,
        );
      }
      // Escaping doubles this Detail twice over.
      const big = bus.entry({ s: '"'.repeat(500_000) }, { Time: new Date(), Resources: ["é"] });
      const used = big.Detail.length + 14 + 2 + 2 * "shopPlaced".length + '{"s":""}'.length;
      const filling = (total) => bus.putEntries([big, bus.entry({ s: "x".repeat(total - used) })]);
      await invalid(filling(MiB), "Total size of the entries in the request is over the limit.");
      await filling(MiB - 1);

      const naming = (count) =>
        bus.putEntries([bus.entry({}, { Resources: Array(count).fill("") })]);
      await faulted(naming(10_001), "Serialization", /Resources .* 10000/);
      await naming(10_000);
      await archive.waitForCount(3);
    });

    it("matches and delivers a Detail of 1,000 levels, and no deeper", async () => {
      const bus = await createClassicBus(daemon);
      const EventPattern = '{"detail":{"b":[{"exists":false}]}}';
      const { queue } = await bus.routeToQueue({ InputPath: "$.detail" }, { EventPattern });
      const Entries = [1000, 1001].map((depth) => bus.entry({}, { Detail: nested(depth) }));
      assert.deepEqual(codesOf(await events.putEvents({ Entries })), [
        undefined,
        "MalformedDetail",
      ]);
      assert.deepEqual(bodiesOf(await queue.take(1)), [nested(1000)]);
    });

    it("takes an aws. source only from root, and only on a default bus", async () => {
      const other = new ClassicBus(await createAccount(daemon));
      const tried = async (bus) =>
        codesOf(await bus.events.putEvents({ Entries: [bus.entry({}, { Source: "aws.s3" })] }));
      assert.deepEqual(await tried(new ClassicBus(daemon)), [undefined]);
      for (const bus of [other, await createClassicBus(daemon)]) {
        assert.deepEqual(await tried(bus), ["NotAuthorizedForSourceException"]);
      }
    });
  });

  it("lists come in pages, in order of name", async () => {
    const caller = await createAccount(daemon);
    const bus = new ClassicBus(caller);
    const [TargetArn, Arn] = ["wanted", "other"].map((name) => queueArn(name, caller.account));
    for (const Name of ["b", "a-2", "c", "a", "a.1"]) {
      await (await createClassicBus(caller, { Name })).route({ Arn: TargetArn }, { Name: "own" });
      await bus.route({ Arn: Name === "b" ? Arn : TargetArn }, { Name });
      await bus.call("putTargets", { Rule: "b", Targets: [{ Id: Name, Arn }] });
    }
    const paged = (method, member, input) =>
      pagesOf((page) => bus.call(method, { ...page, ...input }), member);
    const withA = [["a", "a-2"], ["a.1"]];
    const upTo = (last) => [
      ["a", "a-2"],
      ["a.1", "b"],
      ["c", ...last],
    ];
    assert.deepEqual(await paged("listEventBuses", "EventBuses"), upTo(["default"]));
    assert.deepEqual(await paged("listEventBuses", "EventBuses", { NamePrefix: "a" }), withA);
    assert.deepEqual(await paged("listRules", "Rules"), upTo([]));
    assert.deepEqual(await paged("listRules", "Rules", { NamePrefix: "a" }), withA);
    assert.deepEqual(await paged("listRules", "Rules", { NamePrefix: "z" }), [[]]);
    assert.deepEqual(await paged("listTargetsByRule", "Targets", { Rule: "b" }), upTo(["t"]));
    const names = await paged("listRuleNamesByTarget", "RuleNames", { TargetArn });
    assert.deepEqual(names, [
      ["a", "a-2"],
      ["a.1", "c"],
    ]);

    const { NextToken } = await bus.call("listRules", { Limit: 1 });
    await invalid(bus.call("listRules", { NextToken, EventBusName: "a" }), /NextToken/);
    await invalid(bus.call("listRules", { Limit: 101 }), /'limit'/);
  });

  it("tags are added, replaced and removed, up to 50", async () => {
    const bus = await createClassicBus(daemon);
    const tags = (pairs) => Object.entries(pairs).map(([Key, Value]) => ({ Key, Value }));
    const fresh = new ClassicBus(await createAccount(daemon));
    for (const [own, ResourceARN] of [
      [events, bus.arn],
      [events, (await bus.addRule()).arn],
      [fresh.events, fresh.arn],
    ]) {
      const tag = (Tags) => own.tagResource({ ResourceARN, Tags });
      await tag(tags({ b: "1", a: "2", c: "3" }));
      await tag(tags({ b: "" }));
      await own.untagResource({ ResourceARN, TagKeys: ["c", "unknown"] });
      await invalid(tag(tags({ "aws:x": "1" })), /reserved/);
      await faulted(tag(range(49).map((n) => ({ Key: `${n}`, Value: "" }))), "LimitExceeded");
      assert.deepEqual(
        (await own.listTagsForResource({ ResourceARN })).Tags,
        tags({ a: "2", b: "" }),
      );
    }
  });

  describe("permissions", () => {
    const Action = "events:PutEvents";
    const policyOf = async ({ events, arn }) =>
      (await events.describeEventBus({ Name: arn })).Policy;
    const isDenied = (promise) => faulted(promise, "AccessDenied", /not authorized to perform/);

    it("a statement lets another account publish as itself, until it is removed", async () => {
      const [owner, guest, stranger] = await createAccounts(daemon, 3);
      const bus = new ClassicBus(owner);
      await isDenied(bus.via(guest).put({}));
      const useless = { StatementId: "g", Action: "events:PutRule", Principal: guest.account };
      await invalid(bus.call("putPermission", useless), /No other can be granted/);
      await bus.call("putPermission", { StatementId: "g", Action, Principal: guest.account });
      assert.deepEqual(JSON.parse(await policyOf(bus)), {
        Version: "2012-10-17",
        Statement: [
          { Sid: "g", Effect: "Allow", Principal: { AWS: guest.arn }, Action, Resource: bus.arn },
        ],
      });
      await bus.via(guest).put({});
      await isDenied(bus.via(stranger).put({}));

      await bus.call("removePermission", { StatementId: "g" });
      assert.equal(await policyOf(bus), undefined);
      const own = new ClassicBus(guest);
      await isDenied(own.putEntries([own.entry(), bus.entry()]));
      assert.deepEqual(await own.read(), []);
      assert.deepEqual(
        (await bus.read()).map(({ account }) => account),
        [guest.account],
      );
      await missing(
        bus.call("removePermission", { StatementId: "g" }),
        "Statement with the provided id does not exist.",
      );
    });

    it("the principal * with a Condition admits the accounts that meet it", async () => {
      const [bus, guest] = [await createClassicBus(daemon), await createAccount(daemon)];
      const permit = (Value) => {
        const Condition = { Type: "StringEquals", Key: "aws:PrincipalOrgID", Value };
        return bus.call("putPermission", { StatementId: "org", Action, Principal: "*", Condition });
      };
      await permit("o-elsewhere");
      await isDenied(bus.via(guest).put({}));
      const { OrganizationId } = await callTrestle(daemon, "ListAccounts", {});
      await permit(OrganizationId);
      await bus.via(guest).put({});
      const { Statement } = JSON.parse(await policyOf(bus));
      assert.deepEqual(
        Statement.map(({ Principal, Condition }) => [Principal, Condition]),
        [["*", { StringEquals: { "aws:PrincipalOrgID": OrganizationId } }]],
      );
    });

    it("a whole policy reads back as written, and judges each entry", async () => {
      const [bus, guest] = [await createClassicBus(daemon), await createAccount(daemon)];
      const ifShop = { StringEquals: { "events:source": "shop" } };
      const Policy = ` ${policy(allow(guest, Action, ifShop), allow(guest, "events:Describe*"))}\n`;
      await bus.call("putPermission", { Policy });
      assert.equal(await policyOf(bus), Policy);
      assert.equal(await policyOf(bus.via(guest)), undefined);
      await bus.via(guest).put({});
      await isDenied(bus.via(guest).putEntries([bus.entry(), bus.entry({}, { Source: "bank" })]));
      assert.equal((await bus.read()).length, 1);

      const put = (input) => bus.call("putPermission", input);
      await invalid(put({ Policy: "{" }));
      await invalid(put({ Policy, StatementId: "s" }), /either/);
      await invalid(put({ StatementId: "s" }), /either/);
      await faulted(put({ Policy: Policy.padEnd(10_241) }), "PolicyLengthExceeded");
      await bus.call("removePermission", { RemoveAllPermissions: true });
      assert.equal(await policyOf(bus), undefined);
    });

    it("a Deny holds for the owner's keys, and its first key can lift it", async () => {
      const bus = await createClassicBus(await createAccount(daemon));
      const key = await createKey(bus.caller, { UserName: "u", Policy: policy(allow(null, "*")) });
      await bus.call("putPermission", { Policy: policy(deny("*", "events:*")) });
      await isDenied(bus.via(key).put({}));
      await isDenied(bus.via(key).call("removePermission", { RemoveAllPermissions: true }));
      await isDenied(bus.via(key).addArchive());
      await bus.call("removePermission", { RemoveAllPermissions: true });
      await bus.via(key).put({});
    });
  });

  it("what is not served says so by name", async () => {
    await faulted(events.listEndpoints({}), "UnknownOperation", /ListEndpoints/);
  });
});
