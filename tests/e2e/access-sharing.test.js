// One bus that several accounts publish to and subscribe to.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { LOCAL_TARGETS, createAccount, createAccounts, share } from "./support/accounts.js";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  readBus,
  readData,
  subscribe,
} from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { everyPage } from "./support/pages.js";
import { allow, createNeighbours, denied, putPolicy } from "./support/policies.js";
import { subscribeQueue } from "./support/queue-route.js";
import { createQueue, queueArn } from "./support/queue.js";
import { FIFO, IN_TURN, publishInOrder, refusing, subscribeWebhook } from "./support/route.js";
import { callTrestle } from "./support/signed.js";
import { Controls, filtering } from "./support/subscriber.js";
import { startWebhook } from "./support/webhook.js";

/** The rows of every page of a list of the SDK's. */
async function everyRow(caller, method, member, input) {
  const pages = await everyPage((token) => caller.client[method]({ ...input, ...token }));
  for (const page of pages) assert.ok(page[member].length <= (input?.MaxResults ?? 100));
  return pages.flatMap((page) => page[member]);
}

const busesOf = (caller, input) => everyRow(caller, "listEventBuses", "EventBuses", input);
const subscribersOf = (caller, input) => everyRow(caller, "listSubscribers", "Subscribers", input);
const column = (rows, member) => rows.map((row) => row[member]);

