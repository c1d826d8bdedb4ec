import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, InputError, messageOf } from "../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../model/quantities.js";

export interface TextFile {
  /** How messages refer to it. */
  readonly name: string;
  readonly text: string;
}

/** `no such file or directory`, without the code and the system call that Node adds. */
export function systemCause(error: unknown): string {
  if (codeOf(error) === "EISDIR") return "it is a folder, and a file is needed";
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Zeros at the very start do not count: a log that was truncated under its writer begins with them. */
export function isBinary(text: string): boolean {
  return /[^\0]\0/.test(text.slice(0, 4096));
}

/** Reads a file that the user named; `-` is standard input. */
export async function readText(path: string, limitMb: number): Promise<TextFile> {
  const name = path === "-" ? "standard input" : path;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path, { highWaterMark: BYTES_PER_MB })) {
      bytes += chunk.length;
      if (bytes > limitMb * BYTES_PER_MB) throw new Error(`larger than the limit of ${formatSize(limitMb)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`${name}: ${systemCause(error)}`);
  }
  const text = legacyHookDecode(Buffer.concat(chunks), "utf-8");
  if (isBinary(text))
    throw new InputError(`${name}: it is not UTF-8 text; unpack a compressed file, and save a spreadsheet as CSV`);
  return { name, text };
}
