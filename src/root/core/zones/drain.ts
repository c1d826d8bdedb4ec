import type { ServerView } from "../../../protocol/api/views.js";
import { isEmpty } from "../commands/servers.js";
import { unitsAtHome } from "../copies/look-up.js";
import { statusOf } from "../state/ledger.js";
import type { ServerRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { isDrainAlive } from "./planning.js";

export type Drain = Pick<ServerView, "drain" | "detail">;

export function drainOf(state: RootState, server: ServerRecord): Drain {
  if (!server.drained) return {};
  if (isEmpty(state, server)) return { drain: "done" };
  if (statusOf(server) !== "draining")
    return { drain: "stuck", detail: "its units cannot leave while it is out of service" };
  const { zone } = server.node;
  if (isDrainAlive(state, zone) || unitsAtHome(state, server.address).length === 0) return { drain: "moving" };
  const rested = unitsAtHome(state, server.address).find((unit) => unit.rest);
  const why = rested
    ? `unit ${rested.id} stays because ${rested.rest?.reason}`
    : state.watchOf(zone).shortfall.get("drain");
  return { drain: "stuck", detail: why ?? "its moves failed; see `ballast events`" };
}
