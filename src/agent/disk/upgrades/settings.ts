import { escapedService, escapedTask, type OldEnv, type OldService } from "../../../model/format-1-env.js";

interface Saved {
  settings: { memo?: { units: { id: number; serviceId?: number; tenant?: Record<string, unknown> }[] } };
  units: { order: { unitId: number; service?: OldService } }[];
  tasks: (OldEnv & { unitId: number; besideService: boolean })[];
}

/** A tenant's settings become one value, as they do in the store. */
export function gatherSettings(saved: Saved): void {
  for (const { order } of saved.units) order.service &&= escapedService(order.service);
  const services = new Map(saved.units.map(({ order }) => [order.unitId, order.service]));
  saved.tasks = saved.tasks.map((task) =>
    escapedTask(task, task.besideService ? services.get(task.unitId) : undefined),
  );
  for (const unit of saved.settings.memo?.units ?? []) {
    if (!unit.tenant) continue;
    const { user, parameters, pinned, runsOn: servers, ...tenant } = unit.tenant;
    const service = services.get(unit.id);
    const serviceId = service && unit.serviceId;
    // A roll-out has not brought the tenant's latest service here, so in a recovery any word that has it must win.
    const at = Number(tenant.modifiedAt) - Number(serviceId !== tenant.serviceId);
    const settings = { servers, pinned, user, parameters, service };
    unit.tenant = { ...tenant, serviceId, settings, revision: { number: 1, at } };
  }
}
