/** What is known of a tree between two exact counts, which split shared pages among their users but are slow. */
export interface Estimate {
  /** The last exact count. */
  readonly countedMb: number;
  readonly countAgeMs: number;
  /** The plain sum over processes, in which a shared page counts once for each. */
  readonly residentMb: number;
  /** The most that the tree can have grown or shrunk since the count, going by its sizes and page faults. */
  readonly driftMb: number;
  /** How much the machine's shared memory has grown since the count, if the tree has run meanwhile. */
  readonly sharedDriftMb: number;
  readonly processCount: number;
}

/** The growth to be ready for: about what one thread can fill, or several once the tree is on the move. */
const QUIET_PACE = { growthMbPerMs: 1, minIntervalMs: 100 };
const CHANGING_PACE = { growthMbPerMs: 4, minIntervalMs: 10 };
export const MAX_INTERVAL_MS = 1000;
const MAX_COUNT_AGE_MS = 60_000;
/** Growth of shared memory is usually another tree's. */
const SHARED_COUNT_AGE_MS = 3000;
const WARN_FRACTION = 0.9;
const REARM_FRACTION = 0.8;

/** Only an exact count can be a breach. Virtual size plays no part. */
export function isBreach(countedMb: number, limitMb: number | undefined): boolean {
  return limitMb !== undefined && countedMb > limitMb;
}

/** The tree uses no more than this. */
export function upperBoundMb({ countedMb, driftMb, residentMb, sharedDriftMb }: Estimate): number {
  return Math.min(residentMb, countedMb + driftMb) + sharedDriftMb;
}

/** Counting takes at most a third of the time while a breach is possible, and a hundredth far from the limit. */
export function needsCount(estimate: Estimate, limitMb: number | undefined): boolean {
  const { countedMb, countAgeMs, residentMb, driftMb, sharedDriftMb, processCount } = estimate;
  const costMs = residentMb / 128 + processCount / 10;
  const boundMb = upperBoundMb(estimate);
  if (isBreach(boundMb, limitMb)) return countAgeMs >= 3 * costMs;
  const warnAtMb = WARN_FRACTION * (limitMb ?? Number.POSITIVE_INFINITY);
  if (countedMb < warnAtMb && boundMb >= warnAtMb) return countAgeMs >= 10 * costMs;
  const worthMb = Math.max(1, countedMb / 50);
  const maxAgeMs = sharedDriftMb > worthMb ? SHARED_COUNT_AGE_MS : MAX_COUNT_AGE_MS;
  return countAgeMs >= 100 * costMs && (driftMb > worthMb || countAgeMs >= maxAgeMs);
}

/** Looks again before the fastest growth could use up the room that is left. */
export function pollIntervalMs(usedMb: number, limitMb: number | undefined, changing: boolean): number {
  const { growthMbPerMs, minIntervalMs } = changing ? CHANGING_PACE : QUIET_PACE;
  const safeMs = ((limitMb ?? Number.POSITIVE_INFINITY) - usedMb) / growthMbPerMs;
  return Math.min(MAX_INTERVAL_MS, Math.max(minIntervalMs, safeMs));
}

/** A warning is due when this turns true. It stays true until the tree has shrunk well away, so as not to repeat. */
export function isNearLimit(usedMb: number, limitMb: number, wasNear: boolean): boolean {
  return usedMb >= limitMb * (wasNear ? REARM_FRACTION : WARN_FRACTION);
}
