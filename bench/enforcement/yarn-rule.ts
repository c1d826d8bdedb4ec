// YARN's physical-memory rule, as its NodeManager applies it. Its virtual-memory check is left out, in its favour.
import { listPids, readStat } from "../../src/platform/proc.js";

export const YARN_INTERVAL_MS = 3000;

export function treeOf(rootPid: number) {
  const all = listPids().flatMap((pid) => readStat(pid) ?? []);
  const tree = all.filter(({ pid }) => pid === rootPid);
  for (const parent of tree) tree.push(...all.filter(({ parentPid }) => parentPid === parent.pid));
  return tree;
}

export const residentMbOf = (processes) => processes.reduce((sum, { residentMb }) => sum + residentMb, 0);

/** Scans first after `phaseMs`. Gives the function that stops it. */
export function watchLikeYarn(rootPid: number, limitMb: number, phaseMs: number, onBreach: () => void) {
  let seenBefore: Set<number> | undefined;
  let timer = setTimeout(scan, phaseMs);
  function scan() {
    const tree = treeOf(rootPid);
    const agedMb = residentMbOf(tree.filter(({ pid }) => seenBefore?.has(pid)));
    seenBefore = new Set(tree.map(({ pid }) => pid));
    if (residentMbOf(tree) > 2 * limitMb || agedMb > limitMb) onBreach();
    else timer = setTimeout(scan, YARN_INTERVAL_MS);
  }
  return () => clearTimeout(timer);
}
