import type { Resources } from "./resources.js";

/**
 * Only an `active` server takes units and counts in its zone's weights and average.
 * `draining`: closed by an operator. `blocked`: set aside because every start failed there.
 * `inactive`: silent past its lease. `lost`: silent for so long that it is given up.
 */
export const SERVER_STATUSES = ["active", "draining", "blocked", "inactive", "lost"] as const;
export type ServerStatus = (typeof SERVER_STATUSES)[number];

export interface ClusterServer {
  readonly address: string;
  readonly zone: string;
  readonly status: ServerStatus;
  /** `maxMilliCpu` has `resource_hard_limit` applied. A disk that the server does not declare is Infinity. */
  readonly capacity: Resources;
  /** Room taken by something that is no unit, such as a copy being removed. It counts for fit and for load. */
  readonly reserved?: Resources;
  /** Owners whose leftover copy or held room keeps their other units off this server. */
  readonly reservedFor?: readonly Owner[];
  readonly labels?: readonly string[];
}

export interface ClusterUnit {
  readonly id: number;
  /** Absent for a unit of an ungranted pool. */
  readonly tenant?: string;
  readonly pool?: string;
  /** While the unit migrates, this is its source. */
  readonly server: string;
  readonly migratingTo?: string;
  /** `dataDiskMb` is also what a move copies. */
  readonly size: Resources;
  /** No plan moves a pinned unit. */
  readonly pinned: boolean;
  /** False for a disposable unit, which restarts elsewhere when its server is lost. */
  readonly keepData: boolean;
  /** Addresses or labels of the only servers that may hold it. Absent: any. */
  readonly runsOn?: readonly string[];
}

/** All that a plan depends on, whether it came from a file, a real OceanBase cluster or the root service. */
export interface Cluster {
  readonly servers: readonly ClusterServer[];
  readonly units: readonly ClusterUnit[];
  /** `server_balance_cpu_mem_tolerance_percent`, in percentage points. */
  readonly tolerancePercent: number;
}

/** A server holds at most one unit of an owner: a tenant, or a pool that no tenant has been granted. */
export type Owner = `tenant ${string}` | `pool ${string}` | `unit ${number}`;

export function ownerOf(unit: Pick<ClusterUnit, "id" | "tenant" | "pool">): Owner {
  if (unit.tenant !== undefined) return `tenant ${unit.tenant}`;
  return unit.pool === undefined ? `unit ${unit.id}` : `pool ${unit.pool}`;
}

export const DEFAULT_TOLERANCE_PERCENT = 5;
