import { readFileSync, renameSync, statfsSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../model/errors.js";
import { LOG_STREAMS, type LogStream } from "../../model/workload.js";
import type { LogChunk } from "./contract.js";
import { succeeds } from "./host.js";

/** Kept beside a stream's file once any of it has been dropped. */
interface Extent {
  /** The stream's offset of the file's first byte. It moves only when the file is emptied. */
  readonly base: number;
  /** The position in the file before which everything has been dropped. */
  readonly start: number;
}

/** Rotation keeps this much of the cap, so that it does not run again at once. */
const KEPT_FRACTION = 0.75;
/** A reader that has not come back for this long is taken to be gone. */
const HOLD_MS = 600_000;
const TAIL_BYTES = 2048;
const TAIL_LINES = 10;

/**
 * Workloads append to these files themselves. Rotation punches a hole over the oldest part, so the writer is never
 * disturbed, nothing is copied, and a byte's position never changes.
 */
export class Logs {
  readonly #folder: string;
  readonly #capBytes: number;
  readonly #fallocate: string;
  readonly #sizes = new Map<string, number>();
  /** The size at which rotation last looked. */
  readonly #rotatedAt = new Map<string, number>();
  readonly #rotating = new Set<string>();
  readonly #holds = new Map<string, { offset: number; until: number }>();

  constructor(folder: string, capBytes: number, fallocate: string) {
    this.#folder = folder;
    this.#capBytes = capBytes;
    this.#fallocate = fallocate;
  }

  paths(log: string): string[] {
    return LOG_STREAMS.map((stream) => this.#path(log, stream));
  }

  async read(log: string, stream: LogStream, offset: number, maxBytes: number): Promise<LogChunk> {
    const path = this.#path(log, stream);
    const file = await open(path, "r").catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (!file) return { offset: Math.max(0, offset), data: Buffer.alloc(0) };
    try {
      for (;;) {
        const { base, start, size } = this.#measure(path);
        const position = Math.max(start, offset < 0 ? size + offset : offset - base);
        const buffer = Buffer.alloc(Math.max(0, Math.min(maxBytes, size - position)));
        const { bytesRead } = await file.read(buffer, 0, buffer.length, position);
        // A rotation meanwhile may have turned these bytes into zeros.
        const after = readExtent(path);
        if (after.base === base && after.start <= position) {
          return { offset: base + position, data: buffer.subarray(0, bytesRead) };
        }
      }
    } finally {
      await file.close();
    }
  }

  /** The last lines of stdout, then those of stderr. */
  async tail(log: string): Promise<string> {
    const chunks = await Promise.all(LOG_STREAMS.map((stream) => this.read(log, stream, -TAIL_BYTES, TAIL_BYTES)));
    const tails = chunks.map(({ data }) => data.toString().trimEnd().split("\n").slice(-TAIL_LINES).join("\n"));
    return tails.filter(Boolean).join("\n");
  }

  /** Keeps rotation from dropping what a reader has yet to read. */
  hold(log: string, stream: LogStream, offset: number): void {
    this.#holds.set(this.#path(log, stream), { offset, until: Date.now() + HOLD_MS });
    this.#rotatedAt.delete(this.#path(log, stream));
  }

  async rotate(log: string): Promise<void> {
    for (const path of this.paths(log)) {
      if (this.#rotating.has(path) || sizeOf(path) === (this.#rotatedAt.get(path) ?? 0)) continue;
      const { base, start, size } = this.#measure(path);
      this.#rotatedAt.set(path, size);
      if (size - start <= this.#capBytes) continue;
      const keptFrom = Math.min(size - Math.floor(this.#capBytes * KEPT_FRACTION), this.#heldFrom(path, base, size));
      if (keptFrom - start < this.#capBytes * (1 - KEPT_FRACTION)) continue;
      this.#rotating.add(path);
      await this.#dropBefore(keptFrom, path, base, size).finally(() => this.#rotating.delete(path));
    }
  }

  async remove(log: string): Promise<void> {
    for (const path of this.paths(log)) {
      this.#sizes.delete(path);
      this.#rotatedAt.delete(path);
      this.#holds.delete(path);
    }
    const paths = this.paths(log).flatMap((path) => [path, extentPath(path)]);
    await Promise.all(paths.map((path) => rm(path, { force: true })));
  }

  /** A workload that opens /dev/stdout afresh empties the file. Offsets then go on from the last size seen. */
  #measure(path: string): Extent & { size: number } {
    let extent = readExtent(path);
    const size = sizeOf(path);
    const before = Math.max(extent.start, this.#sizes.get(path) ?? 0);
    if (size < before) {
      extent = { base: extent.base + before, start: 0 };
      writeExtent(path, extent);
    }
    if (size > 0) this.#sizes.set(path, size);
    else this.#sizes.delete(path);
    return { ...extent, size };
  }

  /** A hold gives way before the unread output takes more of the disk than is left free. */
  #heldFrom(path: string, base: number, size: number): number {
    const hold = this.#holds.get(path);
    if (!hold || hold.until < Date.now()) return size;
    const { bavail, bsize } = statfsSync(path);
    return size - (hold.offset - base) < bavail * bsize ? hold.offset - base : size;
  }

  async #dropBefore(start: number, path: string, base: number, size: number): Promise<void> {
    writeExtent(path, { base, start });
    if (await succeeds([this.#fallocate, "--punch-hole", "--offset=0", `--length=${start}`, path])) return;
    // This file system has no holes.
    if (this.#measure(path).size < size) return;
    truncateSync(path);
    this.#measure(path);
  }

  #path(log: string, stream: LogStream): string {
    return join(this.#folder, `${encodeURIComponent(log)}.${stream}`);
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

function extentPath(path: string): string {
  return `${path}.extent`;
}

function readExtent(path: string): Extent {
  return sizeOf(extentPath(path)) > 0 ? JSON.parse(readFileSync(extentPath(path), "utf8")) : { base: 0, start: 0 };
}

function writeExtent(path: string, extent: Extent): void {
  writeFileSync(`${path}.new`, JSON.stringify(extent), { mode: 0o600 });
  renameSync(`${path}.new`, extentPath(path));
}
