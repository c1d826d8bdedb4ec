import { MINIMUM_GAIN_POINTS } from "../../model/plan.js";
import { lightestFit } from "./direct.js";
import type { Layout } from "./layout.js";
import { NONE } from "./penalty.js";
import type { Step } from "./problem.js";
import type { Search } from "./search.js";

/** What a move must gain in each pass, in points: the large gains go first, so that small ones do not waste moves. */
const THRESHOLDS = [6, 1.5, 0.4, MINIMUM_GAIN_POINTS];
/** Swaps cost a look at every pair of units, so a server tries them with this many others. */
const SWAP_PARTNERS = 48;

/** Finds the best few moves for one server that can be run as the layout stands. */
class Descent {
  private best: Step[] = [];
  /** What `best` gains beyond the threshold. */
  private surplus = 0;
  private threshold = 0;
  private average = 0;
  private nextPartner = 0;
  looks = 0;

  constructor(private readonly layout: Layout) {}

  movesFor(server: number, threshold: number): Step[] {
    const { openServers, load, average } = this.layout;
    [this.best, this.surplus, this.threshold, this.average] = [[], 0, threshold, average];
    if (this.layout.excess(load[server]!, average) === 0) return [];
    for (const other of openServers) {
      if (load[server]! > average) this.tryMoves(server, other);
      else this.tryMoves(other, server);
    }
    for (let count = 0; count < Math.min(SWAP_PARTNERS, openServers.length) && this.best.length === 0; count++) {
      const other = openServers[this.nextPartner++ % openServers.length]!;
      if (other !== server) this.trySwaps(server, other);
    }
    return this.best;
  }

  private gain(server: number, points: number): number {
    const { layout, average } = this;
    return layout.excess(layout.load[server]!, average) - layout.excess(layout.load[server]! + points, average);
  }

  private consider(steps: Step[], gain: number): void {
    const surplus = gain - this.threshold * steps.length;
    if (surplus > this.surplus) [this.best, this.surplus] = [steps, surplus];
  }

  private tryMoves(from: number, to: number): void {
    const { layout } = this;
    for (const unit of layout.unitsOn[from]!) {
      const gain = this.gain(from, -layout.points(unit, from)) + this.gain(to, layout.points(unit, to));
      if (gain - this.threshold > this.surplus && layout.fits(to, unit)) this.consider([{ unit, to }], gain);
    }
    this.looks += layout.unitsOn[from]!.length;
  }

  private trySwaps(here: number, there: number): void {
    const { layout } = this;
    const [ours, theirs] = [[...layout.unitsOn[here]!], [...layout.unitsOn[there]!]];
    for (const unit of ours) {
      for (const other of theirs) {
        const gain =
          this.gain(here, layout.points(other, here) - layout.points(unit, here)) +
          this.gain(there, layout.points(unit, there) - layout.points(other, there));
        if (gain - 2 * this.threshold <= this.surplus || !this.hasRoomToSwap(unit, other)) continue;
        for (const steps of [this.swap(unit, other), this.swap(other, unit)]) if (steps) this.consider(steps, gain);
      }
    }
    this.looks += ours.length * theirs.length;
  }

  private hasRoomToSwap(unit: number, other: number): boolean {
    const { free, at, problem } = this.layout;
    const { size, dimensions } = problem;
    for (let dimension = 0; dimension < dimensions; dimension++) {
      const larger = size[unit * dimensions + dimension]! - size[other * dimensions + dimension]!;
      if (larger > 0 && larger > free[at[other]! * dimensions + dimension]!) return false;
      if (larger < 0 && -larger > free[at[unit]! * dimensions + dimension]!) return false;
    }
    return true;
  }

  /** The safe steps of a swap in which `first` leaves first, parking on a third server if it must. */
  private swap(first: number, second: number): Step[] | undefined {
    const { layout } = this;
    const [here, there] = [layout.at[first]!, layout.at[second]!];
    const direct = layout.fits(there, first);
    const stop = direct ? there : lightestFit(layout, first);
    this.looks += direct ? 1 : layout.serverCount;
    if (stop === NONE) return undefined;
    const steps = [
      { unit: first, to: stop },
      { unit: second, to: here },
    ];
    if (!direct) steps.push({ unit: first, to: there });
    const safe = steps.every(({ unit, to }) => {
      const fits = layout.fits(to, unit);
      layout.move(unit, to);
      return fits;
    });
    layout.move(first, here);
    layout.move(second, there);
    return safe ? steps : undefined;
  }
}

/**
 * Extends the best plan with moves and swaps that can be run there and then, while any gains the minimum. In a zone
 * so full that the walk's layouts cannot be put in order, this is what still makes progress.
 */
export function descend(search: Search, steps: number): void {
  const { layout, incumbent, work } = search;
  const deadline = work.deadline(steps);
  const descent = new Descent(layout);
  const plan = [...incumbent.best.steps];
  search.resumeFromBest();
  for (const threshold of THRESHOLDS) {
    for (let length = -1; length < plan.length; ) {
      length = plan.length;
      for (const server of layout.openServers) {
        if (!work.allows(deadline)) break;
        const moves = descent.movesFor(server, threshold);
        work.spend(1 + descent.looks / 4);
        descent.looks = 0;
        if (plan.length + moves.length > incumbent.maxMoves) continue;
        for (const { unit, to } of moves) layout.move(unit, to);
        plan.push(...moves);
      }
    }
    // The moves shift the band too, which the gains above leave out: go on only from what really is better.
    if (plan.length > incumbent.best.steps.length && !incumbent.offerSteps(plan)) break;
  }
  incumbent.offer(incumbent.best.end);
}
