import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import pLimit from "p-limit";
import pMap from "p-map";
import { OperationError } from "../../../model/errors.js";
import { FILE_FLAGS, hasVanished, inParent, namesOf, showPath } from "./beneath.js";
import type { Connection } from "./connection.js";
import { attributesOf, stampOf } from "./entries.js";
import { readExtended } from "./extended.js";
import { cannotRead } from "./failures.js";
import type { Retarget } from "./former-paths.js";
import { MAX_ENTRIES, MAX_OPEN_FILES } from "./limits.js";
import type { Meter } from "./meter.js";
import type { Owners } from "./owners.js";
import { type FileWork, forEach, type Plan, planRound, type Receipts } from "./plan.js";
import { scanSource } from "./scan.js";
import { ContentSender } from "./send-content.js";
import { armStamp, settlesAtMs } from "./vouch.js";
import type { Listed } from "./wire.js";

/** What the rounds of one sender share. */
export interface Move {
  readonly folder: string;
  readonly meter: Meter;
  readonly owners: Owners;
  receipts: Receipts;
}

/** One pass that makes the copy equal to the folder, and syncs it. It is exact if nothing changes meanwhile. */
export class Round {
  /** When the last of the files that were too fresh to vouch for will be old enough. */
  settlesAtMs = 0;
  private readonly content: ContentSender;
  private readonly limitLinks = pLimit(MAX_OPEN_FILES);

  constructor(
    private readonly move: Move,
    private readonly connection: Connection,
    private readonly isLast: boolean,
    private readonly retarget: Retarget,
  ) {
    this.content = new ContentSender(connection, move.meter);
  }

  async run(): Promise<void> {
    const { move, connection } = this;
    const [source, listing] = await Promise.all([
      scanSource(move.folder, this.retarget, connection.signal),
      this.listCopy(),
    ]);
    const plan = await planRound(source, listing, move.receipts);
    connection.signal.throwIfAborted();
    move.receipts = plan.receipts;
    move.meter.startRound(plan.files.reduce((sum, work) => sum + (work.needsReading ? work.source.sizeBytes : 0), 0));

    if (plan.sheltered.length > 0) await connection.ask({ type: "makeFolder", path: plan.shelter });
    await each(plan.sheltered, (link) => connection.ask({ type: "link", ...link }));
    for (const level of (await byDepth(plan.removals)).reverse()) {
      await each(level, ({ path }) => connection.ask({ type: "remove", path }));
    }
    for (const level of await byDepth(plan.newFolders)) {
      await each(level, ({ path }) => connection.ask({ type: "makeFolder", path }));
    }
    await each(plan.files, (work) => this.copyFile(work, plan));
    await each(plan.sheltered, ({ path }) => connection.ask({ type: "remove", path }));
    if (plan.sheltered.length > 0) await connection.ask({ type: "remove", path: plan.shelter });
    await each(plan.leaves, async ({ path, what, stamp, attributes: local }) => {
      const attributes = await move.owners.toNames(local);
      plan.receipts.others.set(path, {
        ...(await connection.ask({ ...what, path, attributes })),
        stamp,
      });
    });
    await each(plan.aliases, ({ path, existing }) => connection.ask({ type: "link", path, existing }));
    await each(plan.unsettledFolders, async ({ path, stamp, attributes: local }) => {
      const attributes = await move.owners.toNames(local);
      plan.receipts.others.set(path, { ...(await connection.ask({ type: "settleFolder", path, attributes })), stamp });
    });
    move.meter.endRound();
  }

  private async listCopy(): Promise<Map<string, Listed>> {
    const listing = new Map<string, Listed>();
    for (let more = true; more; ) {
      const page = await this.connection.ask({ type: "list" });
      for (const entry of page.entries) listing.set(entry.path, entry);
      // A round that was cut short may have left each file a second name in the shelter.
      if (listing.size > 2 * MAX_ENTRIES) throw new OperationError("the destination's folder holds too many entries");
      more = page.more;
    }
    return listing;
  }

  private async copyFile(work: FileWork, plan: Plan): Promise<void> {
    const { path } = work.source;
    if (work.needsReading) {
      const wasThere = await this.readFile(work, plan).catch((error) => {
        throw cannotRead(path, error);
      });
      if (!wasThere && this.isLast) throw changedTooLate(path);
      if (!wasThere && work.isNew) return;
    }
    await each(work.links, (name) =>
      this.limitLinks(() => this.connection.ask({ type: "link", path: name, existing: work.home })),
    );
  }

  /** False if the file is no longer there. */
  private async readFile({ source, home }: FileWork, plan: Plan): Promise<boolean> {
    const handle = await openIfThere(this.move.folder, source.path);
    if (!handle) return false;
    try {
      const nowMs = Date.now();
      const stats = await handle.stat({ bigint: true });
      if (!stats.isFile()) return false;
      const isSettled = settlesAtMs(stats) <= nowMs;
      if (!isSettled) this.settlesAtMs = Math.max(this.settlesAtMs, settlesAtMs(stats));
      const isArmed = !this.isLast && isSettled && (await armStamp(handle));
      const attributes = await this.move.owners.toNames(attributesOf(stats, await readExtended(handle)));
      const file = await this.content.send(handle, stats, home);
      const stored = await this.connection.ask({ type: "close", file, attributes });
      if (this.isLast && stampOf(await handle.stat({ bigint: true })) !== source.stamp) {
        throw changedTooLate(source.path);
      }
      plan.receipts.files.set(source.inode, { ...stored, stamp: isArmed ? stampOf(stats) : undefined });
      return true;
    } finally {
      await handle.close();
    }
  }
}

async function openIfThere(top: string, path: string): Promise<FileHandle | undefined> {
  try {
    return await inParent(top, path, (place) => open(place, FILE_FLAGS | constants.O_RDONLY));
  } catch (error) {
    if (hasVanished(error)) return undefined;
    throw error;
  }
}

function changedTooLate(path: string): OperationError {
  return new OperationError(`${showPath(path)} changed after the service had stopped: something else writes to it`);
}

async function each<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  await pMap(items, work, { concurrency: MAX_OPEN_FILES });
}

/** Shallowest first. Entries of one level do not depend on each other. */
async function byDepth<T extends { path: string }>(entries: T[]): Promise<T[][]> {
  const levels: T[][] = [];
  await forEach(entries, (entry) => {
    const depth = namesOf(entry.path).length;
    levels[depth] ??= [];
    levels[depth].push(entry);
  });
  return Object.values(levels);
}
