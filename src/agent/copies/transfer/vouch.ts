// When may a file be skipped because its stamp is the same as when it was read? Only if every write that the reading
// could have missed has moved its ctime. docs/internals/copying.md gives the argument.
import { type BigIntStats, constants } from "node:fs";
import { type FileHandle, open, statfs } from "node:fs/promises";
import { placeOf } from "./beneath.js";
import { limitSyncs } from "./blocks.js";

/** The file systems, by their magic numbers, on which the steps below are known to work. */
const TRUSTED_TYPES = Object.values({ ext4: 0xef53, xfs: 0x58465342, btrfs: 0x9123683e });

/** Far longer than the kernel's clock tick, and than a direct write takes to land. */
export const SETTLING_MS = 1000;

/** The time from which a further change is sure to get a different ctime. */
export function settlesAtMs({ ctimeNs, ctimeMs }: BigIntStats): number {
  const keepsWholeSeconds = ctimeNs % 1_000_000_000n === 0n;
  return Number(ctimeMs) + SETTLING_MS + (keepsWholeSeconds ? 1000 : 0);
}

/**
 * Call between taking a settled file's stamp and reading it. True if any write that the reading misses will now
 * change the stamp.
 */
export async function armStamp(file: FileHandle): Promise<boolean> {
  try {
    const { type } = await statfs(placeOf(file));
    if (!TRUSTED_TYPES.includes(type)) return false;
    await awaitWriteInProgress(file);
    // A dirty page of a shared mapping takes stores unnoticed. Writing it back makes the next store fault.
    await limitSyncs(() => file.datasync());
    return true;
  } catch {
    // The file is then compared again in the last round.
    return false;
  }
}

/**
 * write() sets the ctime first and copies afterwards, under the inode's lock. On ext4 a direct read waits for that
 * lock; on XFS any read does, and on Btrfs a sync.
 */
async function awaitWriteInProgress(file: FileHandle): Promise<void> {
  const direct = await open(placeOf(file), constants.O_RDONLY | constants.O_DIRECT);
  // The read itself is refused, for not being aligned, but only once it has the lock.
  await direct.read(Buffer.alloc(1), 0, 1, 0).catch(() => {});
  await direct.close();
}
