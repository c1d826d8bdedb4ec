// Files that people wrote or saved. They are UTF-8, unless a byte order mark says UTF-16.
import { createReadStream, readFileSync, statSync } from "node:fs";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../model/quantities.js";
import { unreadable } from "./system-cause.js";

export interface TextFile {
  /** How messages refer to it. */
  readonly name: string;
  readonly text: string;
}

/** Zeros at the very start do not count: a log that was truncated under its writer begins with them. */
export function isBinary(text: string): boolean {
  return /[^\0]\0/.test(text.slice(0, 4096));
}

function checkSize(bytes: number, limitMb: number): void {
  if (bytes > limitMb * BYTES_PER_MB) throw new Error(`larger than the limit of ${formatSize(limitMb)}`);
}

/** Reads a file or a pipe that the user named; `-` is standard input. */
export async function readText(path: string, limitMb: number): Promise<TextFile> {
  const name = path === "-" ? "standard input" : path;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path, { highWaterMark: BYTES_PER_MB })) {
      bytes += chunk.length;
      checkSize(bytes, limitMb);
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  const text = legacyHookDecode(Buffer.concat(chunks));
  if (isBinary(text))
    throw new InputError(`${name}: it is not UTF-8 text; unpack a compressed file, and save a spreadsheet as CSV`);
  return { name, text };
}

/** Never opens a pipe or a device, which could block for ever. */
export function readRegularFile(path: string, limitMb: number): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("not a regular file");
    checkSize(stats.size, limitMb);
    return legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** For a text of any length, of which only one piece is held at a time. */
export async function* decodeInPieces(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
    yield decoder.decode(chunk, { stream: true });
  }
}
