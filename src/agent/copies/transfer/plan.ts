// Works out one round's changes from what the two folders hold now. It touches neither.
import { randomUUID } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import { parentOf } from "./beneath.js";
import type { LocalAttributes } from "./entries.js";
import type { Special } from "./specials.js";
import type { Listed } from "./wire.js";

export type SourceEntry = SourceFile | SourceFolder | SourceLeaf | SourceAlias;

interface SourceFile {
  readonly kind: "file";
  readonly path: string;
  readonly stamp: string;
  readonly inode: string;
  readonly sizeBytes: number;
}

export interface SourceFolder {
  readonly kind: "folder";
  readonly path: string;
  readonly stamp: string;
  readonly attributes: LocalAttributes;
}

/** What has no content, and is simply made again when it differs. */
export interface SourceLeaf extends Omit<SourceFolder, "kind"> {
  readonly kind: "leaf";
  readonly what:
    | { readonly type: "symlink"; readonly target: string }
    | { readonly type: "special"; readonly special: Special };
}

/** A further name of a leaf. These are rare, so each round makes them again. */
export interface SourceAlias {
  readonly kind: "alias";
  readonly path: string;
  readonly existing: string;
}

/** What the destination answered when it had stored and synced an entry. */
interface Receipt {
  readonly inode: string;
  readonly look?: string;
  /** The source's stamp, if an unchanged stamp proves that the twin is still right. */
  readonly stamp?: string;
}

/** All that a sender remembers between rounds. A file's twin is the file in the copy that is made equal to it. */
export interface Receipts {
  /** By the source's inode, so that a file keeps its twin when it is renamed. */
  readonly files: Map<string, Receipt>;
  /** Folders and leaves, by path. */
  readonly others: Map<string, Receipt>;
}

export interface FileWork {
  readonly source: SourceFile;
  /** Where its twin is, or is to be made. */
  readonly home: string;
  readonly isNew: boolean;
  readonly needsReading: boolean;
  /** Further names to give the twin. */
  readonly links: readonly string[];
}

/** In the order in which it is carried out. */
export interface Plan {
  /** A folder that keeps the twins of renamed files alive while their old names are removed. */
  readonly shelter: string;
  readonly sheltered: { existing: string; path: string }[];
  readonly removals: Listed[];
  readonly newFolders: SourceFolder[];
  readonly files: FileWork[];
  readonly leaves: SourceLeaf[];
  readonly aliases: SourceAlias[];
  readonly unsettledFolders: SourceFolder[];
  /** Those that hold wherever the round is cut short. */
  readonly receipts: Receipts;
}

interface Group {
  readonly source: SourceFile;
  readonly paths: string[];
  twin?: Listed;
}

type Source = ReadonlyMap<string, SourceEntry>;
type Listing = ReadonlyMap<string, Listed>;

export async function planRound(source: Source, listing: Listing, earlier: Receipts): Promise<Plan> {
  const plan: Plan = {
    shelter: `.ballast-${randomUUID()}`,
    sheltered: [],
    removals: [],
    newFolders: [],
    files: [],
    leaves: [],
    aliases: [],
    unsettledFolders: [],
    receipts: { files: new Map(), others: new Map() },
  };
  const kept = new Set<string>();
  await forEach((await pairFiles(source, listing, earlier)).values(), (group) => {
    for (const path of group.paths) if (group.twin && listing.get(path)?.inode === group.twin.inode) kept.add(path);
    planFile(plan, group, kept, earlier.files.get(group.source.inode));
  });
  const changedFolders = new Set(plan.sheltered.length > 0 ? [""] : []);
  await forEach(source.values(), (entry) => {
    const [listed, receipt] = [listing.get(entry.path), earlier.others.get(entry.path)];
    if (entry.kind === "alias") plan.aliases.push(entry);
    else if (entry.kind !== "file" && holds(receipt, entry, listed)) {
      plan.receipts.others.set(entry.path, receipt);
      kept.add(entry.path);
    } else if (entry.kind === "leaf") plan.leaves.push(entry);
    else if (entry.kind === "folder") {
      changedFolders.add(entry.path);
      if (listed?.kind === "folder") kept.add(entry.path);
      else plan.newFolders.push(entry);
    }
    if (!kept.has(entry.path)) changedFolders.add(parentOf(entry.path));
  });
  await forEach(listing.values(), (listed) => {
    if (kept.has(listed.path)) return;
    plan.removals.push(listed);
    changedFolders.add(parentOf(listed.path));
  });
  await forEach(changedFolders, (path) => {
    const entry = source.get(path);
    if (entry?.kind !== "folder") return;
    plan.receipts.others.delete(path);
    plan.unsettledFolders.push(entry);
  });
  return plan;
}

/** Gives each file a twin to build on, and no two the same one: its earlier twin, or else one under its name. */
async function pairFiles(source: Source, listing: Listing, earlier: Receipts): Promise<Map<string, Group>> {
  const unclaimed = new Map<string, Listed>();
  await forEach(listing.values(), (listed) => {
    if (listed.kind === "file") unclaimed.set(listed.inode, listed);
  });
  const claim = (group: Group, inode: string | undefined): void => {
    if (group.twin || inode === undefined) return;
    group.twin = unclaimed.get(inode);
    unclaimed.delete(inode);
  };
  const groups = new Map<string, Group>();
  await forEach(source.values(), (entry) => {
    if (entry.kind !== "file") return;
    const group = groups.get(entry.inode) ?? { source: entry, paths: [] };
    groups.set(entry.inode, group);
    group.paths.push(entry.path);
    claim(group, earlier.files.get(entry.inode)?.inode);
  });
  await forEach(groups.values(), (group) => {
    for (const path of group.paths) claim(group, listing.get(path)?.inode);
  });
  return groups;
}

function planFile(plan: Plan, { source, paths, twin }: Group, kept: Set<string>, receipt: Receipt | undefined): void {
  let home = paths.find((path) => kept.has(path));
  if (twin && home === undefined) {
    home = `${plan.shelter}/${plan.sheltered.length}`;
    plan.sheltered.push({ existing: twin.path, path: home });
  }
  home ??= source.path;
  const isCurrent = holds(receipt, source, twin);
  if (twin) plan.receipts.files.set(source.inode, isCurrent ? receipt : { inode: twin.inode });
  const links = paths.filter((path) => path !== home && !kept.has(path));
  if (!isCurrent || links.length > 0) plan.files.push({ source, home, isNew: !twin, needsReading: !isCurrent, links });
}

function holds(receipt: Receipt | undefined, entry: { stamp: string }, listed: Listed | undefined): receipt is Receipt {
  return receipt?.stamp === entry.stamp && receipt.inode === listed?.inode && receipt.look === listed.look;
}

/** A loop that lets the agent's other work run, however many files there are. */
export async function forEach<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % 2048 === 0) await breathe();
  }
}
