import { indexes } from "../search/index-set.js";
import type { Layout } from "../search/layout.js";
import type { Proof } from "../search/problem.js";

/** A proven least number of moves, and why no number is enough, if that is so. */
export interface Bound {
  readonly moves: number;
  readonly proof?: Proof;
}

/** The sums of the largest 0, 1, 2, ... of the amounts. */
export function largestSums(amounts: readonly number[]): Float64Array {
  const sorted = Float64Array.from(amounts).sort();
  const sums = new Float64Array(sorted.length + 1);
  for (let count = 1; count <= sorted.length; count++) sums[count] = sums[count - 1]! + sorted[sorted.length - count]!;
  return sums;
}

/** The least count from 0 to `most` that is enough, given that more is never less. Infinity if none is. */
export function leastCount(most: number, isEnough: (count: number) => boolean): number {
  if (isEnough(0)) return 0;
  if (!isEnough(most)) return Number.POSITIVE_INFINITY;
  let [short, enough] = [0, most];
  while (enough - short > 1) {
    const middle = (short + enough) >>> 1;
    if (isEnough(middle)) enough = middle;
    else short = middle;
  }
  return enough;
}

/** The fewest amounts that add up to `needed`, given their `largestSums`. */
export function fewestFor(sums: Float64Array, needed: number): number {
  return leastCount(sums.length - 1, (count) => sums[count]! >= needed);
}

export function sizesOf(layout: Layout, units: readonly number[], dimension: number): number[] {
  const { size, dimensions } = layout.problem;
  return units.map((unit) => size[unit * dimensions + dimension]!);
}

/** A dimension of which the open servers together have less free than these units need. No move adds free room. */
export function shortInTotal(layout: Layout, units: readonly number[]): number | undefined {
  const { dimensions } = layout.problem;
  return indexes(dimensions).find((dimension) => {
    const free = (server: number): number => Math.max(0, layout.free[server * dimensions + dimension]!);
    const needed = sizesOf(layout, units, dimension).reduce((a, b) => a + b, 0);
    return needed > layout.openServers.reduce((sum, server) => sum + free(server), 0);
  });
}
