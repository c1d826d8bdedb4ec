import { chmodSync, mkdtempSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { mountLoopDisk } from "./loop-disk.js";

/** tmpfs stands for those on which nothing is known about stamps. */
export const FILE_SYSTEMS = ["ext4", "xfs", "btrfs", "tmpfs"] as const;

/** A folder on such a file system, or nothing where one cannot be mounted. */
export function diskForTest(kind: (typeof FILE_SYSTEMS)[number], { sizeMb = 2048, options = "defaults" } = {}) {
  if (kind === "tmpfs") return "/dev/shm";
  if (process.getuid!() !== 0) return undefined;
  const folder = mkdtempSync(join(tmpdir(), "ballast-disk-"));
  onTestFinished(() => rmdirSync(folder));
  onTestFinished(mountLoopDisk(kind, folder, sizeMb, options));
  chmodSync(folder, 0o711);
  return folder;
}
