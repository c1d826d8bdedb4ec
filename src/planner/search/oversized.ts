import { MINIMUM_GAIN_POINTS } from "../../model/plan.js";
import { lightestFit } from "./direct.js";
import type { Layout } from "./layout.js";
import { NONE } from "./penalty.js";
import type { Step } from "./problem.js";
import type { Search } from "./search.js";

/** How far above the band the unit would put the server, with no other movable unit there. */
function excessAlone(layout: Layout, unit: number, server: number): number {
  const { baseLoad, tolerancePoints } = layout.problem;
  return Math.max(0, baseLoad[server]! + layout.points(unit, server) - layout.average - tolerancePoints);
}

/** The server where the unit would do least harm for the fewest moves, if that beats staying. */
function largerServerFor(layout: Layout, unit: number): number {
  let best = NONE;
  let least = excessAlone(layout, unit, layout.at[unit]!);
  for (const server of layout.openServers) {
    const residents = layout.unitsOn[server]!;
    const cost = excessAlone(layout, unit, server) + 2 * MINIMUM_GAIN_POINTS * (residents.length + 1);
    if (cost >= least || !layout.couldHold(server, unit)) continue;
    const isRival = (other: number): boolean => layout.points(other, server) >= 0.9 * layout.points(unit, server);
    if (!residents.some(isRival)) [best, least] = [server, cost];
  }
  return best;
}

/** Moves residents off, largest first, until the unit fits. Leaves all as it was if that cannot be done. */
function moveIn(layout: Layout, unit: number, server: number): void {
  const residents = layout.unitsOn[server]!.toSorted((a, b) => layout.points(b, server) - layout.points(a, server));
  const undo: Step[] = [];
  for (const resident of residents) {
    const to = layout.fits(server, unit) ? NONE : lightestFit(layout, resident);
    if (to === NONE) continue;
    layout.move(resident, to);
    undo.push({ unit: resident, to: server });
  }
  if (layout.fits(server, unit)) layout.move(unit, server);
  else for (const step of undo) layout.move(step.unit, step.to);
}

/**
 * A unit that by itself puts its server above the band needs a larger server, nearly emptied for it. That is too many
 * moves uphill for a walk to find, so this makes them, and leaves the walk to even out the rest.
 */
export function rehouseOversized({ layout, work }: Search): void {
  const excess = (unit: number): number => excessAlone(layout, unit, layout.at[unit]!);
  const oversized = Array.from(layout.openServers)
    .flatMap((server) => layout.unitsOn[server]!.filter((unit) => excess(unit) > 0))
    .sort((a, b) => excess(b) - excess(a));
  for (const unit of oversized) {
    if (!work.allows(Number.POSITIVE_INFINITY)) return;
    const server = largerServerFor(layout, unit);
    if (server !== NONE) moveIn(layout, unit, server);
    work.spend(layout.serverCount);
  }
}
