import type { NodeBudget, SystemServiceStatus } from "./budget.js";
import type { Provenance } from "./memo.js";
import type { Assignment, StatusId } from "./orders.js";
import type { Ending, Enforcement } from "./workload.js";

/** What an agent tells the root service: on every change, and as a heartbeat. */
export interface AgentStatus extends StatusId {
  readonly address: string;
  /** The random stamp of the agent's data folder. */
  readonly folderId: string;
  readonly clusterId?: string | undefined;
  /** The newest orders that it has. */
  readonly seen?: ({ readonly epoch: number; readonly version: number } & Partial<Provenance>) | undefined;
  /** Those orders themselves, when a recovering root service has asked for them. */
  readonly held?: Assignment | undefined;
  /** Repeated in each status until one is answered. */
  readonly report?: AgentReport | undefined;
  readonly usage?: AgentUsage | undefined;
}

export interface AgentReport {
  readonly node: NodeReport;
  readonly units: readonly UnitReport[];
  readonly tasks: readonly TaskReport[];
  readonly notices: readonly Notice[];
  readonly trash: readonly TrashEntry[];
}

export interface NodeReport {
  readonly zone: string;
  readonly labels: readonly string[];
  readonly milliCpu: number;
  readonly memoryMb: number;
  /** Absent when the capacity was given by hand. */
  readonly budget?: NodeBudget | undefined;
  readonly systemServices: readonly SystemServiceStatus[];
  readonly enforcement: Enforcement;
  readonly version: string;
}

/**
 * `failing`: waiting to try again. `unreachable`: it runs, and listens, but not on HOST:PORT.
 * `gone`: discarded, with nothing left running.
 */
export const SERVICE_STATES = [
  "creating",
  "starting",
  "running",
  "failing",
  "unreachable",
  "stopping",
  "stopped",
  "dataMissing",
  "gone",
] as const;
export type ServiceState = (typeof SERVICE_STATES)[number];

export interface ServiceHealth {
  readonly state: ServiceState;
  readonly detail?: string | undefined;
  readonly pid?: number | undefined;
  /** By name; the main one is `main`. */
  readonly ports?: Readonly<Record<string, number>> | undefined;
  /** Starts in a row that never became ready. */
  readonly failedStarts: number;
  readonly restarts: number;
}

export const MOVE_STEPS = ["working", "prepared", "caughtUp", "handedOver", "sealed", "failed"] as const;
export type MoveStep = (typeof MOVE_STEPS)[number];

export interface UnitReport {
  readonly unitId: number;
  readonly generation: number;
  readonly health: ServiceHealth;
  /** True when the folder with the ordered stamp is whole. */
  readonly hasData: boolean;
  /** The trash entry whose restoring was last dealt with. */
  readonly restored?: string | undefined;
  /** `handedOver`: the tree is dead and all is sent. `sealed`: the copy is verified and synced. */
  readonly move?: { readonly step: MoveStep; readonly error?: string | undefined } | undefined;
}

export interface TaskReport {
  readonly taskId: number;
  readonly pid?: number | undefined;
  readonly ending?: Ending | undefined;
  /** True when it ended before any order to stop it had arrived. */
  readonly beforeStop?: boolean | undefined;
  /** True when it outlasted its stop's timeout. */
  readonly overdue?: boolean | undefined;
}

export const NOTICE_KINDS = [
  "service_failed",
  "service_unreachable",
  "forced_kill",
  "memory_kill",
  "memory_warning",
  "restore_failed",
  "stamp_rebuilt",
] as const;

/** Something for the event history. The key lets the root service record it once. */
export interface Notice {
  readonly key: string;
  readonly kind: (typeof NOTICE_KINDS)[number];
  readonly unitId: number;
  readonly taskId?: number | undefined;
  readonly message: string;
  readonly ending?: Ending | undefined;
}

export interface TrashEntry {
  readonly id: string;
  readonly unitId: number;
  readonly tenant: string;
  readonly reason: string;
  readonly trashedAt: number;
  /** Absent until it has been measured. */
  readonly sizeBytes?: number | undefined;
  readonly dataId?: string | undefined;
  /** The move whose source copy it is. */
  readonly migrationId?: number | undefined;
  /** Absent from an agent that cannot be told to delete an entry. */
  readonly deleting?: boolean | undefined;
  /** Why deleting it has not worked. */
  readonly failure?: string | undefined;
}

export interface CopyProgress {
  readonly round: number;
  readonly doneBytes: number;
  readonly totalBytes: number;
  readonly sentBytes: number;
  readonly bytesPerSecond: number;
}

export interface MemoryUse {
  readonly usedMb: number;
  readonly peakMb: number;
}

/** Measurements. The root service keeps only the latest, in memory. */
export interface AgentUsage {
  readonly freeDiskMb: number;
  readonly units: Readonly<Record<string, UnitUsage>>;
  readonly tasks: Readonly<Record<string, MemoryUse>>;
  readonly systemMb: Readonly<Record<string, number>>;
}

export interface UnitUsage {
  readonly memory?: MemoryUse | undefined;
  readonly dataMb?: number | undefined;
  readonly copy?: CopyProgress | undefined;
}
