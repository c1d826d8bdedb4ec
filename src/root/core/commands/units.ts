import { Refused } from "../../../model/refused.js";
import { beginOperation } from "../operations/begin.js";
import { aboutUnit, tenantNamed, tenantOf, unitLabel, unitNumbered, unitsOfTenant } from "../state/look-up.js";
import type { UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { grantedMbIn, taskRoomMb } from "../tasks/room.js";
import { reissue } from "../units/orders.js";

export type Target = { readonly unit: number } | { readonly tenant: string };

function unitsOf(state: RootState, target: Target): UnitRecord[] {
  if ("unit" in target) return [unitNumbered(state, target.unit)];
  return unitsOfTenant(state, tenantNamed(state, target.tenant).id);
}

function servicesOf(state: RootState, target: Target): UnitRecord[] {
  const units = unitsOf(state, target);
  for (const unit of units) {
    const label = unitLabel(state, unit);
    if (!unit.deployment) throw new Refused("not_allowed", `${label} has no service`);
    if (state.activeMigrationOfUnit.count(unit.id) > 0) {
      throw new Refused("already_migrating", `${label} is migrating; wait for the move, or cancel it`);
    }
  }
  return units;
}

function note(state: RootState, unit: UnitRecord, kind: string, doing: string): void {
  state.record({ kind, message: `${doing} ${unitLabel(state, unit)}, as asked`, ...aboutUnit(state, unit) });
}

function begin(
  state: RootState,
  kind: "stop" | "start" | "restart",
  target: Target,
  services: UnitRecord[],
): { units: number[] } {
  const units = services.map((unit) => unit.id);
  const owner = "unit" in target ? services[0] && tenantOf(state, services[0]) : tenantNamed(state, target.tenant);
  const tenants = kind === "restart" && "tenant" in target ? [target.tenant] : [];
  beginOperation(state, kind, "unit" in target ? `unit ${target.unit}` : target.tenant, { units, tenants }, owner?.id);
  return { units };
}

/** A stopped unit keeps its data and its room. */
export function setStopped(state: RootState, target: Target, stopped: boolean): { units: number[] } {
  const units = servicesOf(state, target);
  for (const unit of units.filter((candidate) => candidate.stopped !== stopped)) {
    if (!stopped && grantedMbIn(state, unit) > taskRoomMb(state, unit)) {
      throw new Refused(
        "in_use",
        `a task is using the memory of the service in ${unitLabel(state, unit)}; wait for it`,
      );
    }
    reissue(state, unit.id, { stopped });
    note(state, unit, stopped ? "stop_unit" : "start_unit", stopped ? "stopping" : "starting");
  }
  return begin(state, stopped ? "stop" : "start", target, units);
}

/** A tenant's units restart one at a time, as a roll-out. */
export function restart(state: RootState, target: Target): { units: number[] } {
  const units = servicesOf(state, target).filter((unit) => !unit.stopped);
  if (units.length === 0) throw new Refused("not_allowed", "nothing is running there; use `ballast start`");
  if ("tenant" in target) {
    const tenant = tenantNamed(state, target.tenant);
    state.tenants.update(tenant.id, { restarts: tenant.restarts + 1 });
    const message = `restarting the units of ${tenant.name} one at a time, as asked`;
    state.record({ kind: "restart_tenant", message, tenant: tenant.name });
  } else {
    for (const unit of units)
      note(state, reissue(state, unit.id, { revision: unit.revision + 1 }), "restart_unit", "restarting");
  }
  return begin(state, "restart", target, units);
}

export function setPinned(state: RootState, target: Target, pinned: boolean): { units: number[] } {
  const units = unitsOf(state, target);
  const tenant = units[0] && tenantOf(state, units[0]);
  if (!pinned && tenant?.settings.pinned)
    throw new Refused("not_allowed", `${tenant.name} is pinned by its tenants file; take \`pinned\` out, and apply it`);
  for (const unit of units.filter((candidate) => candidate.pinned !== pinned)) {
    state.units.update(unit.id, { pinned });
    note(state, unit, pinned ? "pin_unit" : "unpin_unit", pinned ? "pinned" : "unpinned");
  }
  return { units: units.map((unit) => unit.id) };
}
