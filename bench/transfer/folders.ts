import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { requireProgram } from "../../test/support/programs.js";

export function emptied(base: string, name: string) {
  const folder = join(base, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  execFileSync("sync", ["--file-system", base]);
  return folder;
}

export function timeMs(work: () => unknown) {
  const began = performance.now();
  work();
  return performance.now() - began;
}

/** What a DBA would do by hand: `rsync -a` of the stopped folder, and a sync. */
export function timeRsync(source: string, copy: string) {
  return timeMs(() => {
    execFileSync(requireProgram("rsync", "rsync"), ["-a", `${source}/`, copy]);
    execFileSync("sync", ["--file-system", copy]);
  });
}
