// Finds what has changed in a large file without reading it. A round reads a clone of the file, and keeps that as the
// twin's base. The base pins its blocks, so any later write to the file goes to other ones.

import { closeSync, constants, openSync, statfsSync } from "node:fs";
import { orNothing } from "../../../platform/proc.js";
import { placeOf } from "../files/beneath.js";
import { abilitiesAt } from "../files/file-systems.js";
import { statOf } from "../files/stat.js";
import { adviseReading, cloneInto } from "../files/system-calls.js";
import type { Run } from "../files/tags.js";
import { MAX_CLONES } from "../transfer/limits.js";
import { areSame, differences, type Extents } from "./extents.js";
import type { Twin } from "./held.js";
import type { Helpers } from "./helpers.js";
import { writeBackGently } from "./vouch.js";

/** A file with no name, which goes when it is closed. Node has no name for this flag. */
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;
const LOW_SHARE = 0.05;
const AMPLE_BYTES = 10 * 2 ** 30;
const CHECK_DISK_EVERY_MS = 200;

interface Mapped {
  readonly file: number;
  readonly extents: Extents;
}

/** What to read, and the bytes of it that may differ from the twin, if that is known. */
export interface Reading {
  readonly file: number;
  readonly suspects?: Run[] | undefined;
}

function isDiskLow(folder: string): boolean {
  const { bavail, blocks, bsize } = statfsSync(folder, { bigint: false });
  return bavail * bsize < Math.min(LOW_SHARE * blocks * bsize, AMPLE_BYTES);
}

export class Clones {
  private readonly bases = new Map<Twin, Mapped>();

  /** While there is a base, overwriting takes new room, and that must not fill the service's disk. */
  constructor(
    private readonly folder: string,
    private readonly helpers: Helpers,
    diskIsLow: () => void,
  ) {
    setInterval(() => this.areInUse && orNothing(() => isDiskLow(folder)) && diskIsLow(), CHECK_DISK_EVERY_MS);
  }

  get areInUse(): boolean {
    return this.bases.size > 0;
  }

  /** For a file that nothing writes to any more. Here and below, a failure only means that the file is read instead. */
  async atRest(file: number, twin: Twin): Promise<Reading> {
    const base = this.bases.get(twin);
    if (!base) return { file };
    const [present, isInPlace] = await Promise.all([
      this.helpers.extentsOf(file).catch(() => undefined),
      this.isInPlace(base),
    ]);
    return { file, suspects: present && isInPlace ? differences(base.extents, present) : undefined };
  }

  /** For a file in use. The twin must then be made equal to what this gives. */
  async live(file: number, twin: Twin): Promise<Reading> {
    const base = this.bases.get(twin);
    const clone = base || this.bases.size < MAX_CLONES ? await this.cloneOf(file).catch(() => undefined) : undefined;
    const suspects =
      base && clone && (await this.isInPlace(base)) ? differences(base.extents, clone.extents) : undefined;
    this.forget(twin);
    if (clone) this.bases.set(twin, clone);
    return { file: clone?.file ?? file, suspects };
  }

  /** A clone has a page cache of its own, which would push the service's out. */
  doneReading(twin: Twin): void {
    const base = this.bases.get(twin);
    if (base) adviseReading(base.file, "noMore");
  }

  forget(twin: Twin): void {
    const base = this.bases.get(twin);
    this.bases.delete(twin);
    if (base) closeSync(base.file);
  }

  private async cloneOf(original: number): Promise<Mapped | undefined> {
    if (isDiskLow(this.folder)) return undefined;
    // In the data folder itself, because Btrfs clones only between files that have inherited the same flags.
    const file = openSync(this.folder, O_TMPFILE | constants.O_RDWR | constants.O_NOFOLLOW, 0o600);
    try {
      // Cloning would do this too, but with the service locked out of the file.
      writeBackGently(original, statOf(original).sizeBytes);
      cloneInto(file, original);
      const extents = await this.helpers.extentsOf(file);
      if (isMostlyUnknown(extents)) throw new Error("its extents say too little");
      return { file, extents };
    } catch (error) {
      closeSync(file);
      throw error;
    }
  }

  /** A base that is still where it was has held those places all the while. */
  private async isInPlace({ file, extents }: Mapped): Promise<boolean> {
    if (!abilitiesAt(placeOf(file)).movesExtents) return true;
    return this.helpers.extentsOf(file).then(
      (now) => areSame(extents, now),
      () => false,
    );
  }
}

/** As a compressed file is. */
function isMostlyUnknown(extents: Extents): boolean {
  const unknownBytes = differences(extents, extents).reduce((sum, [start, end]) => sum + end - start, 0);
  return unknownBytes > (extents.ends.at(-2) ?? 0) / 2;
}
