import { MINIMUM_GAIN_POINTS } from "../../model/plan.js";
import { Layout } from "./layout.js";
import { Penalty } from "./penalty.js";
import { isBalancing, ROLE, type Step, type ZoneProblem } from "./problem.js";
import { sequence } from "./sequence.js";

const ROUNDING = 1e-7;

/** How good a layout is, whatever led to it. */
export interface Standing {
  /** Points over capacity and the like, which `balance` mends first. */
  readonly faults: number;
  /** What is undone: points outside the band, or units without a place. 0 is the goal. */
  readonly left: number;
}

export interface Candidate extends Standing {
  readonly steps: readonly Step[];
  readonly moves: number;
  readonly dataMb: number;
  /** The displacements that the steps lead to. */
  readonly end: Int32Array;
}

/** The best safe plan found so far. Searches offer it layouts; it orders their moves and judges the result. */
export class Incumbent {
  best: Candidate;
  readonly wanted: readonly number[];
  readonly leavers: readonly number[];
  private readonly layout: Layout;
  private readonly penalty: Penalty;

  constructor(
    private readonly problem: ZoneProblem,
    readonly maxMoves: number,
  ) {
    this.layout = new Layout(problem);
    this.penalty = new Penalty(this.layout);
    this.wanted = this.layout.unitsWith(ROLE.wanted);
    this.leavers = this.layout.unitsWith(ROLE.leaving);
    this.best = this.candidate([]);
  }

  get reached(): boolean {
    return this.best.left === 0;
  }

  standing(layout: Layout, penalty: Penalty): Standing {
    const { home } = this.problem;
    const atHome = (units: readonly number[]): number => units.filter((unit) => layout.at[unit] === home[unit]).length;
    // Room for only some of the wanted units is no use, and is worth no move.
    if (!isBalancing(this.problem)) return { faults: 0, left: atHome(this.leavers) + Math.min(1, atHome(this.wanted)) };
    layout.resum();
    const { average, load } = layout;
    let [faults, left] = [0, 0];
    for (const server of layout.openServers) {
      faults += penalty.faultPoints(server);
      left += layout.excess(load[server]!, average);
    }
    return { faults, left };
  }

  /** Fewer faults, then the goal, then what is undone against the moves spent, then the data copied. */
  isBetter(a: Omit<Candidate, "steps" | "end">): boolean {
    const b = this.best;
    if (a.moves > this.maxMoves) return false;
    if (Math.abs(a.faults - b.faults) > ROUNDING) return a.faults < b.faults;
    if ((a.left === 0) !== (b.left === 0)) return a.left === 0;
    const pricePerMove = isBalancing(this.problem) ? MINIMUM_GAIN_POINTS : 1e-6;
    const difference = a.left - b.left + pricePerMove * (a.moves - b.moves);
    return Math.abs(difference) > ROUNDING ? difference < 0 : a.moves <= b.moves && a.dataMb < b.dataMb;
  }

  /** Whether the moves to this layout made a better plan. */
  offer(target: Int32Array): boolean {
    this.layout.restore();
    const steps = sequence(this.layout, target);
    return steps.length - this.wanted.length > this.maxMoves ? this.offerSteps(steps) : this.keep(steps);
  }

  /** The same, for steps that are already in a safe order. Too many are cut short, as every prefix is safe. */
  offerSteps(all: readonly Step[]): boolean {
    const steps = all.length - this.wanted.length > this.maxMoves ? all.slice(0, this.maxMoves) : [...all];
    this.layout.restore();
    for (const { unit, to } of steps) this.layout.move(unit, to);
    return this.keep(steps);
  }

  private keep(steps: readonly Step[]): boolean {
    const candidate = this.candidate(steps);
    const better = this.isBetter(candidate);
    if (better) this.best = candidate;
    return better;
  }

  private candidate(steps: readonly Step[]): Candidate {
    const { role, dataMb } = this.problem;
    return {
      ...this.standing(this.layout, this.penalty),
      steps,
      moves: steps.filter((step) => role[step.unit] !== ROLE.wanted).length,
      dataMb: steps.reduce((sum, step) => sum + dataMb[step.unit]!, 0),
      end: this.layout.displacements(),
    };
  }
}
