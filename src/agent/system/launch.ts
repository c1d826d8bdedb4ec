import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { heapMbOf } from "../../memory/heap.js";
import { type CommandRole, type ManagedService, SYSTEM_PREFIX } from "../core/system-run.js";
import type { WorkloadSpec } from "../workload/contract.js";

const HEAP_PERCENT = 80;

export function dataFolderOf(folder: string, name: string): string {
  return resolve(join(folder, "data", name));
}

/** How one of a service's commands is run. It is measured and never killed for its memory, as under Warden. */
export function workloadOf(id: string, role: CommandRole, service: ManagedService, folder: string): WorkloadSpec {
  const { name, memoryMb, commands } = service;
  const figures: Record<string, string> = {
    MEMORY_MB: String(memoryMb),
    HEAP_MB: String(heapMbOf(memoryMb, HEAP_PERCENT)),
  };
  const fill = (text: string): string => text.replace(/\$\{(MEMORY_MB|HEAP_MB)\}/g, (_, key) => figures[key] ?? "");
  const inherited = Object.entries(process.env).filter(
    ([key]) => /^[A-Za-z_]\w*$/.test(key) && !key.startsWith("BALLAST_"),
  );
  const own = Object.entries(commands.env).map(([key, value]) => [key, fill(value)]);
  return {
    id,
    log: `${SYSTEM_PREFIX}${name}${role === "monitor" ? "-monitor" : ""}`,
    command: ["/bin/sh", "-c", fill(commands[role] ?? "")],
    env: { ...Object.fromEntries([...inherited, ...own]), ...figures, DATA_DIR: dataFolderOf(folder, name) },
    // A service can outlast the folder that it was configured in, and must still be stopped.
    cwd: role === "start" || existsSync(commands.cwd) ? commands.cwd : "/",
    daemon: role === "start" && commands.type === "daemon",
    // Its commands find each other's processes by pid, and it may be there to watch the machine.
    isolate: false,
  };
}
