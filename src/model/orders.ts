import type { StoredEnv } from "./env.js";
import type { Memo } from "./memo.js";
import type { ServiceSpec, StopRule } from "./tenant.js";

/** What the root service tells an agent. Absence is no order: a unit that is not listed is left as it is. */
export interface Orders {
  readonly clusterId: string;
  /** Rises with each start of a root service. An agent ignores anything older than it has seen. */
  readonly epoch: number;
  /** Rises within an epoch whenever this server's `assignment` changes. */
  readonly version: number;
  /** The agent's latest status, all of which is now durable. */
  readonly answers: StatusId;
  /** Left out when the agent already has this version. */
  readonly assignment?: Assignment;
  /** From a root service that doubts its store. It orders and answers nothing, and may ask for the orders held. */
  readonly recovering?: "tell" | "wait";
}

export interface StatusId {
  /** Rises with each start of the agent. */
  readonly incarnation: number;
  readonly sequence: number;
}

export function isLater(a: StatusId, b: StatusId): boolean {
  return a.incarnation === b.incarnation ? a.sequence > b.sequence : a.incarnation > b.incarnation;
}

export interface Assignment {
  readonly units: readonly UnitOrder[];
  readonly tasks: readonly TaskOrder[];
  /** All that is reserved here, which lets an agent see that a smaller capacity would strand units. */
  readonly reserved: { readonly milliCpu: number; readonly memoryMb: number };
  readonly leaseMs: number;
  readonly trashRetentionMs: number;
  readonly trash?: TrashOrders | undefined;
  readonly bandwidthMbPerSecond: number;
  readonly memo: Memo;
}

/** Entries of this server's trash, by id. */
export interface TrashOrders {
  /** These may go before their time, when their room is needed. */
  readonly spare: readonly string[];
  /** These are to go now. */
  readonly doomed: readonly string[];
}

export type UnitOrder = HostOrder | DiscardOrder;

/** Stop whatever runs, and take the unit's folder away. */
export interface DiscardOrder {
  readonly intent: "discard";
  readonly unitId: number;
  readonly generation: number;
  readonly stop: StopRule;
  readonly toTrash: boolean;
  readonly reason: string;
  readonly tenant?: string | undefined;
  /** The move whose source copy it is. */
  readonly migrationId?: number | undefined;
}

export interface HostOrder {
  /**
   * `run`: keep the service running; with `move`, also copy its data ahead. `stop`: keep it stopped.
   * `handOver`: stop it without force if it has data to move, then send the rest. `receive`: be a move's destination.
   */
  readonly intent: "run" | "stop" | "handOver" | "receive";
  readonly unitId: number;
  /** Rises with every change to the unit's orders. A report counts only for the generation that it names. */
  readonly generation: number;
  readonly tenant: string;
  /** The same on every server, and no other tenant's. A tenant that names no user gets its user id from it. */
  readonly identity: number;
  readonly unitIndex: number;
  /** Rises when the service must start afresh. */
  readonly revision: number;
  readonly service: ServiceSpec;
  readonly memoryMb: number;
  readonly heapMb: number;
  readonly cpu: CpuShare;
  /** The service starts only on a folder that is stamped with this. */
  readonly dataId: string;
  /** What to do without such a folder: make it, report the data as missing, or nothing. */
  readonly ifNoData: "create" | "alarm" | "ignore";
  /** A trash entry that is to replace the unit's data. */
  readonly restore?: string | undefined;
  readonly move?: MoveOrder | undefined;
}

export interface CpuShare {
  readonly milliCpu: number;
  readonly maxMilliCpu: number;
}

export interface MoveOrder {
  readonly migrationId: number;
  readonly secret: string;
  readonly to: string;
  readonly copiesData: boolean;
  readonly dataMb: number;
}

export interface TaskOrder extends StoredEnv {
  readonly taskId: number;
  readonly unitId: number;
  readonly tenant: string;
  readonly identity: number;
  readonly unitIndex: number;
  readonly command: readonly string[];
  readonly user?: string | undefined;
  readonly memoryMb: number;
  readonly heapMb: number;
  readonly cpu: CpuShare;
  /** True when it gets the service's HOST, PORT, DATA_DIR and environment. */
  readonly besideService: boolean;
  /** True when it starts only once its standard input has arrived. */
  readonly hasInput: boolean;
  /** True when it waits for a reader of its output, so that none is dropped. */
  readonly attached?: boolean | undefined;
  /** True when a tenant token sent it, so that it runs only where it is kept apart. */
  readonly fromTenant?: boolean | undefined;
  /** Present once it is to end: the signal first, then force. */
  readonly stop?: StopRule | undefined;
}

/** The log that a unit's service, a task or a system service writes to. */
export function logName(
  of: { readonly unitId: number } | { readonly taskId: number } | { readonly service: string },
): string {
  if ("taskId" in of) return `task-${of.taskId}`;
  return "unitId" in of ? `unit-${of.unitId}` : `system-${of.service}`;
}

/** Five heartbeats fit in a lease, so that one or two may be late. */
export function heartbeatMs(leaseMs: number): number {
  return Math.min(leaseMs / 5, 10_000);
}

/** A task whose input stops arriving for this long is ended, to free its room. */
export const INPUT_PATIENCE_MS = 180_000;
