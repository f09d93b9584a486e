// Indirect ways to another account's data, all of which must be closed.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount, createKey, share } from "./support/accounts.js";
import { createBus, missingArn, range, roleArn, subscribe } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { errorOf, members, refused } from "./support/expect.js";
import { allow, createNeighbours, denied, deny, policy } from "./support/policies.js";
import {
  deadLettersTo as failuresTo,
  missingQueue,
  subscribeQueue,
} from "./support/queue-route.js";
import { BAD_VALUE, rejected } from "./support/queue-wire.js";
import {
  LONG_LEASE,
  Queue,
  bodiesOf,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
  sqs,
  startMove,
} from "./support/queue.js";
import { publishInOrder } from "./support/route.js";
import { Controls, byId, filtering, retrying } from "./support/subscriber.js";

/** Expects `attempt` to fail in the same words for an ARN that exists and one that does not. */
async function refusedAlike(attempt, real, ghost) {
  const refusal = async (arn) => {
    const { name, message } = await errorOf(attempt(arn));
    return `${name}: ${message.replaceAll(arn, "IT")}`;
  };
  const text = await refusal(real);
  assert.equal(await refusal(ghost), text);
  assert.match(text, /^(Invalid|AccessDenied|ResourceNotFound)/);
}

describe("another account's data", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  /** The owner's `queue` grants the guest all that can be granted. `ghost` does not exist. */
  async function stage() {
    const scene = await createNeighbours(daemon);
    const Policy = policy(allow(scene.guest, "sqs:*"));
    const queue = await createQueue(scene.owner, { ...LONG_LEASE, Policy });
    return { ...scene, queue, ghost: missingQueue(scene.owner) };
  }

  it("is not a subscriber's queue, as a target or for dead letters", async () => {
    const { guest, queue, ghost } = await stage();
    const [bus, own] = [await createBus(guest), await createQueue(guest)];
    const controls = await subscribeQueue(bus, own);
    for (const attempt of [
      (arn) => subscribe(guest, bus, arn),
      (arn) => subscribeQueue(bus, own, failuresTo({ arn })),
      (arn) => controls.set({ TargetArn: arn }),
      (arn) => controls.update(failuresTo({ arn })),
    ]) {
      await refusedAlike(attempt, queue.arn, ghost.arn);
    }
  });

  it("is not reached by the role of the bus's owner", async () => {
    const { owner, guest, bus } = await stage();
    await share(owner, bus, guest);
    const borrowed = { InvokeConfiguration: { RoleArn: roleArn(owner.account) } };
    const own = await createQueue(guest);
    await refused(subscribeQueue(bus, own, borrowed), "AccessDenied");
    await refused((await subscribeQueue(bus, own)).update(borrowed), "AccessDenied");
  });

  it("is not a queue's dead-letter queue", async () => {
    const { guest, queue, ghost } = await stage();
    const own = await createQueue(guest);
    await refusedAlike((arn) => own.set(deadLettersTo({ arn })), queue.arn, ghost.arn);
    await refusedAlike((arn) => createQueue(guest, deadLettersTo({ arn })), queue.arn, ghost.arn);
  });

  it("is neither end of a move task", async () => {
    const { owner, guest, queue, ghost } = await stage();
    const own = await createQueue(guest);
    await createQueue(guest, deadLettersTo(own));
    await createQueue(owner, deadLettersTo(queue));
    await Promise.all([own.send("planted"), queue.send("kept")]);
    await refusedAlike((arn) => startMove(own, { DestinationArn: arn }), queue.arn, ghost.arn);
    await refusedAlike(
      (arn) => startMove(own, { SourceArn: arn, DestinationArn: own.arn }),
      queue.arn,
      ghost.arn,
    );
    assert.deepEqual(bodiesOf(await queue.receive()), ["kept"]);
  });

  it("is not reached by a receipt handle on another queue, or after the grant", async () => {
    const { guest, queue } = await stage();
    const namesake = await new Queue(guest, queue.name).create(LONG_LEASE);
    await Promise.all([queue.send("theirs"), namesake.send("ours")]);
    const [[theirs], [ours]] = [await queue.via(guest).receive(), await namesake.receive()];
    await rejected(namesake.delete(theirs), "ReceiptHandleIsInvalid");
    await rejected(queue.via(guest).hide(ours, 0), "ReceiptHandleIsInvalid");

    await queue.set({ Policy: "" });
    await denied(queue.via(guest).delete(theirs), "sqs:DeleteMessage", queue.arn);
    for (const each of [queue, namesake]) await each.assertCounts({ inFlight: 1 });
  });

  it("is not reached by repeating a receive's attempt id", async () => {
    const { owner, guest } = await stage();
    const queue = await createFifoQueue(owner);
    await queue.sendAll([grouped("a1")]);
    const input = { ReceiveRequestAttemptId: "again" };
    await queue.receive(input);
    await denied(queue.via(guest).receive(input), "sqs:ReceiveMessage", queue.arn);
  });

  it("is not reached by a queue URL that is spelt another way", async () => {
    const { owner, stranger, queue } = await stage();
    await queue.send("kept");
    const [theirs, ours] = [owner.account, stranger.account];
    for (const path of [
      `${theirs}/${queue.name}/`,
      `${ours}/../${theirs}/${queue.name}`,
      `${ours}/${theirs}/${queue.name}`,
      `${theirs}/${ours}/${queue.name}`,
      `${theirs}//${queue.name}`,
      `${ours}/${theirs}%2F${queue.name}`,
      queue.arn,
    ]) {
      const receiving = queue.via(stranger).receive({ QueueUrl: `${daemon.url}/${path}` });
      assert.match((await errorOf(receiving)).name, /^(AccessDenied|QueueDoesNotExist)/, path);
    }
    await queue.assertCounts({ visible: 1 });
  });

  it("is not reached by putting the caller's account into its ARN", async () => {
    const { owner, stranger, bus, queue } = await stage();
    const { arn } = await subscribeQueue(bus, queue);
    const claimed = (text, account = stranger.account) => text.replace(owner.account, account);
    await refused(publishInOrder(stranger, claimed(bus), [1]), "ResourceNotFound");
    await refused(subscribeQueue(claimed(bus), missingQueue(stranger)), "ResourceNotFound");
    await refused(new Controls(stranger, claimed(arn)).describe(), "ResourceNotFound");
    await refused(publishInOrder(stranger, claimed(bus, "999999999999"), [1]), "ResourceNotFound");
  });

  it("does not show in a list of a bus's subscribers, nor does the bus's existence", async () => {
    const { stranger, bus, queue } = await stage();
    await subscribeQueue(bus, queue);
    const answer = (EventBusArn) =>
      stranger.client.listSubscribers({ EventBusArn }).then(members, ({ name }) => ({ name }));
    assert.deepEqual((await answer(bus)).Subscribers ?? [], []);
    assert.deepEqual(await answer(bus), await answer(missingArn(bus)));
  });

  it("is not paged through with its owner's token", async () => {
    const { owner, guest, bus, queue } = await stage();
    await share(owner, bus, guest);
    await createBus(owner);
    await Promise.all(range(2).map(() => subscribeQueue(bus, queue)));
    await createQueue(owner);
    const replay = async (list, input) => {
      const { NextToken } = await list(owner, { MaxResults: 1, ...input });
      return list(guest, { MaxResults: 1, ...input, NextToken });
    };
    const buses = ({ client }, input) => client.listEventBuses(input);
    const subscribers = ({ client }, input) => client.listSubscribers(input);
    await refused(replay(buses), "InvalidInput", /NextToken/);
    await refused(replay(buses, { EventBusAccountId: owner.account }), "InvalidInput", /NextToken/);
    await refused(replay(subscribers, { EventBusArn: bus }), "InvalidInput", /NextToken/);
    await rejected(
      replay((caller, input) => sqs(caller).listQueues(input)),
      BAD_VALUE,
      /NextToken/,
    );
  });

  it("is not returned for the same client token", async () => {
    const { owner, guest, bus } = await stage();
    await share(owner, bus, guest);
    const target = await createBus(owner);
    for (const caller of [owner, guest]) {
      const input = { Name: "billing", ClientToken: "same" };
      for (const arn of [
        await createBus(caller, input),
        await subscribe(caller, bus, target, input),
      ]) {
        assert.equal(arn.split(":")[4], caller.account);
      }
    }
  });

  it("is not brought onto a failure list by an event's id", async () => {
    const { owner, guest, bus } = await stage();
    const secrets = await createBus(owner);
    const [foreign] = await publishInOrder(owner, secrets, ["of another bus"]);
    await share(owner, bus, guest);
    const [earlier] = await publishInOrder(owner, bus, ["from before"]);
    const input = { ...retrying(0), ...filtering({ DATA: { open: [true] } }) };
    const controls = await subscribeQueue(bus, missingQueue(guest), input);
    await controls.pause();
    const [unmatched] = await publishInOrder(owner, bus, [{ open: false }]);

    for (const event of [foreign, earlier, unmatched]) {
      await refused(controls.skip(byId(event)), "ResourceNotFound");
      await refused(controls.redrive(byId(event)), "ResourceNotFound");
    }
    assert.equal(await controls.skip(), 0);
    await controls.resume();
    await controls.caughtUp();
    assert.deepEqual(await controls.failures(), []);
  });
});

