// Counts a service's copies from /proc alone, so that it owes nothing to Ballast's own reports.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const LOOK_EVERY_MS = 5;

export interface Copy {
  readonly pid: number;
  readonly folder: string;
}

export class Witness {
  looks = 0;
  readonly seen = new Map<number, Copy>();
  readonly overlaps = new Set<string>();
  /** Processes that were there first and are not the service, left out to keep a look short. */
  private strangers: Set<number>;
  private readonly timer = setInterval(() => this.look(), LOOK_EVERY_MS);

  /** A copy is a process of `program` that works under `folder`, and that no other such process has forked. */
  constructor(
    private readonly program: string,
    private readonly folder: string,
  ) {
    this.strangers = new Set(allPids().filter((pid) => !this.inspect(pid)));
  }

  look(): Copy[] {
    const pids = allPids();
    this.strangers = new Set(pids.filter((pid) => this.strangers.has(pid)));
    const found = pids.filter((pid) => !this.strangers.has(pid)).flatMap((pid) => this.inspect(pid) ?? []);
    const copies = found.filter(({ parent }) => !found.some(({ pid }) => pid === parent));
    for (const copy of copies) this.seen.set(copy.pid, copy);
    // A look takes time. Two that are alive before and after it were alive together.
    const together = copies.length > 1 ? copies.filter(({ pid }) => this.inspect(pid)) : [];
    if (together.length > 1) this.overlaps.add(together.map(({ pid, folder }) => `${pid} in ${folder}`).join(" and "));
    this.looks += 1;
    return copies;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private inspect(pid: number): (Copy & { parent: number }) | undefined {
    try {
      const [, name, parent] = /\((.*)\) \S (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, "utf8")) ?? [];
      if (name !== this.program) return undefined;
      const folder = readlinkSync(`/proc/${pid}/cwd`);
      return folder.startsWith(`${this.folder}/`) ? { pid, parent: Number(parent), folder } : undefined;
    } catch {
      // It has ended, or is another user's.
      return undefined;
    }
  }
}

function allPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}
