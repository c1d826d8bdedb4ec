import type { BigIntStats } from "node:fs";
import { type FileHandle, lstat, readdir, readlink } from "node:fs/promises";
import { codeOf, OperationError } from "../../../model/errors.js";
import { hasVanished, openFolder, placeOf, showPath } from "./beneath.js";
import { type Extended, readExtended } from "./extended.js";
import { cannotRead } from "./failures.js";
import { MAX_DEPTH } from "./limits.js";

const BATCH_ENTRIES = 128;

export interface Found {
  readonly path: string;
  readonly stats: BigIntStats;
  /** Of a symbolic link. */
  readonly target?: string | undefined;
  /** If asked for, of all but files, whose own are read with their content. */
  readonly extended?: readonly Extended[] | undefined;
}

interface Manner {
  /** Told of what is there but cannot be looked at. It may throw, or let the walk go on. */
  unreadable(error: Error): void;
  readonly withExtended: boolean;
}

function refuse(error: Error): never {
  throw error;
}

/** Everything in a folder, in batches, parents first. Follows no link, and leaves out what vanishes meanwhile. */
export async function* walk(top: string, given: Partial<Manner> = {}): AsyncGenerator<Found[], void> {
  const manner = { unreadable: refuse, withExtended: false, ...given };
  const folder = await openFolder(top).catch((error) => manner.unreadable(cannotRead("", error)));
  if (!folder) return;
  try {
    const extended = manner.withExtended ? await readExtended(folder) : undefined;
    yield [{ path: "", stats: await folder.stat({ bigint: true }), extended }];
    yield* walkBelow(folder, "", 1, manner);
  } finally {
    await folder.close();
  }
}

async function* walkBelow(
  folder: FileHandle,
  path: string,
  depth: number,
  manner: Manner,
): AsyncGenerator<Found[], void> {
  const { unreadable } = manner;
  const prefix = path === "" ? "" : `${path}/`;
  const names = await readdir(placeOf(folder), "latin1").catch((error) => unreadable(cannotRead(path, error)));
  if (!names?.length) return;
  if (depth > MAX_DEPTH) {
    unreadable(new OperationError(`folders are nested more than ${MAX_DEPTH} deep at ${showPath(path)}`));
    return;
  }
  const passOver = (name: string, error: unknown): undefined => {
    // EINVAL is readlink's answer when a link has just been replaced.
    if (!hasVanished(error) && codeOf(error) !== "EINVAL") unreadable(cannotRead(prefix + name, error));
  };
  for (let start = 0; start < names.length; start += BATCH_ENTRIES) {
    const batch = names.slice(start, start + BATCH_ENTRIES);
    // All must end before an error closes the folder, whose number they use.
    const results = await Promise.allSettled(
      batch.map((name) => examine(placeOf(folder, name), prefix + name, manner)),
    );
    const found = results.flatMap((result, index) =>
      result.status === "fulfilled" ? result.value : (passOver(batch[index] ?? "", result.reason) ?? []),
    );
    yield found;
    for (const entry of found.filter(({ stats }) => stats.isDirectory())) {
      const name = entry.path.slice(prefix.length);
      const child = await openFolder(placeOf(folder, name)).catch((error) => passOver(name, error));
      try {
        if (child) yield* walkBelow(child, entry.path, depth + 1, manner);
      } finally {
        await child?.close();
      }
    }
  }
}

async function examine(place: Buffer, path: string, { withExtended }: Manner): Promise<Found> {
  const stats = await lstat(place, { bigint: true });
  if (stats.isFile()) return { path, stats };
  const target = stats.isSymbolicLink() ? await readlink(place, "latin1") : undefined;
  return { path, stats, target, extended: withExtended ? await readExtended(place) : undefined };
}
