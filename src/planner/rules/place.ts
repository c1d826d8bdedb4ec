import { addressSortKey } from "../../model/address.js";
import { sortByAddress } from "../../model/address-order.js";
import type { LargestFit, Refusal } from "../../model/refusal.js";
import { ALL_RESOURCES, NO_RESOURCES } from "../../model/resources.js";
import { type Demand, failedRules, type ServerBook } from "./fit.js";
import { loadOf, zoneLoad } from "./load.js";

/** Loads this close are equal. */
export const TIE = 1e-12;

/** Equal servers tie all the time, and making their keys anew would be most of what a placement costs. */
const sortKeys = new WeakMap<ServerBook, string>();

function sortKeyOf(book: ServerBook): string {
  const key = sortKeys.get(book) ?? addressSortKey(book.server.address);
  if (!sortKeys.has(book)) sortKeys.set(book, key);
  return key;
}

/** The least-loaded server where the unit fits; ties go by address. */
export function place(zone: readonly ServerBook[], demand: Demand): ServerBook | undefined {
  const { weights } = zoneLoad(zone);
  let best: ServerBook | undefined;
  let bestLoad = Number.POSITIVE_INFINITY;
  for (const book of zone) {
    const load = loadOf(book, weights);
    if (load > bestLoad + TIE) continue;
    if (best && load >= bestLoad - TIE && sortKeyOf(book) > sortKeyOf(best)) continue;
    if (failedRules(book, demand).length === 0) [best, bestLoad] = [book, load];
  }
  return best;
}

/** The most memory and the most CPU that one new unit of this owner could have now. */
export function largestFits(zone: readonly ServerBook[], demand: Omit<Demand, "size">): LargestFit[] {
  const smallest = { ...demand, size: { ...NO_RESOURCES, milliCpu: 1, maxMilliCpu: 1, memoryMb: 1 } };
  const open = zone.filter((book) => failedRules(book, smallest).length === 0);
  const rooms = sortByAddress(open, (book) => book.server.address).map(({ server: { address, capacity }, used }) => ({
    server: address,
    milliCpu: Math.min(capacity.milliCpu - used.milliCpu, capacity.maxMilliCpu - used.maxMilliCpu),
    memoryMb: capacity.memoryMb - used.memoryMb,
  }));
  const byMemory = rooms.toSorted((a, b) => b.memoryMb - a.memoryMb || b.milliCpu - a.milliCpu)[0];
  const byCpu = rooms.toSorted((a, b) => b.milliCpu - a.milliCpu || b.memoryMb - a.memoryMb)[0];
  return [...new Set([byMemory, byCpu])].filter((room) => room !== undefined);
}

function roomIsScattered(zone: readonly ServerBook[], demand: Demand): boolean {
  const active = zone.filter((book) => book.server.status === "active");
  const enoughInTotal = ALL_RESOURCES.every(
    ({ field }) =>
      active.reduce((free, book) => free + Math.max(0, book.server.capacity[field] - book.used[field]), 0) >=
      demand.size[field],
  );
  return enoughInTotal && active.some((book) => failedRules({ ...book, used: NO_RESOURCES }, demand).length === 0);
}

/** Why `place` found nothing. */
export function refusalFor(zoneName: string, zone: readonly ServerBook[], demand: Demand): Refusal {
  return {
    zone: zoneName,
    size: demand.size,
    servers: sortByAddress(zone, (book) => book.server.address).map((book) => ({
      server: book.server.address,
      failed: failedRules(book, demand),
    })),
    largest: largestFits(zone, demand),
    scattered: roomIsScattered(zone, demand),
  };
}
