import type { Constraints, ServerStatus } from "./cluster.js";
import { InputError } from "./errors.js";
import type { MoveCode, Reason } from "./reasons.js";
import type { Chosen, Load, Resources } from "./resources.js";

export interface RoomRequest extends Constraints {
  readonly goal: "room";
  readonly zone: string;
  readonly size: Resources;
  readonly tenant?: string;
  /** How many such units, each on a server of its own. Default: 1. */
  readonly units?: number;
}

export type PlanRequest =
  | { readonly goal: "balance" }
  | { readonly goal: "drain"; readonly servers: readonly string[] }
  | RoomRequest
  /** Finds new homes for the disposable units of every lost server. */
  | { readonly goal: "replace" };

export interface Move {
  readonly unit: number;
  readonly from: string;
  readonly to: string;
  /** Moves of one wave may run together, once the waves before it have ended. Counted from 1. */
  readonly wave: number;
  /** Absent once the plan has been saved. */
  readonly code?: MoveCode;
  readonly reason: string;
}

/** Safe to run one move at a time, in this order. It has a reason if the goal was not reached. */
export interface Plan extends Partial<Reason> {
  /** `impossible` only when proven; running out of effort is `partial`. */
  readonly status: "done" | "partial" | "impossible";
  /** A proven least number of moves for reaching the goal. */
  readonly lowerBound: number;
  readonly moves: readonly Move[];
  /** For `room`: where the unit fits after the moves. */
  readonly server?: string;
  /** For `room`: where each of the units fits after the moves. The first is `server`. */
  readonly servers?: readonly string[];
  /** For `drain` and `replace`: the units that the plan leaves where they should not be. */
  readonly stranded?: readonly StrandedUnit[];
}

export interface StrandedUnit extends Reason {
  readonly unit: number;
  readonly server: string;
}

/** Out of reach of the band, a plan makes only moves that bring servers this many points closer to it, on average. */
export const MINIMUM_GAIN_POINTS = 0.1;

export interface PlanProgress {
  readonly zone: string;
  /** The share of the zone's work budget that is spent, from 0 to 1. */
  readonly fraction: number;
  /** The length of the best plan so far, and whether it reaches the goal. */
  readonly moves: number;
  readonly reached: boolean;
}

/** The sizes that an operator chose. One that is unlimited is absent. */
export type BasisSize = Load & Partial<Pick<Resources, Chosen["field"]>>;

export interface BasisServer extends BasisSize {
  readonly address: string;
  readonly zone: string;
  readonly status: ServerStatus;
}

export interface BasisUnit extends BasisSize {
  readonly id: number;
  readonly server: string;
  readonly migratingTo?: string;
  readonly pinned: boolean;
}

/** What a saved plan was made from, so that it is not run on anything else. */
export interface PlanBasis {
  readonly zones: readonly string[];
  readonly servers: readonly BasisServer[];
  readonly units: readonly BasisUnit[];
}

/** Reads the half-width of the band, in percentage points. */
export function parseTolerance(text: string): number {
  const points = /^\s*(\d+\.?\d*|\.\d+)\s*%?\s*$/.test(text) ? Number.parseFloat(text) : Number.NaN;
  if (!(points > 0 && points <= 100)) {
    throw new InputError(`"${text}" is not a number of points above 0 and up to 100; write it like 5 or 2.5`);
  }
  return points;
}
