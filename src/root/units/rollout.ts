// Brings each unit's deployment in line with its tenant, one running service at a time.
import { heapMbOf } from "../../memory/heap.js";
import {
  aboutUnit,
  currentHealth,
  isAlive,
  serviceMbOf,
  serviceOf,
  unitLabel,
  unitsOfTenant,
} from "../state/look-up.js";
import type { Deployment, TenantRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { discardCopy, reorder } from "./orders.js";

const GATEWAY_PORTS = 4000;

export function wantedDeployment(state: RootState, tenant: TenantRecord, unit: UnitRecord): Deployment | undefined {
  const service = state.services.find(tenant.serviceId);
  if (!service) return undefined;
  const { milliCpu, maxMilliCpu, memoryMb: unitMb } = state.configs.get(state.pools.get(unit.poolId).configId).size;
  const memoryMb = service.spec.memoryMb ?? unitMb;
  const heapMb = heapMbOf(memoryMb, state.settingsOf(tenant).heap_percent);
  return { serviceId: service.id, memoryMb, heapMb, cpu: { milliCpu, maxMilliCpu }, restarts: tenant.restarts };
}

/** A changed `heap_percent` restarts nothing: it waits for the next change that does. */
export function isOutdated(state: RootState, tenant: TenantRecord, unit: UnitRecord): boolean {
  const [has, wants] = [unit.deployment, wantedDeployment(state, tenant, unit)];
  return (
    has?.serviceId !== wants?.serviceId ||
    has?.memoryMb !== wants?.memoryMb ||
    has?.restarts !== wants?.restarts ||
    has?.cpu.milliCpu !== wants?.cpu.milliCpu ||
    has?.cpu.maxMilliCpu !== wants?.cpu.maxMilliCpu
  );
}

/** Ports are given in turn, so that a client of a dropped unit does not reach the next one made. */
function freeGatewayPort(state: RootState): number | undefined {
  for (let tries = 0; tries < 16; tries += 1) {
    const port = state.settings.gateway_first_port + (state.nextId("gatewayPort") % GATEWAY_PORTS);
    if (state.unitsOnGatewayPort.count(port) === 0) return port;
  }
  return undefined;
}

/** A unit that keeps data has a port of its own. A tenant's disposable units share one. */
function gatewayPortFor(
  state: RootState,
  tenant: TenantRecord,
  unit: UnitRecord,
  keepData: boolean,
): number | undefined {
  const current = unit.gatewayPort;
  if (current !== undefined && (!keepData || state.unitsOnGatewayPort.count(current) === 1)) return current;
  if (keepData) return freeGatewayPort(state);
  const sibling = unitsOfTenant(state, tenant.id).find((other) => serviceOf(state, other)?.keepData === false);
  return sibling?.gatewayPort ?? freeGatewayPort(state);
}

function deploy(state: RootState, tenant: TenantRecord, unit: UnitRecord, deployment: Deployment): void {
  const gatewayPort = gatewayPortFor(state, tenant, unit, state.services.get(deployment.serviceId).spec.keepData);
  const outgoingMb = serviceMbOf(unit) > deployment.memoryMb ? serviceMbOf(unit) : undefined;
  reorder(state, unit.id, { deployment, outgoingMb, revision: unit.revision + 1, trial: undefined, gatewayPort });
  if (!unit.deployment || unit.stopped) return;
  const why = deployment.restarts === unit.deployment.restarts ? "with its new settings" : "as asked";
  state.record({
    kind: "restart_unit",
    message: `restarting ${unitLabel(state, unit)} ${why}`,
    ...aboutUnit(state, unit),
  });
}

/** Takes the service and its data off a unit, which then only holds room. */
export function undeploy(state: RootState, unit: UnitRecord, reason: string): void {
  if (!unit.deployment) return;
  discardCopy(state, unit.id, unit.server, reason);
  const blank = { deployment: undefined, readyRevision: undefined, health: undefined, gatewayPort: undefined };
  state.units.update(unit.id, {
    ...blank,
    outgoingMb: undefined,
    restore: undefined,
    created: false,
    dataId: state.randomId(),
  });
}

/** The unit that the roll-out is waiting on, if any. */
export function rolloutBlocker(state: RootState, tenant: TenantRecord): UnitRecord | undefined {
  return unitsOfTenant(state, tenant.id).find((unit) => {
    if (!unit.deployment || unit.stopped) return false;
    if (state.activeMigrationOfUnit.count(unit.id) > 0) return true;
    return !isOutdated(state, tenant, unit) && currentHealth(unit)?.state !== "running";
  });
}

export function rollOut(state: RootState, tenant: TenantRecord): void {
  const outdated = unitsOfTenant(state, tenant.id).filter(
    (unit) => isOutdated(state, tenant, unit) && state.activeMigrationOfUnit.count(unit.id) === 0,
  );
  const update = (unit: UnitRecord): void => {
    const deployment = wantedDeployment(state, tenant, unit);
    if (deployment) deploy(state, tenant, unit, deployment);
  };
  // A unit that serves nobody need not wait its turn. That is also what lets the old file undo a failed roll-out.
  const isDown = (unit: UnitRecord): boolean =>
    unit.stopped || unit.readyRevision !== unit.revision || unit.health?.state === "failing";
  outdated.filter(isDown).forEach(update);
  const next = outdated.find((unit) => !isDown(unit) && isAlive(state, unit.server));
  if (next && !rolloutBlocker(state, tenant)) update(next);
  forgetUnusedServices(state, tenant);
}

function forgetUnusedServices(state: RootState, tenant: TenantRecord): void {
  const stale = state.servicesOfTenant.get(tenant.id).filter((service) => service.id !== tenant.serviceId);
  if (stale.length === 0) return;
  const inUse = new Set(unitsOfTenant(state, tenant.id).map((unit) => unit.deployment?.serviceId));
  for (const service of stale) if (!inUse.has(service.id)) state.services.delete(service.id);
}
