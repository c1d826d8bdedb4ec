import {
  type ClusterServer,
  type ClusterUnit,
  type Constraints,
  constraintsOf,
  type Group,
  type Owner,
  ownerOf,
} from "../../model/cluster.js";
import type { FailedRule, Shortage } from "../../model/refusal.js";
import { ALL_RESOURCES, type Load, type Resources } from "../../model/resources.js";

/** A server with what it holds. */
export interface ServerBook {
  readonly server: ClusterServer;
  /** What fit counts: a migrating unit is on both of its servers. */
  readonly used: Resources;
  /** What load counts: a migrating unit is at its destination only. */
  readonly settled: Load;
  readonly groups: { has(group: Group): boolean };
}

/** A unit that wants a place. */
export interface Demand extends Constraints {
  readonly size: Resources;
  readonly owner?: Owner;
}

/** Of a unit, or of a request for a new one. */
export function demandOf(unit: Partial<ClusterUnit> & Pick<ClusterUnit, "size">): Demand & { readonly owner: Owner } {
  return { size: unit.size, owner: ownerOf(unit), ...constraintsOf(unit) };
}

/** A resource of which nothing is asked is never short, even on a server that is already over. */
export function shortages(book: Pick<ServerBook, "server" | "used">, size: Resources): Shortage[] {
  const short: Shortage[] = [];
  for (const { key: rule, field, kind } of ALL_RESOURCES) {
    const free = book.server.capacity[field] - book.used[field];
    if (size[field] <= 0 || size[field] <= free) continue;
    // Without overcommit the two CPU rules are one, and saying it twice would only confuse.
    if (kind === "ceiling" && short[0]?.needed === size[field] && short[0].free === free) continue;
    short.push({ rule, needed: size[field], free });
  }
  return short;
}

export function mayRunOn(
  server: Pick<ClusterServer, "address" | "labels">,
  runsOn: readonly string[] | undefined,
): boolean {
  return runsOn?.some((name) => name === server.address || server.labels?.includes(name)) ?? true;
}

/** The constraints that keep a unit off a server whatever it holds. The search reads them from here. */
export function barsOf(server: ClusterServer, { runsOn }: Constraints): FailedRule[] {
  return runsOn && !mayRunOn(server, runsOn) ? [{ rule: "runsOn", runsOn }] : [];
}

/** The one fit rule, live and offline. An empty answer means that the unit fits. */
export function failedRules(book: ServerBook, demand: Demand): FailedRule[] {
  const { server } = book;
  const { owner, groups = [] } = demand;
  const failed = barsOf(server, demand);
  if (server.status !== "active") failed.unshift({ rule: "status", status: server.status });
  if (owner !== undefined && book.groups.has(owner)) failed.push({ rule: "oneUnitPerServer", owner });
  for (const group of groups) if (book.groups.has(`group ${group}`)) failed.push({ rule: "apart", group });
  failed.push(...shortages(book, demand.size));
  return failed;
}

export function isReachable(server: ClusterServer): boolean {
  return server.status !== "inactive" && server.status !== "lost";
}
