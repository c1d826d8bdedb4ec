// Pools as things of their own, which a tenants file never sees: granting, splitting and merging them.
import { InputError } from "../../../model/errors.js";
import { Refused } from "../../../model/refused.js";
import { counted } from "../../../model/text.js";
import { homeOf, leftoversOn } from "../copies/look-up.js";
import { statusOf } from "../state/ledger.js";
import { unitsOfTenant, zoneNamed } from "../state/look-up.js";
import type { PoolRecord, TenantRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { freeIndexes } from "../units/placement.js";
import { OceanBaseRefused } from "./refused.js";

export function checkZoneList(state: RootState, zones: readonly string[]): void {
  if (zones.length === 0) throw new InputError("ZONE_LIST is empty");
  zones.forEach((zone, position) => {
    zoneNamed(state, zone);
    if (zones.indexOf(zone) < position) throw new OceanBaseRefused("zone_repeated", `zone ${zone} is listed twice`);
  });
}

export function checkUnitCount(state: RootState, unitCount: number, zones: readonly string[]): void {
  if (unitCount < 1) throw new InputError("UNIT_NUM must be at least 1");
  for (const zone of zones.filter((name) => zoneNamed(state, name).active)) {
    const servers = state.serversInZone.get(zone).filter((server) => statusOf(server) === "active").length;
    if (unitCount > servers)
      throw new Refused(
        "too_few_servers",
        `UNIT_NUM ${unitCount} is more than the ${counted(servers, "active server")} of zone ${zone}`,
      );
  }
}

export function requireUngranted(state: RootState, pool: PoolRecord): void {
  const tenant = state.tenants.find(pool.tenantId);
  if (tenant) throw new Refused("pool_granted", `resource pool ${pool.name} is granted to tenant ${tenant.name}`);
}

export function grantPool(state: RootState, pool: PoolRecord, tenant: TenantRecord): void {
  requireUngranted(state, pool);
  for (const other of state.poolsOfTenant.get(tenant.id)) {
    const both = `resource pools ${other.name} and ${pool.name}`;
    const shared = other.zones.find((zone) => pool.zones.includes(zone));
    if (shared) throw new Refused("zones_overlap", `${both} share zone ${shared}`);
    if (other.unitCount !== pool.unitCount)
      throw new Refused("not_allowed", `${both} differ in UNIT_NUM, which is not allowed`);
  }
  const indexes = freeIndexes(unitsOfTenant(state, tenant.id));
  for (const unit of state.unitsOfPool.get(pool.id)) {
    if (leftoversOn(state, homeOf(state, unit)).some((copy) => copy.tenant === tenant.name))
      throw new OceanBaseRefused(
        "old_copy_on_server",
        `${homeOf(state, unit)} still holds an old unit of tenant ${tenant.name}`,
      );
    state.units.update(unit.id, { index: indexes.next().value });
  }
  state.pools.update(pool.id, { tenantId: tenant.id, modifiedAt: state.now });
  state.record({
    kind: "grant_pool",
    message: `granted resource pool ${pool.name} to ${tenant.name}`,
    tenant: tenant.name,
  });
}

/** Makes a pool like `model` that takes over the units which `from` have in those zones. No unit moves. */
function regroup(
  state: RootState,
  from: readonly PoolRecord[],
  model: PoolRecord,
  name: string,
  zones: readonly string[],
): void {
  if (state.poolsNamed.count(name) > 0) throw new Refused("pool_exists", `resource pool ${name} exists already`);
  const { id } = state.pools.put({ ...model, ...state.dated, id: state.nextId("pool"), name, zones });
  for (const unit of from.flatMap((pool) => state.unitsOfPool.get(pool.id)))
    if (zones.includes(unit.zone)) state.units.update(unit.id, { poolId: id, modifiedAt: state.now });
}

export function splitPool(
  state: RootState,
  pool: PoolRecord,
  names: readonly string[],
  zones: readonly string[],
): void {
  checkZoneList(state, zones);
  if (names.length !== zones.length || zones.toSorted().join() !== pool.zones.toSorted().join())
    throw new InputError(`SPLIT needs one name for each zone of ${pool.name}, which are ${pool.zones.join(", ")}`);
  for (const [at, name] of names.entries()) regroup(state, [pool], pool, name, zones.slice(at, at + 1));
  state.pools.delete(pool.id);
  state.record({ kind: "split_pool", message: `split resource pool ${pool.name} into ${names.join(", ")}` });
}

export function mergePools(state: RootState, pools: readonly PoolRecord[], name: string): void {
  const [first] = pools;
  if (!first || pools.length < 2) throw new InputError("MERGE needs two or more resource pools");
  const same = { tenantId: "tenant", configId: "unit config", unitCount: "UNIT_NUM" } as const;
  for (const [field, what] of Object.entries(same) as [keyof typeof same, string][])
    if (pools.some((pool) => pool[field] !== first[field]))
      throw new Refused("not_allowed", `merging resource pools that differ in ${what} is not allowed`);
  const zones = pools.flatMap((pool) => pool.zones);
  if (new Set(zones).size < zones.length)
    throw new Refused("zones_overlap", "the resource pools to merge share a zone");
  regroup(state, pools, first, name, zones);
  for (const pool of pools) state.pools.delete(pool.id);
  state.record({ kind: "merge_pool", message: `merged ${pools.map((pool) => pool.name).join(", ")} into ${name}` });
}
