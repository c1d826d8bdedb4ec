// How long a move would keep a service down, and how long it may.
import { formatDuration, formatElapsed } from "../../../model/quantities.js";
import { homeOf } from "../copies/look-up.js";
import { holdsData, serviceOf } from "../state/look-up.js";
import type { MigrationRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";

/** The orders, reports and saves between the stop and the start. */
const HAND_OVER_MS = 100;
/** After this long, a round that a move has measured counts for no more than its agent's guess. */
const MEASURE_LASTS_MS = 24 * 3_600_000;

export interface PauseLimit {
  readonly ms: number;
  readonly name: string;
}

/** All of a pause but the copy's last round. */
export function restartMs({ timings }: UnitRecord): number {
  return (timings?.stopMs ?? 0) + HAND_OVER_MS + (timings?.startMs ?? 0);
}

/** Before any copying. Nothing for a unit that serves nobody. */
export function expectedPauseMs(state: RootState, unit: UnitRecord): number | undefined {
  const { slowRound, health } = unit;
  if (health?.state !== "running" || unit.stopped) return undefined;
  if (!holdsData(state, unit)) return restartMs(unit);
  const guessedMs = state.presenceOf(homeOf(state, unit)).usage?.units[unit.id]?.lastRoundMs ?? 0;
  const measuredMs = slowRound && state.now - slowRound.at < MEASURE_LASTS_MS ? slowRound.lastRoundMs : 0;
  return restartMs(unit) + Math.max(guessedMs, measuredMs);
}

export function pauseLimitOf(state: RootState, unit: UnitRecord, isBalancing: boolean): PauseLimit | undefined {
  const [ownMs, defaultMs] = [serviceOf(state, unit)?.maxPauseMs, state.settings.balance_max_pause];
  if (ownMs !== undefined) return { ms: ownMs, name: "its maxPause" };
  return isBalancing && defaultMs > 0 && holdsData(state, unit)
    ? { ms: defaultMs, name: "balance_max_pause" }
    : undefined;
}

/** None for a move of a service that is down already, which a move back is. */
export function pauseLimitFor(
  state: RootState,
  { unitId, cause, mustBeReady }: MigrationRecord,
): PauseLimit | undefined {
  return mustBeReady ? pauseLimitOf(state, state.units.get(unitId), cause === "balance") : undefined;
}

export function describeLimit({ ms, name }: PauseLimit): string {
  return `${name} of ${formatDuration(ms)}`;
}

/** Nothing if the pause is within the limit. */
export function describeExcess(unit: UnitRecord, pauseMs: number = 0, limit?: PauseLimit): string | undefined {
  if (!limit || pauseMs <= limit.ms) return undefined;
  const own = `${formatElapsed(restartMs(unit))} of that to stop and start`;
  return `it would pause for about ${formatElapsed(pauseMs)} (${own}), which is over ${describeLimit(limit)}`;
}
