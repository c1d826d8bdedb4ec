import { inodeOf } from "./entries.js";
import { walk } from "./walk.js";

/** Disk blocks in use, with hard links counted once. What is missing or cannot be read counts as nothing. */
export async function measureFolderBytes(folder: string): Promise<number> {
  const linked = new Set<string>();
  let bytes = 0;
  for await (const batch of walk(folder, { unreadable: () => {} })) {
    for (const { stats } of batch) {
      if (stats.nlink > 1n && !stats.isDirectory()) {
        if (linked.has(inodeOf(stats))) continue;
        linked.add(inodeOf(stats));
      }
      bytes += Number(stats.blocks) * 512;
    }
  }
  return bytes;
}
