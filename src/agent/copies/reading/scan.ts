// Lists a unit's folder as a round needs it. A file that is known to be right costs one look, and is left out.
import { readlinkSync } from "node:fs";
import { OperationError } from "../../../model/errors.js";
import { placeOf, showPath } from "../files/beneath.js";
import { readExtended } from "../files/extended.js";
import type { Retarget } from "../files/former-paths.js";
import { specialOf } from "../files/specials.js";
import { attributesOf, inodeOf, type Stat } from "../files/stat.js";
import { walk } from "../files/walk.js";
import { MAX_ENTRIES } from "../transfer/limits.js";
import type { Held } from "./held.js";
import type { SourceEntry, SourceLeaf } from "./plan.js";

interface Scanning {
  readonly folder: string;
  readonly held: ReadonlyMap<string, Held>;
  readonly round: number;
  readonly retarget: Retarget;
}

export async function scanSource({ folder: top, held, round, retarget }: Scanning): Promise<Map<string, SourceEntry>> {
  const entries = new Map<string, SourceEntry>();
  const firstNames = new Map<string, string>();
  let count = 0;
  await walk(top, (path, stat, folder, name) => {
    if (++count > MAX_ENTRIES)
      throw new OperationError(`the data folder holds more than ${MAX_ENTRIES} files, folders and links`);
    if (stat.kind === "file") {
      const { stamp, sizeBytes, links } = stat;
      const twin = held.get(path);
      if (twin?.kind === "file" && twin.stamp === stamp && twin.hasOneName && links === 1) twin.rightInRound = round;
      else entries.set(path, { kind: "file", path, stamp, sizeBytes, isLinked: links > 1 });
      return;
    }
    // A socket ends with the process that listens on it, and its dead name would only be in the next one's way.
    if (stat.kind === "socket") return;
    const place = name === "" ? folder : placeOf(folder, name);
    // The rest are compared by value, so their ctime plays no part.
    const attributes = attributesOf(stat, readExtended(place));
    const existing = stat.links > 1 ? firstNames.get(inodeOf(stat)) : undefined;
    if (stat.kind === "folder")
      entries.set(path, { kind: "folder", path, stamp: JSON.stringify(attributes), attributes });
    else if (existing !== undefined) entries.set(path, { kind: "alias", path, existing });
    else {
      const what = leafOf(path, stat, placeOf(folder, name), retarget);
      entries.set(path, { kind: "leaf", path, stamp: JSON.stringify([attributes, what]), attributes, what });
      if (stat.links > 1) firstNames.set(inodeOf(stat), path);
    }
  });
  return entries;
}

function leafOf(path: string, stat: Stat, place: Buffer, retarget: Retarget): SourceLeaf["what"] {
  if (stat.kind === "symlink") return { type: "symlink", target: retarget(readlinkSync(place, "latin1")) };
  const special = specialOf(stat);
  if (special) return { type: "special", special };
  throw new OperationError(
    `${showPath(path)} is a device, and its number could mean another one at the destination; remove it, or replace it with a link to /dev`,
  );
}
