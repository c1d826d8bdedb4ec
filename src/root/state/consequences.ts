// What each kind of edit touches: which books go stale, who needs new orders, and what may now go on.
import { isOver } from "../../model/migration.js";
import { statusOf } from "./ledger.js";
import { serviceMbOf, unitsOfTenant } from "./look-up.js";
import type { ServerRecord, UnitRecord } from "./records.js";
import type { RootState } from "./state.js";
import type { Table } from "./table.js";

export function markZoneChanged(state: RootState, zone: string): void {
  const watch = state.watchOf(zone);
  watch.changes += 1;
  watch.changedAt = state.now;
}

function reissueOrders(state: RootState, address: string | undefined): void {
  if (address === undefined) return;
  state.presenceOf(address).version += 1;
  state.serversToTell.add(address);
}

function serversOf(state: RootState, unit: UnitRecord): string[] {
  const move = state.activeMigrationOfUnit.first(unit.id);
  return move ? [move.from, move.to] : [unit.server];
}

/** `layoutOf` gives all that the books take from a row: while it stays the same, the edit does not concern them. */
function watchLayout<Key extends string | number, Row>(
  state: RootState,
  table: Table<Key, Row>,
  layoutOf: (row: Row) => unknown,
  addressesOf: (row: Row) => readonly string[],
): void {
  const touched = (before: Row | undefined, after: Row | undefined): string[] => {
    if (before && after && JSON.stringify(layoutOf(before)) === JSON.stringify(layoutOf(after))) return [];
    return [...new Set([before, after].flatMap((row) => (row === undefined ? [] : addressesOf(row))))];
  };
  table.onEdit((before, after) => {
    if (state.cachedBooks.size > 0) for (const address of touched(before, after)) state.cachedBooks.delete(address);
  });
  table.onCommit((before, after) => {
    for (const address of touched(before, after)) {
      const zone = state.servers.find(address)?.node.zone;
      if (zone !== undefined) markZoneChanged(state, zone);
      reissueOrders(state, address);
    }
  });
}

function serverLayout(server: ServerRecord): unknown {
  const { zone, labels, milliCpu, memoryMb } = server.node;
  return [statusOf(server), server.drained, server.removing, zone, labels, milliCpu, memoryMb];
}

function watchLayouts(state: RootState): void {
  const ofPool = (poolId: number): string[] => state.unitsOfPool.get(poolId).flatMap((unit) => serversOf(state, unit));
  watchLayout(state, state.servers, serverLayout, (server) => [server.address]);
  watchLayout(
    state,
    state.units,
    (unit) => [unit.server, unit.poolId, unit.pinned, serviceMbOf(unit), unit.deployment?.serviceId],
    (unit) => [unit.server, ...serversOf(state, unit)],
  );
  watchLayout(
    state,
    state.migrations,
    (move) => [isOver(move.phase), move.phase === "undoing"],
    (move) => (isOver(move.phase) ? [] : [move.from, move.to]),
  );
  watchLayout(
    state,
    state.leftovers,
    (leftover) => leftover.generation,
    (leftover) => [leftover.server],
  );
  watchLayout(
    state,
    state.holds,
    (hold) => hold.size,
    (hold) => [hold.server],
  );
  watchLayout(
    state,
    state.pools,
    (pool) => [pool.name, pool.configId, pool.tenantId],
    (pool) => ofPool(pool.id),
  );
  watchLayout(
    state,
    state.configs,
    (config) => config.size,
    (config) => state.poolsOfConfig.get(config.id).flatMap((pool) => ofPool(pool.id)),
  );
  watchLayout(
    state,
    state.tenants,
    (tenant) => [tenant.name, tenant.pinned, tenant.runsOn],
    (tenant) => unitsOfTenant(state, tenant.id).flatMap((unit) => serversOf(state, unit)),
  );
  watchLayout(
    state,
    state.parameters,
    (parameter) => parameter.text,
    () => state.servers.all().map((server) => server.address),
  );
}

function watchOrders(state: RootState): void {
  state.units.onCommit((before, after) => {
    if (!after || before?.generation === after.generation) return;
    for (const address of serversOf(state, after)) reissueOrders(state, address);
  });
  state.tasks.onCommit((before, after) => {
    const same = before?.state === after?.state && before?.stop === after?.stop;
    if (after && (!same || before?.unconfirmed !== after.unconfirmed)) reissueOrders(state, after.placement?.server);
  });
}

function watchTenants(state: RootState): void {
  const review = (tenantId: number | undefined): void => {
    if (tenantId !== undefined) state.tenantsToReview.add(tenantId);
  };
  const reviewOwner = (unit: UnitRecord | undefined): void => review(state.pools.find(unit?.poolId)?.tenantId);
  state.tenants.onCommit((_, after) => review(after?.id));
  state.pools.onCommit((_, after) => review(after?.tenantId));
  state.units.onCommit((before, after) => reviewOwner(after ?? before));
  state.migrations.onCommit((_, after) => review(after?.tenantId));
  state.tasks.onCommit((_, after) => review(after?.tenantId));
  state.configs.onCommit((_, after) => {
    for (const pool of after ? state.poolsOfConfig.get(after.id) : []) review(pool.tenantId);
  });
  state.servers.onCommit((before, after) => {
    if (before && after && statusOf(before) !== statusOf(after))
      state.unitsOnServer.get(after.address).forEach(reviewOwner);
  });
  state.parameters.onCommit(() => {
    for (const tenant of state.tenants.values()) review(tenant.id);
  });
}

export function watchConsequences(state: RootState): void {
  watchLayouts(state);
  watchOrders(state);
  watchTenants(state);
}
