// What the history says went wrong while an operation ran.
import type { EventRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { conditionOf } from "../units/condition.js";
import type { OperationRecord } from "./record.js";

export type Gleaner = (state: RootState, operation: OperationRecord) => string[];

/** Of units or of servers, oldest first. */
function mishaps(state: RootState, places: readonly (number | string)[], after: number): EventRecord[] {
  return places
    .flatMap((place) => state.mishapsAt.get(place).filter(({ id }) => id > after))
    .sort((a, b) => a.id - b.id);
}

function gleaner(places: "units" | "servers", counts: (event: EventRecord) => boolean): Gleaner {
  return (state, { subject, afterEvent }) =>
    mishaps(state, subject[places], afterEvent)
      .filter(counts)
      .map(({ message }) => message);
}

export const inUnits = (wanted: string): Gleaner => gleaner("units", ({ kind }) => kind === wanted);
export const onServers = (wanted: string): Gleaner => gleaner("servers", ({ kind }) => kind === wanted);
export const serviceKills = gleaner("units", ({ kind, task }) => kind === "forced_kill" && task === undefined);
export const failedRestores = inUnits("restore_failed");

export function serviceFailures(state: RootState, unitId: number, after: number = 0): EventRecord[] {
  return mishaps(state, [unitId], after).filter(
    ({ kind, task }) => (kind === "service_failed" || kind === "memory_kill") && task === undefined,
  );
}

/** The last failure of each service that is running again, since that may not last. */
export const relapses: Gleaner = (state, { subject, afterEvent }) =>
  subject.units.flatMap((id) => {
    const [last, unit] = [serviceFailures(state, id, afterEvent).at(-1), state.units.find(id)];
    return last && unit && conditionOf(state, unit).state === "running" ? `${last.message}; it is running now` : [];
  });
