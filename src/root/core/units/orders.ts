import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { patched } from "../state/table.js";

/** Changes a unit in a way that its agents must hear of. Reports on the earlier orders stop counting. */
export function reissue(state: RootState, unitId: number, patch: Partial<UnitRecord> = {}): UnitRecord {
  const generation = state.units.get(unitId).generation + 1;
  return state.units.update(unitId, patched(patch, { generation, modifiedAt: state.now }));
}
