import { type Bound, shortInTotal } from "../proofs/counting.js";
import { PlacingBound } from "../proofs/placing-bound.js";
import { lightestFit } from "./direct.js";
import type { Layout } from "./layout.js";
import { NONE, type Penalty } from "./penalty.js";
import type { Search } from "./search.js";
import { lighten, repair, squeeze } from "./squeeze.js";
import type { Strategy } from "./strategy.js";

/** Stranded units are tried smallest first, so after a few in a row that find no place the rest will not either. */
const MAX_FAILURES = 3;

/** Puts a unit that some server could hold where it overfills least, for the walk to put right. */
function force(layout: Layout, penalty: Penalty, unit: number): void {
  let best = NONE;
  let least = Number.POSITIVE_INFINITY;
  for (const server of layout.openServers) {
    const harm = penalty.overflow(server, unit, NONE);
    if (harm >= least || !layout.couldHold(server, unit)) continue;
    const total = harm + 1000 * layout.clashesOf(server, unit);
    if (total < least) [best, least] = [server, total];
  }
  layout.move(unit, best);
}

/** Finds homes for the units of drained or lost servers: directly if it can, else by moving others out of the way. */
export class Emptying implements Strategy {
  readonly bound: Bound;
  /** The leaving units that some server could hold, largest first. */
  private readonly placeable: number[];
  private readonly repairSteps: number;

  constructor(private readonly search: Search) {
    const { layout } = search;
    const counting = new PlacingBound(layout);
    this.bound = counting.bound();
    this.placeable = counting.homeless.filter((unit) => layout.openServers.some((to) => layout.couldHold(to, unit)));
    this.repairSteps = 300_000 + 100 * search.roundSteps + 2000 * this.placeable.length;
  }

  probe(): void {
    if (this.placeAll(this.repairSteps)) return;
    // Small units first leave the fewest stranded.
    this.placeDirectly(this.placeable.toReversed());
    this.placeMore(this.repairSteps);
  }

  deepen(): void {
    const { search } = this;
    const { incumbent } = search;
    const makingWay = (): number => incumbent.best.moves - (incumbent.leavers.length - incumbent.best.left);
    search.work.expect(2_000_000 + (this.stranded().length > 0 ? 6 * this.repairSteps : 0));
    if (this.stranded().length > 0 && !this.placeAll(4 * this.repairSteps)) this.placeMore(2 * this.repairSteps);
    if (makingWay() === 0) return;
    search.resumeFromBest();
    squeeze(search, Math.min(10_000_000, 1_500_000 + 50_000 * makingWay()));
    lighten(search, 200_000 + 300 * incumbent.best.moves);
  }

  ration(): void {
    this.placeDirectly(this.placeable.toReversed());
    this.placeMore(this.repairSteps);
  }

  /** Gives the units that fit nowhere. */
  private placeDirectly(units: readonly number[]): number[] {
    const { layout, incumbent } = this.search;
    layout.restore();
    const unplaced = units.filter((unit) => {
      const server = layout.displaced.size < incumbent.maxMoves ? lightestFit(layout, unit) : NONE;
      if (server !== NONE) layout.move(unit, server);
      return server === NONE;
    });
    this.search.offer();
    return unplaced;
  }

  private placeAll(steps: number): boolean {
    const { search } = this;
    const unplaced = this.placeDirectly(this.placeable);
    if (unplaced.length === 0) return true;
    if (this.bound.proof && this.bound.proof.kind !== "fitsNowhere") return false;
    for (const unit of unplaced) force(search.layout, search.penalty, unit);
    return repair(search, steps) && this.stranded().length === 0;
  }

  /** Goes back to the best plan, and gives the placeable units that it leaves, smallest first. */
  private stranded(): number[] {
    const { layout, problem } = this.search;
    this.search.resumeFromBest();
    return this.placeable.filter((unit) => layout.at[unit] === problem.home[unit]).reverse();
  }

  /** Not all may fit: makes way for one more at a time. */
  private placeMore(steps: number): void {
    const { search } = this;
    const { work, incumbent } = search;
    const deadline = work.deadline(steps);
    let failures = 0;
    for (const unit of this.stranded()) {
      if (!work.allows(deadline) || incumbent.best.moves >= incumbent.maxMoves || failures === MAX_FAILURES) return;
      if (shortInTotal(search.layout, [unit]) !== undefined) continue;
      force(search.layout, search.penalty, unit);
      const placed = repair(search, Math.min(steps / MAX_FAILURES, 200_000 + 50 * search.roundSteps));
      failures = placed ? 0 : failures + 1;
      if (!placed) search.resumeFromBest();
    }
  }
}
