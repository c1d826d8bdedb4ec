import { sortByAddress } from "../../model/address-order.js";
import type { Cluster, ClusterServer, ClusterUnit } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { PlanRequest } from "../../model/plan.js";
import { didYouMean } from "../../model/text.js";

export interface Zone extends Cluster {
  readonly name: string;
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

export function zonesNamed(cluster: Cluster, names: readonly string[]): Zone[] {
  const zones = zonesOf(cluster);
  const known = zones.map((zone) => zone.name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return zones.filter((zone) => names.includes(zone.name));
  throw new InputError(`there is no zone ${unknown}; the zones are ${known.join(", ") || "none"}`);
}

export function zonesHolding(cluster: Cluster, servers: readonly string[]): Zone[] {
  const known = new Set(cluster.servers.map((server) => server.address));
  const unknown = servers.find((address) => !known.has(address));
  if (unknown) throw new InputError(`there is no server ${unknown}${didYouMean(unknown, known)}`);
  const named = new Set(servers);
  return zonesOf(cluster).filter((zone) => zone.servers.some((server) => named.has(server.address)));
}

/** The zones that a request is about. */
export function zonesConcerned(cluster: Cluster, request: PlanRequest): Zone[] {
  if (request.goal === "room") return zonesNamed(cluster, [request.zone]);
  if (request.goal === "drain") return zonesHolding(cluster, request.servers);
  const zones = zonesOf(cluster);
  return request.goal === "balance"
    ? zones
    : zones.filter((zone) => zone.servers.some(({ status }) => status === "lost"));
}
