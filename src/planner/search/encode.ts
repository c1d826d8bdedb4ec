import { sortByAddress } from "../../model/address-order.js";
import { type Cluster, type ClusterServer, type ClusterUnit, type Owner, ownerOf } from "../../model/cluster.js";
import type { PlanRequest } from "../../model/plan.js";
import { addResources, NO_RESOURCES, type Resources } from "../../model/resources.js";
import { bookOf, booksOf } from "../rules/books.js";
import { mayRunOn, type ServerBook } from "../rules/fit.js";
import { loadOf, zoneLoad } from "../rules/load.js";
import { ROLE, type ZoneProblem } from "./problem.js";

export interface Zone extends Cluster {
  readonly name: string;
}

/** A unit of the problem. One that is only a marker, or only wanted, has no `unit`. */
interface Item {
  readonly unit?: ClusterUnit;
  readonly role: number;
  readonly home: number;
  readonly size: Resources;
  readonly owner: Owner;
  readonly runsOn?: readonly string[];
}

/** A problem, with the names behind its indexes. */
export interface EncodedZone {
  readonly zone: Zone;
  readonly problem: ZoneProblem;
  readonly items: readonly Item[];
  readonly fields: readonly (keyof Resources)[];
}

/** Splits a cluster into its zones, with everything in an order that the input's order does not affect. */
export function zonesOf(cluster: Cluster): Zone[] {
  const zones = new Map<string, Zone & { servers: ClusterServer[]; units: ClusterUnit[] }>();
  const zoneOfServer = new Map<string, { units: ClusterUnit[] }>();
  for (const server of sortByAddress(cluster.servers, ({ address }) => address)) {
    const zone = zones.get(server.zone) ?? { ...cluster, name: server.zone, servers: [], units: [] };
    zones.set(server.zone, zone);
    zone.servers.push(server);
    zoneOfServer.set(server.address, zone);
  }
  for (const unit of cluster.units.toSorted((a, b) => a.id - b.id)) zoneOfServer.get(unit.server)?.units.push(unit);
  return [...zones.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** What moving each unit copies. Memory stands in where no unit has a data size. */
export function dataCopiedBy(units: readonly ClusterUnit[]): (unit: ClusterUnit) => number {
  const field = units.some((unit) => unit.size.dataDiskMb > 0) ? "dataDiskMb" : "memoryMb";
  return (unit) => (unit.keepData ? unit.size[field] : 0);
}

export function isReachable(server: ClusterServer): boolean {
  return server.status !== "inactive" && server.status !== "lost";
}

function roleOf(unit: ClusterUnit, server: ClusterServer, request: PlanRequest, drained: Set<string>): number {
  if (unit.migratingTo !== undefined) return ROLE.marker;
  if (request.goal === "replace" && !unit.keepData) {
    if (server.status === "lost") return ROLE.leaving;
    if (unit.pinned && server.status === "active") return ROLE.anchored;
  }
  if (unit.pinned) return ROLE.marker;
  if (drained.has(server.address) && isReachable(server)) return ROLE.leaving;
  return server.status === "active" ? ROLE.movable : ROLE.marker;
}

function wantedItems(request: PlanRequest, nowhere: number): Item[] {
  if (request.goal !== "room") return [];
  const { size, tenant, runsOn, units = 1 } = request;
  const item = { role: ROLE.wanted, home: nowhere, size, owner: ownerOf({ id: -1, tenant }), runsOn };
  return Array.from({ length: units }, () => item);
}

/** CPU and memory always, for load. The others only if they could be the one rule that refuses a move. */
function bindingFields(fixed: readonly ServerBook[], items: readonly Item[]): (keyof Resources)[] {
  const total = items.reduce((sum, item) => addResources(sum, item.size), NO_RESOURCES);
  const roomOf = (book: ServerBook, field: keyof Resources): number => book.server.capacity[field] - book.used[field];
  const cpuImpliesMax =
    items.every(({ size }) => size.maxMilliCpu <= size.milliCpu) &&
    fixed.every((book) => roomOf(book, "maxMilliCpu") >= roomOf(book, "milliCpu"));
  const others = (["maxMilliCpu", "logDiskMb", "dataDiskMb"] as const).filter(
    (field) =>
      !(field === "maxMilliCpu" && cpuImpliesMax) &&
      total[field] > 0 &&
      fixed.some((book) => roomOf(book, field) < total[field]),
  );
  return ["milliCpu", "memoryMb", ...others];
}

function numbering<Key>(...first: Key[]): (key: Key) => number {
  const numbers = new Map(first.map((key, index) => [key, index]));
  return (key) => numbers.get(key) ?? numbers.set(key, numbers.size).size - 1;
}

function admissions(servers: readonly ClusterServer[], items: readonly Item[], open: Uint8Array): Admissions {
  const rowOf = numbering("");
  const rows = [open];
  const admission = Int32Array.from(items, ({ runsOn }) => {
    const row = rowOf(runsOn ? JSON.stringify(runsOn) : "");
    rows[row] ??= open.map((isOpen, server) => Number(isOpen === 1 && mayRunOn(servers[server]!, runsOn)));
    return row;
  });
  const admits = new Uint8Array(rows.length * open.length);
  for (const [row, servers] of rows.entries()) admits.set(servers, row * open.length);
  return { admission, admits };
}
type Admissions = Pick<ZoneProblem, "admission" | "admits">;

/** The units that a plan may move or place, and each server's book of all the rest. */
function partition(zone: Zone, request: PlanRequest, drained: Set<string>): { items: Item[]; fixed: ServerBook[] } {
  const indexOf = new Map(zone.servers.map((server, index) => [server.address, index]));
  const items = wantedItems(request, zone.servers.length);
  const staying = zone.servers.map((): ClusterUnit[] => []);
  for (const unit of zone.units) {
    const home = indexOf.get(unit.server)!;
    const role = roleOf(unit, zone.servers[home]!, request, drained);
    if (role === ROLE.marker) staying[home]!.push(unit);
    else items.push({ unit, role, home, size: unit.size, owner: ownerOf(unit), runsOn: unit.runsOn });
    if (unit.migratingTo !== undefined) staying[indexOf.get(unit.migratingTo) ?? -1]?.push(unit);
  }
  const mobileOwners = new Set(items.map((item) => item.owner));
  for (const [home, server] of zone.servers.entries()) {
    for (const owner of new Set([...staying[home]!.map(ownerOf), ...(server.reservedFor ?? [])])) {
      if (mobileOwners.has(owner)) items.push({ role: ROLE.marker, home, size: NO_RESOURCES, owner });
    }
  }
  return { items, fixed: zone.servers.map((server, index) => bookOf(server, staying[index]!)) };
}

export function encodeZone(zone: Zone, request: PlanRequest): EncodedZone {
  const drained = new Set(request.goal === "drain" ? request.servers : []);
  const { items, fixed } = partition(zone, request, drained);
  const fields = bindingFields(fixed, items);
  const { weights } = zoneLoad([...booksOf(zone).values()]);
  // One more server than the zone has: the closed, empty home of wanted units.
  const perServer = (value: (book: ServerBook) => number): Float64Array => Float64Array.from([...fixed.map(value), 0]);
  const pointsPer = (weight: number, capacity: number): number => (capacity > 0 ? (100 * weight) / capacity : 0);
  const open = Uint8Array.from(
    perServer(({ server }) => Number(server.status === "active" && !drained.has(server.address))),
  );
  const room = new Float64Array(open.length * fields.length);
  const size = new Float64Array(items.length * fields.length);
  for (const [dimension, field] of fields.entries()) {
    for (const [server, book] of fixed.entries()) {
      room[server * fields.length + dimension] = Math.max(0, book.server.capacity[field] - book.used[field]);
    }
    for (const [unit, item] of items.entries()) size[unit * fields.length + dimension] = item.size[field];
  }
  const ownerNumber = numbering<Owner>();
  const dataOf = dataCopiedBy(zone.units);
  const problem: ZoneProblem = {
    dimensions: fields.length,
    open,
    room,
    baseLoad: perServer((book) => 100 * loadOf(book, weights)),
    cpuPoints: perServer(({ server }) => pointsPer(weights.cpu, server.capacity.milliCpu)),
    memoryPoints: perServer(({ server }) => pointsPer(weights.memory, server.capacity.memoryMb)),
    role: Uint8Array.from(items, (item) => item.role),
    pinned: Uint8Array.from(items, ({ unit }) => Number(unit?.pinned ?? false)),
    home: Int32Array.from(items, (item) => item.home),
    size,
    owner: Int32Array.from(items, (item) => ownerNumber(item.owner)),
    dataMb: Float64Array.from(items, ({ unit }) => (unit ? dataOf(unit) : 0)),
    ...admissions(zone.servers, items, open),
    tolerancePoints: request.goal === "balance" ? zone.tolerancePercent : Number.POSITIVE_INFINITY,
  };
  return { zone, problem, items, fields };
}
