// Defining the classic API's rules and their targets. classic-targets.test.js has their deliveries.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { ROLE_ARN, range, roleArn } from "./support/bus.js";
import { classic, faulted, invalid, missing } from "./support/classic.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { sharedDaemon } from "./support/daemon.js";
import { constraint, members, refused } from "./support/expect.js";
import { queueArn } from "./support/queue.js";
import {
  ClassicBus,
  EVERY_EVENT,
  createClassicBus,
  detailsOf,
  eventsArn,
} from "./support/rules.js";

const INBOX = queueArn("inbox");

describe("the classic API", () => {
  const daemon = sharedDaemon();
  let events;
  before(() => (events = classic(daemon)));

  describe("rules", () => {
    it("read back as written, and PutRule replaces all but targets and tags", async () => {
      const bus = new ClassicBus(daemon);
      const Tags = [{ Key: "team", Value: "shop" }];
      const given = {
        Name: "all.members",
        EventPattern: '{ "source": ["none"] }',
        ScheduleExpression: "cron(0 12 * * ? 1999)",
        State: "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS",
        Description: "Described",
        RoleArn: `arn:aws:iam::${ACCOUNT}:role/service-role/x`,
      };
      const { Name, arn } = await bus.route({ Arn: INBOX }, { ...given, Tags });
      const identity = { Name, Arn: eventsArn("rule/all.members"), EventBusName: "default" };
      const described = async () => members(await events.describeRule({ Name }));
      assert.deepEqual(await described(), { ...given, ...identity, CreatedBy: ACCOUNT });
      const { Rules } = await events.listRules({ NamePrefix: "all." });
      assert.deepEqual(Rules, [{ ...given, ...identity }]);

      await bus.addRule({ Name, Tags: [{ Key: "other", Value: "" }] });
      const plain = { EventPattern: EVERY_EVENT, State: "ENABLED", CreatedBy: ACCOUNT };
      assert.deepEqual(await described(), { ...identity, ...plain });
      assert.deepEqual((await events.listTagsForResource({ ResourceARN: arn })).Tags, Tags);
      assert.equal((await events.listTargetsByRule({ Rule: Name })).Targets.length, 1);
    });

    it("belong to one bus, and go after their targets", async () => {
      const bus = await createClassicBus(daemon);
      const { Name, arn } = await bus.route({ Arn: INBOX });
      assert.equal(arn, eventsArn(`rule/${bus.name}/${Name}`));
      assert.equal(
        (await events.describeRule({ Name, EventBusName: bus.arn })).EventBusName,
        bus.name,
      );
      await missing(
        events.describeRule({ Name }),
        `Rule ${Name} does not exist on EventBus default.`,
      );
      await invalid(
        bus.call("deleteRule", { Name }),
        "Rule can't be deleted since it has targets.",
      );
      const removal = await bus.call("removeTargets", { Rule: Name, Ids: ["t", "t", "unknown"] });
      assert.deepEqual(removal, { FailedEntries: [], FailedEntryCount: 0 });
      await bus.call("deleteRule", { Name });
      await bus.call("deleteRule", { Name });
      const input = { Name, Rule: Name, Ids: ["t"], Targets: [{ Id: "t", Arn: INBOX }] };
      for (const method of ["enableRule", "putTargets", "removeTargets", "listTargetsByRule"]) {
        await missing(
          bus.call(method, input),
          `Rule ${Name} does not exist on EventBus ${bus.name}.`,
        );
      }
      await missing(events.listTagsForResource({ ResourceARN: arn }));
    });

    it("are refused with the cause", async () => {
      const [bus, custom] = [new ClassicBus(daemon), await createClassicBus(daemon)];
      await invalid(bus.addRule({ EventPattern: undefined }), /EventPattern or ScheduleExpression/);
      for (const EventPattern of ["{", "[]", '[{"a":[1]}]', '{"a":1}', '{"a":[{"near":1}]}']) {
        const reason = /^Event pattern is not valid\. Reason: \S/;
        await faulted(bus.addRule({ EventPattern }), "InvalidEventPattern", reason);
        await faulted(
          events.testEventPattern({ EventPattern, Event: "{}" }),
          "InvalidEventPattern",
          reason,
        );
      }
      await invalid(
        bus.addRule({ ScheduleExpression: "rate(1 minutes)" }),
        "Parameter ScheduleExpression is not valid.",
      );
      await invalid(
        custom.addRule({ ScheduleExpression: "rate(1 minute)" }),
        "ScheduleExpression is supported only on the default event bus.",
      );
      await invalid(bus.addRule({ RoleArn: "role" }), /RoleArn/);
      await faulted(bus.addRule({ RoleArn: roleArn("123456789012") }), "AccessDenied");
      const Id = "x".repeat(65);
      await invalid(
        bus.route({ Id, Arn: INBOX }),
        constraint("targets.1.member.id", "have length less than or equal to 64", Id),
      );
    });

    it("take only the events that come while they are enabled, by the pattern of the time", async () => {
      const bus = await createClassicBus(daemon);
      await bus.put({ n: 0 });
      const { Name, received } = await bus.routeToQueue({}, { State: "DISABLED" });
      await bus.put({ n: 1 });
      await bus.call("enableRule", { Name });
      await bus.put({ n: 2 });
      await bus.call("disableRule", { Name });
      assert.equal((await bus.call("describeRule", { Name })).State, "DISABLED");
      await bus.put({ n: 3 }, { n: 5 });
      await bus.addRule({ Name, EventPattern: '{"detail":{"n":[5]},"detail-type":["Placed"]}' });
      await bus.put({ n: 4 }, { n: 5 });
      assert.deepEqual(detailsOf(await received()), [{ n: 2 }, { n: 5 }]);
    });

    it("can be given the bus's earlier events, by a seek of a target", async () => {
      const bus = await createClassicBus(daemon);
      await bus.put({ n: 1 }, { n: 2 });
      const { controls, received } = await bus.routeToQueue(
        {},
        { EventPattern: '{"detail":{"n":[2]}}' },
      );
      await controls.seek("HORIZON");
      assert.deepEqual(detailsOf(await received()), [{ n: 2 }]);
    });

    it("that are put at once all succeed, and keep every target", async () => {
      const bus = await createClassicBus(daemon);
      const ids = range(8).map(String);
      await Promise.all(ids.map((Id) => bus.route({ Id, Arn: INBOX }, { Name: "shared" })));
      const { Targets } = await bus.call("listTargetsByRule", { Rule: "shared" });
      assert.deepEqual(
        Targets.map(({ Id }) => Id),
        ids,
      );
    });

    it("TestEventPattern matches the event as it is given", async () => {
      const EventPattern = '{"source":["shop"],"detail":{"n":[{"numeric":[">",1]}]}}';
      const tested = async (Event) =>
        (await events.testEventPattern({ EventPattern, Event })).Result;
      assert.equal(await tested('{"source":"shop","detail":{"n":2}}'), true);
      assert.equal(await tested('{"source":"shop","detail":{"n":1}}'), false);
      for (const text of ["", "[]", "{", "1"])
        await invalid(tested(text), "Parameter Event is not valid.");
    });
  });

  describe("targets", () => {
    it("read back as written, and are replaced whole by their Id", async () => {
      const bus = await createClassicBus(daemon);
      const { Name: Rule } = await bus.addRule();
      const put = (...Targets) => bus.call("putTargets", { Rule, Targets });
      const listed = async () => (await bus.call("listTargetsByRule", { Rule })).Targets;
      assert.deepEqual(await listed(), []);
      const targets = [
        { Id: "a", Arn: INBOX },
        { Id: "b", Arn: INBOX, RoleArn: ROLE_ARN, Input: '{ "a": 1 }', RetryPolicy: {} },
        {
          Id: "c",
          Arn: `${INBOX}.fifo`,
          SqsParameters: { MessageGroupId: "{%g%}" },
          InputPath: "$",
        },
        {
          Id: "d",
          Arn: "https://hooks.example/*",
          HttpParameters: {
            PathParameterValues: ["$.id"],
            HeaderParameters: { "X-A": "$.source" },
            QueryStringParameters: {},
          },
          InputTransformer: { InputPathsMap: { b: "$.id", a: "$" }, InputTemplate: "[ <a> ]" },
          DeadLetterConfig: { Arn: INBOX },
          RetryPolicy: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 },
        },
      ];
      assert.deepEqual(await put(...targets), { FailedEntries: [], FailedEntryCount: 0 });
      assert.deepEqual(await listed(), targets);
      await put({ Id: "d", Arn: queueArn("first") }, { Id: "d", Arn: queueArn("last") });
      assert.deepEqual(await listed(), [
        ...targets.slice(0, 3),
        { Id: "d", Arn: queueArn("last") },
      ]);
    });

    it("are refused with the cause, and then none of the call's is stored", async () => {
      const bus = await createClassicBus(daemon);
      const { Name: Rule } = await bus.addRule();
      const template = (InputTemplate, InputPathsMap) => ({
        InputTransformer: { InputTemplate, InputPathsMap },
      });
      for (const [target, message] of [
        [
          { Input: "1", InputPath: "$" },
          "Only one of Input, InputPath, or InputTransformer must be provided for target t.",
        ],
        [{ Input: "text" }, /JSON syntax error in input for target t/],
        [{ InputPath: "$['a']" }, /InputPath for target t is invalid/],
        [template("<a>", { a: "detail" }), /InputPathsMap for target t is invalid/],
        [template('"<a>"'), "InputTemplate for target t contains invalid placeholder a."],
        [template('{"<a>":1}', { a: "$" }), /placeholder in a key/],
        [template("is <a>", { a: "$" }), /neither JSON nor/],
        [{ Arn: `${INBOX}.fifo` }, "Parameter(s) SqsParameters must be specified for target: t."],
        [{ Arn: eventsArn("event-bus/other"), Input: "{}" }, /Modifying the input/],
        [{ Arn: bus.arn }, /own event bus/],
        [{ Arn: eventsArn("archive/a") }, /archive cannot be a target/],
        [{ Arn: "inbox" }, /must be an ARN/],
        [{ Arn: "{%$.id%}" }, /must be an ARN/],
        [{ Arn: queueArn("inbox", "123456789012") }, /--targets/],
        [{ Arn: `arn:aws:sns:${REGION}:${ACCOUNT}:topic` }, /--targets/],
        [
          { Arn: `arn:aws:ecs:${REGION}:${ACCOUNT}:cluster/c` },
          /^Target t is not valid.*:ecs:.* not supported/,
        ],
        [{ EcsParameters: { TaskDefinitionArn: "x" } }, /EcsParameters not supported/],
        [{ HttpParameters: { HeaderParameters: { A: "b" } } }, /HttpParameters not supported/],
        [{ DeadLetterConfig: { Arn: `${INBOX}.fifo` } }, /standard queue/],
        [{ RetryPolicy: { MaximumRetryAttempts: 186 } }, /185/],
        [{ RoleArn: "{%=%}" }, /RoleArn/],
      ]) {
        const Targets = [
          { Id: "good", Arn: INBOX },
          { Id: "t", Arn: INBOX, ...target },
        ];
        await invalid(bus.call("putTargets", { Rule, Targets }), message);
      }
      assert.deepEqual((await bus.call("listTargetsByRule", { Rule })).Targets, []);
    });

    it("number up to 100 for a rule", async () => {
      const bus = await createClassicBus(daemon);
      const { Name: Rule } = await bus.addRule();
      const put = (ids) =>
        bus.call("putTargets", { Rule, Targets: ids.map((n) => ({ Id: `${n}`, Arn: INBOX })) });
      await put(range(100));
      await put([99]);
      await faulted(put([100]), "LimitExceeded", /^The requested resource exceeds the maximum/);
    });

    it("are not EventBridgeV2's subscribers", async () => {
      const bus = await createClassicBus(await createAccount(daemon));
      const { controls } = await bus.routeToQueue();
      const { client } = bus.caller;
      assert.deepEqual((await client.listSubscribers({})).Subscribers, []);
      await refused(client.deleteSubscriber({ SubscriberArn: controls.arn }), "InvalidInput");
      await refused(controls.set({ TargetArn: INBOX }), "InvalidInput", /PutTargets/);
      await missing(bus.events.listTagsForResource({ ResourceARN: controls.arn }));
    });
  });
});
