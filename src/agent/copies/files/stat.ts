// Node's own stat takes several times as long as the system call, and a pause holds one for each file.
import { constants } from "node:fs";
import type { Extended } from "./extended.js";
import { statx } from "./system-calls.js";

const KINDS = new Map<number, Stat["kind"]>([
  [constants.S_IFREG, "file"],
  [constants.S_IFDIR, "folder"],
  [constants.S_IFLNK, "symlink"],
  [constants.S_IFIFO, "fifo"],
  [constants.S_IFCHR, "characterDevice"],
  [constants.S_IFSOCK, "socket"],
]);

/** Where `struct statx` has each field, in words of four bytes. */
const AT = {
  links: 4,
  uid: 5,
  gid: 6,
  mode: 7,
  ino: 8,
  size: 10,
  blocks: 12,
  born: 20,
  ctime: 24,
  mtime: 28,
  rdev: 32,
  dev: 34,
};

const answer = Buffer.alloc(256);
const words = new Uint32Array(answer.buffer, answer.byteOffset, 64);
const word = (at: number): number => words[at] ?? 0;
const twoWords = (at: number): number => word(at) + (word(at + 1) | 0) * 2 ** 32;

export interface LocalAttributes {
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** Node sets times to the microsecond. */
  readonly mtimeMicros: number;
  readonly extended?: readonly Extended[] | undefined;
}

export interface Stat extends Omit<LocalAttributes, "extended"> {
  readonly kind: "file" | "folder" | "symlink" | "fifo" | "characterDevice" | "socket" | "blockDevice";
  readonly links: number;
  readonly sizeBytes: number;
  readonly diskBytes: number;
  readonly ctimeMs: number;
  /** The number of the device that it stands for. */
  readonly device: number;
  /** Differs after any change that the kernel has noted: no program can set a ctime back. */
  readonly stamp: string;
}

/** Of a name in an open folder, or of the open thing itself. Follows no link. */
export function statOf(opened: number, name: string = ""): Stat {
  statx(opened, name, answer);
  // The size, the device and the inode take the place of the time of access, just before the other three times.
  words.copyWithin(AT.born - 6, AT.size, AT.size + 2);
  words.copyWithin(AT.born - 4, AT.dev, AT.dev + 2);
  words.copyWithin(AT.born - 2, AT.ino, AT.ino + 2);
  return {
    kind: KINDS.get(word(AT.mode) & constants.S_IFMT) ?? "blockDevice",
    mode: word(AT.mode) & 0o7777,
    uid: word(AT.uid),
    gid: word(AT.gid),
    mtimeMicros: twoWords(AT.mtime) * 1e6 + Math.floor(word(AT.mtime + 2) / 1e3),
    links: word(AT.links),
    sizeBytes: twoWords(AT.size),
    diskBytes: twoWords(AT.blocks) * 512,
    ctimeMs: twoWords(AT.ctime) * 1e3 + word(AT.ctime + 2) / 1e6,
    device: word(AT.rdev) * 256 + (word(AT.rdev + 1) < 256 ? word(AT.rdev + 1) : Number.NaN),
    stamp: answer.toString("latin1", 4 * (AT.born - 6), 4 * AT.rdev),
  };
}

/** Names a file under all of its paths. The time of birth tells it from a later file that reuses its number. */
export function inodeOf({ stamp }: Pick<Stat, "stamp">): string {
  return stamp.slice(8, 40);
}

export function fileSystemOf({ stamp }: Stat): string {
  return stamp.slice(8, 16);
}

export function attributesOf({ mode, uid, gid, mtimeMicros }: Stat, extended: readonly Extended[]): LocalAttributes {
  return { mode, uid, gid, mtimeMicros, extended };
}

/** Half a microsecond over, because Node cuts the rest off. As text, because it takes a negative number to mean now. */
export function secondsOf({ mtimeMicros }: Pick<Stat, "mtimeMicros">): string {
  return String((mtimeMicros + Math.sign(mtimeMicros) / 2) / 1e6);
}
