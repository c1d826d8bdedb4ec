import { unitsOfTenant } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

/** A group is the oldest unit of each zone, or the second oldest, and so on. It has the id of its own oldest unit. */
export function unitGroupsOf(state: RootState, tenantId: number): Map<number, UnitRecord[]> {
  const seenInZone = new Map<string, number>();
  const idsByRank: number[] = [];
  const groups = new Map<number, UnitRecord[]>();
  for (const unit of unitsOfTenant(state, tenantId)) {
    const rank = seenInZone.get(unit.zone) ?? 0;
    seenInZone.set(unit.zone, rank + 1);
    const id = idsByRank[rank] ?? unit.id;
    idsByRank[rank] = id;
    groups.set(id, [...(groups.get(id) ?? []), unit]);
  }
  return groups;
}