describe("a shared bus", { concurrency: true }, () => {
  const daemon = sharedDaemon(LOCAL_TARGETS);

  async function shared() {
    const scene = await createNeighbours(daemon);
    await share(scene.owner, scene.bus, scene.guest);
    return scene;
  }

  it("gives each level of access and no more", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: "{}" }];
    const uses = {
      DescribeEventBus: () => guest.client.describeEventBus({ EventBusArn: bus }),
      PutEvents: () => guest.client.putEvents({ EventBusArn: bus, Entries }),
      PutRawEvents: () => publishInOrder(guest, bus, [1]),
      CreateSubscriber: () => subscribe(guest, bus, queueArn("inbox", guest.account)),
    };
    for (const [level, granted] of [
      ["publish", /Describe|Put/],
      ["subscribe", /Describe|Subscriber/],
      ["full", /./],
      ["none", /^$/],
    ]) {
      await share(owner, bus, guest, level);
      for (const [name, use] of Object.entries(uses)) {
        await (granted.test(name) ? use() : denied(use(), `events:${name}`, bus));
      }
    }
  });

  it("keeps the other shares when one changes, also when many change at once", async () => {
    const { owner, guest, bus } = await shared();
    const others = await createAccounts(daemon, 6);
    await Promise.all(others.map((account) => share(owner, bus, account, "publish")));
    await share(owner, bus, guest, "none");
    await refused(share(owner, bus, { account: "999999999999" }), "InvalidInput", /9{12}/);

    const { Shares } = await callTrestle(owner, "ShareEventBus", { EventBusArn: bus });
    assert.deepEqual(
      Shares.map(({ AccountId, Access }) => `${AccountId} ${Access}`).sort(),
      others.map(({ account }) => `${account} publish`).sort(),
    );
  });

  it("is listed by its name, ARN and owner alone, for as long as it is shared", async () => {
    const { owner, guest, stranger } = await createNeighbours(daemon);
    const bus = await createBus(owner, { Name: "orders", Description: "private" });
    await share(owner, bus, guest, "publish");
    await putPolicy(owner, bus, allow(stranger, "events:*"));
    assert.deepEqual(await busesOf(guest), [
      { Name: "orders", EventBusArn: bus, EventBusAccountId: owner.account },
    ]);
    assert.deepEqual(await busesOf(stranger, { EventBusAccountId: owner.account }), []);
    await share(owner, bus, guest, "none");
    assert.deepEqual(await busesOf(guest), []);
  });

  it("is listed among the guest's own, in name order, page by page", async () => {
    const accounts = await createAccounts(daemon, 3);
    const [guest, owner] = accounts;
    const names = ["a", "a-1", "b", "c"];
    for (const account of accounts) {
      const buses = await Promise.all(names.map((Name) => createBus(account, { Name })));
      if (account !== guest) await Promise.all(buses.map((bus) => share(account, bus, guest)));
    }
    await createBus(owner, { Name: "a-private" });

    const all = await busesOf(guest);
    assert.deepEqual(
      column(all, "Name"),
      names.flatMap((name) => [name, name, name]),
    );
    for (const MaxResults of [1, 2, 5]) assert.deepEqual(await busesOf(guest, { MaxResults }), all);
    assert.deepEqual(await busesOf(guest, { NamePrefix: "a", MaxResults: 2 }), all.slice(0, 6));
    for (const { account } of accounts) {
      assert.deepEqual(
        await busesOf(guest, { EventBusAccountId: account, MaxResults: 3 }),
        all.filter(({ EventBusAccountId }) => EventBusAccountId === account),
      );
    }
  });

  it("shows its owner every subscriber, and a guest only its own", async (t) => {
    const { owner, guest, stranger, bus } = await shared();
    const { url } = await startWebhook(t);
    const input = { Name: "billing" };
    const own = await subscribe(owner, bus, url, input);
    const foreign = await subscribe(guest, bus, `${url}/secret?token=secret`, input);
    const elsewhere = await subscribe(guest, await createBus(guest), url);
    const arnsFor = async (...query) => column(await subscribersOf(...query), "SubscriberArn");

    const rows = await subscribersOf(owner, { EventBusArn: bus, MaxResults: 1 });
    assert.deepEqual(
      Object.fromEntries(
        rows.map((row) => [row.SubscriberArn, [row.SubscriberAccountId, row.TargetArn]]),
      ),
      { [own]: [owner.account, url], [foreign]: [guest.account, new URL(url).origin] },
    );
    assert.deepEqual(await arnsFor(owner), [own]);
    assert.deepEqual(await arnsFor(guest), [foreign, elsewhere]);
    assert.deepEqual(await arnsFor(guest, { EventBusArn: bus }), [foreign]);
    assert.deepEqual(await arnsFor(stranger), []);
  });

  it("gives its owner no other hold on a guest's subscriber, and cannot be deleted", async () => {
    const { owner, guest, bus } = await shared();
    const Tags = { team: "billing" };
    const { arn } = await subscribeQueue(bus, await createQueue(guest), { Tags });
    const controls = new Controls(owner, arn);
    const { client } = owner;
    for (const [action, call] of Object.entries({
      DescribeSubscriber: () => controls.describe(),
      UpdateSubscriber: () => controls.pause(),
      DescribeSubscriberSettings: () => controls.settings(),
      UpdateSubscriberSettings: () => controls.set({ MaxConcurrency: 1 }),
      SeekSubscriber: () => controls.seek("LATEST"),
      ListFailures: () => controls.failures(),
      DeleteSubscriber: () => client.deleteSubscriber({ SubscriberArn: arn }),
      ListTagsForResource: () => client.listTagsForResource({ ResourceArn: arn }),
      TagResource: () => client.tagResource({ ResourceArn: arn, Tags }),
    })) {
      await denied(call(), `events:${action}`, arn);
    }
    await refused(client.deleteEventBus({ EventBusArn: bus }), "ResourceInUse");
    assert.deepEqual((await guest.client.listTagsForResource({ ResourceArn: arn })).Tags, Tags);
  });

  it("names the publisher's account in the envelope", async () => {
    const { owner, guest, bus } = await shared();
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"account":"forged"}' }];
    for (const { client } of [guest, owner]) await client.putEvents({ EventBusArn: bus, Entries });
    assert.deepEqual(column(await readData(owner, bus), "account"), [guest.account, owner.account]);
  });

  for (const [mode, options, input] of [
    ["id", { id: "same" }, {}],
    ["content", {}, { DeduplicationConfiguration: { DeduplicationType: "CONTENT_BASED" } }],
  ]) {
    it(`deduplicates by ${mode} within each account`, async () => {
      const { owner, guest, bus } = await shared();
      const entries = [jsonEntry(1, options), jsonEntry(1, { ...options, group: "g" })];
      const put = (caller) => publish(caller, bus, entries, input);
      const firsts = [...(await put(owner)), ...(await put(guest))];
      assert.deepEqual(column(firsts, "SuccessCode"), Array(4).fill("PUBLISHED"));
      assert.deepEqual(
        [...(await put(owner)), ...(await put(guest))],
        firsts.map((result) => ({ ...result, SuccessCode: "DEDUPLICATED" })),
      );
    });
  }

  it("keeps two accounts' groups of one name apart", async (t) => {
    const { owner, guest, bus } = await shared();
    const answer = refusing((payload) => payload === "poison", 400);
    const { webhook } = await subscribeWebhook(t, owner, bus, IN_TURN, answer);
    await publishInOrder(guest, bus, ["poison", "behind it"]);
    await publishInOrder(owner, bus, range(3));

    assert.deepEqual(await webhook.waitForDelivered(3), range(3));
    const system = column(await readBus(owner, bus), "SystemMetadata");
    assert.deepEqual(column(system, "trestle:GroupSequence"), ["1", "2", "1", "2", "3"]);
  });

  it("delivers every account's events to a guest's subscriber", async (t) => {
    const { owner, guest, bus } = await shared();
    const third = await createAccount(daemon);
    await share(owner, bus, third, "publish");
    const { subscriber, received } = await subscribeWebhook(t, guest, bus);
    assert.equal(subscriber.split(":")[4], guest.account);
    for (const [n, caller] of [owner, guest, third].entries())
      await publishInOrder(caller, bus, [n]);
    assert.deepEqual((await received()).sort(), range(3));
  });

  it("goes on delivering once the grant is lost, but nothing can be widened", async (t) => {
    const { owner, guest, bus } = await shared();
    const odd = filtering({ DATA: { odd: [true] } });
    const { controls, received } = await subscribeWebhook(t, guest, bus, FIFO);
    await controls.update(odd);
    await share(owner, bus, guest, "none");

    await denied(controls.update({ FilterConfiguration: {} }), "events:UpdateSubscriber", bus);
    await denied(controls.seek("HORIZON"), "events:CreateSubscriber", bus);
    await controls.update({ Description: "needs no grant" });
    await publishInOrder(owner, bus, [{ odd: false }, { odd: true }]);
    assert.deepEqual(await received(), [{ odd: true }]);
    await guest.client.deleteSubscriber({ SubscriberArn: controls.arn });
  });
});
