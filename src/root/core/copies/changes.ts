// How copies change their roles, and how they end.

import { sizeOf } from "../state/ledger.js";
import { keepsData, serviceOf, tenantOf } from "../state/look-up.js";
import type { Copy, CopyRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { copyKey } from "../state/tables.js";
import { reissue } from "../units/orders.js";
import { copyIn, type SoleRole } from "./look-up.js";

/**
 * The commit point, and the one way in which a home changes: the unit's copy in this role trades places with it.
 * It is saved before any order to start leaves.
 */
export function swapRoles(state: RootState, unitId: number, role: SoleRole): void {
  const [home, other] = [state.copies.get(unitId), copyIn(state, unitId, role)];
  forgetCopy(state, other);
  state.copies.put({ role: "home", unitId, server: other.server });
  state.copies.put({ role, unitId, server: home.server });
  state.units.update(unitId, { health: undefined });
}

/** Orders a server to stop and discard its copy of a unit. A unit without a service has nothing to discard. */
export function discardCopy(
  state: RootState,
  unitId: number,
  server: string,
  reason: string,
  migrationId?: number,
): void {
  const unit = reissue(state, unitId);
  const service = serviceOf(state, unit);
  if (!service) return;
  state.copies.put({
    role: "leftover",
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

/** Takes it off the books, with no order to its server. */
export function forgetCopy(state: RootState, copy: Copy<CopyRecord["role"]>): void {
  state.copies.delete(copyKey(copy));
}

export function deleteUnit(state: RootState, unitId: number): void {
  state.copies.delete(unitId);
  state.units.delete(unitId);
}
