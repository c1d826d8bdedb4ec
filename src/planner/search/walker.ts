import type { Layout } from "./layout.js";
import { FORBIDDEN, NONE, type Penalty } from "./penalty.js";
import { ROLE } from "./problem.js";
import type { Random } from "./random.js";

/**
 * A random walk over final layouts. It proposes moving one unit, or two through one server (a swap or a chain), and
 * takes the proposal if it costs less than a random allowance. A unit away from home costs one move wherever it is,
 * so redirecting it is free, and sending it home earns the move back.
 */
export class Walker {
  /** The mean allowance, in moves. */
  temperature = 0;
  /** No proposal takes the number of displaced units above this. */
  maxDisplaced = Number.POSITIVE_INFINITY;
  pricePerMb = 0;
  private readonly home: Int32Array;
  private readonly role: Uint8Array;
  private readonly open: Uint8Array;

  constructor(
    private readonly layout: Layout,
    private readonly penalty: Penalty,
    private readonly random: Random,
  ) {
    ({ home: this.home, role: this.role, open: this.open } = layout.problem);
  }

  /** Makes up to `count` proposals, and says how many. It stops early once it has put the last wrong server right. */
  walk(count: number): number {
    const { random, layout } = this;
    const { wrong } = this.penalty;
    const wasWrong = wrong.size > 0;
    for (let made = 1; made <= count; made++) {
      const draw = random.below(2);
      if (wrong.size > 0 && (draw === 0 || layout.displaced.size === 0))
        this.relieve(wrong.members[random.below(wrong.size)]!);
      else if (layout.displaced.size > 0) this.revise(this.anyDisplaced());
      if (wasWrong && wrong.size === 0) return made;
    }
    return count;
  }

  private anyServer(): number {
    const { openServers } = this.layout;
    return openServers[this.random.below(openServers.length)]!;
  }

  /** Often a wrong one, so that one move may put two servers right. */
  private partner(): number {
    const { wrong } = this.penalty;
    if (wrong.size < 2 || this.random.below(3) > 0) return this.anyServer();
    return wrong.members[this.random.below(wrong.size)]!;
  }

  private anyDisplaced(): number {
    const { displaced } = this.layout;
    return displaced.size > 0 ? displaced.members[this.random.below(displaced.size)]! : NONE;
  }

  private anyUnitOn(server: number): number {
    const units = this.layout.unitsOn[server]!;
    return units.length > 0 ? units[this.random.below(units.length)]! : NONE;
  }

  /** A guest for choice, since moving it again is free. */
  private guestOn(server: number): number {
    if (this.layout.guests[server] === 0 || this.random.below(4) === 0) return this.anyUnitOn(server);
    const units = this.layout.unitsOn[server]!;
    let index = this.random.below(units.length);
    while (this.home[units[index]!] === server) index = index + 1 < units.length ? index + 1 : 0;
    return units[index]!;
  }

  private relieve(server: number): void {
    const { layout, random } = this;
    const tooLight = layout.load[server]! <= this.penalty.centre - layout.problem.tolerancePoints;
    // One time in four against the grain: a light server may need to trade a unit for a larger one.
    if (tooLight === random.below(4) > 0) {
      this.push(random.below(2) === 0 ? this.anyDisplaced() : this.anyUnitOn(this.partner()), server);
    } else {
      this.push(random.below(2) === 0 ? this.guestOn(server) : this.anyUnitOn(server), this.partner());
    }
  }

  /** Proposes the unit for the server, alone or with one of the server's units making way. */
  private push(unit: number, server: number): void {
    if (unit === NONE) return;
    const kind = this.random.below(8);
    const other = kind < 3 ? NONE : this.guestOn(server);
    if (other === NONE) this.tryMove(unit, server);
    else if (kind < 5) this.tryPair(unit, server, other, this.layout.at[unit]!);
    else {
      const home = this.home[other]!;
      this.tryPair(unit, server, other, kind < 7 && home !== server && this.open[home] ? home : this.partner());
    }
  }

