import { readdirSync, statSync } from "node:fs";
import { codeOf } from "../../model/errors.js";
import { readRegularFile } from "../../platform/read-text.js";
import { unreadable } from "../../platform/system-cause.js";

/** Hadoop's own hdfs-default.xml, the largest such file, has about 200K. */
const MAX_FILE_MB = 4;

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
  return readRegularFile(path, MAX_FILE_MB).replace(/\r\n?/g, "\n");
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
