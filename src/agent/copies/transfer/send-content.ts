import type { BigIntStats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import pLimit from "p-limit";
import pMap from "p-map";
import { hashOf, isZeros, runsOf, withChunk } from "./blocks.js";
import type { Connection } from "./connection.js";
import { BLOCK_BYTES, CHUNK_BYTES } from "./limits.js";
import type { Meter } from "./meter.js";
import type { ResultOf } from "./wire.js";

const CHUNKS_IN_FLIGHT = 8;

interface OpenPair {
  readonly source: FileHandle;
  readonly twin: ResultOf<"open">;
  readonly sparse: boolean;
}

/** Makes twins' content equal to their files', sending only the blocks that differ. */
export class ContentSender {
  private readonly limitChunks = pLimit(CHUNKS_IN_FLIGHT);

  constructor(
    private readonly connection: Connection,
    private readonly meter: Meter,
  ) {}

  /** Gives the number of the twin, which is still open. */
  async send(source: FileHandle, stats: BigIntStats, path: string): Promise<number> {
    const sizeBytes = Number(stats.size);
    // Zeros in a file without holes are room that the service has reserved, so they are written out.
    const sparse = stats.blocks * 512n < stats.size;
    const pair = { source, sparse, twin: await this.connection.ask({ type: "open", path, sparse, sizeBytes }) };
    function* offsets(): Generator<number> {
      for (let offset = 0; offset < sizeBytes; offset += CHUNK_BYTES) yield offset;
    }
    const sendChunk = (offset: number): Promise<void> =>
      this.limitChunks(() => this.sendChunk(pair, offset, Math.min(CHUNK_BYTES, sizeBytes - offset)));
    await pMap(offsets(), sendChunk, { concurrency: CHUNKS_IN_FLIGHT });
    return pair.twin.file;
  }

  private async sendChunk({ source, twin, sparse }: OpenPair, offset: number, length: number): Promise<void> {
    const { connection, meter } = this;
    const { file } = twin;
    connection.signal.throwIfAborted();
    const { hashes } =
      offset < twin.sizeBytes ? await connection.ask({ type: "hash", file, offset, length }) : { hashes: [] };
    await withChunk(source, offset, length, async (data) => {
      const differs = (block: Buffer, index: number): boolean =>
        index < hashes.length ? hashOf(block) !== hashes[index] : !(sparse && isZeros(block));
      let unchangedBytes = length;
      for (const [start, end] of runsOf(data, BLOCK_BYTES, differs)) {
        for (let at = start; at < end; ) {
          const piece = data.subarray(at, Math.min(end, at + meter.pieceBytes));
          await connection.ask({ type: "write", file, offset: offset + at }, piece);
          meter.advance(piece.length);
          unchangedBytes -= piece.length;
          at += piece.length;
        }
      }
      meter.advance(unchangedBytes);
    });
  }
}