  /** Second thoughts on a displaced unit: another server, an exchange, home, or another unit in its stead. */
  private revise(unit: number): void {
    const home = this.home[unit]!;
    const at = this.layout.at[unit]!;
    const kind = this.random.below(16);
    if (kind < 4) this.tryMove(unit, this.partner());
    else if (kind < 7) {
      const other = this.anyDisplaced();
      this.tryPair(unit, this.layout.at[other]!, other, kind < 6 ? at : this.partner());
    } else if (!this.open[home]) this.push(unit, this.partner());
    else if (kind < 8) this.tryMove(unit, home);
    else if (kind < 13) this.tryPair(unit, home, this.anyUnitOn(home), kind < 10 ? at : this.partner());
    else this.tryPair(kind < 15 ? this.anyUnitOn(this.partner()) : this.anyDisplaced(), at, unit, home);
  }

  /** The change in the number of displaced units. */
  private movesAdded(unit: number, to: number): number {
    const home = this.home[unit]!;
    return this.layout.at[unit] === home ? 1 : to === home ? -1 : 0;
  }

  /** What a unit's change of server costs, apart from the two servers' penalties. */
  private fare(unit: number, to: number, added: number): number {
    const { layout } = this;
    if (this.role[unit] === ROLE.wanted || this.role[unit] === ROLE.anchored) return FORBIDDEN;
    const drift = this.penalty.pressure * (layout.points(unit, to) - layout.points(unit, layout.at[unit]!));
    if (added === 0) return drift;
    return drift + added * (1 + this.pricePerMb * layout.problem.dataMb[unit]!);
  }

  private change(server: number, arriving: number, leaving: number): number {
    return this.penalty.costWith(server, arriving, leaving) - this.penalty.cost[server]!;
  }

  private allows(unit: number, to: number, ignored: number): boolean {
    const { layout } = this;
    return (to === this.home[unit] || layout.admits(to, unit)) && layout.clashesOf(to, unit, ignored) === 0;
  }

  private tryMove(unit: number, to: number): void {
    const { layout } = this;
    const from = layout.at[unit]!;
    if (from === to) return;
    const added = this.movesAdded(unit, to);
    if (added > 0 && layout.displaced.size >= this.maxDisplaced) return;
    const allowance = this.temperature * this.random.noise();
    const cost = this.change(to, unit, NONE) + this.fare(unit, to, added);
    if (cost - this.penalty.cost[from]! >= allowance) return;
    if (cost + this.change(from, NONE, unit) >= allowance || !this.allows(unit, to, NONE)) return;
    layout.move(unit, to);
    this.settle(from, to, to);
  }

  /** `first` goes to `pivot`, and `second` goes from there to `to`. */
  private tryPair(first: number, pivot: number, second: number, to: number): void {
    if (first === NONE || second === NONE || pivot === to) return;
    const { layout } = this;
    const from = layout.at[first]!;
    if (from === pivot) return;
    const firstAdded = this.movesAdded(first, pivot);
    const secondAdded = this.movesAdded(second, to);
    const added = firstAdded + secondAdded;
    if (added > 0 && layout.displaced.size + added > this.maxDisplaced) return;
    const swap = from === to;
    const costs = this.penalty.cost;
    // The most that the two ends could give back, so that most proposals are refused after one look.
    const refund = costs[from]! + (swap ? 0 : costs[to]!);
    const allowance = this.temperature * this.random.noise();
    let cost = this.change(pivot, first, second);
    if (cost >= FORBIDDEN / 2) return;
    cost += this.fare(first, pivot, firstAdded) + this.fare(second, to, secondAdded);
    if (cost - refund >= allowance) return;
    cost += swap ? this.change(from, second, first) : this.change(to, second, NONE) + this.change(from, NONE, first);
    if (cost >= allowance) return;
    if (!this.allows(first, pivot, second) || !this.allows(second, to, swap ? first : NONE)) return;
    layout.move(second, to);
    layout.move(first, pivot);
    this.settle(from, pivot, to);
  }

  private settle(first: number, second: number, third: number): void {
    const { penalty } = this;
    penalty.reprice(first);
    penalty.reprice(second);
    if (third !== first && third !== second) penalty.reprice(third);
  }
}
