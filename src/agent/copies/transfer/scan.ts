// Lists a unit's folder as a round needs it.
import { OperationError } from "../../../model/errors.js";
import { showPath } from "./beneath.js";
import { attributesOf, inodeOf, lookOf, stampOf } from "./entries.js";
import type { Retarget } from "./former-paths.js";
import { MAX_ENTRIES } from "./limits.js";
import type { SourceEntry, SourceLeaf } from "./plan.js";
import { specialOf } from "./specials.js";
import { type Found, walk } from "./walk.js";

export async function scanSource(
  folder: string,
  retarget: Retarget,
  signal: AbortSignal,
): Promise<Map<string, SourceEntry>> {
  const entries = new Map<string, SourceEntry>();
  const firstNames = new Map<string, string>();
  for await (const batch of walk(folder, { withExtended: true })) {
    signal.throwIfAborted();
    // A socket ends with the process that listens on it, and its dead name would only be in the next one's way.
    for (const found of batch)
      if (!found.stats.isSocket()) entries.set(found.path, entryOf(found, firstNames, retarget));
    if (entries.size > MAX_ENTRIES) {
      throw new OperationError(`the data folder holds more than ${MAX_ENTRIES} files, folders and links`);
    }
  }
  return entries;
}

function entryOf(found: Found, firstNames: Map<string, string>, retarget: Retarget): SourceEntry {
  const { path, stats, extended = [] } = found;
  let inode = inodeOf(stats);
  // Some file systems give different files one number. Those must not be taken for hard links.
  if (stats.nlink === 1n && firstNames.has(inode)) inode += `:${path}`;
  const existing = firstNames.get(inode);
  if (existing === undefined && !stats.isDirectory()) firstNames.set(inode, path);
  if (stats.isFile()) return { kind: "file", path, stamp: stampOf(stats), inode, sizeBytes: Number(stats.size) };
  // The rest are compared by value, so their ctime plays no part.
  const [stamp, attributes] = [lookOf(stats) + JSON.stringify(extended), attributesOf(stats, extended)];
  if (stats.isDirectory()) return { kind: "folder", path, stamp, attributes };
  if (existing !== undefined) return { kind: "alias", path, existing };
  const what = leafOf(found, retarget);
  return { kind: "leaf", path, stamp: stamp + JSON.stringify(what), attributes, what };
}

function leafOf({ path, stats, target }: Found, retarget: Retarget): SourceLeaf["what"] {
  if (target !== undefined) return { type: "symlink", target: retarget(target) };
  const special = specialOf(stats);
  if (special) return { type: "special", special };
  throw new OperationError(
    `${showPath(path)} is a device, and its number could mean another one at the destination; remove it, or replace it with a link to /dev`,
  );
}
