import { type Estimate, needsCount, pollIntervalMs, upperBoundMb } from "../../memory/breach.js";
import { withSample } from "../../memory/growth.js";
import type { MemorySample, ProcessRow } from "../../model/workload.js";
import { PAGE_MB, type ProcessStat, readCommand, readLiving, readProportionalMb } from "./proc.js";

/** A tree counts as changing for this long after it has moved by this much between two looks. */
const CHANGING_MS = 1000;
const CHANGING_MB = 0.25;
/** A child of `vfork` does next to nothing before it calls exec. */
const MAX_VFORK_FAULTS = 100;

/** Follows one tree's memory: a cheap look at every poll, and an exact count when that leaves doubt. */
export class Meter {
  usedMb = 0;
  peakMb: number;
  samples: readonly MemorySample[] = [];
  /** As of the last exact count. */
  rows: readonly ProcessRow[] = [];
  readonly #limitMb: number | undefined;
  #seen = new Map<number, ProcessStat>();
  #residentMb = 0;
  #driftMb = 0;
  #countedAt = Number.NEGATIVE_INFINITY;
  #changedAt = Number.NEGATIVE_INFINITY;

  constructor(limitMb: number | undefined, peakMb: number) {
    this.#limitMb = limitMb;
    this.peakMb = peakMb;
  }

  /** True if an exact count is due. */
  look(processes: readonly ProcessStat[]): boolean {
    let driftMb = 0;
    this.#residentMb = 0;
    for (const { pid, residentMb, faults } of processes) {
      const before = this.#seen.get(pid) ?? { residentMb: 0, faults };
      // Writing to a page shared since a fork copies it, which shows as a fault but not in the resident size.
      driftMb += Math.max(Math.abs(residentMb - before.residentMb), (faults - before.faults) * PAGE_MB);
      this.#residentMb += residentMb;
      this.#seen.delete(pid);
    }
    for (const gone of this.#seen.values()) driftMb += gone.residentMb;
    this.#seen = new Map(processes.map((stat) => [stat.pid, stat]));
    this.#driftMb += driftMb;
    if (driftMb >= CHANGING_MB) this.#changedAt = performance.now();
    return processes.length > 0 && needsCount(this.#estimate(), this.#limitMb);
  }

  /** The result is dropped if the tree `isDying` by the end, so that the evidence shows it whole. */
  async count(processes: readonly ProcessStat[], isDying: () => boolean): Promise<void> {
    const shares = await Promise.all(
      processes.map((stat) => (this.#borrowsMemory(stat) ? 0 : readProportionalMb(stat))),
    );
    // When a process exits in mid-count, its share of a page passes to those read later. Count it only if it stayed.
    const stayed = processes.flatMap((before, index) => {
      const stat = readLiving(before);
      return stat ? [{ stat, shareMb: Math.min(stat.residentMb, shares[index] ?? stat.residentMb) }] : [];
    });
    const rows = stayed.map(({ stat, shareMb }) => ({ ...rowOf(stat), proportionalMb: Math.round(shareMb) }));
    if (rows.length === 0 || isDying()) return;
    this.rows = rows;
    this.usedMb = Math.ceil(stayed.reduce((sum, { shareMb }) => sum + shareMb, 0));
    this.peakMb = Math.max(this.peakMb, this.usedMb);
    this.samples = withSample(this.samples, { at: Date.now(), usedMb: this.usedMb });
    this.#driftMb = 0;
    this.#countedAt = performance.now();
  }

  intervalMs(): number {
    const changing = performance.now() - this.#changedAt < CHANGING_MS;
    return pollIntervalMs(upperBoundMb(this.#estimate()), this.#limitMb, changing);
  }

  #estimate(): Estimate {
    return {
      countedMb: this.usedMb,
      countAgeMs: performance.now() - this.#countedAt,
      residentMb: this.#residentMb,
      driftMb: this.#driftMb,
      processCount: this.#seen.size,
    };
  }

  /** Between `vfork` and exec a child lives in its parent's memory, and the kernel shows all of it under both. */
  #borrowsMemory(stat: ProcessStat): boolean {
    if (!stat.forkedWithoutExec || stat.faults > MAX_VFORK_FAULTS) return false;
    const parent = this.#seen.get(stat.parentPid);
    const [before, child, after] = [readLiving(parent), readLiving(stat), readLiving(parent)];
    if (!before || !child || !after) return false;
    const matches = (size: "residentMb" | "virtualBytes"): boolean =>
      (child[size] - before[size]) * (child[size] - after[size]) <= 0;
    return matches("residentMb") && matches("virtualBytes");
  }
}

export function rowOf(stat: ProcessStat): ProcessRow {
  const { pid, parentPid, residentMb } = stat;
  return { pid, parentPid, command: readCommand(stat), residentMb: Math.round(residentMb) };
}
