// Secrets that a test plants, and then searches a data folder for.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createAccount, createKey } from "./accounts.js";
import { createBus, publish, rawEntry, readBusText, subscribe } from "./bus.js";
import { ROOT_KEY } from "./client.js";
import { filesUnder } from "./faults.js";
import { deadLettersTo as failuresTo, subscribeQueue } from "./queue-route.js";
import { NO_LEASE, createFifoQueue, createQueue, deadLettersTo, stringAttribute } from "./queue.js";
import { callTrestle } from "./signed.js";
import { Controls, filtering, retrying } from "./subscriber.js";
import { KiB } from "./usage.js";
import { waitUntil } from "./wait.js";
import { startWebhook } from "./webhook.js";

const BINARY = "application/octet-stream";
const BLANK = Buffer.alloc(64 * KiB);

/** A file without its long runs of zeros, which are most of a journal. */
function readWritten(path) {
  const bytes = readFileSync(path);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += BLANK.length) {
    const chunk = bytes.subarray(at, at + BLANK.length);
    if (!chunk.equals(BLANK)) chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** How the bytes look as they are, in hex, and in base64 wherever they start. */
function formsOf(bytes) {
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip).toString("base64").slice(0, -4));
  return [bytes, bytes.toString("hex"), bytes.toString("hex").toUpperCase(), ...base64];
}

export class Markers {
  #planted = new Map();

  /** Notes text or bytes under a name, and returns them. */
  note(name, secret) {
    this.#planted.set(name, Buffer.from(secret).subarray(0, 48));
    return secret;
  }

  text(name) {
    return this.note(name, randomBytes(16).toString("hex"));
  }

  /** So many that a block which holds them is stored as it is, with the text around them. */
  bytes(name) {
    return this.note(name, randomBytes(24 * KiB));
  }

  /** Expects none in any file under the daemon's data folder, nor in what it has printed. */
  assertHidden(daemon) {
    const files = filesUnder(daemon.data).map((file) => [
      file,
      readWritten(join(daemon.data, file)),
    ]);
    const found = [...files, ["the output", Buffer.from(daemon.stdout + daemon.stderr)]].flatMap(
      ([file, content]) =>
        [...this.#planted]
          .filter(([, secret]) => formsOf(secret).some((form) => content.includes(form)))
          .map(([name]) => `${name} in ${file}`),
    );
    assert.deepEqual(found, []);
  }
}

async function plantSubscribers(scope, daemon, bus, markers) {
  const reply = { status: 400, body: markers.text("a target's reply") };
  const webhook = await startWebhook(scope, () => reply);
  const url = `${webhook.url}/${markers.text("a URL's path")}?key=${markers.text("a URL's query")}`;
  const HttpParameters = { HeaderParameters: { "X-Key": markers.text("a header") } };
  const types = {
    ContentType: [BINARY, "application/eventbridge+json", markers.text("a filter")],
  };
  const input = {
    ...retrying(0),
    ...filtering({ SYSTEM_METADATA: types }),
    InvokeConfiguration: { HttpParameters },
  };
  const failing = new Controls(daemon, await subscribe(daemon, bus, url, input));
  const secret = markers.note("a signing secret", randomBytes(32));
  await failing.set({ SigningSecret: `whsec_${secret.toString("base64")}` });

  const [target, inbox, dead] = await Promise.all(
    [createBus, createQueue, createQueue].map((f) => f(daemon)),
  );
  const EventBusV2Parameters = { Metadata: { via: markers.text("a forward's metadata") } };
  await subscribe(daemon, bus, target, { InvokeConfiguration: { EventBusV2Parameters } });
  await subscribeQueue(bus, inbox);
  await subscribe(daemon, bus, url, { ...retrying(0), ...failuresTo(dead) });
  return { failing, target, inbox, dead };
}

async function plantEvents(daemon, bus, markers) {
  const entry = rawEntry(markers.bytes("a payload"), {
    type: BINARY,
    group: markers.text("an event's group"),
    id: markers.text("an event's deduplication id"),
    metadata: { [markers.text("a metadata key")]: markers.text("a metadata value") },
  });
  await publish(daemon, bus, [entry]);
  const Detail = JSON.stringify({ card: markers.text("a detail") });
  const Entries = [
    { Source: markers.text("a source"), DetailType: markers.text("a type"), Detail },
  ];
  await daemon.client.putEvents({ EventBusArn: bus, Entries });
}

/** Returns the queue in which the message ends as a dead letter. */
async function plantMessage(daemon, markers) {
  const dead = await createFifoQueue(daemon);
  const queue = await createFifoQueue(daemon, deadLettersTo(dead));
  await queue.send(markers.text("a message's body"), {
    MessageGroupId: markers.text("a message's group"),
    MessageDeduplicationId: markers.text("a message's deduplication id"),
    MessageAttributes: {
      [markers.text("an attribute's name")]: stringAttribute(markers.text("an attribute")),
      binary: { DataType: "Binary", BinaryValue: markers.bytes("a binary attribute") },
    },
  });
  await waitUntil("it is a dead letter", async () => {
    await queue.receive(NO_LEASE);
    return (await dead.counts()).visible === 1;
  });
  return dead;
}

/**
 * Puts a secret of every kind everywhere that a daemon keeps one. Returns the `markers`, and
 * `readBack()`, which gives the events, messages and failures as the API shows them.
 */
export async function plantSecrets(scope, daemon) {
  const markers = new Markers();
  markers.note("root's secret key", ROOT_KEY.secretAccessKey);
  const account = await createAccount(daemon);
  markers.note("a first secret key", account.key.SecretAccessKey);
  markers.note("a second secret key", (await createKey(account)).key.SecretAccessKey);

  const bus = await createBus(daemon);
  const { failing, target, inbox, dead } = await plantSubscribers(scope, daemon, bus, markers);
  await plantEvents(daemon, bus, markers);
  const queues = [inbox, dead, await plantMessage(daemon, markers)];
  await failing.waitForFailures(2);
  for (const queue of [inbox, dead]) await queue.waitForCounts({ visible: 2 });
  await waitUntil(
    "both are forwarded",
    async () => (await readBusText(daemon, target)).length === 2,
  );

  const peek = ({ url }) =>
    callTrestle(daemon, "PeekMessages", { QueueUrl: url, MaxNumberOfMessages: 10 });
  const readBack = () =>
    Promise.all([
      ...[bus, target].map((arn) => readBusText(daemon, arn)),
      ...queues.map(peek),
      failing.failures(),
      failing.describe(),
      account.client.listEventBuses({}).then(({ EventBuses }) => EventBuses),
    ]);
  return { markers, readBack };
}
