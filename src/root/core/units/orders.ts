import { sizeOf } from "../state/ledger.js";
import { keepsData, serviceOf, tenantOf } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { patched } from "../state/table.js";

/** Changes a unit in a way that its agents must hear of. Reports on the earlier orders stop counting. */
export function reorder(state: RootState, unitId: number, patch: Partial<UnitRecord> = {}): UnitRecord {
  const generation = state.units.get(unitId).generation + 1;
  return state.units.update(unitId, patched(patch, { generation, modifiedAt: state.now }));
}

/** Orders a server to stop and discard its copy of a unit. A unit without a service has no copy anywhere. */
export function discardCopy(
  state: RootState,
  unitId: number,
  server: string,
  reason: string,
  migrationId?: number,
): void {
  const unit = reorder(state, unitId);
  const service = serviceOf(state, unit);
  if (!service) return;
  state.leftovers.put({
    unitId,
    server,
    generation: unit.generation,
    tenant: tenantOf(state, unit)?.name ?? "",
    size: sizeOf(state, unit),
    stop: service.stop,
    toTrash: keepsData(state, unit),
    reason,
    migrationId,
  });
}
