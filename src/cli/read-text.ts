import { createReadStream } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError, messageOf } from "../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../model/quantities.js";

export interface TextFile {
  /** How messages refer to it. */
  readonly name: string;
  readonly text: string;
}

/** `no such file or directory`, without the code and the system call that Node adds. */
export function systemCause(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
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
  return { name, text: legacyHookDecode(Buffer.concat(chunks), "utf-8") };
}
