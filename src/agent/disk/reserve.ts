import { randomBytes } from "node:crypto";
import { appendFile, stat, truncate } from "node:fs/promises";
import { codeOf } from "../../model/errors.js";
import { syncToDisk } from "../../platform/durable.js";

const RESERVE_BYTES = 256 * 1024;
/** Whatever filled the disk takes what is left over, so the reserve is spent a little at a time. */
const SLICE_BYTES = 16 * 1024;

/** A file that holds some room back for small changes that must work on a full disk. */
export class Reserve {
  constructor(private readonly path: string) {}

  /** As far as there is room. Random bytes take their room on a disk that compresses, too. */
  async fill(): Promise<void> {
    const lackingBytes = RESERVE_BYTES - (await this.heldBytes());
    if (lackingBytes > 0) await appendFile(this.path, randomBytes(lackingBytes)).catch(() => {});
  }

  async spendOn(change: () => Promise<void>): Promise<void> {
    try {
      await change();
    } catch (error) {
      const heldBytes = await this.heldBytes();
      if (!["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "") || heldBytes === 0) throw error;
      await truncate(this.path, Math.max(0, heldBytes - SLICE_BYTES));
      // A journal hands freed blocks out again only once it has been synced.
      await syncToDisk(this.path);
      await this.spendOn(change);
    }
  }

  private async heldBytes(): Promise<number> {
    return (await stat(this.path).catch(() => undefined))?.size ?? 0;
  }
}
