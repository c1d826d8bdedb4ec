import type { Owner, ServerStatus } from "./cluster.js";
import type { Plan, PlanRequest, StrandedUnit } from "./plan.js";
import type { LargestFit, ServerRefusal } from "./refusal.js";
import type { Resources } from "./resources.js";

/** Loads are fractions of 1. */
export interface ServerLoads {
  readonly address: string;
  readonly status: ServerStatus;
  readonly loadBefore: number;
  readonly loadAfter: number;
  readonly unitsBefore: number;
  readonly unitsAfter: number;
}

export interface ZoneLoads {
  readonly zone: string;
  readonly weights: { readonly cpu: number; readonly memory: number };
  readonly averageBefore: number;
  readonly averageAfter: number;
  readonly servers: readonly ServerLoads[];
}

/** Why one unit is not moved, in a zone that stays outside the band. */
export interface Obstacle {
  readonly unit: number;
  readonly server: string;
  /** The candidate destinations that this reason holds for. None if the unit may not move at all. */
  readonly to: readonly string[];
  readonly reason: string;
}

/** A plan with all that a person needs to judge it: what `plan --json` prints. */
export interface PlanReport extends Plan {
  readonly version: 1;
  readonly goal: PlanRequest["goal"];
  /** The goal is reached in `lowerBound` moves. */
  readonly optimal: boolean;
  readonly copiedMb: number;
  readonly tolerancePercent: number;
  readonly zones: readonly ZoneLoads[];
  /** How the cluster broke the fit rule before the plan, and how it still does after it. */
  readonly warnings: readonly string[];
  readonly unmended: readonly string[];
  /** For `balance`, in small zones. */
  readonly obstacles?: readonly Obstacle[];
  /** For `room`, before any move: the rules that each server fails, and the largest sizes that fit. */
  readonly refusals?: readonly ServerRefusal[];
  readonly largest?: readonly LargestFit[];
  /** For `room --grow`: the tenant. `servers` is then where its units end up. */
  readonly grows?: string;
}

/** New units of one owner in one zone. */
export interface NewUnits {
  readonly zone: string;
  readonly size: Resources;
  readonly count: number;
  readonly owner?: Owner;
  /** The only servers that are asked about. */
  readonly runsOn?: readonly string[];
}

/** What losing one server would mean. Each of its units is in one of the three lists. */
export interface ServerLoss {
  readonly server: string;
  readonly zone: string;
  /** `done`: every unit has a place. `impossible`: proven not so. `partial`: the search found none. */
  readonly status: Plan["status"];
  /** Disposable units, which would restart elsewhere by themselves. */
  readonly restart: readonly number[];
  /** Units that keep data: there is room for them, but they wait for their server or their data. */
  readonly wait: readonly number[];
  readonly stranded: readonly (StrandedUnit & { readonly keepData: boolean })[];
  /** Moves of other units, out of the way. */
  readonly extraMoves: number;
}

export interface FailoverReport {
  readonly version: 1;
  readonly goal: "failover";
  readonly status: Plan["status"];
  readonly servers: readonly ServerLoss[];
  readonly warnings: readonly string[];
}
