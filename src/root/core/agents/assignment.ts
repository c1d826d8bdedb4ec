// A server's orders are derived from the records, never stored, so they cannot disagree with them.
import { pick } from "remeda";
import { isCommitted } from "../../../model/migration.js";
import type { Assignment, HostOrder, MoveOrder, Orders, TaskOrder, UnitOrder } from "../../../protocol/agent/orders.js";
import { memoFor } from "../recovery/memo.js";
import { currentReign } from "../recovery/reigns.js";
import { declaredBookAt, measuredDataMb, unitsTouching } from "../state/ledger.js";
import { holdsData, serviceOf, tenantOf } from "../state/look-up.js";
import type { MigrationRecord, TaskRecord, UnitRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { leftoverKey } from "../state/tables.js";

type Role = Pick<HostOrder, "intent" | "move">;

function roleInMove(
  state: RootState,
  unit: UnitRecord,
  move: MigrationRecord,
  address: string,
  atRest: Role,
): Role | undefined {
  const { id: migrationId, secret, to, copiesData, phase } = move;
  const order: MoveOrder = { migrationId, secret, to, copiesData, dataMb: measuredDataMb(state, unit) };
  if (address !== unit.server) {
    if (isCommitted(phase)) return { intent: "stop" };
    return phase === "queued" || phase === "undoing" ? undefined : { intent: "receive", move: order };
  }
  if (phase === "pausing") return { intent: "handOver", move: order };
  if (phase === "copying") return { ...atRest, move: order };
  const goingBack = phase === "turning" || (move.cause === "return" && (phase === "preparing" || phase === "waiting"));
  return goingBack ? { intent: "stop" } : atRest;
}

/** Tenants' ids, from a start that the cluster's id gives, so that two clusters on one machine do not meet. */
function identityOf(state: RootState, tenantId: number = 0): number {
  const clusterId = [...state.cluster.get("cluster").id];
  return tenantId + clusterId.reduce((hash, character) => (Math.imul(hash, 31) + character.charCodeAt(0)) >>> 0, 0);
}

function hostOrder(state: RootState, unit: UnitRecord, address: string): HostOrder | undefined {
  const service = serviceOf(state, unit);
  if (!service || !unit.deployment) return undefined;
  const move = state.activeMigrationOfUnit.first(unit.id);
  // A service that keeps data starts only once its folder is on record, or a lost folder would be made again, empty.
  const held = unit.stopped || state.servers.get(address).maintenance || (service.keepData && !unit.created);
  const atRest: Role = { intent: held ? "stop" : "run" };
  const role = move ? roleInMove(state, unit, move, address, atRest) : atRest;
  if (move?.phase === "releasing" && address !== unit.server) return undefined;
  const { memoryMb, heapMb, cpu } = unit.deployment;
  // Making the folder runs `init`, and nothing of a tenant's runs during maintenance.
  const mayCreate = role === atRest && !state.servers.get(address).maintenance;
  return (
    role && {
      intent: role.intent,
      move: role.move,
      unitId: unit.id,
      generation: unit.generation,
      tenant: tenantOf(state, unit)?.name ?? "",
      identity: identityOf(state, tenantOf(state, unit)?.id),
      unitIndex: unit.index,
      revision: unit.revision,
      service,
      memoryMb,
      heapMb,
      cpu,
      dataId: unit.dataId,
      ifNoData: address === unit.server && holdsData(state, unit) ? "alarm" : mayCreate ? "create" : "ignore",
      restore: unit.restore,
    }
  );
}

function unitOrders(state: RootState, address: string): UnitOrder[] {
  const discards = state.leftoversOnServer
    .get(address)
    .map(({ unitId, generation, stop, toTrash, reason, tenant, migrationId }): UnitOrder => {
      return { intent: "discard", unitId, generation, stop, toTrash, reason, tenant, migrationId };
    });
  const hosted = unitsTouching(state, address)
    .filter((unit) => !state.leftovers.find(leftoverKey(unit.id, address)))
    .flatMap((unit) => hostOrder(state, unit, address) ?? []);
  return [...discards, ...hosted];
}

function taskOrder(state: RootState, task: TaskRecord): TaskOrder[] {
  if (!task.placement) return [];
  const { id: taskId, tenant, command, env, envReferences, grantedMb: memoryMb, heapMb, hasInput } = task;
  const { unitId, unitIndex, cpu, user } = task.placement;
  const stop = task.unconfirmed
    ? { signal: "SIGKILL", timeoutMs: 0 }
    : task.stop && pick(task.stop, ["signal", "timeoutMs"]);
  const besideService = task.besideUnit !== undefined;
  const invocation = {
    command,
    env,
    envReferences,
    user,
    hasInput,
    attached: task.attached,
    fromTenant: task.fromTenant,
  };
  const identity = identityOf(state, task.tenantId);
  return [{ taskId, unitId, tenant, identity, unitIndex, ...invocation, memoryMb, heapMb, cpu, besideService, stop }];
}

function assignmentOf(state: RootState, address: string): Assignment {
  const { milliCpu, memoryMb } = declaredBookAt(state, address).used;
  const units = unitOrders(state, address);
  const { trashOrders } = state.servers.get(address);
  const hosted = units.flatMap(({ intent, unitId }) => (intent === "discard" ? [] : state.units.get(unitId)));
  // A unit at home is always in the memo, even while it has no order: a memo without it would say that it has left.
  const remembered = [...new Set([...hosted, ...state.unitsOnServer.get(address)])];
  return {
    units,
    tasks: state.orderedTasksOnServer.get(address).flatMap((task) => taskOrder(state, task)),
    reserved: { milliCpu, memoryMb },
    leaseMs: state.settings.lease_time,
    trashRetentionMs: state.settings.trash_retention,
    trash: trashOrders && { spare: trashOrders.spare, doomed: trashOrders.doomed },
    bandwidthMbPerSecond: state.settings.migration_bandwidth,
    memo: memoFor(state, address, remembered),
  };
}

export function lacksAssignment(state: RootState, address: string): boolean {
  const { connected, version, seenVersion } = state.presenceOf(address);
  return connected && seenVersion !== version;
}

/**
 * Nothing for an agent that has not spoken to this root service yet. One that waits for its assignment is still answered:
 * it would otherwise repeat its report, and hang up after a lease.
 */
export function ordersFor(state: RootState, address: string, withAssignment: boolean): Orders | undefined {
  const presence = state.presenceOf(address);
  const { status, version, connected, answered } = presence;
  if (!status || !connected || !state.servers.find(address)) return undefined;
  if (!withAssignment && answered === status) return undefined;
  presence.answered = status;
  const head = {
    clusterId: state.cluster.get("cluster").id,
    epoch: currentReign(state).epoch,
    version,
    answers: status,
  };
  return withAssignment ? { assignment: assignmentOf(state, address), ...head } : head;
}
