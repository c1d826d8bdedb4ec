import type { Cluster } from "../../model/cluster.js";
import { type BareMove, Replay } from "../rules/replay.js";

export interface WavedMove extends BareMove {
  readonly wave: number;
}

/**
 * Gives each move of a safe sequence the earliest wave in which it fits, counting on no room that its own wave frees.
 * Arrivals at a server keep their order, so an early move never takes room that the sequence gave to another.
 */
export function inWaves(zone: Cluster, moves: readonly BareMove[]): WavedMove[] {
  const replay = new Replay(zone);
  const lastArrival = new Map<string, number>();
  const lastMove = new Map<number, number>();
  const unreleased = new Map(zone.servers.map((server): [string, WavedMove[]] => [server.address, []]));
  const waved = moves.map((move) => {
    let wave = Math.max(lastArrival.get(move.to) ?? 1, (lastMove.get(move.unit) ?? 0) + 1);
    const departures = unreleased.get(move.to)!.sort((a, b) => b.wave - a.wave);
    while (departures.length > 0 && replay.failed(move).length > 0) {
      const departure = departures.pop()!;
      replay.finish(departure);
      wave = Math.max(wave, departure.wave + 1);
    }
    replay.start(move);
    lastArrival.set(move.to, wave);
    lastMove.set(move.unit, wave);
    unreleased.get(move.from)!.push({ ...move, wave });
    return { ...move, wave };
  });
  return waved.sort((a, b) => a.wave - b.wave);
}
