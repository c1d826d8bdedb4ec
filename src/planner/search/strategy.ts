import type { Bound } from "../proofs/counting.js";

/** How one kind of goal uses the stages of a search. */
export interface Strategy {
  readonly bound: Bound;
  /** A short search. If it finds nothing, the plan is empty: that is what makes planning again move nothing. */
  probe(): void;
  /** The long search, which improves on the probe's plan. */
  deepen(): void;
  /** The most that can be done within a limit on moves that is too low for the goal. */
  ration(): void;
}
