import { readdirSync, readFileSync, statSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, InputError, messageOf } from "../../model/errors.js";
import { BYTES_PER_MB, formatSize } from "../../model/quantities.js";

/** Hadoop's own hdfs-default.xml, the largest such file, has about 200K. */
const MAX_FILE_MB = 4;

export function unreadable(path: string, error: unknown): InputError {
  const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
  return new InputError(`${path}: ${cause}`);
}

/** Follows links. A device or a pipe is `other`, and is never opened. */
export function kindOf(path: string): "file" | "folder" | "other" | "missing" {
  try {
    const stats = statSync(path);
    return stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return "missing";
    throw unreadable(path, error);
  }
}

/** The sorted names in a folder, without hidden ones; none where there is no such folder. */
export function namesIn(folder: string): string[] {
  if (kindOf(folder) !== "folder") return [];
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith("."))
      .sort();
  } catch (error) {
    throw unreadable(folder, error);
  }
}

/** A configuration file's text, with every line ending as `\n`. */
export function readConfigurationFile(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("not a regular file");
    if (stats.size > MAX_FILE_MB * BYTES_PER_MB) throw new Error(`larger than the limit of ${formatSize(MAX_FILE_MB)}`);
    return legacyHookDecode(readFileSync(path), "utf-8").replace(/\r\n?/g, "\n");
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Turns offsets in `text` into line numbers, which count from 1. */
export function lineFinder(text: string): (offset: number) => number {
  const breaks = Array.from(text.matchAll(/\n/g), (match) => match.index);
  return (offset) => {
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((breaks[middle] ?? 0) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}
