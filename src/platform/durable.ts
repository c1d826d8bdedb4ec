// Changes to files that a crash or a power cut leaves either done or not begun.
import { closeSync, fsyncSync, openSync, renameSync, writeFileSync } from "node:fs";
import { open, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

const OWNER_ONLY = 0o600;
export const READABLE_BY_ALL = 0o644;

/** A fixed name, so that crashes leave at most one draft. Writers of one path must take turns. */
const draftOf = (path: string): string => `${path}.new`;

/** For a file or a folder. */
export async function syncToDisk(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

export async function renameDurably(from: string, to: string): Promise<void> {
  await rename(from, to);
  for (const folder of new Set([dirname(to), dirname(from)])) await syncToDisk(folder);
}

/** Readers see the old text or the new, never a part, and whoever has the old file open keeps it. */
export async function writeDurably(path: string, text: string, mode: number = OWNER_ONLY): Promise<void> {
  await writeFile(draftOf(path), text, { mode, flush: true });
  await renameDurably(draftOf(path), path);
}

/** The same, for a caller that must not let anything else run in between. */
export function writeDurablySync(path: string, text: string, mode: number = OWNER_ONLY): void {
  writeFileSync(draftOf(path), text, { mode, flush: true });
  renameSync(draftOf(path), path);
  const folder = openSync(dirname(path), "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
