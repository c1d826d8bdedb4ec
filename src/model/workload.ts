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
  /** How much was in shared segments and in files in memory, which need belong to no process. */
  readonly sharedMb?: number;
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

export const APARTNESS = ["tenants", "users", "nothing"] as const;

/** An agent that does not say is one of release 0.1.0, which kept only users apart. */
export function keepsApart({ apart = "users" }: Enforcement, user: string | undefined): boolean {
  return apart === "tenants" || (apart === "users" && user !== undefined);
}

/** How an agent holds workloads to their memory. */
export interface Enforcement {
  readonly mode: "cgroup" | "polling";
  /** Who is kept from the agent and from each other: all tenants, those that name a user, or nobody. */
  readonly apart?: (typeof APARTNESS)[number];
  /** What this mode cannot promise on this machine, a sentence each. */
  readonly caveats: readonly string[];
}

export const LOG_STREAMS = ["stdout", "stderr"] as const;
export type LogStream = (typeof LOG_STREAMS)[number];

/** A server keeps the logs of this many of the tasks that ended last. */
export const TASK_LOGS_KEPT = 500;

/** The status that a shell gives for a command that Ctrl-C ended. */
export const INTERRUPTED = 130;

/** The reason of an ending about which there is no more to say. */
export function plainExit(exitStatus: number): string {
  return `exited with status ${exitStatus}`;
}
