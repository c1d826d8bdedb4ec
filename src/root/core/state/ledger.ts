// The stored records as the planner sees them, so that live answers come from the same arithmetic as offline ones.

import { sortByAddress } from "../../../model/address-order.js";
import {
  type Cluster,
  type ClusterServer,
  type ClusterUnit,
  constraintsOf,
  groupsOf,
  ownerOf,
  type ServerStatus,
} from "../../../model/cluster.js";
import { diskReserveMb } from "../../../model/disk.js";
import { addResources, capacityOf, NO_RESOURCES, type Resources } from "../../../model/resources.js";
import { atOnce, type Steps } from "../../../model/steps.js";
import { bookOf } from "../../../planner/rules/books.js";
import { type Demand, failedRules, type ServerBook } from "../../../planner/rules/fit.js";
import { ZoneIndex } from "../../../planner/rules/zone-index.js";
import { freshestStandby, homeOf, standbyAt } from "../copies/look-up.js";
import { type Claim, reservedBy } from "../copies/rooms.js";
import type { DeclaredBook } from "./book-cache.js";
import { configSizeOf, groupsOfTenant, keepsData, measuredDataMb, serviceMbOf, tenantOf } from "./look-up.js";
import type { ServerRecord, UnitRecord } from "./records.js";
import type { RootState } from "./state.js";

const SERVERS_PER_STEP = 20;
const BOOKS_AT_ONCE = 150;
const UNDECLARED = Number.POSITIVE_INFINITY;

export function statusOf(server: ServerRecord): ServerStatus {
  if (server.maintenance || server.liveness === "upgrading") return "inactive";
  if (server.liveness !== "alive") return server.liveness;
  if (server.drained) return "draining";
  return server.setAside === undefined ? "active" : "blocked";
}

/** Its config's size. A smaller one frees memory only once the service has restarted within it. */
function declaredSizeOf(state: RootState, unit: UnitRecord): Resources {
  const size = configSizeOf(state, unit);
  return serviceMbOf(unit) > size.memoryMb ? { ...size, memoryMb: serviceMbOf(unit) } : size;
}

function describeUnit(state: RootState, unit: UnitRecord): ClusterUnit {
  const tenant = tenantOf(state, unit);
  const move = state.activeMigrationOfUnit.first(unit.id);
  const [standby, groups] = [freshestStandby(state, unit.id), groupsOfTenant(state, tenant?.name)];
  const [server, migratingTo] = move?.phase === "undoing" ? [move.to, move.from] : [move?.from, move?.to];
  return {
    id: unit.id,
    pool: state.pools.get(unit.poolId).name,
    server: server ?? homeOf(state, unit),
    size: declaredSizeOf(state, unit),
    pinned: unit.pinned || (tenant?.settings.pinned ?? false),
    keepData: keepsData(state, unit),
    tenant: tenant?.name,
    runsOn: tenant?.settings.servers,
    ...(groups && { groups }),
    migratingTo,
    ...(standby && { standby: standby.server }),
  };
}

function declaredUnit(state: RootState, id: number): ClusterUnit {
  const cached = state.books.units.get(id);
  if (cached) return cached;
  const unit = describeUnit(state, state.units.get(id));
  state.books.units.set(id, unit);
  return unit;
}

/** A unit takes the disk that it declares, or that its data fills if that is more. */
function withData(unit: ClusterUnit, dataDiskMb: number): ClusterUnit {
  return dataDiskMb <= unit.size.dataDiskMb ? unit : { ...unit, size: { ...unit.size, dataDiskMb } };
}

export function clusterUnitOf(state: RootState, unit: UnitRecord): ClusterUnit {
  return withData(declaredUnit(state, unit.id), measuredDataMb(state, unit));
}

export function sizeOf(state: RootState, unit: UnitRecord): Resources {
  return clusterUnitOf(state, unit).size;
}

