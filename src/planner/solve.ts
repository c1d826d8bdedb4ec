import { MINIMUM_GAIN_POINTS, type PlanProgress } from "../model/plan.js";
import { indexes } from "./index-set.js";
import { Layout } from "./layout.js";
import { isBalancing, ROLE, type Step, type ZoneResult, type ZoneTask } from "./problem.js";

export interface SearchHooks {
  readonly progress?: (progress: PlanProgress) => void;
  /** Asked often. Once it says yes, the best plan so far is returned. */
  readonly shouldStop?: () => boolean;
}

function bestDirectMove(layout: Layout): Step | undefined {
  const { average, load } = layout;
  const change = (server: number, points: number): number =>
    layout.excess(load[server]!, average) - layout.excess(load[server]! + points, average);
  let best: Step | undefined;
  let bestGain = MINIMUM_GAIN_POINTS;
  for (const from of layout.openServers) {
    for (const unit of layout.unitsOn[from]!) {
      if (layout.at[unit] !== layout.problem.home[unit]) continue;
      for (const to of layout.openServers) {
        const gain = change(from, -layout.points(unit, from)) + change(to, layout.points(unit, to));
        if (gain > bestGain && layout.fits(to, unit)) [best, bestGain] = [{ unit, to }, gain];
      }
    }
  }
  return best;
}

export function solveZone({ problem, maxMoves }: ZoneTask, { shouldStop }: SearchHooks): ZoneResult {
  const layout = new Layout(problem);
  const steps: Step[] = [];
  const homeless = indexes(layout.unitCount).filter((unit) => problem.role[unit]! >= ROLE.leaving);
  for (const unit of homeless) {
    const [to] = layout.openServers
      .filter((to) => layout.fits(to, unit))
      .sort((a, b) => layout.load[a]! - layout.load[b]!);
    if (to === undefined || (steps.length >= maxMoves && problem.role[unit] === ROLE.leaving)) continue;
    steps.push({ unit, to });
    layout.move(unit, to);
  }
  while (isBalancing(problem) && steps.length < maxMoves && !shouldStop?.()) {
    const step = bestDirectMove(layout);
    if (!step) break;
    steps.push(step);
    layout.move(step.unit, step.to);
  }
  const lowerBound = homeless.filter((unit) => problem.role[unit] === ROLE.leaving).length;
  return { steps, lowerBound, interrupted: shouldStop?.() ?? false };
}
