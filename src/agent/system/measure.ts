import { readdirSync, readFileSync } from "node:fs";

function readProcessFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return ""; // It has just gone.
  }
}

/** The resident memory of the processes whose command line holds each text. They are only read, never signalled. */
export function residentMbByText(texts: readonly string[]): Map<string, number> {
  const totals = new Map<string, number>();
  if (texts.length === 0) return totals;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid)) {
    const commandLine = readProcessFile(pid, "cmdline").replaceAll("\0", " ");
    for (const text of new Set(texts.filter((text) => commandLine.includes(text)))) {
      const residentKb = Number(/^VmRSS:\s*(\d+)/m.exec(readProcessFile(pid, "status"))?.[1] ?? 0);
      totals.set(text, (totals.get(text) ?? 0) + residentKb / 1024);
    }
  }
  return totals;
}
