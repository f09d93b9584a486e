// The steps that most stories share. A `bus` is an ARN, so it stays good across restarts.
import assert from "node:assert/strict";
import { ACCOUNT } from "./client.js";
import { callTrestle } from "./signed.js";
import { waitPast } from "./wait.js";

export const roleArn = (account = ACCOUNT) => `arn:aws:iam::${account}:role/delivery`;
export const ROLE_ARN = roleArn();
export const FROM_HORIZON = {
  StartingPosition: "POINT_IN_TIME",
  PointInTimeConfiguration: { PointType: "HORIZON" },
};

let names = 0;
export const uniqueName = (prefix) => `${prefix}-${++names}`;

/** `[0, 1, ..., count - 1]` */
export const range = (count) => Array.from({ length: count }, (_, i) => i);

/** The SequenceNumber of a bus's event number `offset`, counted from 0. */
export const sequenceNumber = (offset) => String(10n ** 19n + BigInt(offset));

/** Creates a bus with a name of its own, and returns its ARN. */
export async function createBus(daemon, input = {}) {
  return (await daemon.client.createEventBus({ Name: uniqueName("bus"), ...input })).EventBusArn;
}

/** The input of a CreateSubscriber call that delivers to `url`. */
export function subscriberInput(bus, url, { InvokeConfiguration, ...input } = {}) {
  return {
    Name: uniqueName("subscriber"),
    EventBusArn: bus,
    InvokeConfiguration: { RoleArn: ROLE_ARN, TargetArn: url, ...InvokeConfiguration },
    ...input,
  };
}

/** Creates a subscriber that delivers to `url`, and returns its ARN. */
export async function subscribe(daemon, bus, url, input) {
  const InvokeConfiguration = { RoleArn: roleArn(daemon.account), ...input?.InvokeConfiguration };
  const request = subscriberInput(bus, url, { ...input, InvokeConfiguration });
  return (await daemon.client.createSubscriber(request)).SubscriberArn;
}

/** A PutRawEvents entry. `data` is text or bytes, sent as it is. */
export function rawEntry(data, { type = "application/json", group, id, metadata } = {}) {
  return {
    Data: Buffer.from(data),
    Metadata: metadata,
    SystemMetadata: { ContentType: type, EventGroupId: group, DeduplicationId: id },
  };
}

/** A PutRawEvents entry that holds `value` as JSON. The options are those of rawEntry(). */
export const jsonEntry = (value, options) => rawEntry(JSON.stringify(value), options);

/** Publishes raw entries, 100 to a request, and expects none to fail. Returns their results. */
export async function publish(daemon, bus, entries, input = {}) {
  const results = [];
  for (let start = 0; start < entries.length; start += 100) {
    const Entries = entries.slice(start, start + 100);
    const reply = await daemon.client.putRawEvents({ EventBusArn: bus, Entries, ...input });
    assert.equal(reply.FailedEntryCount, 0, JSON.stringify(reply.Entries));
    results.push(...reply.Entries);
  }
  return results;
}

/** Every event of the bus as WITH_METADATA JSON text, which holds the payload byte for byte. */
export async function readBusText(daemon, bus) {
  const pages = [];
  const input = { EventBusArn: bus, MaxResults: 10_000 };
  for (;;) {
    const { Events, NextSequenceNumber } = await callTrestle(daemon, "ReadEvents", input);
    if (Events.length === 0) return pages.flat();
    pages.push(Events);
    input.FromSequenceNumber = NextSequenceNumber;
  }
}

/** Every event of the bus as `{Data, Metadata, SystemMetadata}`. */
export async function readBus(daemon, bus) {
  return (await readBusText(daemon, bus)).map((text) => JSON.parse(text));
}

/** The payloads of all events of the bus. */
export async function readData(daemon, bus) {
  return (await readBus(daemon, bus)).map((event) => event.Data);
}

/** When an event that was read or delivered with its metadata was accepted. */
export const ingestionTime = (event) => new Date(event.SystemMetadata["aws:IngestionTime"]);

/** An ARN like `arn`, of something that does not exist. */
export const missingArn = (arn) => arn.replace(/[a-z0-9]{25}$/, "0".repeat(25));

export function setDeduplicationWindow(daemon, bus, seconds) {
  const input = { EventBusArn: bus, DeduplicationWindowInSeconds: seconds };
  return callTrestle(daemon, "UpdateBusSettings", input);
}

/** Publishes two events, and returns a time between them, as text. */
export async function publishAround(daemon, bus, before, after) {
  await publish(daemon, bus, [jsonEntry(before)]);
  const time = Date.now() + 1;
  await waitPast(time);
  await publish(daemon, bus, [jsonEntry(after)]);
  return new Date(time).toISOString();
}
