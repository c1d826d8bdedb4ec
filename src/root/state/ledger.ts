// The stored records as the planner sees them, so that live answers come from the same arithmetic as offline ones.
import { compareAddresses } from "../../model/address.js";
import {
  type Cluster,
  type ClusterServer,
  type ClusterUnit,
  type Owner,
  ownerOf,
  type ServerStatus,
} from "../../model/cluster.js";
import { addResources, NO_RESOURCES, type Resources } from "../../model/resources.js";
import { bookOf } from "../../planner/books.js";
import type { Demand, ServerBook } from "../../planner/fit.js";
import { keepsData, serviceMbOf, tenantOf } from "./look-up.js";
import type { ServerRecord, UnitRecord } from "./records.js";
import type { RootState } from "./state.js";

export function statusOf(server: ServerRecord): ServerStatus {
  if (server.maintenance) return "inactive";
  if (server.liveness !== "alive") return server.liveness;
  if (server.drained) return "draining";
  return server.setAside === undefined ? "active" : "blocked";
}

export function measuredDataMb(state: RootState, unit: UnitRecord): number {
  return keepsData(state, unit) ? (state.presenceOf(unit.server).usage?.units[unit.id]?.dataMb ?? 0) : 0;
}

/** Its config's size. A smaller one frees memory only once the service has restarted within it. */
export function sizeOf(state: RootState, unit: UnitRecord): Resources {
  const { size } = state.configs.get(state.pools.get(unit.poolId).configId);
  const memoryMb = Math.max(size.memoryMb, serviceMbOf(unit));
  const dataDiskMb = Math.max(size.dataDiskMb, measuredDataMb(state, unit));
  return memoryMb === size.memoryMb && dataDiskMb === size.dataDiskMb ? size : { ...size, memoryMb, dataDiskMb };
}

export function clusterUnitOf(state: RootState, unit: UnitRecord): ClusterUnit {
  const tenant = tenantOf(state, unit);
  const move = state.activeMigrationOfUnit.first(unit.id);
  const goingBack = move?.phase === "undoing";
  return {
    id: unit.id,
    pool: state.pools.get(unit.poolId).name,
    server: unit.server,
    size: sizeOf(state, unit),
    pinned: unit.pinned || (tenant?.pinned ?? false),
    keepData: keepsData(state, unit),
    ...(tenant && { tenant: tenant.name }),
    ...(tenant?.runsOn && { runsOn: tenant.runsOn }),
    ...(move &&
      (goingBack ? { server: move.to, migratingTo: move.from } : { server: move.from, migratingTo: move.to })),
  };
}

export function demandOf(state: RootState, unit: UnitRecord): Demand {
  const clusterUnit = clusterUnitOf(state, unit);
  return { size: clusterUnit.size, owner: ownerOf(clusterUnit), runsOn: clusterUnit.runsOn };
}

/** Those at home on the server, and those on their way to or from it. */
export function unitsTouching(state: RootState, address: string): UnitRecord[] {
  const passing = state.activeMigrationsOnServer.get(address).map((move) => state.units.get(move.unitId));
  return [...state.unitsOnServer.get(address), ...passing.filter((unit) => unit.server !== address)];
}

function capacityOf(state: RootState, { address, node }: ServerRecord): Resources {
  const freeDiskMb = state.presenceOf(address).usage?.freeDiskMb ?? Number.POSITIVE_INFINITY;
  return {
    milliCpu: node.milliCpu,
    maxMilliCpu: Math.floor((node.milliCpu * state.settings.resource_hard_limit) / 100),
    memoryMb: node.memoryMb,
    logDiskMb: Number.POSITIVE_INFINITY,
    dataDiskMb: state.unitsOnServer.get(address).reduce((sum, unit) => sum + measuredDataMb(state, unit), freeDiskMb),
  };
}

/** `forPlan` leaves out the room that this plan is making, which its own moves may pass through. */
export function freshBook(state: RootState, address: string, forPlan?: number): ServerBook {
  const record = state.servers.get(address);
  const units = unitsTouching(state, address);
  const claims = [
    ...state.leftoversOnServer.get(address).filter((leftover) => !units.some((unit) => unit.id === leftover.unitId)),
    ...state.holdsOnServer.get(address).filter((hold) => hold.planId !== forPlan),
  ];
  const server: ClusterServer = {
    address,
    zone: record.node.zone,
    status: statusOf(record),
    capacity: capacityOf(state, record),
    ...(record.node.labels.length > 0 && { labels: record.node.labels }),
    ...(claims.length > 0 && {
      reserved: claims.reduce((sum, claim) => addResources(sum, claim.size), NO_RESOURCES),
      reservedFor: claims.map((claim): Owner => `tenant ${claim.tenant}`),
    }),
  };
  return bookOf(
    server,
    units.map((unit) => clusterUnitOf(state, unit)),
  );
}

export function bookAt(state: RootState, address: string): ServerBook {
  const cached = state.cachedBooks.get(address);
  if (cached) return cached;
  const book = freshBook(state, address);
  state.cachedBooks.set(address, book);
  return book;
}

export function booksIn(state: RootState, zone: string): ServerBook[] {
  return state.serversInZone.get(zone).map((server) => bookAt(state, server.address));
}

/** One zone, or all of them. */
export function snapshot(state: RootState, zone?: string): Cluster {
  const servers = zone === undefined ? state.servers.all() : state.serversInZone.get(zone);
  servers.sort((a, b) => compareAddresses(a.address, b.address));
  const units = servers.flatMap((server) => state.unitsOnServer.get(server.address)).sort((a, b) => a.id - b.id);
  return {
    servers: servers.map((server) => bookAt(state, server.address).server),
    units: units.map((unit) => clusterUnitOf(state, unit)),
    tolerancePercent: state.settings.server_balance_cpu_mem_tolerance_percent,
  };
}
