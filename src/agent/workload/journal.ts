import { appendFileSync, readFileSync } from "node:fs";
import type { Ending, MemoryKill } from "../../model/workload.js";
import type { ProcessId } from "./proc.js";

/** The first line. Writing it is what starts the command: see wrapper.ts. */
export interface LaunchEntry {
  /** Absent when the launch was refused. */
  readonly wrapper?: ProcessId;
  readonly bootId: string;
  readonly startedAt: number;
  readonly log: string;
  readonly limitMb?: number;
  readonly daemon?: boolean;
  readonly mark?: number;
  readonly cgroup?: string;
}

/** A workload's file is lines of JSON, appended by the agent and by the wrapper, which add up to this. */
export interface Journal extends LaunchEntry {
  /** The shell that waits for the command: pid 1 of the namespace, if there is one. */
  readonly init?: ProcessId;
  readonly main?: ProcessId;
  /** Keeps a daemon's namespace open after its start command has returned. */
  readonly holder?: ProcessId;
  readonly exitStatus?: number;
  readonly peakMb?: number;
  readonly killOrdered?: boolean;
  readonly kill?: MemoryKill;
  readonly ending?: Ending;
  /** The last line that is not JSON: the wrapper's own stderr, such as `Killed`. */
  readonly remark?: string;
}

export const JOURNAL_SUFFIX = ".jsonl";

/** Nothing if the first line was never finished, in which case the command never ran. */
export function readJournal(path: string): Journal | undefined {
  const journal: Partial<Journal> = {};
  for (const line of readFileSync(path, "utf8").split("\n").slice(0, -1)) {
    try {
      Object.assign(journal, JSON.parse(line));
    } catch {
      Object.assign(journal, { remark: line });
    }
  }
  return journal.bootId === undefined ? undefined : (journal as Journal);
}

/** Once this returns, the entry survives the agent. It survives the machine after `syncToDisk`. */
export function appendEntry(path: string, entry: Partial<Journal>): void {
  appendFileSync(path, `${JSON.stringify(entry)}\n`, { mode: 0o600 });
}
