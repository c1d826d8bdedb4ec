// A tenants file speaks of one size, a count and zones. Underneath are the configs and pools that SQL sees.
import { isDeepEqual } from "remeda";
import { InputError } from "../../../model/errors.js";
import { formatResources, type Resources } from "../../../model/resources.js";
import type { TenantSpec } from "../../../protocol/files/tenants-file.js";
import type { PoolRecord, TenantRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { requireLeaveToTrash } from "../units/placement.js";
import { createConfig, resizeConfig } from "./configs.js";
import { createPool, removePool, reshapePool, setPoolConfig, usableZones } from "./pools.js";

export interface Shape {
  /** Absent when the tenant's pools differ in size. */
  readonly size?: Resources | undefined;
  readonly units: number;
  readonly zones: readonly string[];
}

export function shapeOf(state: RootState, tenant: TenantRecord): Shape {
  const pools = state.poolsOfTenant.get(tenant.id);
  const sizes = pools.map((pool) => state.configs.get(pool.configId).size);
  return {
    size: sizes.every((size) => isDeepEqual(size, sizes[0])) ? sizes[0] : undefined,
    units: pools[0]?.unitCount ?? 0,
    zones: pools.flatMap((pool) => pool.zones).sort(),
  };
}

/** The file's shape with the defaults filled in. A tenant that was made in SQL has no defaults: it stays as it is. */
export function askedShape(state: RootState, spec: TenantSpec, tenant: TenantRecord | undefined): Partial<Shape> {
  const byFile = (field: keyof Shape): boolean => !tenant || tenant.applied?.[field] !== undefined;
  // A stopped or emptied zone is still among "all zones" for a tenant that is there.
  const allZones = (): string[] => [...new Set([...usableZones(state), ...(tenant?.applied?.zones ?? [])])];
  return {
    size: spec.size,
    units: spec.units ?? (byFile("units") ? 1 : undefined),
    zones: (spec.zones ?? (byFile("zones") ? allZones() : undefined))?.toSorted(),
  };
}

function describe(value: Shape[keyof Shape]): string {
  if (value === undefined) return "different sizes by zone";
  if (typeof value === "number") return String(value);
  return "memoryMb" in value ? formatResources(value) : value.join(", ");
}

/**
 * A three-way merge, so that SQL and the file do not undo each other: where the file has not changed since it was
 * last applied, a change made elsewhere stands.
 */
export function mergeShape(
  tenant: TenantRecord,
  live: Shape,
  asked: Partial<Shape>,
  options: { readonly overwrite: boolean; warn(message: string): void },
): Shape {
  const merge = <Field extends keyof Shape>(field: Field, key: string): Shape[Field] => {
    const [now, wanted, last]: Shape[keyof Shape][] = [live[field], asked[field], tenant.applied?.[field]];
    if (wanted === undefined || isDeepEqual(wanted, now)) return live[field];
    const drift = `${tenant.name}: ${key} was set to ${describe(now)} outside this file`;
    if (!options.overwrite && isDeepEqual(wanted, last)) {
      options.warn(`${drift}, and stays so; add --overwrite to make it ${describe(wanted)} again`);
      return live[field];
    }
    if (!isDeepEqual(now, last)) options.warn(`${drift}; the file overwrites that with ${describe(wanted)}`);
    return wanted as Shape[Field];
  };
  return { size: merge("size", "unit"), units: merge("units", "units"), zones: merge("zones", "zones") };
}

function unusedName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let suffix = 2; isTaken(name); suffix += 1) name = `${wanted}${suffix}`;
  return name;
}

function ownConfigId(state: RootState, tenant: TenantRecord, size: Resources): number {
  const name = unusedName(`${tenant.name}_unit`, (taken) => state.configsNamed.count(taken) > 0);
  return createConfig(state, { name, size, implicit: true, options: {} }).id;
}

export function createShape(state: RootState, tenant: TenantRecord, { size, units, zones }: Partial<Shape>): void {
  if (!size || !units || !zones) {
    throw new InputError(
      `tenants.${tenant.name}.unit is missing; a new tenant needs one, like { cpu: 1, memory: 512M }`,
    );
  }
  const name = unusedName(`${tenant.name}_pool`, (taken) => state.poolsNamed.count(taken) > 0);
  const configId = ownConfigId(state, tenant, size);
  createPool(state, { name, configId, unitCount: units, zones, tenantId: tenant.id, options: {} });
}

function resize(state: RootState, tenant: TenantRecord, pool: PoolRecord, size: Resources): void {
  const config = state.configs.get(pool.configId);
  if (isDeepEqual(config.size, size)) return;
  const shared = state.poolsOfConfig.get(config.id).some((other) => other.tenantId !== tenant.id);
  if (shared) setPoolConfig(state, pool, state.configs.get(ownConfigId(state, tenant, size)));
  else resizeConfig(state, config, size);
}

/** Shrinks first, then resizes, then grows, so that each step has the room that the one before freed. */
export function changeShape(state: RootState, tenant: TenantRecord, shape: Shape, trashData: boolean): void {
  const pools = (): PoolRecord[] => state.poolsOfTenant.get(tenant.id);
  const reshape = (pool: PoolRecord, unitCount: number, zones: readonly string[]): void => {
    if (unitCount === pool.unitCount && zones.length === pool.zones.length) return;
    reshapePool(state, pool, { unitCount, zones, trashData });
  };
  const size = shape.size ?? state.configs.find(pools()[0]?.configId)?.size;
  for (const pool of pools()) {
    const kept = pool.zones.filter((zone) => shape.zones.includes(zone));
    if (kept.length > 0) reshape(pool, Math.min(pool.unitCount, shape.units), kept);
    else {
      requireLeaveToTrash(state, state.unitsOfPool.get(pool.id), trashData);
      removePool(state, pool, `tenant ${tenant.name} left zone ${pool.zones.join(", ")}`);
    }
  }
  for (const pool of pools()) if (shape.size) resize(state, tenant, pool, shape.size);
  const added = shape.zones.filter((zone) => !pools().some((pool) => pool.zones.includes(zone)));
  if (pools().length === 0) createShape(state, tenant, { ...shape, size });
  else
    pools().forEach(
      (pool, position) => void reshape(pool, shape.units, [...pool.zones, ...(position === 0 ? added : [])]),
    );
}