describe("what a key is denied", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("is not done for it by a move task", async () => {
    const owner = await createAccount(daemon);
    const [guarded, open] = [await createQueue(owner), await createQueue(owner)];
    for (const dead of [guarded, open]) await createQueue(owner, deadLettersTo(dead));
    const ban = { ...deny(null, ["sqs:ReceiveMessage", "sqs:SendMessage"]), Resource: guarded.arn };
    const key = await createKey(owner, { Policy: policy(allow(null, "sqs:*"), ban) });
    const move = (from, to) => startMove(from.via(key), { DestinationArn: to.arn });
    await denied(move(guarded, open), "sqs:ReceiveMessage", guarded.arn);
    await denied(move(open, guarded), "sqs:SendMessage", guarded.arn);
    await guarded.set(deadLettersTo(open));
    await denied(startMove(open.via(key)), "sqs:SendMessage", guarded.arn);
  });

  it("is not told by creating a queue that exists", async () => {
    const owner = await createAccount(daemon);
    const key = await createKey(owner, { UserName: "banned" });
    const queue = await createQueue(owner, { Policy: policy(deny(key.arn, "sqs:*")) });
    await denied(queue.via(key).create({ DelaySeconds: 5 }), "sqs:CreateQueue", queue.arn);
  });

  it("is not done by a subscriber's dead letters, if the queue's policy denies it", async () => {
    const owner = await createAccount(daemon);
    const dead = await createQueue(owner, { Policy: policy(deny("*", "sqs:SendMessage")) });
    const open = await createQueue(owner);
    const bus = await createBus(owner);
    const failing = (queue) =>
      subscribeQueue(bus, missingQueue(owner), { ...retrying(0), ...failuresTo(queue) });
    const [barred] = [await failing(dead), await failing(open)];
    for (const visible of [1, 2]) {
      await publishInOrder(owner, bus, [visible]);
      await open.waitForCounts({ visible });
    }
    await barred.waitForFailures(2);
    await dead.assertCounts();
  });
});
