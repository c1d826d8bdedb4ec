import { sortBy, unique } from "remeda";
import type { RouteInput } from "../../protocol/routes.js";
import type { UnitView } from "../../protocol/views.js";
import { unitsTouching } from "../../root/state/ledger.js";
import { tenantNamed, tenantOf, unitNumbered, unitsOfTenant } from "../../root/state/look-up.js";
import type { UnitRecord } from "../../root/state/records.js";
import type { RootState } from "../../root/state/state.js";
import { unitView } from "./units.js";

/** Starts from the narrowest index that the query names. */
export function unitListView(state: RootState, { unit, tenant, server }: RouteInput<"units">): UnitView[] {
  const owner = tenant === undefined ? undefined : tenantNamed(state, tenant);
  const onServers = server && unique(server.flatMap((address) => unitsTouching(state, address)));
  const candidates = (): readonly UnitRecord[] => {
    if (unit === undefined) return onServers ?? (owner ? unitsOfTenant(state, owner.id) : state.units.all());
    return [unitNumbered(state, unit)].filter((found) => onServers?.includes(found) ?? true);
  };
  const units = candidates().filter((candidate) => !owner || tenantOf(state, candidate) === owner);
  return sortBy(units, ({ id }) => id).map((found) => unitView(state, found));
}
