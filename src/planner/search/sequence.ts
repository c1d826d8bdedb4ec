import type { Layout } from "./layout.js";
import { ROLE, type Step } from "./problem.js";

/** Orders the moves that lead to a chosen layout, so that each fits while its unit is still on its source. */
class Sequencer {
  readonly steps: Step[] = [];
  /** By destination: the units that have yet to arrive. */
  private readonly awaited = new Map<number, number[]>();
  private readonly destination = new Map<number, number>();
  private readonly parked = new Set<number>();
  /** Servers that may be able to take their arrivals. */
  private readonly changed = new Set<number>();

  constructor(
    private readonly layout: Layout,
    moves: readonly Step[],
  ) {
    for (const { unit, to } of moves) {
      this.destination.set(unit, to);
      if (!this.awaited.get(to)?.push(unit)) this.awaited.set(to, [unit]);
      this.changed.add(to);
    }
  }

  run(): void {
    do {
      for (const server of this.changed) {
        this.changed.delete(server);
        this.admitAll(server);
      }
    } while (this.awaited.size > 0 && (this.admitOne() || this.park()));
  }

  private take(unit: number, to: number): void {
    this.changed.add(this.layout.at[unit]!).add(to);
    this.layout.move(unit, to);
    this.steps.push({ unit, to });
    if (to !== this.destination.get(unit)) return;
    this.destination.delete(unit);
    const others = this.awaited.get(to)!.filter((other) => other !== unit);
    if (others.length > 0) this.awaited.set(to, others);
    else this.awaited.delete(to);
  }

  /** A server with room for all its arrivals at once can take them without standing in any other move's way. */
  private admitAll(server: number): void {
    const { layout } = this;
    const { size, dimensions } = layout.problem;
    const units = this.awaited.get(server) ?? [];
    for (let dimension = 0; dimension < dimensions; dimension++) {
      const needed = units.reduce((sum, unit) => sum + size[unit * dimensions + dimension]!, 0);
      if (needed > 0 && needed > layout.free[server * dimensions + dimension]!) return;
    }
    for (const unit of units) if (layout.fits(server, unit)) this.take(unit, server);
  }

  /** How many waiting units would fit on this unit's server once it has gone to `to`. */
  private unblocks(unit: number, to: number): number {
    const { layout } = this;
    const from = layout.at[unit]!;
    const blocked = this.awaited.get(from)?.filter((other) => !layout.fits(from, other)) ?? [];
    if (blocked.length === 0) return 0;
    layout.move(unit, to);
    const freed = blocked.filter((other) => layout.fits(from, other)).length;
    layout.move(unit, from);
    return 0.5 + freed;
  }

  /** Room is contested: give it to the move that frees most for others. */
  private admitOne(): boolean {
    let best: Step | undefined;
    let most = -1;
    for (const [unit, to] of this.destination) {
      const freed = this.layout.fits(to, unit) ? this.unblocks(unit, to) : -1;
      if (freed > most) [best, most] = [{ unit, to }, freed];
      if (most > 1) break;
    }
    if (best) this.take(best.unit, best.to);
    return best !== undefined;
  }

  /** Every move waits for another: break the cycle by moving one of its units aside, for the price of a move. */
  private park(): boolean {
    const { layout } = this;
    let best: Step | undefined;
    let most = 0;
    for (const unit of this.destination.keys()) {
      if (this.parked.has(unit) || !this.awaited.has(layout.at[unit]!)) continue;
      const spots = layout.openServers.filter((server) => layout.fits(server, unit));
      const to = spots.find((server) => !this.awaited.has(server)) ?? spots[0];
      const freed = to === undefined ? 0 : this.unblocks(unit, to) + (this.inCycle(unit) ? 2 : 0);
      if (freed > most) [best, most] = [{ unit, to: to! }, freed];
      if (most > 3) break;
    }
    if (!best) return false;
    this.parked.add(best.unit);
    this.take(best.unit, best.to);
    return true;
  }

  /** Whether the unit's destination is itself waiting, through other moves, for the unit's own server. */
  private inCycle(unit: number): boolean {
    const waiting = new Set([this.layout.at[unit]!]);
    for (const server of waiting)
      for (const other of this.awaited.get(server) ?? []) waiting.add(this.layout.at[other]!);
    return waiting.has(this.destination.get(unit)!);
  }
}

/**
 * Plays the moves to `target`, a layout's displacements, on `layout`, which starts at home. Moves that no order lets
 * through are left out, so the layout may end short of the target, but every step is safe.
 */
export function sequence(layout: Layout, target: Int32Array): Step[] {
  const moves: Step[] = [];
  for (let index = 0; index < target.length; index += 2) moves.push({ unit: target[index]!, to: target[index + 1]! });
  const isWanted = (step: Step): boolean => layout.problem.role[step.unit] === ROLE.wanted;
  const sequencer = new Sequencer(
    layout,
    moves.filter((step) => !isWanted(step)),
  );
  sequencer.run();
  for (const step of moves.filter(isWanted)) {
    if (!layout.fits(step.to, step.unit)) continue;
    layout.move(step.unit, step.to);
    sequencer.steps.push(step);
  }
  return sequencer.steps;
}
