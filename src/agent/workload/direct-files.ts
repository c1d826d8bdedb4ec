import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { z } from "zod";
import { succeeds } from "./host.js";

/** A run of a stream's bytes in one file. */
export interface Piece {
  readonly path: string;
  /** Of its first byte, in the stream and in the file. */
  readonly offset: number;
  readonly position: number;
  readonly bytes: number;
  readonly isDirect: boolean;
}

/** The stream's offset of the file's first byte, and the position in the file before which all has been dropped. */
const extentSchema = z.object({ base: z.int().nonnegative(), start: z.int().nonnegative() });
type Extent = z.infer<typeof extentSchema>;
type Known = Extent & { readonly size: number };

const BYTES_PER_BLOCK = 512;

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * Release 0.1.0 gave a workload one file for each stream, with a `.extent` beside it. A workload that it started
 * writes there for as long as it runs, so old output is dropped by punching a hole.
 */
export class DirectFiles {
  private readonly known = new Map<string, Known>();

  constructor(private readonly fallocate: string) {}

  pieceOf(path: string): Piece[] {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat) return [];
    const { size, blocks } = stat;
    let known = this.known.get(path) ?? { ...readExtent(path, size - blocks * BYTES_PER_BLOCK), size: 0 };
    const before = Math.max(known.start, known.size);
    // The workload has opened /dev/stdout afresh, which empties the file.
    if (size < before) known = this.save(path, { base: known.base + before, start: 0, size });
    this.known.set(path, { ...known, size });
    return [
      { path, offset: known.base + known.start, position: known.start, bytes: size - known.start, isDirect: true },
    ];
  }

  async drop({ path, offset, position, bytes }: Piece, count: number): Promise<void> {
    const extent = { base: offset - position, start: position + Math.min(bytes, count), size: position + bytes };
    if (extent.start === position) return;
    this.save(path, extent);
    const punched = await succeeds([this.fallocate, "--punch-hole", "--offset=0", `--length=${extent.start}`, path]);
    // This file system has no holes.
    if (!punched && sizeOf(path) > 0) truncateSync(path);
    // Again, since a full disk has room for it now.
    this.pieceOf(path);
    this.save(path, this.known.get(path) ?? extent);
  }

  remove(path: string): void {
    this.known.delete(path);
    for (const file of [path, `${path}.extent`]) rmSync(file, { force: true });
  }

  private save(path: string, known: Known): Known {
    this.known.set(path, known);
    try {
      writeFileSync(`${path}.extent`, JSON.stringify({ base: known.base, start: known.start }), { mode: 0o600 });
    } catch {
      // The disk is full. It holds in memory, and can be rebuilt.
    }
    return known;
  }
}

/** A damaged extent is rebuilt from the size of the hole. */
function readExtent(path: string, holeBytes: number): Extent {
  if (!statSync(`${path}.extent`, { throwIfNoEntry: false })) return { base: 0, start: 0 };
  try {
    return extentSchema.parse(JSON.parse(readFileSync(`${path}.extent`, "utf8")));
  } catch {
    // The file system's own blocks count too, so a little more is given up.
    return { base: 0, start: holeBytes > 0 ? Math.min(sizeOf(path), holeBytes + 32 * BYTES_PER_BLOCK) : 0 };
  }
}
