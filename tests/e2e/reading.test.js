import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  ingestionTime,
  jsonEntry,
  missingArn,
  publish,
  range,
  readBus,
  sequenceNumber,
} from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { callTrestle, timestamp } from "./support/signed.js";
import { waitPast } from "./support/wait.js";

describe("ReadEvents", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  async function busWith(values) {
    const bus = await createBus(daemon);
    await publish(
      daemon,
      bus,
      values.map((value) => jsonEntry(value)),
    );
    return bus;
  }

  async function read(bus, input) {
    const reply = await callTrestle(daemon, "ReadEvents", { EventBusArn: bus, ...input });
    return [reply.Events.map((text) => JSON.parse(text).Data), reply.NextSequenceNumber];
  }

  it("starts at the oldest event, 100 to a page", async () => {
    const bus = await busWith(range(103));
    assert.deepEqual(await read(bus), [range(100), sequenceNumber(100)]);
    const page = await read(bus, { FromSequenceNumber: sequenceNumber(100), MaxResults: 2 });
    assert.deepEqual(page, [[100, 101], sequenceNumber(102)]);
  });

  it("starts some events before the end, or at the end to follow the bus", async () => {
    const bus = await busWith(range(5));
    assert.deepEqual(await read(bus, { Last: 2 }), [[3, 4], sequenceNumber(5)]);
    assert.deepEqual(await read(bus, { Last: 99 }), [range(5), sequenceNumber(5)]);
    assert.deepEqual(await read(bus, { Last: 0 }), [[], sequenceNumber(5)]);

    await publish(daemon, bus, [jsonEntry("new")]);
    const page = await read(bus, { FromSequenceNumber: sequenceNumber(5) });
    assert.deepEqual(page, [["new"], sequenceNumber(6)]);
  });

  it("starts at a time, inclusively", async () => {
    const bus = await busWith(["old"]);
    await waitPast(Date.now());
    await publish(daemon, bus, [jsonEntry("new")]);
    const time = ingestionTime((await readBus(daemon, bus))[1]).getTime();

    assert.deepEqual(await read(bus, { FromTime: timestamp(time) }), [["new"], sequenceNumber(2)]);
    assert.deepEqual(await read(bus, { FromTime: timestamp(time + 1) }), [[], sequenceNumber(2)]);
  });

  it("ends a page early when events are large", async () => {
    const bus = await createBus(daemon);
    for (const letter of "abcde") await publish(daemon, bus, [jsonEntry(letter.repeat(600_000))]);

    const [page, next] = await read(bus);
    assert.ok(page.length === 1 || page.length === 2, `${page.length} events`);
    assert.equal(next, sequenceNumber(page.length));
  });

  it("refuses two starting places, a bad number and a missing bus", async () => {
    const bus = await createBus(daemon);
    await refused(read(bus, { Last: 1, FromTime: timestamp(0) }), "InvalidInput", /Last/);
    await refused(read(bus, { FromSequenceNumber: "7" }), "InvalidInput", /fromSequenceNumber/);
    await refused(read(bus, { Last: -1 }), "InvalidInput", /last/i);
    await refused(read(missingArn(bus)), "ResourceNotFound");
  });
});
