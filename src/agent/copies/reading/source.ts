import { randomBytes } from "node:crypto";
import { closeSync, constants, openSync } from "node:fs";
import pMap from "p-map";
import { OperationError } from "../../../model/errors.js";
import { Beneath, FILE_FLAGS, hasVanished, placeOf, showPath } from "../files/beneath.js";
import { readExtended } from "../files/extended.js";
import { cannotRead } from "../files/failures.js";
import { type Abilities, abilitiesAt } from "../files/file-systems.js";
import type { Retarget } from "../files/former-paths.js";
import { Owners } from "../files/owners.js";
import { attributesOf, fileSystemOf, inodeOf, type Stat, statOf } from "../files/stat.js";
import * as Limit from "../transfer/limits.js";
import type { Tagging } from "../transfer/wire.js";
import type { Clones, Reading } from "./clones.js";
import { ContentSender } from "./content.js";
import { type Held, heldAs, newTwin, type Twin } from "./held.js";
import type { Helpers } from "./helpers.js";
import type { Outbox } from "./outbox.js";
import { type FileWork, type Plan, planRound, type SourceEntry, type SourceFile } from "./plan.js";
import { scanSource } from "./scan.js";
import { armStamp, settlesAtMs } from "./vouch.js";

/** So that the helpers have the next file's work when one file's ends. */
const LARGE_FILES_AT_ONCE = 1 + Limit.HELPER_THREADS;
/** A database writes its files in bursts, and again as it stops, so the last round has the work of the worst of these. */
const ROUNDS_REMEMBERED = 3;
const NO_TAGS = Buffer.alloc(0);

export interface SourceParts {
  readonly folder: string;
  readonly retarget: Retarget;
  readonly outbox: Outbox;
  readonly helpers: Helpers;
  readonly clones: Clones | undefined;
}

export interface RoundOutcome {
  /** How much less time than this one a last round would take. */
  sparedMs: number;
  /** When the last of the files that were too fresh to vouch for will be old enough. */
  settlesAtMs: number;
  usesClones: boolean;
}

interface Round {
  readonly isLast: boolean;
  readonly content: ContentSender;
  readonly outcome: RoundOutcome;
}

function pageBytesFor(entries: Iterable<SourceEntry>): number {
  let [bytes, pageBytes] = [0, Limit.MIN_PAGE_BYTES];
  for (const entry of entries) if (entry.kind === "file") bytes += entry.sizeBytes;
  if (bytes > Limit.MAX_FOLDER_TB * 2 ** 40)
    throw new OperationError(`the data folder's files take more than ${Limit.MAX_FOLDER_TB} TB, with their holes`);
  while (pageBytes < Limit.MAX_PAGE_BYTES && (bytes / pageBytes) * Limit.TAG_BYTES > Limit.TAG_MEMORY_BYTES)
    pageBytes *= 2;
  return pageBytes;
}

function changedTooLate(path: string): OperationError {
  return new OperationError(`${showPath(path)} changed after the service had stopped: something else writes to it`);
}

/** A unit's folder, with all that is known of its copy at the other end of one connection. */
export class Source {
  private readonly held = new Map<string, Held>();
  private readonly owners = new Owners();
  private readonly abilities = new Map<string, Abilities>();
  private readonly beneath: Beneath;
  private tagging: Tagging | undefined;
  private rounds = 0;
  private recentWorkMs: number[] = [];

  constructor(private readonly parts: SourceParts) {
    this.beneath = new Beneath(parts.folder);
  }

  /** One pass that makes the copy equal to the folder, and syncs it. It is exact if nothing changes meanwhile. */
  async round(isLast: boolean): Promise<RoundOutcome> {
    const { held, owners } = this;
    const { outbox, helpers, clones } = this.parts;
    outbox.isUrgent = isLast;
    helpers.startRound(isLast);
    const { plan, tagging } = await this.plan();
    const outcome = { sparedMs: 0, settlesAtMs: 0, usesClones: false };
    const round = { isLast, outcome, content: new ContentSender(outbox, helpers, tagging) };
    const unread = plan.files.filter(({ source, twin }) => twin?.stamp !== source.stamp);
    await outbox.startRound({
      bytes: unread.reduce((sum, { source }) => sum + source.sizeBytes, 0),
      files: unread.length,
    });

    for (const step of plan.steps) await outbox.add(step);
    const isLarge = ({ source }: FileWork): boolean => source.sizeBytes > Limit.BATCH_BYTES;
    for (const work of unread) if (!isLarge(work)) await this.copyFile(work, round);
    await pMap(unread.filter(isLarge), (work) => this.copyFile(work, round), { concurrency: LARGE_FILES_AT_ONCE });
    this.beneath.close();
    for (const { path, what, stamp, attributes } of plan.leaves) {
      await outbox.add({ ...what, path, attributes: owners.toNames(attributes) });
      held.set(path, { kind: "other", stamp });
    }
    for (const { path, existing } of plan.aliases) {
      await outbox.add({ type: "link", path, existing });
      held.set(path, { kind: "other" });
    }
    for (const { path, stamp, attributes } of plan.unsettledFolders) {
      await outbox.add({ type: "settleFolder", path, attributes: owners.toNames(attributes) });
      held.set(path, { kind: "folder", stamp });
    }
    outbox.send();
    await outbox.ask({ type: "sync" });
    // They are to be ready when the pause begins.
    if (!isLast && unread.some(isLarge)) helpers.start();
    const { taken, atFullSpeed } = helpers.workMs;
    if (this.rounds > 1) this.recentWorkMs = [atFullSpeed, ...this.recentWorkMs].slice(0, ROUNDS_REMEMBERED);
    return {
      ...outcome,
      sparedMs: outcome.sparedMs + taken - Math.max(atFullSpeed, ...this.recentWorkMs),
      usesClones: clones?.areInUse ?? false,
    };
  }

