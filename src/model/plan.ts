import type { Resources } from "./resources.js";

export type PlanRequest =
  | { readonly goal: "balance" }
  | { readonly goal: "drain"; readonly servers: readonly string[] }
  | {
      readonly goal: "room";
      readonly zone: string;
      readonly size: Resources;
      readonly tenant?: string;
      readonly runsOn?: readonly string[];
    }
  /** Finds new homes for the disposable units of every lost server. */
  | { readonly goal: "replace" };

export interface Move {
  readonly unit: number;
  readonly from: string;
  readonly to: string;
  /** Moves of one wave may run together, once the waves before it have ended. Counted from 1. */
  readonly wave: number;
  readonly reason: string;
}

/** Safe to run one move at a time, in this order. */
export interface Plan {
  /** `impossible` only when proven; running out of effort is `partial`. */
  readonly status: "done" | "partial" | "impossible";
  /** Why the goal was not reached. */
  readonly reason?: string;
  /** A proven least number of moves for reaching the goal. */
  readonly lowerBound: number;
  readonly moves: readonly Move[];
  /** For `room`: where the unit fits after the moves. */
  readonly server?: string;
}
