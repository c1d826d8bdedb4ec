import type { ClusterServer, Owner } from "../../model/cluster.js";
import { CAPACITY_RULES, type CapacityRule, type FailedRule, type Shortage } from "../../model/refusal.js";
import type { Resources } from "../../model/resources.js";

/** A server with what it holds. */
export interface ServerBook {
  readonly server: ClusterServer;
  /** What fit counts: a migrating unit is on both of its servers. */
  readonly used: Resources;
  /** What load counts: a migrating unit is at its destination only. */
  readonly settled: Resources;
  readonly owners: { has(owner: Owner): boolean };
}

/** A unit that wants a place. */
export interface Demand {
  readonly size: Resources;
  readonly owner?: Owner;
  readonly runsOn?: readonly string[];
}

const RULES = Object.keys(CAPACITY_RULES) as CapacityRule[];

/** A resource of which nothing is asked is never short, even on a server that is already over. */
export function shortages(book: ServerBook, size: Resources): Shortage[] {
  const short: Shortage[] = [];
  for (const rule of RULES) {
    const field = CAPACITY_RULES[rule];
    const free = book.server.capacity[field] - book.used[field];
    if (size[field] <= 0 || size[field] <= free) continue;
    // Without overcommit the two CPU rules are one, and saying it twice would only confuse.
    if (rule === "maxCpu" && short[0]?.needed === size[field] && short[0].free === free) continue;
    short.push({ rule, needed: size[field], free });
  }
  return short;
}

export function mayRunOn(server: ClusterServer, runsOn: readonly string[] | undefined): boolean {
  return runsOn?.some((name) => name === server.address || server.labels?.includes(name)) ?? true;
}

/** The one fit rule, live and offline. An empty answer means that the unit fits. */
export function failedRules(book: ServerBook, demand: Demand): FailedRule[] {
  const { server } = book;
  const { owner, runsOn } = demand;
  const failed: FailedRule[] = shortages(book, demand.size);
  if (owner !== undefined && book.owners.has(owner)) failed.unshift({ rule: "oneUnitPerServer", owner });
  if (runsOn && !mayRunOn(server, runsOn)) failed.unshift({ rule: "runsOn", runsOn });
  if (server.status !== "active") failed.unshift({ rule: "status", status: server.status });
  return failed;
}