  private async plan(): Promise<{ plan: Plan; tagging: Tagging }> {
    const { held, parts } = this;
    const round = ++this.rounds;
    const counting = held.size > 0 ? parts.outbox.ask({ type: "count" }) : undefined;
    const entries = await scanSource({ ...parts, held, round });
    const pageBytes = pageBytesFor(entries.values());
    const hasOutgrownPages = this.tagging !== undefined && pageBytes > 2 * this.tagging.pageBytes;
    // With another count, somebody has been at the copy, and nothing that is remembered of it holds.
    if (counting && ((await counting).entries !== held.size || hasOutgrownPages)) {
      this.tagging = undefined;
      for (const each of held.values()) if (each.kind === "file") parts.clones?.forget(each);
      held.clear();
      return this.plan();
    }
    this.tagging ??= { key: randomBytes(16).toString("hex"), pageBytes };
    if (!counting) await this.listCopy(this.tagging);
    const doubtful = new Map<string, Held>();
    held.forEach((each, path) => {
      if (each.kind !== "file" || each.rightInRound !== round) doubtful.set(path, each);
    });
    const plan = planRound(entries, doubtful);
    const claimed = new Set(plan.files.map(({ twin }) => twin));
    for (const each of doubtful.values()) if (each.kind === "file" && !claimed.has(each)) parts.clones?.forget(each);
    for (const path of plan.removed) held.delete(path);
    for (const work of plan.files) if (work.twin) this.hold(work, work.twin);
    return { plan, tagging: this.tagging };
  }

  private async listCopy(tagging: Tagging): Promise<void> {
    const linked = new Map<string | undefined, Twin>();
    for (let more = true; more; ) {
      const page = await this.parts.outbox.ask({ type: "list", tagging });
      for (const entry of page.entries) this.held.set(entry.path, heldAs(entry, linked));
      // A round that was cut short may have left each file a second name in the shelter.
      if (this.held.size > 2 * Limit.MAX_ENTRIES)
        throw new OperationError("the destination's folder holds too many entries");
      more = page.more;
    }
  }

  private hold({ source, paths }: FileWork, twin: Twin): void {
    twin.inode = inodeOf(source);
    twin.hasOneName = paths.length === 1;
    for (const path of paths) this.held.set(path, twin);
  }

  private async copyFile(work: FileWork, round: Round): Promise<void> {
    const { source, paths } = work;
    const twin = work.twin ?? newTwin(0, NO_TAGS);
    twin.stamp = undefined;
    const wasThere = await this.readFile(source, twin, round).catch((error) => {
      throw cannotRead(source.path, error);
    });
    if (!wasThere && round.isLast) throw changedTooLate(source.path);
    this.parts.outbox.advance(0, 1);
    if (!wasThere || work.twin) return;
    for (const path of paths.slice(1)) await this.parts.outbox.add({ type: "link", path, existing: source.path });
    this.hold(work, twin);
  }

  /** False if the file is no longer there. */
  private async readFile({ path, stamp }: SourceFile, twin: Twin, round: Round): Promise<boolean> {
    const file = this.openIfThere(path);
    if (file === undefined) return false;
    try {
      const [nowMs, stat] = [Date.now(), statOf(file)];
      if (stat.kind !== "file") return false;
      const began = performance.now();
      const isSettled = settlesAtMs(stat) <= nowMs;
      if (!isSettled) round.outcome.settlesAtMs = Math.max(round.outcome.settlesAtMs, settlesAtMs(stat));
      const isArmed =
        !round.isLast && isSettled && this.abilitiesOf(file, stat).keepsStamps && armStamp(file, stat.sizeBytes);
      // Its mapping is left in the round's time, because the last round maps too.
      const cloning = this.readingOf(file, stat, twin, round.isLast);
      round.outcome.sparedMs += performance.now() - began;
      const reading = await cloning;
      const attributes = this.owners.toNames(attributesOf(stat, readExtended(file)));
      await round.content.send(path, stat, reading, twin);
      await this.parts.outbox.add({ type: "settleFile", path, sizeBytes: stat.sizeBytes, attributes });
      if (reading.file !== file) this.parts.clones?.doneReading(twin);
      if (round.isLast && statOf(file).stamp !== stamp) throw changedTooLate(path);
      // The scan's own text, where it is the same, so that each file's is kept once.
      if (isArmed) twin.stamp = stat.stamp === stamp ? stamp : stat.stamp;
      return true;
    } finally {
      closeSync(file);
    }
  }

  private readingOf(file: number, stat: Stat, twin: Twin, isLast: boolean): Promise<Reading> | Reading {
    const { clones } = this.parts;
    if (clones && stat.sizeBytes >= Limit.MIN_CLONED_BYTES && this.abilitiesOf(file, stat).mayClone)
      return isLast ? clones.atRest(file, twin) : clones.live(file, twin);
    clones?.forget(twin);
    return { file };
  }

  private abilitiesOf(file: number, stat: Stat): Abilities {
    const abilities = this.abilities.get(fileSystemOf(stat)) ?? abilitiesAt(placeOf(file));
    this.abilities.set(fileSystemOf(stat), abilities);
    return abilities;
  }

  private openIfThere(path: string): number | undefined {
    try {
      return openSync(this.beneath.placeOf(path), FILE_FLAGS | constants.O_RDONLY);
    } catch (error) {
      if (hasVanished(error)) return undefined;
      throw error;
    }
  }
}
