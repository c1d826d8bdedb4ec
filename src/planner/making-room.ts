import type { Bound } from "./counting.js";
import { PlacingBound } from "./placing-bound.js";
import type { Search } from "./search.js";
import { lighten, repair, squeeze } from "./squeeze.js";
import type { Strategy } from "./strategy.js";

interface Site {
  readonly server: number;
  /** The fewest units that must leave it. */
  readonly evictions: number;
}

/** Makes room for new units: puts them on the most promising servers in turn, and lets the walk clear those. */
export class MakingRoom implements Strategy {
  readonly bound: Bound;
  /** The servers that could hold a new unit, most promising first. */
  private readonly sites: Site[];

  constructor(private readonly search: Search) {
    const { layout, incumbent, penalty } = search;
    const counting = new PlacingBound(layout);
    const unit = incumbent.wanted[0]!;
    this.bound = counting.bound();
    this.sites = Array.from(layout.openServers, (server) => ({
      server,
      evictions: counting.evictionsFor(server, unit),
      overflow: penalty.overflow(server, unit, -1),
    }))
      .filter((site) => Number.isFinite(site.evictions))
      .sort((a, b) => a.evictions - b.evictions || a.overflow - b.overflow);
  }

  probe(): void {
    const { incumbent } = this.search;
    if (this.bound.proof) return;
    this.tour(500_000, 30_000, () => incumbent.reached);
    this.tour(2_500_000, 400_000, () => incumbent.reached);
  }

  deepen(): void {
    const { search } = this;
    if (search.incumbent.best.moves === 0) return;
    search.work.expect(2_000_000);
    this.tour(500_000, 30_000, () => search.isOptimal);
    this.tour(1_000_000, 200_000, () => search.isOptimal);
    search.resumeFromBest();
    squeeze(search, 200_000);
    lighten(search, 100_000);
    // Another server may be cleared in as few moves, with less data.
    this.tour(200_000, 10_000, () => false, 0);
  }

  /** Part of the room is worth no move. */
  ration(): void {}

  /** Each stop clears one site; for several units, the best sites make up the rest. */
  private tour(steps: number, stepsPerSite: number, isDone: () => boolean, saving = 1): void {
    const { search, sites } = this;
    const { layout, incumbent, work } = search;
    const deadline = work.deadline(steps * Math.sqrt(incumbent.wanted.length));
    const others = sites.slice(0, incumbent.wanted.length - 1);
    for (const site of sites.slice(others.length)) {
      const chosen = [...others, site];
      const moves = incumbent.reached ? incumbent.best.moves - saving : Number.POSITIVE_INFINITY;
      const evictions = chosen.reduce((sum, each) => sum + each.evictions, 0);
      if (evictions > moves || isDone()) return;
      layout.restore();
      for (const [index, unit] of incumbent.wanted.entries()) layout.move(unit, chosen[index]!.server);
      if (evictions === 0) search.offer();
      else if (!work.allows(deadline)) return;
      else repair(search, (stepsPerSite + 20 * search.roundSteps) * chosen.length, moves);
    }
  }
}
