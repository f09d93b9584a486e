// @ts-check
// Many buses, each with a subscriber that feeds a queue, and as many rules on one classic bus.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { jsonEntry, subscriberInput } from "../../tests/e2e/support/bus.js";
import { ROOT_KEY } from "../../tests/e2e/support/client.js";
import { scrape } from "../../tests/e2e/support/monitoring.js";
import { queueArn } from "../../tests/e2e/support/queue.js";
import { forEach, gather, hasLength, hasLines, sees, timeView } from "./steps.js";

/** @typedef {import("./stage.js").Stage} Stage */

/** @param {Stage} s @param {number} count */
async function create(s, count) {
  const buses = await s.timeOnce("CreateEventBus, each", () =>
    forEach(count, async (n) => (await s.v2.createEventBus({ Name: `bus-${n}` })).EventBusArn),
  );
  const queues = await s.timeOnce("CreateQueue, each", () =>
    forEach(count, async (n) => (await s.sqs.createQueue({ QueueName: `queue-${n}` })).QueueUrl),
  );
  const subscribers = await s.timeOnce("CreateSubscriber, each", () =>
    forEach(count, async (n) => {
      const input = { ...subscriberInput(buses[n], queueArn(`queue-${n}`)), Name: `reader-${n}` };
      return (await s.v2.createSubscriber(input)).SubscriberArn;
    }),
  );
  await s.timeOnce("PutRule and PutTargets, each", () =>
    forEach(count, async (n) => {
      const [Rule, Targets] = [`rule-${n}`, [{ Id: "t", Arn: queueArn(`queue-${n}`) }]];
      await s.classic.putRule({ Name: Rule, EventPattern: JSON.stringify({ detail: { n: [n] } }) });
      assert.equal((await s.classic.putTargets({ Rule, Targets })).FailedEntryCount, 0);
    }),
  );
  return { buses, queues, subscribers };
}

/** @typedef {Awaited<ReturnType<typeof create>>} Estate */

/** @param {Stage} s @param {Estate} estate */
async function flow(s, { buses, queues }) {
  /** @param {number} n */
  const pass = async (n) => {
    await s.v2.putRawEvents({ EventBusArn: buses[n], Entries: [jsonEntry({ n })] });
    const { Messages } = await s.sqs.receiveMessage({ QueueUrl: queues[n], WaitTimeSeconds: 20 });
    assert.equal(Messages?.[0].Body, JSON.stringify({ n }));
    await s.sqs.deleteMessage({ QueueUrl: queues[n], ReceiptHandle: Messages?.[0].ReceiptHandle });
  };
  await s.timeOnce("An event from each bus to its queue", () => forEach(buses.length, pass));
  await s.timeOnce("The second after that", () => sleep(1000));
  await s.time("An event from one bus to its queue", () => pass(0));
}

/** @param {Stage} s @param {Estate} estate */
async function list(s, { buses, queues, subscribers }) {
  const count = buses.length;
  /** @type {[string, string, (input: object) => Promise<unknown>, number][]} */
  const lists = [
    ["ListEventBuses", "EventBuses", (page) => s.v2.listEventBuses(page), count],
    ["ListSubscribers", "Subscribers", (page) => s.v2.listSubscribers(page), count],
    ["ListQueues", "QueueUrls", (page) => s.sqs.listQueues({ MaxResults: 1000, ...page }), count],
    ["ListRules", "Rules", (page) => s.classic.listRules(page), count],
    [
      "ListRuleNamesByTarget",
      "RuleNames",
      (page) => s.classic.listRuleNamesByTarget({ TargetArn: queueArn("queue-0"), ...page }),
      1,
    ],
    ["ListMetrics", "Resources", (page) => s.call("ListMetrics", page), 4 * count + 1],
  ];
  for (const [step, member, ask, length] of lists)
    await s.time(step, () => gather(member, ask), hasLength(length));

  await s.time(
    "DescribeSubscriber",
    () => s.v2.describeSubscriber({ SubscriberArn: subscribers[0] }),
    ({ Name }) => assert.equal(Name, "reader-0"),
  );
  await s.time(
    "GetQueueAttributes",
    () => s.sqs.getQueueAttributes({ QueueUrl: queues[0], AttributeNames: ["All"] }),
    ({ Attributes }) => assert.equal(Attributes?.QueueArn, queueArn("queue-0")),
  );
  await s.time(
    "/metrics",
    () => scrape(s.daemon),
    ({ text }) => assert.ok(text.includes(`"reader-${count - 1}"`)),
  );
  await s.time(
    "Diagnose",
    () => s.call("Diagnose"),
    ({ Findings }) => assert.ok(Findings),
  );
  const entry = { Source: "shop", DetailType: "Placed", Detail: '{"n":1}' };
  const { Entries } = await s.classic.putEvents({ Entries: [entry] });
  await s.time(
    "TraceEvent, past every rule",
    () => s.call("TraceEvent", { EventId: Entries?.[0].EventId }),
    ({ Stops }) => assert.equal(Stops[0].State, "MATCHED"),
  );
}

/** @param {Stage} s @param {number} count */
async function command(s, count) {
  /** @type {[string, number, RegExp][]} */
  const commands = [
    ["--version", 1, /trestle/i],
    ["bus list", count, /^bus-/],
    ["subscriber list", count, /^reader-/],
    ["queue list", count, /^queue-/],
    ["rule list", count, /^rule-/],
    ["bus describe bus-1 --json", 1, /"bus-1"/],
    ["subscriber lag", count, /^reader-.*RUNNING/],
    ["doctor --json", 1, /"Findings"/],
  ];
  for (const [line, lines, pattern] of commands)
    await s.time(`trestle ${line}`, () => s.command(...line.split(" ")), hasLines(lines, pattern));
}

/** @param {Stage} s @param {Estate} estate */
async function browse(s, { buses, subscribers }) {
  const tab = await s.openConsole();
  await tab.page.getByLabel("Access key id").waitFor();
  await s.timeOnce("console: sign in, overview", async () => {
    await tab.submitKey(ROOT_KEY);
    await sees(tab, "more on the map");
  });
  await timeView(s, tab, "map", {}, `${(2 * buses.length).toLocaleString("en")} routes`);
  await timeView(s, tab, "events", { bus: buses[1] }, /"n": ?1/);
  await timeView(s, tab, "subscriber", { arn: subscribers[1] }, "reader-1");
  await timeView(s, tab, "failures", {}, "No event has failed");
  await tab.page.close();
}

/** @type {import("./stage.js").Scene} */
export const resources = {
  unit: "buses",
  size: 1000,
  async play(s, count) {
    const estate = await create(s, count);
    await flow(s, estate);
    await list(s, estate);
    await command(s, count);
    await browse(s, estate);
    await s.timeOnce("An idle second", () => sleep(1000));
    await s.daemon.kill();
    await s.timeOnce("Start after kill -9", () => s.daemon.start());
    await s.timeOnce(
      "DeleteSubscriber and DeleteEventBus, each",
      () =>
        forEach(count, async (n) => {
          await s.v2.deleteSubscriber({ SubscriberArn: estate.subscribers[n] });
          await s.v2.deleteEventBus({ EventBusArn: estate.buses[n] });
        }),
      async () => hasLength(0)((await s.v2.listEventBuses({})).EventBuses),
    );
  },
};
