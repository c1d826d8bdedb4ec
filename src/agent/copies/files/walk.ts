import { closeSync, readdirSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { setImmediate as breathe } from "node:timers/promises";
import { codeOf, OperationError } from "../../../model/errors.js";
import { MAX_DEPTH } from "../transfer/limits.js";
import { hasVanished, openFolder, placeOf, showPath } from "./beneath.js";
import { cannotRead } from "./failures.js";
import { type Stat, statOf } from "./stat.js";

/** The thread's other work gets a turn this often. */
const SLICE_MS = 5;
/** Listing a folder that is larger than this could outlast a slice. */
const SMALL_FOLDER_BYTES = 64 * 1024;

/** The entry is `name` in the open `folder`. The top folder has no name. */
type Visit = (path: string, stat: Stat, folder: number, name: string) => void;

function refuse(error: Error): never {
  throw error;
}

/**
 * Visits everything in a folder, parents first. It follows no link, and leaves out what vanishes meanwhile.
 * `unreadable` is told of what is there but cannot be looked at, and may throw or let the walk go on.
 */
export async function walk(top: string, visit: Visit, unreadable: (error: Error) => void = refuse): Promise<void> {
  let breatheAt = performance.now() + SLICE_MS;
  const passOver = (path: string, error: unknown): void => {
    // EINVAL is readlink's answer when a link has just been replaced.
    const isGone = path !== "" && (hasVanished(error) || codeOf(error) === "EINVAL");
    if (!isGone) unreadable(cannotRead(path, error));
  };
  const walkFolder = async (place: string | Buffer, path: string, depth: number): Promise<void> => {
    const folder = openFolder(place);
    try {
      const own = statOf(folder);
      if (depth === 0) visit("", own, folder, "");
      const isSmall = own.sizeBytes <= SMALL_FOLDER_BYTES;
      const names = isSmall ? readdirSync(placeOf(folder), "latin1") : await readdir(placeOf(folder), "latin1");
      if (names.length > 0 && depth >= MAX_DEPTH)
        throw new OperationError(`folders are nested more than ${MAX_DEPTH} deep at ${showPath(path)}`);
      const prefix = depth === 0 ? "" : `${path}/`;
      for (const name of names) {
        try {
          const stat = statOf(folder, name);
          visit(prefix + name, stat, folder, name);
          if (stat.kind === "folder") await walkFolder(placeOf(folder, name), prefix + name, depth + 1);
        } catch (error) {
          passOver(prefix + name, error);
        }
        if (performance.now() < breatheAt) continue;
        await breathe();
        breatheAt = performance.now() + SLICE_MS;
      }
    } finally {
      closeSync(folder);
    }
  };
  await walkFolder(top, "", 0).catch((error) => passOver("", error));
}
