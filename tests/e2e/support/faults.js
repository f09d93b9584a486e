// What the tests of crashes, damage, full disks and moved clocks share.
import { createHash, randomInt } from "node:crypto";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { sequenceNumber } from "./bus.js";
import { callTrestle } from "./signed.js";

export const SEED = process.env.TRESTLE_SEED ?? String(randomInt(2 ** 32));

/** Random choices that follow from SEED and `stream`, whatever other streams do. */
export class Random {
  #draws = 0;

  constructor(stream) {
    this.stream = stream;
  }

  bytes(outputLength) {
    const hash = createHash("shake128", { outputLength });
    return hash.update(`${SEED} ${this.stream} ${this.#draws++}`).digest();
  }

  below(limit) {
    return this.bytes(6).readUIntLE(0, 6) % limit;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }
}

/**
 * The loader fills in $LIB. The faketime program is no use: it would not pass signals on, and it
 * fails if a process that had its id has left a semaphore behind.
 */
export const FAKETIME_LIBRARY = "/usr/$LIB/faketime/libfaketimeMT.so.1";

/** The daemon's environment with a library preloaded, which ASan would otherwise refuse. */
export function preloading(library) {
  const options = [process.env.ASAN_OPTIONS, "verify_asan_link_order=0"];
  return { LD_PRELOAD: library, ASAN_OPTIONS: options.filter(Boolean).join(":") };
}

/** Yields the events from `offset` on, a page in memory at a time. */
export async function* eventsFrom(daemon, EventBusArn, offset = 0) {
  let FromSequenceNumber = sequenceNumber(offset);
  for (;;) {
    const input = { EventBusArn, FromSequenceNumber, MaxResults: 10_000 };
    const page = await callTrestle(daemon, "ReadEvents", input);
    if (page.Events.length === 0) return;
    for (const text of page.Events) yield JSON.parse(text);
    FromSequenceNumber = page.NextSequenceNumber;
  }
}

/** The files under `folder`, as sorted relative paths. */
export function filesUnder(folder) {
  const entries = readdirSync(folder, { withFileTypes: true });
  const below = ({ name }) => filesUnder(join(folder, name)).map((file) => join(name, file));
  return entries.flatMap((entry) => (entry.isDirectory() ? below(entry) : entry.name)).sort();
}

/** The name of the audit log's folder. */
export const AUDIT_LOG = String(2n ** 62n + 2n);

/** The segment files of the daemon's buses and queues, oldest first within each. */
export function segmentFiles(daemon) {
  return filesUnder(daemon.data).filter((file) => file.endsWith(".seg") && !file.includes(AUDIT_LOG));
}

/** `{file: {size, digest}}` for the files under `folder`. */
export function inventory(folder) {
  const describe = (path) => ({
    size: statSync(path).size,
    digest: createHash("sha1").update(readFileSync(path)).digest("hex"),
  });
  return Object.fromEntries(filesUnder(folder).map((file) => [file, describe(join(folder, file))]));
}
