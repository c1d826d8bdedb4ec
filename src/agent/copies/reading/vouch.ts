// When may a file be skipped because its stamp is the same as when it was read? Only if every write that the reading
// could have missed has moved its ctime. docs/internals/copying.md gives the argument.
import { codeOf } from "../../../model/errors.js";
import type { Stat } from "../files/stat.js";
import { seekData, writeBack } from "../files/system-calls.js";
import { SETTLING_MS, SPAN_BYTES } from "../transfer/limits.js";

/** The time from which a further change is sure to get a different ctime. */
export function settlesAtMs({ ctimeMs }: Stat): number {
  const keepsWholeSeconds = ctimeMs % 1000 === 0;
  return ctimeMs + SETTLING_MS + (keepsWholeSeconds ? 1000 : 0);
}

/**
 * Call between taking a settled file's stamp and reading it. True if any write that the reading misses will now
 * change the stamp.
 */
export function armStamp(file: number, sizeBytes: number): boolean {
  try {
    awaitWriteInProgress(file);
    // A dirty page of a shared mapping takes stores unnoticed. Writing it back makes the next store fault.
    writeBackGently(file, sizeBytes);
    return true;
  } catch {
    // The file is then compared again in the last round.
    return false;
  }
}

/** A part at a time, so that the service's commits do not queue behind all of it. */
export function writeBackGently(file: number, sizeBytes: number): void {
  for (let offset = 0; offset < sizeBytes; offset += SPAN_BYTES) writeBack(file, "andWait", offset, SPAN_BYTES);
}

/**
 * write() sets the ctime first and copies afterwards, under the inode's lock. On ext4 and Btrfs a search for data waits
 * for that lock, and on XFS the reading itself does.
 */
function awaitWriteInProgress(file: number): void {
  try {
    seekData(file);
  } catch (error) {
    if (codeOf(error) !== "ENXIO") throw error;
  }
}
