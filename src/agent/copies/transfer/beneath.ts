// Node has no openat(), but Linux resolves /proc/self/fd/N/name against the open folder N. Going down one name at a
// time with O_NOFOLLOW never passes through a link, whatever is renamed meanwhile, and has no limit on a path's length.
//
// Paths here are relative to the top folder, which is "". They hold one character for each byte of the name (latin1).
import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { codeOf } from "../../../model/errors.js";
import { printable } from "../../../model/text.js";

const FOLDER_FLAGS = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;

/** For opening what should be a file: a link is refused, and a FIFO does not block. */
export const FILE_FLAGS = constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

/** A path for system calls, good only while `handle` is open. */
export function placeOf(handle: FileHandle, name?: string): Buffer {
  return Buffer.from(`/proc/self/fd/${handle.fd}${name === undefined ? "" : `/${name}`}`, "latin1");
}

export function openFolder(place: string | Buffer): Promise<FileHandle> {
  return open(place, FOLDER_FLAGS);
}

export async function inFolder<T>(top: string, path: string, use: (folder: FileHandle) => Promise<T>): Promise<T> {
  let folder = await openFolder(top);
  try {
    for (const name of namesOf(path)) {
      const parent = folder;
      folder = await openFolder(placeOf(parent, name));
      await parent.close();
    }
    return await use(folder);
  } finally {
    await folder.close();
  }
}

export function inParent<T>(
  top: string,
  path: string,
  use: (place: Buffer, parent: FileHandle) => Promise<T>,
): Promise<T> {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return inFolder(top, parentOf(path), (parent) => use(placeOf(parent, name), parent));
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
