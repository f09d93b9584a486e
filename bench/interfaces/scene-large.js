// @ts-check
// Events of almost 1 MiB, through each way in and out.
import assert from "node:assert/strict";
import {
  FROM_HORIZON,
  createBus,
  publish,
  range,
  rawEntry,
  subscribe,
} from "../../tests/e2e/support/bus.js";
import { forEach, gather, hasEachOf, linesOf, padding, startSink, timeView } from "./steps.js";

const PADDING_BYTES = 1_040_000;

/** @type {import("./stage.js").Scene} */
export const large = {
  unit: "events of 1 MiB",
  size: 100,
  async play(s, count) {
    const pad = padding(PADDING_BYTES);
    /** @param {number} n */
    const textOf = (n) => `{"n":${n},"pad":"${pad}"}`;
    /** @param {{n: number, pad: string}[]} events */
    const areWhole = (events) => {
      assert.ok(events.every((event) => event.pad === pad));
      hasEachOf(count)(events.map(({ n }) => n));
    };
    /** @param {string} path */
    const fileIsWhole = (path) => areWhole(linesOf(path).map((line) => JSON.parse(line)));

    const EventBusArn = await createBus(s.daemon, { Name: "large" });
    await s.timeOnce("PutRawEvents", () =>
      forEach(count, (n) => publish(s.daemon, EventBusArn, [rawEntry(textOf(n))])),
    );
    await s.timeOnce("Classic PutEvents", () =>
      forEach(count, async (n) => {
        const Entries = [{ Source: "shop", DetailType: "Placed", Detail: textOf(n) }];
        assert.equal((await s.classic.putEvents({ Entries })).FailedEntryCount, 0);
      }),
    );
    await s.timeOnce(
      "ReadEvents",
      () => gather("Events", (page) => s.call("ReadEvents", { EventBusArn, ...page })),
      (events) => areWhole(events.map((event) => JSON.parse(event).Data)),
    );
    const sink = await startSink(s);
    await s.timeOnce(
      "Delivery to a webhook",
      () =>
        subscribe(s.daemon, EventBusArn, sink.url, FROM_HORIZON).then(() => sink.receive(count)),
      hasEachOf(count),
    );

    const { QueueUrl } = await s.sqs.createQueue({ QueueName: "large" });
    await s.timeOnce("SendMessage", () =>
      forEach(count, (n) => s.sqs.sendMessage({ QueueUrl, MessageBody: textOf(n) })),
    );
    await s.timeOnce(
      "ReceiveMessage",
      () => forEach(count, () => s.sqs.receiveMessage({ QueueUrl, VisibilityTimeout: 600 })),
      (replies) =>
        areWhole(range(count).map((n) => JSON.parse(`${replies[n].Messages?.[0].Body}`))),
    );

    await s.timeOnce("trestle read", () => s.command("read", "large"), fileIsWhole);
    const lines = await s.timeOnce("trestle export", () => s.command("export", "large"));
    await createBus(s.daemon, { Name: "copy" });
    await s.timeOnce(
      "trestle import",
      () => s.command("import", "copy", lines),
      async () => fileIsWhole(await s.command("read", "copy")),
    );
    const tab = await (await s.openConsole()).signIn();
    await timeView(s, tab, "events", { bus: EventBusArn }, pad.slice(0, 20));
  },
};
