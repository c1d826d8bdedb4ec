import { hash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import pLimit from "p-limit";
import { BLOCK_BYTES, CHUNK_BYTES } from "./limits.js";

const ZEROS = Buffer.alloc(BLOCK_BYTES);
const HASH_OF_ZEROS = hash("sha256", ZEROS, "base64");
/** Fresh buffers cost more in page faults and collections than the copying does. Weak, so that an idle agent has none. */
const spareBuffers: WeakRef<Buffer>[] = [];

/** Node has four threads for all file work. Syncs can be slow, so they leave one for the rest of the agent. */
export const limitSyncs = pLimit(3);

export function blocksOf(data: Buffer, blockBytes: number = BLOCK_BYTES): Buffer[] {
  return Array.from({ length: Math.ceil(data.length / blockBytes) }, (_, index) =>
    data.subarray(index * blockBytes, (index + 1) * blockBytes),
  );
}

export function isZeros(block: Buffer): boolean {
  return block.equals(ZEROS.subarray(0, block.length));
}

export function hashOf(block: Buffer): string {
  return block.equals(ZEROS) ? HASH_OF_ZEROS : hash("sha256", block, "base64");
}

/** Lends `use` up to a chunk of the file: less than `length` only where the file ends. */
export async function withChunk<T>(
  file: FileHandle,
  offset: number,
  length: number,
  use: (data: Buffer) => T | Promise<T>,
): Promise<T> {
  let buffer: Buffer | undefined;
  while (!buffer && spareBuffers.length > 0) buffer = spareBuffers.pop()?.deref();
  buffer ??= Buffer.allocUnsafeSlow(CHUNK_BYTES);
  let filled = 0;
  while (filled < length) {
    const { bytesRead } = await file.read(buffer, filled, length - filled, offset + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  const result = await use(buffer.subarray(0, filled));
  // After a failure it is not lent again, since a socket may still be reading it.
  spareBuffers.push(new WeakRef(buffer));
  return result;
}

/** The stretches of `data`, as start and end, that are made of neighbouring wanted blocks. */
export function runsOf(
  data: Buffer,
  blockBytes: number,
  isWanted: (block: Buffer, index: number) => boolean,
): [start: number, end: number][] {
  const runs: [number, number][] = [];
  for (const [index, block] of blocksOf(data, blockBytes).entries()) {
    if (!isWanted(block, index)) continue;
    const [start, last] = [index * blockBytes, runs.at(-1)];
    if (last?.[1] === start) last[1] += block.length;
    else runs.push([start, start + block.length]);
  }
  return runs;
}
