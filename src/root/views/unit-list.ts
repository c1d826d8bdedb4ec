import { unique } from "remeda";
import type { Steps } from "../../model/steps.js";
import type { RouteInput, RouteOutput } from "../../protocol/api/routes.js";
import type { UnitView } from "../../protocol/api/views.js";
import { unitsTouching } from "../core/state/ledger.js";
import { tenantNamed, tenantOf, unitNumbered, unitsOfTenant } from "../core/state/look-up.js";
import type { UnitRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { conditionOf } from "../core/units/condition.js";
import { visitInSteps } from "../slices.js";
import { unitView } from "./units.js";

type Query = RouteInput<"units">;

/** From the narrowest index that the query names. */
function candidateIds(state: RootState, { unit, tenant, server }: Query): number[] {
  const owner = tenant === undefined ? undefined : tenantNamed(state, tenant);
  const onServers = server && unique(server.flatMap((address) => unitsTouching(state, address)));
  const idsOf = (units: readonly UnitRecord[]): number[] => units.map(({ id }) => id);
  if (unit !== undefined)
    return idsOf([unitNumbered(state, unit)].filter((found) => onServers?.includes(found) ?? true));
  const narrowed = onServers ?? (owner && unitsOfTenant(state, owner.id));
  return narrowed ? idsOf(narrowed) : state.units.keys();
}

function matches(state: RootState, unit: UnitRecord, query: Query): boolean {
  return (
    (query.zone === undefined || query.zone === unit.zone) &&
    (query.tenant === undefined || query.tenant === tenantOf(state, unit)?.name) &&
    (query.state === undefined || query.state === conditionOf(state, unit).state)
  );
}

export function* unitListSteps(state: RootState, query: Query): Steps<RouteOutput<"units">> {
  const { after = 0, limit = Number.POSITIVE_INFINITY } = query;
  const ids = candidateIds(state, query).filter((id) => id > after);
  const units: UnitView[] = [];
  let nextAfter: number | undefined;
  yield* visitInSteps(
    ids.sort((a, b) => a - b),
    (id) => {
      const unit = nextAfter === undefined ? state.units.find(id) : undefined;
      if (!unit || !matches(state, unit, query)) return;
      if (units.length < limit) units.push(unitView(state, unit));
      else nextAfter = units.at(-1)?.id;
    },
  );
  return { units, nextAfter };
}
