// What a copy reserves on its server, and what that server is ordered to do with it.
import { isCommitted } from "../../../model/migration.js";
import type { UnitOrder } from "../../../protocol/agent/orders.js";
import { holdsData, keepsData } from "../state/look-up.js";
import type { CopyRecord, HoldRecord, MigrationRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { type Duty, hostOrder, moveOrder } from "./host-order.js";
import { homeServerOf } from "./look-up.js";

/** Room that is no unit's, and that keeps the tenant's other units off the server. */
export type Claim = Pick<HoldRecord, "tenant" | "size">;

interface Role<Copy> {
  /** `unit`: all that the unit takes, as its size changes. */
  reserves(state: RootState, copy: Copy): "unit" | Claim;
  order(state: RootState, copy: Copy): UnitOrder | undefined;
}

const ROLES: { readonly [Copy in CopyRecord as Copy["role"]]: Role<Copy> } = {
  /** Where the service and the tasks run. Every unit has one. */
  home: {
    reserves: () => "unit",
    order: (state, { unitId }) => hostOrder(state, unitId, dutyAtHome),
  },
  /** The other end of a move, for as long as that lasts: the destination, and after the swap the way back. */
  incoming: {
    reserves: () => "unit",
    order: (state, { unitId }) => hostOrder(state, unitId, dutyAtOtherEnd),
  },
  /** To be stopped and discarded. It keeps its room until its agent confirms that it is gone. */
  leftover: {
    reserves: (_, leftover) => leftover,
    order: (_, { unitId, generation, stop, toTrash, reason, tenant, migrationId }) => {
      return { intent: "discard", unitId, generation, stop, toTrash, reason, tenant, migrationId };
    },
  },
};

function roleOf(copy: CopyRecord): Role<CopyRecord> {
  return ROLES[copy.role];
}

export function reservedBy(state: RootState, copy: CopyRecord): "unit" | Claim {
  return roleOf(copy).reserves(state, copy);
}

export function orderFor(state: RootState, copy: CopyRecord): UnitOrder | undefined {
  return roleOf(copy).order(state, copy);
}

function isGoingBack({ phase, cause }: MigrationRecord): boolean {
  return phase === "turning" || (cause === "return" && (phase === "preparing" || phase === "waiting"));
}

function dutyAtHome(state: RootState, unit: UnitRecord): Duty {
  const move = state.activeMigrationOfUnit.first(unit.id);
  const { maintenance } = homeServerOf(state, unit);
  // A service that keeps data starts only once its folder is on record, or a lost folder would be made again, empty.
  const intent = unit.stopped || maintenance || (keepsData(state, unit) && !unit.created) ? "stop" : "run";
  const ifNoData = holdsData(state, unit) ? "alarm" : "ignore";
  if (move?.phase === "copying") return { intent, ifNoData, move: moveOrder(state, move) };
  if (move?.phase === "pausing") return { intent: "handOver", ifNoData, move: moveOrder(state, move) };
  if (move && isGoingBack(move)) return { intent: "stop", ifNoData };
  // Making the folder runs `init`, and nothing of a tenant's runs during maintenance.
  return { intent, ifNoData: ifNoData === "alarm" || maintenance ? ifNoData : "create" };
}

function dutyAtOtherEnd(state: RootState, unit: UnitRecord): Duty | undefined {
  const move = state.activeMigrationOfUnit.first(unit.id);
  if (!move || ["queued", "undoing", "releasing"].includes(move.phase)) return undefined;
  if (isCommitted(move.phase)) return { intent: "stop", ifNoData: "ignore" };
  return { intent: "receive", ifNoData: "ignore", move: moveOrder(state, move) };
}