export function demandOf(state: RootState, unit: UnitRecord): Demand {
  const clusterUnit = clusterUnitOf(state, unit);
  return { size: clusterUnit.size, owner: ownerOf(clusterUnit), ...constraintsOf(clusterUnit) };
}

/** Where it has a standby, it has its disk already. */
export function demandAt(state: RootState, unit: UnitRecord, address: string): Demand {
  const demand = demandOf(state, unit);
  return standbyAt(state, unit.id, address) ? { ...demand, size: { ...demand.size, dataDiskMb: 0 } } : demand;
}

/** Those at home on the server, and those on their way to or from it. */
export function unitsTouching(state: RootState, address: string): UnitRecord[] {
  const whole = state.copiesOnServer.get(address).filter((copy) => reservedBy(copy) === "unit");
  return whole.map(({ unitId }) => state.units.get(unitId));
}

function describeServer(state: RootState, address: string, forPlan?: number): DeclaredBook {
  const record = state.servers.get(address);
  const { zone, labels } = record.node;
  const copies = state.copiesOnServer.get(address);
  const units = copies.filter((copy) => reservedBy(copy) === "unit").map(({ unitId }) => declaredUnit(state, unitId));
  const claims: Claim[] = state.holdsOnServer.get(address).filter((hold) => hold.planId !== forPlan);
  for (const copy of copies) {
    const room = reservedBy(copy);
    if (typeof room === "object" && !units.some((unit) => unit.id === copy.unitId)) claims.push(room);
  }
  const server: ClusterServer = {
    address,
    zone,
    status: statusOf(record),
    capacity: capacityOf(record.node, state.settings.resource_hard_limit),
    ...(labels.length > 0 && { labels }),
    ...(claims.length > 0 && {
      reserved: claims.reduce((sum, claim) => addResources(sum, claim.size), NO_RESOURCES),
      reservedFor: claims.flatMap(({ tenant }) =>
        tenant === undefined ? [] : groupsOf(`tenant ${tenant}`, { groups: groupsOfTenant(state, tenant) }),
      ),
    }),
  };
  const { used, settled, groups } = bookOf(server, units);
  return { server, used, settled, groups, units };
}

/** Enough for loads, and for every rule but that of the data disk. */
export function declaredBookAt(state: RootState, address: string): DeclaredBook {
  const cached = state.books.servers.get(address);
  if (cached) return cached;
  const book = describeServer(state, address);
  state.books.servers.set(address, book);
  return book;
}

export function declaredBooksIn(state: RootState, zone: string): DeclaredBook[] {
  return state.serversInZone.get(zone).map((server) => declaredBookAt(state, server.address));
}

/** Works out a few of the books that are not at hand, since thousands at once would hold up calls. True once all are. */
export function openSomeBooks(state: RootState, zone: string): boolean {
  const closed = state.serversInZone.get(zone).filter(({ address }) => !state.books.servers.has(address));
  for (const { address } of closed.slice(0, BOOKS_AT_ONCE)) declaredBookAt(state, address);
  return closed.length <= BOOKS_AT_ONCE;
}

/** What new data may take: the free room and that of spare copies, less the disk's reserve. Negative while it is low. */
export function spareDiskMb(state: RootState, address: string): number {
  const { freeDiskMb = UNDECLARED, diskMb = 0 } = state.presenceOf(address).usage ?? {};
  return freeDiskMb + (state.servers.find(address)?.trashOrders?.spareMb ?? 0) - Math.floor(diskReserveMb(diskMb));
}

