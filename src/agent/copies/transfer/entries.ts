import type { BigIntStats } from "node:fs";
import type { Extended } from "./extended.js";

export const KINDS = ["file", "folder", "symlink", "other"] as const;
export type Kind = (typeof KINDS)[number];

export function kindOf(stats: BigIntStats): Kind {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  return stats.isSymbolicLink() ? "symlink" : "other";
}

/** Names a file under all of its paths. The time of birth tells it from a later file that reuses its number. */
export function inodeOf(stats: BigIntStats): string {
  return [stats.dev, stats.ino, stats.birthtimeNs].join(":");
}

/** What a move preserves, apart from content. */
export function lookOf(stats: BigIntStats): string {
  return [stats.mode, stats.uid, stats.gid, stats.isDirectory() ? 0 : stats.size, stats.mtimeNs].join(":");
}

/** Differs after any change that the kernel has noted: no program can set a ctime back. */
export function stampOf(stats: BigIntStats): string {
  return [inodeOf(stats), lookOf(stats), stats.ctimeNs].join(":");
}

export interface LocalAttributes {
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** Node sets times to the microsecond. */
  readonly mtimeMicros: number;
  readonly extended?: readonly Extended[] | undefined;
}

export function attributesOf(stats: BigIntStats, extended?: readonly Extended[]): LocalAttributes {
  return {
    mode: Number(stats.mode) & 0o7777,
    uid: Number(stats.uid),
    gid: Number(stats.gid),
    mtimeMicros: Number(stats.mtimeNs / 1000n),
    extended,
  };
}

/** Half a microsecond over, because Node cuts the rest off. As text, because it takes a negative number to mean now. */
export function secondsOf({ mtimeMicros }: LocalAttributes): string {
  return String((mtimeMicros + Math.sign(mtimeMicros) / 2) / 1e6);
}
