// A segment file, to damage. storage/segment.h gives the layout.
import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { segmentFiles } from "./faults.js";

/** Places in a stored block. */
export const AT = { checksum: 0, magic: 8, firstOffset: 32, endOffset: 40, frameBytes: 68 };
const HEADER_BYTES = 72;

/** Changes one byte in place, so a daemon may be reading the file. A second call undoes it. */
export function flipByte(path, position) {
  const file = openSync(path, "r+");
  const byte = Buffer.alloc(1);
  assert.equal(readSync(file, byte, 0, 1, position), 1);
  writeSync(file, Buffer.of(~byte[0]), 0, 1, position);
  closeSync(file);
}

/** Its `blocks` have a `position` and a `size` in bytes, and the offsets `first` and `last`. */
export class Segment {
  blocks = [];

  /** The last segment of the newest bus, which must be whole. */
  constructor(daemon) {
    const byNumber = new Intl.Collator("en", { numeric: true }).compare;
    this.file = segmentFiles(daemon).sort(byNumber).at(-1);
    this.path = join(daemon.data, this.file);
    const bytes = readFileSync(this.path);
    for (let position = 0; position < bytes.length; position += this.blocks.at(-1).size) {
      const header = bytes.subarray(position, position + HEADER_BYTES);
      assert.equal(header.toString("latin1", AT.magic, AT.magic + 4), "TRSB");
      this.blocks.push({
        position,
        size: HEADER_BYTES + header.readUInt32LE(AT.frameBytes),
        first: Number(header.readBigUInt64LE(AT.firstOffset)),
        last: Number(header.readBigUInt64LE(AT.endOffset)) - 1,
      });
    }
  }

  blockOf(offset) {
    return this.blocks.find(({ last }) => offset <= last);
  }

  /** Flips a byte in the block that holds this event: by default, among its records. */
  flip(offset, at) {
    const { position, size } = this.blockOf(offset);
    flipByte(this.path, position + (at ?? size >> 1));
  }
}
