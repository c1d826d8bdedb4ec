import { formatDuration, formatElapsed, formatSize } from "./quantities.js";

/** What a move of a live unit would cost. */
export interface MoveCost {
  readonly unit: number;
  readonly dataMb: number;
  /** Absent for a unit that serves nobody. */
  readonly pauseMs?: number | undefined;
  readonly maxPauseMs?: number | undefined;
}

interface LiveUnit {
  readonly id: number;
  readonly keepData: boolean;
  readonly dataMb?: number | undefined;
  readonly expectedPauseMs?: number | undefined;
  readonly maxPauseMs?: number | undefined;
}

export function costOf({ id, keepData, dataMb = 0, expectedPauseMs, maxPauseMs }: LiveUnit): MoveCost {
  return { unit: id, dataMb: keepData ? dataMb : 0, pauseMs: expectedPauseMs, maxPauseMs };
}

export function describeCost({ dataMb, pauseMs }: MoveCost): string {
  const pause = pauseMs === undefined ? "pauses nothing" : `pauses its service for about ${formatElapsed(pauseMs)}`;
  return `copies ${dataMb === 0 ? "nothing" : formatSize(dataMb)}, and ${pause}`;
}

/** For a table of moves. */
export function costCells(cost: MoveCost | undefined): [data: string, pause: string] {
  return [
    cost?.dataMb ? formatSize(cost.dataMb) : "-",
    cost?.pauseMs === undefined ? "-" : `~${formatElapsed(cost.pauseMs)}`,
  ];
}

export function costWarnings(costs: readonly MoveCost[]): string[] {
  return costs.flatMap(({ unit, pauseMs = 0, maxPauseMs = Number.POSITIVE_INFINITY }) =>
    pauseMs > maxPauseMs
      ? `unit ${unit} would pause for about ${formatElapsed(pauseMs)}, which is over its maxPause of ${formatDuration(maxPauseMs)}, so its move is likely to be called off`
      : [],
  );
}
