import type { Cluster } from "../../model/cluster.js";
import type { NewUnits } from "../../model/plan-report.js";
import type { Resources } from "../../model/resources.js";
import { mayRunOn } from "../../planner/rules/fit.js";
import { fillOf, hasRoom, type Seat, seatsByZone, sumOf, WEIGHED } from "./rebalance.js";

/** The servers that OceanBase would choose, or the error that it would answer with. */
export type Placement = { readonly servers: readonly string[] } | { readonly error: 4656 | 4733 | 4734 };

/** Not the least loaded: the one with most room in the resources that are scarce and that this unit needs most of. */
export function bestOf(candidates: readonly Seat[], size: Resources): Seat | undefined {
  const fill = ({ server, used }: Seat, field: keyof Resources): number => fillOf(used[field], server.capacity[field]);
  const factors = WEIGHED.map((field) => ({
    field,
    factor:
      sumOf(candidates, (seat) => fill(seat, field)) * fillOf(size[field], candidates[0]?.server.capacity[field] ?? 0),
  }));
  const score = (seat: Seat): number => sumOf(factors, ({ field, factor }) => factor * (1 - fill(seat, field)));
  return candidates.reduce<Seat | undefined>(
    (best, seat) => (best && score(best) >= score(seat) ? best : seat),
    undefined,
  );
}

export function ownPlacement(
  cluster: Cluster,
  { zone, size, count, owner, runsOn }: NewUnits,
  isNewPool = true,
): Placement {
  const inZone = seatsByZone(cluster, false).get(zone) ?? [];
  const seats = inZone.filter(({ server }) => mayRunOn(server, runsOn));
  if (isNewPool && count > seats.length) return { error: 4656 };
  const servers: string[] = [];
  let open = seats.filter((seat) => owner === undefined || !seat.owners.has(owner));
  while (servers.length < count) {
    const best = bestOf(
      open.filter((seat) => hasRoom(seat, size)),
      size,
    );
    if (!best) return { error: open.length === 0 ? 4734 : 4733 };
    servers.push(best.server.address);
    open = open.filter((seat) => seat !== best);
  }
  return { servers };
}
