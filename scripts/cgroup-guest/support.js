import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export const SUBTREE = "/sys/fs/cgroup/system.slice/ballast-workloads.service";
/** Under emulation, on a busy machine, Node takes minutes to start. */
const PATIENCE_MS = 600_000;

export const read = (path) => readFileSync(path, "utf8").trim();
export const hold = (sizeMb) => `dd if=/dev/zero bs=${sizeMb}M count=1 2>/dev/null | sleep 600`;

export async function until(condition, everyMs = 50) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(everyMs)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`never true: ${condition}`);
}

process.on("exit", (status) => status === 0 && writeFileSync(`${process.argv[1]}.passed`, ""));
