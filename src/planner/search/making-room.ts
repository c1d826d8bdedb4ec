import type { Bound } from "../proofs/counting.js";
import { PlacingBound } from "../proofs/placing-bound.js";
import { NONE } from "./penalty.js";
import type { Step } from "./problem.js";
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
  private readonly siteOn: Map<number, Site>;

  constructor(private readonly search: Search) {
    const { layout, incumbent, penalty } = search;
    const counting = new PlacingBound(layout);
    const unit = incumbent.wanted[0]!;
    this.bound = counting.bound();
    this.sites = Array.from(layout.openServers, (server) => ({
      server,
      evictions: counting.evictionsFor(server, unit),
      overflow: penalty.overflow(server, unit, NONE),
    }))
      .filter((site) => Number.isFinite(site.evictions))
      .sort((a, b) => a.evictions - b.evictions || a.overflow - b.overflow);
    this.siteOn = new Map(this.sites.map((site) => [site.server, site]));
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
    squeeze(search, 200_000 + 10_000 * search.incumbent.best.moves);
    lighten(search, 100_000);
    // Another server may be cleared in as few moves, with less data.
    this.tour(200_000, 10_000, () => false, 0);
  }

  /** Part of the room is worth no move. */
  ration(): void {}

  /**
   * The sets of sites to try. For one unit, each site in turn. For several, the best set so far with one site
   * exchanged, so the set can drift to sites that are easy to clear together.
   */
  private *choices(): Generator<Site[]> {
    const { incumbent } = this.search;
    const count = incumbent.wanted.length;
    let best = this.sites.slice(0, count);
    yield best;
    for (const site of this.sites) {
      for (let position = count - 1; position >= 0; position--) {
        best = this.sitesOf(incumbent.best.steps) ?? best;
        if (!best.includes(site)) yield best.with(position, site);
      }
    }
  }

  private sitesOf(steps: readonly Step[]): Site[] | undefined {
    const { reached, wanted } = this.search.incumbent;
    if (!reached) return undefined;
    const servers = steps.slice(-wanted.length).map((step) => step.to);
    return servers.map((server) => this.siteOn.get(server)!).sort((a, b) => a.evictions - b.evictions);
  }

  /** Each stop clears one set of sites, in at least `saving` moves fewer than the best plan. */
  private tour(steps: number, stepsPerSite: number, isDone: () => boolean, saving = 1): void {
    const { search } = this;
    const { layout, incumbent, work } = search;
    const deadline = work.deadline(steps * Math.sqrt(incumbent.wanted.length));
    for (const chosen of this.choices()) {
      const moves = incumbent.reached ? incumbent.best.moves - saving : Number.POSITIVE_INFINITY;
      const evictions = chosen.reduce((sum, each) => sum + each.evictions, 0);
      if (isDone() || (evictions > 0 && !work.allows(deadline))) return;
      work.spend(chosen.length);
      if (evictions > moves) continue;
      layout.restore();
      for (const [index, unit] of incumbent.wanted.entries()) layout.move(unit, chosen[index]!.server);
      if (evictions === 0) search.offer();
      else repair(search, (stepsPerSite + 20 * search.roundSteps) * Math.sqrt(chosen.length), moves);
    }
  }
}
