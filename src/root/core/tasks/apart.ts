import { keepsApart } from "../../../model/enforcement.js";
import { homeServerOf } from "../copies/look-up.js";
import type { TenantRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

/** A tenant that names any user has all its tasks run as one. */
export function userOfTask(
  state: RootState,
  tenant: TenantRecord,
  unit: UnitRecord,
  beside: boolean,
): string | undefined {
  const serviceUser = state.services.find(unit.deployment?.serviceId)?.spec.user;
  return beside ? (serviceUser ?? tenant.settings.user) : (tenant.settings.user ?? serviceUser);
}

export function isKeptApart(state: RootState, tenant: TenantRecord, unit: UnitRecord, beside: boolean): boolean {
  return keepsApart(homeServerOf(state, unit).node.enforcement, userOfTask(state, tenant, unit, beside));
}

export function notApart({ name }: TenantRecord, server: string): string {
  return `${server} cannot keep ${name} apart from its agent, so a tenant token runs nothing there; see \`ballast doctor agent\` on that machine`;
}
