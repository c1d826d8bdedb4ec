import {
  type Cluster,
  type ClusterServer,
  type ClusterUnit,
  type Group,
  groupsOf,
  ownerOf,
} from "../../model/cluster.js";
import { addLoad, type Load, NO_RESOURCES, totalSize } from "../../model/resources.js";
import type { ServerBook } from "./fit.js";

export function groupsOfUnit(unit: ClusterUnit): Group[] {
  return groupsOf(ownerOf(unit), unit);
}

/** `units` are those on the server, or on their way to or from it. */
export function bookOf(server: ClusterServer, units: readonly ClusterUnit[]): ServerBook {
  const reserved = server.reserved ?? NO_RESOURCES;
  let settled: Load = reserved;
  for (const unit of units) {
    if ((unit.migratingTo ?? unit.server) === server.address) settled = addLoad(settled, unit.load ?? unit.size);
  }
  // Most books are never asked, and a set of names for each would cost more than all the rest of it.
  const has = (group: Group): boolean =>
    server.reservedFor?.some((owner) => owner === group) ||
    units.some((unit) => (unit.groups ? groupsOfUnit(unit).includes(group) : ownerOf(unit) === group));
  return { server, used: totalSize(units, reserved), settled, groups: { has } };
}

/** Every server's book, by address. */
export function booksOf(cluster: Pick<Cluster, "servers" | "units">): Map<string, ServerBook> {
  const unitsOn = new Map<string, ClusterUnit[]>(cluster.servers.map((server) => [server.address, []]));
  for (const unit of cluster.units) {
    unitsOn.get(unit.server)?.push(unit);
    if (unit.migratingTo !== undefined) unitsOn.get(unit.migratingTo)?.push(unit);
  }
  return new Map(cluster.servers.map((server) => [server.address, bookOf(server, unitsOn.get(server.address)!)]));
}
