import { shapeOf } from "../../root/core/commands/tenant-shape.js";
import type { ConfigRecord, PoolRecord, TenantRecord } from "../../root/core/state/records.js";
import type { RootState } from "../../root/core/state/state.js";
import { INTEGER, type SqlType, TEXT } from "../results.js";
import { dateColumns, SIZE_COLUMNS, SYS_TENANT_ID } from "./shared.js";
import { defineView } from "./view.js";

/** The version of OceanBase whose statements and views these are. */
export const COMPATIBLE = "4.2.5.0";
const UNSIGNED: SqlType = { ...INTEGER, unsigned: true };

export const DBA_OB_UNIT_CONFIGS = defineView<ConfigRecord>(
  "DBA_OB_UNIT_CONFIGS",
  { reads: (state) => [state.configs], subjects: (state) => state.configs.all() },
  {
    UNIT_CONFIG_ID: [INTEGER, (config) => config.id],
    NAME: [TEXT, (config) => config.name],
    ...dateColumns<ConfigRecord>((config) => config),
    ...SIZE_COLUMNS,
  },
);

export const DBA_OB_RESOURCE_POOLS = defineView<PoolRecord>(
  "DBA_OB_RESOURCE_POOLS",
  { reads: (state) => [state.pools], subjects: (state) => state.pools.all() },
  {
    RESOURCE_POOL_ID: [INTEGER, (pool) => pool.id],
    NAME: [TEXT, (pool) => pool.name],
    TENANT_ID: [INTEGER, (pool) => pool.tenantId],
    ...dateColumns<PoolRecord>((pool) => pool),
    UNIT_COUNT: [INTEGER, (pool) => pool.unitCount],
    UNIT_CONFIG_ID: [INTEGER, (pool) => pool.configId],
    ZONE_LIST: [TEXT, (pool) => pool.zones.join(";")],
    REPLICA_TYPE: [TEXT, (pool) => pool.options.REPLICA_TYPE ?? "FULL"],
  },
);

interface Listed extends Pick<TenantRecord, "id" | "name" | "options" | "createdAt" | "modifiedAt"> {
  readonly type: "SYS" | "META" | "USER";
  readonly units: number;
  readonly zones: readonly string[];
}

function tenantsOf(state: RootState): Listed[] {
  const { createdAt } = state.cluster.get("cluster");
  const sys = { id: SYS_TENANT_ID, name: "sys", options: {}, createdAt, modifiedAt: createdAt, units: 0, zones: [] };
  const users = state.tenants.all().flatMap((tenant): Listed[] => {
    const user = { ...tenant, ...shapeOf(state, tenant) };
    return [
      { ...user, type: "META", id: tenant.id - 1, name: `META$${tenant.id}` },
      { ...user, type: "USER" },
    ];
  });
  return [{ ...sys, type: "SYS" }, ...users];
}

function locality({ options, zones }: Listed): string {
  const types: Record<string, string> = { F: "FULL", R: "READONLY", L: "LOGONLY" };
  const replicas = options.LOCALITY?.split(",") ?? zones.map((zone) => `F@${zone}`);
  const spelt = (replica: string): string =>
    replica.trim().replace(/^([FRL])\w*(?:\{1\})?@/i, (_, type: string) => `${types[type.toUpperCase()]}{1}@`);
  return replicas.map(spelt).join(", ");
}

export const DBA_OB_TENANTS = defineView<Listed>(
  "DBA_OB_TENANTS",
  { reads: (state) => [state.tenants, state.pools], subjects: tenantsOf },
  {
    TENANT_ID: [INTEGER, (tenant) => tenant.id],
    TENANT_NAME: [TEXT, (tenant) => tenant.name],
    TENANT_TYPE: [TEXT, (tenant) => tenant.type],
    ...dateColumns<Listed>((tenant) => tenant),
    PRIMARY_ZONE: [TEXT, (tenant) => tenant.options.PRIMARY_ZONE ?? "RANDOM"],
    LOCALITY: [TEXT, locality],
    PREVIOUS_LOCALITY: [TEXT, () => null],
    COMPATIBILITY_MODE: [
      TEXT,
      ({ type, options }) => (type === "USER" && options.ob_compatibility_mode?.toUpperCase()) || "MYSQL",
    ],
    STATUS: [TEXT, () => "NORMAL"],
    IN_RECYCLEBIN: [TEXT, () => "NO"],
    LOCKED: [TEXT, ({ type, options }) => (type === "USER" && options.LOCKED) || "NO"],
    TENANT_ROLE: [TEXT, () => "PRIMARY"],
    SWITCHOVER_STATUS: [TEXT, () => "NORMAL"],
    SWITCHOVER_EPOCH: [INTEGER, () => 0],
    SYNC_SCN: [UNSIGNED, () => null],
    REPLAYABLE_SCN: [UNSIGNED, () => null],
    READABLE_SCN: [UNSIGNED, () => null],
    RECOVERY_UNTIL_SCN: [UNSIGNED, () => null],
    LOG_MODE: [TEXT, () => "NOARCHIVELOG"],
    ARBITRATION_SERVICE_STATUS: [TEXT, () => "DISABLED"],
    UNIT_NUM: [INTEGER, (tenant) => tenant.units],
    COMPATIBLE: [TEXT, () => COMPATIBLE],
    MAX_LS_ID: [INTEGER, () => null],
  },
);
