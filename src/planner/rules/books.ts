import { type Cluster, type ClusterServer, type ClusterUnit, type Owner, ownerOf } from "../../model/cluster.js";
import { addResources, NO_RESOURCES } from "../../model/resources.js";
import type { ServerBook } from "./fit.js";

/** `units` are those on the server, or on their way to or from it. */
export function bookOf(server: ClusterServer, units: readonly ClusterUnit[]): ServerBook {
  let used = server.reserved ?? NO_RESOURCES;
  let settled = used;
  for (const unit of units) {
    used = addResources(used, unit.size);
    if ((unit.migratingTo ?? unit.server) === server.address) settled = addResources(settled, unit.size);
  }
  // Most books are never asked, and a set of names for each would cost more than all the rest of it.
  const has = (owner: Owner): boolean =>
    server.reservedFor?.includes(owner) || units.some((unit) => ownerOf(unit) === owner);
  return { server, used, settled, owners: { has } };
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
