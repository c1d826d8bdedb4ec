// Node has no openat(), but Linux resolves /proc/self/fd/N/name against the open folder N. Going down one name at a
// time with O_NOFOLLOW never passes through a link, whatever is renamed meanwhile, and has no limit on a path's length.
//
// Paths here are relative to the top folder, which is "". They hold one character for each byte of the name (latin1).
import { closeSync, constants, openSync } from "node:fs";
import { codeOf } from "../../../model/errors.js";
import { printable } from "../../../model/text.js";

const FOLDER_FLAGS = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;

/** For opening what should be a file: a link is refused, and a FIFO does not block. */
export const FILE_FLAGS = constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

/** A path for system calls, good only while the descriptor is open. */
export function placeOf(opened: number, name?: string): Buffer {
  return Buffer.from(`/proc/self/fd/${opened}${name === undefined ? "" : `/${name}`}`, "latin1");
}

export function openFolder(place: string | Buffer): number {
  return openSync(place, FOLDER_FLAGS);
}

/** Reaches what lies beneath one folder. What it gives is good until it is next used, since it keeps one folder open. */
export class Beneath {
  private last: { readonly path: string; readonly folder: number } | undefined;

  constructor(private readonly top: string) {}

  folderAt(path: string): number {
    if (this.last?.path === path) return this.last.folder;
    this.close();
    let folder = openFolder(this.top);
    for (const name of namesOf(path)) {
      const parent = folder;
      try {
        folder = openFolder(placeOf(parent, name));
      } finally {
        closeSync(parent);
      }
    }
    this.last = { path, folder };
    return folder;
  }

  placeOf(path: string): Buffer {
    return placeOf(this.folderAt(parentOf(path)), lastNameOf(path));
  }

  close(): void {
    if (this.last) closeSync(this.last.folder);
    this.last = undefined;
  }
}

export function orUnlocked<Result>(attempt: () => Result, unlock: () => void): Result {
  try {
    return attempt();
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    unlock();
    return attempt();
  }
}

export function lastNameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function namesOf(path: string): string[] {
  return path === "" ? [] : path.split("/");
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** True when a call failed because the entry was removed, or replaced by one of another kind. */
export function hasVanished(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP", "ENXIO", "ESTALE"].includes(codeOf(error) ?? "");
}

/** A path as a message shows it. */
export function showPath(path: string): string {
  if (path === "") return "the data folder";
  const text = Buffer.from(path, "latin1").toString();
  return printable(JSON.stringify(text.length > 200 ? `...${text.slice(-200)}` : text));
}
