// Where on the disk each part of a file lies. Two files that have a part in the same place have the same bytes there.
import { fiemap } from "../files/system-calls.js";
import { addRun, type Run } from "../files/tags.js";

const HEAD_BYTES = 32;
const EXTENT_BYTES = 56;
const EXTENTS_ASKED = 4096;
const SYNC_FIRST = 1;
const [LAST, UNWRITTEN, MERGED, SHARED] = [0x1, 0x800, 0x1000, 0x2000];
/** An extent with any other flag is compressed, inline or not yet placed, so its place says nothing. */
const PLAIN_FLAGS = LAST | MERGED | SHARED;
const ZEROS = Number.NEGATIVE_INFINITY;
const UNKNOWN = Number.NaN;

/** Each stretch ends at `ends[i]`, and lies `shifts[i]` further on the disk than in the file. The last has no end. */
export interface Extents {
  readonly ends: number[];
  readonly shifts: number[];
}

const request = Buffer.alloc(HEAD_BYTES + EXTENT_BYTES * EXTENTS_ASKED);
const numberAt = (at: number): number => request.readUInt32LE(at) + request.readUInt32LE(at + 4) * 2 ** 32;

function extend({ ends, shifts }: Extents, end: number, shift: number): void {
  if (end <= (ends.at(-1) ?? 0)) return;
  if (Object.is(shifts.at(-1), shift)) ends.pop();
  else shifts.push(shift);
  ends.push(end);
}

export function extentsOf(file: number): Extents {
  const extents: Extents = { ends: [], shifts: [] };
  for (let isWhole = false; !isWhole; ) {
    request.writeBigUInt64LE(BigInt(extents.ends.at(-1) ?? 0), 0);
    request.writeBigUInt64LE(2n ** 62n, 8);
    request.writeUInt32LE(SYNC_FIRST, 16);
    request.writeUInt32LE(EXTENTS_ASKED, 24);
    fiemap(file, request);
    const count = request.readUInt32LE(20);
    for (let at = HEAD_BYTES; at < HEAD_BYTES + count * EXTENT_BYTES; at += EXTENT_BYTES) {
      const [start, place, length] = [numberAt(at), numberAt(at + 8), numberAt(at + 16)];
      const flags = request.readUInt32LE(at + 40) & ~PLAIN_FLAGS;
      extend(extents, start, ZEROS);
      const isPlain = flags === 0 && Number.isSafeInteger(place);
      extend(extents, start + length, isPlain ? place - start : flags === UNWRITTEN ? ZEROS : UNKNOWN);
    }
    isWhole = count === 0;
  }
  extend(extents, Number.POSITIVE_INFINITY, ZEROS);
  return extents;
}

/** The bytes that are not known to be the same in both. */
export function differences(a: Extents, b: Extents): Run[] {
  const runs: Run[] = [];
  for (let [start, inA, inB] = [0, 0, 0]; start < Number.POSITIVE_INFINITY; ) {
    const [endA = Number.POSITIVE_INFINITY, endB = Number.POSITIVE_INFINITY] = [a.ends[inA], b.ends[inB]];
    const end = Math.min(endA, endB);
    if (a.shifts[inA] !== b.shifts[inB]) addRun(runs, start, end);
    if (endA === end) inA += 1;
    if (endB === end) inB += 1;
    start = end;
  }
  return runs;
}

export function areSame(a: Extents, b: Extents): boolean {
  const agrees = (end: number, index: number): boolean =>
    end === b.ends[index] && Object.is(a.shifts[index], b.shifts[index]);
  return a.ends.length === b.ends.length && a.ends.every(agrees);
}
