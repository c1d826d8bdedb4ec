import type { AgentUsage } from "../../protocol/agent/reports.js";
import type { TenantView } from "../../protocol/api/views.js";
import { unitsOfTenant } from "../core/state/look-up.js";
import type { TenantRecord, UnitRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { isBehind, rolloutBlocker, rolloutHalt } from "../core/units/rollout.js";
import type { Sample } from "../core/usage/samples.js";
import { diskMbOf, usedMbOf } from "../core/usage/timeline.js";

/** What units use, by their tenant's id. A whole fleet's is best added up by server, as its measurements lie in memory. */
export type TenantUses = Map<number | undefined, Sample>;

export function addUse(state: RootState, uses: TenantUses, unit: UnitRecord, usage: AgentUsage | undefined): void {
  if (!usage) return;
  const { tenantId } = state.pools.get(unit.poolId);
  const use = uses.get(tenantId) ?? { milliCpu: 0, memoryMb: 0, diskMb: 0 };
  uses.set(tenantId, use);
  use.milliCpu += usage.units[unit.id]?.milliCpu ?? 0;
  use.memoryMb += usedMbOf(state, unit, usage);
  use.diskMb += diskMbOf(usage, unit.id);
}

function rolloutOf(state: RootState, tenant: TenantRecord, units: readonly UnitRecord[]): TenantView["rollout"] {
  const outdatedUnits = units.filter((unit) => isBehind(state, tenant, unit)).length;
  if (outdatedUnits === 0) return undefined;
  return { outdatedUnits, waitingOn: rolloutBlocker(state, tenant)?.id, halted: rolloutHalt(state, tenant) };
}

export function tenantView(state: RootState, tenant: TenantRecord, uses: TenantUses): TenantView {
  const units = unitsOfTenant(state, tenant.id);
  const { milliCpu = 0, memoryMb = 0, diskMb = 0 } = uses.get(tenant.id) ?? {};
  return {
    id: tenant.id,
    name: tenant.name,
    units: units.length,
    runningTasks: units.reduce((total, unit) => total + state.runningTasksOfUnit.count(unit.id), 0),
    queuedTasks: state.queuedTasksOfTenant.count(tenant.id),
    usedCpu: milliCpu / 1000,
    usedMb: memoryMb,
    diskMb,
    rollout: rolloutOf(state, tenant, units),
  };
}
