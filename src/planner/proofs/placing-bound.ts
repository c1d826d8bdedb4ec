import { indexes } from "../search/index-set.js";
import type { Layout } from "../search/layout.js";
import { groupsAt, type Proof, ROLE } from "../search/problem.js";
import { type Bound, fewestFor, largestSums, shortInTotal, sizesOf } from "./counting.js";

/** Each size tried costs a pass over the zone, and the largest units are the ones that need room made. */
const SIZES_TRIED = 24;
/** A shortage of more slots is counted as this many, which keeps the table small and the bound true. */
const MAX_MISSING_SLOTS = 200;

/** Counting arguments about finding a place for the leaving and wanted units, for a layout with every unit at home. */
export class PlacingBound {
  /** The units that need a place, largest first. */
  readonly homeless: number[];
  /** Per server and dimension: what its largest units free by leaving. Filled in on demand. */
  private readonly freed: Float64Array[][] = [];
  private readonly dimensions: number[];

  constructor(private readonly layout: Layout) {
    const { room, size, dimensions } = layout.problem;
    this.dimensions = indexes(dimensions);
    const totals = this.dimensions.map((dimension) =>
      layout.openServers.reduce((sum, server) => sum + room[server * dimensions + dimension]!, 1),
    );
    const bulk = (unit: number): number =>
      totals.reduce((sum, total, dimension) => sum + size[unit * dimensions + dimension]! / total, 0);
    this.homeless = [...layout.unitsWith(ROLE.leaving), ...layout.unitsWith(ROLE.wanted)].sort(
      (a, b) => bulk(b) - bulk(a),
    );
  }

  /** The fewest units that must leave a server before this one fits there. */
  evictionsFor(server: number, unit: number): number {
    if (!this.layout.couldHold(server, unit)) return Number.POSITIVE_INFINITY;
    return Math.max(this.evictions(server, this.sizeOf(unit), 1), Math.min(1, this.layout.clashesOf(server, unit)));
  }

  /** Every leaving unit moves once, and so does each unit that must make way. */
  bound(): Bound {
    const leaving = this.layout.unitsWith(ROLE.leaving).length;
    let makingWay = 0;
    let proof: Proof | undefined;
    const consider = (evictions: number, otherwise: Proof): void => {
      if (Number.isFinite(evictions)) makingWay = Math.max(makingWay, evictions);
      else proof ??= otherwise;
    };
    for (const [group, units] of this.byGroup()) {
      const alike = units.every((unit) => this.layout.problem.role[unit] === ROLE.wanted);
      for (const unit of alike ? units.slice(0, 1) : units) {
        // Only the unit that needs most evictions counts, so one server that needs no more settles it.
        const { openServers } = this.layout;
        if (makingWay === 0 && openServers.some((server) => this.layout.fits(server, unit))) continue;
        if (makingWay > 0 && openServers.some((server) => this.evictionsFor(server, unit) <= makingWay)) continue;
        consider(this.cheapest(unit, 1), { kind: "fitsNowhere", unit });
      }
      const unit = units[0]!;
      if (!this.hasServersFor(group, units)) proof ??= { kind: "tooFewServers", group };
      if (alike) consider(this.cheapest(unit, units.length), { kind: "tooFewSlots", unit });
    }
    const dimension = shortInTotal(this.layout, this.homeless);
    if (dimension !== undefined) proof ??= { kind: "totalRoom", dimension };
    const bySize = new Map(this.homeless.map((unit) => [this.sizeOf(unit).join(), unit]));
    for (const unit of [...bySize.values()].slice(0, SIZES_TRIED)) {
      consider(this.evictionsForSlots(this.sizeOf(unit)), { kind: "tooFewSlots", unit });
    }
    return { moves: leaving + makingWay, proof };
  }

  private sizeOf(unit: number): number[] {
    return this.dimensions.map((dimension) => this.layout.problem.size[unit * this.dimensions.length + dimension]!);
  }

  private byGroup(): Map<number, number[]> {
    const groups = new Map<number, number[]>();
    for (const unit of this.homeless) {
      for (const group of groupsAt(this.layout.problem, unit))
        if (!groups.get(group)?.push(unit)) groups.set(group, [unit]);
    }
    return groups;
  }

  /** No move lowers the number of servers that a group is on. Rivals from a unit's other groups may crowd together. */
  private hasServersFor(group: number, units: readonly number[]): boolean {
    let lacking = units.length;
    return this.layout.openServers.some((server) => !this.layout.holds(server, group, units[0]!) && --lacking === 0);
  }

  /** The evictions on the `count` servers where this unit needs fewest. */
  private cheapest(unit: number, count: number): number {
    const { layout } = this;
    const costs = Float64Array.from(layout.openServers, (server) => this.evictionsFor(server, unit)).sort();
    return costs.length < count ? Number.POSITIVE_INFINITY : costs.subarray(0, count).reduce((a, b) => a + b, 0);
  }

  private evictions(server: number, size: readonly number[], slots: number): number {
    const { layout } = this;
    let most = 0;
    for (let dimension = 0; dimension < size.length; dimension++) {
      const missing = slots * size[dimension]! - layout.free[server * size.length + dimension]!;
      if (size[dimension] === 0 || missing <= 0) continue;
      this.freed[server] ??= this.dimensions.map((each) => largestSums(sizesOf(layout, layout.unitsOn[server]!, each)));
      most = Math.max(most, fewestFor(this.freed[server][dimension]!, missing));
    }
    return most;
  }

  /** Each homeless unit of this size or more needs a slot of this size: the fewest evictions that open enough. */
  private evictionsForSlots(size: readonly number[]): number {
    const { openServers, problem } = this.layout;
    const needed = this.homeless.filter((unit) =>
      size.every((amount, dimension) => problem.size[unit * size.length + dimension]! >= amount),
    ).length;
    const slots: number[] = [];
    let missing = needed;
    for (const server of openServers) {
      let count = 0;
      while (count < missing && this.slotIsFree(server, size, count + 1)) count++;
      slots.push(count);
      missing -= count;
      if (missing === 0) return 0;
    }
    missing = Math.min(missing, MAX_MISSING_SLOTS);
    const fewest = new Float64Array(missing + 1).fill(Number.POSITIVE_INFINITY, 1);
    for (const [index, server] of openServers.entries()) {
      const before = fewest.slice();
      for (let opened = 1; opened <= missing; opened++) {
        const cost = this.evictions(server, size, slots[index]! + opened);
        if (cost >= fewest[missing]!) break;
        for (let total = opened; total <= missing; total++) {
          fewest[total] = Math.min(fewest[total]!, before[total - opened]! + cost);
        }
      }
    }
    return fewest[missing]!;
  }

  private slotIsFree(server: number, size: readonly number[], slots: number): boolean {
    const { free } = this.layout;
    return size.every((amount, dimension) => amount === 0 || slots * amount <= free[server * size.length + dimension]!);
  }
}
