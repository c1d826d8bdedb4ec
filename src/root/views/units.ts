import { joinAddress, splitAddress } from "../../model/address.js";
import type { AgentUsage } from "../../protocol/agent/reports.js";
import type { TrashView, UnitView } from "../../protocol/api/views.js";
import { freshestStandby, homeOf } from "../core/copies/look-up.js";
import { expectedPauseMs } from "../core/moves/pause.js";
import { isDoomed } from "../core/moves/trash.js";
import { lastSnapshotOf } from "../core/protection/snapshots.js";
import { chosenStandby } from "../core/protection/standbys.js";
import { clusterUnitOf } from "../core/state/ledger.js";
import { isAlive, serviceOf, tenantOf } from "../core/state/look-up.js";
import type { UnitRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { grantedMbIn } from "../core/tasks/room.js";
import { conditionOf, holderOf } from "../core/units/condition.js";
import { usedMbOf } from "../core/usage/timeline.js";

export function endpointOf(state: RootState, unit: UnitRecord, portName: string = "main"): string | undefined {
  const ports = unit.health?.ports ?? {};
  const port = ports[portName] ?? Object.entries(ports).find(([name]) => name.toLowerCase() === portName)?.[1];
  return port === undefined ? undefined : joinAddress(splitAddress(homeOf(state, unit)).host, port);
}

/** What a silent server last measured says nothing of what runs there now. */
export function freshUsage(state: RootState, address: string): AgentUsage | undefined {
  return isAlive(state, address) ? state.presenceOf(address).usage : undefined;
}

export function inCores(milliCpu: number | undefined): number | undefined {
  return milliCpu === undefined ? undefined : milliCpu / 1000;
}

/** The port that its tenant has chosen, while that leads to it. */
function gatewayPortOf(state: RootState, unit: UnitRecord): number | undefined {
  const tenant = tenantOf(state, unit);
  const service = tenant?.settings.service;
  const isBehind = unit.index === (tenant?.route?.index ?? (service?.keepData ? 0 : unit.index));
  return (unit.deployment && isBehind ? service?.gatewayPort : undefined) ?? unit.gatewayPort;
}

export function unitView(state: RootState, unit: UnitRecord): UnitView {
  const { tenant, pool = "", size, keepData, pinned } = clusterUnitOf(state, unit);
  const { id, index, zone, health } = unit;
  const server = homeOf(state, unit);
  const usage = freshUsage(state, server);
  const own = usage?.units[id];
  const settings = tenantOf(state, unit)?.settings;
  const [standby, snapshot] = [freshestStandby(state, id) ?? chosenStandby(state, unit), lastSnapshotOf(state, unit)];
  return {
    id,
    tenant: tenant ?? null,
    pool,
    index,
    zone,
    server,
    migratingTo: state.activeMigrationOfUnit.first(id)?.to,
    ...conditionOf(state, unit),
    heldBy: holderOf(state, unit),
    silentSince: state.servers.get(server).silentSince,
    endpoint: endpointOf(state, unit) ?? null,
    ports: health?.ports,
    gatewayPort: gatewayPortOf(state, unit),
    pid: health?.pid,
    restarts: health?.restarts ?? 0,
    cpu: size.milliCpu / 1000,
    maxCpu: size.maxMilliCpu / 1000,
    memoryMb: size.memoryMb,
    serviceMb: unit.deployment?.memoryMb ?? 0,
    heapMb: unit.deployment?.heapMb,
    serviceUsedMb: own?.memory?.usedMb,
    serviceUsedCpu: inCores(own?.memory?.milliCpu),
    usedCpu: usage && inCores(own?.memory ? own.milliCpu : (own?.milliCpu ?? 0)),
    throttled: own?.throttled === undefined ? undefined : Math.min(1, own.throttled / 1000),
    healthy: isAlive(state, server) ? !unit.sickness && health?.healthy : undefined,
    logMb: own?.logMb,
    maxDiskMb: settings?.maxDiskMb,
    diskQuota: own?.hasQuota,
    formerServer: unit.formerServer,
    tasksMb: grantedMbIn(state, unit),
    usedMb: usage && usedMbOf(state, unit, usage),
    dataMb: state.presenceOf(server).usage?.units[id]?.dataMb,
    expectedPauseMs: expectedPauseMs(state, unit),
    maxPauseMs: serviceOf(state, unit)?.maxPauseMs,
    standby: standby && { server: standby.server, takenAt: standby.takenAt },
    lastSnapshot: snapshot && { id: snapshot.id, takenAt: snapshot.takenAt },
    standbyEveryMs: settings?.standby?.everyMs,
    hasRepository: settings?.snapshots && true,
    damage: unit.damage,
    keepData,
    pinned,
  };
}

export function trashView(state: RootState): TrashView[] {
  const entries = state.servers.all().flatMap((server) =>
    server.trash.map(({ dataId: _, isSpareStandby: __, ...entry }) => ({
      ...entry,
      server: server.address,
      silent: server.liveness !== "alive",
      expiresAt: entry.trashedAt + state.settings.trash_retention,
      givesWay: server.trashOrders?.spare.includes(entry.id) ?? false,
      deleting: isDoomed(server, entry),
    })),
  );
  return entries.sort((a, b) => a.trashedAt - b.trashedAt);
}
