import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openWorkloads } from "../../../src/agent/workload/workloads.js";
import { scratchFolder } from "../../support/cli.js";

export const MODES = [
  { mode: "with the machine's namespaces", options: {} },
  { mode: "without namespaces", options: { namespaces: false } },
];

export const sh = (script: string) => ["sh", "-c", script];
export const node = (script: string) => [process.execPath, "-e", script];

export function isRunning(pid: number) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Real workloads in a scratch folder. Whatever still runs when the test ends is killed. */
export async function openHarness(options = {}, folder = scratchFolder()) {
  const endings = [];
  const warnings = [];
  const listener = {
    ended: (id, ending) => endings.push({ id, ...ending }),
    nearLimit: (id, usedMb, limitMb) => warnings.push({ id, usedMb, limitMb }),
  };
  const open = () => openWorkloads(join(folder, "workloads"), listener, options);
  const harness = {
    folder,
    endings,
    warnings,
    workloads: await open(),
    launch: (id, command, extra = {}) =>
      harness.workloads.launch({ id, log: id, command, env: { PATH: process.env.PATH }, cwd: folder, ...extra }),
    status: (id) => harness.workloads.list().find((status) => status.id === id),
    async ending(id) {
      await expect.poll(() => endings.some((ending) => ending.id === id), { interval: 5 }).toBe(true);
      return endings.find((ending) => ending.id === id);
    },
    async run(id, command, extra = {}) {
      await harness.launch(id, command, extra);
      return harness.ending(id);
    },
    output: async (log, stream = "stdout") => (await harness.workloads.readLog(log, stream, 0, 1e8)).data.toString(),
    printed: (log, text) => expect.poll(() => harness.output(log), { interval: 10 }).toContain(text),
    /** Closes, does `meanwhile` with no agent, and opens again. */
    async reopen(meanwhile = () => {}) {
      harness.workloads.close();
      try {
        await meanwhile();
      } finally {
        harness.workloads = await open();
      }
    },
  };
  onTestFinished(async () => {
    for (const { id } of harness.workloads.list()) harness.workloads.kill(id);
    await expect.poll(() => harness.workloads.list().every(({ ending }) => ending), { interval: 5 }).toBe(true);
    harness.workloads.close();
  });
  return harness;
}
