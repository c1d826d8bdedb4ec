import type { ClusterUnit } from "../../../model/cluster.js";
import { constraintsOf } from "../../../model/cluster.js";
import type { Move } from "../../../model/plan.js";
import { addResources, type Resources } from "../../../model/resources.js";
import type { Zone } from "../../rules/zones.js";
import type { Searching } from "./answer.js";

/** After the moves, the one server in `servers` has room of this `size` for the unit. */
interface Way {
  readonly moves: readonly Move[];
  readonly servers: readonly string[];
  readonly size: Resources;
}

/** A unit can grow where it is if others leave, or move to where it fits whole. The way with fewer moves wins. */
export function* wayToGrow(
  zone: Zone,
  unit: ClusterUnit,
  growth: Resources,
  maxMoves: number = Number.POSITIVE_INFINITY,
): Searching<Way | { readonly reason: string }> {
  const { id, server: from, tenant } = unit;
  const staying = { ...zone, units: zone.units.map((each) => (each.id === id ? { ...each, pinned: true } : each)) };
  const reworded = (moves: readonly Move[]): Move[] =>
    moves.map((move) =>
      move.code === "makesRoom" ? { ...move, reason: `makes room on ${move.from} for unit ${id} to grow` } : move,
    );
  const clearing = yield [staying, { goal: "room", zone: zone.name, size: growth, runsOn: [from] }, maxMoves];
  const inPlace =
    clearing.status === "done"
      ? { moves: reworded(clearing.moves), servers: [from], size: growth }
      : { reason: clearing.reason ?? "" };
  // The unit's own move counts too, and a tie leaves it where it is.
  const allowed = Math.min(maxMoves, (inPlace.moves?.length ?? Number.POSITIVE_INFINITY) - 1) - 1;
  if (unit.pinned || allowed < 0) return inPlace;
  const size = addResources(unit.size, growth);
  const { server: to, moves } = yield [
    staying,
    { goal: "room", zone: zone.name, size, tenant, ...constraintsOf(unit) },
    allowed,
  ];
  if (to === undefined) return inPlace;
  const own: Move = {
    unit: id,
    from,
    to,
    wave: (moves.at(-1)?.wave ?? 0) + 1,
    code: "grows",
    reason: `it can grow on ${to}`,
  };
  return { moves: [...reworded(moves), own], servers: [to], size };
}
