import { BalanceBound } from "../proofs/balance-bound.js";
import type { Bound } from "../proofs/counting.js";
import { approach, cool } from "./anneal.js";
import { descend } from "./descend.js";
import { rehouseOversized } from "./oversized.js";
import type { Search } from "./search.js";
import { lighten, recast, repair, squeeze } from "./squeeze.js";
import type { Strategy } from "./strategy.js";

/** A longer plan that has melted does not form again, whole, in the steps that it would get. */
const MAX_RECAST_MOVES = 60;

/** Brings every server inside the band, or as near as moves are worth. Budgets grow with the work there is to do. */
export class Balancing implements Strategy {
  readonly bound: Bound;
  private readonly probeSteps: number;

  constructor(private readonly search: Search) {
    const { layout, penalty } = search;
    this.bound = new BalanceBound(layout).bound();
    penalty.bandStep = penalty.faultStep = 1;
    penalty.refresh();
    this.probeSteps = 50_000 + 40 * search.roundSteps + 200 * Math.max(penalty.wrong.size, this.bound.moves);
  }

  probe(): void {
    this.reach(this.probeSteps, 600_000, this.probeSteps);
  }

  deepen(): void {
    const { search } = this;
    const { incumbent, work } = search;
    const { moves } = incumbent.best;
    const coolSteps = Math.min(60_000 * moves, 500_000 + 2500 * moves);
    // One move fewer at a time pays in a small plan, and is lost in a large one.
    const squeezeSteps = Math.min(200_000 * moves, 700_000 + 15_000 * moves, 5_000_000);
    const recastSteps = moves > MAX_RECAST_MOVES ? 0 : Math.min(150_000 * moves, 1_500_000);
    const lightenSteps = Math.min(30_000 * moves, 400_000 + 300 * moves);
    work.expect(coolSteps + lightenSteps + (incumbent.reached ? recastSteps + squeezeSteps : 3 * coolSteps));
    if (!search.isOptimal) this.reach(coolSteps, Math.min(squeezeSteps, 2_000_000), 1.5 * coolSteps);
    if (!incumbent.reached) return;
    search.resumeFromBest();
    recast(search, recastSteps);
    search.resumeFromBest();
    squeeze(search, squeezeSteps);
    lighten(search, lightenSteps);
  }

  ration(): void {
    const steps =
      this.probeSteps + 500_000 + 2500 * Math.min(this.search.incumbent.maxMoves, this.search.layout.unitCount);
    this.search.work.expect(steps);
    approach(this.search, steps);
    descend(this.search, steps);
  }

  private reach(coolSteps: number, repairSteps: number, approachSteps: number): void {
    const { search } = this;
    const { incumbent, penalty } = search;
    if (!this.bound.proof) {
      cool(search, coolSteps);
      // What cooling could not mend, the later stages need not.
      penalty.excuseFaults();
      if (incumbent.reached) return;
      rehouseOversized(search);
      if (repair(search, repairSteps) && incumbent.reached) return;
    }
    search.resumeFromBest();
    rehouseOversized(search);
    approach(search, approachSteps);
    if (!incumbent.reached) descend(search, approachSteps);
  }
}
