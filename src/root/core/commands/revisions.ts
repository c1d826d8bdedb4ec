// A tenant holds its present settings, which the roll-out takes to its units. Those that they replaced are kept beside it.
import type { ServiceSpec, TenantSettings } from "../../../protocol/files/settings.js";
import type { TenantRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { revisionKey } from "../state/tables.js";
import { isSame } from "../units/differences.js";

export const REVISIONS_KEPT = 20;
/** Of JSON. The latest is kept whatever its size. */
const REVISION_CHARACTERS_KEPT = 1024 * 1024;

/** Call it before the tenant's settings are replaced. */
export function keepRevision(state: RootState, { id: tenantId, revision, settings }: TenantRecord): void {
  const earlier = state.revisionsOfTenant.get(tenantId).toSorted((a, b) => b.number - a.number);
  let characters = JSON.stringify(settings).length;
  state.revisions.put({ tenantId, ...revision, settings });
  for (const [index, old] of earlier.entries()) {
    characters += JSON.stringify(old.settings).length;
    if (index + 1 >= REVISIONS_KEPT || characters > REVISION_CHARACTERS_KEPT) state.revisions.delete(revisionKey(old));
  }
}

/** An earlier version is used again if it is the same, so that going back changes no unit that never changed. */
export function serviceIdFor(state: RootState, tenantId: number, spec: ServiceSpec): number {
  const known = state.servicesOfTenant.get(tenantId).find((service) => isSame(service.spec, spec));
  return (known ?? state.services.put({ id: state.nextId("service"), tenantId, spec })).id;
}

/** Every change of a tenant's settings is a revision, whichever door it came through. */
export function reviseSettings(state: RootState, tenant: TenantRecord, settings: TenantSettings): TenantRecord {
  if (isSame(tenant.settings, settings)) return tenant;
  keepRevision(state, tenant);
  return state.tenants.update(tenant.id, {
    settings,
    serviceId: settings.service && serviceIdFor(state, tenant.id, settings.service),
    revision: { number: tenant.revision.number + 1, at: state.now, by: state.actor },
    modifiedAt: state.now,
  });
}
