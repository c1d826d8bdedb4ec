import { isDeepEqual } from "remeda";
import { InputError } from "../../model/errors.js";
import { Refused } from "../../model/refused.js";
import { createConfig, dropConfig, resizeConfig } from "../../root/core/commands/configs.js";
import { createPool, removePool, reshapePool, setPoolConfig, usableZones } from "../../root/core/commands/pools.js";
import { createTenant, dropTenant } from "../../root/core/commands/tenants.js";
import {
  checkUnitCount,
  checkZoneList,
  mergePools,
  requireUngranted,
  splitPool,
} from "../../root/core/oceanbase/pools.js";
import { OceanBaseRefused } from "../../root/core/oceanbase/refused.js";
import { renameTenant, resizeTenant, setTenantOptions, setTenantPools } from "../../root/core/oceanbase/tenants.js";
import { configNamed, poolNamed, tenantNamed } from "../../root/core/state/look-up.js";
import type { PoolRecord } from "../../root/core/state/records.js";
import type { RootState } from "../../root/core/state/state.js";
import { SqlError, unsupported } from "../errors.js";
import type { Warning } from "../results.js";
import type { AdminStatements, PoolOptions, TenantOptions } from "../syntax/admin-tree.js";
import { checkedName, type Handlers, inert } from "./context.js";
import { configFrom, INERT_UNIT_OPTIONS } from "./unit-options.js";

const MAX_TENANT_NAME_LENGTH = 63;

function tenantName(name: string): string {
  if (name.length > MAX_TENANT_NAME_LENGTH)
    throw new OceanBaseRefused(
      "tenant_name_too_long",
      `a tenant's name has at most ${MAX_TENANT_NAME_LENGTH} characters`,
    );
  if (name.toLowerCase() === "sys") throw new Refused("tenant_exists", "tenant sys exists already");
  if (/^(all(_user|_meta)?$|meta\$)/i.test(name)) throw new InputError(`the name ${name} is reserved`);
  return checkedName(name);
}

function applyTenantOptions(
  state: RootState,
  name: string,
  { pools, zones, inert: options }: TenantOptions,
): Warning[] {
  const tenant = tenantNamed(state, name);
  if (pools) setTenantPools(state, tenant, pools);
  setTenantOptions(state, tenant.id, Object.fromEntries(options), zones);
  return inert([...options.keys(), ...(zones ? ["ZONE_LIST"] : [])]);
}

function alterUnitCount(state: RootState, pool: PoolRecord, unitCount: number, dropFirst: readonly number[]): void {
  const tenant = state.tenants.find(pool.tenantId);
  if (tenant)
    throw new SqlError(
      "unsupported",
      `UNIT_NUM on a granted pool is not supported; use ALTER RESOURCE TENANT ${tenant.name}`,
    );
  checkUnitCount(state, unitCount, unitCount > pool.unitCount ? pool.zones : []);
  const named = state.unitsOfPool.get(pool.id).filter((unit) => dropFirst.includes(unit.id));
  const isEven = pool.zones.every(
    (zone) => named.filter((unit) => unit.zone === zone).length === pool.unitCount - unitCount,
  );
  if (dropFirst.length > 0 && (named.length !== dropFirst.length || !isEven))
    throw new InputError(
      `DELETE UNIT must name, in each zone of ${pool.name}, as many units as UNIT_NUM is lowered by`,
    );
  reshapePool(state, pool, { unitCount, zones: pool.zones, dropFirst, trashData: true });
}

function alterPool(state: RootState, pool: PoolRecord, { dropUnits = [], ...options }: PoolOptions): Warning[] {
  const { config, unitCount, zones, replicaType } = options;
  if (Object.keys(options).length > 1) throw unsupported("altering several attributes of a resource pool at once");
  if (replicaType !== undefined) throw unsupported("altering REPLICA_TYPE");
  if (config !== undefined) setPoolConfig(state, pool, configNamed(state, config));
  if (unitCount !== undefined) alterUnitCount(state, pool, unitCount, dropUnits);
  if (zones) {
    checkZoneList(state, zones);
    checkUnitCount(
      state,
      pool.unitCount,
      zones.filter((zone) => !pool.zones.includes(zone)),
    );
    reshapePool(state, pool, { unitCount: pool.unitCount, zones, trashData: true });
  }
  return [];
}

function silently(_: unknown): Warning[] {
  return [];
}

export const RESOURCE_HANDLERS: Handlers<
  Extract<keyof AdminStatements, `${string}${"Config" | "Pool" | "Pools" | "Tenant"}`>
> = {
  createConfig(state, { name, options }): Warning[] {
    createConfig(state, { name: checkedName(name), implicit: false, ...configFrom(options) });
    return inert(INERT_UNIT_OPTIONS.filter((option) => option in options));
  },
  alterConfig(state, { name, options }): Warning[] {
    const config = configNamed(state, name);
    const changed = configFrom(options, config);
    if (!isDeepEqual(changed.size, config.size)) resizeConfig(state, config, changed.size);
    if (!isDeepEqual(changed.options, config.options))
      state.record({ kind: "alter_resource_unit", message: `changed the options of unit config ${name}` });
    state.configs.update(config.id, { options: changed.options, modifiedAt: state.now });
    return inert(INERT_UNIT_OPTIONS.filter((option) => option in options));
  },
  dropConfig: (state, { name }) => silently(dropConfig(state, configNamed(state, name))),
  createPool(state, { name, options: { config, unitCount, zones: given, replicaType } }): Warning[] {
    if (state.poolsNamed.count(name) > 0) throw new Refused("pool_exists", `resource pool ${name} exists already`);
    if (config === undefined || unitCount === undefined)
      throw new InputError("a resource pool needs UNIT and UNIT_NUM");
    const configId = configNamed(state, config).id;
    const zones = given ?? usableZones(state);
    checkZoneList(state, zones);
    checkUnitCount(state, unitCount, zones);
    const options: Record<string, string> = replicaType ? { REPLICA_TYPE: replicaType.toUpperCase() } : {};
    createPool(state, { name: checkedName(name), configId, unitCount, zones, options });
    return inert(Object.keys(options));
  },
  alterPool: (state, { name, options }) => alterPool(state, poolNamed(state, name), options),
  splitPool: (state, { name, into, zones }) =>
    silently(splitPool(state, poolNamed(state, name), into.map(checkedName), zones)),
  mergePools(state, { names, into: [name, ...more] }): Warning[] {
    if (name === undefined || more.length > 0) throw new InputError("MERGE needs one name after INTO");
    return silently(
      mergePools(
        state,
        names.map((each) => poolNamed(state, each)),
        checkedName(name),
      ),
    );
  },
  dropPool(state, { name }): Warning[] {
    const pool = poolNamed(state, name);
    requireUngranted(state, pool);
    return silently(removePool(state, pool, `resource pool ${name} was dropped`));
  },
  createTenant(state, { name, options }): Warning[] {
    createTenant(state, tenantName(name), {});
    return applyTenantOptions(state, name, { pools: [], ...options });
  },
  alterTenant(state, { name, options }): Warning[] {
    state.record({ kind: "alter_tenant", message: `altered tenant ${name}`, tenant: name });
    return applyTenantOptions(state, name, options);
  },
  renameTenant: (state, { name, to }) => silently(renameTenant(state, tenantNamed(state, name), tenantName(to))),
  resizeTenant: (state, { name, unitCount, dropGroups }) =>
    silently(resizeTenant(state, tenantNamed(state, name), unitCount, dropGroups)),
  dropTenant: (state, { name }) => silently(dropTenant(state, tenantNamed(state, name), "keep")),
};
