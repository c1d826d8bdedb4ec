import type { ServiceCommands, SystemService } from "../../model/budget.js";
import type { Ending } from "../../model/ending.js";

export const SYSTEM_PREFIX = "system-";

export type ManagedService = SystemService & { readonly commands: ServiceCommands };
export type CommandRole = "start" | "stop" | "monitor";

/** What is known of a workload. */
export interface Sighting {
  readonly pid?: number;
  readonly commandExitStatus?: number;
  readonly ending?: Ending;
}

export type SystemAction =
  | { readonly kind: "launch"; readonly id: string; readonly role: CommandRole; readonly service: ManagedService }
  | { readonly kind: "terminate" | "kill" | "forget"; readonly id: string }
  | { readonly kind: "log"; readonly message: string };

export interface SystemTiming {
  /** A process that lives this long has started. Also the pause between checks while in doubt. */
  readonly settleMs: number;
  readonly startTimeoutMs: number;
  readonly monitorEveryMs: number;
  readonly monitorTimeoutMs: number;
  /** From the order to stop until the tree is killed. */
  readonly stopTimeoutMs: number;
  /** Before the first restart; each further one waits this much longer. */
  readonly restartPauseMs: number;
  /** After running this long, a service has all its restarts again. */
  readonly stableMs: number;
}

export const DEFAULT_TIMING: SystemTiming = {
  settleMs: 1000,
  startTimeoutMs: 120_000,
  monitorEveryMs: 5000,
  monitorTimeoutMs: 30_000,
  stopTimeoutMs: 20_000,
  restartPauseMs: 1000,
  stableMs: 300_000,
};

/** One service's progress. It is saved before the actions that follow from it, so a new agent can go on from it. */
export interface ServiceRun {
  /** As it was started, which after a change of configuration is not as it is wanted. */
  service: ManagedService;
  /** `probing`: asking a daemon's monitor command whether something else has started it. */
  phase: "idle" | "probing" | "starting" | "running" | "stopping";
  since: number;
  /** The workload of the start command. */
  startId?: string;
  stopId?: string;
  /** When a daemon's start command was seen to have returned. */
  returnedAt?: number;
  terminated?: boolean;
  /** It outlasted its stop's timeout. */
  overdue?: boolean;
  failures: number;
  /** Why it last went down, until it runs again. */
  failure?: string;
  /** Stands until a restart succeeds. */
  alarm?: boolean;
  /** An idle service is not started before this. */
  notBefore?: number;
  /** How the running service came to be, where that is worth telling. */
  remark?: string;
}

/** The state of a service's monitor command, which need not outlast the agent. */
export interface Watch {
  check?: { readonly id: string; readonly at: number };
  nextAt: number;
  misses: number;
}

/** One turn of the supervisor. */
export interface Turn {
  readonly now: number;
  readonly timing: SystemTiming;
  readonly seen: ReadonlyMap<string, Sighting>;
  readonly actions: SystemAction[];
  newId(name: string, role: CommandRole): string;
}

export function isLive(turn: Turn, id: string | undefined): id is string {
  const sighting = id === undefined ? undefined : turn.seen.get(id);
  return sighting !== undefined && sighting.ending === undefined;
}

export function tell(turn: Turn, run: ServiceRun, news: string): void {
  turn.actions.push({ kind: "log", message: `system service ${run.service.name} ${news}` });
}

export function enter(turn: Turn, run: ServiceRun, phase: ServiceRun["phase"]): void {
  run.phase = phase;
  run.since = turn.now;
}
