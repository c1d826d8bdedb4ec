// A batch or a snapshot is text with one change a line, cut into gzipped pieces that each fit a request to etcd.
import { StringDecoder } from "node:string_decoder";
import { promisify } from "node:util";
import { constants, gunzip, gzip } from "node:zlib";
import type { Change } from "../../model/change.js";

/** A third of etcd's limit on a request, and a few milliseconds of encoding. */
const PIECE_BYTES = 512 * 1024;

const [compress, expand] = [promisify(gzip), promisify(gunzip)];

export interface Piece {
  readonly value: Buffer;
  readonly textBytes: number;
  readonly isLast: boolean;
}

async function pieceOf(text: Buffer, isLast: boolean): Promise<Piece> {
  return { value: await compress(text, { level: constants.Z_BEST_SPEED }), textBytes: text.length, isLast };
}

/** Each piece is made when it is asked for, so that other work runs in between. A long line spans several. */
export async function* piecesOf(changes: readonly Change[]): AsyncGenerator<Piece> {
  let lines = "";
  let bytes = Buffer.alloc(0);
  for (const [index, { table, key, value }] of changes.entries()) {
    lines += `${JSON.stringify(value === undefined ? [table, key] : [table, key, value])}\n`;
    if (lines.length < PIECE_BYTES && index < changes.length - 1) continue;
    bytes = Buffer.concat([bytes, Buffer.from(lines)]);
    lines = "";
    for (; bytes.length > PIECE_BYTES; bytes = bytes.subarray(PIECE_BYTES))
      yield await pieceOf(bytes.subarray(0, PIECE_BYTES), false);
  }
  yield await pieceOf(bytes, true);
}

/** Puts the pieces of one batch or snapshot together again. */
export class Assembly {
  readonly changes: Change[] = [];
  pieces = 0;
  textBytes = 0;
  private readonly decoder = new StringDecoder();
  private unfinished = "";

  async add(value: Buffer): Promise<void> {
    const text = await expand(value);
    const [first = "", ...rest] = this.decoder.write(text).split("\n");
    const lines = [this.unfinished + first, ...rest];
    this.unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const [table, key, value] = JSON.parse(line);
      this.changes.push({ table, key, value });
    }
    this.pieces += 1;
    this.textBytes += text.length;
  }
}
