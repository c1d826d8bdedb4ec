import { sortBy } from "remeda";
import { addressSortKey } from "../../model/address.js";
import { BYTES_PER_MB, formatElapsed } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import { loadOf, type Weights, zoneLoad } from "../../planner/load.js";
import type { ServerView, StatusView, TenantView, UnitView, ZoneView } from "../../protocol/views.js";
import { isEmpty } from "../../root/commands/servers.js";
import { bookAt, booksIn, statusOf } from "../../root/state/ledger.js";
import { unitsOfTenant } from "../../root/state/look-up.js";
import type { ServerRecord, TenantRecord } from "../../root/state/records.js";
import type { RootState } from "../../root/state/state.js";
import { isOutdated, rolloutBlocker } from "../../root/units/rollout.js";
import { balancerIdleReason, isDrainAlive } from "../../root/zones/planning.js";
import { migrationView, planView } from "./moves.js";
import { unitView } from "./units.js";

function zoneView(state: RootState, zone: string): ZoneView {
  const { weights, average } = zoneLoad(booksIn(state, zone));
  const plan = state.runningPlanOfZone.first(zone);
  const idle = state.watchOf(zone).planning ? undefined : balancerIdleReason(state, zone);
  const running =
    plan && `running plan ${plan.id} (${plan.cause}): ${plan.completed} of ${counted(plan.moveCount, "move")} done`;
  return {
    zone,
    weights,
    averageLoad: average,
    tolerancePercent: state.settings.server_balance_cpu_mem_tolerance_percent,
    balancer: running ?? (idle === undefined ? "planning" : `idle: ${idle}`),
    plan: plan && planView(state, plan.id),
  };
}

function drainOf(state: RootState, server: ServerRecord): Pick<ServerView, "drain" | "detail"> {
  if (!server.drained) return {};
  if (isEmpty(state, server)) return { drain: "done" };
  if (statusOf(server) !== "draining")
    return { drain: "stuck", detail: "its units cannot leave while it is out of service" };
  const { zone } = server.node;
  if (isDrainAlive(state, zone) || state.unitsOnServer.count(server.address) === 0) return { drain: "moving" };
  const rested = state.unitsOnServer.get(server.address).find((unit) => unit.rest);
  const why = rested
    ? `unit ${rested.id} stays because ${rested.rest?.reason}`
    : state.watchOf(zone).shortfall.get("drain");
  return { drain: "stuck", detail: why ?? "its moves failed; see `ballast events`" };
}

function serverView(state: RootState, server: ServerRecord, weights: Weights): ServerView {
  const { address, node, silentSince } = server;
  const book = bookAt(state, address);
  const { usage, status: heard, lastHeardAt } = state.presenceOf(address);
  const uses = [...Object.values(usage?.units ?? {}).map((unit) => unit.memory), ...Object.values(usage?.tasks ?? {})];
  const hostsRoot = node.budget?.services.some(({ name }) => name === "root");
  const { drain, detail } = drainOf(state, server);
  return {
    address,
    zone: node.zone,
    status: server.maintenance ? "maintenance" : statusOf(server),
    detail:
      silentSince === undefined ? (detail ?? server.setAside) : `silent for ${formatElapsed(state.now - silentSince)}`,
    drain,
    labels: node.labels,
    load: loadOf(book, weights),
    cpu: node.milliCpu / 1000,
    reservedCpu: book.used.milliCpu / 1000,
    memoryMb: node.memoryMb,
    reservedMb: book.used.memoryMb,
    usedMb: usage && Math.round(uses.reduce((total, use) => total + (use?.usedMb ?? 0), 0)),
    freeDiskMb: usage?.freeDiskMb,
    units: state.unitsOnServer.count(address),
    clearing: state.leftoversOnServer.get(address).map((leftover) => leftover.unitId),
    heardAt: heard && lastHeardAt,
    silentSince,
    version: node.version,
    enforcement: node.enforcement,
    budget: node.budget,
    systemServices: node.systemServices,
    systemUsedMb: {
      ...(hostsRoot && { root: Math.round(process.memoryUsage.rss() / BYTES_PER_MB) }),
      ...usage?.systemMb,
    },
  };
}

function rolloutOf(state: RootState, tenant: TenantRecord): TenantView["rollout"] {
  const outdatedUnits = unitsOfTenant(state, tenant.id).filter((unit) => isOutdated(state, tenant, unit)).length;
  if (outdatedUnits === 0) return undefined;
  const blocker = rolloutBlocker(state, tenant);
  const failing = blocker?.health?.generation === blocker?.generation && (blocker?.health?.failedStarts ?? 0) > 0;
  return { outdatedUnits, waitingOn: blocker?.id, halted: failing ? `unit ${blocker?.id} does not start` : undefined };
}

function tenantView(state: RootState, tenant: TenantRecord): TenantView {
  const units = unitsOfTenant(state, tenant.id);
  return {
    id: tenant.id,
    name: tenant.name,
    units: units.length,
    runningTasks: units.reduce((total, unit) => total + state.runningTasksOfUnit.count(unit.id), 0),
    queuedTasks: state.queuedTasksOfTenant.count(tenant.id),
    rollout: rolloutOf(state, tenant),
  };
}

function serverAlerts(server: ServerView): string[] {
  const { address, status, detail } = server;
  const over = server.reservedMb > server.memoryMb || server.reservedCpu > server.cpu;
  const down = server.systemServices.filter((service) => service.state === "alarm");
  return [
    ...(["inactive", "lost", "blocked"].includes(status) ? [`${address} is ${status}: ${detail}`] : []),
    ...(over ? [`${address} holds more than its capacity`] : []),
    ...down.map((service) => `system service ${service.name} on ${address} is down: ${service.detail}`),
  ];
}

function unitAlerts(state: RootState, unit: UnitView): string[] {
  const label = `unit ${unit.id} of ${unit.tenant}`;
  const cure = `\`ballast give-up ${unit.id}\` starts it without that data`;
  if (unit.state === "failing") return [`${label} is failing: ${unit.detail}`];
  if (unit.state === "dataMissing") return [`the data of ${label} is missing on ${unit.server}; ${cure}`];
  const waiting = unit.state === "unreachable" && unit.keepData && state.servers.get(unit.server).liveness === "lost";
  return waiting ? [`${label} is down, waiting for its data on ${unit.server}; ${cure}`] : [];
}

export function statusView(state: RootState): StatusView {
  const zones = sortBy(state.zones.all(), (zone) => zone.name).map((zone) => zoneView(state, zone.name));
  const servers = zones.flatMap(({ zone, weights }) =>
    sortBy(state.serversInZone.get(zone), (server) => addressSortKey(server.address)).map((server) =>
      serverView(state, server, weights),
    ),
  );
  const units = sortBy(state.units.all(), (unit) => unit.id).map((unit) => unitView(state, unit));
  const tenants = sortBy(state.tenants.all(), (tenant) => tenant.id).map((tenant) => tenantView(state, tenant));
  const alerts = [
    ...(state.massSilence ? ["most servers are silent, so none is called lost and nothing is replaced"] : []),
    ...servers.flatMap(serverAlerts),
    ...units.flatMap((unit) => unitAlerts(state, unit)),
    ...tenants.flatMap(({ name, rollout }) =>
      rollout?.halted ? [`the roll-out of ${name} has halted: ${rollout.halted}`] : [],
    ),
  ];
  const migrations = state.migrationsByProgress.get("active").map((move) => migrationView(state, move.id));
  return {
    clusterId: state.cluster.get("cluster").id,
    at: state.now,
    alerts,
    zones,
    servers,
    tenants,
    units,
    migrations,
  };
}
