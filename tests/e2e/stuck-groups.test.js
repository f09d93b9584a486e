// A group that cannot move keeps its backlog in the log, and the others go on.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { jsonEntry, publish, range } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import {
  FIFO,
  IN_TURN,
  assertFirstSeenInOrder,
  batching,
  createRoute,
  groupNames,
  interleaved,
  numbersOf,
  refusing,
  refusingGroups,
} from "./support/route.js";
import { dataOf, filtering } from "./support/subscriber.js";
import { gate, waitUntil } from "./support/wait.js";

/** More events than a subscriber keeps in memory. */
const LONG = 12_000;
const IN_BULK = { ...FIFO, ...batching(500) };

/** Publishes a long backlog for the group "stuck", and waits until five of "free" have passed it. */
async function overtake(daemon, { bus, webhook }) {
  await publish(daemon, bus, interleaved(["stuck"], LONG));
  await publish(daemon, bus, interleaved(["free"], 5));
  assert.deepEqual(numbersOf("free", await webhook.waitForDelivered(5)), range(5));
}

describe("behind a long backlog", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("a hanging call holds back only its group, which then takes new events in turn", async (t) => {
    const hanging = gate();
    const answer = ({ payloads }) => (payloads[0].group === "stuck" ? hanging : 200);
    const route = await createRoute(t, daemon, IN_BULK, answer);
    await overtake(daemon, route);
    await route.controls.waitForStatus({ UnreadEvents: 0, PendingEvents: LONG, CallsInFlight: 1 });

    hanging.open(200);
    const later = range(1000).map((n) => ({ group: "stuck", n: LONG + n }));
    await publish(
      daemon,
      route.bus,
      later.map((event) => jsonEntry(event, { group: "stuck" })),
    );
    assert.deepEqual(numbersOf("stuck", await route.received()), range(LONG + 1000));
  });

  it("a skipped event frees its group, which catches up under the filters of its time", async (t) => {
    const input = { ...IN_BULK, ...filtering({ DATA: { n: [{ "anything-but": LONG - 1 }] } }) };
    const answer = refusing(({ group, n }) => group === "stuck" && n === 0);
    const route = await createRoute(t, daemon, input, answer);
    const { webhook, controls, received } = route;
    await overtake(daemon, route);
    await controls.update(filtering({ DATA: { group: ["neither"] } }));
    await waitUntil("the bad event is alone", () =>
      webhook.calls.some(({ payloads, status }) => status === 500 && payloads.length === 1),
    );
    const [{ EventId }] = (await controls.status()).Retrying;
    assert.equal(await controls.skip({ EventIds: [EventId] }), 1);

    assert.deepEqual(numbersOf("stuck", await received()), range(LONG - 1).slice(1));
    assert.deepEqual((await controls.failures()).map(dataOf), [{ group: "stuck", n: 0 }]);
  });

  it("blocked groups catch up one after another across kills", async (t) => {
    const own = await startDaemon(t);
    const groups = ["free", "mended", "stuck"];
    const length = LONG / 2;
    const answer = refusingGroups("mended", "stuck");
    const { bus, webhook, controls, received } = await createRoute(t, own, IN_BULK, answer);
    await publish(own, bus, interleaved(groups, length));
    await controls.waitForStatus({ UnreadEvents: 0, PendingEvents: 2 * length });

    // The second kill comes in the middle of catching up.
    await own.kill();
    const isLate = ({ group, n }) => group === "mended" && n > length / 2;
    const hung = [];
    webhook.answer = (call) => {
      if (!call.payloads.some(isLate)) return refusingGroups("stuck")(call);
      hung.push(call);
      return gate();
    };
    await own.start();
    await waitUntil("half has caught up", () => hung.length > 0);
    await own.kill();
    webhook.answer = refusingGroups("stuck");
    await own.start();
    await controls.waitForStatus({ UnreadEvents: 0, PendingEvents: length });
    assert.deepEqual(numbersOf("stuck", webhook.delivered), []);

    await own.kill();
    webhook.answer = () => 200;
    await own.start();
    assertFirstSeenInOrder(await received(), groups, length);
    assert.deepEqual(numbersOf("stuck", webhook.delivered), range(length));
    assert.deepEqual(await controls.failures(), []);
  });

  it("so many stuck groups that the target seems down let a healthy one through", async (t) => {
    const groups = groupNames(184);
    const answer = refusing(({ group }) => group !== "free", 400);
    const { bus, webhook, controls } = await createRoute(t, daemon, IN_TURN, answer);
    // A success after each of these waves lets the next be tried in full.
    for (const wave of [1, 2]) {
      await publish(daemon, bus, interleaved(groups.slice(60 * (wave - 1), 60 * wave), 1));
      await controls.waitForStatus({ RetryingEvents: 60 * wave });
      await publish(daemon, bus, interleaved(["free"], 1));
      await webhook.waitForDelivered(wave);
    }
    await publish(daemon, bus, interleaved(groups.slice(120), 1));
    await controls.waitForStatus({ TargetState: "DOWN", RetryingEvents: groups.length });

    // Together these backlogs are more than it holds in memory, though each is short.
    await publish(daemon, bus, interleaved(groups, 190));
    await publish(daemon, bus, interleaved(["free"], 5));
    assert.deepEqual(numbersOf("free", await webhook.waitForDelivered(7)), [0, 0, ...range(5)]);
    await daemon.client.deleteSubscriber({ SubscriberArn: controls.arn });
  });

  it("many groups can be stuck at different places", async (t) => {
    const groups = groupNames(30);
    const length = LONG / groups.length;
    const placeOf = (group) => 3 * groups.indexOf(group);
    const input = { ...FIFO, ...batching(20) };
    const answer = refusing(({ group, n }) => n === placeOf(group));
    const { bus, webhook, received } = await createRoute(t, daemon, input, answer);
    await publish(daemon, bus, interleaved(groups, length));
    await publish(daemon, bus, interleaved(["free"], 5));
    await waitUntil("the free group is through", () => numbersOf("free", webhook.delivered)[4]);
    assert.deepEqual(
      webhook.delivered.filter(({ group, n }) => group !== "free" && n >= placeOf(group)),
      [],
    );

    webhook.answer = () => 200;
    const delivered = await received();
    for (const group of groups) assert.deepEqual(numbersOf(group, delivered), range(length));
  });
});
