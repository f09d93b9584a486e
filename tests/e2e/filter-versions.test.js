// A change of filters takes effect at the end of the bus, however far behind delivery is.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { ROLE_ARN, range } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { FIFO, IN_TURN, STOPPED, WITH_METADATA, atFirst, createRoute } from "./support/route.js";
import { filtering, retrying } from "./support/subscriber.js";
import { gate } from "./support/wait.js";

const only = (colour) => filtering({ DATA: { colour: [colour] } });
const bothColours = (n) => ["red", "blue"].map((colour) => ({ colour, n }));
const labels = (payloads) => payloads.map(({ colour, n }) => `${colour} ${n}`);
const withHeader = (value) => ({
  InvokeConfiguration: {
    RoleArn: ROLE_ARN,
    HttpParameters: { HeaderParameters: { "X-Version": value } },
  },
});
/** What a one-event call shows of the version that it was made under. */
const appearance = ({ json, headers }) => [
  ...labels([json.Data ?? json]),
  json.Data ? "WITH_METADATA" : "RAW",
  headers["x-version"],
];

describe("filter versions", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  const THROUGH_VERSIONS = ["red 0", "blue 1", "red 2", "blue 2", "red 3"];
  async function publishThroughVersions({ put, controls }) {
    await put(...bothColours(0));
    for (const [n, change] of [only("blue"), { FilterConfiguration: {} }, only("red")].entries()) {
      await controls.update(change);
      await put(...bothColours(n + 1));
    }
  }

  it("follow each other while the subscriber runs", async (t) => {
    const route = await createRoute(t, daemon, { ...FIFO, ...only("red") });
    await publishThroughVersions(route);
    assert.deepEqual(labels(await route.received()), THROUGH_VERSIONS);
  });

  it("wait behind a slow call", async (t) => {
    const answer = gate();
    const route = await createRoute(t, daemon, { ...FIFO, ...only("red") }, () => answer);
    await publishThroughVersions(route);
    answer.open(200);
    assert.deepEqual(labels(await route.received()), THROUGH_VERSIONS);
  });

  for (const restart of [undefined, "restart", "killAndRestart"]) {
    it(`wait through a pause${restart ? ` and ${restart}()` : ""}`, async (t) => {
      const own = restart ? await startDaemon(t) : daemon;
      const route = await createRoute(t, own, { ...FIFO, ...STOPPED, ...only("red") });
      await publishThroughVersions(route);
      await own[restart]?.();
      await route.controls.resume();
      assert.deepEqual(labels(await route.received()), THROUGH_VERSIONS);
    });
  }

  it("still hold for their events after a seek back", async (t) => {
    const route = await createRoute(t, daemon, { ...FIFO, ...only("red") });
    await publishThroughVersions(route);
    await route.controls.caughtUp();
    await route.controls.seek("HORIZON");
    assert.deepEqual(labels(await route.received()), [...THROUGH_VERSIONS, ...THROUGH_VERSIONS]);
  });

  it("are not rationed, and those with no events leave no trace", async (t) => {
    const input = { ...FIFO, ...STOPPED, ...only("red") };
    const { put, controls, received } = await createRoute(t, daemon, input);
    const colourOf = (n) => (n % 2 ? "red" : "blue");
    for (const n of range(30)) {
      await controls.update(only("green"));
      await controls.update(only(colourOf(n)));
      await put(...bothColours(n));
    }
    await controls.resume();
    assert.deepEqual(
      labels(await received()),
      range(30).map((n) => `${colourOf(n)} ${n}`),
    );
  });

  it("cut the bus at one place while publishes race the update", async (t) => {
    const { put, controls, received } = await createRoute(t, daemon, { ...FIFO, ...only("red") });
    const counts = { sent: 0, acknowledged: 0 };
    const publishing = async (goOn) => {
      for (; goOn(); counts.acknowledged++) await put(...bothColours(counts.sent++));
    };
    const cuts = [];
    for (const colour of ["blue", "red", "blue", "red", "blue", "red"]) {
      const cut = { earliest: counts.acknowledged + 1 };
      await put(...bothColours(counts.sent++));
      counts.acknowledged++;
      const updating = controls.update(only(colour)).finally(() => (cut.latest = counts.sent));
      await Promise.all([updating, publishing(() => cut.latest === undefined)]);
      cuts.push(cut);
    }
    await put(...bothColours(counts.sent++));

    const delivered = await received();
    assert.deepEqual(
      delivered.map(({ n }) => n),
      range(counts.sent),
    );
    const changes = delivered.filter(({ colour }, i) => i && colour !== delivered[i - 1].colour);
    assert.equal(changes.length, cuts.length);
    for (const [i, { n }] of changes.entries()) {
      assert.ok(n >= cuts[i].earliest && n <= cuts[i].latest, `${n}: ${JSON.stringify(cuts[i])}`);
    }
  });

  const FIRST = { ...IN_TURN, ...only("red"), ...withHeader("1") };
  const RESHAPED = { ...WITH_METADATA, ...withHeader("2") };

  it("keep their transformer and parameters, across a restart", async (t) => {
    const own = await startDaemon(t);
    const { put, webhook, controls } = await createRoute(t, own, { ...FIRST, ...STOPPED });
    await put(...bothColours(0));
    await controls.update({ ...only("blue"), ...RESHAPED });
    await put(...bothColours(1));
    await own.restart();
    await controls.resume();
    await controls.caughtUp();

    assert.deepEqual(webhook.calls.map(appearance), [
      ["red 0", "RAW", "1"],
      ["blue 1", "WITH_METADATA", "2"],
    ]);
  });

  it("never share a call when their parameters differ", async (t) => {
    const input = { ...FIFO, ...STOPPED, ...only("red"), ...withHeader("1") };
    const { put, webhook, controls } = await createRoute(t, daemon, input);
    await put(...bothColours(0), ...bothColours(1));
    await controls.update({ ...only("blue"), ...withHeader("2") });
    await put(...bothColours(2), ...bothColours(3));
    await controls.resume();
    await controls.caughtUp();

    assert.deepEqual(
      webhook.calls.map(({ json, headers }) => [...labels(json), headers["x-version"]]),
      [
        ["red 0", "red 1", "1"],
        ["blue 2", "blue 3", "2"],
      ],
    );
  });

  it("hold for a redriven event", async (t) => {
    const input = { ...FIRST, ...retrying(0) };
    const { put, webhook, controls } = await createRoute(t, daemon, input, atFirst(400));
    await put(...bothColours(0));
    await controls.waitForFailures(1);
    await controls.update({ ...only("blue"), ...RESHAPED });
    await controls.redrive();
    const [, again] = await webhook.waitForCalls(2);
    assert.deepEqual(appearance(again), ["red 0", "RAW", "1"]);
  });

  it("do not start when only the transformer and parameters change", async (t) => {
    const answer = gate();
    const { put, webhook, controls } = await createRoute(t, daemon, FIRST, atFirst(answer));
    await put(...bothColours(0), ...bothColours(1));
    await webhook.waitForCalls(1);
    await controls.update(RESHAPED);
    answer.open(500);
    await controls.caughtUp();

    assert.deepEqual(webhook.calls.map(appearance), [
      ["red 0", "RAW", "1"],
      ["red 0", "WITH_METADATA", "2"],
      ["red 1", "WITH_METADATA", "2"],
    ]);
  });

  it("do not start when the same filters come in another order, or with Language", async (t) => {
    const two = filtering({ DATA: { colour: ["red"] }, SYSTEM_METADATA: { EventGroupId: ["g"] } });
    const { put, webhook, controls } = await createRoute(t, daemon, {
      ...FIRST,
      ...two,
      ...STOPPED,
    });
    await put(...bothColours(0));
    const Filters = [...two.FilterConfiguration.Filters].reverse();
    const FilterConfiguration = { Language: "EVENT_BRIDGE_PATTERN", Filters };
    await controls.update({ FilterConfiguration, ...RESHAPED, State: "RUNNING" });
    await controls.caughtUp();
    assert.deepEqual(webhook.calls.map(appearance), [["red 0", "WITH_METADATA", "2"]]);
  });
});
