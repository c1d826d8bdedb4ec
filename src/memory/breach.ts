/** What is known of a tree between two exact counts, which split shared pages among their users but are slow. */
export interface Estimate {
  /** The last exact count. */
  readonly countedMb: number;
  readonly countAgeMs: number;
  /** The plain sum over processes, in which a shared page counts once for each. */
  readonly residentMb: number;
  /** The most that the tree can have grown or shrunk since the count, going by its sizes and page faults. */
  readonly driftMb: number;
  readonly processCount: number;
}

/** About what one thread can fill. */
const FASTEST_GROWTH_MB_PER_MS = 1;
const MIN_INTERVAL_MS = 10;
const MIN_QUIET_INTERVAL_MS = 100;
export const MAX_INTERVAL_MS = 1000;
const MAX_COUNT_AGE_MS = 60_000;
const WARN_FRACTION = 0.9;
const REARM_FRACTION = 0.8;

/** Only an exact count can be a breach. Virtual size plays no part. */
export function isBreach(countedMb: number, limitMb: number | undefined): boolean {
  return limitMb !== undefined && countedMb > limitMb;
}

/** The tree uses no more than this. */
export function upperBoundMb({ countedMb, driftMb, residentMb }: Estimate): number {
  return Math.min(residentMb, countedMb + driftMb);
}

/** Counting takes at most a third of the time while a breach is possible, and a hundredth far from the limit. */
export function needsCount(estimate: Estimate, limitMb: number | undefined): boolean {
  const { countedMb, countAgeMs, residentMb, driftMb, processCount } = estimate;
  const costMs = residentMb / 128 + processCount / 10;
  const boundMb = upperBoundMb(estimate);
  if (isBreach(boundMb, limitMb)) return countAgeMs >= 3 * costMs;
  const warnAtMb = WARN_FRACTION * (limitMb ?? Number.POSITIVE_INFINITY);
  if (countedMb < warnAtMb && boundMb >= warnAtMb) return countAgeMs >= 10 * costMs;
  return countAgeMs >= 100 * costMs && (driftMb > Math.max(1, countedMb / 50) || countAgeMs >= MAX_COUNT_AGE_MS);
}

/** Looks again before the fastest growth could use up the room that is left. */
export function pollIntervalMs(usedMb: number, limitMb: number | undefined, changing: boolean): number {
  const safeMs = ((limitMb ?? Number.POSITIVE_INFINITY) - usedMb) / FASTEST_GROWTH_MB_PER_MS;
  return Math.min(MAX_INTERVAL_MS, Math.max(changing ? MIN_INTERVAL_MS : MIN_QUIET_INTERVAL_MS, safeMs));
}

/** A warning is due when this turns true. It stays true until the tree has shrunk well away, so as not to repeat. */
export function isNearLimit(usedMb: number, limitMb: number, wasNear: boolean): boolean {
  return usedMb >= limitMb * (wasNear ? REARM_FRACTION : WARN_FRACTION);
}
