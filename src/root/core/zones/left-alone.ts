// The units that a zone's planning leaves where they are for now, though nobody has pinned them.

import { homeOf } from "../copies/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

export function isResting(state: RootState, unit: UnitRecord): boolean {
  return unit.rest !== undefined && unit.rest.until > state.now;
}

/** Why the balancer leaves the unit alone. A task that has outlasted the deadline once would likely do so again. */
export function whyLeftAlone(state: RootState, unit: UnitRecord): string | undefined {
  if (isResting(state, unit)) return unit.rest?.reason;
  const longAgo = state.now - state.settings.migration_task_deadline;
  const task = state.runningTasksOfUnit.get(unit.id).find(({ placement }) => (placement?.at ?? 0) <= longAgo);
  return task && `it is running task ${task.id}, a long one`;
}

/** Each with its reason. */
export function leftAloneByBalancer(state: RootState, zone: string): Map<number, string> {
  const busy = state.tasksByState.get("running").flatMap(({ placement }) => state.units.find(placement?.unitId) ?? []);
  const left = new Map<number, string>();
  for (const unit of new Set([...state.restedUnitsInZone.get(zone), ...busy])) {
    const why = unit.zone === zone ? whyLeftAlone(state, unit) : undefined;
    if (why !== undefined) left.set(unit.id, why);
  }
  return left;
}

/** A drain does not redo a move that was cancelled or failed since it was asked for. */
export function leftAloneByDrain(state: RootState, zone: string, servers: readonly string[]): Map<number, string> {
  const units = state.restedUnitsInZone
    .get(zone)
    .filter((unit) => isResting(state, unit) && servers.includes(homeOf(state, unit)));
  return new Map(
    units.map((unit) => [unit.id, `${unit.rest?.reason}; \`ballast drain ${homeOf(state, unit)}\` tries again`]),
  );
}
