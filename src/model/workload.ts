/** One process of a tree, as last seen. */
export interface ProcessRow {
  readonly pid: number;
  readonly parentPid: number;
  readonly command: string;
  readonly residentMb: number;
  /** Its share once shared pages are split among their users, where that was measured. */
  readonly proportionalMb?: number;
}

export interface MemorySample {
  readonly at: number;
  readonly usedMb: number;
}

/** The evidence that a memory kill leaves. */
export interface MemoryKill {
  readonly by: "polling" | "cgroup";
  readonly limitMb: number;
  readonly peakMb: number;
  readonly samples: readonly MemorySample[];
  /** Every process that was signalled. */
  readonly processes: readonly ProcessRow[];
  readonly logTail: string;
  /** A size that would have been enough. Absent when the tree was still growing, so that nobody can tell. */
  readonly enoughMb?: number;
}

/** How a workload ended. It is given only once every process of its tree is gone. */
export interface Ending {
  /** `lost`: it vanished and left no status, as in a reboot. `launch`: it never started. */
  readonly cause: "exit" | "signal" | "memory" | "launch" | "lost";
  /** As a shell gives it: 128 plus the number for a signal, 126 or 127 for a failed launch. */
  readonly exitStatus: number;
  readonly at: number;
  /** A phrase for people, such as `exited with status 3`. */
  readonly reason: string;
  readonly peakMb?: number;
  readonly kill?: MemoryKill;
  /** True for a task that was told to stop, and was killed before it had. */
  readonly forced?: boolean;
}

/** How an agent holds workloads to their memory. */
export interface Enforcement {
  readonly mode: "cgroup" | "polling";
  /** What this mode cannot promise on this machine, a sentence each. */
  readonly caveats: readonly string[];
}

export const LOG_STREAMS = ["stdout", "stderr"] as const;
export type LogStream = (typeof LOG_STREAMS)[number];

/** The status that a shell gives for a command that Ctrl-C ended. */
export const INTERRUPTED = 130;