/** A server's data disk is what is spare, and what its units and standbys fill. A unit's data is measured at its home. */
function withMeasuredDisk(state: RootState, { server, units }: DeclaredBook): Pick<DeclaredBook, "server" | "units"> {
  const { usage } = state.presenceOf(server.address);
  let dataDiskMb = Math.max(0, spareDiskMb(state, server.address));
  const measuredUnits = units.map((unit) => {
    if (!unit.keepData) return unit;
    // A book may be read after its unit has been removed.
    const home = (unit.migratingTo && state.copies.find(unit.id)?.server) ?? unit.server;
    const dataMb = (home === server.address ? usage : state.presenceOf(home).usage)?.units[unit.id]?.dataMb ?? 0;
    if (home === server.address) dataDiskMb += dataMb;
    return withData(unit, dataMb);
  });
  let { reserved } = server;
  for (const { unitId } of state.standbysOnServer.get(server.address)) {
    const filledMb = usage?.units[unitId]?.dataMb ?? 0;
    const wholeMb = units.some(({ id }) => id === unitId) ? 0 : sizeOf(state, state.units.get(unitId)).dataDiskMb;
    dataDiskMb += filledMb;
    reserved = addResources(reserved ?? NO_RESOURCES, {
      ...NO_RESOURCES,
      dataDiskMb: wholeMb && Math.max(wholeMb, filledMb),
    });
  }
  const measuredServer = { ...server, capacity: { ...server.capacity, dataDiskMb } };
  return { server: reserved ? { ...measuredServer, reserved } : measuredServer, units: measuredUnits };
}

function measured(state: RootState, book: DeclaredBook): ServerBook {
  const { server, units } = withMeasuredDisk(state, book);
  return bookOf(server, units);
}

export function bookAt(state: RootState, address: string): ServerBook {
  return measured(state, declaredBookAt(state, address));
}

/** Leaves out the room that this plan is making, which its own moves may pass through. */
export function bookForPlan(state: RootState, address: string, planId: number): ServerBook {
  return measured(state, describeServer(state, address, planId));
}

export function booksIn(state: RootState, zone: string): ServerBook[] {
  return declaredBooksIn(state, zone).map((book) => measured(state, book));
}

function indexOf(state: RootState, zone: string): ZoneIndex {
  const { zones } = state.books;
  const cached = zones.get(zone) ?? { index: new ZoneIndex(declaredBooksIn(state, zone)), stale: new Set<string>() };
  zones.set(zone, cached);
  for (const address of cached.stale) cached.index.replace(declaredBookAt(state, address));
  cached.stale.clear();
  return cached.index;
}

/** The server that `place` would choose from `booksIn`, without making every server's book. */
export function placeIn(
  state: RootState,
  zone: string,
  demand: Demand,
  bringsData: boolean = false,
): string | undefined {
  const asksForDisk = demand.size.dataDiskMb > 0;
  return indexOf(state, zone).leastLoaded(
    (book) =>
      !(bringsData && spareDiskMb(state, book.server.address) <= 0) &&
      failedRules(asksForDisk ? bookAt(state, book.server.address) : book, demand).length === 0,
  );
}

/** The books are those of one moment, and never change. Only the measurements of the disks are read as it goes. */
function* measureAll(state: RootState, books: readonly DeclaredBook[], tolerancePercent: number): Steps<Cluster> {
  const [servers, units]: [ClusterServer[], ClusterUnit[]] = [[], []];
  for (const book of books) {
    const { server, units: touching } = withMeasuredDisk(state, book);
    for (const unit of touching) if (unit.server === server.address) units.push(unit);
    if (servers.push(server) % SERVERS_PER_STEP === 0) yield;
  }
  return { servers, units, tolerancePercent };
}

/** These zones as they are now, in no particular order. Other work may run at each `yield`. */
export function snapshotInSteps(state: RootState, zones: readonly string[]): Steps<Cluster> {
  const books = zones.flatMap((zone) => declaredBooksIn(state, zone));
  return measureAll(state, books, state.settings.server_balance_cpu_mem_tolerance_percent);
}

/** One zone, or all of them, in order of address and of id. */
export function snapshot(state: RootState, zone?: string): Cluster {
  const cluster = atOnce(
    snapshotInSteps(state, zone === undefined ? state.zones.all().map(({ name }) => name) : [zone]),
  );
  const servers = sortByAddress(cluster.servers, (server) => server.address);
  return { ...cluster, servers, units: cluster.units.toSorted((a, b) => a.id - b.id) };
}
