// Data that gets a new DATA_DIR may still name its old ones: in symbolic links, which are rewritten, and inside files.
import { randomUUID } from "node:crypto";
import { lchown, lutimes, realpath, rename, symlink } from "node:fs/promises";
import { inParent, placeOf } from "./beneath.js";
import { orUnlocked } from "./copy.js";
import { attributesOf, secondsOf } from "./entries.js";
import { MAX_FORMER_PATHS } from "./limits.js";
import { type Found, walk } from "./walk.js";

/** The list for data that is now at `present`. Past the limit the middle goes, since `init` wrote the first. */
export function formerPathsAt(present: string, earlier: readonly string[]): string[] {
  const paths = [...new Set(earlier)].filter((path) => path !== present);
  const half = MAX_FORMER_PATHS / 2;
  return paths.length <= MAX_FORMER_PATHS ? paths : [...paths.slice(0, half), ...paths.slice(-half)];
}

/** Gives a link's target as it must be at the data's new path. */
export type Retarget = (target: string) => string;

/** A program that resolves its folder's name writes another spelling of it, if a link leads there. */
export async function retargeting(from: readonly string[], to: string): Promise<Retarget> {
  const asBytes = (path: string): string => Buffer.from(path).toString("latin1");
  const resolved = await Promise.all(from.map(resolveAsFarAsItExists));
  const folders = [...new Set([...from, ...resolved])].map(asBytes);
  return (target) => {
    const folder = folders.find((path) => target === path || target.startsWith(`${path}/`));
    return folder === undefined ? target : asBytes(to) + target.slice(folder.length);
  };
}

async function resolveAsFarAsItExists(path: string): Promise<string> {
  const slash = path.lastIndexOf("/");
  return realpath(path).catch(async () =>
    slash > 0 ? (await resolveAsFarAsItExists(path.slice(0, slash))) + path.slice(slash) : path,
  );
}

/** For data that changes its path on one disk. Nothing may be using it. Each link is replaced in one step. */
export async function relinkInPlace(folder: string, retarget: Retarget): Promise<void> {
  for await (const batch of walk(folder, { unreadable: () => {} })) {
    for (const found of batch) {
      const target = found.target === undefined ? undefined : retarget(found.target);
      if (target !== undefined && target !== found.target) await replaceLink(folder, found, target);
    }
  }
}

function replaceLink(folder: string, { path, stats }: Found, target: string): Promise<void> {
  return inParent(folder, path, async (place, parent) => {
    const [link, around] = [attributesOf(stats), attributesOf(await parent.stat({ bigint: true }))];
    const fresh = placeOf(parent, `.ballast-${randomUUID()}`);
    await orUnlocked(
      () => symlink(Buffer.from(target, "latin1"), fresh),
      () => parent.chmod(0o700),
    );
    if (process.geteuid?.() === 0) await lchown(fresh, link.uid, link.gid);
    await lutimes(fresh, new Date(), secondsOf(link));
    await rename(fresh, place);
    await parent.chmod(around.mode);
    await parent.utimes(new Date(), secondsOf(around));
    await parent.sync();
  });
}
