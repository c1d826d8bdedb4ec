import { ROLE, type Step } from "./problem.js";
import type { Search } from "./search.js";

const MAX_LAYOUTS = 7000;

interface Visit {
  /** The server of each unit that may move. */
  readonly at: readonly number[];
  readonly steps: readonly Step[];
}

function mobileUnits({ layout, incumbent }: Search): number[] {
  return [...layout.unitsWith(ROLE.movable), ...incumbent.leavers];
}

export function isTiny(search: Search): boolean {
  const servers = search.layout.openServers.length;
  const choices = (unit: number): number => servers + Number(search.problem.role[unit] === ROLE.leaving);
  return mobileUnits(search).reduce((layouts, unit) => layouts * choices(unit), 1) <= MAX_LAYOUTS;
}

/** Offers the layout as it stands, with the wanted units wherever they fit. */
function offerWithWanted({ layout, incumbent, penalty, problem }: Search, steps: readonly Step[]): void {
  const placed: Step[] = [];
  for (const unit of incumbent.wanted) {
    const to = layout.openServers.find((server) => layout.fits(server, unit));
    if (to === undefined) break;
    layout.move(unit, to);
    placed.push({ unit, to });
  }
  const hoped = { ...incumbent.standing(layout, penalty), moves: steps.length, dataMb: layout.dataMb };
  if (incumbent.isBetter(hoped)) incumbent.offerSteps([...steps, ...placed]);
  for (const { unit } of placed) layout.move(unit, problem.home[unit]!);
}

/**
 * Visits every layout of a tiny zone that safe moves lead to, nearest first, so its best plan is the best there is.
 * Gives the fewest moves that reach the goal, or Infinity.
 */
export function enumerate(search: Search): number {
  const { layout, incumbent, penalty } = search;
  const units = mobileUnits(search);
  const queue: Visit[] = [{ at: units.map((unit) => search.problem.home[unit]!), steps: [] }];
  const seen = new Set([queue[0]!.at.join()]);
  let fewest = Number.POSITIVE_INFINITY;
  for (const { at, steps } of queue) {
    if (steps.length > fewest && incumbent.best.faults === 0) break;
    for (const [index, unit] of units.entries()) if (layout.at[unit] !== at[index]) layout.move(unit, at[index]!);
    offerWithWanted(search, steps);
    // With a limit on moves, or faults to mend first, the best plan may be one that does not reach the goal.
    const fitting = (unit: number): number => layout.openServers.filter((server) => layout.fits(server, unit)).length;
    const [wanted] = incumbent.wanted;
    const reached =
      wanted === undefined
        ? incumbent.standing(layout, penalty).left === 0
        : fitting(wanted) >= incumbent.wanted.length;
    if (reached) fewest = Math.min(fewest, steps.length);
    for (const [index, unit] of units.entries()) {
      for (const to of layout.openServers.filter((server) => layout.fits(server, unit))) {
        const next = at.with(index, to);
        if (seen.size < seen.add(next.join()).size) queue.push({ at: next, steps: [...steps, { unit, to }] });
      }
    }
  }
  return fewest;
}
