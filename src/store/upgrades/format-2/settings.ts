import { escapedService, escapedTask, type OldEnv, type OldService } from "../../../model/format-1-env.js";
import type { StoredTables } from "../tables.js";

interface OldTenant {
  modifiedAt: number;
  serviceId?: number;
  user?: string;
  parameters: object;
  pinned: boolean;
  runsOn?: string[];
}

/** A tenant's settings become one value, its first revision. Services keep their ids, so no unit is out of date. */
export function gatherSettings(tables: StoredTables): void {
  const units = tables.table<{ deployment?: { serviceId: number } }>("units");
  const serviceOf = (id: number | undefined): OldService | undefined =>
    tables.table<{ spec: OldService }>("services").get(String(id))?.spec;
  tables.rewrite<{ spec: OldService }>("services", (service) => ({ ...service, spec: escapedService(service.spec) }));
  tables.rewrite<OldEnv & { besideUnit?: number }>("tasks", (task) =>
    Object.keys(task.env).length === 0
      ? task
      : escapedTask(task, serviceOf(units.get(String(task.besideUnit))?.deployment?.serviceId)),
  );
  tables.rewrite<OldTenant>("tenants", ({ user, parameters, pinned, runsOn: servers, ...tenant }) => ({
    ...tenant,
    settings: { servers, pinned, user, parameters, service: serviceOf(tenant.serviceId) },
    revision: { number: 1, at: tenant.modifiedAt },
  }));
}
